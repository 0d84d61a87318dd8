/** Anneal's trainer on a server: the engine that it gets there, and how its worker is started. */
import { hardwareFor, type Hardware } from '../engines/choose-layout.ts';
import { OLDEST_DRIVER } from '../engines/gpus.ts';
import type { EngineChoice } from '../engines/interface/choice.ts';
import type { Layout } from '../engines/interface/layout.ts';
import type { Device, EngineRequest } from '../engines/interface/names.ts';
import { ENGINES, enginesFor } from '../engines/registry.ts';
import { runtimeName } from '../engines/runtime/runtime.ts';
import type { EngineForecast } from '../engines/select.ts';
import type { Room } from '../launch/placement/choose.ts';
import type { GpuNeeds, RemoteWorker } from '../launch/spec/launch-spec.ts';
import { refusal } from '../system/errors.ts';

/** On a server, `auto` means the GPU: a job that finds none fails, and does not crawl on the CPU. */
function deviceOnServer(wanted: EngineRequest): Device {
  const obstacle = ENGINES[enginesFor(wanted, 'gpu')[0]].obstacle('gpu', 'linux');
  if (obstacle && wanted.device === 'gpu')
    throw refusal(
      'no-gpu',
      `No GPU can be used: ${obstacle}.`,
      'Leave out {setting:engine}, or use {setting:device=cpu}.',
    );
  return obstacle || wanted.device === 'cpu' ? 'cpu' : 'gpu';
}

export const gpuNeedsOf = (wanted: EngineRequest): GpuNeeds | null =>
  deviceOnServer(wanted) === 'gpu' ? { vendor: 'nvidia', driver: OLDEST_DRIVER } : null;

export function hardwareIn({ cores, memoryBytes }: Omit<Room, 'server'>, wanted: EngineRequest): Hardware {
  const device = deviceOnServer(wanted);
  return hardwareFor(enginesFor(wanted, device)[0], device, cores, memoryBytes);
}

/** For checking a request before any server has been looked at: a machine on which everything fits. */
export function serverForecast(wanted: EngineRequest): EngineForecast {
  const hardware = hardwareIn({ cores: 4, memoryBytes: 1e12 }, wanted);
  return { hardware, gpu: null, needsInstall: false, install: null, needsMicromamba: false, notes: [] };
}

export function serverEngine(wanted: EngineRequest): EngineChoice {
  const device = deviceOnServer(wanted);
  const [name] = enginesFor(wanted, device);
  const variant = ENGINES[name].runtime(device);
  // Which card it gets is settled on the server, as each attempt starts.
  return {
    name,
    runtime: variant && runtimeName(variant),
    gpu: device === 'gpu' ? { uuid: '', name: 'GPU' } : null,
  };
}

export function serverWorker(engine: EngineChoice, layout: Layout): { worker: RemoteWorker } {
  const environment = ENGINES[engine.name].environment(engine, layout);
  // The server has its own.
  delete environment.ANNEAL_PJRT_PLUGIN;
  if (engine.gpu) delete environment.CUDA_VISIBLE_DEVICES;
  const cores = engine.gpu ? null : layout.lanes * layout.threads;
  return { worker: { runtime: engine.runtime, environment, cores, milestone: 'checkpoints/latest' } };
}
