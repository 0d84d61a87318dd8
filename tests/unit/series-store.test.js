import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { seriesCache } from '../../core/jobs/store/folder.ts';
import { seriesCsv } from '../../core/metrics/csv.ts';
import { seriesOf } from '../../core/metrics/job-series.ts';
import { MetricsReader } from '../../core/metrics/log.ts';
import { gpusReader, linesReader } from '../../core/metrics/readers/lines.ts';
import { MAX_SERIES } from '../../core/metrics/readers/reader.ts';
import { openStore, updateStore } from '../../core/metrics/store/store.ts';
import { refusal } from '../../core/system/errors.ts';
import { filesIn } from '../support/job-folders.js';
import { releasedWorkspace } from '../support/released.js';
import { scratch, thrownBy } from '../support/scratch.js';

const lines = (...rows) => rows.map((row) => JSON.stringify(row) + '\n').join('');
const losses = (...pairs) => lines(...pairs.map(([step, loss]) => ({ step, loss })));

/** A folder of logs, and a store of those that are named. */
function run(files, options = {}) {
  const root = scratch(files);
  const folder = path.join(root, 'store');
  const at = (name) => path.join(root, name);
  const sourceOf = (source) => ({ reader: linesReader, group: '', file: at(source.key), ...source });
  let count = 0;
  /** `added` is how many more points the store has than before. */
  const update = async (...sources) => {
    const listed = (sources.length > 0 ? sources : Object.keys(files)).map((key) =>
      sourceOf(key.key ? key : { key }),
    );
    const store = await updateStore(folder, listed, { isFinished: false, isArchive: false, ...options });
    const had = count;
    count = store.describe().series.reduce((sum, info) => sum + info.count, 0);
    return { store, added: count - had };
  };
  return { folder, at, update };
}

function pairs(store, name = 'loss') {
  const { steps, values } = store.points(name);
  return Array.from(steps, (step, index) => [step, values[index]]);
}

describe('a store', () => {
  test('gives the same points and figures however its log was cut as it grew', async () => {
    const row = fc.record({
      step: fc.nat(30),
      loss: fc.double({ noNaN: true, noDefaultInfinity: true, min: 1e-300 }),
    });
    const property = fc.asyncProperty(
      fc.array(row, { minLength: 1 }),
      fc.array(fc.nat(400), { maxLength: 4 }),
      async (rows, cuts) => {
        const text = lines(...rows);
        const { at, update } = run({ a: '' });
        let [store, added] = [null, 0];
        for (const cut of [...cuts.sort((a, b) => a - b), text.length]) {
          fs.writeFileSync(at('a'), text.slice(0, cut));
          const result = await update();
          [store, added] = [result.store, added + result.added];
        }
        const sorted = rows.toSorted((a, b) => a.step - b.step);
        expect(pairs(store)).toEqual(sorted.map(({ step, loss }) => [step, loss]));
        const values = rows.map(({ loss }) => loss);
        expect(store.info('loss')).toMatchObject({
          count: added,
          last: sorted.at(-1).loss,
          min: Math.min(...values),
          max: Math.max(...values),
        });
        expect(added).toBe(rows.length);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test('keeps every point of steps that go backwards in a file, and says so', async () => {
    const { store } = await run({ a: losses([1, 1], [2, 2], [3, 3], [2, 20], [4, 4]) }).update();
    expect(pairs(store)).toEqual([
      [1, 1],
      [2, 2],
      [2, 20],
      [3, 3],
      [4, 4],
    ]);
    expect(store.describe().notes).toEqual([
      expect.stringMatching(/^In a, the steps .* go backwards.*"loss", after step 3/),
    ]);
  });

  test('lets a later file supersede an earlier one from its first step, in the series that it has', async () => {
    const first = lines({ step: 1, loss: 5, acc: 0.1 }, { step: 2, loss: 4 }, { step: 3, loss: 0, acc: 0.3 });
    const { store } = await run({ a: first, b: losses([2, 3]) }).update();
    expect([pairs(store), pairs(store, 'acc')]).toEqual([
      [
        [1, 5],
        [2, 3],
      ],
      [
        [1, 0.1],
        [3, 0.3],
      ],
    ]);
    expect(store.info('loss')).toMatchObject({ count: 2, lastStep: 2, min: 3, max: 5 });
    expect(store.describe().notes).toEqual([
      'In b, the run goes back to step 2, which supersedes 2 earlier points.',
    ]);
  });

  test("names a series after its folder only where folders share it, and joins the attempts of a GPU's", async () => {
    const gpu = lines({ step: 0, busy: 1 }, { step: 5, busy: 2 });
    const { update } = run({ t: lines({ step: 1, loss: 1, lr: 2 }), v: losses([1, 3]), g1: gpu, g2: gpu });
    const gpus = ['g1', 'g2'].map((key) => ({ key, reader: gpusReader }));
    const { store } = await update({ key: 't', group: 'train' }, { key: 'v', group: 'validation' }, ...gpus);
    expect(store.describe().series.map(({ name }) => name)).toEqual([
      'busy',
      'lr',
      'train/loss',
      'validation/loss',
    ]);
    expect(pairs(store, 'validation/loss')).toEqual([[1, 3]]);
    expect(pairs(store, 'busy').map(([step]) => step)).toEqual([0, 5, 5, 10]);
  });

  test('keeps runs in several folders apart if each begins at the first step, and joins one that goes on', async () => {
    const files = { 'v0/a': losses([0, 1], [1, 2]), 'v1/a': losses([0, 5], [1, 6]), 'v2/a': losses([1, 7]) };
    const reader = { ...linesReader, format: 'lightning' };
    const { store } = await run(files).update(...Object.keys(files).map((key) => ({ key, reader })));
    expect(['v0/loss', 'loss'].map((name) => [...store.points(name).values])).toEqual([
      [1, 2],
      [5, 7],
    ]);
    expect(store.describe().notes[0]).toMatch(/^The logs hold 2 runs .* "v0\/"/);
  });

  test('reads a file again in whose middle a value was corrected', async () => {
    const textWith = (value) =>
      losses(...Array.from({ length: 300 }, (_, step) => [step, step === 150 ? value : 1]));
    const { at, update } = run({ a: textWith(9) });
    await update();
    fs.writeFileSync(at('a'), textWith(2));
    fs.utimesSync(at('a'), 1, 1);
    expect((await update()).store.info('loss').max).toBe(2);
  });

  test('keeps NaN, the infinities and odd names, and counts seconds from the first point', async () => {
    const text =
      '{"step": 1, "__proto__": 2, "_timestamp": 1700000000}\n{"step": 2, "__proto__": NaN, "=b": -Infinity, "_timestamp": 1700000003}\n';
    const { folder, update } = run({ a: text }, { isArchive: true });
    await update();
    const store = openStore(folder);
    expect(store.info('__proto__')).toMatchObject({ last: NaN, min: 2, notFiniteAt: 2, hasTime: true });
    expect(store.points('=b')).toEqual({
      steps: Float64Array.of(2),
      values: Float64Array.of(-Infinity),
      seconds: Float64Array.of(3),
    });
    expect(seriesCsv([{ id: 'i', name: 'n', store }], ['=b']).split('\r\n')[1]).toMatch(
      /^i,n,"'=b",2,3,-Infinity$/,
    );
  });

  test('keeps the first series up to the limit, and notes the rest once', async () => {
    const wide = Object.fromEntries(
      Array.from({ length: MAX_SERIES + 5 }, (_, index) => [`s${index}`, index]),
    );
    const { store } = await run({ a: lines({ step: 1, ['x'.repeat(300)]: 1, ...wide }) }).update();
    const { series, notes } = store.describe();
    expect(series).toHaveLength(MAX_SERIES);
    expect(notes).toEqual([
      expect.stringContaining('over 250 characters'),
      expect.stringMatching(/2,000 series \(5 times, first at "s2000"/),
    ]);
  });

  test('reads a file again that was replaced by a longer one', async () => {
    const { at, update, folder } = run({ a: losses([1, 1]) });
    await update();
    fs.writeFileSync(at('a'), losses([1, 7], [2, 8]));
    expect(pairs((await update()).store)).toEqual([
      [1, 7],
      [2, 8],
    ]);
    expect(fs.readdirSync(folder).filter((name) => name.endsWith('.f64'))).toHaveLength(1);
  });

  test('ignores what a killed writer has appended', async () => {
    const { at, update, folder } = run({ a: losses([1, 1]) }, { isArchive: true });
    await update();
    for (const name of ['0.f64', '1.f64']) fs.appendFileSync(path.join(folder, name), Buffer.alloc(30, 7));
    fs.appendFileSync(at('a'), lines({ step: 2, loss: 2, acc: 3 }));
    const { store } = await update();
    expect([pairs(store), pairs(store, 'acc')]).toEqual([
      [
        [1, 1],
        [2, 2],
      ],
      [[2, 3]],
    ]);
  });

  test('notes a file that its reader refuses, and doubles nothing once it can be read', async () => {
    const refusing = {
      format: 'lines',
      read(reading, sink) {
        linesReader.read(reading, sink);
        throw refusal('bad', 'It is bad.', 'Mend it.');
      },
    };
    const { at, update } = run({ a: losses([1, 1]) });
    const { store } = await update({ key: 'a', reader: refusing });
    expect([pairs(store), store.describe().notes]).toEqual([[[1, 1]], ['It is bad. Mend it.']]);
    fs.appendFileSync(at('a'), losses([2, 2]));
    const mended = (await update()).store;
    expect([pairs(mended), mended.describe().notes]).toEqual([
      [
        [1, 1],
        [2, 2],
      ],
      [],
    ]);
  });
});

describe('an archive', () => {
  test('keeps the points of files that are gone or emptied, in their order', async () => {
    const { at, update } = run({ a: losses([1, 1], [2, 2]), b: losses([2, 20]) }, { isArchive: true });
    await update();
    fs.rmSync(at('a'));
    fs.writeFileSync(at('b'), '');
    fs.writeFileSync(at('c'), losses([3, 3]));
    const { store, added } = await update('b', 'c');
    expect([pairs(store), added]).toEqual([
      [
        [1, 1],
        [2, 20],
        [3, 3],
      ],
      1,
    ]);
  });

  test('says that it is damaged, where a cache is made anew', async () => {
    const stores = [];
    for (const isArchive of [true, false]) {
      const { at, update, folder } = run({ a: losses([1, 1]) }, { isArchive });
      await update();
      fs.truncateSync(path.join(folder, '0.f64'), 5);
      fs.appendFileSync(at('a'), losses([2, 2]));
      stores.push(isArchive ? openStore(folder) : (await update()).store);
    }
    expect(thrownBy(() => stores[0].points('loss')).code).toBe('damaged-file');
    expect(pairs(stores[1])).toEqual([
      [1, 1],
      [2, 2],
    ]);
  });
});

test("a released run's series are its metrics, exactly, and reading them leaves its folder as it was", async () => {
  const { finished, stopped } = releasedWorkspace();
  for (const job of [finished, stopped]) {
    const before = filesIn(job.folder);
    const { rows } = new MetricsReader(job.folder).catchUp();
    const store = await seriesOf(job);
    expect(rows.length).toBeGreaterThan(0);
    for (const name of ['loss', 'val_loss', 'lr', 'grad_norm'])
      expect(pairs(store, name)).toEqual(
        rows.filter((row) => name in row).map((row) => [row.step, row[name]]),
      );
    expect(store.describe().notes).toEqual([]);
    expect(filesIn(job.folder)).toEqual(before);
    fs.writeFileSync(path.join(seriesCache(job.id), 'catalog.json'), '');
    expect(pairs(await seriesOf(job))).toEqual(pairs(store));
  }
});
