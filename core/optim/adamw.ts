/** AdamW (Loshchilov and Hutter, 2019) as PyTorch computes it. As in nanoGPT, gains and biases do not decay. */
import type { UpdatedParameter } from '../nn/kernels.ts';
import type { Parameter } from '../nn/network.ts';
import type { Ops } from '../nn/ops.ts';
import type { Optimizer, Updated } from './optimizer.ts';

export const BETA1 = 0.9;
const EPSILON = 1e-8;

const decays = ({ group }: Parameter): boolean => group !== 'vector';

/** That share of the way. */
export const toward = <T>(ops: Ops<T>, from: T, to: T, share: T): T =>
  ops.add(from, ops.mul(ops.sub(to, from), share));

export function withMoments<T>({
  parameter,
  current,
  gradients,
}: Updated<T> & { gradients: T[] }): UpdatedParameter<T> {
  return { weight: current.weight, m: current.m, v: current.v, gradients, decays: decays(parameter) };
}

export type AdamWScalar = 'keep' | 'stepSize' | 'epsilon' | 'beta2';

export const adamW: Optimizer<AdamWScalar> = {
  slots: () => ['m', 'v'],
  scalarNames: ['keep', 'stepSize', 'epsilon', 'beta2'],

  /** Both bias corrections are folded into these. */
  scalars({ learningRate, beta2, weightDecay }, updates) {
    const correction = Math.sqrt(1 - beta2 ** updates);
    return {
      keep: 1 - learningRate * weightDecay,
      stepSize: (learningRate * correction) / (1 - BETA1 ** updates),
      epsilon: EPSILON * correction,
      beta2,
    };
  },

  update: (ops, group, { keep, stepSize, epsilon, beta2 }) =>
    group.map(({ parameter, current, gradient }) => {
      const m = toward(ops, current.m, gradient, ops.scalar(1 - BETA1));
      const v = toward(ops, current.v, ops.square(gradient), ops.sub(ops.scalar(1), beta2));
      const kept = decays(parameter) ? ops.mul(current.weight, keep) : current.weight;
      return { weight: ops.sub(kept, ops.div(ops.mul(m, stepSize), ops.add(ops.sqrt(v), epsilon))), m, v };
    }),

  fused: (kernels, all, scalars, clipping) =>
    kernels.update?.(all.map(withMoments), { clipping, adamW: { ...scalars, beta1: BETA1 } }),
};
