/** The layers that architectures are built of, each with its backward rule, on any engine's primitives. */
import type { Mask, Rotation } from './kernels.ts';
import type { Ops } from './ops.ts';
import { Tape, widthOf, type Traced } from './tape.ts';

/** Of one layer: each [sequences, key-value heads, tokens, head width]. */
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
  /** Each serves a group of neighbouring heads. Without it, every head has its own. */
  keyValueHeads?: number;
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

  /** `x` through each of several weights that are [out, in], as PyTorch keeps them. */
  project(x: Traced<T>, weights: Traced<T>[]): Traced<T>[] {
    return weights.map((weight) => this.unembed(x, weight));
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

  /** RMSNorm (Zhang and Sennrich, 2019). A gain that is narrower than `x` applies to each head by itself. */
  rmsNorm(x: Traced<T>, gain: Traced<T>, epsilon: number): Traced<T> {
    const { ops } = this;
    const toParts = (rows: T) => ops.reshape(rows, [-1, widthOf(gain)]);
    const toRows = (parts: T) => ops.reshape(parts, [-1, widthOf(x)]);
    const parts = toParts(x.value);
    const inverseRms = ops.rsqrt(this.shifted(ops.meanLast(ops.square(parts)), epsilon));
    const normal = ops.mul(parts, inverseRms);
    return this.record(toRows(ops.mul(normal, gain.value)), widthOf(x), (grad) => {
      const dy = toParts(grad);
      this.accumulate(gain, ops.sumRows(ops.mul(dy, normal)));
      const dNormal = ops.mul(dy, gain.value);
      const alongNormal = ops.mul(normal, ops.meanLast(ops.mul(dNormal, normal)));
      this.accumulate(x, toRows(ops.mul(ops.sub(dNormal, alongNormal), inverseRms)));
    });
  }

  /** The angles of rotary positions (Su et al., 2021): each token's position times each frequency. */
  rotation(positions: T, frequencies: number[]): Rotation<T> {
    const { ops } = this;
    const angles = ops.mul(ops.reshape(ops.toFloat(positions), [-1, 1, 1]), ops.vector(frequencies));
    return { cos: ops.cos(angles), sin: ops.sin(angles), pairs: frequencies.length };
  }

  /** Turns each head of `x`. An element of a head's first half is paired with the same one of its second half. */
  rotate(x: Traced<T>, rotation: Rotation<T>): Traced<T> {
    const width = widthOf(x);
    return this.record(this.turned(x.value, width, rotation, 1), width, (grad) =>
      this.accumulate(x, this.turned(grad, width, rotation, -1)),
    );
  }

  protected turned(rows: T, width: number, { cos, sin, pairs }: Rotation<T>, direction: 1 | -1): T {
    const { ops } = this;
    const [a, b] = ops.split(ops.reshape(rows, [-1, width / (2 * pairs), 2 * pairs]), 2, 2);
    const signed = direction === 1 ? sin : this.scaled(sin, -1);
    const halves = [
      ops.sub(ops.mul(a, cos), ops.mul(b, signed)),
      ops.add(ops.mul(b, cos), ops.mul(a, signed)),
    ];
    return ops.reshape(ops.concat(halves, 2), [-1, width]);
  }

  /** SwiGLU (Shazeer, 2020): gate × σ(gate) × up. */
  swiGlu(gate: Traced<T>, up: Traced<T>): Traced<T> {
    const { ops } = this;
    const open = ops.sigmoid(gate.value);
    const silu = ops.mul(gate.value, open);
    return this.record(ops.mul(silu, up.value), widthOf(up), (grad) => {
      const slope = ops.add(ops.mul(silu, ops.sub(ops.scalar(1), open)), open);
      this.accumulate(gate, ops.mul(ops.mul(grad, up.value), slope));
      this.accumulate(up, ops.mul(grad, silu));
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

  /** Causal attention. `q` is [rows, heads × head width], and `k` and `v` are [rows, key-value heads × head width]. */
  attention(q: Traced<T>, k: Traced<T>, v: Traced<T>, options: AttentionOptions): Traced<T> {
    const { ops } = this;
    const { sequences, cache } = this.pass;
    const { heads, keyValueHeads = heads, scale } = options;
    const [width, headWidth, group] = [widthOf(q), widthOf(q) / heads, heads / keyValueHeads];
    // [rows, count × head width] ↔ [sequences, count, tokens, head width]
    const toHeads = (x: T, count: number) =>
      ops.transpose(ops.reshape(x, [sequences, -1, count, headWidth]), [0, 2, 1, 3]);
    const toRows = (x: T, count: number) =>
      ops.reshape(ops.transpose(x, [0, 2, 1, 3]), [-1, count * headWidth]);
    // The heads of a group go end to end, as if they were more tokens of one head. So no key is copied.
    const regrouped = (x: T, count: number) =>
      group > 1 ? ops.reshape(x, [sequences, count, -1, headWidth]) : x;
    const toGroups = (x: T) => regrouped(toHeads(x, heads), keyValueHeads);
    const fromGroups = (x: T) => toRows(regrouped(x, heads), heads);
    const causal = group > 1 ? ops.concat(Array<T>(group).fill(this.pass.mask), 0) : this.pass.mask;

    const queries = this.scaled(toGroups(q.value), scale);
    const fresh = { keys: toHeads(k.value, keyValueHeads), values: toHeads(v.value, keyValueHeads) };
    const { keys, values } = cache ? cache(this.layersCached++, fresh) : fresh;
    const weights = ops.softmax(ops.add(ops.batchMatMul(queries, keys, 'b'), causal));
    const mask = this.drawMask((length) => [sequences, keyValueHeads, group * length, length]);
    const kept = mask === undefined ? weights : ops.mul(weights, mask);
    const mixed = ops.batchMatMul(kept, values);

    return this.record(fromGroups(mixed), width, (grad) => {
      const dMixed = toGroups(grad);
      const dKept = ops.batchMatMul(dMixed, values, 'b');
      const dWeights = mask === undefined ? dKept : ops.mul(dKept, mask);
      // Softmax needs Σ dWeights × weights per row, which equals this far smaller sum.
      const rowSums = ops.sumLast(ops.mul(dMixed, mixed));
      const dScores = ops.mul(ops.sub(dWeights, rowSums), weights);
      this.accumulate(q, fromGroups(this.scaled(ops.batchMatMul(dScores, keys), scale)));
      this.accumulate(k, toRows(ops.batchMatMul(dScores, queries, 'a'), keyValueHeads));
      this.accumulate(v, toRows(ops.batchMatMul(kept, dMixed, 'a'), keyValueHeads));
    });
  }

  /** The loss of each row in nats, [rows, 1], from the last hidden state. It is 0 where the target is negative. */
  headLoss(x: Traced<T>, head: Traced<T>, targets: T): Traced<T> {
    return this.crossEntropy(this.unembed(x, head), targets);
  }

  protected crossEntropy(logits: Traced<T>, targets: T): Traced<T> {
    const { ops } = this;
    const logProbabilities = ops.logSoftmax(logits.value);
    const wanted = ops.oneHot(targets, widthOf(logits));
    return this.record(this.scaled(ops.sumLast(ops.mul(logProbabilities, wanted)), -1), 1, () => {
      const slopes = ops.sub(ops.mul(ops.exp(logProbabilities), ops.sumLast(wanted)), wanted);
      this.accumulate(logits, this.scaled(slopes, this.pass.training?.share ?? 0));
    });
  }
}
