/** Which runs an import finds, and what importing again does to them. */
import fs from 'node:fs';
import path from 'node:path';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { deletionContract, deletionHandlers } from '../../core/api/features/deletion.ts';
import { detectDropKind } from '../../core/api/sidecars/drop-kind.ts';
import { readSpec, writeName } from '../../core/jobs/store/folder.ts';
import { listJobs, requireJob } from '../../core/jobs/store/registry.ts';
import { jobStatus } from '../../core/jobs/store/state.ts';
import { LIMITS } from '../../core/metrics/import/find-runs.ts';
import { importRuns } from '../../core/metrics/import/import-runs.ts';
import { pathsToImportAgain } from '../../core/metrics/import/task.ts';
import { seriesOf } from '../../core/metrics/job-series.ts';
import { tensorboardReader } from '../../core/metrics/readers/tensorboard.ts';
import { dispatcher } from '../../core/rpc/server.ts';
import { workspacePath } from '../../core/system/paths.ts';
import { scalarRecord, versionRecord } from '../support/scalar-events.ts';
import { fixture, scratch } from '../support/scratch.js';

const BEGAN = 1_700_000_000;
const EVENTS = `events.out.tfevents.${BEGAN}.host`;
const LATER_EVENTS = `events.out.tfevents.${BEGAN + 60}.host`;

/** Each value is its step and `plus`. */
const records = (steps, plus = 0, tag = 'loss') =>
  Buffer.concat(steps.map((step) => scalarRecord({ tag, step, value: step + plus, time: BEGAN + step })));
const events = (...given) => Buffer.concat([versionRecord(BEGAN), records(...given)]);
const state = (...steps) =>
  JSON.stringify({ global_step: steps.at(-1), log_history: steps.map((step) => ({ step, loss: step })) });
const chart = (series, runs) =>
  [
    [
      'Step',
      ...Object.keys(runs).flatMap((run) => ['', '__MIN', '__MAX'].map((end) => `${run} - ${series}${end}`)),
    ],
    ...[0, 1].map((step) => [step, ...Object.values(runs).flatMap((values) => Array(3).fill(values[step]))]),
  ]
    .map((cells) => cells.map((cell) => `"${cell}"`).join())
    .join('\n');

const imported = async (...paths) => (await importRuns(paths)).runs;
const storeOf = ({ id }) => seriesOf(requireJob(id));
const valuesOf = async (run, name = 'loss') => [...(await storeOf(run)).points(name).values];
const namesOf = async (run) => (await storeOf(run)).describe().series.map(({ name }) => name);
const settingsOf = async (run) => Object.fromEntries((await storeOf(run)).describe().settings);

function write(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
  return folder;
}
const upload = (drop, files) =>
  path.join(write(workspacePath('uploads', drop), files), Object.keys(files)[0].split('/')[0]);

function spyOn(...target) {
  const spy = vi.spyOn(...target);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

beforeEach(() => void (process.env.ANNEAL_HOME = scratch()));

describe('what is a run', () => {
  test("the real tools' folders, from whichever folder the import starts", async () => {
    const runs = await imported(fixture('logs'));
    const at = Object.fromEntries(runs.map((run) => [path.relative(fixture('logs'), run.path), run]));
    const whole = [
      'keras',
      'torch',
      'torch-scalars',
      'transformers',
      'lightning-csv/lightning_logs/version_0',
    ];
    for (const folder of whole) {
      expect(at[folder].name).toBe(path.basename(folder));
      expect(Object.keys(at).filter((each) => each.startsWith(`${folder}/`))).toEqual([]);
    }
    expect(await namesOf(at.keras)).toEqual(
      expect.arrayContaining(['train/epoch_loss', 'validation/epoch_loss']),
    );
    expect(await namesOf(at['torch-scalars'])).toEqual(['loss_train/loss', 'loss_val/loss']);
    for (const folder of ['torch', 'transformers', whole[4]])
      expect(Object.keys(await settingsOf(at[folder])).length, folder).toBeGreaterThan(2);

    for (const inner of [
      'keras/train',
      'torch-scalars/loss_val',
      'transformers/runs',
      'transformers/checkpoint-3',
    ])
      expect(await imported(fixture(`logs/${inner}`))).toMatchObject([
        { id: at[path.dirname(inner)].id, change: 'unchanged' },
      ]);
  });

  test('names that repeat stay, and the path tells them apart', async () => {
    const root = scratch({ [`a/seed0/${EVENTS}`]: events([1]), [`b/seed0/${EVENTS}`]: events([1]) });
    const runs = await imported(root);
    expect(runs.map(({ name }) => name)).toEqual(['seed0', 'seed0']);
    expect(await settingsOf(runs[1])).toEqual({ 'import.path': 'b/seed0', 'import.folder': 'b' });
    write(root, { [`more/a/seed0/${EVENTS}`]: events([1]) });
    expect(await imported(path.join(root, 'more/a'))).toMatchObject([
      { place: 'more/a/seed0', change: 'new' },
    ]);
  });

  test('a run inside a run, versions, and dated folders outside a trainer’s are each their own', async () => {
    const root = scratch({
      [`outer/${EVENTS}`]: events([1]),
      [`outer/loss/${EVENTS}`]: events([2]),
      [`runs/Dec31_13-04-48_host/${EVENTS}`]: events([3]),
      'lightning_logs/version_2/metrics.csv': 'loss,step\n4,1\n',
      'lightning_logs/version_10/metrics.csv': 'loss,step\n5,1\n',
      'only-settings/hparams.yaml': 'lr: 1\n',
      [`.venv/data/${EVENTS}`]: events([6]),
    });
    const runs = await imported(root);
    expect(await Promise.all(runs.map(async (run) => [run.name, ...(await valuesOf(run))]))).toEqual([
      ['version_2', 4],
      ['version_10', 5],
      ['outer', 1],
      ['loss', 2],
      ['Dec31_13-04-48_host', 3],
    ]);
  });

  test('the trials that one writer gave to add_hparams are runs, and its restarts are not', async () => {
    const [first, other] = ['torch', 'lightning-tensorboard'].map((tool) => {
      const files = fs.readdirSync(fixture(`logs/${tool}`), { recursive: true });
      const name = files.sort().find((file) => file.includes('/events.'));
      return fs.readFileSync(fixture(`logs/${tool}/${name}`));
    });
    const writer = {
      [EVENTS]: events([1]),
      [`${BEGAN}.1/${EVENTS}`]: first,
      [`${BEGAN}.2/${EVENTS}`]: other,
    };
    expect(await imported(scratch(writer))).toHaveLength(3);
    expect(await imported(scratch({ ...writer, [LATER_EVENTS]: events([2]) }))).toHaveLength(1);
  });

  test('an earlier checkpoint takes nothing from a later one', async () => {
    const root = scratch({
      'checkpoint-1/trainer_state.json': state(1),
      'checkpoint-2/trainer_state.json': state(1, 2),
    });
    const [{ id }] = await imported(path.join(root, 'checkpoint-2'));
    expect(await imported(path.join(root, 'checkpoint-1'))).toMatchObject([{ id, points: 2 }]);
    fs.rmSync(path.join(root, 'checkpoint-2'), { recursive: true });
    expect(await imported(root)).toMatchObject([{ id, points: 2 }]);
  });

  test('a link names the run that it leads to, and a circle of links ends', async () => {
    const [root, elsewhere] = [scratch(), scratch({ [EVENTS]: events([1]) })];
    fs.symlinkSync(elsewhere, path.join(root, 'baseline'));
    fs.symlinkSync(root, path.join(root, 'again'));
    fs.symlinkSync('nowhere', path.join(root, 'broken'));
    const runs = await imported(root);
    expect(runs).toMatchObject([{ name: 'baseline', path: elsewhere }]);
    expect(await imported(elsewhere)).toMatchObject([{ id: runs[0].id, change: 'unchanged' }]);
  });

  test('files that are named one by one keep the order of their restarts, and leave the rest of the folder', async () => {
    const root = scratch({
      [`run/${EVENTS}`]: events([1, 2, 3]),
      [`run/${LATER_EVENTS}`]: events([3, 4], 10),
      'run/metrics.csv': 'other,step\n1,1\n',
    });
    const [run] = await imported(path.join(root, 'run', LATER_EVENTS));
    expect(await imported(path.join(root, 'run', EVENTS))).toMatchObject([{ id: run.id, name: 'run' }]);
    await imported(...pathsToImportAgain(readSpec(requireJob(run.id).folder).task));
    expect([await namesOf(run), await valuesOf(run)]).toEqual([['loss'], [1, 2, 13, 14]]);
  });

  test('a renamed log is a run by itself', async () => {
    const files = { 'a.csv': 'step,loss\n1,1\n', 'b.json': state(2), 'c.jsonl': '{"step":1,"loss":3}' };
    const root = scratch(files);
    const runs = await imported(...Object.keys(files).map((name) => path.join(root, name)));
    expect(runs.map(({ name }) => name)).toEqual(['a', 'b', 'c']);
    expect(await Promise.all(runs.map((run) => valuesOf(run)))).toEqual([[1], [2], [3]]);
  });

  test("W&B's exports in one folder join by the runs' names, and another folder's do not", async () => {
    const root = scratch({
      'one/wandb_export_1.csv': chart('loss', { 'rare-sun-1': [4, 3], base: [6, 5] }),
      'two/wandb_export_1.csv': chart('loss', { base: [8, 7] }),
    });
    const runs = await imported(root);
    expect(runs.map(({ place }) => place)).toEqual(['one/base', 'one/rare-sun-1', 'two/base']);
    write(root, { 'one/wandb_export_2.csv': chart('accuracy', { base: [1, 2] }) });
    const again = await imported(path.join(root, 'one/wandb_export_2.csv'));
    expect(again).toMatchObject([{ id: runs[0].id, name: 'base', change: 'updated' }]);
    expect([await valuesOf(runs[0]), await valuesOf(runs[0], 'accuracy')]).toEqual([
      [6, 5],
      [1, 2],
    ]);
    write(root, { 'one/wandb_export_0.csv': chart('loss', { base: [9, 9] }) });
    await imported(path.join(root, 'one/wandb_export_0.csv'));
    expect(await valuesOf(runs[0])).toEqual([6, 5]);
  });
});

test("W&B's table of runs gives a chart's run its hyperparameters and its date", async () => {
  const created = '2024-01-05T10:00:00.000Z';
  const [run] = await imported(
    scratch({
      'wandb_export_1.csv': chart('loss', { base: [6, 5] }),
      'wandb_export_2.csv': `Name,State,Notes,User,Tags,Created,Runtime,Sweep,lr,loss\nbase,finished,-,me,,${created},60,,0.5,5`,
    }),
  );
  expect([await valuesOf(run), await settingsOf(run)]).toMatchObject([[6, 5], { lr: 0.5 }]);
  expect(jobStatus(requireJob(run.id))).toMatchObject({
    createdAt: created,
    endedAt: '2024-01-05T10:01:00.000Z',
  });
});

describe('importing again', () => {
  test('adds only what is new, and keeps the rest when the originals go', async () => {
    const last = records([3]);
    const root = scratch({
      [`a/${EVENTS}`]: Buffer.concat([events([1, 2]), last.subarray(0, 20)]),
      [`b/${EVENTS}`]: events([1, 2]),
      [`c/${EVENTS}`]: events([1]),
    });
    const [a, b, c] = await imported(root);
    expect(await valuesOf(a)).toEqual([1, 2]);
    const createdAt = new Date(1000 * (BEGAN + 1)).toISOString();
    expect(jobStatus(requireJob(a.id))).toMatchObject({
      kind: 'import',
      state: 'done',
      createdAt,
      damage: [],
    });
    writeName(requireJob(a.id).folder, 'mine');

    fs.appendFileSync(path.join(root, 'a', EVENTS), last.subarray(20));
    fs.rmSync(path.join(root, 'b', EVENTS));
    write(root, { [`b/${LATER_EVENTS}`]: events([2, 3], 10), [`d/${EVENTS}`]: events([1]) });
    const read = spyOn(tensorboardReader, 'read');
    expect(await imported(root, path.join(root, 'a'))).toMatchObject([
      { id: a.id, name: 'mine', change: 'updated', notes: [] },
      { id: b.id, change: 'updated' },
      { id: c.id, change: 'unchanged' },
      { name: 'd', change: 'new' },
    ]);
    expect(read.mock.calls.map(([{ file, offset }]) => [path.relative(root, file), offset])).toEqual([
      // With its first file gone, only its steps show that it is a resume.
      [`b/${LATER_EVENTS}`, 0],
      [`a/${EVENTS}`, events([1, 2]).length],
      [`b/${LATER_EVENTS}`, 0],
      [`d/${EVENTS}`, 0],
    ]);
    fs.rmSync(root, { recursive: true });
    expect([await valuesOf(a), await valuesOf(b)]).toEqual([
      [1, 2, 3],
      [1, 12, 13],
    ]);
  });

  test('a last row without a line end is read if it has all its cells', async () => {
    const root = scratch({ 'metrics.csv': 'step,loss,lr\n1,4,1\n2,3' });
    const seen = [];
    for (const more of ['', '.5,1', '\n3,2,1\n']) {
      fs.appendFileSync(path.join(root, 'metrics.csv'), more);
      seen.push(await valuesOf((await imported(root))[0]));
    }
    expect(seen).toEqual([[4], [4, 3.5], [4, 3.5, 2]]);
  });

  test.each([
    [`train/${EVENTS}`, { [`validation/${EVENTS}`]: events([1], 5) }, 'train/loss'],
    [`runs/Dec31_13-04-48_host/${EVENTS}`, { 'checkpoint-2/trainer_state.json': state(1) }, 'loss'],
  ])('a run keeps its id when %s turns out to be a part of the folder above', async (first, more, series) => {
    const root = scratch({ [first]: events([1, 2]) });
    const [{ id }] = await imported(root);
    write(root, more);
    await imported(root);
    fs.appendFileSync(path.join(root, first), records([3]));
    const runs = await imported(root);
    expect(runs).toMatchObject([{ id, path: root }]);
    expect(runs[0].notes.join()).not.toContain('goes back');
    expect(await valuesOf({ id }, series)).toEqual([1, 2, 3]);
  });

  test('a folder that has moved is the same run, and a copy is another', async () => {
    const root = scratch({ [`first/run/${EVENTS}`]: events([1]) });
    const [{ id }] = await imported(root);
    fs.renameSync(path.join(root, 'first'), path.join(root, 'moved'));
    expect(await imported(root)).toMatchObject([{ id, path: path.join(root, 'moved/run') }]);
    fs.cpSync(path.join(root, 'moved'), path.join(root, 'copy'), { recursive: true });
    expect(await imported(root)).toMatchObject([{ change: 'new' }, { id }]);
  });

  test('uploads are known by what they hold', async () => {
    const [{ id, place }] = await imported(upload('a', { [`logs/run/${EVENTS}`]: events([1]) }));
    const grown = await imported(upload('b', { [`logs/run/${EVENTS}`]: events([1, 2]) }));
    expect([place, grown]).toMatchObject(['logs/run', [{ id, points: 2 }]]);
    const other = await imported(upload('c', { [`logs/run/${EVENTS}`]: events([1, 3]) }));
    expect(other).toMatchObject([{ change: 'new' }]);

    expect(await imported(upload('d', { 'metrics.csv': 'step,x\n1,1\n' }))).toMatchObject([
      { name: 'metrics' },
    ]);
    const [base] = await imported(upload('e', { 'wandb_export_1.csv': chart('loss', { base: [2, 1] }) }));
    const joined = await imported(upload('f', { 'wandb_export_2.csv': chart('lr', { base: [2, 1] }) }));
    expect(joined).toMatchObject([{ id: base.id, place: 'base', series: 2 }]);
  });

  test('two at once make each run once', async () => {
    const root = scratch({ [`a/${EVENTS}`]: events([1]), [`b/${EVENTS}`]: events([1]) });
    const [one, two] = await Promise.all([imported(root), imported(root)]);
    expect(two.map(({ id }) => id)).toEqual(one.map(({ id }) => id));
    expect(listJobs()).toHaveLength(2);
  });

  test('mends what a disk that filled up at any write has left', async () => {
    const writeFile = fs.writeFileSync;
    const spy = spyOn(fs, 'writeFileSync');
    let failures = 0;
    for (let room = 0; room === failures; room++) {
      process.env.ANNEAL_HOME = scratch();
      const root = scratch({ [`a/${EVENTS}`]: events([1]) });
      await imported(root);
      write(root, { [`a/${EVENTS}`]: events([1, 2]), [`b/${EVENTS}`]: events([1, 2]) });
      let writes = 0;
      spy.mockImplementation((file, content, ...rest) => {
        if (writes++ < room) return writeFile(file, content, ...rest);
        writeFile(file, content.slice(0, 5), ...rest);
        throw Object.assign(new Error('No space left'), { code: 'ENOSPC' });
      });
      await importRuns([root]).catch((error) => (failures++, expect(error.code).toBe('disk-full')));
      spy.mockImplementation(writeFile);
      expect(listJobs().map((job) => jobStatus(job).state)).not.toContain('failed');
      const runs = await imported(root);
      expect(await Promise.all(runs.map((run) => valuesOf(run)))).toEqual(Array(2).fill([1, 2]));
      expect(listJobs()).toHaveLength(2);
    }
    expect(failures).toBeGreaterThan(5);
  });
});

describe('what cannot be imported', () => {
  test('stops no other run, and is noted', async () => {
    const root = scratch({
      [`empty/${EVENTS}`]: events([]),
      [`good/${EVENTS}`]: events([1]),
      'table/metrics.csv': 'model,score\na,1\n',
    });
    const { runs, notes } = await importRuns([root]);
    expect(runs).toMatchObject([{ name: 'good' }]);
    expect(notes).toEqual([
      expect.stringMatching(/empty was passed over/),
      expect.stringMatching(/column of steps/),
    ]);
    expect(listJobs()).toHaveLength(1);
  });

  test('is refused before anything is listed', async () => {
    const root = scratch({
      [`a/${EVENTS}`]: events([1]),
      [`b/${EVENTS}`]: events([1]),
      [`b/${LATER_EVENTS}`]: '',
    });
    const codeOf = (paths, limits) =>
      importRuns(paths, undefined, { ...LIMITS, ...limits }).catch(({ code, refused }) => refused && code);
    expect(await codeOf([root, path.join(root, 'c')])).toBe('no-such-path');
    expect(await codeOf([scratch({ 'text.txt': 'words' })])).toBe('no-logs');
    for (const limits of [{ runs: 1 }, { filesOfRun: 1 }, { entries: 4 }])
      expect(await codeOf([root], limits)).toBe('too-many-logs');
    expect(listJobs()).toEqual([]);
    const [{ id }] = await imported(root);
    expect(await codeOf([requireJob(id).folder])).toBe('own-run');
  });
});

test('deleting an imported run takes all of its folder, and none of its logs', async () => {
  const call = dispatcher(deletionContract, deletionHandlers);
  const root = scratch({ [EVENTS]: events([1]) });
  const [{ id }] = await imported(root);
  const { folder } = requireJob(id);
  expect((await call('runs.previewDeletion', { id })).stays).toEqual([expect.stringContaining(root)]);
  expect(await call('runs.delete', { id })).toEqual([]);
  expect([fs.existsSync(folder), fs.readFileSync(path.join(root, EVENTS))]).toEqual([false, events([1])]);
  expect(await imported(root)).toMatchObject([{ change: 'new' }]);
});

test.each([
  [
    'logs alone',
    { [`a/${EVENTS}`]: events([1]), 'README.md': 'Ours.' },
    'text',
    { areAlone: true, areTables: false },
  ],
  ['Lightning’s', { 'v/metrics.csv': 'loss,step\n1,1\n' }, 'text', { areAlone: true, areTables: true }],
  [
    'text too',
    { [`a/${EVENTS}`]: events([1]), 'book.txt': 'Once.' },
    'text',
    { areAlone: false, areTables: false },
  ],
  ['a model too', { 'model.safetensors': '', 'trainer_state.json': state(1) }, 'model', expect.any(Object)],
  ['text', { 'book.txt': 'Once.' }, 'text', undefined],
  ['a table without steps', { 'metrics.csv': 'model,score\na,1\n' }, expect.any(String), undefined],
])('a dropped folder with %s', (_, files, kind, logs) => {
  const dropped = detectDropKind([scratch(files)]);
  expect([dropped.kind, dropped.logs]).toEqual([kind, logs]);
});
