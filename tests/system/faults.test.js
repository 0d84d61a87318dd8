/** Kills of workers, supervisors and hosts, and a disk that fills up. Nothing that was reported saved is lost. */
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { isActive } from '../../core/jobs/store/job-state.ts';
import { listFolder } from '../../core/system/files.ts';
import {
  checkpointFolder,
  verifiedState,
  pointedCheckpoint,
  savedSteps,
} from '../../core/train/run/checkpoints.ts';
import { readRows, TINY, until, weightsOf, workspace } from '../support/anneal.js';
import { underFire } from '../support/fire.js';
import { isSoak, repeats } from '../support/quick.js';
import { cleanUp, fixture, onCleanUp, scratch } from '../support/scratch.js';
import { matrix, safetensors } from '../support/weights.js';

afterEach(cleanUp);

const HOST = 'anneal';
const JOB_VICTIMS = [[HOST], ['worker'], ['supervisor'], ['worker', 'supervisor', HOST], ['worker', HOST]];
const stepOf = (checkpoint) => Number(checkpoint?.split('-').at(-1) ?? 0);

/** The steps that the runs' `latest` pointers name. */
const latestSteps = (runs) =>
  runs.map((run) => [run, stepOf(pointedCheckpoint(run, 'latest'))]).filter(([, step]) => step);

function expectStillSaved(_, saved) {
  for (const [run, step] of saved) {
    // A worker that was spared goes on, and may drop a checkpoint while it is being read.
    const isKept = () =>
      savedSteps(run).some((each) => each >= step && isIntact(checkpointFolder(run, each)));
    expect(isKept() || isKept() || isKept(), `step ${step} of ${run}`).toBe(true);
  }
}

function isIntact(checkpoint) {
  try {
    return verifiedState(checkpoint) !== null;
  } catch (error) {
    if (error.code === 'ENOENT') return false;
    throw error;
  }
}

const bigTable = (rows) => scratch({ 'big.csv': 'a,b\n' + '1,2\n'.repeat(rows) });
const rowsIn = async (anneal) =>
  (await anneal.json('tables', 'query', 't', 'SELECT count(*) FROM results')).rows[0][0];

describe.runIf(process.platform === 'linux')('killed at seeded moments', () => {
  test('a run ends as one that was left alone', async () => {
    const anneal = workspace();
    const flags = ['--steps', repeats(600, 1500), '--eval-interval', 100];
    const calm = await anneal.train(flags);
    const curveOf = (run) => readRows(path.join(run, 'metrics.jsonl')).map(({ step, loss }) => [step, loss]);
    const runOf = (round) => anneal.at(`run-${round}`);
    await underFire(anneal, {
      kills: repeats(5, 15),
      seed: 1,
      withinMs: 1500,
      victims: JOB_VICTIMS,
      command: (round) =>
        fs.existsSync(path.join(runOf(round), 'job.json'))
          ? ['train', '--resume', runOf(round)]
          : ['train', '--data', 'text.txt', ...TINY, ...flags, '--save-interval', 4, '--out', runOf(round)],
      saved: (round) => latestSteps([runOf(round)]),
      expectKept: expectStillSaved,
      expectWhole(round, { checkpoint, best_checkpoint }) {
        expect(weightsOf(checkpoint).equals(weightsOf(calm.checkpoint))).toBe(true);
        expect(weightsOf(best_checkpoint).equals(weightsOf(calm.best_checkpoint))).toBe(true);
        expect(curveOf(runOf(round))).toEqual(curveOf(calm.out));
      },
    });
  });

  // `npm test` kills a sweep once, in sweep.test.js.
  test.runIf(isSoak)('a sweep ends with the branches of one that was left alone', async () => {
    const anneal = workspace();
    const sweep = (out) => [
      'sweep',
      'run',
      '--data',
      'text.txt',
      ...TINY,
      '--budgets',
      '300,900',
      '--out',
      out,
    ];
    const calm = await anneal.json(sweep('calm'));
    const jobsOf = (round) =>
      ['trunks', 'branches'].flatMap((part) =>
        listFolder(anneal.at(`sweep-${round}`, part)).map((name) => anneal.at(`sweep-${round}`, part, name)),
      );
    await underFire(anneal, {
      kills: 15,
      seed: 2,
      withinMs: 1500,
      victims: JOB_VICTIMS,
      command: (round) => [...sweep(`sweep-${round}`), '--save-interval', 5],
      saved: (round) => latestSteps(jobsOf(round)),
      expectKept: expectStillSaved,
      expectWhole(_, { branches }) {
        const same = branches.map(({ checkpoint }, i) =>
          weightsOf(checkpoint).equals(weightsOf(calm.branches[i].checkpoint)),
        );
        expect(same).toEqual([true, true]);
      },
    });
  });

  test('a pack is whole or absent, and its model is untouched', async () => {
    const anneal = workspace();
    const model = safetensors([['w', matrix(2000, 1500, 1)]]);
    const original = fs.readFileSync(model);
    const packOf = (round) => anneal.at(`${round}.anneal.zip`);
    await underFire(anneal, {
      kills: repeats(4, 12),
      seed: 3,
      withinMs: 800,
      victims: [['weights'], [HOST], ['worker', 'weights', HOST], ['supervisor']],
      command: (round) => ['weights', 'pack', model, '--out', packOf(round)],
      isDone: (round) => fs.existsSync(packOf(round)),
      expectKept: () => expect(fs.readFileSync(model).equals(original)).toBe(true),
      async expectWhole(round) {
        // The job of a killed host goes on, so a second one may be about to replace its pack.
        await until(async () => !(await anneal.json('jobs')).some(({ state }) => isActive(state)));
        await anneal.json('weights', 'unpack', packOf(round), '--out', `${round}.safetensors`);
        expect(fs.readFileSync(anneal.at(`${round}.safetensors`)).equals(original)).toBe(true);
      },
    });
  });

  // `npm test` kills an ingest at two stages, in benchmarks.test.js.
  test.runIf(isSoak)('a table has all of an ingest or none of it, and all of those before', async () => {
    const anneal = workspace();
    const { rows: first } = await anneal.json('ingest', fixture('ingest/raw'), '--table', 't');
    const folders = [];
    await underFire(anneal, {
      kills: 10,
      seed: 4,
      withinMs: 1000,
      victims: [['ingest'], [HOST], ['ingest', HOST]],
      command: (round) => ['ingest', (folders[round] ??= bigTable(30_000)), '--table', 't'],
      expectKept: async (round) =>
        expect([round, round + 1]).toContain(((await rowsIn(anneal)) - first) / 30_000),
      expectWhole: async (round) => expect(await rowsIn(anneal)).toBe(first + (round + 1) * 30_000),
    });
  });
});

test('a run whose host was killed while it made its folder can be started there again', async () => {
  const anneal = workspace();
  // The host is killed as it is about to put job.json in place.
  const hook = `const fs = require('fs'), { renameSync } = fs;
    fs.renameSync = (from, to) => (to.endsWith('job.json') ? process.kill(process.pid, 'SIGKILL') : renameSync(from, to));`;
  anneal.env.NODE_OPTIONS = `--require ${JSON.stringify(path.join(scratch({ 'hook.cjs': hook }), 'hook.cjs'))}`;
  await expect(anneal.train('--steps', 2, '--out', 'run')).rejects.toThrow('ended with null');
  delete anneal.env.NODE_OPTIONS;
  expect(fs.existsSync(anneal.at('run/sources.json'))).toBe(true);
  expect((await anneal.train('--steps', 2, '--out', 'run')).total_steps).toBe(2);
});

test('on a full disk, packing, ingesting and starting say so, keep what is there, and work once there is room', async ({
  skip,
}) => {
  const disk = scratch();
  skip(
    spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=24m', 'tmpfs', disk]).status !== 0,
    'Mounting a small disk needs root.',
  );
  onCleanUp(() => execFileSync('umount', ['--lazy', disk]));
  const anneal = workspace({ ANNEAL_HOME: path.join(disk, 'home') });
  const { rows } = await anneal.json('ingest', fixture('ingest/raw'), '--table', 't');
  const commands = [
    ['weights', 'pack', safetensors([['w', matrix(500, 500, 1)]]), '--out', path.join(disk, 'w.anneal.zip')],
    ['ingest', bigTable(5000), '--table', 't'],
    ['sweep', 'run', '--data', 'text.txt', ...TINY, '--budgets', 20, '--out', path.join(disk, 'sweep')],
    ['settings', '--notify', 'off'],
  ];
  const filler = path.join(disk, 'filler');
  expect(() => fs.writeFileSync(filler, Buffer.alloc(25e6 + 1e6))).toThrow('ENOSPC');
  for (const command of commands) {
    const { status, stdout } = await anneal.run(command, '--json');
    expect([command[0], status, JSON.parse(stdout).error?.code]).toEqual([command[0], 1, 'disk-full']);
  }
  expect(await rowsIn(anneal)).toBe(rows);
  expect(fs.existsSync(path.join(disk, 'w.anneal.zip'))).toBe(false);

  fs.rmSync(filler);
  for (const command of commands) await anneal.json(command);
  expect(await rowsIn(anneal)).toBe(rows + 5000);
});
