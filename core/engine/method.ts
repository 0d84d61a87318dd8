/** How the native engine computes. Each way rounds differently, so a run keeps the one that it began with. */

export interface Method {
  /** Anneal's fused kernels for the CPU, XLA, or the plain graph. */
  compiler: 'kernels' | 'xla' | 'none';
  /** Of the operands of matrix products. Weights, moments and the loss are always fp32. */
  precision: 'fp32' | 'bf16';
}
export type Precision = Method['precision'];

export const FUSED: Method = { compiler: 'kernels', precision: 'fp32' };

export function describeMethod({ compiler, precision }: Method): string {
  const name = { kernels: 'fused kernels', xla: 'XLA', none: 'the plain graph' }[compiler];
  return precision === 'fp32' ? name : `${name} in ${precision}`;
}
