import { beforeAll, describe, expect, test } from 'vitest';
import { cpuChoice, engineProcess } from '../../core/engine/choice.ts';
import { mean } from '../../core/engine/engine.ts';
import { loadEngine } from '../../core/engine/load.ts';
import { nativeEngine } from '../../core/engine/native/native-engine.ts';
import { loadBinding } from '../../core/engine/native/session.ts';
import { runtimeFiles, runtimeName } from '../../core/engine/runtime.ts';
import { generate } from '../../core/infer/generate.ts';
import { openCheckpoint, readWeights } from '../../core/model/checkpoint.ts';
import { freshConfig, mapParameters, parametersOf } from '../../core/model/config.ts';
import { uniformStream } from '../../core/model/random.ts';
import { packWindows } from '../../core/train/batches.ts';
import { fixture, readJson } from '../support/scratch.js';

const engines = {};
beforeAll(async () => {
  const native = cpuChoice(runtimeName('cpu'));
  Object.assign(process.env, engineProcess(native, { lanes: 3, threads: 1 }).environment);
  engines.native = await loadEngine(native);
  engines.portable = await loadEngine(cpuChoice(null));
});

// Odd sizes, so that no mask fills its random blocks and the last micro-batch is a short one.
const OURS = freshConfig({ vocabSize: 11, blockSize: 7, nLayer: 2, nHead: 3, nEmbd: 9 });
const CONFIGS = [
  ['our model', OURS],
  ['GPT-2, with biases and tanh', { ...OURS, bias: true, activation: 'gelu_new' }],
];
const SHAPE = { sequences: 5, length: 7, dropout: 0.2, layout: { microBatch: 2, lanes: 2, threads: 1 } };
const NOISE = { seed: 4_000_000_000, step: 3 };
const UPDATE = { learningRate: 0.01, beta2: 0.95, weightDecay: 0.5 };

const uniform = uniformStream([7, 0]);
const randomWeights = (config) =>
  mapParameters(config, ({ name, size }) =>
    Float32Array.from({ length: size }, () => uniform() - 0.5 + Number(/ln_.\.weight/.test(name))),
  );
const randomTokens = () => Int32Array.from({ length: 35 }, () => Math.floor(uniform() * OURS.vocabSize));
const BATCH = { tokens: randomTokens(), targets: randomTokens() };

function using(engine, config, weights, shape, work, optimizer) {
  const model = engines[engine].open(config, weights, shape, optimizer);
  try {
    return work(model);
  } finally {
    model.dispose();
  }
}

const largestDifference = (a, b) =>
  a.reduce((most, value, i) => Math.max(most, Math.abs(value - b[i])), a.length === b.length ? 0 : Infinity);

function expectClose(actual, expected, tolerance) {
  expect(Object.keys(actual)).toEqual(Object.keys(expected));
  for (const name of Object.keys(expected))
    expect(largestDifference(actual[name], expected[name]), name).toBeLessThan(tolerance);
}

describe.each(CONFIGS)('%s', (_, config) => {
  const weights = randomWeights(config);

  test.each([0, 0.2])('both engines give the same loss and gradients at dropout %d', (dropout) => {
    const [native, portable] = ['native', 'portable'].map((engine) =>
      using(engine, config, weights, { ...SHAPE, dropout }, (model) => model.gradients(BATCH, NOISE)),
    );
    expect(native.loss).toBeCloseTo(portable.loss, 5);
    expectClose(native.gradients, portable.gradients, 2e-6);
  });

  test.each(['native', 'portable'])('gradients match finite differences on the %s engine', (engine) => {
    const measure = (at) => using(engine, config, at, SHAPE, (model) => model.gradients(BATCH, NOISE));
    const { gradients } = measure(weights);
    // The portable engine opens at once, so it checks every tensor. The native one checks each kind.
    const checked = parametersOf(config).filter(
      ({ name }) => engine === 'portable' || !name.startsWith('h.1'),
    );
    for (const { name } of checked) {
      // Mostly along the gradient, for a slope well above rounding, and partly at random, to catch a missing part.
      const gradient = gradients[name];
      const size = Math.hypot(...gradient);
      const direction = gradient.map(
        (value) => value / size + (uniform() - 0.5) / Math.sqrt(gradient.length),
      );
      const lossAt = (distance) =>
        measure({ ...weights, [name]: weights[name].map((value, i) => value + distance * direction[i]) })
          .loss;
      const predicted = gradient.reduce((sum, value, i) => sum + value * direction[i], 0);
      expect(Math.abs((lossAt(0.004) - lossAt(-0.004)) / 0.008 / predicted - 1), name).toBeLessThan(0.005);
    }
  });
});

describe.each(['native', 'portable'])('the %s engine', (engine) => {
  const weights = randomWeights(OURS);
  const recorded = readJson(fixture('gpt2-recorded.json'));
  const gpt2 = openCheckpoint(fixture('gpt2'));
  const gpt2Shape = { sequences: 3, length: 16, dropout: 0, layout: SHAPE.layout };

  test('takes twenty AdamW steps as PyTorch does', () => {
    using(engine, gpt2.config, readWeights(gpt2), gpt2Shape, (model) => {
      recorded.steps.forEach((expected, step) => {
        const windows = [0, 1, 2].map((i) =>
          Uint32Array.from(recorded.tokens.slice((step + i) * 16, (step + i + 1) * 16 + 1)),
        );
        const { loss, gradientNorm } = model.step(packWindows(windows, gpt2Shape), { seed: 0, step }, UPDATE);
        expect(Math.abs(loss - expected.loss), `loss ${step}`).toBeLessThan(1e-4);
        expect(Math.abs(gradientNorm - expected.gradientNorm), `norm ${step}`).toBeLessThan(1e-4);
      });
    });
  });

  test("gives transformers' logits through its key-value cache", () => {
    using(engine, gpt2.config, readWeights(gpt2), gpt2Shape, (model) => {
      const sequence = model.startSequence();
      sequence.extend(recorded.tokens.slice(0, 2));
      sequence.extend(recorded.tokens.slice(2, 4));
      expect(
        largestDifference(sequence.extend(recorded.tokens.slice(4, 5)), recorded.logits_after_5),
      ).toBeLessThan(1e-5);
      sequence.dispose();
    });
  });

  test('computes the same however the batch is divided', () => {
    const [whole, divided] = [
      { microBatch: 5, lanes: 1, threads: 1 },
      { microBatch: 1, lanes: 3, threads: 1 },
    ].map((layout) =>
      using(engine, OURS, weights, { ...SHAPE, layout }, (model) => model.gradients(BATCH, NOISE)),
    );
    expectClose(divided.gradients, whole.gradients, 2e-6);
  });

  test('draws dropout from the seed and the step, and none when evaluating', () => {
    const plain = using(
      engine,
      OURS,
      weights,
      { ...SHAPE, dropout: 0 },
      (model) => model.gradients(BATCH, NOISE).loss,
    );
    using(engine, OURS, weights, SHAPE, (model) => {
      const losses = [NOISE, { ...NOISE, step: 4 }, { ...NOISE, seed: 1 }, NOISE].map(
        (noise) => model.gradients(BATCH, noise).loss,
      );
      expect(new Set([...losses, plain]).size).toBe(4);
      expect(losses[3]).toBe(losses[0]);
      expect(mean(model.losses(BATCH))).toBeCloseTo(plain, 6);
    });
  });

  test('goes on from saved state bit for bit, whatever was evaluated in between', () => {
    const shape = { ...SHAPE, layout: { microBatch: 1, lanes: 3, threads: 1 } };
    const steps = (model, from, to) => {
      for (let step = from; step < to; step++) model.step(BATCH, { seed: 1, step }, UPDATE);
      return { weights: model.readWeights(), optimizer: model.readOptimizer() };
    };
    const straight = using(engine, OURS, weights, shape, (model) => steps(model, 0, 30));
    const saved = using(engine, OURS, weights, shape, (model) => steps(model, 0, 11));
    const resume = (model) => {
      model.losses(BATCH);
      return steps(model, 11, 30);
    };
    expect(using(engine, OURS, saved.weights, shape, resume, saved.optimizer)).toEqual(straight);
  });

  test('frees every tensor', () => {
    const before = engines[engine].liveTensors();
    using(engine, OURS, weights, SHAPE, (model) => {
      const opened = engines[engine].liveTensors();
      model.step(BATCH, NOISE, UPDATE);
      model.losses(BATCH);
      model.readOptimizer();
      // Past the context, so that the cache is rebuilt.
      const tokens = [
        ...generate(model, { context: 7, vocabSize: 11 }, [1], {
          maxTokens: 20,
          temperature: 1,
          topK: 0,
          seed: 1,
        }),
      ];
      expect(tokens).toHaveLength(20);
      expect(engines[engine].liveTensors()).toBe(opened);
    });
    expect(engines[engine].liveTensors()).toBe(before);
  });
});

test("each engine goes on from the other's optimizer state", () => {
  const stepped = (model) => {
    model.step(BATCH, NOISE, UPDATE);
    return { weights: model.readWeights(), optimizer: model.readOptimizer() };
  };
  const saved = using('native', OURS, randomWeights(OURS), SHAPE, stepped);
  const [native, portable] = ['native', 'portable'].map((engine) =>
    using(engine, OURS, saved.weights, SHAPE, stepped, saved.optimizer),
  );
  expectClose(portable.weights, native.weights, 1e-5);
  expectClose(portable.optimizer.m, native.optimizer.m, 1e-6);
  expect(portable.optimizer.updates).toBe(2);
});

test('the graph that a GPU is given computes the same, when run on the CPU', () => {
  const binding = Object.create(loadBinding(runtimeFiles(runtimeName('cpu')).binding), {
    isUsingGpuDevice: { value: () => true },
  });
  engines.forGpu = nativeEngine(binding);
  const weights = randomWeights(OURS);
  const shape = { ...SHAPE, layout: { microBatch: 3, lanes: 1, threads: 1 } };
  const [plain, tuned] = ['forGpu', 'native'].map((engine) =>
    using(engine, OURS, weights, shape, (model) => {
      model.step(BATCH, NOISE, UPDATE);
      return { ...model.readOptimizer().m, losses: model.losses(BATCH) };
    }),
  );
  expectClose(plain, tuned, 1e-4);
});
