/** Anneal's trainer on a server: the engine that it gets there, and how its worker is started. */
import { cpuChoice, engineProcess, type EngineChoice } from '../engine/choice.ts';
import type { Hardware, Layout } from '../engine/layout.ts';
import { OLDEST_DRIVER, runtimeName } from '../engine/runtime.ts';
import { PORTABLE_MEMORY_BYTES, type EngineForecast, type EngineRequest } from '../engine/select.ts';
import type { Choice, Room } from '../remote/choose.ts';
import type { GpuNeeds, RemoteWorker } from '../remote/ticket.ts';
import { refusal } from '../system/errors.ts';

/** On a server, `auto` means the GPU: a job that finds none fails, and does not crawl on the CPU. */
export function gpuNeedsOf({ engine, device }: EngineRequest): GpuNeeds | null {
  if (engine === 'portable' && device === 'gpu')
    throw refusal(
      'no-gpu',
      'The portable engine runs only on the CPU.',
      'Leave out --engine, or use --device cpu.',
    );
  return engine === 'portable' || device === 'cpu' ? null : { vendor: 'nvidia', driver: OLDEST_DRIVER };
}

export function hardwareIn({ cores, memoryBytes }: Omit<Room, 'server'>, wanted: EngineRequest): Hardware {
  if (wanted.engine === 'portable')
    return {
      engine: 'portable',
      device: 'cpu',
      cores,
      memoryBytes: Math.min(memoryBytes, PORTABLE_MEMORY_BYTES),
    };
  return { engine: 'native', device: gpuNeedsOf(wanted) ? 'gpu' : 'cpu', cores, memoryBytes };
}

/** For checking a request before any server has been looked at: a machine on which everything fits. */
export function serverForecast(wanted: EngineRequest): EngineForecast {
  const hardware = hardwareIn({ cores: 4, memoryBytes: 1e12 }, wanted);
  return { hardware, gpu: null, needsInstall: false, needsMicromamba: false };
}

export function serverEngine({ needs }: Choice, { engine }: EngineRequest): EngineChoice {
  if (engine === 'portable') return cpuChoice(null);
  // Which card it gets is settled on the server, as each attempt starts.
  return needs
    ? { runtime: runtimeName('cuda'), gpu: { uuid: '', name: 'GPU' } }
    : cpuChoice(runtimeName('cpu'));
}

export function serverWorker(engine: EngineChoice, layout: Layout): { worker: RemoteWorker } {
  const environment: Record<string, string> = { ...engineProcess(engine, layout).environment };
  delete environment.ANNEAL_RUNTIME;
  if (engine.gpu) delete environment.CUDA_VISIBLE_DEVICES;
  const cores = engine.gpu ? null : layout.lanes * layout.threads;
  return { worker: { runtime: engine.runtime, environment, cores, milestone: 'checkpoints/latest' } };
}
