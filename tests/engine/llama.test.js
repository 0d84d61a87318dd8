/** Llama, Qwen2, Qwen3 and Muon, against what transformers and `torch.optim.Muon` were seen to compute. */
import { describe, expect, test } from 'vitest';
import { IGNORED, mean } from '../../core/engines/interface/engine.ts';
import { packWindows } from '../../core/engines/interface/model.ts';
import { openCheckpoint, readWeights } from '../../core/models/checkpoint.ts';
import { freshConfig, initialWeights, networkOf } from '../../core/models/registry.ts';
import { muon } from '../../core/optim/muon.ts';
import {
  BATCH,
  expectClose,
  largestDifference,
  NOISE,
  ONE_OF_EACH_KIND,
  QWEN3,
  randomWeights,
  SHAPE,
  uniform,
  UPDATE,
  using,
} from '../support/engines.js';
import { fixture, readJson } from '../support/scratch.js';

const recorded = readJson(fixture('llama/recorded.json'));
const ONE_LANE = { microBatch: 8, lanes: 1, threads: 1 };

test.each([
  ...ONE_OF_EACH_KIND.map((engine) => ['qwen3', engine]),
  ['llama', 'native'],
  ['llama', 'portable'],
  ['qwen2', 'native'],
])(
  "%s on %s has transformers' logits, also through its cache, and takes PyTorch's steps with Muon",
  async (type, engine) => {
    const checkpoint = openCheckpoint(fixture(`llama/${type}`));
    const { ids, logits, losses, lossesInBfloat16 } = recorded.models[type];
    const shape = { ...recorded.shape, dropout: 0, layout: ONE_LANE };
    const { length } = shape;
    const window = (index) => Uint32Array.from(ids.slice(index * length, (index + 1) * length + 1));
    const given = { config: checkpoint.config, weights: readWeights(checkpoint), optimizer: muon, shape };
    await using(engine, given, async (model) => {
      const sequence = model.startSequence();
      await sequence.extend(ids.slice(0, length - 1));
      expect(largestDifference(await sequence.extend([ids[length - 1]]), logits)).toBeLessThan(1e-5);
      sequence.dispose();
      const steps = await Promise.all(
        losses.map((_, step) =>
          model.step(packWindows([window(step), window(step + 1)], shape), NOISE, recorded.update),
        ),
      );
      const ours = steps.map(({ loss }) => loss);
      expect(ours.at(-1)).toBeLessThan(ours[0] - 0.5);
      expect(largestDifference(ours, losses)).toBeLessThan(1e-4);
      expect(largestDifference(ours, lossesInBfloat16)).toBeLessThan(0.01);
    });
  },
);

describe("the CPU's Newton-Schulz moves each matrix as the primitives do", () => {
  test.each([
    ["GPT-2's q, k and v", 'gpt2', 48, 100],
    ['wide and tall matrices, across several blocks', 'qwen3', 300, 150],
    ['gradients of rank one', 'llama', 52, 1],
  ])('%s', async (_, architecture, nEmbd, length) => {
    const config = freshConfig(
      { vocabSize: 50, blockSize: length, nLayer: 1, nHead: 2, nKvHead: 1, nEmbd },
      architecture,
    );
    const weights = initialWeights(config, 1);
    const tokens = () => Int32Array.from({ length }, () => 50 * uniform());
    const batch = { tokens: tokens(), targets: tokens() };
    const given = {
      config,
      weights,
      optimizer: muon,
      shape: { sequences: 1, length, dropout: 0, layout: ONE_LANE },
    };
    async function stepped(model) {
      await model.step(batch, NOISE, { ...UPDATE, weightDecay: 0 });
      return (await model.snapshot()).weights;
    }
    const [fused, plain] = [await using('native', given, stepped), await using('plain', given, stepped)];
    const distance = (a, b) => Math.sqrt(a.reduce((sum, value, i) => sum + (value - b[i]) ** 2, 0));
    // One token attends only to itself, so its q and k have no gradient.
    const moved = networkOf(config).parameters.filter(
      ({ name, group }) => group === 'matrix' && (length > 1 || !/[qk]_proj/.test(name)),
    );
    for (const { name } of moved)
      expect(distance(fused[name], plain[name]) / distance(plain[name], weights[name]), name).toBeLessThan(
        1e-3,
      );
  });
});

test.each(ONE_OF_EACH_KIND)(
  '%s leaves out the tokens that do not count, as if the batch had only the others',
  async (engine) => {
    const given = { config: QWEN3, weights: randomWeights(networkOf(QWEN3)) };
    const shapeOf = (sequences) => ({ ...SHAPE, sequences, dropout: 0, layout: ONE_LANE });
    const counted = 2 * SHAPE.length;
    const stepped = (batch) => async (model) => ({
      ...(await model.step(batch, NOISE, UPDATE)),
      moments: (await model.snapshot()).optimizer.tensors,
    });
    const shorter = { tokens: BATCH.tokens.slice(0, counted), targets: BATCH.targets.slice(0, counted) };
    const expected = await using('native', { ...given, shape: shapeOf(2) }, stepped(shorter));
    const masked = { tokens: BATCH.tokens, targets: BATCH.targets.slice().fill(IGNORED, counted) };
    await using(engine, { ...given, shape: shapeOf(5) }, async (model) => {
      const losses = await model.losses(masked);
      expect(mean(losses.subarray(0, counted))).toBeCloseTo(expected.loss, 5);
      expect(losses.subarray(counted).every((loss) => loss === 0)).toBe(true);
      const found = await stepped(masked)(model);
      expect(found.loss).toBeCloseTo(expected.loss, 5);
      expect(found.gradientNorm).toBeCloseTo(expected.gradientNorm, 4);
      expectClose(found.moments, expected.moments, 1e-6);
    });
  },
);
