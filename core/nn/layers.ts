/** The layers that architectures are built of, each with its backward rule, on any engine's primitives. */
import type { Mask } from './kernels.ts';
import type { Ops } from './ops.ts';
import { Tape, widthOf, type Traced } from './tape.ts';

/** Of one layer: each [sequences, heads, tokens, head width]. */
export interface KeysAndValues<T> {
  keys: T;
  values: T;
}

/** Stores the keys and values of new tokens, and returns them with those of the earlier ones. */
export type KeyValueCache<T> = (layer: number, fresh: KeysAndValues<T>) => KeysAndValues<T>;

export interface Training<T> {
  dropout: number;
  /** The integers [seed, step, the first sequence's place in the batch]. */
  noise: T;
  /** Tokens per sequence. Only a mask needs a fixed length; the rest of the model takes any. */
  length: number;
  /** The weight of each token's loss in the sum whose gradient is taken. */
  share: number;
}

/** What one trip through the model is for. */
export interface Pass<T> {
  sequences: number;
  /** [tokens, keys], added to attention's scores: see `causalMask`. */
  mask: T;
  training?: Training<T>;
  /** For sampling: no gradient can be taken through it. */
  cache?: KeyValueCache<T>;
}

export interface AttentionOptions {
  heads: number;
  /** Of the scores. */
  scale: number;
}

export class Layers<T> extends Tape<T> {
  protected readonly pass: Pass<T>;
  private masksDrawn = 0;
  private layersCached = 0;

  constructor(ops: Ops<T>, pass: Pass<T>) {
    super(ops);
    this.pass = pass;
  }

  /** Adds aᵀ b to a weight's gradient. */
  protected accumulateProduct(weight: Traced<T>, a: T, b: T): void {
    this.accumulate(weight, this.ops.matMul(a, b, 'a'));
  }

  private scaled(x: T, factor: number): T {
    return this.ops.mul(x, this.ops.scalar(factor));
  }

  private shifted(x: T, offset: number): T {
    return this.ops.add(x, this.ops.scalar(offset));
  }

  /** The next of the pass's dropout masks, if it has any. */
  protected nextMask(elementsFor: (length: number) => number): Mask<T> | undefined {
    const { sequences, training } = this.pass;
    if (!training?.dropout) return undefined;
    const { noise, dropout: rate, length } = training;
    return { noise, site: this.masksDrawn++, rate, sequences, elementsPerSequence: elementsFor(length) };
  }

  /** The next mask as a tensor, in the shape that it has for a sequence's length. */
  private drawMask(shapeFor: (length: number) => number[]): T | undefined {
    const shape = shapeFor(this.pass.training?.length ?? 0);
    const mask = this.nextMask(() => shape.reduce((product, side) => product * side) / this.pass.sequences);
    return mask && this.ops.dropoutMask(mask, shape);
  }

  add(a: Traced<T>, b: Traced<T>): Traced<T> {
    return this.recordSum(this.ops.add(a.value, b.value), a, b);
  }

  protected recordSum(sum: T, a: Traced<T>, b: Traced<T>): Traced<T> {
    return this.record(sum, widthOf(a), (grad) => {
      this.accumulate(a, grad);
      this.accumulate(b, grad);
    });
  }

  addBias(x: Traced<T>, bias: Traced<T> | undefined): Traced<T> {
    if (!bias) return x;
    return this.record(this.ops.add(x.value, bias.value), widthOf(x), (grad) => {
      this.accumulate(x, grad);
      this.accumulate(bias, this.ops.sumRows(grad));
    });
  }

  /** Into parts of equal width. */
  split(x: Traced<T>, count: number): Traced<T>[] {
    let values: T[] | undefined;
    const parts = Array.from({ length: count }, (_, index) =>
      this.deferred(() => (values ??= this.ops.split(x.value, count, 1))[index], widthOf(x) / count),
    );
    this.onBackward(() => {
      const grads = parts.flatMap(({ grad }) => (grad === undefined ? [] : [grad]));
      // A fused layer that read `x` whole has added to its gradient itself.
      if (grads.length > 0) this.accumulate(x, this.ops.concat(grads, 1));
    });
    return parts;
  }

  embed(table: Traced<T>, ids: T): Traced<T> {
    return this.record(this.ops.gather(table.value, ids), widthOf(table), (grad) =>
      this.accumulateRows(table, grad, ids),
    );
  }

  protected accumulateRows(table: Traced<T>, rows: T, ids: T): void {
    this.accumulate(table, this.ops.scatterAdd(rows, ids, table.shape[0]));
  }

  /** Scores each row of `x` against every row of an embedding table. */
  unembed(x: Traced<T>, table: Traced<T>): Traced<T> {
    const { ops } = this;
    return this.record(ops.matMul(x.value, table.value, 'b'), table.shape[0], (grad) => {
      this.accumulateProduct(table, grad, x.value);
      this.accumulate(x, ops.matMul(grad, table.value));
    });
  }

  /** `weight` is [in, out]. */
  linear(x: Traced<T>, weight: Traced<T>): Traced<T> {
    const { ops } = this;
    return this.record(ops.matMul(x.value, weight.value), widthOf(weight), (grad) => {
      this.accumulateProduct(weight, x.value, grad);
      this.accumulate(x, ops.matMul(grad, weight.value, 'b'));
    });
  }

  layerNorm(x: Traced<T>, gain: Traced<T>, epsilon: number): Traced<T> {
    const { ops } = this;
    const centered = ops.sub(x.value, ops.meanLast(x.value));
    const inverseDeviation = ops.rsqrt(this.shifted(ops.meanLast(ops.square(centered)), epsilon));
    const normal = ops.mul(centered, inverseDeviation);
    return this.record(ops.mul(normal, gain.value), widthOf(x), (grad) => {
      this.accumulate(gain, ops.sumRows(ops.mul(grad, normal)));
      const dNormal = ops.mul(grad, gain.value);
      const alongNormal = ops.mul(normal, ops.meanLast(ops.mul(dNormal, normal)));
      const projected = ops.sub(ops.sub(dNormal, ops.meanLast(dNormal)), alongNormal);
      this.accumulate(x, ops.mul(projected, inverseDeviation));
    });
  }

  gelu(x: Traced<T>, form: 'exact' | 'tanh'): Traced<T> {
    return form === 'exact' ? this.exactGelu(x) : this.tanhGelu(x);
  }

  /** Any function of each element. `compute` gives its value, and a function for its derivative. */
  elementwise(x: Traced<T>, compute: (ops: Ops<T>) => { value: T; slope: () => T }): Traced<T> {
    const { value, slope } = compute(this.ops);
    return this.record(value, widthOf(x), (grad) => this.accumulate(x, this.ops.mul(grad, slope())));
  }

  /** x Φ(x), with Φ the normal distribution function. */
  private exactGelu(x: Traced<T>): Traced<T> {
    const { ops } = this;
    const cdf = this.shifted(this.scaled(ops.erf(this.scaled(x.value, Math.SQRT1_2)), 0.5), 0.5);
    return this.record(ops.mul(x.value, cdf), widthOf(x), (grad) => {
      const bell = ops.exp(this.scaled(ops.square(x.value), -0.5));
      const slope = ops.add(this.scaled(ops.mul(bell, x.value), 1 / Math.sqrt(2 * Math.PI)), cdf);
      this.accumulate(x, ops.mul(grad, slope));
    });
  }

  /** GPT-2's approximation, written as x σ(ax + bx³) since (1 + tanh u) / 2 = σ(2u). */
  private tanhGelu(x: Traced<T>): Traced<T> {
    const { ops } = this;
    const a = 2 * Math.sqrt(2 / Math.PI);
    const b = 0.044715 * a;
    const squared = ops.square(x.value);
    const gate = ops.sigmoid(ops.mul(this.shifted(this.scaled(squared, b), a), x.value));
    const y = ops.mul(x.value, gate);
    return this.record(y, widthOf(x), (grad) => {
      const throughGate = ops.mul(ops.sub(ops.scalar(1), gate), this.shifted(this.scaled(squared, 3 * b), a));
      this.accumulate(x, ops.mul(grad, ops.add(ops.mul(throughGate, y), gate)));
    });
  }

  dropout(x: Traced<T>): Traced<T> {
    const { ops } = this;
    const mask = this.drawMask((length) => [this.pass.sequences * length, widthOf(x)]);
    if (mask === undefined) return x;
    return this.record(ops.mul(x.value, mask), widthOf(x), (grad) => this.accumulate(x, ops.mul(grad, mask)));
  }

  /** Causal multi-head attention. `q`, `k` and `v` are each [rows, heads × head width]. */
  attention(q: Traced<T>, k: Traced<T>, v: Traced<T>, { heads, scale }: AttentionOptions): Traced<T> {
    const { ops } = this;
    const { sequences, cache } = this.pass;
    const width = widthOf(q);
    // [rows, heads × head width] ↔ [sequences, heads, tokens, head width]
    const toHeads = (x: T) =>
      ops.transpose(ops.reshape(x, [sequences, -1, heads, width / heads]), [0, 2, 1, 3]);
    const toRows = (x: T) => ops.reshape(ops.transpose(x, [0, 2, 1, 3]), [-1, width]);

    const queries = this.scaled(toHeads(q.value), scale);
    const fresh = { keys: toHeads(k.value), values: toHeads(v.value) };
    const { keys, values } = cache ? cache(this.layersCached++, fresh) : fresh;
    const weights = ops.softmax(ops.add(ops.batchMatMul(queries, keys, 'b'), this.pass.mask));
    const mask = this.drawMask((length) => [sequences, heads, length, length]);
    const kept = mask === undefined ? weights : ops.mul(weights, mask);
    const mixed = ops.batchMatMul(kept, values);

    return this.record(toRows(mixed), width, (grad) => {
      const dMixed = toHeads(grad);
      const dKept = ops.batchMatMul(dMixed, values, 'b');
      const dWeights = mask === undefined ? dKept : ops.mul(dKept, mask);
      // Softmax needs Σ dWeights × weights per row, which equals this far smaller sum.
      const rowSums = ops.sumLast(ops.mul(dMixed, mixed));
      const dScores = ops.mul(ops.sub(dWeights, rowSums), weights);
      this.accumulate(q, toRows(this.scaled(ops.batchMatMul(dScores, keys), scale)));
      this.accumulate(k, toRows(ops.batchMatMul(dScores, queries, 'a')));
      this.accumulate(v, toRows(ops.batchMatMul(kept, dMixed, 'a')));
    });
  }

  /** The loss of each row in nats, [rows, 1], from the last hidden state. */
  headLoss(x: Traced<T>, head: Traced<T>, targets: T): Traced<T> {
    return this.crossEntropy(this.unembed(x, head), targets);
  }

  protected crossEntropy(logits: Traced<T>, targets: T): Traced<T> {
    const { ops } = this;
    const logProbabilities = ops.logSoftmax(logits.value);
    const wanted = ops.oneHot(targets, widthOf(logits));
    return this.record(this.scaled(ops.sumLast(ops.mul(logProbabilities, wanted)), -1), 1, () => {
      const slopes = ops.sub(ops.exp(logProbabilities), wanted);
      this.accumulate(logits, this.scaled(slopes, this.pass.training?.share ?? 0));
    });
  }
}
