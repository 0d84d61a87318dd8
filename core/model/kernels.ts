/**
 * Whole layers as single operations, which an engine may offer besides its primitives. They compute what
 * `layers.ts` does, in fewer trips through memory. An argument that is "used up" is overwritten.
 */

/** One dropout mask, drawn as `dropoutLayout` describes. */
export interface Mask<T> {
  /** The integers [seed, step, the first sequence's place in the batch]. */
  noise: T;
  site: number;
  rate: number;
  sequences: number;
  elementsPerSequence: number;
}

export interface AttentionShape<T> {
  sequences: number;
  heads: number;
  /** Of the scores. */
  scale: number;
  mask: Mask<T> | undefined;
}

export interface Kernels<T> {
  /** aᵀ b, added to `sum`, which is used up. */
  addProduct(a: T, b: T, sum: T | undefined): T;
  /** As the primitive `scatterAdd`, into `sum`, which is used up. */
  addRows(rows: T, ids: T, count: number, sum: T | undefined): T;

  /** `moments` has each row's mean and inverse deviation. */
  layerNorm(x: T, gain: T, epsilon: number): [y: T, moments: T];
  /** `earlier` is the gradient that `x` already has. */
  layerNormBackward(x: T, gain: T, moments: T, dy: T, earlier: T | undefined): [dx: T, dGain: T];

  /** Uses up `x`. */
  gelu(x: T, tanh: boolean): [y: T, slopes: T];
  /** `x` times the mask, plus `residual`. */
  dropout(x: T, mask: Mask<T>, residual?: T): T;

  /** Causal attention over whole sequences. What the gradient needs is `saved` only if `training`. */
  attention(qkv: T, shape: AttentionShape<T>, training: boolean): [output: T, saved?: T];
  attentionBackward(qkv: T, output: T, saved: T, dOutput: T, shape: AttentionShape<T>): T;

  /** Each row's loss, and the gradient of `share` times their sum. Uses up `logits`. */
  crossEntropy(logits: T, targets: T, share: number): [losses: T, dLogits: T];
}
