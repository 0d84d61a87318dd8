/** The way of a run on WebGPU, from the command on. Chromium's software adapter computes it, also as a stand-in GPU. */
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { pausedAfter, readRows, standIns, TINY, weightsOf, workspace } from '../support/anneal.js';
import { gpuTools } from '../support/gpu-tools.js';
import { isSoak, repeats } from '../support/quick.js';
import { cleanUp, scratch } from '../support/scratch.js';
import { SOFTWARE_ADAPTER } from '../support/software-adapter.js';
import { RADEON, standInAdapter } from '../support/stand-in-adapter.js';

afterEach(cleanUp);

const SHORT = ['--data', 'text.txt', TINY, '--steps', 2].flat();
const problemOf = async (anneal, ...args) => JSON.parse((await anneal.run(...args, '--json')).stdout).error;
const lossesOf = (run) =>
  readRows(path.join(run, 'metrics.jsonl')).map(({ step, loss, val_loss }) => [step, loss, val_loss]);
/** Whatever card this machine has. */
const withNvidiaSmi = (script = 'echo "No devices were found"; exit 6', others = {}) => ({
  PATH: standIns({ 'nvidia-smi': script, ...others }) + path.delimiter + process.env.PATH,
});

describe.skipIf(!SOFTWARE_ADAPTER.isThere)('WebGPU', () => {
  test('auto takes a GPU, whose run ends as an unbroken one after a kill, and in the soak a lost device and a lack of memory', async () => {
    const adapter = standInAdapter();
    const anneal = workspace({ ...adapter.environment, ...withNvidiaSmi() });
    const long = [
      '--steps',
      repeats(16, 150),
      '--eval-interval',
      1000,
      '--save-interval',
      5,
      '--dropout',
      0.1,
    ];
    const { stdout, stderr } = await anneal.run('train', '--data', 'text.txt', TINY, long, '--json');
    const whole = JSON.parse(stdout);
    expect(whole).toMatchObject({
      engine: 'webgpu',
      device: 'gpu(1)',
      gpu: RADEON.name,
      mfu: null,
      notes: [],
    });
    expect(whole.last_val).toBeLessThan(repeats(3, 2));
    expect(stderr).not.toContain('Warning');
    // The worker goes by the check that was made before the run was queued.
    expect(stderr.match(/checking/gi)).toHaveLength(1);

    const { id, out } = await anneal.train(long, '--detach');
    process.kill((await pausedAfter(out, 1, 7)).pid, 'SIGKILL');
    await anneal.reaches(id, 'interrupted');
    const faults = [
      ['lost', 'device-failed', /GPU was lost/],
      ['memory', 'out-of-memory', /too little free memory/],
    ];
    for (const [index, [fault, code, message]] of repeats([], faults).entries()) {
      await anneal.json('train', '--resume', out, '--detach');
      const worker = await pausedAfter(out, index + 2, 22 + 15 * index);
      adapter.set({ fault });
      worker.resume();
      expect((await anneal.reaches(id, 'failed')).error).toMatchObject({
        code,
        message: expect.stringMatching(message),
        hint: expect.stringContaining('last checkpoint'),
      });
      adapter.set({ fault: null });
    }
    const resumed = await anneal.json('train', '--resume', out);
    expect(weightsOf(resumed.checkpoint).equals(weightsOf(whole.checkpoint))).toBe(true);
    expect(lossesOf(out)).toEqual(lossesOf(whole.out));
    expect(resumed.notes).toEqual([]);
    expect(adapter.loads().filter((line) => !line.includes('worker.mjs'))).toEqual([]);
  });

  test.runIf(isSoak)(
    'a software adapter is passed over unless it is named, and doctor and the board say so',
    async () => {
      const anneal = workspace({ ...SOFTWARE_ADAPTER.environment, ...withNvidiaSmi() });
      const { engines, devices } = await anneal.json('doctor');
      expect(engines.webgpu).toMatchObject({
        available: true,
        remedy: expect.stringContaining('software adapter'),
      });
      expect(devices.gpu).toMatchObject({ available: false, adapters: [{ software: true }] });
      expect((await anneal.json('gpus')).adapters).toMatchObject([
        { reason: expect.stringContaining('software') },
      ]);
      for (const engine of ['auto', 'webgpu'])
        expect(await problemOf(anneal, 'train', SHORT, '--engine', engine, '--device', 'gpu')).toMatchObject({
          code: 'no-gpu',
          message: expect.stringContaining('only a software adapter'),
        });
      expect(await anneal.json('train', SHORT)).toMatchObject({ engine: 'native', notes: [] });
    },
  );

  test('a Mac on which Dawn does not load is told once that it has no runtime, tries no install, and trains', async () => {
    // Only the addon for locks stays this platform's.
    const preload = scratch({
      'mac.cjs': `const { dlopen } = process;
process.dlopen = (module, file) => dlopen(module, file.replace('prebuilds/darwin', 'prebuilds/linux'));
Object.defineProperty(process, 'platform', { value: 'darwin' });`,
    });
    const runtimes = scratch();
    const anneal = workspace({
      ...SOFTWARE_ADAPTER.environment,
      ...withNvidiaSmi(undefined, { micromamba: 'exit 1' }),
      NODE_OPTIONS: `--require ${JSON.stringify(path.join(preload, 'mac.cjs'))}`,
      ANNEAL_RUNTIME: runtimes,
    });
    const noRuntime = /no native runtime: conda-forge has no build of TensorFlow for macOS/;
    expect(await anneal.json('train', SHORT)).toMatchObject({
      engine: 'portable',
      notes: [expect.stringMatching(/Dawn.*does not load.*macOS 26/), expect.stringMatching(noRuntime)],
    });
    expect((await anneal.json('train', SHORT)).notes).toEqual([]);
    for (const command of [
      ['runtime', 'install'],
      ['train', SHORT, '--engine', 'native'],
    ])
      expect(await problemOf(anneal, ...command)).toMatchObject({
        code: 'unsupported-platform',
        message: expect.stringMatching(noRuntime),
      });
    if (isSoak)
      expect((await anneal.json('doctor')).engines.native).toMatchObject({ available: false, install: null });
    expect(fs.readdirSync(runtimes)).toEqual([]);
  });

  describe.runIf(isSoak)('in the soak', () => {
    test('by name it trains on the software adapter, and a sweep’s branch equals its run', async () => {
      const anneal = workspace(SOFTWARE_ADAPTER.environment);
      const flags = ['--engine', 'webgpu', '--decay-ratio', 0.2, '--arch', 'qwen3', '--optimizer', 'muon'];
      const run = await anneal.train(flags, '--schedule', 'wsd', '--steps', 20);
      expect(run).toMatchObject({
        engine: 'webgpu',
        device: 'cpu',
        adapter: { software: true },
        notes: [expect.stringContaining('software adapter')],
      });
      const size = ['--settings', '16-1-2', ...TINY.slice(TINY.indexOf('--block-size'))];
      const sweep = ['sweep', 'run', '--data', 'text.txt', size, flags, '--out', 'sweep'];
      await anneal.json(...sweep, '--budgets', 10);
      const { branches } = await anneal.json(...sweep, '--budgets', '10,20');
      expect(weightsOf(branches.at(-1).checkpoint).equals(weightsOf(run.checkpoint))).toBe(true);
    });

    test('auto passes over a GPU that is hidden, whose driver crashes, or that fails the check', async () => {
      const adapter = standInAdapter();
      const anneal = workspace({ ...adapter.environment, ...withNvidiaSmi() });
      const hidden = workspace({ ...adapter.environment, CUDA_VISIBLE_DEVICES: '' });
      expect(await hidden.json('train', SHORT)).toMatchObject({ engine: 'native', notes: [] });

      adapter.set({ fault: 'crash' });
      expect((await anneal.json('train', SHORT)).engine).toBe('native');
      expect((await anneal.json('doctor')).engines.webgpu.detail).toMatch(/driver failed.*SIGKILL/);

      adapter.set({ fault: 'idle' });
      expect(await anneal.json('train', SHORT)).toMatchObject({
        engine: 'native',
        notes: [expect.stringMatching(/RADV NAVI31\) is not used.*did not pass/)],
      });
      const checks = () => adapter.loads().filter((line) => line.endsWith('check')).length;
      const made = checks();
      expect((await anneal.json('train', SHORT)).notes).toEqual([expect.stringContaining('has failed')]);
      expect(checks()).toBe(made);
      expect((await problemOf(anneal, 'train', SHORT, '--engine', 'webgpu')).code).toBe('gpu-check-failed');

      adapter.set({ fault: null, driver: 'radv: Mesa 25.0.0' });
      expect(await anneal.json('train', SHORT)).toMatchObject({ engine: 'webgpu', notes: [] });
    });

    test('auto takes WebGPU on an NVIDIA card that CUDA cannot have', async () => {
      const name = 'NVIDIA GeForce GTX 1080';
      const adapter = standInAdapter({ name, vendor: 'nvidia', driver: 'NVIDIA: 470.82.01' });
      const smi = `[[ $1 != *driver_version ]] || exec echo 470.82.01; echo "0, GPU-aa, 8192, 8000, ${name}"`;
      const anneal = workspace({ ...adapter.environment, ...withNvidiaSmi(smi) });
      expect(await anneal.json('train', SHORT)).toMatchObject({
        engine: 'webgpu',
        gpu: name,
        notes: [expect.stringContaining('CUDA 12 needs 525')],
      });
      expect((await anneal.json('doctor')).devices.gpu.detail).toBe(`${name}, through WebGPU`);
    });

    test('the board shows the adapter, unless nvidia-smi lists it', async () => {
      const bin = scratch();
      gpuTools(bin).show([{}]);
      const adapter = standInAdapter();
      const board = () => workspace({ ...adapter.environment, PATH: `${bin}:/usr/bin:/bin` }).json('gpus');
      expect(await board()).toMatchObject({ adapters: [{ name: RADEON.name }], pick: { gpu: 0 } });
      adapter.set({ name: 'NVIDIA H100 80GB HBM3', vendor: 'nvidia' });
      expect(await board()).toMatchObject({ adapters: [], pick: { gpu: 0 } });
    });

    test('a run waits for its GPU, notes another one, and its checkpoints are then sampled there', async () => {
      const adapter = standInAdapter();
      const anneal = workspace({ ...adapter.environment, ...withNvidiaSmi() });
      const { id, out } = await anneal.train('--steps', 60, '--save-interval', 5, '--detach');
      const worker = await pausedAfter(out, 1, 6);
      await Promise.all([anneal.json('stop', id), worker.resumeToStop()]);
      adapter.set({ name: null });
      expect(await problemOf(anneal, 'train', '--resume', out)).toMatchObject({
        code: 'no-gpu',
        message: expect.stringMatching(/needs the AMD.*only a software adapter/),
      });
      adapter.set({ name: 'Intel(R) Arc(tm) A770 Graphics (DG2)', vendor: 'intel' });
      const resumed = await anneal.json('train', '--resume', out);
      expect(resumed).toMatchObject({
        gpu: expect.stringContaining('A770'),
        notes: [expect.stringMatching(/began with WebGPU.* on the AMD Radeon.*Mesa 24.2.8/)],
      });

      const evaluate = (...flags) => anneal.json('eval', resumed.checkpoint, '--data', 'text.txt', flags);
      expect((await evaluate()).loss).toBeCloseTo((await evaluate('--engine', 'native')).loss, 4);
      expect(adapter.loads().at(-1)).toContain('sidecar');
      const sample = (...flags) =>
        anneal.json(
          'sample',
          resumed.checkpoint,
          '--prompt',
          'Smith',
          '--seed',
          1,
          '--max-tokens',
          30,
          flags,
        );
      expect((await sample()).text).toBe((await sample('--engine', 'native')).text);
    });
  });
});
