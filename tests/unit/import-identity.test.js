/** When logs that are imported again are an earlier run's, and when they are another run's. */
import fs from 'node:fs';
import path from 'node:path';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { listJobs, requireJob } from '../../core/jobs/store/registry.ts';
import { importRuns } from '../../core/metrics/import/import-runs.ts';
import { seriesOf } from '../../core/metrics/job-series.ts';
import { stepTableReader } from '../../core/metrics/readers/step-table.ts';
import { workspacePath } from '../../core/system/paths.ts';
import { scalarRecord, versionRecord } from '../support/scalar-events.ts';
import { scratch } from '../support/scratch.js';

const BEGAN = 1_700_000_000;
const [EVENTS, LATER_EVENTS] = [0, 60].map((after) => `events.out.tfevents.${BEGAN + after}.host`);
const [LOSS, OTHER] = [
  [4.123456, 3.123456, 2.123456, 1.123456],
  [4.123456, 3.5, 2.5, 1.5],
];

const events = (values, first = 1, every = 1) =>
  Buffer.concat([
    versionRecord(BEGAN),
    ...values.map((value, at) => scalarRecord({ tag: 'loss', step: first + at * every, value, time: BEGAN })),
  ]);
const csv = (values, name = 'loss') =>
  `epoch,step,${name}\n${values.map((value, at) => `0,${at},${value}\n`).join('')}`;
const state = (values) =>
  JSON.stringify({
    global_step: values.length,
    log_history: values.map((loss, at) => ({ step: at + 1, loss })),
  });
const checkpoint = (values) => ({ [`checkpoint-${values.length}/trainer_state.json`]: state(values) });

function write(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
  return folder;
}
function replace(folder, files) {
  fs.rmSync(folder, { recursive: true });
  return write(folder, files);
}
let drops = 0;
const drop = (files) => importRuns([write(workspacePath('uploads', `drop-${drops++}`), files)]);

const imported = async (...paths) => (await importRuns(paths)).runs;
const storeOf = ({ id }) => seriesOf(requireJob(id));
const contentOf = async (run) => (await storeOf(run)).describe();
const valuesOf = async (run, name = 'loss') => [...(await storeOf(run)).points(name).values];

async function expectSettled(folder, runs) {
  const again = await importRuns([folder]);
  const changes = again.runs.map(({ id, change }) => [id, change]).sort();
  expect([changes, again.notes]).toEqual([runs.map(({ id }) => [id, 'unchanged']).sort(), []]);
}

beforeEach(() => void (process.env.ANNEAL_HOME = scratch()));

describe('a folder that is imported again', () => {
  const table = { 'metrics.csv': csv(LOSS), 'hparams.yaml': 'lr: 1\n' };

  test.each([
    ['a new event file', { [EVENTS]: events(LOSS) }, { [LATER_EVENTS]: events(OTHER) }],
    ['one that logs less often', { [EVENTS]: events(LOSS) }, { [LATER_EVENTS]: events(OTHER, 50, 50) }],
    ['an event file of the same name', { [EVENTS]: events(LOSS) }, { [EVENTS]: events(OTHER) }],
    ['another table', table, { 'metrics.csv': csv(OTHER), 'hparams.yaml': 'wd: 2\n' }],
    ['a table that shares only its epochs', table, { 'metrics.csv': csv(LOSS, 'error') }],
    ['a shorter run with the same seed', table, { 'metrics.csv': csv(LOSS.slice(0, 2)) }],
    ['one that parts from it late', table, { 'metrics.csv': csv([...LOSS.slice(0, 2), 9, 8]) }],
    ['another format', table, { [EVENTS]: events(OTHER) }],
    ['other checkpoints', checkpoint(LOSS), checkpoint([...OTHER, 1])],
    [
      'another table beside the old event file',
      { ...table, [EVENTS]: events(LOSS) },
      { 'metrics.csv': csv(OTHER), [EVENTS]: events(LOSS), [LATER_EVENTS]: events(OTHER) },
    ],
  ])('is a new run with %s', async (_, before, after) => {
    const folder = write(path.join(scratch(), 'runs/e1'), before);
    const [old] = await imported(folder);
    const had = await contentOf(old);
    const { runs, notes } = await importRuns([replace(folder, after)]);
    expect(runs).toMatchObject([{ change: 'new', name: 'e1', place: 'runs/e1 (2)' }]);
    expect(notes).toEqual([expect.stringContaining(old.id)]);
    await expectSettled(folder, runs);
    expect(await contentOf(old)).toEqual(had);
  });

  const wider = `epoch,acc,loss,step\n${LOSS.map((loss, at) => `0,,${loss},${at}\n`).join('')}0,0.5,,3\n`;
  const resaved = `\ufeff${csv(LOSS.map((loss) => loss.toFixed(2)))}`
    .replaceAll(',', ';')
    .replaceAll('.', ',');
  test.each([
    ['more columns', table, { 'metrics.csv': wider }, 1.123456],
    ['a table that a spreadsheet has rounded', table, { 'metrics.csv': resaved }, 1.12],
    ['a corrected cell', table, { 'metrics.csv': csv(LOSS.with(3, 7)) }, 7],
    ['a corrected first cell', table, { 'metrics.csv': csv(LOSS.with(0, 7)) }, 1.123456],
    ['other hyperparameters alone', table, { ...table, 'hparams.yaml': 'lr: 2\n' }, 1.123456],
    ['rotated checkpoints', checkpoint(LOSS), checkpoint([...LOSS, 1]), 1],
    ['a restart', { [EVENTS]: events(LOSS) }, { [EVENTS]: events(LOSS), [LATER_EVENTS]: events(OTHER) }, 1.5],
    ['only the log of a resume', { [EVENTS]: events(LOSS) }, { [LATER_EVENTS]: events(OTHER, 4) }, 1.5],
  ])('is the same run with %s', async (_, before, after, last) => {
    const folder = scratch(before);
    const [{ id }] = await imported(folder);
    expect(await importRuns([replace(folder, after)])).toMatchObject({ runs: [{ id }], notes: [] });
    expect((await valuesOf({ id })).at(-1)).toBe(last);
    await expectSettled(folder, [{ id }]);
  });

  test("is a new run when transformers trains anew beside the old run's further checkpoints", async () => {
    const saved = (values) => ({
      [Object.keys(checkpoint(values))[0]]: `${JSON.stringify(JSON.parse(state(values)), null, 2)}\n`,
    });
    const folder = scratch(saved(LOSS));
    fs.utimesSync(path.join(folder, 'checkpoint-4/trainer_state.json'), BEGAN, BEGAN);
    const [old] = await imported(folder);
    const runs = await imported(write(folder, saved([9, 8])));
    expect([runs[0].change, await valuesOf(runs[0]), await valuesOf(old)]).toEqual(['new', [9, 8], LOSS]);
    await expectSettled(folder, runs);
  });

  test('is the same run after a resume from an earlier checkpoint', async () => {
    const folder = scratch({ ...checkpoint(LOSS.slice(0, 2)), ...checkpoint(LOSS) });
    const [{ id }] = await imported(folder);
    write(folder, checkpoint([...LOSS.slice(0, 2), 9, 8, 7]));
    expect(await imported(folder)).toMatchObject([{ id, points: 5 }]);
  });

  test.each([
    ['archive/base', ['.']],
    ['runs/base-old', ['.']],
    ['archive/base', ['runs', 'archive']],
    ['archive/base', ['archive', 'runs']],
  ])('follows the run to %s when another takes its place, importing %j', async (moved, order) => {
    const root = scratch({ [`runs/base/${EVENTS}`]: events(LOSS) });
    const [old] = await imported(root);
    const had = await contentOf(old);
    fs.mkdirSync(path.join(root, 'archive'));
    fs.renameSync(path.join(root, 'runs/base'), path.join(root, moved));
    write(root, { [`runs/base/${LATER_EVENTS}`]: events(OTHER) });
    const runs = [];
    for (const folder of order) runs.push(...(await imported(path.join(root, folder))));
    expect(runs.find(({ id }) => id === old.id).path).toBe(path.join(root, moved));
    expect([await contentOf(old), listJobs().length]).toEqual([had, 2]);
  });

  test('a file that is a run by itself is not replaced either', async () => {
    const file = path.join(scratch({ 'baseline.csv': csv(LOSS) }), 'baseline.csv');
    const [{ id }] = await imported(file);
    fs.writeFileSync(file, csv(LOSS.with(1, 7)));
    expect(await imported(file)).toMatchObject([{ id, change: 'updated' }]);
    fs.writeFileSync(file, csv(OTHER));
    expect(await imported(file)).toMatchObject([{ change: 'new' }]);
  });

  test('has no log read if it is unchanged, though an older run had its path', async () => {
    const folder = scratch(table);
    await imported(folder);
    const runs = await imported(replace(folder, { 'metrics.csv': csv(OTHER) }));
    const read = vi.spyOn(stepTableReader, 'read');
    await expectSettled(folder, runs);
    expect(read).not.toHaveBeenCalled();
    read.mockRestore();
  });
});

describe("W&B's runs of one name", () => {
  const chart = (series, ...curves) =>
    [
      ['Step', ...curves.map(() => `b - ${series}`)],
      ...curves[0].map((_, step) => [step, ...curves.map((values) => values[step])]),
    ].join('\n');
  const created = (lr) => `2024-01-0${lr}T10:00:00.000Z`;
  const tableBy =
    (column, cellOf) =>
    (...rates) =>
      [`Name,State,${column},lr`, ...rates.map((lr) => `b,finished,${cellOf(lr)},${lr}`)].join('\n');
  const table = tableBy('Created', created);
  const rateOf = async (run) => (await contentOf(run)).settings.get('lr');
  const ratesOf = (runs) => Promise.all(runs.map(rateOf));

  test.each([
    ['ID', tableBy('ID', (lr) => `x${lr}`)],
    ['date', table],
    ['hyperparameters, where their dates are equal', tableBy('Created', () => created(1))],
    ['hyperparameters, without either', tableBy('User', () => 'me')],
  ])('are told apart by their %s', async (_, tableOf) => {
    for (const newer of ['1.csv', '2.csv']) {
      const folder = scratch({ '1.csv': tableOf(2, 1) });
      const first = await imported(folder);
      expect(await ratesOf(first)).toEqual([2, 1]);
      const runs = await imported(write(folder, { [newer]: tableOf(3, 2, 1) }));
      expect(await ratesOf(first)).toEqual([2, 1]);
      expect(await ratesOf(runs.filter(({ change }) => change === 'new'))).toEqual([3]);
      expect(new Set(runs.map(({ place }) => place)).size).toBe(3);
      await expectSettled(folder, runs);
    }
  });

  test("a chart's curves go to none of them, and a note says so", async () => {
    const folder = scratch({ '1.csv': chart('loss', LOSS), '2.csv': table(2, 1) });
    const { runs, notes } = await importRuns([folder]);
    expect([runs.map(({ points }) => points), await ratesOf(runs)]).toEqual([
      [0, 0, 4],
      [2, 1, undefined],
    ]);
    expect(notes).toEqual([expect.stringContaining('1.csv does not say whose curves')]);
    await expectSettled(folder, runs);
  });

  test('nor do curves that were dropped before the table', async () => {
    const [old] = (await drop({ 'a.csv': chart('loss', LOSS) })).runs;
    const { runs, notes } = await drop({ 'b.csv': table(2, 1) });
    expect([await ratesOf([old, ...runs]), notes]).toEqual([
      [undefined, 2, 1],
      [expect.stringContaining(old.id)],
    ]);
  });

  test('curves that were joined before there was a namesake stay with their run', async () => {
    const folder = scratch({ '1.csv': chart('loss', LOSS), '2.csv': table(1) });
    const [old] = await imported(folder);
    write(folder, { '3.csv': chart('loss', [...OTHER, 1], [...LOSS, 0.5]), '4.csv': table(2, 1) });
    const runs = await imported(folder);
    expect([runs.length, await valuesOf(old), await rateOf(old)]).toEqual([3, [...LOSS, 0.5], 1]);
    await expectSettled(folder, runs);
  });

  test('their curves are known by their points in a chart of another order', async () => {
    const { runs } = await drop({ 'a.csv': chart('loss', LOSS, OTHER) });
    await drop({ 'b.csv': chart('loss', [...OTHER, 1], [...LOSS, 0.5]) });
    expect(await Promise.all(runs.map((run) => valuesOf(run)))).toEqual([
      [...LOSS, 0.5],
      [...OTHER, 1],
    ]);
  });

  test.each([
    ['chart', { 'c.csv': chart('loss', OTHER) }],
    ['chart in a file of the same name', { 'a.csv': chart('loss', OTHER) }],
    ['table', { 'c.csv': table(2) }],
  ])("another project's %s, dropped in a browser, is a new run", async (_, files) => {
    const [old] = (await drop({ 'a.csv': chart('loss', LOSS), 'b.csv': table(1) })).runs;
    const { runs, notes } = await drop(files);
    expect([runs, notes]).toMatchObject([[{ change: 'new' }], [expect.stringContaining(old.id)]]);
    expect((await drop(files)).runs).toMatchObject([{ id: runs[0].id }]);
    expect([await valuesOf(old), await rateOf(old)]).toEqual([LOSS, 1]);
    expect((await drop({ 'd.csv': chart('loss', [...LOSS, 1]) })).runs).toMatchObject([
      { id: old.id, points: 5 },
    ]);
    expect((await drop({ 'e.csv': chart('accuracy', LOSS) })).runs).toMatchObject([{ change: 'new' }]);
  });

  test("an export that is overwritten with another run's does not replace the first", async () => {
    const folder = scratch({ 'a.csv': chart('loss', LOSS) });
    const [old] = await imported(folder);
    const runs = await imported(write(folder, { 'a.csv': chart('loss', OTHER) }));
    expect([runs[0].change, await valuesOf(old)]).toEqual(['new', LOSS]);
    await expectSettled(folder, runs);
  });
});
