/** Deleting removes only what Anneal wrote. */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, describe, expect, test } from 'vitest';
import { deletionContract, deletionHandlers } from '../../core/api/features/deletion.ts';
import { checkFolderIsFree } from '../../core/jobs/store/create.ts';
import { attemptFiles, writeExit } from '../../core/jobs/store/folder.ts';
import { jobRegistry, listJobs } from '../../core/jobs/store/registry.ts';
import { watchOutput } from '../../core/jobs/store/written.ts';
import { dispatcher } from '../../core/rpc/server.ts';
import { sweepJobFolders, sweepRegistry } from '../../core/sweep/record.ts';
import { RUN_OUTPUTS } from '../../core/train/run/files.ts';
import { DONE, filesIn, makeJob, plant } from '../support/job-folders.js';
import { fixture, scratch } from '../support/scratch.js';

const call = dispatcher(deletionContract, deletionHandlers);
const mine = (...names) => Object.fromEntries(names.map((name) => [name, 'mine']));

beforeEach(() => void (process.env.ANNEAL_HOME = scratch()));

describe('in a workspace of the first release', () => {
  beforeEach(() => {
    const folder = scratch();
    execFileSync('tar', ['-xzf', fixture('workspaces/0.1.0.tar.gz'), '-C', folder]);
    process.env.ANNEAL_HOME = path.join(folder, 'workspace');
  });
  const finishedRun = () =>
    listJobs().find(
      ({ id, folder }) => folder === jobRegistry.home(id) && fs.existsSync(`${folder}/summary.json`),
    );

  test('nothing is left of its runs and sweeps', async () => {
    const sweeps = sweepRegistry.list();
    for (const { id } of sweeps) expect(await call('sweeps.delete', { id })).toEqual([]);
    const runs = listJobs();
    for (const { id } of runs) expect(await call('runs.delete', { id })).toEqual([]);
    expect(Math.min(sweeps.length, runs.length)).toBeGreaterThan(0);
    expect([...sweeps, ...runs].filter(({ folder }) => fs.existsSync(folder))).toEqual([]);
  });

  test('a run whose record of its server is damaged goes, with a note', async () => {
    const { id, folder } = finishedRun();
    fs.writeFileSync(attemptFiles(folder, 1).placement, '');
    const notes = [expect.stringMatching(/server\.json is damaged.*on a server, that stays/)];
    expect((await call('runs.previewDeletion', { id })).stays).toEqual(notes);
    expect([await call('runs.delete', { id }), fs.existsSync(folder)]).toEqual([notes, false]);
  });

  test("the user's files stay at every depth of a run, and are named before and after", async () => {
    const { id, folder } = finishedRun();
    const planted = mine(
      ...['.staging-notes', 'attempts/1/note.txt', 'attempts/old/log.txt', 'checkpoints/loss.png'],
      ...[
        'checkpoints/step-20/vocab.json',
        'checkpoints/step-20-best/model.safetensors',
        'init/README',
        'output/a',
      ],
    );
    plant(folder, { ...planted, '.staging-0123456789ab/half': 'left by a kill' });
    const other = await makeJob(path.join(folder, 'other'));
    const ofOther = filesIn(other.folder, 'other/');

    const before = filesIn(folder);
    const { goes, stays } = await call('runs.previewDeletion', { id });
    expect([goes, stays]).toEqual([
      [expect.stringContaining('job.json')],
      [expect.stringContaining('attempts/1/note.txt')],
    ]);
    expect(filesIn(folder)).toEqual(before);

    expect(await call('runs.delete', { id })).toEqual([
      expect.stringMatching(/^Kept in .*checkpoints\/loss.png/),
    ]);
    expect(filesIn(folder)).toEqual({ ...planted, ...ofOther });
    expect([jobRegistry.byId(id), jobRegistry.byId(other.id)]).toEqual([null, other]);
  });

  test('no link is followed or removed', async () => {
    const { id, folder } = finishedRun();
    const disk = scratch();
    for (const name of ['checkpoints', 'attempts', 'summary.json']) {
      fs.renameSync(path.join(folder, name), path.join(disk, name));
      fs.symlinkSync(path.join(disk, name), path.join(folder, name));
    }
    const moved = filesIn(disk);
    await call('runs.delete', { id });
    expect([filesIn(disk), fs.readdirSync(folder)]).toEqual([
      moved,
      ['attempts', 'checkpoints', 'summary.json'],
    ]);
  });

  test("the user's files, another run and a backup of a branch stay in a sweep", async () => {
    const [{ id, folder }] = sweepRegistry.list();
    const branch = path.relative(folder, sweepJobFolders(folder).at(-1));
    fs.cpSync(path.join(folder, branch), path.join(folder, `${branch}.bak`), { recursive: true });
    const run = await makeJob(path.join(folder, 'branches/mine'));
    const planted = mine('inputs/notes', 'trunks/plot.svg', `${branch}/a.png`, `${branch}/checkpoints/b.png`);
    plant(folder, planted);
    const others = [`${branch}.bak/`, 'branches/mine/'].map((name) => filesIn(path.join(folder, name), name));
    expect(await call('sweeps.delete', { id })).toEqual([expect.stringContaining(`${branch}/a.png`)]);
    expect(filesIn(folder)).toEqual(Object.assign(planted, ...others));
    expect(jobRegistry.byId(run.id)).toEqual(run);
  });
});

describe("a command's output", () => {
  const OUTPUT = { 'output/last.ckpt': 'weights', 'output/logs/metrics.csv': 'loss\n1' };
  async function commandJob() {
    const job = await makeJob(path.join(scratch(), 'job'), { kind: 'sweep-command', exit: null });
    fs.rmSync(attemptFiles(job.folder, 1).remoteStatus);
    return job;
  }

  test('goes with its job, but not what was added or changed, also after a move to another disk', async () => {
    const { folder } = await commandJob();
    plant(folder, mine('output/before'));
    const list = watchOutput(folder, 1, path.join(folder, 'output'));
    plant(folder, { ...OUTPUT, 'output/table': 'ours' });
    list();
    writeExit(folder, 1, DONE);
    plant(folder, mine('output/logs/plot.png', 'output/table'));
    const moved = path.join(scratch(), 'moved');
    fs.cpSync(folder, moved, { recursive: true });
    fs.rmSync(folder, { recursive: true });
    await call('runs.delete', (await jobRegistry.register([moved]))[0]);
    expect(filesIn(moved)).toEqual(mine('output/before', 'output/logs/plot.png', 'output/table'));
  });

  test('stays if a large checkpoint was replaced by another of its size, and goes if it was only copied', async () => {
    const { id, folder } = await commandJob();
    const list = watchOutput(folder, 1, path.join(folder, 'output'));
    const save = (name, byte) => plant(folder, { [`output/${name}`]: Buffer.alloc(17 << 20, byte) });
    for (const name of ['best.ckpt', 'last.ckpt']) save(name, 1);
    list();
    writeExit(folder, 1, DONE);
    save('best.ckpt', 1);
    save('last.ckpt', 2);
    await call('runs.delete', { id });
    expect(fs.readdirSync(path.join(folder, 'output'))).toEqual(['last.ckpt']);
  });

  test('is known by its time where no list was made', async () => {
    const { id, folder } = await commandJob();
    plant(folder, { 'attempts/1/launched': '', ...OUTPUT });
    await sleep(20);
    writeExit(folder, 1, DONE);
    await sleep(20);
    plant(folder, mine('output/plot.png'));
    await call('runs.delete', { id });
    expect(filesIn(folder)).toEqual(mine('output/plot.png'));
  });
});

describe('a new job', () => {
  const REFUSED = {
    state: 'failed',
    exitCode: 2,
    problem: { code: 'no-data', message: '', hint: '', refused: true },
  };
  const make = (folder, fields) =>
    makeJob(folder, { outputs: RUN_OUTPUTS, check: () => checkFolderIsFree(folder, RUN_OUTPUTS), ...fields });

  test("takes a refused one's place, but not that of the user's files", async () => {
    const folder = scratch();
    await make(folder, { exit: REFUSED });
    plant(folder, mine('checkpoints/a.png', 'attempts/1/why.txt'));
    await expect(make(folder)).rejects.toMatchObject({ code: 'out-taken' });
    fs.renameSync(path.join(folder, 'checkpoints'), path.join(folder, 'figures'));
    await make(folder, { exit: null });
    expect(filesIn(folder)).toMatchObject(mine('figures/a.png', 'attempts/1/why.txt'));
    expect(filesIn(folder)).not.toHaveProperty(['attempts/1/exit.json']);
  });

  test("of a sweep clears what a kill left in its folder, and leaves the user's", async () => {
    const folder = scratch({ 'checkpoints/latest': 'step-1', ...mine('checkpoints/a.png') });
    await make(folder, { check: undefined });
    expect(filesIn(path.join(folder, 'checkpoints'))).toEqual(mine('a.png'));
  });
});
