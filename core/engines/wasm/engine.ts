/** The portable engine: the model on TensorFlow.js's WASM backend, with a thread for each lane. */
import * as tf from '@tensorflow/tfjs-core';
import { byName, type Weights } from '../../nn/network.ts';
import { causalMask, growingCache, nextLogits, positionIds } from '../../nn/passes.ts';
import {
  asPromise,
  joined,
  mean,
  modelState,
  type Batch,
  type Engine,
  type EngineModel,
  type ModelSpec,
  type DropoutSeed,
} from '../interface/engine.ts';
import { divideBatch } from '../interface/layout.ts';
import { clipAndUpdate } from '../interface/step.ts';
import { eagerOps, floatsOf, ints } from './eager-ops.ts';
import { addInto, Lane, startBackend, type Pass } from './lane.ts';
import { LaneThread } from './lane-threads.ts';

function openModel(spec: ModelSpec): EngineModel {
  const { network, optimizer, shape } = spec;
  const [first, ...others] = divideBatch(shape.sequences, shape.layout).map((parts) => ({
    network,
    shape,
    parts,
  }));
  const own = new Lane(first);
  /** The optimizer's state lies beside the first lane's weights. */
  const state = own.weights;
  const shapes = byName(modelState(spec), (tensor) => tensor.shape);
  /** Started by the first batch, so that a model that only samples has none. */
  let threads: LaneThread[] | undefined;
  /** What has changed since the threads were last sent the weights. */
  const changed = new Set<string>();

  function replace(name: string, tensor: tf.Tensor): void {
    tf.dispose(state[name]);
    state[name] = tensor;
    changed.add(name);
  }

  function inEveryLane(pass: Pass): { values: Float32Array; gradients: Weights } {
    threads ??= others.map((setup) => new LaneThread(setup));
    const stale = threads.length > 0 ? network.parameters.filter(({ name }) => changed.has(name)) : [];
    const weights = byName(stale, ({ name }) => floatsOf(state[name]));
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
      result.values.push(...reply.result.values);
      for (const [name, values] of Object.entries(reply.result.gradients))
        addInto(result.gradients, name, values);
    }
    return { values: joined(result.values), gradients: result.gradients };
  }

  function gradients(batch: Batch, noise: DropoutSeed) {
    const result = inEveryLane({ kind: 'gradients', batch, noise });
    return { loss: mean(result.values), gradients: result.gradients };
  }

  return {
    write: asPromise((arrays) => {
      for (const [name, values] of Object.entries(arrays)) replace(name, tf.tensor(values, shapes[name]));
    }),
    read: asPromise((tensors) => byName(tensors, ({ name }) => floatsOf(state[name]))),
    losses: asPromise((batch) => inEveryLane({ kind: 'losses', batch }).values),
    logits: asPromise((batch) => inEveryLane({ kind: 'logits', batch }).values),
    gradients: asPromise(gradients),

    step: asPromise((batch, noise, scalars) => {
      if (!optimizer) throw new Error('The model was opened without an optimizer.');
      const { loss, gradients: sums } = gradients(batch, noise);
      const updated = tf.tidy(() => {
        const tensors = byName(network.parameters, ({ name }) => tf.tensor(sums[name], shapes[name]));
        const numbers = Array.from(scalars, (value) => tf.scalar(value));
        return clipAndUpdate<tf.Tensor>(eagerOps, { ...spec, optimizer }, state, tensors, numbers);
      });
      for (const [name, tensor] of Object.entries(updated.state)) replace(name, tensor);
      const [gradientNorm] = floatsOf(updated.norm);
      updated.norm.dispose();
      return { loss, gradientNorm };
    }),

    startSequence() {
      let past: tf.Tensor[] = [];
      let seen = 0;
      return {
        dispose: () => tf.dispose(past),
        extend: asPromise((tokens) =>
          tf.tidy(() => {
            const count = tokens.length;
            const inputs = {
              tokens: ints(tokens),
              positions: ints(positionIds(1, count, seen)),
              mask: tf.tensor(causalMask(count, seen), [count, seen + count]),
              last: ints([count - 1]),
            };
            const { cache, present } = growingCache(eagerOps, past);
            const logits = nextLogits<tf.Tensor>(own.model, inputs, cache);
            tf.dispose(past);
            past = present.map((tensor) => tf.keep(tensor));
            seen += count;
            return floatsOf(logits);
          }),
        ),
      };
    },

    dispose: asPromise(() => {
      tf.dispose(state);
      for (const thread of threads ?? []) thread.end();
    }),
  };
}

export async function wasmEngine(): Promise<Engine> {
  await startBackend();
  return { runsAhead: false, open: openModel, liveTensors: () => tf.memory().numTensors };
}
