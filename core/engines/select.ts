/** From what the user asked for to an engine and a device, saying why whenever they get less. */
import os from 'node:os';
import { readPreferences } from '../preferences/store.ts';
import { AnnealError, refusal } from '../system/errors.ts';
import { usableMemory } from '../system/processes.ts';
import { PASSED_SELF_CHECK, cachedProbe, cachedResult } from './checks.ts';
import { hardwareFor, type Hardware } from './choose-layout.ts';
import { outdatedDriverReason, findGpus, type Gpu } from './gpus.ts';
import { deviceOf, type EngineChoice } from './interface/choice.ts';
import type { Device, EngineName, EngineRequest } from './interface/names.ts';
import { ENGINES, enginesFor } from './registry.ts';
import { hasCondaTool, installRuntime, type InstallOptions } from './runtime/install.ts';
import {
  describeSize,
  hasTensorFlow,
  installAdvice,
  installedRuntime,
  isInstalled,
  lacksOnlyKernels,
  RUNTIMES,
  variantOf,
  type RuntimeVariant,
} from './runtime/runtime.ts';

/** What a run would get, found without installing anything. */
export interface EnginePreview {
  hardware: Hardware;
  gpu: Gpu | null;
  /** The runtime is installed when the run starts. */
  needsInstall: boolean;
  /** What that is, and how large. */
  install: { label: string; size: string } | null;
  /** That install can only go ahead if the user agrees to a download of micromamba. */
  needsMicromamba: boolean;
  /** Why a card that is there is passed over. */
  notes: string[];
}

/** An engine on the CPU, or on that card. */
interface Candidate {
  name: EngineName;
  gpu: Gpu | null;
}

const deviceFor = ({ gpu }: Candidate): Device => (gpu ? 'gpu' : 'cpu');

const hardwareOf = (candidate: Candidate): Hardware =>
  hardwareFor(
    candidate.name,
    deviceFor(candidate),
    os.availableParallelism(),
    candidate.gpu?.totalBytes ?? usableMemory(),
  );

function noGpu(
  reason: string,
  hint = 'Use {setting:device=cpu}, or a machine with an NVIDIA GPU.',
): AnnealError {
  return refusal('no-gpu', `You asked for a GPU, and none can be used: ${reason}.`, hint);
}

/** The workspace's setting decides what `auto` means, unless the request itself says otherwise. */
function preferred(request: EngineRequest): EngineRequest {
  const { compute } = readPreferences();
  const { engine, device } = request;
  if (compute === 'portable' && engine === 'auto' && device !== 'gpu') return { ...request, engine: compute };
  return compute === 'cpu' && device === 'auto' ? { ...request, device: compute } : request;
}

/** The card with the most free memory, if the request may have one. */
async function bestGpu(request: EngineRequest): Promise<{ gpu: Gpu | null; notes: string[] }> {
  if (request.device === 'cpu') return { gpu: null, notes: [] };
  const obstacle = ENGINES[enginesFor(request, 'gpu')[0]].obstacle('gpu', process.platform);
  const { gpus, reason } = obstacle ? { gpus: [], reason: obstacle } : await findGpus();
  if (reason && request.device === 'gpu') throw noGpu(reason);
  const gpu = gpus.at(0) ?? null;
  const outdated = gpu && outdatedDriverReason(gpu);
  if (!outdated) return { gpu, notes: [] };
  if (request.device === 'gpu')
    throw noGpu(outdated, 'Have the driver updated, or use {setting:device=cpu}.');
  return { gpu: null, notes: [`The GPU is not used: ${outdated}.`] };
}

/** In the order in which they are tried. */
function candidatesFor(request: EngineRequest, gpu: Gpu | null): Candidate[] {
  const onGpu = gpu ? enginesFor(request, 'gpu').map((name) => ({ name, gpu })) : [];
  const onCpu =
    request.device === 'gpu' ? [] : enginesFor(request, 'cpu').map((name) => ({ name, gpu: null }));
  return [...onGpu, ...onCpu];
}

/** `missing` is the runtime that has to be installed first, and is then the choice's. */
export function choiceFor(
  candidate: Candidate,
  wanted: EngineRequest,
): { choice: EngineChoice; missing: RuntimeVariant | null } {
  const { name, gpu } = candidate;
  const plugin = ENGINES[name].plugin?.(deviceFor(candidate), wanted);
  const variant = plugin ? null : ENGINES[name].runtime(deviceFor(candidate));
  const installed = variant && installedRuntime(variant);
  const runtime = variant && (installed ?? RUNTIMES[variant].name);
  const choice = { name, runtime, ...(plugin && { plugin }), gpu: gpu && { uuid: gpu.uuid, name: gpu.name } };
  return { choice, missing: installed ? null : variant };
}

export async function previewEngine(wanted: EngineRequest): Promise<EnginePreview> {
  const request = preferred(wanted);
  const { gpu, notes } = await bestGpu(request);
  const candidates = candidatesFor(request, gpu);
  const expected =
    candidates.find((each) => !ENGINES[each.name].obstacle(deviceFor(each), process.platform)) ??
    candidates[0];
  const { missing } = choiceFor(expected, wanted);
  const isUpdate = missing !== null && lacksOnlyKernels(RUNTIMES[missing].name);
  return {
    hardware: hardwareOf(expected),
    gpu,
    needsInstall: missing !== null,
    install: missing && {
      label: RUNTIMES[missing].label,
      size: isUpdate ? 'only new kernels, with nothing to download' : describeSize(missing),
    },
    needsMicromamba: missing !== null && !isUpdate && !hasCondaTool(),
    notes,
  };
}

/** Installs what is needed. `auto` falls back from the GPU to the CPU to the portable engine, with a note each. */
export async function selectEngine(
  wanted: EngineRequest,
  forecast: EnginePreview,
  install: InstallOptions,
): Promise<{ choice: EngineChoice; hardware: Hardware; notes: string[] }> {
  const candidates = candidatesFor(preferred(wanted), forecast.gpu);
  const notes = [...forecast.notes];
  async function prepare(candidate: Candidate) {
    const { choice, missing } = choiceFor(candidate, wanted);
    if (missing) await installRuntime(missing, install);
    // The user is still there to be told, which they may not be when the run's turn comes.
    if (choice.gpu ?? choice.plugin) await cachedProbe(choice).catch(asRefusal);
    return { choice, hardware: hardwareOf(candidate), notes };
  }

  for (const [index, candidate] of candidates.slice(0, -1).entries()) {
    try {
      return await prepare(candidate);
    } catch (error) {
      if (!(error instanceof AnnealError) || error.code === 'cancelled') throw error;
      const outcome = candidate.gpu
        ? `The ${candidate.gpu.name} is not used.`
        : `This run uses the ${candidates[index + 1].name} engine, which is far slower.`;
      notes.push(`${outcome} ${error.message} ${error.hint}`);
    }
  }
  return prepare(candidates[candidates.length - 1]);
}

function asRefusal(error: unknown): never {
  throw error instanceof AnnealError ? refusal(error.code, error.message, error.hint) : error;
}

/** Installs a stored job's runtime if this machine lacks it. */
export async function ensureRuntime(choice: EngineChoice, install: InstallOptions): Promise<void> {
  const { runtime } = choice;
  if (!runtime || isInstalled(runtime) || (deviceOf(choice) === 'cpu' && hasTensorFlow(runtime))) return;
  await installRuntime(variantOf(runtime), install);
}

/**
 * For sampling and evaluation, which install nothing. They have no self-check, so a card that was not asked for is
 * taken only once it has passed a run's.
 */
export async function inferenceChoice(wanted: EngineRequest): Promise<EngineChoice> {
  const request = preferred(wanted);
  const { gpu } = await bestGpu(request);
  const found = candidatesFor(request, gpu).map((candidate) => choiceFor(candidate, wanted));
  const usable = found.find(
    ({ choice, missing }) =>
      !missing && (!choice.gpu || request.device === 'gpu' || cachedResult(choice, PASSED_SELF_CHECK)),
  );
  if (usable) return usable.choice;
  const variant = found[found.length - 1].missing as RuntimeVariant;
  throw refusal(
    'no-runtime',
    `The runtime with ${RUNTIMES[variant].label} is not installed.`,
    `${installAdvice(variant)}, or use ${variant === 'cpu' ? '{setting:engine=portable}' : '{setting:device=cpu}'}.`,
  );
}
