/** One thread's copy of the weights on the WASM backend, and its passes over its own micro-batches. */
import '@tensorflow/tfjs-backend-wasm';
import * as tf from '@tensorflow/tfjs-core';
import type { Network, Weights } from '../../nn/network.ts';
import { causalMask, positionIds, tokenLogits, tokenLosses, type BoundNetwork } from '../../nn/passes.ts';
import type { Batch, BatchShape, DropoutSeed } from '../interface/engine.ts';
import type { MicroBatch } from '../interface/layout.ts';
import { accumulate } from '../interface/step.ts';
import { eagerOps, floatsOf, ints } from './eager-ops.ts';

export type Pass = { batch: Batch } & (
  | { kind: 'losses' | 'logits' }
  | { kind: 'gradients'; noise: DropoutSeed }
);

export interface PassResult {
  /** The losses or the logits of each micro-batch. */
  values: Float32Array[];
  /** Summed over the micro-batches. Empty unless they were asked for. */
  gradients: Weights;
}

export interface LaneSetup {
  network: Network;
  shape: BatchShape;
  parts: MicroBatch[];
}

export async function startBackend(): Promise<void> {
  // Production mode also keeps TensorFlow.js from printing advice about its Node package.
  tf.enableProdMode();
  if (!(await tf.setBackend('wasm'))) throw new Error('The WASM backend of TensorFlow.js did not start.');
}

/** Fails unless the backend starts and computes. */
export async function checkBackend(): Promise<void> {
  await startBackend();
  const product = tf.tidy(() => floatsOf(eagerOps.matMul(tf.tensor([[1, 2]]), tf.tensor([[3, 4]]), 'b')));
  if (product[0] !== 11) throw new Error('The portable engine computes wrong results.');
}

export function addInto(sums: Weights, name: string, values: Float32Array): void {
  if (!Object.hasOwn(sums, name)) return void (sums[name] = values);
  const sum = sums[name];
  for (let i = 0; i < sum.length; i++) sum[i] += values[i];
}

export class Lane {
  readonly weights: Record<string, tf.Tensor> = {};
  readonly model: BoundNetwork<tf.Tensor>;
  private readonly setup: LaneSetup;

  constructor(setup: LaneSetup) {
    this.setup = setup;
    this.model = { ops: eagerOps, network: setup.network, weights: this.weights };
  }

  /** Replaces those of the weights that are given. */
  setWeights(arrays: Weights): void {
    for (const { name, shape } of this.setup.network.parameters) {
      if (!Object.hasOwn(arrays, name)) continue;
      tf.dispose(this.weights[name]);
      this.weights[name] = tf.tensor(arrays[name], shape);
    }
  }

  private inputsOf({ tokens, targets }: Batch, { first, sequences }: MicroBatch) {
    const { length } = this.setup.shape;
    const rows = (values: Int32Array) => ints(values.subarray(first * length, (first + sequences) * length));
    return {
      sequences,
      tokens: rows(tokens),
      targets: rows(targets),
      positions: ints(positionIds(sequences, length)),
      mask: tf.tensor(causalMask(length), [length, length]),
    };
  }

  run(pass: Pass): PassResult {
    const { shape, parts } = this.setup;
    const gradients: Weights = {};
    const compute = (part: MicroBatch): tf.Tensor => {
      const inputs = this.inputsOf(pass.batch, part);
      if (pass.kind !== 'gradients')
        return (pass.kind === 'losses' ? tokenLosses : tokenLogits)(this.model, inputs);
      const noise = ints([pass.noise.seed, pass.noise.step, part.first]);
      const result = accumulate(this.model, shape, { ...inputs, noise });
      for (const [name, tensor] of Object.entries(result.gradients))
        addInto(gradients, name, floatsOf(tensor));
      return result.losses;
    };
    return { values: parts.map((part) => tf.tidy(() => floatsOf(compute(part)))), gradients };
  }
}
