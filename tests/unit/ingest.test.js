import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { splitIntoShards } from '../../core/benchmarks/collect/shards.ts';
import { parseProfile } from '../../core/benchmarks/labels/profile.ts';
import { ingested, readCsv } from '../support/ingest.js';
import { repeats } from '../support/quick.js';
import { csvOf, jsonOf, RESULTS, toolFiles } from '../support/results.js';
import { fixture, scratch, scratchFile } from '../support/scratch.js';

const json = JSON.stringify;
const labFile = (env, ...points) =>
  json({ env, points: points.length > 0 ? points : [{ agg: { tok_s: 1 } }] });

test("the lab's folder gives the tables that its own script did", async () => {
  const { out, files } = await ingested(fixture('ingest/raw'));
  const names = fs.readdirSync(fixture('ingest/expected'));
  expect(fs.readdirSync(out)).toEqual(names);
  for (const name of names) {
    const [wanted, found] = [fixture('ingest/expected'), out].map((folder) =>
      readCsv(path.join(folder, name)),
    );
    expect(found.meta.fields.filter((field) => wanted.meta.fields.includes(field))).toEqual(
      wanted.meta.fields,
    );
    expect(found.data).toMatchObject(wanted.data);
  }
  expect(files.filter(({ problem }) => problem)).toEqual([]);
});

describe.each(Object.entries(RESULTS))('%s', (format, { records, rows, expected }) => {
  const [name, text] = rows ? ['a/x.csv', csvOf(rows)] : ['a/x.json', jsonOf(records)];
  const lines = (records ?? []).map((record) => json(record)).join('\n');
  const savings = {
    'a byte-order mark and CRLF': `\ufeff${text.replaceAll('\n', '\r\n')}`,
    'mixed line ends': text.replace(/\n/g, (_, at) => ['\n', '\r', '\r\n'][at % 3]),
    'UTF-16': Buffer.from(`\ufeff${text}`, 'utf16le'),
    'Latin-1': Buffer.from(text.replace('…', '...'), 'latin1'),
    'blank rows': `\n${text.replaceAll('\n', '\n\n')}`,
    ...(rows && {
      tabs: csvOf(rows, '\t'),
      'semicolons and decimal commas': csvOf(rows, ';', ','),
      'quoted decimal commas': format === 'genai-perf' ? text : csvOf(rows, ',', ','),
      'title rows': `Results of March\nExported by,the lab\n\n${text}`.replace(
        /Exported.*\n/,
        rows[0].length > 2 ? '$&' : '',
      ),
      'a line that names the separator': `sep=;\n${csvOf(rows, ';')}`,
    }),
    ...(records && {
      'JSON Lines': lines,
      'log lines first': `[INFO] loading {3 of 4}\n${lines}\n`,
      'one after another': records.map((each) => json(each, null, 1)).join('\n'),
    }),
  };

  test('is recognised by its content, and gives its rows', async () => {
    const { files, column } = await ingested({ [name]: text });
    expect(files).toMatchObject([{ format, problem: null }]);
    expect(Object.fromEntries(Object.keys(expected).map((key) => [key, column(key)]))).toEqual(expected);
  });

  test.each(Object.keys(savings))('with %s gives the same table', async (saving) => {
    const [plain, saved] = [await ingested({ [name]: text }), await ingested({ [name]: savings[saving] })];
    expect(saved.table).toEqual(plain.table);
    expect(saved.files[0].problem).toBeNull();
  });
});

describe('nothing is dropped or overwritten', () => {
  test('in JSON', async () => {
    const file = {
      env: {
        batch_size: 4,
        engine: 'mine',
        backend: 'torch',
        vllm_version: null,
        seed: 1,
        cards: [{ id: 7 }],
      },
      meta: { seed: 2, note: 'm' },
      setup: { cuda: 'x' },
      points: [
        {
          batch_size: '',
          limits: { max: 9 },
          agg: { tok_s: 3 },
          vram: { used_mib: 0, median: 5 },
          reps: [{ source_file: 'other', ttft_p50: 1, ttft: { p50: 2 }, seed: 3 }],
        },
        { vram: 77, agg: { tok_s: 4 } },
        { reps: [1.2] },
      ],
    };
    const { table } = await ingested({ 'box/serving_x.JSON': json(file) });
    expect(table[0]).toMatchObject({
      ...{
        source_file: 'raw/box/serving_x.JSON',
        row_source_file: 'other',
        batch_size: '4',
        engine: 'mine',
        backend: 'torch',
      },
      ...{
        seed: '3',
        env_seed: '1',
        meta_seed: '2',
        note: 'm',
        setup_cuda: 'x',
        cards_0_id: '7',
        limits_max: '9',
      },
      ...{ agg_tok_s: '3', vram_used_mib: '0', point_vram_median: '5', ttft_p50: '1', nested_ttft_p50: '2' },
    });
    expect([table[0].engine_version, table[1].vram_used_mib, table[2].value]).toEqual([
      undefined,
      '77',
      '1.2',
    ]);
  });

  test('in CSV', async () => {
    const { table, file } = await ingested({
      'box/serving_tp2.csv': 'n_ok,n_reps,engine,backend,tensor_parallel,x,x,machine\n3,5,a,b,,1,2,rig,9\n',
    });
    expect(table).toMatchObject([
      {
        n_reps: '5',
        engine: 'a',
        backend: 'b',
        tensor_parallel: '2',
        x: '1',
        x_2: '2',
        extra_1: '9',
        machine: 'rig',
        path_machine: 'box',
      },
    ]);
    expect(file('box/serving_tp2.csv').line).toBe(2);
  });

  test("a spreadsheet's units and totals are no measurements, but rows that only look like them are", async () => {
    const { table, file } = await ingested({
      'a.csv': 'name,Latency (ms),tok/s\n,ms,tok/s\na,−1.5,１２\nb,4,8\nTotal,2.5,20\n',
      'b.csv': 'name,latency_ms\n,OOM\nload,1\nrun,2\ntotal,3.75\n',
    });
    expect(
      table.map((row) => [row.name, row.common_latency_ms, row.tok_s, row.latency_ms_unit].join()),
    ).toEqual([...['a,-1.5,12,ms', 'b,4,8,ms'], ...[',,,', 'load,1,,', 'run,2,,', 'total,3.75,,']]);
    for (const note of ['taken as latency_ms', 'Line 2 has units', 'Line 5 sums'])
      expect(file('a.csv').notes.join()).toContain(note);
  });

  test('the CSV beside a JSON file adds its columns and its other points, and stands in for a broken one', async () => {
    const twin = 'concurrency,power_w,tok_s\n1,300,7\n64,450,9\n';
    const { table, file } = await ingested({
      'm/a.json': labFile({}, { concurrency: 1, reps: [{ tok_s: 6 }, { tok_s: 8 }] }),
      'm/a.csv': twin,
      'm/b.json': '{\n "env": {},\n "points": [,]\n}',
      'm/b.csv': twin,
    });
    expect(
      table.map((row) => [row.source_file.slice(6), row.power_w, row.tok_s, row.csv_tok_s].join()),
    ).toEqual([...['a.json,300,6,7', 'a.json,300,8,7', 'a.csv,450,9,', 'b.csv,300,7,', 'b.csv,450,9,']]);
    expect(file('m/b.json')).toMatchObject({ rows: 0, line: 3, format: null });
  });

  test("the rows of a sweep's summary and of an earlier export are not counted twice", async () => {
    const runs = [0, 1].map((run_number) => ({
      ...RESULTS['vllm-serve'].records[0],
      run_number,
      duration: 10 + run_number,
    }));
    const files = {
      's/run=0.json': json(runs[0]),
      's/run=1.json': json(runs[1]),
      's/summary.json': json(runs),
    };
    const first = await ingested(files);
    const again = await ingested({
      ...files,
      'out/full_raw.csv': fs.readFileSync(path.join(first.out, 'full_raw.csv')),
    });
    expect([first.column('rep_index'), again.rows, again.file('out/full_raw.csv').format]).toEqual([
      ['1', '2'],
      2,
      'export',
    ]);
  });

  test('long integers, versions and bare NaN stay as they are, in any layout of a table', async () => {
    const { column } = await ingested({
      'a.json':
        '{"0": {"t": 1764189075123456789, "v": 12.10, "x": NaN}, "1": {"t": 1, "v": 1.0, "x": -Infinity}}',
      'b.json': '{"t": {"0": 5}, "v": {"0": "NaN 1.0"}}',
    });
    expect(['t', 'v', 'x'].map(column)).toEqual([
      ['1764189075123456789', '1', '5'],
      ['12.10', '1.0', 'NaN 1.0'],
      ['nan', '-inf', ''],
    ]);
  });
});

describe('labels', () => {
  test("a GPU's number is not taken for a Slurm job, nor a file for a machine", async () => {
    const names = [
      'serving_RTX_4090_20260101-120000',
      'serving_4090_20260101-120001',
      'serving_RTX_4090_7311_20260101-120002',
    ];
    const { column } = await ingested(
      Object.fromEntries(names.map((name, at) => [`${at}/${name}.json`.replace('0/', ''), labFile({})])),
    );
    expect([column('slurm_job_id'), column('machine')]).toEqual([
      ['', '7311', ''],
      ['1', '2', ''],
    ]);
  });

  test('a workload cannot name a path, and a formula stays text', async () => {
    const { out, column } = await ingested({
      'a.csv': 'workload,note,delta\n../x,"=1+\n2",-5\nX/..,@a,-1e3\n',
    });
    expect(fs.readdirSync(out)).toEqual(['full_raw.csv', 'raw_..-x.csv', 'raw_X-...csv']);
    expect([column('note'), column('delta')]).toEqual([
      ["'=1+ 2", "'@a"],
      ['-5', '-1e3'],
    ]);
  });

  test('the profile can be changed, and a bad one is named', async () => {
    const profile = scratchFile(
      'profile.json',
      '{"workloads": ["tts"], "gpus": [["big one", "NVIDIA H200"]]} // ours',
    );
    const { table } = await ingested({ 'tts_a.json': labFile({ gpu: 'Big One' }) }, { profile });
    expect(table).toMatchObject([{ workload: 'tts', gpu_name: 'NVIDIA H200', gpu_name_raw: 'Big One' }]);
    expect(() => parseProfile('p', '{"gpus": [["(", "x"]]}')).toThrow('p: gpus.0.0 is not valid.');
    expect(() => parseProfile('p', '{"gpu": []}')).toThrow('p: a profile has no key "gpu".');
  });

  test('secrets reach no table and no report', async () => {
    const env = {
      HF_TOKEN: 'hunter2',
      command: 'run --api-key hunter2 -v',
      url: 'http://me:hunter2@host/v1',
      max_tokens: 5,
    };
    const result = await ingested({
      'a.json': labFile(env),
      'b.json': '{"api_key": "hunter2", oops}',
      'c.csv': 'password,x\nhunter2,1\n',
    });
    expect(json([result.table, result.files])).not.toContain('hunter2');
    expect(result.table[0]).toMatchObject({ command: 'run --api-key [secret] -v', max_tokens: '5' });
  });
});

describe('bad files', () => {
  test('each is named with its cause and its line, and stops no other', async () => {
    const { file, column } = await ingested({
      'cut.json': '{\n"points": [\n{"agg": {"x": 0}},\n',
      'lines.jsonl': '{"x": 1}\n{"x": \n{"x": 2}\nKilled\n',
      'null.json': '{"points": null}',
      'deep.json': '{"a":'.repeat(50) + '1' + '}'.repeat(50),
      'abyss.json': '['.repeat(1e5) + ']'.repeat(1e5),
      'wide.json': json(Array.from({ length: 2100 }, (_, i) => ({ [`c${i}`]: 1 }))),
      'binary.csv': Buffer.alloc(100, 1),
      'quote.csv': 'x,y\n3,a\n4,"b\n5,c\n',
      'vague.csv': 'x\tz\n6\t1,234\n',
      'plot.png': '',
    });
    expect(column('x')).toEqual(['1', '2', '3', '4', '5', '6']);
    const causes = {
      ...{
        'cut.json': 'cut off',
        'lines.jsonl': /Line 2: .*Line 4: /,
        'null.json': 'no points',
        'deep.json': 'nested',
        'abyss.json': 'nested',
      },
      ...{
        'wide.json': '2,000 columns',
        'binary.csv': 'not text',
        'quote.csv': 'Line 3: A quote',
        'vague.csv': '"1,234" in z is ambiguous',
        'plot.png': 'not read',
      },
    };
    for (const [name, cause] of Object.entries(causes)) expect(file(name).problem).toMatch(cause);
    expect((await ingested({ 'a.csv': 'x\tz\n6\t1,234\n' }, { decimal: '.' })).column('z')).toEqual(['1234']);
  });

  test('loops, dead links and a file over the limit are survived', async () => {
    const root = path.join(scratch({ 'raw/a/x.csv': 'x\n1\n', 'raw/huge.json': '' }), 'raw');
    fs.truncateSync(path.join(root, 'huge.json'), 3e9);
    for (const [name, target] of Object.entries({
      'a/up': '..',
      'again.csv': 'a/x.csv',
      'dead.csv': 'none',
      'self.csv': 'self.csv',
    }))
      fs.symlinkSync(target, path.join(root, name));
    const { rows, file } = await ingested(root);
    expect(rows).toBe(1);
    expect(['huge.json', 'dead.csv', 'self.csv'].map((name) => file(name).problem)).toEqual(
      ['the limit is 200 MB', 'leads nowhere', 'leads nowhere'].map((words) =>
        expect.stringContaining(words),
      ),
    );
  });

  test('a record of JSON Lines that is over the limit is skipped, but one object may wrap more', async () => {
    const long = json({ x: 2, text: 'a'.repeat(32e6) });
    const { column, file } = await ingested({ 'a.jsonl': `{"x": 1}\n${long}\n{"x": 3}\n`, 'b.json': long });
    expect(column('x')).toEqual(['1', '3', '2']);
    expect(file('a.jsonl').problem).toContain('Line 2: This record is longer than 32 million characters');
  });

  test('whatever is done to a file, it gives rows or a reason', async () => {
    const originals = Object.entries(toolFiles());
    const damage = fc.tuple(
      fc.nat(originals.length - 1),
      fc.nat(999),
      fc.nat(40),
      fc.constantFrom('', '"', ',', '{', ']', '\n', 'null', '-', '\\', ';', '[]'),
    );
    const files = fc.sample(damage, 1500).map(([which, at, length, inserted], index) => {
      const [name, text] = originals[which];
      return [
        `${index}-${name}`,
        text.slice(0, at % text.length) + inserted + text.slice((at % text.length) + length),
      ];
    });
    const report = await ingested(Object.fromEntries(files));
    expect(
      report.files.filter(({ rows, problem }) => (rows === 0 && !problem) || /cannot be read/.test(problem)),
    ).toEqual([]);
    expect(report.table.length).toBe(report.rows);
  });
});

test("shards hold all files in their order, and one of them has a sweep's runs with its summary", () => {
  const place = fc.nat(6999);
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 8 }), place, place, (threads, run, summary) => {
      const items = Array.from({ length: 7000 }, (_, at) => ({ stem: String(at) }));
      expect(splitIntoShards(items, threads).length).toBe(Math.min(threads, 7));
      items[Math.max(run, summary)].stem = 'summary';
      items[Math.min(run, summary)].stem = 'run=0';
      const shards = splitIntoShards(items, threads);
      expect(
        shards
          .flat()
          .map(({ stem }) => stem)
          .join(),
      ).toBe(items.map(({ stem }) => stem).join());
      expect(shards.find((shard) => shard.includes(items[run])).includes(items[summary])).toBe(true);
    }),
    { numRuns: repeats(15, 40) },
  );
});

test('sources that are too wide only together are refused', async () => {
  const wide = (prefix) =>
    JSON.stringify(Object.fromEntries(Array.from({ length: 1900 }, (_, i) => [prefix + i, i])));
  const paths = ['a', 'b', 'c'].map((prefix) => scratch({ 'wide.json': wide(prefix) }));
  expect((await ingested({ 'unused.json': '' }, { paths: paths.slice(1) })).rows).toBe(2);
  await expect(ingested({ 'unused.json': '' }, { paths })).rejects.toMatchObject({ code: 'past-limit' });
});
