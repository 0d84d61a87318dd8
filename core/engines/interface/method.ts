/** How an engine computes. Each way rounds differently, so a run keeps the one that it began with. */
import { z } from 'zod';

export const methodSchema = z.object({
  /** Anneal's fused kernels for the CPU, XLA, Anneal's shaders for WebGPU, or the primitives one by one. */
  compiler: z.enum(['kernels', 'xla', 'wgsl', 'none']),
  /** Of matrix products. Weights, the optimizer's state and the loss are always fp32. */
  precision: z.enum(['fp32', 'bf16', 'f16']),
  attention: z.enum(['plain', 'cudnn']).default('plain'),
  /** Whether a GPU must add in a fixed order, as exact resumes need. A CPU always does. */
  deterministic: z.boolean().default(true),
  /** Whether shaders add across threads with subgroup operations. */
  subgroups: z.boolean().optional(),
});
export type Method = z.infer<typeof methodSchema>;
export type Precision = Method['precision'];

export const PLAIN: Method = { compiler: 'none', precision: 'fp32', attention: 'plain', deterministic: true };
export const FUSED: Method = { ...PLAIN, compiler: 'kernels' };
export const COMPILED: Method = { ...PLAIN, compiler: 'xla' };
export const SHADERS: Method = { ...PLAIN, compiler: 'wgsl', subgroups: false };

export function describeMethod({
  compiler,
  precision,
  attention,
  subgroups,
}: Omit<Method, 'deterministic'>): string {
  const name = { kernels: 'fused kernels', xla: 'XLA', wgsl: 'WebGPU', none: 'the plain graph' }[compiler];
  return (
    name +
    (precision === 'fp32' ? '' : ` in ${precision}`) +
    (attention === 'cudnn' ? " with cuDNN's attention" : '') +
    (subgroups ? ' with subgroups' : '')
  );
}
