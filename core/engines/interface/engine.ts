/** What the rest of Anneal asks of an engine. It knows no architecture and no optimizer: it is handed one of each. */
import { sum } from 'd3-array';
import { totalSize, type Network, type TensorShape, type Weights } from '../../nn/network.ts';
import { stateTensors, type Optimizer } from '../../optim/optimizer.ts';
import type { Layout } from './layout.ts';

/** The target of a token whose loss does not count, such as one of a chat's questions. Its loss is given as 0. */
export const IGNORED = -1;

/** Sequences laid end to end. Each target is the token that follows its input, or `IGNORED`. */
export interface Batch {
  tokens: Int32Array;
  targets: Int32Array;
}

export const countedTokens = ({ targets }: Batch): number =>
  targets.reduce((count, target) => count + Number(target !== IGNORED), 0);

/** Fixed when a model is opened, because its graph or its programs are built for it. */
export interface BatchShape {
  sequences: number;
  length: number;
  dropout: number;
  layout: Layout;
}

/** Dropout masks depend on these two alone. */
export interface DropoutSeed {
  seed: number;
  step: number;
}

export interface ModelSpec {
  network: Network;
  /** Absent for a model that takes no steps. */
  optimizer?: Optimizer;
  shape: BatchShape;
}

export interface StepResult {
  loss: number;
  /** Before clipping. */
  gradientNorm: number;
}

/**
 * A model in an engine's memory. Calls take effect in the order in which they are made, whether or not the one before
 * has been awaited, so a caller can keep a GPU busy. Their arrays must stay unchanged until they have been answered.
 */
export interface EngineModel {
  /** Sets some of the weights, or of the optimizer's state. */
  write(tensors: Weights): Promise<void>;
  read(tensors: TensorShape[]): Promise<Weights>;
  /** Compiles all that a run will use, where there is something to compile. It comes before any `write`. */
  prepare?(): Promise<void>;
  /** The loss of every token of a full batch, without dropout. */
  losses(batch: Batch): Promise<Float32Array>;
  /** The logits of every token of a full batch, [tokens, vocabulary]. */
  logits(batch: Batch): Promise<Float32Array>;
  /** The mean loss and its gradients. Changes nothing. */
  gradients(batch: Batch, noise: DropoutSeed): Promise<{ loss: number; gradients: Weights }>;
  /** One optimizer step. `scalars` are in the order of `stepScalarNames`. */
  step(batch: Batch, noise: DropoutSeed, scalars: Float32Array): Promise<StepResult>;
  /** Starts an empty sequence to sample from. A model has one at a time. */
  startSequence(): Sequence;
  dispose(): Promise<void>;
}

/** One growing sequence with its key-value cache. It holds at most `blockSize` tokens. */
export interface Sequence {
  /** Appends tokens and returns the logits for the one after. */
  extend(tokens: number[]): Promise<Float32Array>;
  dispose(): void;
}

/** How much of a device a run may take. */
export interface MemoryBudget {
  /** Null where the device does not tell. */
  freeBytes: number | null;
  /** The micro-batch may be chosen between these. */
  microBatch: { least: number; most: number };
}

export interface Reservation {
  microBatch: number;
  bytes: number;
}

export interface Engine {
  /** Whether a call returns before the device has done its work, so that the host can prepare the next. */
  readonly runsAhead: boolean;
  open(spec: ModelSpec): EngineModel;
  /**
   * Where a compiler tells what a run needs: picks the largest micro-batch that fits, starting from that of `spec`,
   * and takes just that memory. It comes before `open`.
   */
  reserve?(spec: ModelSpec, budget: MemoryBudget): Promise<Reservation>;
  /** How many tensors are alive; for finding leaks. */
  liveTensors(): number;
}

/** The weights, and then the optimizer's state. */
export function modelState({ network: { parameters }, optimizer }: ModelSpec): TensorShape[] {
  return [...parameters, ...(optimizer ? stateTensors(optimizer, parameters) : [])];
}

export const stateBytes = (spec: ModelSpec): number => 4 * totalSize(modelState(spec));

export function mean(values: Float32Array): number {
  let total = 0;
  for (const value of values) total += value;
  return total / values.length;
}

/** The results of a batch's parts, end to end. */
export function joined(parts: Float32Array[]): Float32Array {
  const whole = new Float32Array(sum(parts, ({ length }) => length));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return whole;
}

/** For an engine that computes at once: its result or its error, as a promise. */
export const asPromise =
  <Args extends unknown[], Result>(compute: (...args: Args) => Result) =>
  (...args: Args): Promise<Result> =>
    new Promise((resolve) => resolve(compute(...args)));
