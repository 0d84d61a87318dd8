import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { TINY, until, workspace } from '../support/anneal.js';
import { ingested, readCsv } from '../support/ingest.js';
import { toolFiles } from '../support/results.js';
import { fixture, readJson, scratch, scratchFile } from '../support/scratch.js';

test('ingest writes the CSV files and reports on every file, and overwrites only its own', async () => {
  const anneal = workspace();
  const folder = scratch({ ...toolFiles(), 'broken.json': '{' });
  const report = await anneal.json('ingest', folder, '--out', 'out');
  expect(report.files.filter(({ problem }) => problem)).toMatchObject([
    { path: `${path.basename(folder)}/broken.json`, format: null, rows: 0 },
  ]);
  expect(readCsv(anneal.at('out/full_raw.csv')).data.length).toBe(report.rows);
  expect((await anneal.run('ingest', folder, '--out', 'out')).stderr).toContain('broken.json: Line 1');

  fs.writeFileSync(anneal.at('out/full_raw.csv'), 'mine');
  expect((await anneal.run('ingest', folder, '--out', 'out')).status).toBe(2);
  expect(fs.readFileSync(anneal.at('out/full_raw.csv'), 'utf8')).toBe('mine');
  expect((await anneal.run('ingest', folder, '--out', 'all.csv')).stderr).toContain('writes a folder');
});

test('a query is printed or exported, and one that writes is refused', async () => {
  const anneal = workspace();
  const source = scratchFile('a.csv', 'note,delta\n=1+1,-5\n');
  await anneal.json('ingest', source, '--table', 't');
  expect((await anneal.run('tables', 'query', 't', 'DROP TABLE results')).status).toBe(2);
  const query = ['tables', 'query', 't', 'SELECT note, delta FROM results'];
  expect((await anneal.json(...query)).rows).toEqual([['=1+1', -5]]);
  await anneal.json(...query, '--out', 't.json');
  expect(readJson(anneal.at('t.json'))).toEqual([{ note: '=1+1', delta: -5 }]);
  const exported = "note,delta\n'=1+1,-5\n";
  expect((await anneal.run(...query, '--out', '/dev/stdout')).stdout).toBe(exported);
  expect(await anneal.run(...query, '--out', source)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--overwrite'),
  });
  await anneal.json(...query, '--out', source, '--overwrite');
  expect(fs.readFileSync(source, 'utf8')).toBe(exported);
});

test.each([
  ['SIGINT', '.rows'],
  ['SIGKILL', '.duckdb-rows.csv'],
])('an ingest that %s ends leaves the earlier table whole', async (signal, stage) => {
  const anneal = workspace();
  const { rows } = await anneal.json('ingest', fixture('ingest/raw'));
  const listing = () => fs.readdirSync(path.join(anneal.home, 'benchmarks/tables'), { recursive: true });
  const before = listing();
  const { child, ended } = anneal.start(
    'ingest',
    scratch({ 'big.csv': 'a,b\n' + '1,2\n'.repeat(300_000) }),
    '--table',
    'raw',
  );
  await until(() => listing().some((name) => name.endsWith(stage) && !before.includes(name)));
  child.kill(signal);
  await ended;
  expect((await anneal.json('tables', 'query', 'raw', 'SELECT count(*) FROM results')).rows).toEqual([
    [rows],
  ]);
  expect((await anneal.json('ingest', '--table', 'raw')).rows).toBe(rows);
  expect(listing().length).toBe(before.length);
});

test("the workspace's own runs and sweeps are a source", async () => {
  const anneal = workspace();
  const { step_ms } = await anneal.train('--steps', 8, '--name', 'mine', '--out', 'drive/run');
  await anneal.json(
    'sweep',
    'run',
    '--data',
    'text.txt',
    '--settings',
    '16-1-2',
    '--budgets',
    20,
    TINY.slice(6),
  );
  await anneal.json('ingest', '--runs');
  const { rows } = await anneal.json(
    'tables',
    'query',
    'runs',
    "SELECT common_latency_ms, budget, workload FROM results WHERE run_name = 'mine' OR budget > 0 ORDER BY 2 NULLS FIRST",
  );
  expect(rows).toEqual([
    [step_ms, null, 'training'],
    [expect.any(Number), 20, 'training'],
  ]);
  fs.renameSync(anneal.at('drive'), anneal.at('unmounted'));
  expect(await anneal.json('ingest', '--runs')).toMatchObject({
    rows: 2,
    notes: [expect.stringContaining('1 run')],
  });
  await anneal.json('tables', 'delete', 'Runs', '--yes');
  expect(await anneal.json('tables', 'list')).toEqual([]);
});

test('the limit of columns refuses the same files, however many threads read them', async () => {
  const wide = (prefix) =>
    JSON.stringify(Object.fromEntries(Array.from({ length: 1900 }, (_, i) => [prefix + i, i])));
  const filler = Array.from({ length: 2000 }, (_, number) => [`m${number}.json`, '{"x": 1}']);
  const folder = scratch({
    'a.json': wide('a'),
    'b.json': wide('b'),
    ...Object.fromEntries(filler),
    'z.json': wide('z'),
  });
  const { rows, files } = await workspace().json('ingest', folder, '--out', 'out');
  expect([rows, files.at(-1).problem]).toEqual([2002, expect.stringContaining('more than 5,000 columns')]);
});

test('threads give the tables and the report that one alone does', async () => {
  const files = Array.from({ length: 2500 }, (_, number) => [
    `raw/m${number % 3}/embed_${number}.json`,
    JSON.stringify({
      env: { [`key${number % 200}`]: `-a, ${number}` },
      points: [{ reps: [{ items_s: number }] }],
    }),
  ]);
  const root = path.join(scratch({ ...Object.fromEntries(files), 'raw/z/last.csv': 'x\n1\n' }), 'raw');
  const [anneal, alone] = [workspace(), await ingested(root)];
  const report = await anneal.json('ingest', root, '--out', 'out', '--table', 't');
  expect([report.rows, report.files]).toEqual([2501, alone.files]);
  for (const { name } of alone.written)
    expect(
      fs.readFileSync(anneal.at(`out/${name}`)).equals(fs.readFileSync(path.join(alone.out, name))),
    ).toBe(true);
  // The rows that were stored are used again when another source is added.
  await anneal.json('ingest', scratch({ 'more.csv': 'items_s\n1\n' }), '--table', 't');
  const { rows } = await anneal.json('tables', 'query', 't', 'SELECT count(*), sum(items_s) FROM results');
  expect(rows).toEqual([[2502, (2499 * 2500) / 2 + 1]]);
});
