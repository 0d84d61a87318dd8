/**
 * Whole layers as single operations, any of which an engine may offer besides its primitives. They compute what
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

/** Of each token's angles: [rows, 1, pairs]. A head has twice as many elements as pairs. */
export interface Rotation<T> {
  cos: T;
  sin: T;
  pairs: number;
}

/** A layer's result, and the rule that takes the result's gradient to those of the layer's inputs. */
export interface Differentiable<T, Rule> {
  value: T;
  backward: Rule;
}

/** With two moments for AdamW, or with Muon's momentum and the number of matrices that lie side by side in it. */
export type UpdatedParameter<T> = {
  weight: T;
  decays: boolean;
  /** Parts that add up to its gradient. They are used up. */
  gradients: T[];
} & ({ m: T; v: T } | { momentum: T; parts: number });

/** `core/optim` says what each is. Muon's are needed only if a parameter has momentum. */
export interface UpdateNumbers<T> {
  clipping: { gradientScale: T; maxNorm: number; normGuard: number };
  adamW: Record<'keep' | 'stepSize' | 'epsilon' | 'beta2', T> & { beta1: number };
  muon?: { rate: T; momentum: T; normGuard: number; iterations: number; coefficients: number[] };
}

export interface Kernels<T> {
  /** aᵀ b, added to `sum`, which is used up. */
  addProduct: (a: T, b: T, sum: T | undefined) => T;
  /** As the primitive `scatterAdd`, into `sum`, which is used up. */
  addRows: (rows: T, ids: T, count: number, sum: T | undefined) => T;

  /** `x` through weights that are [out, in]. Their gradients are added to `sums`, which are used up. */
  project: (
    x: T,
    weights: T[],
  ) => { values: T[]; backward: (grads: T[], sums: (T | undefined)[]) => [dx: T, ...dWeights: T[]] };

  /** The sum of two activations. */
  add: (a: T, b: T) => T;
  /** `earlier` is the gradient that `x` already has, which `dx` includes. */
  layerNorm: (x: T, gain: T, epsilon: number) => Differentiable<T, (dy: T, earlier?: T) => [dx: T, dGain: T]>;
  /** Likewise, over each part of a row that is as wide as the gain. */
  rmsNorm: Kernels<T>['layerNorm'];
  /** With a `direction` of -1, it turns back. */
  rotate: (x: T, rotation: Rotation<T>, direction: 1 | -1) => T;
  swiGlu: (gate: T, up: T) => Differentiable<T, (dy: T) => [dGate: T, dUp: T]>;
  /** Uses up `x`. */
  gelu: (x: T, tanh: boolean) => Differentiable<T, (dy: T) => T>;
  /** `x` times the mask, plus `residual`. */
  dropout: (x: T, mask: Mask<T>, residual?: T) => T;

  /**
   * Causal attention over whole sequences. It takes q, k and v, or one tensor that has them side by side, and their
   * gradients come in the same form. It has those only if `training`.
   */
  attention: (
    qkv: T[],
    shape: AttentionShape<T>,
    training: boolean,
  ) => Differentiable<T, (dOutput: T) => T[]>;

  /** Each row's loss, and the gradient of `share` times their sum. Uses up `logits`. */
  crossEntropy: (logits: T, targets: T, share: number) => Differentiable<T, () => T>;
  /** The same from the last hidden state and the head, [vocabulary, width], for an engine that has no use for the logits. */
  headLoss: (x: T, head: T, targets: T, share: number) => Differentiable<T, () => [dx: T, dHead: T]>;

  /** Clips the gradients, and changes the weights and their state in place. Returns the norm before clipping. */
  update: (parameters: UpdatedParameter<T>[], numbers: UpdateNumbers<T>) => T;
}
