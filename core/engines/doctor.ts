/** What this machine can train on, and what to do about each lack. Each engine is really opened. */
import os from 'node:os';
import { toProblem } from '../system/errors.ts';
import { appVersion, runtimeRoot, workspacePath } from '../system/paths.ts';
import { cpuModel, usableMemory } from '../system/processes.ts';
import { describeAdapter, SOFTWARE_USE } from './adapter-views.ts';
import { adapterChoice, findAdapters, LIST_AGE_MS } from './adapters.ts';
import { choiceFor, deviceFor, platformObstacle, type Candidate } from './candidates.ts';
import { failedSelfCheck, probeDevice } from './checks.ts';
import { usableAdapters } from './choose-adapter.ts';
import { outdatedDriverReason, findGpus, type Gpu, type GpuSearch } from './gpus.ts';
import { adapterVariables } from './interface/adapter-variables.ts';
import type { Adapter, AdapterSearch } from './interface/adapter.ts';
import { ENGINE_NAMES, type EngineName } from './interface/names.ts';
import { hasCondaTool } from './runtime/install.ts';
import { describeSize, installAdvice, RUNTIMES, type RuntimeVariant } from './runtime/runtime.ts';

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
    /** `cards` are NVIDIA's as its driver lists them, and `adapters` all that WebGPU finds. */
    gpu: Availability & { cards: Gpu[]; adapters: Adapter[] };
  };
}

const available = (detail: string): Availability => ({
  available: true,
  detail,
  remedy: null,
  install: null,
});

function unavailable(
  detail: string,
  remedy: string | null,
  install: RuntimeVariant | null = null,
): Availability {
  return { available: false, detail, remedy, install };
}

const AUTO = { engine: 'auto', device: 'auto' } as const;
const ON_THE_CPU = 'Training uses the CPU.';

async function checkEngine(candidate: Candidate): Promise<Availability> {
  const wanted = { ...AUTO, engine: candidate.name };
  const obstacle = platformObstacle(candidate.name, deviceFor(candidate), wanted);
  if (obstacle)
    return unavailable(
      `Not available: ${obstacle}.`,
      'Nothing needs installing: runs take WebGPU or the portable engine.',
    );
  const { choice, missing } = choiceFor(candidate, wanted);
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

/** On the adapter that `--engine webgpu` would take. */
async function checkWebGpu(search: AdapterSearch): Promise<Availability> {
  const { usable, lack } = usableAdapters(search, { ...AUTO, engine: 'webgpu' }, adapterVariables());
  if (lack) return unavailable(`Not available: ${lack.reason}.`, lack.remedy || null);
  const [adapter] = usable;
  const fault = failedSelfCheck(adapterChoice(adapter));
  if (fault)
    return unavailable(
      `${adapter.name} has failed Anneal's check. ${fault}`,
      'Update its driver. A run with {setting:engine=webgpu} checks it again.',
    );
  const finding = await checkEngine({ name: 'webgpu', gpu: null, adapter });
  if (!finding.available) return finding;
  const remedy = adapter.software ? SOFTWARE_USE : null;
  return { ...finding, detail: `${adapter.name}: ${describeAdapter(adapter)}`, remedy };
}

/** `engine` is the finding on the engine that `auto` takes on that card. */
function cardFinding(gpu: Gpu, engine: Availability): Availability {
  const outdated = outdatedDriverReason(gpu);
  if (outdated) return unavailable(`Not used: ${outdated}.`, 'Have the NVIDIA driver updated.');
  if (engine.available) return available(gpu.name);
  const why = engine.install
    ? `${RUNTIMES[engine.install].label} are not installed`
    : 'its engine cannot use it';
  return { ...engine, detail: `${gpu.name} is there, but ${why}.` };
}

/** The GPU that `auto` takes. `nvidia` is null on a platform that has no runtime for CUDA. */
function gpuFinding(
  nvidia: GpuSearch | null,
  search: AdapterSearch,
  engines: Diagnosis['engines'],
): Availability {
  const card = nvidia?.gpus.at(0);
  const withCuda = card && cardFinding(card, engines.xla);
  if (withCuda?.available || withCuda?.install) return withCuda;
  const { usable, lack } = usableAdapters(search, AUTO, adapterVariables());
  if (!lack && engines.webgpu.available) {
    const remedy = withCuda ? `CUDA would be faster. ${withCuda.detail} ${withCuda.remedy}` : null;
    return { ...available(`${usable[0].name}, through WebGPU`), remedy };
  }
  if (withCuda) return withCuda;
  if (!lack)
    return unavailable(`${usable[0].name} is there, but the WebGPU engine cannot use it.`, ON_THE_CPU);
  const reasons = [nvidia?.reason, lack.reason].filter(Boolean).join(', and ');
  // The WebGPU engine's row has it already if that has no adapter either.
  const remedy = lack.remedy === engines.webgpu.remedy ? '' : lack.remedy;
  return unavailable(`None: ${reasons}.`, `${ON_THE_CPU} ${remedy}`.trim());
}

export async function diagnose(): Promise<Diagnosis> {
  const [cards, search] = await Promise.all([findGpus(), findAdapters(LIST_AGE_MS.fresh)]);
  const nvidia = platformObstacle('xla', 'gpu', AUTO) ? null : cards;
  const card = nvidia?.gpus.slice(0, 1).find((gpu) => !outdatedDriverReason(gpu)) ?? null;
  const findings = ENGINE_NAMES.map(async (name) => [
    name,
    await (name === 'webgpu'
      ? checkWebGpu(search)
      : checkEngine({ name, gpu: name === 'xla' ? card : null })),
  ]);
  const engines = Object.fromEntries(await Promise.all(findings)) as Diagnosis['engines'];
  const gpu = { ...gpuFinding(nvidia, search, engines), cards: cards.gpus, adapters: search.adapters };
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
