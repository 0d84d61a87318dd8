/** The tables that people really have, through each command that reads them: the ingest, the fit, sweeps and corpora. */
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { FileReader } from '../../core/benchmarks/collect/read-file.ts';
import { DEFAULT_PROFILE } from '../../core/benchmarks/labels/profile.ts';
import { TextReader } from '../../core/data/reader.ts';
import { collectSources } from '../../core/data/sources.ts';
import { readCsv } from '../../core/formats/tables/csv.ts';
import { readJson } from '../../core/formats/tables/json.ts';
import { ReadWarnings } from '../../core/formats/tables/warnings.ts';
import { fitLaw } from '../../core/scaling/fit.ts';
import { computeOptimal } from '../../core/scaling/law.ts';
import { isScalingTable, readPoints } from '../../core/scaling/points.ts';
import { lastInTable } from '../../core/sweep/external/read-value.ts';
import { ingested } from '../support/ingest.js';
import { fixture, scratch, scratchFile, thrownBy } from '../support/scratch.js';

const json = JSON.stringify;
const jsonLines = (records) => records.map((record) => json(record)).join('\n');
const sample = (name) => fixture(`tables/${name}`);
const POINTER = fs.readFileSync(sample('text-lfs-pointer.txt'), 'utf8');

describe('the ingest', () => {
  /** Each row as "name=value …". */
  function rowsOf(name, content) {
    const { parts } = new FileReader(DEFAULT_PROFILE, {}).read(
      scratchFile(name, content),
      new ReadWarnings(),
    );
    const text = ({ cells }) => Array.from(cells, (cell) => cell.join('=')).join(' ');
    return [...parts].flatMap(({ entries }) => entries.map(text));
  }

  test.each([
    ['a.csv', 'lr,loss\n0.1,3.5\n0.2,3.1\nauto,diverges\n0.4,2.9\n', 'lr=0.4 loss=2.9', 4],
    ['a.csv', 'model,step,loss\n,warmup,\nsmall,10,3.5\nlarge,20,3.1\n', 'model=large step=20 loss=3.1', 3],
    ['a.csv', 'gpu,A100,H100\nmodel,tok_s,tok_s\na,100,200\nb,50,100\n', 'A100_tok_s=50 H100_tok_s=100', 2],
    ['a.csv', 'name,a,b\nbatch,auto,auto\nx,1.5,2\ny,2.5,3\n', 'name=y a=2.5 b=3', 3],
    ['a.csv', 'x,A100,120.5\ny,A100,80.1\nmodel,gpu,tok_s\nz,H100,200\n', 'model=z gpu=H100 tok_s=200', 3],
    [
      'a.json',
      json({ steps: 2, history: [{ event: 'start' }, { loss: 2.5 }, { loss: 2.25 }] }),
      'loss=2.25',
      3,
    ],
    ['a.json', json({ width: 96, depths: [2, 2, 6, 2], num_heads: [3, 6, 12, 24] }), 'width=96', 1],
    [
      'a.csv',
      ',loss\n0,1.5\n1,2.5\ncount,2\nmean,2\nstd,0.71\nmin,1.5\n25%,1.75\n50%,2\n75%,2.25\nmax,2.5\n',
      'loss=2.5',
      2,
    ],
  ])('tells rows of data from headers, settings and statistics in %s: %j', (name, content, last, count) => {
    const rows = rowsOf(name, content);
    expect(rows).toHaveLength(count);
    expect(rows.at(-1)).toContain(last);
  });

  test.each([
    [
      'ingest-header-changes.csv',
      { common_tokens_per_s: ['10', '20', '11', '22'], common_latency_ms: ['100', '50', '90', '45'] },
    ],
    ['ingest-no-header.csv', { column_3: ['50', '60', '70'], column_4_unit: ['MiB', 'MiB', 'MiB'] }],
    [
      'ingest-two-header-rows.csv',
      { gpu_name_raw: ['A100', 'H100'], tok_s_mean: ['100.5', '200.5'], tok_s_std: ['1.5', '2.5'] },
    ],
    ['ingest-units-in-cells.csv', { common_tokens_per_s: ['120.5', '48.25'], common_ttft_ms: ['35', '90'] }],
    [
      'ingest-record-lists.json',
      {
        step: Array.from({ length: 40 }, (_, at) => String(10 * at + 10)),
        global_step: Array(40).fill('400'),
      },
    ],
  ])('gives the columns of %s', async (name, expected) => {
    const { column, files } = await ingested({ [name]: fs.readFileSync(sample(name)) });
    expect(Object.fromEntries(Object.keys(expected).map((key) => [key, column(key)]))).toEqual(expected);
    expect(files[0].problem).toBeNull();
  });

  test.each([
    [
      'a wider header, then another table',
      'm,x\na,1\nm,x,y\nb,2,3\n\ngpu,temp\nA100,70\n',
      ['m=a x=1', 'm=b x=2 y=3', 'gpu=A100 temp=70'],
    ],
    [
      'a header with new names only',
      'step,x\n1,3\n2,4\nepoch,acc\n1,5\n',
      ['step=1 x=3', 'step=2 x=4', 'epoch=1 acc=5'],
    ],
    [
      'a header of two names, then one twice as wide',
      'm,tok_s\na,1\nm,tok_s,x,y\nb,2,3,4\n',
      ['m=a tok_s=1', 'm=b tok_s=2 x=3 y=4'],
    ],
    ['settings above a wide header', 'card,A100\nseed,1\nm,x,y,z\na,1,2,3\n', ['m=a x=1 y=2 z=3']],
    [
      'a header whose columns were all renamed',
      'm,x,y\na,1,2\nb,3,4\nname,speed,delay\nc,5,6\n',
      ['m=a x=1 y=2', 'm=b x=3 y=4', 'name=c speed=5 delay=6'],
    ],
    ['one row and no header', 'llama,fp16,120.5\n', ['column_1=llama column_2=fp16 column_3=120.5']],
    [
      'units under merged cells',
      'm,Up,,Down,\n,W,ms,W,ms\na,1,2,3,4\n',
      ['m=a Up_W=1 Up_ms=2 Down_W=3 Down_ms=4'],
    ],
    [
      'units in the names of metrics',
      'TTFT (us),Throughput [tok/s],latency_min,Prefill (tok/s)\n3500,100,2,900\n',
      [
        'TTFT (us)=3500 Throughput [tok/s]=100 latency_min=2 Prefill (tok/s)=900 ttft_ms=3.5 tokens_per_s=100',
      ],
    ],
    [
      'units at the end of such names',
      'latency_sec,throughput_req_s\n1.5,20\n',
      ['latency_sec=1.5 throughput_req_s=20 latency_ms=1500 requests_per_second=20'],
    ],
    ['one column of sentences', 'prompt\nName a river in Spain.\n', ['prompt=Name a river in Spain.']],
    [
      'words for settings in the first row',
      'm,x,y\na,auto,dynamic\nb,2,3\n',
      ['m=a x=auto y=dynamic', 'm=b x=2 y=3'],
    ],
    [
      'failures that look like names',
      'm,x,y\na,1,2\nb,cuda_error,cuda_oom\nc,3,4\n',
      ['m=a x=1 y=2', 'm=b x=cuda_error y=cuda_oom', 'm=c x=3 y=4'],
    ],
    [
      'learning rates as names',
      'rule,0.001,0.01,0.1\nadam,2.1,2.3,5\n',
      ['rule=adam 0.001=2.1 0.01=2.3 0.1=5'],
    ],
    ['two lengths as names', 'server,128,512\ntgi,800,600\n', ['128=800 512=600 server=tgi']],
    ['a title over each header', 'Run of Monday\nm,x\na,1\nRun2\nx,m\n2,b\n', ['m=a x=1', 'm=b x=2']],
    [
      'failures, which are no header',
      'm,x,y\na,1,2\n\nb,failed,timeout\nc,3,4\n',
      ['m=a x=1 y=2', 'm=b x=failed y=timeout', 'm=c x=3 y=4'],
    ],
    [
      'a header of three rows, twice',
      ',x,x\n,mean,std\nm,,\na,1,2\n,x,x\n,std,mean\nm,,\nb,4,3\n',
      ['m=a x_mean=1 x_std=2', 'm=b x_mean=3 x_std=4'],
    ],
    ["pandas' two indexes", ',,x\n,,mean\nm,n,\na,1,2.5\n', ['m=a n=1 x_mean=2.5']],
    ["pandas' reset_index", 'm,x,y\n,mean,max\na,1,2\n', ['m=a x_mean=1 y_max=2']],
    ["pandas' pivot_table", ',x,x\nbatch,1,8\nm,,\na,1.5,2.5\n', ['m=a x_1=1.5 x_8=2.5']],
    ["pandas' series", ',x\n0,1.5\n1,2.5\n', ['column_1=0 x=1.5', 'column_1=1 x=2.5']],
    [
      'a row of blanks, which is no index',
      ',x,y\na,1,2\nb,,\nc,3,4\n',
      ['column_1=a x=1 y=2', 'column_1=b', 'column_1=c x=3 y=4'],
    ],
    [
      'merged cells',
      'm,Up,,Down,\n,x,y,x,y\na,1,2,3,4\nb,5,6,7,8\n',
      ['m=a Up_x=1 Up_y=2 Down_x=3 Down_y=4', 'm=b Up_x=5 Up_y=6 Down_x=7 Down_y=8'],
    ],
    ['its header in a comment', '# m,x\n1,2\n3,4\n', ['m=1 x=2', 'm=3 x=4']],
    ['units under each header', 'm,x\n,ms\na,1\nm,x\n,ms\nb,2\n', ['m=a x=1 x_unit=ms', 'm=b x=2 x_unit=ms']],
    ['no header', 'a,10\nb,20\n', ['column_1=a column_2=10', 'column_1=b column_2=20']],
    ['numbers as names', 'card,1,8\na,1.5,2.5\n', ['1=1.5 8=2.5 card=a']],
    ['Markdown', '| m | x |\n|---|--:|\n| a | 1 |\n', ['m=a x=1']],
    ['a space before a quote', 'm, note\n1, "x, y"\n', ['m=1 note=x, y']],
    ['a lone quote among tabs', 'n\tm\n1\t"a\n2\tb\n3\t27"\n', ['n=1 m="a', 'n=2 m=b', 'n=3 m=27"']],
    [
      'mixed units',
      'ttft_ms,mem\n1.2 s,900 MiB\n90ms,1.5 GiB\n',
      ['ttft_ms=1200 mem=900 mem_unit=MiB', 'ttft_ms=90 mem=1536 mem_unit=MiB'],
    ],
    ['units under a bare name', 'm,latency\na,2 s\n', ['m=a latency=2 latency_unit=s latency_ms=2000']],
    [
      'units and decimal commas',
      'latency_ms;tok_s\n1,5 s;1.200,5 tok/s\n35 ms;1,5k\n',
      ['latency_ms=1500 tok_s=1200.5', 'latency_ms=35 tok_s=1500'],
    ],
    [
      'units that do not agree',
      'tok_s,x,n\n5 ms/tok,3 it/s,1\n6 ms/tok,2 s/it,2\n',
      ['tok_s=5 ms/tok x=3 it/s n=1', 'tok_s=6 ms/tok x=2 s/it n=2'],
    ],
    [
      'sizes, which are no units',
      'size,context,x\n7B,8k,1\n13B,32k,2\n',
      ['size=7B context=8k x=1', 'size=13B context=32k x=2'],
    ],
    [
      'totals, means and maxima',
      'm,x,n\na,1.5,8\nb,2.5,8\nTotal,4,\nAverage,2,8\nMax,2.5,8\n',
      ['m=a x=1.5 n=8', 'm=b x=2.5 n=8'],
    ],
    [
      'subtotals',
      'm,x\na,1\nb,2\nSubtotal,3\nc,4\nd,5\nSubtotal,9\nGrand Total,12\n',
      ['m=a x=1', 'm=b x=2', 'm=c x=4', 'm=d x=5'],
    ],
    [
      'names that only start as totals do',
      'm,x\na,1\nb,2\nTotal Recall,3\n',
      ['m=a x=1', 'm=b x=2', 'm=Total Recall x=3'],
    ],
    [
      'statistics, which are no totals',
      'stat,x\nmin,1\nmean,2\nmax,3\n',
      ['stat=min x=1', 'stat=mean x=2', 'stat=max x=3'],
    ],
  ])('reads CSV with %s', (_, content, rows) => {
    expect(rowsOf('a.csv', content)).toEqual(rows);
  });

  test('says so if a row may be a new header, and takes it as one below a blank line', async () => {
    const table = (gap) => `m,x,y\na,1,2\nb,3,4\n${gap}kind,speed,delay\nc,5,6\n`;
    const { files } = await ingested({ 'a.csv': table('') });
    expect(json(files[0])).toContain('Line 4 has words in the place of numbers');
    expect(rowsOf('a.csv', table('\n')).at(-1)).toBe('kind=c speed=5 delay=6');
  });

  const ROWS = [
    { m: 'a', tok_s: 1.5 },
    { m: 'b', tok_s: 2.5 },
  ];
  const LISTS = [
    ['a', 1.5],
    ['b', 2.5],
  ];
  test.each([
    ['records under any key', { seed: 1, report: { cases: ROWS } }],
    ['lists as columns', { seed: 1, m: ['a', 'b'], tok_s: [1.5, 2.5], tags: ['x'] }],
    ['lists as rows', [['m', 'tok_s'], ...LISTS]],
    ['orient="split"', { columns: ['m', 'tok_s'], index: [0, 1], data: LISTS }],
    ['orient="index"', { ...ROWS }],
    ['orient="columns"', { m: { 0: 'a', 1: 'b' }, tok_s: { 0: 1.5, 1: 2.5 } }],
    ['orient="table"', { schema: { fields: [{ name: 'm' }, { name: 'tok_s' }] }, data: ROWS }],
    ['a table of Weights & Biases', { _type: 'table', columns: ['m', 'tok_s'], data: LISTS }],
    [
      'units in its values',
      [
        { m: 'a', tok_s: '1.5 tok/s' },
        { m: 'b', tok_s: '150 tokens/min' },
      ],
    ],
  ])('reads JSON with %s', (_, value) => {
    expect(rowsOf('a.json', json(value))).toEqual(['m=a tok_s=1.5', 'm=b tok_s=2.5']);
  });

  test('skips a total in JSON, but not a run of that name', () => {
    const runs = (last) => Object.entries({ a: 1, b: 2, Total: last }).map(([m, x]) => ({ m, x }));
    for (const save of [json, jsonLines, (results) => json({ results })]) {
      expect(rowsOf('a.json', save(runs(3)))).toEqual(['m=a x=1', 'm=b x=2']);
      expect(rowsOf('a.json', save(runs(7)))).toHaveLength(3);
    }
  });

  test('says so if a long list stays in one cell', async () => {
    const log = Array.from({ length: 20 }, (_, step) => ({ step }));
    const { files } = await ingested({ 'a.json': json({ tok_s: 5, log }) });
    expect(files[0].notes.join()).toMatch('The list log was not read as rows');
  });

  test('says so if a metric stays text because it has its deviation', async () => {
    const { files } = await ingested({ 'a.csv': 'model,tok_s\na,120.5 ± 1.2\n' });
    expect(files[0].notes.join()).toMatch(/tok_s .* stays text/);
  });

  test('keeps the names of rows, and of several lists', () => {
    const rows = ['index=a tok_s=1 n=3', 'index=b tok_s=2 n=4'];
    expect(rowsOf('a.json', json({ a: { tok_s: 1, n: 3 }, b: { tok_s: 2, n: 4 } }))).toEqual(rows);
    expect(rowsOf('a.json', json({ tok_s: { a: 1, b: 2 }, n: { a: 3, b: 4 } }))).toEqual(rows);
    expect(rowsOf('a.json', json({ up: [{ tok_s: 1 }], down: [{ tok_s: 2 }] }))).toEqual([
      'tok_s=1 source_list=up',
      'tok_s=2 source_list=down',
    ]);
  });

  test.each([
    {
      accuracy: 0.9,
      cards: [
        { id: 0, mem: 80 },
        { id: 1, mem: 80 },
      ],
      betas: [0.9, 0.95],
      range: [0, 1],
    },
    { tok_s: 100, ttfts: Array(20).fill(1.5), lengths: [...Array(20).keys()] },
    { ttft_ms: { mean: 1, p50: 2 }, latency_ms: { mean: 3, p50: 4 } },
    { score: 1, config: { layers: [{ width: 8 }, { width: 16 }, { width: 32 }] } },
  ])('leaves one run as one row (%#)', (record) => {
    expect(rowsOf('a.json', json(record))).toHaveLength(1);
  });

  test.each([
    ['a.txt', fs.readFileSync(sample('ingest-text-as-csv.txt'), 'utf8')],
    [
      'a.csv',
      'Dear Bob, thanks for the numbers.\nThey look fine, but one run, the second, is missing.\nBest, Ann\n',
    ],
    ['a.csv', '<html>\n<title>Not Found</title>\n</html>\n'],
    ['a.csv', '<!DOCTYPE html>\n<html><body>a, b\n1, 2\n</body></html>\n'],
    ['a.txt', '2024-01-01 12:00:00,123 INFO loss 2.3\n2024-01-01 12:00:01,456 INFO loss 2.2\n'],
    ['a.log', 'step 10 | loss 2.3 | 35 ms\nstep 20 | loss 2.2 | 36 ms\n'],
    ['a.txt', 'import os, sys\ndef f(a, b):\n    return a, b\n'],
    ['a.txt', 'hello\nworld\n'],
  ])('finds no table in text, and nor does the fit (%#)', (name, content) => {
    expect(thrownBy(() => rowsOf(name, content)).message).toMatch('not a format that Anneal reads');
    expect(thrownBy(() => readPoints(scratchFile(name, content), {})).code).toBe('not-a-table');
  });

  test('names a Git LFS pointer, and reads the other files', async () => {
    const { file, rows } = await ingested({ 'a.csv': POINTER, 'b.json': POINTER, 'c.csv': 'x\n1\n' });
    expect([file('a.csv').problem, file('b.json').problem, rows]).toEqual([
      expect.stringContaining('Git LFS'),
      expect.stringContaining('Git LFS'),
      1,
    ]);
  });
});

describe('the fit', () => {
  test.each([
    ['fit-flops-column.csv', {}, 'derived from the FLOPs'],
    ['fit-flops-column.csv', { tokens: 'flops' }, 'derived from the FLOPs'],
    ['fit-nested-json.jsonl', {}, '"final.loss" as the loss'],
    ['fit-nested-json.jsonl', { params: 'config.params', tokens: 'config.tokens', loss: 'final.loss' }, ''],
    ['fit-total-row.csv', {}, 'Line 11 sums up'],
    ['fit-unit-in-name.csv', {}, 'in units of 1M'],
    ['fit-unit-in-name.csv', { params: 'params_M', tokens: 'tokens_B' }, 'in units of 1B'],
  ])('finds the law in %s with %j', (name, columns, note) => {
    const { points, notes } = readPoints(sample(name), { columns });
    expect([points.length, points[0]]).toEqual([9, { params: 125e6, tokens: 2e9, loss: 3.4263 }]);
    expect(notes.join()).toContain(note);
    expect(isScalingTable(sample(name))).toBe(true);
  });

  test('gives the best size for a table in millions and billions', () => {
    const { law } = fitLaw(readPoints(sample('fit-unit-in-name.csv'), {}).points);
    const { params, tokens, loss } = computeOptimal(law, 1e21);
    expect([law.E, law.alpha, law.beta, params / 1e9, tokens / 1e11, loss]).toEqual(
      [1.7, 0.34, 0.28, 1.78, 0.935, 2.334].map((value) => expect.closeTo(value, 2)),
    );
  });

  const POINTS = [
    { params: 1e8, tokens: 2e9, loss: 3.5 },
    { params: 4e8, tokens: 5e9, loss: 2.5 },
  ];
  const pointsOf = (name, content, choice = {}) => readPoints(scratchFile(name, content), choice).points;

  test.each([
    'Params (millions),Tokens [1e9],Loss (nats)\n100,2,3.5\n400,5,2.5',
    'paramsM,tokens in billions,val/loss\n100,2,3.5\n400,5,2.5',
    'M params,tokens (×10⁹),loss\n100,2,3.5\n400,5,2.5',
    'params,tokens,loss\nM,B,nats\n100,2,3.5\n400,5,2.5',
    'params_M,tokens,loss\n100,2B tokens,3.5 nats\n0.4B,5 billion,2.5',
    'params,tokens,loss,run\n1e8,2e9,3.5,a\n4e8,5e9,2.5,b\n5e8,7e9,6,Total',
    'params,tokens,loss (std),loss\n1e8,2e9,0.1,3.5\n4e8,5e9,0.1,2.5',
    'Model Size,Training FLOP,Final loss\n1e8,1.2e18,3.5\n4e8,1.2e19,2.5',
    'N,C,L\n1e8,1.2e18,3.5\n4e8,1.2e19,2.5',
    'params,compute (PFLOPs),loss\n100M,1200,3.5\n400M,12000,2.5',
    'params,training_flops,loss\n100M,1.2 EFLOPs,3.5\n400M,1.2e19 FLOPs,2.5',
    'flops,tokens,loss\n1.2e18,2e9,3.5\n1.2e19,5e9,2.5',
    'params,tokens,flops,loss\n1e8,2e9,1,3.5\n4e8,5e9,1,2.5',
    'params,tokens,loss\n1e8,2e9,3.5\nloss,params,tokens\n2.5,4e8,5e9',
    ',,loss,loss\n,,mean,std\nparams,tokens,,\n1e8,2e9,3.5,0.1\n4e8,5e9,2.5,0.1',
    'model,data,final\nparams,tokens,loss\n1e8,2e9,3.5\n4e8,5e9,2.5',
    'run,params,tokens,loss\na,100M,2B,3.5\nb,400M,5B,2.5\nTotal,500M,7B,3.0\nMean,250M,3.5B,3',
    'run;params;tokens;loss\na;1e8;2e9;3,5\nb;4e8;5e9;2,5\nSumme;5,00E+08;7,00E+09;6',
  ])('reads %j', (content) => {
    expect(pointsOf('a.csv', content)).toEqual(POINTS);
  });

  test.each([
    json({ name: 'sweep', runs: POINTS }),
    json({ params: [1e8, 4e8], tokens: [2e9, 5e9], loss: [3.5, 2.5] }),
    json({ params: { a: 1e8, b: 4e8 }, tokens: { a: 2e9, b: 5e9 }, loss: { a: 3.5, b: 2.5 } }),
    json({ small: POINTS[0], large: POINTS[1] }),
    json({ columns: ['params', 'tokens', 'loss'], data: POINTS.map(Object.values) }),
    json([['params', 'tokens', 'loss'], ...POINTS.map(Object.values)]),
    json(POINTS.map(({ params, ...rest }) => ({ params, branches: [rest] }))),
    jsonLines(
      POINTS.map(({ params, tokens, loss }) => ({
        model: { n_params: params, d: 64 },
        train: { tokens, loss: 1 },
        val: { loss },
      })),
    ),
    jsonLines(POINTS.map((point) => ({ ...point, history: [{ loss: 9 }, { loss: 8 }] }))),
  ])('reads %s', (content) => {
    expect(pointsOf('a.json', content)).toEqual(POINTS);
  });

  test('reads an object of runs whose values are nested', () => {
    const points = [...POINTS, { params: 9e8, tokens: 6e9, loss: 2 }];
    const runs = points.map(({ loss, ...config }, at) => [`run${at}`, { config, final: { loss } }]);
    expect(pointsOf('a.json', json(Object.fromEntries(runs)))).toEqual(points);
  });

  test('takes named columns in a list, and in a table with no header', () => {
    const runs = json({ runs: POINTS.map(({ loss, ...rest }) => ({ ...rest, end: { ce: loss } })) });
    for (const loss of ['runs.end.ce', 'end.ce'])
      expect(pointsOf('a.json', runs, { columns: { loss } })).toEqual(POINTS);
    const [bare, columns] = [
      '1e8,2e9,3.5\n4e8,5e9,2.5',
      { params: 'column_1', tokens: 'column_2', loss: 'column_3' },
    ];
    expect(pointsOf('a.csv', bare, { columns })).toEqual(POINTS);
    expect(thrownBy(() => pointsOf('a.csv', bare)).message).toMatch(/no header.*column_1/);
  });

  test('does not choose between two losses, or read a pointer', () => {
    const records = jsonLines([{ params: 1, tokens: 2, a: { loss: 1 }, b: { loss: 2 } }]);
    expect(thrownBy(() => pointsOf('a.jsonl', records))).toMatchObject({ setting: 'lossColumn' });
    expect(thrownBy(() => pointsOf('a.csv', POINTER)).code).toBe('lfs-pointer');
  });

  test('skips a sum that has no label', () => {
    const content = fs.readFileSync(sample('fit-total-row.csv'), 'utf8').replace(/^\w+,/gm, '');
    expect(pointsOf('a.csv', content)).toHaveLength(9);
  });

  test('warns of counts that look scaled', () => {
    const content = fs.readFileSync(sample('fit-unit-in-name.csv'), 'utf8').replace(/_[MB]/g, '');
    expect(readPoints(scratchFile('a.csv', content), {}).notes).toEqual(
      ['params', 'tokens'].map((key) => expect.stringMatching(`${key} .* scaled units`)),
    );
  });
});

test.each([
  ['step,loss\n1,3.5\n2,2.5\n3,\n', 'loss', 2.5],
  ['step,loss\n1,3.5\nloss,step\n2.5,2\n', 'loss', 2.5],
  ['step,loss\n1,3.5\n2,2.5\nmean,3.0\n', 'loss', 2.5],
  ['step;loss\n1;3,512\n2;2,512\n', 'loss', 2.512],
  ['step,params_M\n1,124.5\n', 'params_M', 124.5e6],
  [json({ step: 2, log_history: [{ loss: 3.5 }, { loss: 2.5 }, { eval_loss: 4 }] }), 'loss', 2.5],
])("a sweep's result is the last value in %j", (content, column, value) => {
  expect(lastInTable(scratchFile('a.csv', content), column, column !== 'loss')).toBe(value);
});

describe('a corpus', () => {
  function read(target, options = {}) {
    const { sources, skipped } = collectSources([target], options);
    const reader = new TextReader();
    return { text: [...reader.read(sources)].join(''), notes: reader.notes, skipped };
  }

  test.each([
    ['text-json-strings.json', 77],
    ['text-nested-records.json', 253],
    ['text-tsv-open-quote.tsv', 292],
  ])('%s has %d characters', (name, characters) => {
    expect(read(sample(name)).text).toHaveLength(characters);
  });

  const CHAT = {
    messages: [
      { role: 'user', content: 'one' },
      { role: 'bot', content: 'two' },
    ],
  };
  test.each([
    ['a.jsonl', '"one"\n"two"\n'],
    ['a.json', json([['one'], ['two']])],
    ['a.json', '```json\n["one", "two"]\n```\n'],
    ['a.json', json({ texts: ['one', 'two'] })],
    ['a.json', json({ text: ['one', 'two'], label: ['x', 'y'] })],
    [
      'a.json',
      json({
        version: 'v1',
        rows: [
          { id: 'x', text: 'one' },
          { id: 'y', text: 'two' },
        ],
      }),
    ],
    ['a.json', json({ id: { 0: 'x', 1: 'y' }, text: { 0: 'one', 1: 'two' } })],
    ['a.json', json({ x: { text: 'one' }, y: { text: 'two' } })],
    [
      'a.json',
      json({
        columns: ['id', 'text'],
        data: [
          ['x', 'one'],
          ['y', 'two'],
        ],
      }),
    ],
    [
      'a.json',
      json({
        data: [
          { body: 'one', id: 'x' },
          { body: 'two', id: 'y' },
        ],
      }),
      'body',
    ],
    ['a.json', json({ data: [CHAT] }), 'messages.content'],
    ['a.jsonl', json(CHAT), 'messages.content'],
    ['a.json', json({ d1: 'one', d2: 'two', d3: '' })],
    ['a.json', json({ d1: 'one\ntwo', d2: 'three', d3: 'four' }), 'd1'],
    [
      'a.jsonl',
      json({
        messages: [{ content: 'one' }, { content: [{ type: 'image_url' }, { type: 'text', text: 'two' }] }],
      }),
      'messages.content',
    ],
    ['a.csv', 'id,text\n1,one\nid,text\n2,two\n'],
    ['a.csv', 'id,text\n1,one\ntext,label,id\ntwo,x,2\n'],
    ['a.csv', '1,one\n2,two\n'],
    ['a.csv', 'id, text\n1, one\n2, two\n'],
    ['a.csv', 'text,type\none,text\ntwo,text\n'],
    ['a.csv', 'pos,one\npos,two\n', 'column_2'],
    ['a.csv', ',doc,doc\n,text,label\nid,,\n1,one,x\n2,two,y\n'],
  ])('is read from %s as %s', (name, content, field) => {
    expect(read(scratchFile(name, content), { field }).text).toBe('one\ntwo\n');
  });

  test('does not take the numbered fields of several records for texts by their ids', () => {
    const record = { ending0: 'one', ending1: 'two', ending2: 'three' };
    expect(thrownBy(() => read(scratchFile('a.jsonl', jsonLines([record, record])))).code).toBe(
      'choose-field',
    );
  });

  test('takes one item of a list if asked to, and says so', () => {
    expect(read(scratchFile('a.jsonl', json(CHAT)), { field: 'messages.1.content' })).toMatchObject({
      text: 'two\n',
      notes: [expect.stringContaining('one item of a list')],
    });
    expect(thrownBy(() => read(scratchFile('a.jsonl', json(CHAT)), { field: 'body' })).hint).toContain(
      'messages.role, messages.content',
    );
  });

  test.each([
    ['id\ttext\n1\t"one\n2\ttwo\n', '"one\ntwo\n'],
    ['text\tid\n"one\t1\ntwo"\t2\n', '"one\ntwo"\n'],
    ['text\tby\n"one\t"x\ntwo\ty"\n', '"one\ntwo\n'],
    ['body\n"Yes," she said, twice\nno, no\n', '"Yes," she said, twice\nno, no\n'],
    ['id\ttext\n1\t"def f():\n\treturn 1"\n2\t"say ""no"""\n', 'def f():\n\treturn 1\nsay "no"\n'],
  ])('tells lone quotes from quoted cells in %j', (content, text) => {
    expect(read(scratchFile('a.tsv', content)).text).toBe(text);
  });

  test('finds a lone quote far down a long file', () => {
    const lines = Array.from(
      { length: 150_000 },
      (_, at) => `${at === 20_000 ? '"' : ''}line ${at} of many that follow`,
    );
    const content = `id\ttext\n${lines.map((line, at) => `${at}\t${line}\n`).join('')}`;
    expect(read(scratchFile('a.tsv', content)).text === lines.join('\n') + '\n').toBe(true);
  });

  test('is refused if text of it is a Git LFS pointer, but not if a picture is', () => {
    for (const target of [
      sample('text-lfs-pointer.txt'),
      scratch({ 'README.md': 'x', 'data/a.jsonl': POINTER }),
    ])
      expect(thrownBy(() => read(target))).toMatchObject({
        code: 'lfs-pointer',
        hint: expect.stringContaining('git lfs pull'),
      });
    const folder = scratch({ 'a.txt': 'one\n', 'logo.png': POINTER });
    expect(read(folder)).toMatchObject({
      text: 'one\n',
      skipped: [{ path: path.join(folder, 'logo.png'), reason: 'a Git LFS pointer' }],
    });
  });
});

describe('a stream gives what the whole text gives, wherever it is cut', () => {
  const inPieces = (text, size) => text.match(new RegExp(`[^]{1,${size}}`, 'gu')) ?? [];
  const size = fc.integer({ min: 1, max: 300 });

  test('for CSV, with any delimiter', () => {
    const cell = fc.string({ unit: fc.constantFrom(...'a1 ,;\t|"\né') }).map((text) => `x${text}x`);
    const rows = fc
      .array(fc.tuple(cell, cell, cell), { maxLength: 6 })
      .map((body) => [['a', 'b', 'c'], ...body]);
    fc.assert(
      fc.property(rows, fc.constantFrom(',', ';', '\t', '|'), size, (all, delimiter, length) => {
        const text = all
          .map((row) => row.map((each) => `"${each.replaceAll('"', '""')}"`).join(delimiter))
          .join('\n');
        for (const source of [text, [text.slice(0, 12), ...inPieces(text.slice(12), length)]])
          expect(Array.from(readCsv(source, new ReadWarnings()).rows, ({ cells }) => cells)).toEqual(all);
      }),
    );
  });

  test('for JSON, as lines or as a list', () => {
    const records = fc.array(fc.record({ id: fc.nat(), value: fc.jsonValue({ maxDepth: 2 }) }), {
      minLength: 1,
    });
    fc.assert(
      fc.property(records, size, (all, length) => {
        for (const text of [jsonLines(all), json(all), json(all, null, 1)])
          for (const source of [text, inPieces(text, length)])
            expect(json(Array.from(readJson(source, new ReadWarnings()), ({ value }) => value))).toBe(
              json(all),
            );
      }),
      { numRuns: 40 },
    );
  });
});
