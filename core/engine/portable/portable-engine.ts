/** The portable engine: the model on TensorFlow.js's WASM backend, with the optimizer in plain JavaScript. */
import * as tf from '@tensorflow/tfjs-core';
import {
  BETA1,
  decays,
  MAX_GRADIENT_NORM,
  NORM_GUARD,
  updateScalars,
  type OptimizerState,
  type Update,
} from '../../model/adamw.ts';
import {
  mapParameters,
  parametersOf,
  zeroWeights,
  type ModelConfig,
  type Weights,
} from '../../model/config.ts';
import { causalMask, nextLogits, positionIds } from '../../model/gpt.ts';
import type { KeysAndValues } from '../../model/layers.ts';
import { mean, type Batch, type BatchShape, type Engine, type Model, type Noise } from '../engine.ts';
import { divideBatch } from '../layout.ts';
import { eagerOps, floatsOf, ints } from './eager-ops.ts';
import { LaneThread } from './lane-threads.ts';
import { addInto, Lane, startBackend, type Pass } from './lane.ts';

/** Updates `weights` and `state` in place, and returns the gradient norm. */
function applyAdamW(
  config: ModelConfig,
  weights: Weights,
  gradients: Weights,
  state: OptimizerState,
  update: Update,
) {
  let squares = 0;
  for (const gradient of Object.values(gradients)) for (const value of gradient) squares += value * value;
  const norm = Math.sqrt(squares);
  const clip = Math.min(1, MAX_GRADIENT_NORM / (norm + NORM_GUARD));
  const { keep, stepSize, epsilon } = updateScalars(update, ++state.updates);
  for (const parameter of parametersOf(config)) {
    const [weight, gradient, m, v] = [weights, gradients, state.m, state.v].map(
      (each) => each[parameter.name],
    );
    const kept = decays(parameter) ? keep : 1;
    for (let i = 0; i < weight.length; i++) {
      const clipped = gradient[i] * clip;
      m[i] += (clipped - m[i]) * (1 - BETA1);
      v[i] += (clipped * clipped - v[i]) * (1 - update.beta2);
      weight[i] = kept * weight[i] - (stepSize * m[i]) / (Math.sqrt(v[i]) + epsilon);
    }
  }
  return norm;
}

function joined(parts: Float32Array[]): Float32Array {
  const whole = new Float32Array(parts.reduce((total, { length }) => total + length, 0));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return whole;
}

function openModel(
  config: ModelConfig,
  initial: Weights | null,
  shape: BatchShape,
  saved?: OptimizerState,
): Model {
  const [first, ...others] = divideBatch(shape.sequences, shape.layout).map((parts) => ({
    config,
    shape,
    parts,
  }));
  const own = new Lane(first);
  /** Started by the first batch, so that a model that only samples has none. */
  let threads: LaneThread[] | undefined;
  /** The weights that the threads have yet to be sent. */
  const changed = new Set<string>();
  let optimizer = structuredClone(saved);

  const optimizerState = () => (optimizer ??= { updates: 0, m: zeroWeights(config), v: zeroWeights(config) });
  const readWeights = () => mapParameters(config, ({ name }) => floatsOf(own.weights[name]));
  function setWeights(arrays: Weights): void {
    own.setWeights(arrays);
    if (others.length > 0) for (const name of Object.keys(arrays)) changed.add(name);
  }

  function inEveryLane(pass: Pass): { values: Float32Array; gradients: Weights } {
    threads ??= others.map((setup) => new LaneThread(setup));
    const weights = Object.fromEntries([...changed].map((name) => [name, floatsOf(own.weights[name])]));
    changed.clear();
    for (const thread of threads) thread.start({ weights, pass });
    let result, replies;
    try {
      result = own.run(pass);
    } finally {
      replies = threads.map((thread) => thread.finish());
    }
    for (const reply of replies) {
      if ('error' in reply) throw reply.error;
      result.values.push(...reply.passed.values);
      for (const [name, values] of Object.entries(reply.passed.gradients))
        addInto(result.gradients, name, values);
    }
    return { values: joined(result.values), gradients: result.gradients };
  }

  function gradients(batch: Batch, noise: Noise) {
    const passed = inEveryLane({ kind: 'gradients', batch, noise });
    return { loss: mean(passed.values), gradients: passed.gradients };
  }

  if (initial) setWeights(initial);
  return {
    losses: (batch) => inEveryLane({ kind: 'losses', batch }).values,
    logits: (batch) => inEveryLane({ kind: 'logits', batch }).values,
    gradients,

    step(batch, noise, update) {
      const result = gradients(batch, noise);
      const arrays = readWeights();
      const gradientNorm = applyAdamW(config, arrays, result.gradients, optimizerState(), update);
      setWeights(arrays);
      return { loss: result.loss, gradientNorm };
    },

    startSequence() {
      let cache: KeysAndValues<tf.Tensor>[] | undefined;
      let seen = 0;
      const dispose = () => cache?.forEach(({ keys, values }) => tf.dispose([keys, values]));
      return {
        dispose,
        extend: (tokens) =>
          tf.tidy(() => {
            const count = tokens.length;
            const inputs = {
              tokens: ints(tokens),
              positions: ints(positionIds(1, count, seen)),
              mask: tf.tensor(causalMask(count, seen), [count, seen + count]),
              last: ints([count - 1]),
            };
            const { logits, present } = nextLogits<tf.Tensor>(eagerOps, config, own.weights, inputs, cache);
            dispose();
            cache = present.map(({ keys, values }) => ({ keys: tf.keep(keys), values: tf.keep(values) }));
            seen += count;
            return floatsOf(logits);
          }),
      };
    },

    readWeights,
    setWeight: (name, values) => setWeights({ [name]: values }),
    readOptimizer: () => structuredClone(optimizerState()),
    dispose() {
      tf.dispose(own.weights);
      for (const thread of threads ?? []) thread.end();
    },
  };
}

export async function portableEngine(): Promise<Engine> {
  await startBackend();
  return { name: 'portable', device: 'cpu', open: openModel, liveTensors: () => tf.memory().numTensors };
}
