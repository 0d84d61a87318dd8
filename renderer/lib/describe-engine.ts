import type { EngineForecast } from '../../core/engine/select.ts';
import { plural } from '../../core/system/units.ts';

export function describeForecast({ hardware, gpu, needsInstall }: EngineForecast): string {
  if (hardware.engine === 'portable') return 'Portable engine · one CPU core';
  const device = gpu?.name ?? `CPU, ${plural(hardware.cores, 'core')}`;
  return `Native TensorFlow${needsInstall ? ' (not installed yet)' : ''} · ${device}`;
}
