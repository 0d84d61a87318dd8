import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, test } from 'vitest';
import { uniformStream } from '../../core/nn/random.ts';
import {
  attemptFile,
  pausedAfter,
  readRows,
  stepReached,
  TEXT,
  until,
  weightsOf,
  workerPid,
  workspace,
} from '../support/anneal.js';
import { isSoak } from '../support/quick.js';
import { onCleanUp, readJson, scratch } from '../support/scratch.js';

const anneal = workspace();
const curveOf = (out) =>
  readRows(path.join(out, 'metrics.jsonl')).map(({ step, loss, lr, grad_norm, val_loss }) => [
    step,
    loss,
    lr,
    grad_norm,
    val_loss,
  ]);

function expectSameRun(actual, expected) {
  for (const file of ['model.safetensors', 'optimizer.safetensors']) {
    const [a, b] = [actual, expected].map(({ checkpoint }) => fs.readFileSync(path.join(checkpoint, file)));
    expect(a.equals(b), file).toBe(true);
  }
  expect(weightsOf(actual.best_checkpoint).equals(weightsOf(expected.best_checkpoint))).toBe(true);
  expect(curveOf(actual.out)).toEqual(curveOf(expected.out));
}

// `npm test` kills runs on the native engine in faults.test.js, and resumes the portable one in engines.test.js.
test.runIf(isSoak)(
  'on the portable engine too, a run that is killed again and again ends as one never stopped',
  async () => {
    // Saving at every other step puts many of the kills in the middle of a save.
    const settings = ['--engine', 'portable', '--steps', 250, '--eval-interval', 25, '--dropout', 0.2];
    const straight = await anneal.train(...settings);
    const { id, out } = await anneal.train(...settings, '--save-interval', 2, '--detach');
    const uniform = uniformStream([1, 0]);
    for (let attempt = 1; attempt <= 4; attempt++) {
      await until(() => fs.existsSync(attemptFile(out, attempt, 'process.json')));
      if (attempt > 1) await until(() => stepReached(out, attempt) >= attempt * 30);
      await sleep(uniform() * 25);
      process.kill(workerPid(out, attempt), 'SIGKILL');
      await until(async () => (await anneal.stateOf(id)) === 'interrupted');
      await anneal.json('train', '--resume', out, '--detach');
    }
    expectSameRun(await anneal.json('train', '--resume', out), straight);
    expect(
      fs.readdirSync(path.join(out, 'checkpoints')).filter((name) => !/^(step-\d+|best|latest)$/.test(name)),
    ).toEqual([]);
  },
);

describe('a longer run', () => {
  const SETTINGS = ['--steps', 600, '--eval-interval', 100];
  let straight;
  beforeAll(async () => {
    straight = await anneal.train(...SETTINGS);
  });

  async function stoppedMidway(place = anneal) {
    const job = await place.train(...SETTINGS, '--detach');
    const worker = await pausedAfter(job.out, 1, 20);
    const [stopped] = await Promise.all([place.json('stop', job.id), worker.resumeToStop()]);
    expect(stopped).toMatchObject({ state: 'stopped' });
    return job;
  }

  test('saves the very step at which it is stopped, and is resumed once by two who ask at once', async () => {
    const { id, out } = await stoppedMidway();
    expect(fs.readFileSync(path.join(out, 'checkpoints/latest'), 'utf8')).toBe(
      `step-${stepReached(out, 1)}\n`,
    );
    const results = await Promise.all([
      anneal.json('train', '--resume', out),
      anneal.json('train', '--resume', id),
    ]);
    for (const result of results) expectSameRun(result, straight);
    expect(fs.readdirSync(path.join(out, 'attempts'))).toEqual(['1', '2']);
  });

  test('saves on Ctrl-C, and says how to go on', async () => {
    const { out } = await stoppedMidway();
    const command = anneal.start('train', '--resume', out);
    const worker = await pausedAfter(out, 2, 0);
    command.child.kill('SIGINT');
    await worker.resumeToStop();
    expect(await command.ended).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('anneal train --resume'),
    });
    expect(readJson(attemptFile(out, 2, 'exit.json')).state).toBe('stopped');
    expect(fs.existsSync(path.join(out, `checkpoints/step-${stepReached(out, 2)}`))).toBe(true);
  });

  test('resumes from a copy in another workspace, unless its text has changed', async () => {
    const [first, second] = [workspace(), workspace()];
    const { out } = await stoppedMidway(first);
    fs.cpSync(out, second.at('copy'), { recursive: true });
    fs.writeFileSync(first.at('text.txt'), TEXT.replace('iron', 'noir'));
    expect(await second.run('train', '--resume', 'copy')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('has changed'),
    });
    // Its own workspace still has the tokens.
    expectSameRun(await first.json('train', '--resume', out), straight);
    fs.writeFileSync(first.at('text.txt'), TEXT);
    expectSameRun(await second.json('train', '--resume', 'copy'), straight);
  });

  test.runIf(process.platform === 'linux')(
    'survives a full disk, and finishes once there is room',
    async () => {
      // A real small disk where mounting is allowed. Elsewhere, a limit on the size of the worker's files.
      const disk = scratch();
      const mounted = spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=4m', 'tmpfs', disk]).status === 0;
      if (mounted) onCleanUp(() => execFileSync('umount', ['--lazy', disk]));
      const { id, out } = await anneal.train(...SETTINGS, '--out', path.join(disk, 'run'), '--detach');
      const worker = await pausedAfter(out, 1, 110);
      const filler = path.join(disk, 'filler');
      if (mounted) expect(() => fs.writeFileSync(filler, Buffer.alloc(5e6))).toThrow('ENOSPC');
      else execFileSync('prlimit', ['--pid', String(worker.pid), '--fsize=10000']);
      worker.resume();

      const ended = await anneal.json('logs', id, '--follow');
      expect(ended).toMatchObject({
        state: 'failed',
        error: { code: 'disk-full', hint: expect.stringContaining('Free some space') },
      });
      expect((await anneal.json('eval', out, '--data', 'text.txt')).loss).toBeLessThan(2);
      fs.rmSync(filler, { force: true });
      expectSameRun(await anneal.json('train', '--resume', out), straight);
    },
  );
});

describe('the queue', () => {
  const supervisorOf = (out) => Number(execFileSync('ps', ['-o', 'ppid=', '-p', String(workerPid(out, 1))]));

  test('runs one job at a time, in order, and outlives its supervisor', async () => {
    const place = workspace();
    const endless = await place.train('--steps', 1e8, '--detach');
    const [skipped, next] = [
      await place.train('--steps', 5, '--detach'),
      await place.train('--steps', 5, '--detach'),
    ];
    expect([endless.state, skipped.state, next.state]).toEqual(['running', 'queued', 'queued']);
    expect(await place.json('stop', skipped.id)).toMatchObject({ state: 'stopped' });

    const step = await until(() => stepReached(endless.out, 1));
    process.kill(supervisorOf(endless.out), 'SIGKILL');
    await until(() => stepReached(endless.out, 1) > step + 100);
    expect(await place.stateOf(next.id)).toBe('queued');
    await place.json('stop', endless.id);
    expect(await place.json('logs', next.id, '--follow')).toMatchObject({
      state: 'done',
      exit_code: 0,
      attempts: 1,
    });
    expect(fs.existsSync(attemptFile(skipped.out, 1, 'launched'))).toBe(false);

    // With nothing left to wait for, the supervisor goes, and takes its private folder along.
    const socketFolder = path.dirname(fs.readFileSync(path.join(place.home, 'supervisor/address'), 'utf8'));
    expect(fs.statSync(socketFolder).mode & 0o777).toBe(0o700);
    await until(() => !fs.existsSync(socketFolder));
  });

  test('ends a worker whose folder is replaced, before it writes into the new run', async () => {
    const place = workspace();
    const { out } = await place.train('--steps', 1e8, '--save-interval', 1e8, '--out', 'reused', '--detach');
    await until(() => stepReached(out, 1) > 5);
    const pid = workerPid(out, 1);
    // Frozen, as if in the middle of a long step.
    process.kill(pid, 'SIGSTOP');
    fs.rmSync(out, { recursive: true });
    const next = await place
      .train('--steps', 1e8, '--out', 'reused', '--detach')
      .finally(() => process.kill(pid, 'SIGCONT'));
    await until(() => spawnSync('ps', ['-p', String(pid)]).status !== 0);
    await until(() => stepReached(out, 1) > 50);
    expect(await place.stateOf(next.id)).toBe('running');
  });

  test('gives one --out to one of two runs that want it', async () => {
    const results = await Promise.all(
      [1, 2].map((seed) =>
        anneal.run(
          'train',
          '--data',
          'text.txt',
          '--steps',
          1,
          '--n-embd',
          8,
          '--seed',
          seed,
          '--out',
          'wanted',
        ),
      ),
    );
    expect(results.map(({ status }) => status).sort()).toEqual([0, 2]);
  });
});
