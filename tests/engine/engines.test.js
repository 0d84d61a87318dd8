/** The same numeric cases on every engine. */
import { describe, expect, test } from 'vitest';
import { mean } from '../../core/engines/interface/engine.ts';
import { COMPILED, FUSED, PLAIN } from '../../core/engines/interface/method.ts';
import { packWindows } from '../../core/engines/interface/model.ts';
import { loadBinding } from '../../core/engines/tensorflow/binding.ts';
import { tensorFlowEngine } from '../../core/engines/tensorflow/engine.ts';
import { xlaOnTensorFlow } from '../../core/engines/tensorflow/xla-runner.ts';
import { generateAll } from '../../core/infer/sample.ts';
import { openCheckpoint, readWeights } from '../../core/models/checkpoint.ts';
import { networkOf } from '../../core/models/registry.ts';
import { sizeOf } from '../../core/nn/network.ts';
import { describeDisagreement, selfCheckValues } from '../../core/train/worker/self-check.ts';
import {
  BATCH,
  ENGINE_LABELS,
  engineOf,
  expectClose,
  largestDifference,
  NATIVE,
  NOISE,
  ONE_OF_EACH_KIND,
  OURS,
  QWEN3,
  randomWeights,
  SHAPE,
  uniform,
  UPDATE,
  using,
} from '../support/engines.js';
import { ownCheckpoint } from '../support/own-checkpoint.js';
import { isSoak, repeats } from '../support/quick.js';
import { fixture, readJson, scratch } from '../support/scratch.js';

const OTHERS = ENGINE_LABELS.filter((label) => label !== 'native');
/** XLA takes seconds to compile each layer. */
const ONE_LAYER = { ...OURS, nLayer: 1 };
const CONFIGS = [
  ['our model', OURS, 0.2],
  ['GPT-2, with biases and tanh', { ...ONE_LAYER, bias: true, activation: 'gelu_new' }, 0.2],
  ['a head of its own, and scores scaled by layer', { ...OURS, tiedHead: false, scaleByDepth: true }, 0],
  [
    'Qwen3, with grouped heads and every bias',
    { ...QWEN3, biases: { qkv: true, output: true, mlp: true } },
    0.2,
  ],
];
const gradientsOf = (model) => model.gradients(BATCH, NOISE);

describe.each(CONFIGS)('%s', (_, config, dropout) => {
  const network = networkOf(config);
  const weights = randomWeights(network);
  const engines = config === OURS ? ENGINE_LABELS : repeats(ONE_OF_EACH_KIND, ENGINE_LABELS);

  test.each(engines.filter((label) => label !== 'native'))(
    "has the native engine's loss and gradients on %s",
    async (engine) => {
      const given = { config, weights, shape: { ...SHAPE, dropout } };
      const [native, other] = [
        await using('native', given, gradientsOf),
        await using(engine, given, gradientsOf),
      ];
      expect(other.loss).toBeCloseTo(native.loss, 5);
      expectClose(other.gradients, native.gradients, 2e-6);
    },
  );

  // The test above holds the portable engine to the native one.
  test.each(repeats(['native'], ['native', 'portable']))(
    'gradients match finite differences on the %s engine',
    (engine) =>
      using(engine, { config, weights }, async (model) => {
        const { gradients } = await gradientsOf(model);
        for (const { name } of network.parameters) {
          // Mostly along the gradient, for a slope well above rounding, and partly at random, to catch a missing part.
          const gradient = gradients[name];
          const size = Math.hypot(...gradient);
          const direction = gradient.map(
            (value) => value / size + (uniform() - 0.5) / Math.sqrt(gradient.length),
          );
          const lossAt = async (distance) => {
            await model.write({ [name]: weights[name].map((value, i) => value + distance * direction[i]) });
            return (await gradientsOf(model)).loss;
          };
          const predicted = gradient.reduce((sum, value, i) => sum + value * direction[i], 0);
          // Two step lengths cancel the error that comes from curvature.
          const slope = async (distance) =>
            ((await lossAt(distance)) - (await lossAt(-distance))) / (2 * distance);
          const measured = (4 * (await slope(0.001)) - (await slope(0.002))) / 3;
          expect(Math.abs(measured / predicted - 1), name).toBeLessThan(0.005);
          await model.write({ [name]: weights[name] });
        }
      }),
  );
});

describe.each(ENGINE_LABELS)('%s', (engine) => {
  const config = ONE_LAYER;
  const weights = randomWeights(networkOf(config));
  const recorded = readJson(fixture('gpt2-recorded.json'));
  const checkpoint = openCheckpoint(fixture('gpt2'));
  const gpt2 = {
    config: checkpoint.config,
    weights: readWeights(checkpoint),
    shape: { sequences: 3, length: 16, dropout: 0, layout: { microBatch: 3, lanes: 2, threads: 1 } },
  };

  test('takes twenty AdamW steps as PyTorch does, although none is awaited before the next', () =>
    using(engine, gpt2, async (model) => {
      const steps = recorded.steps.map((_, step) => {
        const windows = [0, 1, 2].map((i) =>
          Uint32Array.from(recorded.tokens.slice((step + i) * 16, (step + i + 1) * 16 + 1)),
        );
        return model.step(packWindows(windows, gpt2.shape), { seed: 0, step }, UPDATE);
      });
      for (const [step, { loss, gradientNorm }] of (await Promise.all(steps)).entries()) {
        expect(Math.abs(loss - recorded.steps[step].loss), `loss ${step}`).toBeLessThan(1e-4);
        expect(Math.abs(gradientNorm - recorded.steps[step].gradientNorm), `norm ${step}`).toBeLessThan(1e-4);
      }
    }));

  test("gives transformers' logits through its key-value cache, however the tokens come, up to the context's end", () =>
    using(engine, gpt2, async (model) => {
      async function logitsAfter(...counts) {
        const sequence = model.startSequence();
        const tokens = [...recorded.tokens];
        let logits;
        for (const count of counts) logits = await sequence.extend(tokens.splice(0, count));
        sequence.dispose();
        return logits;
      }
      const { blockSize } = gpt2.config;
      const oneByOne = await logitsAfter(...Array(blockSize).fill(1));
      expect(largestDifference(await logitsAfter(blockSize - 3, 3), oneByOne)).toBeLessThan(1e-5);
      for (const counts of [[2, 2, 1], [5]])
        expect(largestDifference(await logitsAfter(...counts), recorded.logits_after_5)).toBeLessThan(1e-5);
    }));

  const isNoRepeat = isSoak || ONE_OF_EACH_KIND.includes(engine);

  test.runIf(isNoRepeat)('computes the same however the batch is divided', async () => {
    const divided = (layout) => using(engine, { config, weights, shape: { ...SHAPE, layout } }, gradientsOf);
    const whole = await divided({ microBatch: 5, lanes: 1, threads: 1 });
    expectClose((await divided({ microBatch: 1, lanes: 3, threads: 1 })).gradients, whole.gradients, 2e-6);
  });

  test.runIf(isNoRepeat)('draws dropout from the seed and the step, and none when evaluating', async () => {
    const plain = await using('native', { config, weights, shape: { ...SHAPE, dropout: 0 } }, gradientsOf);
    await using(engine, { config, weights }, async (model) => {
      const noises = [NOISE, { ...NOISE, step: 4 }, { ...NOISE, seed: 1 }, NOISE];
      const losses = await Promise.all(
        noises.map(async (noise) => (await model.gradients(BATCH, noise)).loss),
      );
      expect(new Set([...losses, plain.loss]).size).toBe(4);
      expect(losses[3]).toBe(losses[0]);
      expect(mean(await model.losses(BATCH))).toBeCloseTo(plain.loss, 5);
    });
  });

  test('goes on from a snapshot bit for bit, although steps followed it before it was read, and frees every tensor', async () => {
    const shape = { ...SHAPE, layout: { microBatch: 2, lanes: 3, threads: 1 } };
    const live = async () => (await engineOf(engine)).liveTensors();
    const steps = (model, from, to) =>
      Promise.all(
        Array.from({ length: to - from }, (_, i) => model.step(BATCH, { seed: 1, step: from + i }, UPDATE)),
      );
    const before = await live();
    const [, saved, , straight] = await using(engine, { config, weights, shape }, (model) =>
      Promise.all([steps(model, 0, 11), model.snapshot(), steps(model, 11, 30), model.snapshot()]),
    );
    expect([saved.optimizer.updates, straight.optimizer.updates]).toEqual([11, 30]);

    await using(engine, { config, weights: saved.weights, state: saved.optimizer, shape }, async (model) => {
      // Past the context, so that the cache is rebuilt.
      const sample = () =>
        generateAll(model, { context: 7, vocabSize: 11 }, [1], {
          maxTokens: 20,
          temperature: 1,
          topK: 0,
          seed: 1,
        });
      expect(await sample()).toHaveLength(20);
      // An engine may allocate for each kind of call, once.
      await Promise.all([model.losses(BATCH), steps(model, 11, 12)]);
      const opened = await live();
      await model.losses(BATCH);
      await steps(model, 12, 30);
      await sample();
      expect(await model.snapshot()).toEqual(straight);
      expect(await live()).toBe(opened);
    });
    expect(await live()).toBe(before);
  });
});

test.each(OTHERS)("%s goes on from the native engine's optimizer state", async (engine) => {
  const config = ONE_LAYER;
  const stepped = async (model) => (await model.step(BATCH, NOISE, UPDATE), model.snapshot());
  const saved = await using('native', { config, weights: randomWeights(networkOf(ONE_LAYER)) }, stepped);
  const given = { config, weights: saved.weights, state: saved.optimizer };
  const [native, other] = [await using('native', given, stepped), await using(engine, given, stepped)];
  expectClose(other.weights, native.weights, 1e-5);
  expectClose(other.optimizer.tensors, native.optimizer.tensors, 1e-6);
  expect(other.optimizer.updates).toBe(2);
});

test.each(OTHERS)(
  'an architecture and an optimizer that no engine knows train on %s as on the kernels',
  async (engine) => {
    const shapes = { table: [11, 6], q: [6, 6], k: [6, 6], v: [6, 6], head: [11, 6] };
    const network = {
      config: OURS,
      parameters: Object.entries(shapes).map(([name, shape]) => {
        return { name, shape, size: sizeOf(shape), group: shape[0] === 11 ? 'embedding' : 'matrix' };
      }),
      head: 'head',
      cache: { layers: 1, heads: 2, headWidth: 3 },
      forward(layers, weights, { tokens }) {
        const x = layers.embed(weights.table, tokens);
        const [q, k, v] = ['q', 'k', 'v'].map((name) => layers.linear(x, weights[name]));
        return layers.add(layers.dropout(layers.attention(q, k, v, { heads: 2, scale: 2 })), x);
      },
    };
    /** Momentum for the matrices, and plain descent for the rest. */
    const optimizer = {
      slots: ({ group }) => (group === 'matrix' ? ['momentum'] : []),
      scalarNames: ['rate'],
      scalars: ({ learningRate }) => ({ rate: 50 * learningRate }),
      update(ops, [{ parameter, current, gradient }], { rate }) {
        if (parameter.group !== 'matrix')
          return [{ weight: ops.sub(current.weight, ops.mul(gradient, rate)) }];
        const momentum = ops.add(ops.mul(current.momentum, ops.scalar(0.9)), gradient);
        return [{ weight: ops.sub(current.weight, ops.mul(momentum, rate)), momentum }];
      },
    };
    const given = {
      network,
      optimizer,
      weights: randomWeights(network),
      shape: { ...SHAPE, layout: { microBatch: 5, lanes: 1, threads: 1 } },
    };
    async function train(model) {
      const losses = [];
      for (let step = 0; step < 8; step++) losses.push((await model.step(BATCH, NOISE, UPDATE)).loss);
      expect(losses[7]).toBeLessThan(losses[0] - 0.1);
      return model.snapshot();
    }
    const [native, other] = [await using('native', given, train), await using(engine, given, train)];
    expect(Object.keys(other.optimizer.tensors)).toEqual(['momentum.q', 'momentum.k', 'momentum.v']);
    expectClose(other.weights, native.weights, 1e-5);
  },
);

test("the plain graph that TensorFlow's CUDA build is given steps and samples on the CPU as the kernels do", async () => {
  const binding = Object.create(loadBinding(NATIVE), { isUsingGpuDevice: { value: () => true } });
  const [, config] = CONFIGS[1];
  const given = {
    config,
    weights: randomWeights(networkOf(config)),
    shape: { ...SHAPE, layout: { microBatch: 3, lanes: 1, threads: 1 } },
  };
  async function work(model) {
    for (const step of [0, 1]) await model.step(BATCH, { seed: 1, step }, UPDATE);
    const sequence = model.startSequence();
    const logits = await sequence.extend([1, 2]);
    sequence.dispose();
    return { ...(await model.snapshot()).optimizer.tensors, losses: await model.losses(BATCH), logits };
  }
  expectClose(
    await using(tensorFlowEngine(binding, PLAIN), given, work),
    await using('native', given, work),
    1e-4,
  );
});

describe('the self-check', () => {
  const figuresOf = (engine, method) =>
    selfCheckValues(engine, { method, architecture: 'gpt2', optimizer: 'adamw' });

  test.each([
    ['XLA', xlaOnTensorFlow, COMPILED],
    ['the plain graph', tensorFlowEngine, PLAIN],
  ])('passes %s in bf16, which really rounds', async (_, engineFor, full) => {
    const method = { ...full, precision: 'bf16' };
    const found = await figuresOf(engineFor(loadBinding(NATIVE), method), method);
    const expected = await figuresOf(await engineOf('portable'), method);
    expect(describeDisagreement(found, expected, method)).toBeNull();
    expect(largestDifference(found, expected)).toBeGreaterThan(1e-4);
  });

  const withConfig = (changes) => (spec) => ({
    ...spec,
    network: networkOf({ ...spec.network.config, ...changes }),
  });
  test.each([
    ['no dropout', (spec) => ({ ...spec, shape: { ...spec.shape, dropout: 0 } })],
    ['attention scaled wrongly', withConfig({ scaleByWidth: false })],
    ['NaN', withConfig({ layerNormEpsilon: -1 })],
  ])('fails an engine that computes with %s', async (_, spoil) => {
    const [native, expected] = [await engineOf('native'), await figuresOf(await engineOf('portable'), FUSED)];
    expect(describeDisagreement(await figuresOf(native, FUSED), expected, FUSED)).toBeNull();
    const found = await figuresOf({ open: (spec) => native.open(spoil(spec)) }, FUSED);
    expect(describeDisagreement(found, expected, FUSED)).toMatch(/differ from the CPU's|not numbers/);
  });

  test('fails an engine whose last bits change, unless the run allows that', async () => {
    const native = await engineOf('native');
    let calls = 0;
    const unsteady = {
      open(spec) {
        const model = native.open(spec);
        return {
          ...model,
          losses: async (batch) => (await model.losses(batch)).map((loss) => loss + 1e-6 * (calls++ % 7)),
        };
      },
    };
    await expect(figuresOf(unsteady, FUSED)).rejects.toThrow(/differ from one time to the next/);
    expect(await figuresOf(unsteady, { ...FUSED, deterministic: false })).toHaveLength(10);
  });
});

test.each(['char', 'bpe'])(
  'a %s checkpoint is written as transformers was seen to load it, and computes alike',
  async (kind) => {
    const recorded = readJson(fixture('ours-recorded.json'))[kind];
    const { folder, digest, text, shape, update } = ownCheckpoint(kind, scratch());
    expect(digest, 'The files have changed. Run tests/fixtures/record-ours.js.').toBe(recorded.digest);
    expect(recorded.astray).toEqual([]);
    const checkpoint = openCheckpoint(folder);
    const ids = checkpoint.tokenizer.encode(text);
    expect([...ids]).toEqual(recorded.ids);
    const window = (index) => ids.subarray(index * shape.length, (index + 1) * shape.length + 1);
    const batch = (step) => packWindows([window(step)], shape);
    await using(
      'native',
      { config: checkpoint.config, weights: readWeights(checkpoint), shape },
      async (model) => {
        expect(largestDifference(await model.logits(batch(0)), recorded.logits)).toBeLessThan(1e-5);
        const steps = await Promise.all(
          recorded.losses.map((_, step) => model.step(batch(step), NOISE, update)),
        );
        expect(steps).toHaveLength(20);
        expect(
          largestDifference(
            steps.map(({ loss }) => loss),
            recorded.losses,
          ),
        ).toBeLessThan(1e-4);
      },
    );
  },
);
