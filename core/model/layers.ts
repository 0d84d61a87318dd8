/**
 * The layers of a GPT, each with its backward rule, on any engine's primitives. Activations are
 * [rows, width], with a row per token. Each layer records its rule on a tape, which `backward` unwinds.
 */
import type { ModelConfig } from './config.ts';
import type { Mask } from './kernels.ts';
import type { Ops } from './ops.ts';

/** A tensor, and after `backward` the gradient of the loss with respect to it. */
export interface Traced<T> {
  value: T;
  grad?: T;
}

/** What attention remembers of earlier tokens in one layer: each [sequences, heads, tokens, head width]. */
export interface KeysAndValues<T> {
  keys: T;
  values: T;
}

export interface Attended<T> {
  output: Traced<T>;
  /** It may be absent unless the pass is `caching`. */
  present?: KeysAndValues<T>;
}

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
  training?: Training<T>;
  /** Whether attention hands back its keys and values. */
  caching?: boolean;
}

export class Layers<T> {
  protected readonly ops: Ops<T>;
  protected readonly config: ModelConfig;
  protected readonly pass: Pass<T>;
  private readonly tape: (() => void)[] = [];
  private masksDrawn = 0;

  constructor(ops: Ops<T>, config: ModelConfig, pass: Pass<T>) {
    this.ops = ops;
    this.config = config;
    this.pass = pass;
  }

  /** Adds to the gradient of everything that `crossEntropy`, the last layer, was computed from. */
  backward(): void {
    for (const rule of this.tape.toReversed()) rule();
  }

  protected record(value: T, rule: (grad: T) => void): Traced<T> {
    const result: Traced<T> = { value };
    this.tape.push(() => rule(result.grad as T));
    return result;
  }

  protected accumulate(target: Traced<T>, grad: T): void {
    target.grad = target.grad === undefined ? grad : this.ops.add(target.grad, grad);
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
    return this.record(this.ops.add(a.value, b.value), (grad) => {
      this.accumulate(a, grad);
      this.accumulate(b, grad);
    });
  }

  addBias(x: Traced<T>, bias: Traced<T> | undefined): Traced<T> {
    if (!bias) return x;
    return this.record(this.ops.add(x.value, bias.value), (grad) => {
      this.accumulate(x, grad);
      this.accumulate(bias, this.ops.sumRows(grad));
    });
  }

  embed(table: Traced<T>, ids: T, rows: number): Traced<T> {
    return this.record(this.ops.gather(table.value, ids), (grad) => {
      this.accumulate(table, this.ops.scatterAdd(grad, ids, rows));
    });
  }

  /** Scores each row of `x` against every row of an embedding table. */
  unembed(x: Traced<T>, table: Traced<T>): Traced<T> {
    const { ops } = this;
    return this.record(ops.matMul(x.value, table.value, 'b'), (grad) => {
      this.accumulateProduct(table, grad, x.value);
      this.accumulate(x, ops.matMul(grad, table.value));
    });
  }

  linear(x: Traced<T>, weight: Traced<T>): Traced<T> {
    const { ops } = this;
    return this.record(ops.matMul(x.value, weight.value), (grad) => {
      this.accumulateProduct(weight, x.value, grad);
      this.accumulate(x, ops.matMul(grad, weight.value, 'b'));
    });
  }

  layerNorm(x: Traced<T>, gain: Traced<T>): Traced<T> {
    const { ops } = this;
    const centered = ops.sub(x.value, ops.meanLast(x.value));
    const inverseDeviation = ops.rsqrt(
      this.shifted(ops.meanLast(ops.square(centered)), this.config.layerNormEpsilon),
    );
    const normal = ops.mul(centered, inverseDeviation);
    return this.record(ops.mul(normal, gain.value), (grad) => {
      this.accumulate(gain, ops.sumRows(ops.mul(grad, normal)));
      const dNormal = ops.mul(grad, gain.value);
      const alongNormal = ops.mul(normal, ops.meanLast(ops.mul(dNormal, normal)));
      const projected = ops.sub(ops.sub(dNormal, ops.meanLast(dNormal)), alongNormal);
      this.accumulate(x, ops.mul(projected, inverseDeviation));
    });
  }

  activate(x: Traced<T>): Traced<T> {
    return this.config.activation === 'gelu' ? this.gelu(x) : this.geluTanh(x);
  }

  /** x Φ(x), with Φ the normal distribution function. */
  private gelu(x: Traced<T>): Traced<T> {
    const { ops } = this;
    const cdf = this.shifted(this.scaled(ops.erf(this.scaled(x.value, Math.SQRT1_2)), 0.5), 0.5);
    return this.record(ops.mul(x.value, cdf), (grad) => {
      const bell = ops.exp(this.scaled(ops.square(x.value), -0.5));
      const slope = ops.add(this.scaled(ops.mul(bell, x.value), 1 / Math.sqrt(2 * Math.PI)), cdf);
      this.accumulate(x, ops.mul(grad, slope));
    });
  }

  /** GPT-2's approximation, written as x σ(ax + bx³) since (1 + tanh u) / 2 = σ(2u). */
  private geluTanh(x: Traced<T>): Traced<T> {
    const { ops } = this;
    const a = 2 * Math.sqrt(2 / Math.PI);
    const b = 0.044715 * a;
    const squared = ops.square(x.value);
    const gate = ops.sigmoid(ops.mul(this.shifted(this.scaled(squared, b), a), x.value));
    const y = ops.mul(x.value, gate);
    return this.record(y, (grad) => {
      const throughGate = ops.mul(ops.sub(ops.scalar(1), gate), this.shifted(this.scaled(squared, 3 * b), a));
      this.accumulate(x, ops.mul(grad, ops.add(ops.mul(throughGate, y), gate)));
    });
  }

  /** With a `residual`, the result is added to that. */
  dropout(x: Traced<T>, residual?: Traced<T>): Traced<T> {
    const { ops } = this;
    const mask = this.drawMask((length) => [this.pass.sequences * length, this.config.nEmbd]);
    const kept =
      mask === undefined
        ? x
        : this.record(ops.mul(x.value, mask), (grad) => this.accumulate(x, ops.mul(grad, mask)));
    return residual ? this.add(residual, kept) : kept;
  }

  /**
   * Multi-head attention over `qkv` [rows, 3 × width]. `causalMask` [tokens, past + tokens] is added to the
   * scores. A `past` is for sampling: no gradient can be taken through it.
   */
  attention(qkv: Traced<T>, scale: number, causalMask: T, past?: KeysAndValues<T>): Attended<T> {
    const { ops } = this;
    const { sequences } = this.pass;
    const { nHead, nEmbd } = this.config;
    const headWidth = nEmbd / nHead;
    // [rows, heads × head width] ↔ [sequences, heads, tokens, head width]
    const toHeads = (x: T, heads: number) =>
      ops.transpose(ops.reshape(x, [sequences, -1, heads, headWidth]), [0, 2, 1, 3]);
    const toRows = (x: T, heads: number) =>
      ops.reshape(ops.transpose(x, [0, 2, 1, 3]), [-1, heads * headWidth]);

    const [unscaledQueries, newKeys, newValues] = ops.split(toHeads(qkv.value, 3 * nHead), 3, 1);
    const queries = this.scaled(unscaledQueries, scale);
    const keys = past ? ops.concat([past.keys, newKeys], 2) : newKeys;
    const values = past ? ops.concat([past.values, newValues], 2) : newValues;
    const weights = ops.softmax(ops.add(ops.batchMatMul(queries, keys, 'b'), causalMask));
    const mask = this.drawMask((length) => [sequences, nHead, length, length]);
    const kept = mask === undefined ? weights : ops.mul(weights, mask);
    const mixed = ops.batchMatMul(kept, values);

    const output = this.record(toRows(mixed, nHead), (grad) => {
      const dMixed = toHeads(grad, nHead);
      const dKept = ops.batchMatMul(dMixed, values, 'b');
      const dWeights = mask === undefined ? dKept : ops.mul(dKept, mask);
      // Softmax needs Σ dWeights × weights per row, which equals this far smaller sum.
      const rowSums = ops.sumLast(ops.mul(dMixed, mixed));
      const dScores = ops.mul(ops.sub(dWeights, rowSums), weights);
      const dQueries = this.scaled(ops.batchMatMul(dScores, keys), scale);
      const dKeys = ops.batchMatMul(dScores, queries, 'a');
      const dValues = ops.batchMatMul(kept, dMixed, 'a');
      this.accumulate(qkv, toRows(ops.concat([dQueries, dKeys, dValues], 1), 3 * nHead));
    });
    return { output, present: { keys, values } };
  }

  /** The loss of each row in nats: [rows, 1]. */
  crossEntropy(logits: Traced<T>, targets: T): Traced<T> {
    const { ops } = this;
    const logProbabilities = ops.logSoftmax(logits.value);
    const wanted = ops.oneHot(targets, this.config.vocabSize);
    return this.record(this.scaled(ops.sumLast(ops.mul(logProbabilities, wanted)), -1), () => {
      const slopes = ops.sub(ops.exp(logProbabilities), wanted);
      this.accumulate(logits, this.scaled(slopes, this.pass.training?.share ?? 0));
    });
  }
}
