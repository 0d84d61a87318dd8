import type { Kernels, Mask } from './kernels.ts';

/**
 * The primitive operations that layers and optimizers are written in. An engine implements them by writing a graph or
 * a program, or by computing at once. `T` is its tensor.
 */
export interface Ops<T> {
  /** Where the engine has them, layers use these in place of many primitives. */
  readonly kernels?: Partial<Kernels<T>>;
  /** For an engine that computes at once: frees the tensors that `work` makes and does not return. */
  scoped?<Result extends Record<string, T>>(work: () => Result): Result;

  scalar(value: number): T;
  vector(values: number[]): T;
  /** Of integers. */
  toFloat(x: T): T;

  // Elementwise, with broadcasting.
  add(a: T, b: T): T;
  sub(a: T, b: T): T;
  mul(a: T, b: T): T;
  div(a: T, b: T): T;
  minimum(a: T, b: T): T;
  square(x: T): T;
  sqrt(x: T): T;
  rsqrt(x: T): T;
  exp(x: T): T;
  erf(x: T): T;
  sigmoid(x: T): T;
  cos(x: T): T;
  sin(x: T): T;

  /** The product of two matrices. `transpose` names the one that is transposed first. */
  matMul(a: T, b: T, transpose?: 'a' | 'b'): T;
  /** The same over the last two axes of two 4-D tensors. */
  batchMatMul(a: T, b: T, transpose?: 'a' | 'b'): T;

  /** Over the first axis: [rows, columns] → [columns] */
  sumRows(x: T): T;
  // Along the last axis; sums and means keep it with length 1.
  sumLast(x: T): T;
  meanLast(x: T): T;
  softmax(x: T): T;
  logSoftmax(x: T): T;

  /** One side of `shape` may be -1. */
  reshape(x: T, shape: number[]): T;
  transpose(x: T, order: number[]): T;
  split(x: T, parts: number, axis: number): T[];
  concat(parts: T[], axis: number): T;

  /** The rows of `table` that the integers `ids` name. */
  gather(table: T, ids: T): T;
  /** The reverse: adds each of `rows` into row `ids[i]` of a table of zeros with `count` rows. */
  scatterAdd(rows: T, ids: T, count: number): T;
  /** A negative id gives a row of zeros. */
  oneHot(ids: T, depth: number): T;

  /** Zeros and 1 / (1 − rate), in `shape`. */
  dropoutMask(mask: Mask<T>, shape: number[]): T;
}
