import fs from 'node:fs';
import path from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { ingest } from '../../core/benchmarks/ingest.ts';
import { previewIngest } from '../../core/benchmarks/plan.ts';
import { comparison } from '../../core/benchmarks/query/comparison.ts';
import { paretoFront, ranking, tradeoffFigure, trendFigure } from '../../core/benchmarks/query/figures.ts';
import { isLowerBetter } from '../../core/benchmarks/query/metric-direction.ts';
import { exportRows, filledColumns, firstRows, readPage } from '../../core/benchmarks/query/results.ts';
import { withTable } from '../../core/benchmarks/query/session.ts';
import { workspacePath } from '../../core/system/paths.ts';
import { localServer } from '../support/anneal.js';
import { readCsv } from '../support/ingest.js';
import { readJson, scratch } from '../support/scratch.js';

const request = (table, paths, more) => ({ table, paths, runs: false, remove: [], ...more });
const add = (...args) => ingest(request(...args), null, () => {});
const on = (table, work) => withTable(table, new AbortController().signal, work);
const select = (table, sql) => on(table, async ({ query }) => (await query(sql)).rows);

describe('sources', () => {
  const FILES = {
    'lab/raw/rig-a/x.csv': 'v\n1\n',
    'lab/raw/rig-b/x.csv': 'v\n2\n',
    'other/raw/rig-c/x.csv': 'v\n3\n',
  };
  const listed = async (table) =>
    (await select(table, 'SELECT source_file, machine FROM results')).map(String);

  test('adding a folder again, a part of it or its parent repeats no row, and the machines stay', async () => {
    const root = scratch(FILES);
    const at = (name) => path.join(root, name);
    await add('t', [at('lab/raw'), at('other/raw')]);
    fs.writeFileSync(at('lab/raw/rig-a/y.csv'), 'v\n4\n');
    for (const again of ['lab/raw', 'lab/raw/rig-a', 'lab/raw/rig-a/x.csv'])
      expect((await add('t', [at(again)])).rows).toBe(4);
    expect(previewIngest(request('t', [at('lab')]))).toMatchObject({
      replaces: ['raw'],
      sources: [{ machineLevel: 2, files: 3 }],
    });
    await add('T', [at('lab')]);
    expect(await listed('t')).toEqual([
      'lab/raw/rig-a/x.csv,rig-a',
      'lab/raw/rig-a/y.csv,rig-a',
      'lab/raw/rig-b/x.csv,rig-b',
      'other/raw/rig-c/x.csv,rig-c',
    ]);

    fs.rmSync(at('lab'), { recursive: true });
    expect(await add('t', [])).toMatchObject({ rows: 4, notes: [expect.stringContaining('its rows stay')] });
    expect((await add('t', [], { remove: ['lab'] })).rows).toBe(1);
    expect((await add('t', [], { remove: ['other/raw'] })).rows).toBe(0);
    expect(await listed('t')).toEqual([]);
  });

  test("a browser's copies are known for what they are copies of", async () => {
    const root = scratch(FILES);
    let drops = 0;
    function drop(name) {
      const copy = workspacePath('uploads', String(++drops), path.basename(name));
      fs.cpSync(path.join(root, name), copy, { recursive: true });
      return add('dropped', [copy]);
    }
    for (const [name, rows] of [
      ['lab/raw', 2],
      ['lab/raw', 2],
      ['other/raw', 3],
      ['lab', 3],
    ])
      expect((await drop(name)).rows).toBe(rows);
    fs.writeFileSync(path.join(root, 'lab/raw/rig-a/y.csv'), 'v\n4\n');
    expect((await drop('lab/raw/rig-a')).rows).toBe(4);
  });
});

test('a column gets a type that keeps every one of its values', async () => {
  const csv =
    'ns,huge,cuda_version,rate,code,Score,score,"a""b",rowid\n1764189075123456789,99999999999999999999,12.10,inf,007,1,2,x,9\n5,1,12.1,[N/A],8,3,4.5,y,9\n';
  await add('types', [scratch({ 'a.csv': csv })]);
  expect(
    await select(
      'types',
      'SELECT ns, huge, cuda_version, rate, code, Score_2, score, "a""b", rowid_2 FROM results',
    ),
  ).toEqual([
    ['1764189075123456789', '99999999999999999999', '12.10', Infinity, '007', 1, 2, 'x', 9],
    [5, '1', '12.1', null, '8', 3, 4.5, 'y', 9],
  ]);
});

test('the report on files has empty cells as null, and names a setting without a flag', async () => {
  await add('report', [scratch({ 'a.csv': 'x\n1\n', 'b.csv': 'x\tz\n6\t1,234\n' })]);
  expect(await select('report', 'SELECT format, "rows", problem, notes FROM files')).toEqual([
    ['csv', 1, null, null],
    ['csv', 1, expect.stringContaining('the option "decimal"'), null],
  ]);
});

describe("a user's SQL", () => {
  const folder = scratch({ 'private.txt': 'x' });
  const at = (name) => path.join(folder, name);
  const exported = (sql, format) => {
    const [what, file] = [{ table: 'own', sql }, at(`t.${format}`)];
    return withTable('own', new AbortController().signal, (s) => exportRows(s, { what, format, file }), file);
  };
  beforeAll(() => add('own', [scratch({ 'a.csv': 'note,delta,ns\n=1+1,-5,1764189075123456789\n' })]));

  test('can only read the table', async () => {
    const { url, requests } = await localServer({ '/a.csv': 'x\n1\n' });
    for (const sql of [
      `FROM read_text('${at('private.txt')}')`,
      `FROM '${url}/a.csv'`,
      `FROM glob('${folder}/*')`,
      `COPY results TO '${at('leak.csv')}'`,
      'DROP TABLE results',
      'SELECT 1; SET enable_external_access = true',
      ' ; ',
    ]) {
      await expect(
        on('own', (session) => firstRows(session, { sql })),
        sql,
      ).rejects.toMatchObject({ refused: true });
      await expect(exported(sql, 'csv'), sql).rejects.toMatchObject({ refused: true });
    }
    expect([requests, fs.readdirSync(folder)]).toEqual([[], ['private.txt']]);
  });

  test('is exported exactly', async () => {
    for (const format of ['csv', 'json', 'parquet'])
      await exported('SELECT note, delta, ns FROM results;', format);
    expect(readCsv(at('t.csv')).data).toEqual([{ note: "'=1+1", delta: '-5', ns: '1764189075123456789' }]);
    expect(readJson(at('t.json'))).toMatchObject([{ note: '=1+1', delta: -5 }]);
    const connection = await (await DuckDBInstance.create()).connect();
    const parquet = await connection.runAndReadAll(`FROM '${at('t.parquet')}'`);
    expect(parquet.getRows()).toEqual([['=1+1', -5n, 1764189075123456789n]]);
  });
});

describe('queries', () => {
  const point = (concurrency, ...rates) => ({
    concurrency,
    reps: rates.map((tok_s) => ({ tok_s, latency_ms: 10 * concurrency, ok: tok_s > 0 })),
  });
  const file = (gpu, ...points) => JSON.stringify({ env: { gpu, model: 'm' }, points });
  const all = { table: 'asked', from: 'results', filters: [] };
  beforeAll(() =>
    add('asked', [
      scratch({
        'a/serving.json': file("Ann's card", point(1, 10, 20, 60, 0), point(8, 100), {
          concurrency: 1,
          agg: { tok_s: 9000 },
        }),
        'b/serving_out1.json': file('L40S', point(1, 30), point(8, 50)),
        'b/serving_out2.json': file('L40S', point(1, 5)),
      }),
    ]),
  );

  test('a page is sorted and filtered, and text in a filter is text', async () => {
    const filters = [
      { column: 'gpu_name', operator: 'contains', value: "N'S" },
      { column: 'tok_s', operator: '<', value: '1k' },
    ];
    const asked = {
      ...all,
      filters,
      kind: 'repetitions',
      columns: ['tok_s'],
      sort: { column: 'tok_s', descending: true },
    };
    expect(await on('asked', (session) => readPage(session, { ...asked, first: 1, count: 2 }))).toMatchObject(
      {
        total: 4,
        rows: [[60], [20]],
      },
    );
    expect(await on('asked', (session) => filledColumns(session, asked))).not.toContain('output_len');
    const injected = { ...all, filters: [{ column: 'model', operator: 'is', value: "' OR true --" }] };
    expect(
      (await on('asked', (session) => readPage(session, { ...injected, first: 0, count: 9 }))).total,
    ).toBe(0);
  });

  test('a summary keeps repetitions, aggregates and failures apart, unless it is asked not to', async () => {
    const query = {
      ...all,
      filters: [
        { column: 'machine', operator: 'is', value: 'a' },
        { column: 'concurrency', operator: 'is', value: '1' },
      ],
      groups: [],
      metric: 'tok_s',
    };
    const summarised = async (mix) =>
      (await on('asked', (session) => firstRows(session, { ...query, mix }))).rows;
    expect((await summarised(false)).map((row) => row.slice(1, 5))).toEqual([
      ['aggregates', 1, 9000, 9000],
      ['failed', 1, 0, 0],
      ['repetitions', 3, 20, expect.closeTo(56)],
    ]);
    expect((await summarised(true)).map(([count]) => count)).toEqual([5]);
  });

  test('the first charts are of repetitions that did not fail, and pool no different settings', async () => {
    const found = await on('asked', (session) => comparison(session, all));
    expect(ranking(found).bars.map(({ label, value }) => [label, value])).toEqual([
      ["Ann's card", 100],
      ['NVIDIA L40S, out 1', 50],
      ['NVIDIA L40S, out 2', 5],
    ]);
    expect(trendFigure(found).lines[0]).toMatchObject({
      x: [1, 8],
      y: [20, 100],
      low: [15, 100],
      high: [40, 100],
    });
    expect(tradeoffFigure(found).lines[0]).toMatchObject({ x: [10, 80], y: [30, 100] });
    const byLatency = await on('asked', (session) =>
      comparison(session, { ...all, metric: 'common_latency_ms' }),
    );
    expect(ranking(byLatency).bars[0].value).toBe(10);
  });
});

test('a ranking puts the best first, and pools no number formats', async () => {
  const rows = 'gpu,dtype,precision,seconds\nL40S,bf16,0.5,1\nL40S,bf16,0.6,3\nL40S,fp32,0.7,9\n';
  await add('ranked', [scratch({ 'a.csv': rows })]);
  async function bars(more) {
    const asked = { table: 'ranked', from: 'results', filters: [], metric: 'seconds', ...more };
    return ranking(await on('ranked', (session) => comparison(session, asked))).bars.map(
      ({ label, value }) => `${label}: ${value}`,
    );
  }
  expect(await bars()).toEqual(['NVIDIA L40S, bf16: 2', 'NVIDIA L40S, fp32: 9']);
  expect(await bars({ best: 'highest' })).toEqual(['NVIDIA L40S, fp32: 9', 'NVIDIA L40S, bf16: 2']);
});

test("a metric's name says whether less is better", () => {
  const costs = `seconds ms ms_per_step s/it sec_per_iter step_s step_ms elapsed_sec wall_s runtime time_per_output_token
    stepTimeMs samples_ns avg_ns mean_ttft_ms p99_itl_ms common_latency_ms val_loss best_val ppl cer_median peak_mem_gb
    vram_used_mib power_w joules_per_token bits_per_byte minutes query_s batch_s`;
  const gains = `tok_s tok/s it/s tokens_per_s tokens_per_second steps_per_sec steps_s samples_per_ms items_s docs_s
    output_throughput samples_ts avg_ts tflops ops qps accuracy score speedup memory_bandwidth gb_s bytes_per_second
    tokens_per_joule common_items_per_s memory_free_mib queries_s examples_sec power_efficiency x_realtime`;
  expect(costs.split(/\s+/).filter((name) => !isLowerBetter(name))).toEqual([]);
  expect(gains.split(/\s+/).filter(isLowerBetter)).toEqual([]);
});

test('the Pareto front has just the points that no other beats', () => {
  fc.assert(
    fc.property(fc.uniqueArray(fc.tuple(fc.nat(6), fc.nat(6)), { selector: String }), (trades) => {
      const unbeaten = trades.filter(
        (own) => !trades.some((other) => other !== own && other[0] <= own[0] && other[1] >= own[1]),
      );
      expect(paretoFront(trades)).toEqual(unbeaten.sort((a, b) => a[0] - b[0]));
    }),
  );
});
