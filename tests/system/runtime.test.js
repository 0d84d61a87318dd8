import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { runtimeFiles, runtimeName } from '../../core/engines/runtime/runtime.ts';
import { sha256 } from '../../core/system/files.ts';
import { localServer, standIns, TINY, until, workspace } from '../support/anneal.js';
import { QUICK_COMPILER } from '../support/quick.js';
import { scratch } from '../support/scratch.js';
import { runtimeLike } from '../support/stand-in-card.js';

const REAL = runtimeFiles(runtimeName('cpu')).root;
const WITHOUT_CONDA = process.env.PATH.split(path.delimiter)
  .filter(
    (folder) => !['micromamba', 'mamba', 'conda'].some((tool) => fs.existsSync(path.join(folder, tool))),
  )
  .join(path.delimiter);

/** `npm test` has run the real micromamba. This one notes its call and links that result, to save the download. */
const CONDA = `echo "$CONDA_OVERRIDE_CUDA $*" >> "$ANNEAL_RUNTIME/calls"
while [ -e "$ANNEAL_RUNTIME/hold" ]; do sleep 0.1; done
ln -s '${REAL}/env' "$4"`;
const NO_DRIVER = {
  'nvidia-smi': 'echo "Failed to initialize NVML: Driver/library version mismatch"; exit 18',
};
const TWO_CARDS = {
  'nvidia-smi': 'echo "0, GPU-aa, 24576, 100, Busy Card"; echo "1, GPU-bb, 24576, 24000, Free Card, Rev. 2"',
};

function machine(programs, environment = {}) {
  const runtimes = scratch();
  const PATH = standIns({ ...NO_DRIVER, ...programs }) + path.delimiter + WITHOUT_CONDA;
  const calls = () =>
    fs.existsSync(path.join(runtimes, 'calls'))
      ? fs.readFileSync(path.join(runtimes, 'calls'), 'utf8').trimEnd().split('\n')
      : [];
  return {
    ...workspace({
      ANNEAL_RUNTIME: runtimes,
      PATH,
      CUDA_VISIBLE_DEVICES: undefined,
      ...QUICK_COMPILER,
      ...environment,
    }),
    runtimes,
    calls,
  };
}

describe('the installer', () => {
  test('runs on first use, finishes an interrupted install, and runs once for two who ask at once', async () => {
    const anneal = machine({ micromamba: CONDA });
    fs.writeFileSync(path.join(anneal.runtimes, 'hold'), '');
    const interrupted = anneal.start('runtime', 'install');
    await until(() => anneal.calls().length === 1);
    interrupted.child.kill('SIGINT');
    await interrupted.ended;
    expect((await anneal.json('doctor')).engines).toMatchObject({
      native: { available: false, install: 'cpu' },
      portable: { available: true },
    });

    fs.rmSync(path.join(anneal.runtimes, 'hold'));
    const [summary] = await Promise.all([anneal.train('--steps', 2), anneal.json('runtime', 'install')]);
    expect(summary.engine).toBe('native');
    expect(anneal.calls()).toHaveLength(2);
    expect((await anneal.json('doctor')).engines.native).toMatchObject({
      available: true,
      detail: 'TensorFlow 2.19.1',
    });
  });

  test("adds today's kernels to a runtime that has only earlier ones, and downloads nothing", async () => {
    const anneal = machine({ micromamba: CONDA });
    const runtime = path.join(anneal.runtimes, runtimeName('cpu'));
    fs.mkdirSync(runtime);
    for (const name of ['env', 'ready', 'tfjs_binding.node'])
      fs.symlinkSync(path.join(REAL, name), path.join(runtime, name));
    fs.writeFileSync(path.join(runtime, 'kernels-base.node'), 'earlier');
    expect((await anneal.train('--steps', 2, '--arch', 'llama')).engine).toBe('native');
    expect(anneal.calls()).toEqual([]);
    expect(fs.readFileSync(path.join(runtime, 'kernels-base.node'), 'utf8')).toBe('earlier');
  });

  test.runIf(process.platform === 'linux').each([
    ['--cuda', /XLA and CUDA.*about 1.4 GB to download/, / cuda-nvcc-tools .* libcublas libcudnn/],
    [
      '--tensorflow-cuda',
      /TensorFlow and CUDA.*GB to download/,
      /libtensorflow=2.19.1=cuda\* .* libcublas .* cudnn=9 nccl$/,
    ],
  ])(
    'with %s, says the size first, needs no driver, and reports a failure',
    async (flag, announced, packages) => {
      const anneal = machine({ mamba: `${CONDA.split('\n')[0]}; echo "nothing provides it"; exit 1` });
      fs.symlinkSync(REAL, path.join(anneal.runtimes, runtimeName('cpu')));
      const { status, stderr } = await anneal.run('runtime', 'install', flag);
      expect([status, stderr]).toEqual([1, expect.stringMatching(announced)]);
      expect(stderr).toMatch(/could not install.*nothing provides it/);
      expect(anneal.calls()).toEqual([expect.stringMatching(/^12\.9 create .*--channel conda-forge /)]);
      expect(anneal.calls()[0]).toMatch(packages);
    },
  );

  test('downloads micromamba only when asked to, and only keeps one that matches its checksum', async () => {
    const binary = `#!/bin/bash\n${CONDA}\n`;
    const release = (checksum) =>
      Object.fromEntries(
        ['linux-64', 'linux-aarch64', 'osx-64', 'osx-arm64'].flatMap((platform) => [
          [`/micromamba-${platform}`, binary],
          [`/micromamba-${platform}.sha256`, `${checksum}\n`],
        ]),
      );
    const files = release(sha256(['another file']));
    const { url, requests } = await localServer(files);
    const anneal = machine({}, { ANNEAL_MICROMAMBA_URL: url });

    expect(await anneal.run('runtime', 'install')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('--download-micromamba'),
    });
    expect(await anneal.train('--steps', 2)).toMatchObject({
      engine: 'portable',
      notes: [expect.stringMatching(/portable engine.*micromamba/)],
    });
    expect((await anneal.run('train', '--data', 'text.txt', '--engine', 'native')).status).toBe(1);
    expect(requests).toEqual([]);

    expect(await anneal.run('runtime', 'install', '--download-micromamba')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('checksum'),
    });
    expect(anneal.calls()).toEqual([]);
    Object.assign(files, release(sha256([binary])));
    await anneal.json('runtime', 'install', '--download-micromamba');
    expect((await anneal.json('doctor')).engines.native.available).toBe(true);
  });
});

describe.runIf(process.platform === 'linux')('a user who wants a GPU', () => {
  const askForGpu = (anneal) =>
    anneal.run('train', '--data', 'text.txt', TINY, '--steps', 2, '--device', 'gpu');

  test("is told the driver's own complaint", async () => {
    expect(await askForGpu(machine({}))).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/asked for a GPU.*version mismatch/),
    });
  });

  test('is told when the environment hides every card', async () => {
    expect((await askForGpu(machine(TWO_CARDS, { CUDA_VISIBLE_DEVICES: '' }))).stderr).toContain(
      'CUDA_VISIBLE_DEVICES="" hides',
    );
  });

  test('is told of a driver that is too old before anything is downloaded, and with auto trains on the CPU', async () => {
    const cards = `[[ $1 != *driver_version ]] || exec echo 470.82.01; ${TWO_CARDS['nvidia-smi']}`;
    const anneal = machine({ 'nvidia-smi': cards, micromamba: CONDA });
    fs.symlinkSync(REAL, path.join(anneal.runtimes, runtimeName('cpu')));
    const tooOld = /Free Card, Rev. 2 is version 470.82.01, and CUDA 12 needs 525 or later/;
    expect(await askForGpu(anneal)).toMatchObject({ status: 2, stderr: expect.stringMatching(tooOld) });
    expect((await anneal.json('doctor')).devices.gpu).toMatchObject({
      detail: expect.stringMatching(tooOld),
      install: null,
    });
    expect(await anneal.train('--steps', 2)).toMatchObject({
      device: 'cpu',
      notes: [expect.stringMatching(tooOld)],
    });
    expect(anneal.calls()).toEqual([]);
  });

  test('is offered the plugin for the freest card, and with auto trains on the CPU if it cannot be installed', async () => {
    const anneal = machine({ ...TWO_CARDS, micromamba: 'echo "no network"; exit 1' });
    fs.symlinkSync(REAL, path.join(anneal.runtimes, runtimeName('cpu')));
    const { devices, engines } = await anneal.json('doctor');
    expect(devices.gpu).toMatchObject({
      available: false,
      install: 'cuda',
      cards: [{ index: 1 }, { index: 0 }],
    });
    expect(engines.xla).toMatchObject({
      available: false,
      remedy: expect.stringContaining('install --cuda'),
    });
    expect(await anneal.train('--steps', 2)).toMatchObject({
      engine: 'native',
      device: 'cpu',
      notes: [expect.stringMatching(/Free Card, Rev. 2 is not used.*no network/)],
    });
  });

  test("gets TensorFlow's CUDA build with --xla off, installed again if it lacks CUDA's libraries", async () => {
    const anneal = machine({ ...TWO_CARDS, micromamba: `${CONDA.split('\n')[0]}; exit 1` });
    // The CPU build under the CUDA one's name: a TensorFlow that really finds no GPU.
    const runtime = runtimeLike(path.join(anneal.runtimes, runtimeName('tensorflow-cuda')));
    const ask = (...flags) =>
      anneal.run('train', '--data', 'text.txt', TINY, '--steps', 2, '--device', 'gpu', ...flags);
    for (const flags of [
      ['--xla', 'off'],
      ['--engine', 'native'],
    ])
      expect(await ask(flags)).toMatchObject({
        status: 2,
        stderr: expect.stringContaining('TensorFlow does not take the Free Card, Rev. 2'),
      });
    expect(anneal.calls()).toEqual([]);

    fs.rmSync(path.join(runtime, 'env/lib/libcudnn.so.9'));
    expect((await ask('--xla', 'off')).status).toBe(1);
    expect(anneal.calls()).toEqual([expect.stringContaining('libcublas')]);
  });
});
