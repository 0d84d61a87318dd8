/** What the rest of Anneal asks of an engine. */
import type { OptimizerState, Update } from '../model/adamw.ts';
import type { ModelConfig, Weights } from '../model/config.ts';
import type { Layout } from './layout.ts';

/** Sequences laid end to end. Each target is the token that follows its input. */
export interface Batch {
  tokens: Int32Array;
  targets: Int32Array;
}

/** Fixed when a model is opened, because the native graph is built for it. */
export interface BatchShape {
  sequences: number;
  length: number;
  dropout: number;
  layout: Layout;
}

/** Dropout masks depend on these two alone. */
export interface Noise {
  seed: number;
  step: number;
}

export interface Model {
  /** The loss of every token of a full batch, without dropout. */
  losses(batch: Batch): Float32Array;
  /** The logits of every token of a full batch, [tokens, vocabulary]. */
  logits(batch: Batch): Float32Array;
  /** The mean loss and its gradients. Changes nothing. */
  gradients(batch: Batch, noise: Noise): { loss: number; gradients: Weights };
  /** One optimizer step. The gradient norm is the one before clipping. */
  step(batch: Batch, noise: Noise, update: Update): { loss: number; gradientNorm: number };
  /** Starts an empty sequence to sample from. */
  startSequence(): Sequence;
  readWeights(): Weights;
  setWeight(name: string, values: Float32Array): void;
  readOptimizer(): OptimizerState;
  dispose(): void;
}

/** One growing sequence with its key-value cache. It holds at most `blockSize` tokens. */
export interface Sequence {
  /** Appends tokens and returns the logits for the one after. */
  extend(tokens: number[]): Float32Array;
  dispose(): void;
}

export interface Engine {
  readonly name: 'native' | 'portable';
  readonly device: 'cpu' | 'gpu';
  /**
   * Copies the weights, and the optimizer's state if there is any yet, into the engine. Without weights, each
   * must be set before the model is used, which spares a large model a second copy of them all.
   */
  open(config: ModelConfig, weights: Weights | null, shape: BatchShape, optimizer?: OptimizerState): Model;
  /** How many tensors are alive; for finding leaks. */
  liveTensors(): number;
}

export function mean(values: Float32Array): number {
  let total = 0;
  for (const value of values) total += value;
  return total / values.length;
}
