/** Training on a server, over real OpenSSH, tmux and Slurm. It computes on the CPU, also where a card stands in. */
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { runtimeFiles, runtimeName } from '../../core/engines/runtime/runtime.ts';
import {
  attemptFile,
  pausedAfter,
  readRows,
  stepReached,
  TEXT,
  TINY,
  until,
  weightsOf,
} from '../support/anneal.js';
import {
  isReserved,
  killSupervisor,
  labServer,
  labWorkspace,
  lacksServers,
  preparedServer,
  userEnvironment,
} from '../support/lab.js';
import { isSoak } from '../support/quick.js';
import { cleanUp, fixture, scratch } from '../support/scratch.js';
import { asFarCluster, startSlurm } from '../support/slurm.js';
import { CPU_PLUGIN, runtimeLike, standInCard } from '../support/stand-in-card.js';

afterEach(cleanUp);

const RUNTIME = runtimeFiles(runtimeName('cpu')).root;
const ON_CPU = ['--on', 'a', '--device', 'cpu'];
const LONG = ['--steps', 1000, '--eval-interval', 500, '--save-interval', 100];

const workspaceFor = (...entries) =>
  labWorkspace(entries, { ...userEnvironment(), ANNEAL_RUNTIME: path.dirname(RUNTIME) });
const jobOn = (server, id) => path.join(server.home, 'anneal', 'jobs', id);
const stepsOf = (run) => readRows(path.join(run, 'metrics.jsonl')).map(({ step }) => step);
const upTo = (last) => Array.from({ length: last }, (_, at) => at + 1);
function hasPendingSignal(pid, signal) {
  const [, mask] = /^ShdPnd:\s*(\w+)/m.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'));
  return ((BigInt(`0x${mask}`) >> BigInt(os.constants.signals[signal] - 1)) & 1n) === 1n;
}
const refusal = async (anneal, ...flags) => {
  const { status, stdout } = await anneal.run('train', '--json', TINY, ...flags);
  return { status, ...JSON.parse(stdout).error };
};

describe.skipIf(lacksServers)('a run on a server', () => {
  test('times that server for `anneal bench`, and leaves no job behind', async () => {
    const server = await preparedServer('a');
    const anneal = workspaceFor(server.entry);
    const { results } = await anneal.json('bench', ON_CPU, '--sizes', 'nano');
    expect(results).toMatchObject([{ machine: 'a', size: 'nano', compiler: 'kernels' }]);
    expect(await anneal.json('jobs')).toEqual([]);
    expect(fs.readdirSync(jobOn(server, ''))).toEqual([]);
  });

  // `npm test` mixes sources on a server in sweep-variants.test.js.
  test.runIf(isSoak)(
    'mixes sources, with validation text and a tokenizer, from copies or from files that are there',
    async () => {
      const server = await preparedServer('a');
      const anneal = workspaceFor(server.entry);
      const data = ['records.jsonl.zst', 'chats.parquet'].map((name) => fixture(`data-sets/${name}`));
      const flags = [
        TINY,
        '--steps',
        5,
        '--mix',
        '1,1',
        '--val-data',
        anneal.at('text.txt'),
        '--tokenizer',
        fixture('gpt2'),
      ].flat();
      const copied = await anneal.json('train', '--data', data, flags, ON_CPU, '--upload');
      const there = await anneal.json('train', '--remote-data', data, flags, ON_CPU);
      expect(copied.tokens_by_source).toEqual({ 'records.jsonl.zst': 160, 'chats.parquet': 160 });
      expect(there.val_by_source).toEqual({ 'text.txt': copied.last_val });
      expect(fs.readdirSync(path.join(server.home, 'anneal', 'data'))).toHaveLength(3);
    },
  );

  test('is launched, disconnected, reattached, stopped, resumed and pulled, and equals a local one', async () => {
    const server = await preparedServer('a');
    const anneal = workspaceFor(server.entry);
    expect(await refusal(anneal, '--data', 'text.txt', ON_CPU)).toMatchObject({
      status: 2,
      code: 'upload-not-agreed',
    });
    expect(server.logins()).toBe(0);

    const { id, out } = await anneal.train(ON_CPU, LONG, '--upload', '--detach', '--out', 'run');
    const there = jobOn(server, id);
    const worker = await pausedAfter(there, 1, 0);
    await until(async () => (await anneal.job(id)) && stepReached(out, 1) > 0);
    await server.stop();
    worker.resume();
    await pausedAfter(there, 1, stepReached(out, 1) + 100);
    expect(await anneal.stateOf(id)).toBe('unreachable');
    await killSupervisor(anneal);
    await server.start();

    expect(await anneal.stateOf(id)).toBe('running');
    for (const name of ['log.txt', 'metrics.jsonl'])
      expect(fs.readFileSync(attemptFile(out, 1, name), 'utf8')).toBe(
        fs.readFileSync(attemptFile(there, 1, name), 'utf8'),
      );
    await anneal.json('pull', id);
    expect((await anneal.json('sample', out, '--prompt', 'Smith', '--max-tokens', 5)).text).toContain(
      'Smith',
    );

    const stopping = anneal.json('stop', id);
    await worker.resumeToStop();
    expect((await stopping).state).toBe('stopped');
    // A copy goes on in a folder of its own there.
    fs.cpSync(out, anneal.at('copy'), { recursive: true });
    const copied = await anneal.json('train', '--resume', 'copy', '--detach');
    await anneal.json('stop', copied.id, '--force');
    expect(fs.readdirSync(jobOn(server, ''))).toHaveLength(2);
    await anneal.json('delete', copied.id, '--yes');
    expect([fs.readdirSync(jobOn(server, '')), fs.readdirSync(path.join(there, 'attempts'))]).toEqual([
      [id],
      ['1'],
    ]);

    // It goes on from the checkpoints on this machine, although the server has lost its own.
    fs.rmSync(there, { recursive: true });
    expect(await anneal.run('pull', id)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('gone or empty'),
    });
    const summary = await anneal.json('train', '--resume', 'run');
    expect(summary).toMatchObject({ server: 'a', total_steps: 1000, out });
    expect(readRows(attemptFile(out, 2, 'metrics.jsonl'))[0].step).toBeGreaterThan(100);
    expect(stepsOf(out)).toEqual(upTo(1000));
    expect(weightsOf(summary.checkpoint)).toEqual(weightsOf((await anneal.train(LONG)).checkpoint));

    const [copy] = fs.readdirSync(path.join(server.home, 'anneal', 'data'));
    const inode = () => fs.statSync(path.join(server.home, 'anneal', 'data', copy)).ino;
    const before = inode();
    const tuned = await anneal.train(ON_CPU, '--steps', 5, '--init-from', 'run', '--new-schedule');
    expect([tuned.total_steps, readRows(path.join(tuned.out, 'metrics.jsonl'))[0].lr]).toEqual([1005, 0.002]);
    expect(inode()).toBe(before);
  });

  test('reads text that lies there, and a damaged checkpoint is not downloaded', async () => {
    const server = await preparedServer('a');
    const anneal = workspaceFor(server.entry);
    fs.mkdirSync(path.join(server.home, 'lab data'));
    fs.writeFileSync(path.join(server.home, 'lab data', 'notes.txt'), TEXT);
    expect(await refusal(anneal, ON_CPU, '--remote-data', '~/absent')).toMatchObject({
      status: 2,
      message: `On a: ${server.home}/absent does not exist.`,
    });
    const { id, checkpoint, tokens_train } = await anneal.json(
      'train',
      TINY,
      ON_CPU,
      '--steps',
      10,
      '--remote-data',
      'lab data',
    );
    expect(tokens_train).toBe(Math.floor(0.9 * TEXT.length));
    expect(fs.existsSync(path.join(server.home, 'anneal', 'data'))).toBe(false);

    fs.appendFileSync(path.join(checkpoint, 'model.safetensors'), '!');
    fs.rmSync(path.join(checkpoint, 'optimizer.safetensors'));
    expect(await anneal.json('pull', id)).toMatchObject({
      files: 1,
      kept: ['checkpoints/step-10/model.safetensors'],
    });

    fs.rmSync(checkpoint, { recursive: true });
    fs.appendFileSync(path.join(jobOn(server, id), 'checkpoints/step-10/model.safetensors'), '!');
    expect((await anneal.json('pull', id)).unverified).toEqual(['checkpoints/step-10']);
    expect(fs.existsSync(checkpoint)).toBe(false);
  });

  test('takes a card that is large enough, and fails rather than train without it', async () => {
    // In the CUDA build's place stands the CPU build, which finds no GPU, as with a broken driver.
    const ANNEAL_RUNTIME = scratch();
    runtimeLike(path.join(ANNEAL_RUNTIME, runtimeName('tensorflow-cuda')));
    const server = await labServer('a', {
      cards: [{ total: 300 }, { name: 'NVIDIA L4' }],
      environment: { ANNEAL_RUNTIME },
    });
    const anneal = workspaceFor(server.entry);
    const onGpu = ['--data', 'text.txt', '--on', 'auto', '--upload', '--engine', 'native'];
    expect(await refusal(anneal, onGpu)).toMatchObject({
      status: 1,
      code: 'no-gpu',
      message: expect.stringContaining('NVIDIA L4'),
    });
    expect(await anneal.json('jobs')).toMatchObject([{ state: 'failed', gpu: 1 }]);
    expect(isReserved(server, 1)).toBe(false);

    server.gpus.answer('driver', '470.82\n470.82\n');
    expect((await refusal(anneal, onGpu)).message).toMatch(/driver 470.82, and the job needs 525/);
    server.gpus.show([{ total: 300 }]);
    expect(await refusal(anneal, onGpu)).toMatchObject({ status: 2, code: 'model-too-large' });
  });

  // `npm test` trains through a plugin on this machine, in gpu-run.test.js.
  test.runIf(isSoak && CPU_PLUGIN.isThere)(
    "trains through the plugin that a server's set-up line names, and installs nothing",
    async () => {
      const { plugin } = standInCard({ capability: '7.5' });
      const server = await labServer('a', { cards: [{ name: 'Tesla T4' }] });
      const anneal = workspaceFor({ ...server.entry, setup: `export ANNEAL_PJRT_PLUGIN='${plugin}'` });
      const summary = await anneal.train('--on', 'auto', '--upload', '--steps', 20, '--dropout', 0);
      expect(summary).toMatchObject({
        server: 'a',
        engine: 'xla',
        gpu: 'Tesla T4',
        precision: 'fp32',
        notes: [],
      });
      expect(summary.last_val).toBeCloseTo((await anneal.train('--steps', 20, '--dropout', 0)).last_val, 4);
      expect(fs.existsSync(path.join(server.home, 'anneal', 'runtime'))).toBe(false);
    },
  );

  test.runIf(isSoak)(
    'gets what it runs on through this machine, where the server has no way to conda-forge',
    async () => {
      const server = await labServer('a');
      // Whatever Node the machine has is too old.
      fs.writeFileSync(path.join(server.bin, 'node'), '#!/bin/sh\necho v12.22.9\n', { mode: 0o755 });
      fs.writeFileSync(
        path.join(server.bin, 'micromamba'),
        '#!/bin/sh\necho "Could not resolve host"; exit 1\n',
        { mode: 0o755 },
      );
      const anneal = labWorkspace([server.entry], { ANNEAL_RUNTIME: scratch(), SSH_AUTH_SOCK: '' });
      const summary = await anneal.train('--on', 'a', '--upload', '--engine', 'portable', '--steps', 3);
      expect(summary).toMatchObject({ engine: 'portable', total_steps: 3 });
      const installed = fs.readdirSync(path.join(server.home, 'anneal', 'runtime'));
      expect(installed.sort()).toEqual(['install.lock', runtimeName('node')]);
    },
  );

  test("saves at Slurm's time limit, and is queued again", async () => {
    const slurm = await startSlurm();
    const server = await preparedServer('a', { cards: null, environment: slurm.environment });
    asFarCluster(server);
    const anneal = workspaceFor({
      ...server.entry,
      slurm: { time_limit: '30', cpus: 2, options: ['-Mfar'] },
    });
    const { id, out } = await anneal.train(ON_CPU, LONG, '--upload', '--detach');
    const worker = await pausedAfter(jobOn(server, id), 1, 0);
    const [slurmId, memory] = slurm.run('squeue', '-h', '-o', '%i %m').split(' ');
    expect(memory).toMatch(/^1\d{3}M$/);
    // The signal that Slurm sends before the limit, which cannot be set below a minute.
    slurm.run('scancel', '--batch', '--signal=USR2', slurmId);
    await until(() => hasPendingSignal(worker.pid, 'SIGTERM'));
    worker.resume();
    await until(() => slurm.run('squeue', '-h', '-o', '%T') === 'PENDING');
    expect(await anneal.reaches(id, 'queued')).toMatchObject({ slurm_id: slurmId });
    // Slurm would hold it for two minutes.
    slurm.run('scontrol', 'update', `JobId=${slurmId}`, 'StartTime=now');
    const { state, log } = await anneal.json('logs', id, '-f');
    expect([state, log]).toEqual([
      'done',
      expect.stringMatching(/stopped at step[^]*queued again[^]*finished at step 1000/),
    ]);
    expect(stepsOf(out)).toEqual(upTo(1000));
  });
});
