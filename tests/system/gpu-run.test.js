/** The way of a run on an NVIDIA card, from the command on. A stand-in card has OpenXLA's CPU plugin compute it. */
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { pausedAfter, readRows, stepReached, TINY, weightsOf, workspace } from '../support/anneal.js';
import { isSoak, repeats } from '../support/quick.js';
import { cleanUp, readJson } from '../support/scratch.js';
import { CPU_PLUGIN, standInCard } from '../support/stand-in-card.js';

afterEach(cleanUp);

const MIB = 2 ** 20;
const problemOf = async (anneal, ...args) => JSON.parse((await anneal.run(...args, '--json')).stdout).error;

describe.skipIf(!CPU_PLUGIN.isThere)('a run on a card', () => {
  test('takes bf16 and the memory that it needs, survives the failures of the card, and ends as an unbroken one', async () => {
    const card = standInCard();
    const anneal = workspace(card.environment);
    const long = ['--steps', repeats(450, 1200), '--eval-interval', 300, '--save-interval', 20];
    const whole = await anneal.train(long);
    expect(whole).toMatchObject({
      engine: 'xla',
      device: 'gpu(1)',
      gpu: 'NVIDIA H100 80GB HBM3',
      precision: 'bf16',
      notes: [],
    });
    expect(whole.last_val).toBeLessThan(0.5);
    expect(whole.mfu).toBeGreaterThan(0);
    expect(whole.gpu_memory_bytes / MIB).toBeLessThan(400);
    const reservations = card.clients().filter(({ preallocates }) => preallocates);
    expect(reservations).toHaveLength(1);
    expect(reservations[0].bytes / whole.gpu_memory_bytes).toBeCloseTo(1, 4);

    const { id, out } = await anneal.train(long, '--detach');
    const faults = [
      [
        '13 CUDA_ERROR_ILLEGAL_ADDRESS: an illegal memory access',
        'device-failed',
        /^The NVIDIA H100 80GB HBM3 failed .*ILLEGAL_ADDRESS/,
      ],
      [
        '8 Out of memory while trying to allocate 1.2GiB',
        'out-of-memory',
        /^The NVIDIA H100 80GB HBM3 ran out of memory/,
      ],
      [
        '0 Check failed: CUDA_ERROR_ECC_UNCORRECTABLE',
        'device-failed',
        /^The GPU failed .*ECC_UNCORRECTABLE/,
      ],
    ];
    for (const [index, [fault, code, message]] of faults.entries()) {
      const worker = await pausedAfter(out, index + 1, 45 * (index + 1));
      card.set('fault', fault);
      worker.resume();
      expect((await anneal.reaches(id, 'failed')).error).toMatchObject({
        code,
        message: expect.stringMatching(message),
      });
      card.set('fault', null);
      // The run has its own programs, and needs none of the workspace's.
      fs.rmSync(path.join(anneal.home, 'cache', 'programs'), { recursive: true, force: true });
      await anneal.json('train', '--resume', out, '--detach');
    }
    const worker = await pausedAfter(out, 4, 180);
    await Promise.all([anneal.json('stop', id), worker.resumeToStop()]);
    expect(fs.readFileSync(path.join(out, 'checkpoints', 'latest'), 'utf8')).toBe(
      `step-${stepReached(out, 4)}\n`,
    );

    const resumed = await anneal.json('train', '--resume', out);
    expect(weightsOf(resumed.checkpoint).equals(weightsOf(whole.checkpoint))).toBe(true);
    const lossesOf = (run) =>
      readRows(path.join(run, 'metrics.jsonl')).map(({ step, loss, val_loss }) => [step, loss, val_loss]);
    expect(lossesOf(out)).toEqual(lossesOf(whole.out));
    expect((await anneal.json('logs', id)).log).not.toMatch(/checking|compiling/);

    const sampled = (...flags) => anneal.json('sample', out, '--seed', 1, '--max-tokens', 40, ...flags);
    const clients = card.clients().length;
    expect((await sampled()).text).toBe((await sampled('--device', 'cpu')).text);
    expect(card.clients()).toHaveLength(clients + 1);
    const evaluated = (...flags) => anneal.json('eval', out, '--data', 'text.txt', ...flags);
    expect((await evaluated('--device', 'gpu')).loss).toBeCloseTo(
      (await evaluated('--device', 'cpu')).loss,
      5,
    );
  });

  test("gives up cuDNN's attention where it fails the check", async () => {
    const anneal = workspace(standInCard().environment);
    expect(await anneal.train('--dropout', 0, '--steps', 2)).toMatchObject({
      precision: 'bf16',
      attention: 'plain',
      notes: [expect.stringMatching(/cuDNN's attention failed: .*cudnn.* goes on with XLA in bf16\.$/)],
    });
  });

  // `npm test` shows this on the CPU, in sweep.test.js.
  test.runIf(isSoak)('equals its branch of a sweep', async () => {
    const anneal = workspace(standInCard().environment);
    const flags = ['--dropout', 0, '--decay-ratio', 0.2];
    const alone = await anneal.train(flags, '--schedule', 'wsd', '--steps', 60);
    const size = ['--block-size', 16, '--batch-size', 4, '--warmup', 5, '--lr', 0.01, '--eval-iters', 2];
    const { branches } = await anneal.json(
      'sweep',
      'run',
      '--data',
      'text.txt',
      size,
      flags,
      '--settings',
      '16-1-2',
      '--budgets',
      '30,60',
    );
    expect(
      weightsOf(branches.find(({ budget }) => budget === 60).checkpoint).equals(weightsOf(alone.checkpoint)),
    ).toBe(true);
  });

  // `npm test` tries the search for a micro-batch in gpu-rules.test.js.
  test.runIf(isSoak)(
    'is divided to fit the free memory for good, and is refused where nothing fits',
    async () => {
      const card = standInCard({ name: 'Tesla T4', capability: '7.5' });
      const anneal = workspace(card.environment);
      const large = ['--steps', 2, '--batch-size', 64, '--block-size', 256, '--dropout', 0];
      card.set('free', 800);
      const refused = await problemOf(anneal, 'train', '--data', 'text.txt', TINY, large, '--out', 'run');
      expect(refused).toMatchObject({
        code: 'model-too-large',
        message: expect.stringMatching(/1 sequence it needs 9\d\d MB, and 839 MB are free/),
      });

      card.set('free', 930);
      const summary = await anneal.json('train', '--resume', 'run');
      expect(summary.precision).toBe('fp32');
      expect(summary.micro_batch).toBeGreaterThan(1);
      expect(summary.micro_batch).toBeLessThan(64);
      expect(summary.gpu_memory_bytes / MIB).toBeLessThanOrEqual(930 - 512);
      expect(readJson(summary.out, 'method.json').microBatch).toBe(summary.micro_batch);
      expect(summary.last_val).toBeCloseTo((await anneal.train(large, '--device', 'cpu')).last_val, 4);
    },
  );

  test('is refused in one message for a plugin that is missing or too old, and for a card that is closed', async () => {
    const card = standInCard();
    const ask = (anneal) =>
      problemOf(anneal, 'train', '--data', 'text.txt', TINY, '--steps', 2, '--device', 'gpu');
    expect(await ask(workspace({ ...card.environment, ANNEAL_PJRT_PLUGIN: '/no/such.so' }))).toMatchObject({
      message: 'The XLA plugin /no/such.so is missing.',
      hint: expect.stringContaining('runtime install --cuda'),
    });
    const anneal = workspace(card.environment);
    card.set('version', 40);
    expect((await ask(anneal)).message).toMatch(/is too old: it has PJRT 0.40, and Anneal needs 0.54/);
    card.set('version', null);
    card.set('closed', 'CUDA_ERROR_DEVICE_UNAVAILABLE');
    expect((await ask(anneal)).message).toBe(
      'XLA cannot open the NVIDIA H100 80GB HBM3: CUDA_ERROR_DEVICE_UNAVAILABLE.',
    );
    expect(await anneal.json('jobs')).toEqual([]);
    expect((await anneal.json('doctor')).devices.gpu.available).toBe(false);
    expect(await anneal.train('--steps', 2)).toMatchObject({
      engine: 'native',
      notes: [expect.stringContaining('is not used. XLA cannot open')],
    });
    card.set('closed', null);
    expect((await anneal.json('doctor')).engines.xla).toMatchObject({
      available: true,
      detail: 'XLA through PJRT 0.81',
    });
  });
});
