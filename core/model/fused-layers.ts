/** The layers on an engine's fused kernels. `layers.ts` says what each computes, and the tests hold them to it. */
import type { ModelConfig } from './config.ts';
import type { Kernels } from './kernels.ts';
import { Layers, type Attended, type KeysAndValues, type Pass, type Traced } from './layers.ts';
import type { Ops } from './ops.ts';

class FusedLayers<T> extends Layers<T> {
  private readonly kernels: Kernels<T>;

  constructor(ops: Ops<T>, kernels: Kernels<T>, config: ModelConfig, pass: Pass<T>) {
    super(ops, config, pass);
    this.kernels = kernels;
  }

  protected override accumulateProduct(weight: Traced<T>, a: T, b: T): void {
    weight.grad = this.kernels.addProduct(a, b, weight.grad);
  }

  override embed(table: Traced<T>, ids: T, rows: number): Traced<T> {
    return this.record(this.ops.gather(table.value, ids), (grad) => {
      table.grad = this.kernels.addRows(grad, ids, rows, table.grad);
    });
  }

  override layerNorm(x: Traced<T>, gain: Traced<T>): Traced<T> {
    const [y, moments] = this.kernels.layerNorm(x.value, gain.value, this.config.layerNormEpsilon);
    return this.record(y, (grad) => {
      const [dx, dGain] = this.kernels.layerNormBackward(x.value, gain.value, moments, grad, x.grad);
      x.grad = dx;
      this.accumulate(gain, dGain);
    });
  }

  override activate(x: Traced<T>): Traced<T> {
    const [y, slopes] = this.kernels.gelu(x.value, this.config.activation === 'gelu_new');
    return this.record(y, (grad) => this.accumulate(x, this.ops.mul(grad, slopes)));
  }

  override dropout(x: Traced<T>, residual?: Traced<T>): Traced<T> {
    const mask = this.nextMask((length) => length * this.config.nEmbd);
    if (!mask) return residual ? this.add(residual, x) : x;
    return this.record(this.kernels.dropout(x.value, mask, residual?.value), (grad) => {
      if (residual) this.accumulate(residual, grad);
      this.accumulate(x, this.kernels.dropout(grad, mask));
    });
  }

  override attention(qkv: Traced<T>, scale: number, causalMask: T, past?: KeysAndValues<T>): Attended<T> {
    const { sequences, training, caching } = this.pass;
    if (caching) return super.attention(qkv, scale, causalMask, past);
    const heads = this.config.nHead;
    const shape = { sequences, heads, scale, mask: this.nextMask((length) => heads * length * length) };
    const [mixed, saved] = this.kernels.attention(qkv.value, shape, training !== undefined);
    const output = this.record(mixed, (grad) => {
      this.accumulate(qkv, this.kernels.attentionBackward(qkv.value, mixed, saved as T, grad, shape));
    });
    return { output };
  }

  override crossEntropy(logits: Traced<T>, targets: T): Traced<T> {
    const [losses, dLogits] = this.kernels.crossEntropy(
      logits.value,
      targets,
      this.pass.training?.share ?? 0,
    );
    return this.record(losses, () => this.accumulate(logits, dLogits));
  }
}

export function layersOn<T>(ops: Ops<T>, config: ModelConfig, pass: Pass<T>): Layers<T> {
  return ops.kernels ? new FusedLayers(ops, ops.kernels, config, pass) : new Layers(ops, config, pass);
}
