/** Names the engine and the device that a run would get. */
import { ENGINE_LABELS } from '../../../core/engines/interface/names.ts';
import type { EnginePreview } from '../../../core/engines/select.ts';
import type { Where } from '../../../core/launch/spec/where.ts';
import { plural } from '../../../core/system/units.ts';

export function describeForecast(
  { hardware, gpu, adapter, needsInstall }: EnginePreview,
  where?: Where,
): string {
  const engine = ENGINE_LABELS[hardware.engine];
  if (where) return `${engine} · ${hardware.device === 'gpu' ? 'an NVIDIA GPU' : 'the CPU'} of a server`;
  const device = (gpu ?? adapter)?.name ?? `CPU, ${plural(hardware.cores, 'core')}`;
  return `${engine}${needsInstall ? ' (not installed yet)' : ''} · ${device}`;
}
