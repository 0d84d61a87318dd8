import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { ingest } from '../../core/benchmarks/ingest.ts';
import { previewIngest } from '../../core/benchmarks/plan.ts';
import { exportFile } from '../../core/benchmarks/query/export-file.ts';
import { withTable } from '../../core/benchmarks/query/session.ts';
import { readView, saveView } from '../../core/benchmarks/query/view.ts';
import { deleteTable, readTable, tableFolder } from '../../core/benchmarks/store/tables.ts';
import { workspacePath } from '../../core/system/paths.ts';
import { RESULTS } from '../support/results.js';
import { scratch } from '../support/scratch.js';

const csv = (...values) => `v\n${values.join('\n')}\n`;
let [tables, drops] = [0, 0];

/** A table of its own, and a folder with these files. */
function lab(files = {}) {
  const [table, root] = [`t${++tables}`, scratch(files)];
  const at = (name) => path.resolve(root, name);
  const request = (names, more) => ({ table, paths: names.map(at), runs: false, remove: [], ...more });
  const select = (sql) =>
    withTable(table, new AbortController().signal, async ({ query }) => (await query(sql)).rows.map(String));
  return {
    table,
    at,
    select,
    add: (names, more, out = null) => ingest(request(names, more), out, () => {}),
    preview: (names, more) => previewIngest(request(names, more)),
    values: async () => (await select('SELECT v FROM results ORDER BY v')).join(),
    labels: () => readTable(table).sources.map(({ label }) => label),
    remove: (name) => fs.rmSync(at(name), { recursive: true }),
    write: (name, text) => fs.writeFileSync(at(name), text),
    move(from, to) {
      fs.mkdirSync(path.dirname(at(to)), { recursive: true });
      fs.renameSync(at(from), at(to));
    },
    /** As a browser's drop arrives. */
    upload(name) {
      const copy = workspacePath('uploads', `drop-${++drops}`, path.basename(name));
      fs.cpSync(at(name), copy, { recursive: true });
      return copy;
    },
  };
}

const TWO_RIGS = { 'raw/a/x.csv': csv(1), 'raw/a/y.csv': csv(2), 'raw/b/x.csv': csv(3) };
const noted = (words) => ({ notes: expect.arrayContaining([expect.stringContaining(words)]) });

describe('what is absent keeps its rows', () => {
  test('an empty mount point, updated, given again or given by its parent, until it is back', async () => {
    const { add, at, move, values, select } = lab({ ...TWO_RIGS, 'more.csv': csv(4) });
    await add(['raw']);
    move('raw', '.disk');
    fs.mkdirSync(at('raw'));
    for (const names of [[], ['raw']])
      expect(await add(names)).toMatchObject({ rows: 3, ...noted('is empty') });
    await add(['.']);
    expect(await select(`SELECT machine FROM results WHERE source_file LIKE 'anneal test%/raw/%'`)).toEqual([
      ...'aab',
    ]);
    fs.rmdirSync(at('raw'));
    move('.disk', 'raw');
    await add([]);
    expect(await values()).toBe('1,2,3,4');
  });

  test('an emptied subfolder, a dead link and an emptied file keep theirs, and a deleted file does not', async () => {
    const { add, at, remove, write, values } = lab({
      ...TWO_RIGS,
      'raw/z.csv': csv(4),
      'disk/x.csv': csv(5),
    });
    fs.symlinkSync(at('disk'), at('raw/c'));
    await add(['raw']);
    for (const name of ['raw/a/y.csv', 'raw/b/x.csv', 'disk']) remove(name);
    write('raw/z.csv', '');
    write('raw/b/NOT_MOUNTED.txt', 'Mount it.');
    const report = await add([]);
    expect(report).toMatchObject(noted('loses 1 row of a/y.csv'));
    expect(report).toMatchObject(noted('keeps 2 rows of b/x.csv, c/x.csv'));
    expect(report.files.find(({ path }) => path === 'raw/z.csv')).toMatchObject({
      rows: 1,
      problem: expect.stringContaining('It is empty'),
    });
    await add([]);
    expect(await values()).toBe('1,3,4,5');
    remove('raw/b');
    await add([]);
    expect(await values()).toBe('1,4,5');
  });

  test('files that were read together are kept, read again and removed one by one', async () => {
    const { add, remove, write, select, table } = lab({
      'a.csv': csv(1),
      'b.csv': 'v,w\n2,é\n',
      'c.csv': csv(3),
    });
    await add(['a.csv', 'b.csv', 'c.csv']);
    expect(fs.readdirSync(tableFolder(table)).filter((name) => name.endsWith('.rows'))).toHaveLength(1);
    remove('b.csv');
    write('c.csv', csv(3, 4));
    await add([]);
    expect(await select('SELECT v, w FROM results')).toEqual(['1,', '2,é', '3,', '4,']);
    await add(['a.csv', 'c.csv'], { remove: ['b.csv'] });
    await add([], { remove: ['a.csv'] });
    expect(await select('SELECT source_file FROM results')).toEqual(['c.csv', 'c.csv']);
    expect(readTable(table).columns.map(({ name }) => name)).not.toContain('w');
  });
});

describe('one result is counted once', () => {
  test('a source that has moved, and grown, keeps its label and its machines', async () => {
    const points = (...values) =>
      JSON.stringify({ env: { gpu: 'rtx4090' }, points: values.map((v) => ({ agg: { v } })), end: 1 });
    const { add, move, write, values, labels, select } = lab({ ...TWO_RIGS, 'raw/b/z.json': points(4) });
    await add(['raw'], { machineLevel: 0 });
    move('raw', 'new/raw');
    write('new/raw/b/z.json', points(4, 5));
    expect(await add(['new/raw'])).toMatchObject({ rows: 5, ...noted('have moved') });
    expect(labels()).toEqual(['raw']);
    move('new/raw', 'newer/raw');
    await add(['newer']);
    expect([await values(), labels(), await select('SELECT DISTINCT machine FROM results')]).toEqual([
      '1,2,3,4,5',
      ['newer'],
      ['raw'],
    ]);
  });

  test('files that were renamed, or moved within a source, out of it or into another', async () => {
    const { add, move, values, labels } = lab({ ...TWO_RIGS, 'lone.csv': csv(4), 'other/w.csv': csv(5) });
    await add(['raw', 'lone.csv', 'other']);
    for (const [from, to, given] of [
      ['lone.csv', 'renamed.csv', ['renamed.csv']],
      ['raw/b/x.csv', 'raw/c/x.csv', []],
      ['raw/a', 'a', ['a']],
      ['other', 'raw/other', []],
    ]) {
      move(from, to);
      await add(given);
      expect(await values(), from).toBe('1,2,3,4,5');
    }
    expect(labels()).toEqual(['raw', 'renamed.csv', 'a']);
  });

  test("another machine's folder is no move, nor is a copy", async () => {
    const shared = { 'A/raw/same.csv': csv(1), 'B/raw/same.csv': csv(1) };
    const { add, at, remove, values } = lab({ ...shared, 'A/raw/x.csv': csv(2), 'B/raw/x.csv': csv(3) });
    await add(['A/raw']);
    remove('A');
    await add(['B/raw']);
    expect(await values()).toBe('1,1,2,3');
    fs.cpSync(at('B'), at('C'), { recursive: true });
    expect((await add(['C/raw'])).rows).toBe(6);
  });

  test('a copy is a move once its original has gone, and it is given again', async () => {
    const { add, at, remove, values, labels } = lab({ ...TWO_RIGS, 'part/x.csv': csv(1) });
    fs.cpSync(at('raw'), at('copy'), { recursive: true });
    await add(['raw', 'copy', 'part']);
    remove('raw');
    for (const names of [[], ['part']]) expect(await add(names)).toMatchObject({ rows: 7 });
    expect(await add(['copy'])).toMatchObject(noted('have moved'));
    expect([await values(), labels()]).toEqual(['1,1,2,3', ['copy', 'part']]);
  });

  test('a file that is reached alone, through its folder and through links', async () => {
    const { add, at, values } = lab({ ...TWO_RIGS, 'raw/odd.dat': 'v,w\n4,0\n', 'links/own.csv': csv(5) });
    fs.symlinkSync(at('raw'), at('alias'));
    fs.symlinkSync(at('raw/a'), at('links/a'));
    await add(['raw/a/x.csv', 'raw/odd.dat', 'raw', 'alias/b', 'alias', 'raw/a/y.csv']);
    for (const names of [['links'], []]) {
      await add(names);
      expect(await values()).toBe('1,2,3,4,5');
    }
    await add([], { remove: ['raw'] });
    expect(await values()).toBe('1,2,4,5');
  });

  test('files that repeat each other, when each is given by itself', async () => {
    const run = JSON.stringify(RESULTS['vllm-serve'].records[0]);
    const files = {
      'summary.json': `[${run}]`,
      'a.csv': 'concurrency,tok_s\n1,7\n',
      'run=0.json': run,
      'a.json': '{"points": [{"concurrency": 1, "agg": {"tok_s": 7}}]}',
    };
    const { add } = lab(files);
    for (const names of [Object.keys(files), ['a.csv', 'summary.json']])
      expect((await add(names)).rows).toBe(2);
    expect((await add([], { remove: ['a.json', 'run=0.json'] })).rows).toBe(2);
  });

  test('two ingests at once', async () => {
    const { add, values } = lab(TWO_RIGS);
    await Promise.all([add(['raw/a']), add(['raw/b']), add(['raw/a'])]);
    expect(await values()).toBe('1,2,3');
  });
});

describe("a browser's drops", () => {
  test('a folder whose only file has grown replaces its earlier copy, and an update says what it reads', async () => {
    const { add, upload, write, values, labels } = lab({ 'night/a.csv': csv(1) });
    await add([upload('night')]);
    write('night/a.csv', csv(1, 2));
    expect(await add([])).toMatchObject({ rows: 1, ...noted('drop it again') });
    await add([upload('night')]);
    expect([await values(), labels()]).toEqual(['1,2', ['night']]);
  });

  test('folders of one name that share a file stay apart, unless the user says otherwise', async () => {
    const shared = { 'A/night/same.csv': csv(1), 'B/night/same.csv': csv(1) };
    const { add, upload, preview, values } = lab({
      ...shared,
      'A/night/a.csv': csv(2),
      'B/night/a.csv': csv(3),
    });
    await add([upload('A/night')]);
    expect(preview([upload('B/night')]).lookalikes).toEqual([
      { label: 'night', files: 2, shared: 1, isReplaced: false },
    ]);
    for (const name of ['B/night', 'B/night', 'A/night']) {
      await add([upload(name)]);
      expect(await values()).toBe('1,1,2,3');
    }
    await add([upload('B/night')], { replace: { night: true } });
    expect(await values()).toBe('1,3');
  });

  test('a part that is dropped later changes no earlier copy, and the record names both', async () => {
    const { add, upload, write, select, table } = lab(TWO_RIGS);
    const whole = upload('raw');
    await add([whole]);
    write('raw/b/x.csv', csv(3, 4));
    const part = upload('raw/b');
    await add([part]);
    await add([]);
    expect(await select('SELECT machine, v FROM results')).toEqual(['a,1', 'a,2', 'b,3', 'b,4']);
    expect(fs.readFileSync(path.join(whole, 'b/x.csv'), 'utf8')).toBe(csv(3));
    for (const copy of [whole, part]) expect(JSON.stringify(readTable(table))).toContain(copy);
  });

  test('folders side by side are suggested as the machines, and the default stays', async () => {
    const { add, preview, select } = lab({
      'A/night/a.csv': csv(1),
      'B/night/a.csv': csv(2),
      'C/night/a.csv': csv(3),
    });
    expect([['A'], ['A', 'B']].map((names) => preview(names).defaultLevel)).toEqual([1, 0]);
    await add(['A', 'B'], { defaultLevel: 0 });
    expect(preview(['C']).defaultLevel).toBe(0);
    await add(['C']);
    expect(await select('SELECT machine FROM results')).toEqual(['A', 'B', 'night']);
  });
});

describe("the user's files", () => {
  const outIn = (out, more) => ({ out, folder: scratch(), scratch: scratch(), ...more });

  test('an ingest that is refused for its CSV files leaves the table as it was', async () => {
    const { add, at, table } = lab({ ...TWO_RIGS, 'out/full_raw.csv': 'mine' });
    await add(['raw/a']);
    const state = () => [readTable(table), fs.readdirSync(tableFolder(table)), fs.readdirSync(at('out'))];
    const before = state();
    await expect(add(['raw/b'], {}, outIn(at('out')))).rejects.toMatchObject({ code: 'out-taken' });
    expect(state()).toEqual(before);
    expect((await add(['raw/b'], {}, outIn(at('out'), { overwrite: true }))).rows).toBe(3);
    await expect(add(['out/full_raw.csv'], {}, outIn(at('out')))).rejects.toThrow('is one of the inputs');
  });

  test('an export replaces an earlier one, but a source only when it is told to', async () => {
    const { add, at, table } = lab(TWO_RIGS);
    await add(['raw']);
    fs.symlinkSync(at('raw/a/x.csv'), at('link.csv'));
    const save = (name, more) =>
      exportFile({ what: { table }, format: 'csv', out: at(name), ...more }, async (file) => {
        fs.writeFileSync(file, 'export');
        return { rows: 1 };
      });
    for (const name of ['raw/a/x.csv', 'link.csv'])
      await expect(save(name)).rejects.toThrow('is one of the inputs');
    await expect(save('t.xlsx')).rejects.toMatchObject({ code: 'bad-ending' });
    expect(fs.readFileSync(at('raw/a/x.csv'), 'utf8')).toBe(csv(1));
    for (const name of ['t.csv', 't.csv']) expect(await save(name)).toEqual({ rows: 1, notes: [] });
    expect(await save('raw/a/x.csv', { overwrite: true })).toMatchObject(noted('lies in the source raw'));
    expect(fs.readFileSync(at('raw/a/x.csv'), 'utf8')).toBe('export');
  });

  test("what a user puts in a table's folder outlasts its sources and the table, and its view does not", async () => {
    const { add, table } = lab(TWO_RIGS);
    await add(['raw/a', 'raw/b']);
    const folder = tableFolder(table);
    fs.writeFileSync(path.join(folder, 'notes.json'), 'mine');
    saveView(table, { sql: 'FROM files' });
    expect(await add([], { remove: ['a'] })).toMatchObject(noted('notes.json'));
    expect(readView(table).sql).toBe('FROM files');
    expect(await deleteTable(table)).toMatchObject(noted('notes.json'));
    expect([fs.readdirSync(folder), readView(table)]).toEqual([['notes.json'], {}]);
  });
});
