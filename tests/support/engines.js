/** Every engine, in the test's own process, and the small cases that they are all given. */
import { expect } from 'vitest';
import { PORTABLE } from '../../core/engines/interface/choice.ts';
import { COMPILED, PLAIN, SHADERS } from '../../core/engines/interface/method.ts';
import { openTrainable } from '../../core/engines/interface/model.ts';
import { engineProcess, loadEngine } from '../../core/engines/registry.ts';
import { runtimeName } from '../../core/engines/runtime/runtime.ts';
import { requestAdapter } from '../../core/engines/webgpu/adapter.ts';
import { webGpuEngine } from '../../core/engines/webgpu/engine.ts';
import { freshConfig, networkOf } from '../../core/models/registry.ts';
import { byName } from '../../core/nn/network.ts';
import { uniformStream } from '../../core/nn/random.ts';
import { adamW } from '../../core/optim/adamw.ts';
import { SOFTWARE_ADAPTER } from './software-adapter.js';
import { CPU_PLUGIN } from './stand-in-card.js';

export const NATIVE = { name: 'native', runtime: runtimeName('cpu'), gpu: null };
export const ON_PLUGIN = { name: 'xla', runtime: null, plugin: CPU_PLUGIN.file, gpu: null };
Object.assign(
  process.env,
  engineProcess(NATIVE, { lanes: 3, threads: 1 }).environment,
  SOFTWARE_ADAPTER.environment,
);

const LOADERS = {
  native: () => loadEngine(NATIVE),
  plain: () => loadEngine(NATIVE, PLAIN),
  portable: () => loadEngine(PORTABLE),
  ...(SOFTWARE_ADAPTER.isThere && {
    WebGPU: async () => webGpuEngine(await requestAdapter(), { ...SHADERS, subgroups: true }),
  }),
  'XLA on TensorFlow': () => loadEngine({ ...NATIVE, name: 'xla' }, COMPILED),
  ...(CPU_PLUGIN.isThere && { 'XLA on PJRT': () => loadEngine(ON_PLUGIN, COMPILED) }),
};
export const ENGINE_LABELS = Object.keys(LOADERS);
/** Both runners of XLA are given the same program, so one of them is enough to show what a program computes. */
export const ONE_OF_EACH_KIND = ENGINE_LABELS.filter(
  (label, index) => !label.startsWith('XLA') || index === ENGINE_LABELS.length - 1,
);

const loaded = {};
export const engineOf = (label) => (loaded[label] ??= LOADERS[label]());

// Odd sizes, so that no mask fills its random blocks and the last micro-batch is a short one.
export const OURS = freshConfig({ vocabSize: 11, blockSize: 7, nLayer: 2, nHead: 3, nEmbd: 9 });
export const QWEN3 = {
  ...freshConfig({ vocabSize: 11, blockSize: 7, nLayer: 1, nHead: 4, nKvHead: 2, nEmbd: 9 }, 'qwen3'),
  ...{ headWidth: 6, nInner: 13, rotary: { base: 10 } },
};
export const SHAPE = {
  sequences: 5,
  length: 7,
  dropout: 0.2,
  layout: { microBatch: 2, lanes: 2, threads: 1 },
};
export const NOISE = { seed: 4_000_000_000, step: 3 };
export const UPDATE = { learningRate: 0.01, beta2: 0.95, momentum: 0.95, weightDecay: 0.5 };

export const uniform = uniformStream([7, 0]);
/** From a stream of their own, so that they do not depend on which tests have run before. */
export function randomWeights({ parameters }) {
  const draw = uniformStream([7, 1]);
  return byName(parameters, ({ name, size }) =>
    Float32Array.from({ length: size }, () => draw() - 0.5 + Number(/(ln_.|norm)\.weight/.test(name))),
  );
}
const randomTokens = () => Int32Array.from({ length: 35 }, () => Math.floor(uniform() * OURS.vocabSize));
export const BATCH = { tokens: randomTokens(), targets: randomTokens() };

/** `engine` is a label or an engine. `state` is the optimizer's. */
export async function using(
  engine,
  { config = OURS, network = networkOf(config), optimizer = adamW, shape = SHAPE, weights, state },
  work,
) {
  const model = openTrainable(typeof engine === 'string' ? await engineOf(engine) : engine, {
    network,
    optimizer,
    shape,
  });
  try {
    await model.load(weights, state);
    return await work(model);
  } finally {
    await model.dispose();
  }
}

export const largestDifference = (a, b) =>
  a.reduce((most, value, i) => Math.max(most, Math.abs(value - b[i])), a.length === b.length ? 0 : Infinity);

export function expectClose(actual, expected, tolerance) {
  expect(Object.keys(actual)).toEqual(Object.keys(expected));
  for (const name of Object.keys(expected))
    expect(largestDifference(actual[name], expected[name]), name).toBeLessThan(tolerance);
}
