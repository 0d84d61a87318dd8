/** A model as engines and optimizers see it: named parameters and a forward pass. `core/models` makes these. */
import type { Layers } from './layers.ts';
import type { Traced } from './tape.ts';

export interface TensorShape {
  name: string;
  shape: number[];
  size: number;
}

export interface Parameter extends TensorShape {
  /** Optimizers treat these differently. An untied head counts as an embedding. */
  group: 'embedding' | 'matrix' | 'vector';
  /** How many matrices lie side by side in it, such as q, k and v, if several do. */
  parts?: number;
}

/** One array per tensor, by name: weights, gradients, or an optimizer's state. */
export type Weights = Record<string, Float32Array>;

/** The sizes that every architecture has. */
export interface Dimensions {
  vocabSize: number;
  /** The longest context. */
  blockSize: number;
  nLayer: number;
  nHead: number;
  nEmbd: number;
  /** The width of the MLP's hidden layer. */
  nInner: number;
}

export interface Inputs<T> {
  /** Integers, [sequences × tokens] each. */
  tokens: T;
  positions: T;
}

export interface Network {
  /** Plain data, from which another thread makes the same network. */
  config: Dimensions;
  /** In a fixed order. */
  parameters: Parameter[];
  /** The parameter [vocabulary, width] that scores the next token. */
  head: string;
  /** The keys, and likewise the values, that attention keeps of each token. */
  cache: { layers: number; heads: number; headWidth: number };
  /** For estimates of memory: the floats that a block of fused layers keeps of each token, besides attention's weights. */
  blockActivations: number;
  /** The last hidden state, [rows, width]. */
  forward<T>(layers: Layers<T>, weights: Record<string, Traced<T>>, inputs: Inputs<T>): Traced<T>;
}

export const sizeOf = (shape: number[]): number => shape.reduce((product, side) => product * side, 1);

export const totalSize = (tensors: TensorShape[]): number => tensors.reduce((sum, { size }) => sum + size, 0);

/** Of a training step's matrix products, for each token. Attention counts for the half that the causal mask leaves. */
export function tokenFlops({ parameters, head, cache, config }: Network, length: number): number {
  const multiplied = totalSize(parameters.filter(({ name, group }) => group === 'matrix' || name === head));
  return 6 * (multiplied + cache.layers * length * config.nHead * cache.headWidth);
}

export function byName<Named extends { name: string }, T>(
  tensors: Named[],
  make: (tensor: Named, index: number) => T,
): Record<string, T> {
  return Object.fromEntries(tensors.map((each, index) => [each.name, make(each, index)]));
}

/** The name of the first tensor that holds a NaN or an infinity, if any does. */
export function firstNonFinite(weights: Weights): string | undefined {
  return Object.keys(weights).find((name) => {
    const values = weights[name];
    for (let i = 0; i < values.length; i++) if (!Number.isFinite(values[i])) return true;
    return false;
  });
}
