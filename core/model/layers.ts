/**
 * The layers of a GPT, each with its backward rule, on any engine's primitives. Activations are
 * [rows, width], with a row per token. Each layer records its rule on a tape, which `backward` unwinds.
 */
import type { ModelConfig } from './config.ts';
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

export interface Dropout<T> {
  rate: number;
  noise: T;
  /** Tokens per sequence. Only a mask needs a fixed length; the rest of the model takes any. */
  length: number;
}

export class Layers<T> {
  private readonly ops: Ops<T>;
  private readonly config: ModelConfig;
  private readonly sequences: number;
  private readonly dropping: Dropout<T> | undefined;
  private readonly tape: (() => void)[] = [];
  private masksDrawn = 0;

  constructor(ops: Ops<T>, config: ModelConfig, sequences: number, dropout?: Dropout<T>) {
    this.ops = ops;
    this.config = config;
    this.sequences = sequences;
    this.dropping = dropout?.rate ? dropout : undefined;
  }

  /** Given the gradient of `output`, fills in that of everything it was computed from. */
  backward(output: Traced<T>, grad: T): void {
    output.grad = grad;
    for (const rule of this.tape.toReversed()) rule();
  }

  private record(value: T, rule: (grad: T) => void): Traced<T> {
    const result: Traced<T> = { value };
    this.tape.push(() => rule(result.grad as T));
    return result;
  }

  private accumulate(target: Traced<T>, grad: T): void {
    target.grad = target.grad === undefined ? grad : this.ops.add(target.grad, grad);
  }

  private scaled(x: T, factor: number): T {
    return this.ops.mul(x, this.ops.scalar(factor));
  }

  private shifted(x: T, offset: number): T {
    return this.ops.add(x, this.ops.scalar(offset));
  }

  private drawMask(shapeFor: (length: number) => number[]): T | undefined {
    if (!this.dropping) return undefined;
    const { noise, rate, length } = this.dropping;
    return this.ops.dropoutMask(noise, this.masksDrawn++, shapeFor(length), this.sequences, rate);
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
      this.accumulate(table, ops.matMul(grad, x.value, 'a'));
      this.accumulate(x, ops.matMul(grad, table.value));
    });
  }

  linear(x: Traced<T>, weight: Traced<T>): Traced<T> {
    const { ops } = this;
    return this.record(ops.matMul(x.value, weight.value), (grad) => {
      this.accumulate(weight, ops.matMul(x.value, grad, 'a'));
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

  /** x Φ(x), with Φ the normal distribution function. */
  gelu(x: Traced<T>): Traced<T> {
    const { ops } = this;
    const cdf = this.shifted(this.scaled(ops.erf(this.scaled(x.value, Math.SQRT1_2)), 0.5), 0.5);
    return this.record(ops.mul(x.value, cdf), (grad) => {
      const bell = ops.exp(this.scaled(ops.square(x.value), -0.5));
      const slope = ops.add(this.scaled(ops.mul(bell, x.value), 1 / Math.sqrt(2 * Math.PI)), cdf);
      this.accumulate(x, ops.mul(grad, slope));
    });
  }

  /** GPT-2's approximation, written as x σ(ax + bx³) since (1 + tanh u) / 2 = σ(2u). */
  geluTanh(x: Traced<T>): Traced<T> {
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

  dropout(x: Traced<T>): Traced<T> {
    const mask = this.drawMask((length) => [this.sequences * length, this.config.nEmbd]);
    if (mask === undefined) return x;
    return this.record(this.ops.mul(x.value, mask), (grad) => this.accumulate(x, this.ops.mul(grad, mask)));
  }

  /**
   * Multi-head attention over `qkv` [rows, 3 × width]. `causalMask` [tokens, past + tokens] is added to the
   * scores. A `past` is for sampling: no gradient can be taken through it.
   */
  attention(
    qkv: Traced<T>,
    causalMask: T,
    past?: KeysAndValues<T>,
  ): { output: Traced<T>; present: KeysAndValues<T> } {
    const { ops, sequences } = this;
    const { nHead, nEmbd } = this.config;
    const headWidth = nEmbd / nHead;
    const scale = 1 / Math.sqrt(headWidth);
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
    return this.record(this.scaled(ops.sumLast(ops.mul(logProbabilities, wanted)), -1), (grad) => {
      this.accumulate(logits, ops.mul(ops.sub(ops.exp(logProbabilities), wanted), grad));
    });
  }
}
