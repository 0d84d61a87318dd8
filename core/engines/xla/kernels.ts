/**
 * Layers for which XLA moves fewer bytes when they are written otherwise than `layers.ts` has them. Barriers say what
 * is kept in memory: left alone, XLA keeps fp32 tensors that are cheaper to work out again, and undoes a rounding to
 * bfloat16 that is followed by a widening.
 */
import { sum } from 'd3-array';
import type { Kernels } from '../../nn/kernels.ts';
import type { Ops } from '../../nn/ops.ts';
import type { Method } from '../interface/method.ts';
import { cudnnAttention } from './cudnn-attention.ts';
import { headLoss } from './head-loss.ts';
import type { Module, Value } from './stablehlo.ts';

export function withKernels(module: Module, ops: Ops<Value>, { precision, attention }: Method): Ops<Value> {
  /** In bf16, the residual stream and its gradient are kept in bfloat16 too, as in llm.c and Megatron. */
  const kept = (x: Value) => (precision === 'bf16' ? module.barrier(module.convert(x, 'bf16'))[0] : x);

  const kernels: Partial<Kernels<Value>> = {
    add: (a, b) => kept(ops.add(a, b)),

    layerNorm(x, gain, epsilon) {
      const mean = ops.meanLast(x);
      // Taking both moments in one trip loses digits that bfloat16 does not have.
      const variance =
        precision === 'bf16'
          ? module.elementwise('abs', ops.sub(ops.meanLast(ops.square(x)), ops.square(mean)))
          : ops.meanLast(ops.square(ops.sub(x, mean)));
      const inverseDeviation = ops.rsqrt(ops.add(variance, ops.scalar(epsilon)));
      const [shift, scale] = module.barrier(mean, inverseDeviation);
      const normal = ops.mul(ops.sub(x, shift), scale);
      return {
        value: ops.mul(normal, gain),
        backward(dy, earlier) {
          const dNormal = ops.mul(dy, gain);
          const alongNormal = ops.mul(normal, ops.meanLast(ops.mul(dNormal, normal)));
          const dx = ops.mul(ops.sub(ops.sub(dNormal, ops.meanLast(dNormal)), alongNormal), scale);
          return [kept(earlier ? ops.add(earlier, dx) : dx), ops.sumRows(ops.mul(dy, normal))];
        },
      };
    },

    rmsNorm(x, gain, epsilon) {
      const toParts = (rows: Value) => ops.reshape(rows, [-1, gain.shape[0]]);
      const parts = toParts(x);
      const [scale] = module.barrier(
        ops.rsqrt(ops.add(ops.meanLast(ops.square(parts)), ops.scalar(epsilon))),
      );
      const normal = ops.mul(parts, scale);
      return {
        value: ops.reshape(ops.mul(normal, gain), x.shape),
        backward(grad, earlier) {
          const dy = toParts(grad);
          const dNormal = ops.mul(dy, gain);
          const alongNormal = ops.mul(normal, ops.meanLast(ops.mul(dNormal, normal)));
          const dx = ops.reshape(ops.mul(ops.sub(dNormal, alongNormal), scale), x.shape);
          return [earlier ? kept(ops.add(earlier, dx)) : dx, ops.sumRows(ops.mul(dy, normal))];
        },
      };
    },

    /** As one product, which reads `x` once and leaves no gradients of it to be added up. */
    project(x, weights) {
      const joined = ops.concat(weights, 0);
      const sizes = weights.map(({ shape }) => shape[0]);
      const parts = (whole: Value, axis: number) =>
        sizes.map((size, i) => module.slice(whole, axis, sum(sizes.slice(0, i)), size));
      return {
        values: parts(ops.matMul(x, joined, 'b'), 1),
        backward(grads, sums) {
          const dy = ops.concat(grads, 1);
          const dWeights = parts(ops.matMul(dy, x, 'a'), 0);
          return [
            ops.matMul(dy, joined),
            ...dWeights.map((each, i) => (sums[i] ? ops.add(sums[i], each) : each)),
          ];
        },
      };
    },

    headLoss: headLoss(module, ops, precision),
    ...(attention === 'cudnn' && { attention: cudnnAttention(module, ops) }),
  };
  return { ...ops, kernels };
}
