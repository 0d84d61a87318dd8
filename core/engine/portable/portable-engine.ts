/** The portable engine: the model on TensorFlow.js's WASM backend, with the optimizer in plain JavaScript. */
import '@tensorflow/tfjs-backend-wasm';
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
import {
  causalMask,
  lossesAndGradients,
  nextLogits,
  positionIds,
  tokenLogits,
  tokenLosses,
} from '../../model/gpt.ts';
import type { KeysAndValues } from '../../model/layers.ts';
import { mean, type Batch, type BatchShape, type Engine, type Model, type Noise } from '../engine.ts';
import { divideBatch, type MicroBatch } from '../layout.ts';
import { eagerOps } from './eager-ops.ts';

const ints = (values: ArrayLike<number>) => tf.tensor1d(Int32Array.from(values), 'int32');
const floatsOf = (tensor: tf.Tensor) => tensor.dataSync<'float32'>();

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

function openModel(
  config: ModelConfig,
  initial: Weights | null,
  shape: BatchShape,
  saved?: OptimizerState,
): Model {
  const { length } = shape;
  const parts = divideBatch(shape.sequences, shape.layout).flat();
  const upload = (arrays: Weights) =>
    mapParameters(config, ({ name, shape }) => tf.tensor(arrays[name], shape));
  let weights = initial ? upload(initial) : {};
  let optimizer = structuredClone(saved);
  const optimizerState = () => (optimizer ??= { updates: 0, m: zeroWeights(config), v: zeroWeights(config) });
  const readWeights = () => mapParameters(config, ({ name }) => floatsOf(weights[name]).slice());

  /** Runs `pass` on each micro-batch, frees what it allocated, and collects what it returns for each token. */
  function overParts(
    batch: Batch,
    pass: (inputs: ReturnType<typeof inputsOf>, part: MicroBatch) => tf.Tensor,
    perToken = 1,
  ) {
    const results = new Float32Array(shape.sequences * length * perToken);
    for (const part of parts) {
      tf.tidy(() => results.set(floatsOf(pass(inputsOf(batch, part), part)), part.first * length * perToken));
    }
    return results;
  }

  function inputsOf({ tokens, targets }: Batch, { first, sequences }: MicroBatch) {
    const rows = (values: Int32Array) => ints(values.subarray(first * length, (first + sequences) * length));
    const mask = tf.tensor(causalMask(length), [length, length]);
    return {
      sequences,
      tokens: rows(tokens),
      targets: rows(targets),
      positions: ints(positionIds(sequences, length)),
      mask,
    };
  }

  function gradients(batch: Batch, { seed, step }: Noise) {
    const sums = zeroWeights(config);
    const losses = overParts(batch, (inputs, part) => {
      const noise = ints([seed, step, part.first]);
      const training = { dropout: shape.dropout, noise, length, share: 1 / (shape.sequences * length) };
      const result = lossesAndGradients<tf.Tensor>(eagerOps, config, weights, inputs, training);
      for (const [name, sum] of Object.entries(sums)) {
        const values = floatsOf(result.gradients[name]);
        for (let i = 0; i < sum.length; i++) sum[i] += values[i];
      }
      return result.losses;
    });
    return { loss: mean(losses), gradients: sums };
  }

  return {
    losses: (batch) =>
      overParts(batch, (inputs) => tokenLosses<tf.Tensor>(eagerOps, config, weights, inputs)),
    logits: (batch) =>
      overParts(
        batch,
        (inputs) => tokenLogits<tf.Tensor>(eagerOps, config, weights, inputs),
        config.vocabSize,
      ),
    gradients,

    step(batch, noise, update) {
      const result = gradients(batch, noise);
      const arrays = readWeights();
      const gradientNorm = applyAdamW(config, arrays, result.gradients, optimizerState(), update);
      tf.dispose(weights);
      weights = upload(arrays);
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
            const { logits, present } = nextLogits<tf.Tensor>(eagerOps, config, weights, inputs, cache);
            dispose();
            cache = present.map(({ keys, values }) => ({ keys: tf.keep(keys), values: tf.keep(values) }));
            seen += count;
            return floatsOf(logits).slice();
          }),
      };
    },

    readWeights,
    setWeight(name, values) {
      weights[name]?.dispose();
      weights[name] = tf.tensor(values, parametersOf(config).find((each) => each.name === name)?.shape);
    },
    readOptimizer: () => structuredClone(optimizerState()),
    dispose: () => tf.dispose(weights),
  };
}

export async function portableEngine(): Promise<Engine> {
  // Production mode also keeps TensorFlow.js from printing advice about its Node package.
  tf.enableProdMode();
  if (!(await tf.setBackend('wasm'))) throw new Error('The WASM backend of TensorFlow.js did not start.');
  return { name: 'portable', device: 'cpu', open: openModel, liveTensors: () => tf.memory().numTensors };
}
