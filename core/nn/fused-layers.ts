/** The layers on whichever fused kernels an engine has. `layers.ts` says what each computes, and the tests hold them to it. */
import type { Kernels, Mask, Rotation } from './kernels.ts';
import { Layers, type AttentionOptions } from './layers.ts';
import { widthOf, type Traced } from './tape.ts';

export class FusedLayers<T> extends Layers<T> {
  private readonly kernels = this.ops.kernels ?? {};
  /** What each result of `dropout` is made from, so that `add` can do both in one kernel. */
  private readonly dropped = new Map<Traced<T>, { x: Traced<T>; mask: Mask<T> }>();
  /** By a first part of `split`, so that attention can read q, k and v where they lie. */
  private readonly wholes = new Map<Traced<T>, { whole: Traced<T>; parts: Traced<T>[] }>();

  protected override accumulateProduct(weight: Traced<T>, a: T, b: T): void {
    if (!this.kernels.addProduct) return super.accumulateProduct(weight, a, b);
    weight.grad = this.kernels.addProduct(a, b, weight.grad);
  }

  protected override accumulateRows(table: Traced<T>, rows: T, ids: T): void {
    if (!this.kernels.addRows) return super.accumulateRows(table, rows, ids);
    table.grad = this.kernels.addRows(rows, ids, table.shape[0], table.grad);
  }

  override project(x: Traced<T>, weights: Traced<T>[]): Traced<T>[] {
    if (!this.kernels.project) return super.project(x, weights);
    const { values, backward } = this.kernels.project(
      x.value,
      weights.map(({ value }) => value),
    );
    const outputs = values.map((value, i): Traced<T> => ({ value, shape: [-1, weights[i].shape[0]] }));
    this.onBackward(() => {
      const [dx, ...sums] = backward(
        outputs.map(({ grad }) => grad as T),
        weights.map(({ grad }) => grad),
      );
      this.accumulate(x, dx);
      weights.forEach((weight, i) => (weight.grad = sums[i]));
    });
    return outputs;
  }

  private norm(kernel: Kernels<T>['layerNorm'], x: Traced<T>, gain: Traced<T>, epsilon: number): Traced<T> {
    const { value, backward } = kernel(x.value, gain.value, epsilon);
    return this.record(value, widthOf(x), (grad) => {
      const [dx, dGain] = backward(grad, x.grad);
      x.grad = dx;
      this.accumulate(gain, dGain);
    });
  }

  override layerNorm(x: Traced<T>, gain: Traced<T>, epsilon: number): Traced<T> {
    const { layerNorm } = this.kernels;
    return layerNorm ? this.norm(layerNorm, x, gain, epsilon) : super.layerNorm(x, gain, epsilon);
  }

  override rmsNorm(x: Traced<T>, gain: Traced<T>, epsilon: number): Traced<T> {
    const { rmsNorm } = this.kernels;
    return rmsNorm ? this.norm(rmsNorm, x, gain, epsilon) : super.rmsNorm(x, gain, epsilon);
  }

  protected override turned(rows: T, width: number, rotation: Rotation<T>, direction: 1 | -1): T {
    return this.kernels.rotate?.(rows, rotation, direction) ?? super.turned(rows, width, rotation, direction);
  }

  override swiGlu(gate: Traced<T>, up: Traced<T>): Traced<T> {
    if (!this.kernels.swiGlu) return super.swiGlu(gate, up);
    const { value, backward } = this.kernels.swiGlu(gate.value, up.value);
    return this.record(value, widthOf(up), (grad) => {
      const [dGate, dUp] = backward(grad);
      this.accumulate(gate, dGate);
      this.accumulate(up, dUp);
    });
  }

  override gelu(x: Traced<T>, form: 'exact' | 'tanh'): Traced<T> {
    if (!this.kernels.gelu) return super.gelu(x, form);
    const { value, backward } = this.kernels.gelu(x.value, form === 'tanh');
    return this.record(value, widthOf(x), (grad) => this.accumulate(x, backward(grad)));
  }

  override dropout(x: Traced<T>): Traced<T> {
    const { dropout } = this.kernels;
    if (!dropout) return super.dropout(x);
    const mask = this.nextMask((length) => length * widthOf(x));
    if (!mask) return x;
    const result = this.deferred(() => dropout(x.value, mask), widthOf(x));
    this.onBackward(() => this.accumulate(x, dropout(result.grad as T, mask)));
    this.dropped.set(result, { x, mask });
    return result;
  }

  override add(a: Traced<T>, b: Traced<T>): Traced<T> {
    const source = this.dropped.get(b);
    const { dropout, add } = this.kernels;
    if (source && dropout) return this.recordSum(dropout(source.x.value, source.mask, a.value), a, b);
    return add ? this.recordSum(add(a.value, b.value), a, b) : super.add(a, b);
  }

  override split(x: Traced<T>, count: number): Traced<T>[] {
    const parts = super.split(x, count);
    this.wholes.set(parts[0], { whole: x, parts });
    return parts;
  }

  /** The tensor that `parts` were split from, or else the parts. */
  private unsplit(parts: Traced<T>[]): Traced<T>[] {
    const source = this.wholes.get(parts[0]);
    const isWhole =
      source?.parts.length === parts.length && parts.every((part, i) => part === source.parts[i]);
    return isWhole ? [source.whole] : parts;
  }

  override attention(q: Traced<T>, k: Traced<T>, v: Traced<T>, options: AttentionOptions): Traced<T> {
    const { sequences, training, cache } = this.pass;
    if (!this.kernels.attention || cache) return super.attention(q, k, v, options);
    const { heads, scale } = options;
    const qkv = this.unsplit([q, k, v]);
    const mask = this.nextMask((length) => heads * length * length);
    const { value, backward } = this.kernels.attention(
      qkv.map((each) => each.value),
      { sequences, heads, scale, mask },
      training !== undefined,
    );
    return this.record(value, widthOf(q), (grad) =>
      backward(grad).forEach((each, i) => this.accumulate(qkv[i], each)),
    );
  }

  override headLoss(x: Traced<T>, head: Traced<T>, targets: T): Traced<T> {
    if (!this.kernels.headLoss) return super.headLoss(x, head, targets);
    const { value, backward } = this.kernels.headLoss(
      x.value,
      head.value,
      targets,
      this.pass.training?.share ?? 0,
    );
    return this.record(value, 1, () => {
      const [dx, dHead] = backward();
      this.accumulate(x, dx);
      this.accumulate(head, dHead);
    });
  }

  protected override crossEntropy(logits: Traced<T>, targets: T): Traced<T> {
    if (!this.kernels.crossEntropy) return super.crossEntropy(logits, targets);
    const share = this.pass.training?.share ?? 0;
    const { value, backward } = this.kernels.crossEntropy(logits.value, targets, share);
    return this.record(value, 1, () => this.accumulate(logits, backward()));
  }
}
