/** From what the user asked for to an engine and a device, saying why whenever they get less. */
import os from 'node:os';
import { readPreferences } from '../preferences/store.ts';
import { AnnealError, refusal } from '../system/errors.ts';
import { usableMemory } from '../system/processes.ts';
import { cpuChoice, engineName, type EngineChoice } from './choice.ts';
import { findGpus, type Gpu } from './gpus.ts';
import { hasCondaTool, installRuntime, type InstallOptions } from './install.ts';
import type { Hardware } from './layout.ts';
import { installedCpuRuntime, isInstalled, probeRuntime, runtimeName, unsupportedReason } from './runtime.ts';

export interface EngineRequest {
  engine: 'auto' | 'native' | 'portable';
  device: 'auto' | 'cpu' | 'gpu';
}

/** What a run would get, found without installing anything. */
export interface EngineForecast {
  hardware: Hardware;
  gpu: Gpu | null;
  /** The runtime is installed when the run starts. */
  needsInstall: boolean;
  /** That install can only go ahead if the user agrees to a download of micromamba. */
  needsMicromamba: boolean;
}

/** All that WebAssembly can address. */
export const PORTABLE_MEMORY_BYTES = 4e9;

function hardwareOf(engine: Hardware['engine'], gpu: Gpu | null): Hardware {
  const memoryBytes = Math.min(
    gpu?.totalBytes ?? usableMemory(),
    engine === 'portable' ? PORTABLE_MEMORY_BYTES : Infinity,
  );
  return { engine, device: gpu ? 'gpu' : 'cpu', cores: os.availableParallelism(), memoryBytes };
}

function noGpu(reason: string, hint = 'Use --device cpu, or a machine with an NVIDIA GPU.'): AnnealError {
  return refusal('no-gpu', `You asked for a GPU, and none can be used: ${reason}.`, hint);
}

async function bestGpu({ engine, device }: EngineRequest): Promise<Gpu | null> {
  if (device === 'cpu') return null;
  const obstacle =
    engine === 'portable' ? 'the portable engine runs only on the CPU' : unsupportedReason('cuda');
  const { gpus, reason } = obstacle ? { gpus: [], reason: obstacle } : await findGpus();
  if (reason && device === 'gpu') throw noGpu(reason);
  return gpus.at(0) ?? null;
}

/** The workspace's setting decides what `auto` means, unless the request itself says otherwise. */
function preferred({ engine, device }: EngineRequest): EngineRequest {
  const { compute } = readPreferences();
  if (compute === 'portable' && engine === 'auto' && device !== 'gpu') return { engine: compute, device };
  return { engine, device: compute === 'cpu' && device === 'auto' ? compute : device };
}

export async function forecastEngine(wanted: EngineRequest): Promise<EngineForecast> {
  const request = preferred(wanted);
  const gpu = await bestGpu(request);
  const native = request.engine === 'native' || (request.engine === 'auto' && !unsupportedReason('cpu'));
  const needsInstall = native && (gpu ? !isInstalled(runtimeName('cuda')) : !installedCpuRuntime());
  const hardware = hardwareOf(native ? 'native' : 'portable', gpu);
  return { hardware, gpu, needsInstall, needsMicromamba: needsInstall && !hasCondaTool() };
}

async function gpuChoice({ uuid, name }: Gpu, install: InstallOptions): Promise<EngineChoice> {
  const runtime = await installRuntime('cuda', install);
  const { usesGpu, complaint } = await probeRuntime(runtime, uuid);
  if (usesGpu) return { runtime, gpu: { uuid, name } };
  throw noGpu(
    `TensorFlow does not take the ${name} (${complaint || 'it gives no reason'})`,
    'Update the NVIDIA driver, or use --device cpu.',
  );
}

/** Installs what is needed. `auto` falls back from the GPU to the CPU to the portable engine, with a note each. */
export async function selectEngine(
  wanted: EngineRequest,
  { gpu }: EngineForecast,
  install: InstallOptions,
): Promise<{ choice: EngineChoice; hardware: Hardware; notes: string[] }> {
  const request = preferred(wanted);
  const notes: string[] = [];
  const orFallBack = async (allowed: boolean, note: string, attempt: () => Promise<EngineChoice>) => {
    try {
      return await attempt();
    } catch (error) {
      if (!allowed || !(error instanceof AnnealError) || error.code === 'cancelled') throw error;
      notes.push(`${note} ${error.message.replace(/^You asked.*?: /, '')} ${error.hint}`);
      return null;
    }
  };

  let choice = request.engine === 'portable' ? cpuChoice(null) : null;
  if (gpu) {
    choice = await orFallBack(request.device === 'auto', `The ${gpu.name} is not used.`, () =>
      gpuChoice(gpu, install),
    );
  }
  choice ??= await orFallBack(
    request.engine === 'auto',
    'This run uses the portable engine, which is far slower.',
    async () => cpuChoice(installedCpuRuntime() ?? (await installRuntime('cpu', install))),
  );
  choice ??= cpuChoice(null);
  return { choice, hardware: hardwareOf(engineName(choice), choice.gpu ? gpu : null), notes };
}

/** For sampling and evaluation, which run on the CPU and install nothing. */
export function inferenceChoice(wanted: EngineRequest['engine']): EngineChoice {
  const { engine } = preferred({ engine: wanted, device: 'cpu' });
  const runtime = engine === 'portable' ? undefined : installedCpuRuntime();
  if (engine === 'native' && !runtime) {
    throw refusal(
      'no-runtime',
      'The native runtime is not installed.',
      'Run `anneal runtime install`, or use --engine portable.',
    );
  }
  return cpuChoice(runtime ?? null);
}
