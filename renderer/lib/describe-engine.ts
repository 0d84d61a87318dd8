import type { EngineForecast } from '../../core/engine/select.ts';
import type { Where } from '../../core/remote/where.ts';
import { plural } from '../../core/system/units.ts';

export function describeForecast({ hardware, gpu, needsInstall }: EngineForecast, where?: Where): string {
  if (hardware.engine === 'portable') return 'Portable engine · CPU';
  if (where)
    return `Native TensorFlow · ${hardware.device === 'gpu' ? 'an NVIDIA GPU' : 'the CPU'} of a server`;
  const device = gpu?.name ?? `CPU, ${plural(hardware.cores, 'core')}`;
  return `Native TensorFlow${needsInstall ? ' (not installed yet)' : ''} · ${device}`;
}
