/** AdamW with a clipped global gradient norm, as in PyTorch and nanoGPT. Both engines take their numbers from here. */
import type { Parameter, Weights } from './config.ts';

export const BETA1 = 0.9;
const EPSILON = 1e-8;
export const MAX_GRADIENT_NORM = 1;
/** Added to the norm before dividing by it. */
export const NORM_GUARD = 1e-6;

export interface OptimizerState {
  /** How many updates the moments have seen. It differs from the step after a start from weights alone. */
  updates: number;
  m: Weights;
  v: Weights;
}

export interface Update {
  learningRate: number;
  beta2: number;
  weightDecay: number;
}

export function decays(parameter: Parameter): boolean {
  return parameter.shape.length === 2;
}

/**
 * The scalars of update number `updates` (from 1), with both bias corrections folded in:
 * weight ← keep × weight − stepSize × m / (√v + epsilon).
 */
export function updateScalars({ learningRate, beta2, weightDecay }: Update, updates: number) {
  const correction = Math.sqrt(1 - beta2 ** updates);
  return {
    keep: 1 - learningRate * weightDecay,
    stepSize: (learningRate * correction) / (1 - BETA1 ** updates),
    epsilon: EPSILON * correction,
  };
}
