/** What this machine can train on, and what to do about each lack. Each engine is really opened. */
import os from 'node:os';
import { toProblem } from '../system/errors.ts';
import { appVersion, runtimeRoot, workspacePath } from '../system/paths.ts';
import { cpuModel, usableMemory } from '../system/processes.ts';
import { probeDevice } from './checks.ts';
import { outdatedDriverReason, findGpus, type Gpu, type GpuSearch } from './gpus.ts';
import { ENGINE_NAMES, type EngineName } from './interface/names.ts';
import { ENGINES, enginesFor } from './registry.ts';
import { hasCondaTool } from './runtime/install.ts';
import { describeSize, installAdvice, RUNTIMES, type RuntimeVariant } from './runtime/runtime.ts';
import { choiceFor } from './select.ts';

export interface Availability {
  available: boolean;
  /** What it is, or why it is not available. */
  detail: string;
  remedy: string | null;
  /** The variant of the runtime whose install is the remedy. */
  install: RuntimeVariant | null;
}

export interface Diagnosis {
  version: string;
  workspace: string;
  runtime_folder: string;
  /** micromamba, mamba or conda is there for the installer. */
  conda_found: boolean;
  /** On the device that each would take. */
  engines: Record<EngineName, Availability>;
  devices: {
    cpu: { model: string; cores: number; memory_bytes: number };
    gpu: Availability & { cards: Gpu[] };
  };
}

const available = (detail: string): Availability => ({
  available: true,
  detail,
  remedy: null,
  install: null,
});

function unavailable(detail: string, remedy: string, install: RuntimeVariant | null = null): Availability {
  return { available: false, detail, remedy, install };
}

async function checkEngine(name: EngineName, gpu: Gpu | null): Promise<Availability> {
  const obstacle = ENGINES[name].obstacle(gpu ? 'gpu' : 'cpu', process.platform);
  if (obstacle) return unavailable(`Not available: ${obstacle}.`, 'Use the portable engine, or WSL.');
  const { choice, missing } = choiceFor({ name, gpu }, { engine: name, device: 'auto' });
  if (missing) {
    const detail = `Not installed. It needs ${RUNTIMES[missing].label}: ${describeSize(missing)}, and no root.`;
    return unavailable(detail, `${installAdvice(missing)}.`, missing);
  }
  try {
    return available((await probeDevice(choice)).detail);
  } catch (error) {
    const { message, hint } = toProblem(error);
    return unavailable(message, hint);
  }
}

/** `engine` is the finding on the engine that `auto` takes on the first card. */
function gpuFinding({ gpus, reason }: GpuSearch, engine: Availability): Availability {
  const gpu = gpus.at(0);
  if (!gpu)
    return unavailable(
      `None: ${reason}.`,
      'Training uses the CPU. A GPU needs Linux, an NVIDIA GPU and its driver.',
    );
  const outdated = outdatedDriverReason(gpu);
  if (outdated) return unavailable(`Not used: ${outdated}.`, 'Have the NVIDIA driver updated.');
  if (engine.available) return available(gpu.name);
  const why = engine.install
    ? `${RUNTIMES[engine.install].label} are not installed`
    : 'its engine cannot use it';
  return { ...engine, detail: `${gpu.name} is there, but ${why}.` };
}

export async function diagnose(): Promise<Diagnosis> {
  const search = await findGpus();
  const card = search.gpus.slice(0, 1).find((gpu) => !outdatedDriverReason(gpu)) ?? null;
  const [onGpu] = enginesFor({ engine: 'auto', device: 'auto' }, 'gpu');
  const findings = ENGINE_NAMES.map(async (name) => [
    name,
    await checkEngine(name, name === onGpu ? card : null),
  ]);
  const engines = Object.fromEntries(await Promise.all(findings)) as Diagnosis['engines'];
  const gpu = { ...gpuFinding(search, engines[onGpu]), cards: search.gpus };
  const cpu = {
    model: cpuModel(),
    cores: os.availableParallelism(),
    memory_bytes: usableMemory(),
  };
  return {
    version: appVersion(),
    workspace: workspacePath(),
    runtime_folder: runtimeRoot(),
    conda_found: hasCondaTool(),
    engines,
    devices: { cpu, gpu },
  };
}
