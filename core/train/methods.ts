/** The ways in which the native engine may compute a run, from its settings. Pure. */
import type { Hardware } from '../engine/layout.ts';
import { FUSED, type Method } from '../engine/method.ts';
import type { Settings } from './settings.ts';

type Wanted = Pick<Settings, 'xla' | 'precision'>;

/** What was asked for, and then what to fall back on, in order. */
export function methodsFor({ xla, precision }: Wanted, onGpu: boolean): Method[] {
  const compiles = xla === 'on' || (xla === 'auto' && onGpu);
  const compilers = [...(compiles ? (['xla'] as const) : []), ...(onGpu ? (['none'] as const) : [])];
  const precisions = [...new Set([precision, 'fp32'] as const)];
  const methods = compilers.flatMap((compiler) => precisions.map((each) => ({ compiler, precision: each })));
  return onGpu ? methods : [...methods, FUSED];
}

/** Advice on the settings that will do nothing on this hardware. */
export function idleSettings({ xla, precision }: Wanted, { engine, device }: Hardware): string[] {
  if (engine === 'portable')
    return xla === 'on' || precision !== 'fp32'
      ? ['--xla and --precision have no effect on the portable engine.']
      : [];
  return device === 'cpu' && xla !== 'on' && precision !== 'fp32'
    ? ['--precision has no effect on a CPU, where the run computes in fp32.']
    : [];
}
