/** The WebGPU engine against the native one, and within its adapter's limits. `engines.test.js` has the common cases. */
import fc from 'fast-check';
import { afterEach, describe, expect, test } from 'vitest';
import { countCalls } from '../../bench/webgpu/count-calls.ts';
import { SHADERS } from '../../core/engines/interface/method.ts';
import { requestAdapter } from '../../core/engines/webgpu/adapter.ts';
import { stepCosts } from '../../core/engines/webgpu/costs.ts';
import { engineOn, openDevice } from '../../core/engines/webgpu/engine.ts';
import { networkOf } from '../../core/models/registry.ts';
import { adamW } from '../../core/optim/adamw.ts';
import { openCheckedDevice } from '../support/checked-device.js';
import { BATCH, engineOf, NOISE, OURS, randomWeights, SHAPE, UPDATE, using } from '../support/engines.js';
import { ANY_CASE, computeCase, worstError } from '../support/kernel-case.js';
import { isSoak } from '../support/quick.js';
import { SOFTWARE_ADAPTER } from '../support/software-adapter.js';

// No size is a multiple of a tile, a vector or a block of random bits, and each takes several.
const GPT2 = {
  vocabSize: 67,
  blockSize: 69,
  nHead: 2,
  headWidth: 19,
  sequences: 3,
  dropout: 0.1,
  bias: true,
};
const QWEN3 = {
  ...GPT2,
  architecture: 'qwen3',
  optimizer: 'muon',
  nHead: 2,
  nKvHead: 1,
  headWidth: 34,
  nInner: 45,
  sequences: 1,
};

const config = { ...OURS, nLayer: 1 };
const shape = { ...SHAPE, layout: { microBatch: SHAPE.sequences, lanes: 1, threads: 1 } };
const given = { config, shape, weights: randomWeights(networkOf(config)) };

describe.runIf(SOFTWARE_ADAPTER.isThere)('on a software adapter', async () => {
  if (!SOFTWARE_ADAPTER.isThere) return;
  const { device, target, hasF16, hasStrayed } = await openCheckedDevice({ ...SHADERS, subgroups: true });
  const engineWith = (changes) => engineOn(device, { ...target, ...changes });
  const native = await engineOf('native');
  const errorOf = async (each, changes) =>
    worstError(await computeCase(engineWith(changes), each), await computeCase(native, each));
  afterEach(async () => expect(await hasStrayed()).toBe(false));

  test.each([
    ['GPT-2 with AdamW', GPT2],
    ['Qwen3 with Muon', QWEN3],
  ])("%s has the native engine's losses and gradients", async (_, each) => {
    expect(await errorOf(each)).toBeLessThan(1e-4);
  });

  test('so it has without subgroups, and where small buffers divide the weights and the logits', async () => {
    const wordy = { ...config, vocabSize: 150 };
    async function stepped(model) {
      await model.step(BATCH, NOISE, UPDATE);
      return {
        losses: await model.losses(BATCH),
        logits: await model.logits(BATCH),
        ...(await model.snapshot()).optimizer.tensors,
      };
    }
    const on = (engine) =>
      using(engine, { config: wordy, shape, weights: randomWeights(networkOf(wordy)) }, stepped);
    // The token table fills a buffer, and 35 tokens' logits take four.
    expect(
      worstError(await on(engineWith({ subgroupSize: 1, bindingBytes: 4 * 1408 })), await on(native)),
    ).toBeLessThan(1e-4);
  });

  test.runIf(isSoak)(
    'they agree at any size',
    async () => {
      const property = fc.asyncProperty(ANY_CASE, fc.boolean(), async (each, shuffles) => {
        expect(await errorOf(each, shuffles ? {} : { subgroupSize: 1 })).toBeLessThan(1e-4);
      });
      await fc.assert(property, { numRuns: 15 });
    },
    900_000,
  );

  test.runIf(isSoak).each([130, 520])('they agree with heads %i wide', async (headWidth) => {
    const each = { vocabSize: 9, blockSize: 37, nHead: 1, headWidth, nInner: 5, sequences: 1, dropout: 0.1 };
    expect(await errorOf(each)).toBeLessThan(1e-4);
  });

  test.runIf(hasF16).each([GPT2, QWEN3])(
    'f16 rounds, and no more than its ten bits explain, case %#',
    async (each) => {
      const error = await errorOf(each, { isHalf: true });
      expect(error).toBeGreaterThan(1e-4);
      expect(error).toBeLessThan(0.02);
    },
  );

  test('a step is what its plan says, in one submission, and only the first allocates', async () => {
    const engine = await engineOf('WebGPU');
    await using(engine, given, async (model) => {
      const steps = (count) =>
        Promise.all(Array.from({ length: count }, () => model.step(BATCH, NOISE, UPDATE)));
      expect((await countCalls(() => steps(1))).buffers).toBeGreaterThan(0);
      const { dispatches } = stepCosts({ network: networkOf(config), optimizer: adamW, shape }, target);
      const nothingNew = { buffers: 0, bufferBytes: 0, bindGroups: 0, pipelines: 0 };
      expect(await countCalls(() => steps(8))).toEqual({
        dispatches: 8 * dispatches,
        submissions: 8,
        ...nothingNew,
      });
    });
  });

  test('a token outside the vocabulary is an error, not a stray write', async () => {
    await using('WebGPU', given, async (model) => {
      const stray = { ...BATCH, tokens: BATCH.tokens.with(3, config.vocabSize) };
      await expect(model.step(stray, NOISE, UPDATE)).rejects.toThrow(/outside the vocabulary/);
      await expect(model.startSequence().extend([-1])).rejects.toThrow(/outside the vocabulary/);
      await expect(model.startSequence().extend(Array(8).fill(1))).rejects.toThrow(/longer than the context/);
    });
  });

  test('a lost device fails the calls in flight and all later ones, in words', async () => {
    const own = await openDevice(await requestAdapter(), SHADERS);
    await using(engineOn(own.device, own.target), given, async (model) => {
      const inFlight = model.snapshot();
      own.device.gpu.destroy();
      const lost = { code: 'device-failed', message: expect.stringMatching(/^The GPU was lost/) };
      await expect(inFlight).rejects.toMatchObject(lost);
      await expect(model.snapshot()).rejects.toMatchObject(lost);
    });
  });

  test('work that WebGPU refuses is an error, and not the numbers from before', async () => {
    const buffer = device.gpu.createBuffer({ size: 4, usage: 4 });
    await expect(
      device.checked(() => device.submit({ read: [{ buffer, offset: 0, size: 8 }] })),
    ).rejects.toThrow(/^WebGPU: /);
  });
});
