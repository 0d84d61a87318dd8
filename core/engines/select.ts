/** From what the user asked for to an engine and a device, saying why whenever they get less. */
import os from 'node:os';
import { readPreferences } from '../preferences/store.ts';
import { AnnealError, refusal } from '../system/errors.ts';
import { usableMemory } from '../system/processes.ts';
import { adapterChoice, cardOf, LIST_AGE_MS } from './adapters.ts';
import { candidatesFor, choiceFor, deviceFor, type Candidate, type PassedOver } from './candidates.ts';
import { PASSED_SELF_CHECK, cachedProbe, cachedResult, probeDevice, storeResult } from './checks.ts';
import { hardwareFor, type Hardware } from './choose-layout.ts';
import type { Gpu } from './gpus.ts';
import type { Adapter } from './interface/adapter.ts';
import { deviceOf, PORTABLE, type EngineChoice } from './interface/choice.ts';
import type { EngineRequest } from './interface/names.ts';
import { hasCondaTool, installRuntime, type InstallOptions } from './runtime/install.ts';
import {
  describeSize,
  hasTensorFlow,
  installAdvice,
  installObstacle,
  isInstalled,
  lacksOnlyKernels,
  RUNTIMES,
  variantOf,
  type RuntimeVariant,
} from './runtime/runtime.ts';

/** What a run would get, found without installing anything. */
export interface EnginePreview {
  hardware: Hardware;
  /** The NVIDIA card of XLA or TensorFlow. */
  gpu: Gpu | null;
  /** That of the WebGPU engine. */
  adapter?: Adapter;
  /** The runtime is installed when the run starts. */
  needsInstall: boolean;
  /** What that is, and how large. */
  install: { label: string; size: string } | null;
  /** That install can only go ahead if the user agrees to a download of micromamba. */
  needsMicromamba: boolean;
  /** Why a faster choice is passed over. */
  notes: string[];
}

/** The topic under which a workspace remembers that its user has had a notice on this machine. */
const told = (notice: string) => ['told', notice];

/** WebGPU does not tell a GPU's memory. The machine's stands for it, which is right where the two are one. */
const hardwareOf = (candidate: Candidate): Hardware =>
  hardwareFor(
    candidate.name,
    deviceFor(candidate),
    os.availableParallelism(),
    candidate.gpu?.totalBytes ?? usableMemory(),
  );

/** The workspace's setting decides what `auto` means, unless the request itself says otherwise. */
function preferred(request: EngineRequest): EngineRequest {
  const { compute } = readPreferences();
  const { engine, device } = request;
  if (compute === 'portable' && engine === 'auto' && device !== 'gpu') return { ...request, engine: compute };
  const takesCpu = compute === 'cpu' && device === 'auto' && engine !== 'webgpu';
  return takesCpu ? { ...request, device: compute } : request;
}

function search(wanted: EngineRequest, adapterAgeMs: number) {
  const passedOver: PassedOver = { notes: [], notices: [] };
  return { candidates: candidatesFor(preferred(wanted), wanted, adapterAgeMs, passedOver), passedOver };
}

function notesOn({ adapter }: Candidate, { notes, notices }: PassedOver): string[] {
  const all = [...notes, ...notices.filter((notice) => !cachedResult(PORTABLE, told(notice)))];
  if (adapter?.software)
    all.push(
      `${adapter.name} is a software adapter: it computes on the CPU, far more slowly than the other engines.`,
    );
  return all;
}

export async function previewEngine(wanted: EngineRequest): Promise<EnginePreview> {
  // A refusal must not rest on an old list.
  const isDemanded = wanted.engine === 'webgpu' || wanted.device === 'gpu';
  const first = async (adapterAgeMs: number) => {
    const { candidates, passedOver } = search(wanted, adapterAgeMs);
    return { expected: (await candidates.next()).value as Candidate, passedOver };
  };
  const { expected, passedOver } = await first(LIST_AGE_MS.forecast).catch((error: unknown) => {
    if (!isDemanded) throw error;
    return first(LIST_AGE_MS.fresh);
  });
  const { missing } = choiceFor(expected, wanted);
  const isUpdate = missing !== null && lacksOnlyKernels(RUNTIMES[missing].name);
  return {
    hardware: hardwareOf(expected),
    gpu: expected.gpu,
    ...(expected.adapter && { adapter: expected.adapter }),
    needsInstall: missing !== null,
    install: missing && {
      label: RUNTIMES[missing].label,
      size: isUpdate ? 'only new kernels, with nothing to download' : describeSize(missing),
    },
    needsMicromamba: missing !== null && !isUpdate && !hasCondaTool(),
    notes: notesOn(expected, passedOver),
  };
}

function fallbackNote({ gpu, adapter }: Candidate, next: Candidate, { message, hint }: AnnealError): string {
  const card = (gpu ?? adapter)?.name;
  const outcome = !card
    ? `This run uses the ${next.name} engine, which is far slower.`
    : next.adapter
      ? `The ${card} is not used with CUDA, so this run uses WebGPU, which is slower.`
      : `The ${card} is not used.`;
  return `${outcome} ${message} ${hint}`.trim();
}

/**
 * Installs what is needed. `auto` falls back from CUDA to WebGPU to the CPU to the portable engine, with a note each.
 * `checkAdapter` fails for one that `auto` should pass over.
 */
export async function selectEngine(
  wanted: EngineRequest,
  install: InstallOptions,
  checkAdapter: (choice: EngineChoice) => Promise<void>,
): Promise<{ choice: EngineChoice; hardware: Hardware; notes: string[] }> {
  const { candidates, passedOver } = search(wanted, LIST_AGE_MS.fresh);
  async function prepare(candidate: Candidate): Promise<EngineChoice> {
    const { adapter } = candidate;
    const { choice, missing } = choiceFor(candidate, wanted);
    if (missing) await installRuntime(missing, install);
    // The user is still there to be told, which they may not be when the run's turn comes.
    // An adapter opens in a moment, so it is tried each time.
    if (choice.gpu ?? choice.plugin ?? adapter)
      await (adapter ? probeDevice : cachedProbe)(choice).catch(asRefusal);
    if (!adapter) return choice;
    if (wanted.engine === 'auto' && wanted.device === 'auto') await checkAdapter(choice);
    return adapterChoice(adapter, await cardOf(adapter));
  }

  let failed: { candidate: Candidate; error: AnnealError } | undefined;
  for await (const candidate of candidates) {
    if (failed) passedOver.notes.push(fallbackNote(failed.candidate, candidate, failed.error));
    try {
      const choice = await prepare(candidate);
      const notes = notesOn(candidate, passedOver);
      for (const notice of passedOver.notices) storeResult(PORTABLE, told(notice), true);
      return { choice, hardware: hardwareOf(candidate), notes };
    } catch (error) {
      if (!(error instanceof AnnealError) || error.code === 'cancelled') throw error;
      failed = { candidate, error };
    }
  }
  throw failed?.error as AnnealError;
}

function asRefusal(error: unknown): never {
  throw error instanceof AnnealError ? refusal(error.code, error.message, error.hint) : error;
}

/** Installs a stored job's runtime if this machine lacks it. */
export async function ensureRuntime(choice: EngineChoice, install: InstallOptions): Promise<void> {
  const { runtime } = choice;
  if (!runtime || isInstalled(runtime) || (deviceOf(choice) === 'cpu' && hasTensorFlow(runtime))) return;
  const obstacle = installObstacle(variantOf(runtime));
  if (obstacle)
    throw refusal(
      'unsupported-platform',
      `This run began on the ${choice.name} engine, which this machine cannot have: ${obstacle}.`,
      'Go on from its checkpoint with {setting:initFrom}.',
    );
  await installRuntime(variantOf(runtime), install);
}

/**
 * For sampling and evaluation, which install nothing. They have no self-check, so a GPU that was not asked for is
 * taken only once it has passed a run's.
 */
export async function inferenceChoice(wanted: EngineRequest): Promise<EngineChoice> {
  const isDemanded = wanted.device === 'gpu' || wanted.engine === 'webgpu';
  async function firstUsable(adapterAgeMs: number): Promise<EngineChoice> {
    let lacking: RuntimeVariant = 'cpu';
    for await (const candidate of search(wanted, adapterAgeMs).candidates) {
      const { choice, missing } = choiceFor(candidate, wanted);
      if (missing) lacking = missing;
      else if (!choice.gpu || isDemanded || cachedResult(choice, PASSED_SELF_CHECK)) return choice;
    }
    throw refusal(
      'no-runtime',
      `The runtime with ${RUNTIMES[lacking].label} is not installed.`,
      `${installAdvice(lacking)}, or use ${lacking === 'cpu' ? '{setting:engine=portable}' : '{setting:device=cpu}'}.`,
    );
  }
  // An old list is enough to pass an adapter over, but not to take one, which may have been unplugged.
  const expected = isDemanded ? null : await firstUsable(LIST_AGE_MS.forecast);
  return expected && !expected.adapter ? expected : firstUsable(LIST_AGE_MS.recent);
}
