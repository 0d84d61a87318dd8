/** The engines and devices that a request may get on this machine, in the order in which they are tried. */
import { refusal, type AnnealError } from '../system/errors.ts';
import { adapterChoice, findAdapters } from './adapters.ts';
import { failedSelfCheck } from './checks.ts';
import { usableAdapters } from './choose-adapter.ts';
import { findGpus, outdatedDriverReason, type Gpu } from './gpus.ts';
import { adapterVariables } from './interface/adapter-variables.ts';
import type { Adapter, AdapterLack } from './interface/adapter.ts';
import type { EngineChoice } from './interface/choice.ts';
import type { Device, EngineName, EngineRequest } from './interface/names.ts';
import { ENGINES, enginesFor } from './registry.ts';
import {
  installedRuntime,
  installObstacle,
  noNativeRuntime,
  RUNTIMES,
  type RuntimeVariant,
} from './runtime/runtime.ts';

/** An engine on the CPU, on that NVIDIA card, or on that WebGPU adapter. */
export interface Candidate {
  name: EngineName;
  gpu: Gpu | null;
  adapter?: Adapter;
}

export const deviceFor = ({ gpu, adapter }: Candidate): Device =>
  gpu || (adapter && !adapter.software) ? 'gpu' : 'cpu';

/** `missing` is the runtime that has to be installed first, and is then the choice's. */
export function choiceFor(
  candidate: Candidate,
  wanted: EngineRequest,
): { choice: EngineChoice; missing: RuntimeVariant | null } {
  const { name, gpu, adapter } = candidate;
  if (adapter) return { choice: adapterChoice(adapter), missing: null };
  const plugin = ENGINES[name].plugin?.(deviceFor(candidate), wanted);
  const variant = plugin ? null : ENGINES[name].runtime(deviceFor(candidate));
  const installed = variant && installedRuntime(variant);
  const runtime = variant && (installed ?? RUNTIMES[variant].name);
  const choice = { name, runtime, ...(plugin && { plugin }), gpu: gpu && { uuid: gpu.uuid, name: gpu.name } };
  return { choice, missing: installed ? null : variant };
}

/** Why this platform can never have the runtime that the engine needs there, if so. */
export function platformObstacle(name: EngineName, device: Device, wanted: EngineRequest): string | null {
  const variant = ENGINES[name].plugin?.(device, wanted) ? null : ENGINES[name].runtime(device);
  return variant && !installedRuntime(variant) ? installObstacle(variant) : null;
}

/** What was looked for on the way, and not taken. */
export interface PassedOver {
  /** On devices that are there. */
  notes: string[];
  /** On what the machine itself lacks, which the user need hear only once. */
  notices: string[];
}

type Found = ({ candidate: Candidate } | { lack: AdapterLack }) & { note?: string; notice?: string };

async function nvidiaCard(request: EngineRequest, wanted: EngineRequest): Promise<Found | null> {
  const [name] = enginesFor(request, 'gpu');
  const obstacle = ENGINES[name].obstacle('gpu') ?? platformObstacle(name, 'gpu', wanted);
  if (obstacle && request.engine === 'auto') return null;
  if (obstacle) return { lack: { reason: obstacle, remedy: 'Leave out {setting:engine}.' } };
  const { gpus, reason } = await findGpus();
  if (reason) return { lack: { reason, remedy: '' } };
  const outdated = outdatedDriverReason(gpus[0]);
  if (!outdated) return { candidate: { name, gpu: gpus[0] } };
  const lack = { reason: outdated, remedy: 'Have the driver updated.' };
  return { lack, note: `The GPU is not used with CUDA: ${outdated}.` };
}

async function webGpuAdapter(request: EngineRequest, maxAgeMs: number): Promise<Found> {
  const search = await findAdapters(maxAgeMs);
  const { usable, lack, note: hidden } = usableAdapters(search, request, adapterVariables());
  if (lack)
    return {
      lack,
      note: hidden,
      ...(search.fault && { notice: `WebGPU is not used: ${lack.reason}. ${lack.remedy}`.trim() }),
    };
  const [adapter] = usable;
  const isAuto = request.engine === 'auto' && request.device === 'auto';
  const fault = isAuto && failedSelfCheck(adapterChoice(adapter));
  if (!fault) return { candidate: { name: 'webgpu', gpu: null, adapter }, note: hidden };
  const note = `The ${adapter.name} is not used, since it has failed Anneal's check. ${fault} {setting:engine=webgpu} checks it again.`;
  return { lack: { reason: fault, remedy: '' }, note };
}

function noDevice({ engine, device }: EngineRequest, lacks: AdapterLack[]): AnnealError {
  const reasons = lacks.map(({ reason }) => reason).join(', and ');
  const remedies = lacks.map(({ remedy }) => remedy).filter(Boolean);
  const hint = (last: string) =>
    [...remedies, remedies.length > 0 ? `Otherwise use ${last}.` : `Use ${last}.`].join(' ');
  if (device !== 'gpu')
    return refusal('no-gpu', `The WebGPU engine cannot be used: ${reasons}.`, hint('{setting:engine=auto}'));
  const otherwise =
    engine === 'webgpu' ? '{setting:engine=auto} with {setting:device=cpu}' : '{setting:device=cpu}';
  return refusal('no-gpu', `You asked for a GPU, and none can be used: ${reasons}.`, hint(otherwise));
}

/**
 * It yields at least one, or refuses. A device is looked for only once those before it have been passed over, so a run
 * that gets CUDA never loads Dawn. `request` is `wanted` with the workspace's preference.
 */
export async function* candidatesFor(
  request: EngineRequest,
  wanted: EngineRequest,
  adapterAgeMs: number,
  passedOver: PassedOver,
): AsyncGenerator<Candidate> {
  const { engine, device, xla } = request;
  const mayHaveAdapter = engine === 'webgpu' || (engine === 'auto' && device !== 'cpu' && xla !== 'on');
  const searches = [
    ...(device !== 'cpu' && engine !== 'webgpu' ? [() => nvidiaCard(request, wanted)] : []),
    ...(mayHaveAdapter ? [() => webGpuAdapter(request, adapterAgeMs)] : []),
  ];
  const lacks: AdapterLack[] = [];
  let hasYielded = false;
  for (const search of searches) {
    const found = await search();
    if (found?.note) passedOver.notes.push(found.note);
    if (found?.notice) passedOver.notices.push(found.notice);
    if (found && 'lack' in found) lacks.push(found.lack);
    else if (found) {
      hasYielded = true;
      yield found.candidate;
    }
  }
  if (device === 'gpu' || engine === 'webgpu') {
    if (hasYielded) return;
    const noXla = { reason: 'XLA needs Linux and an NVIDIA GPU', remedy: 'Leave out {setting:xla}.' };
    throw noDevice(request, lacks.length > 0 ? lacks : [noXla]);
  }
  for (const name of enginesFor(request, 'cpu')) {
    const obstacle = platformObstacle(name, 'cpu', wanted);
    if (!obstacle) yield { name, gpu: null };
    else if (engine === 'auto')
      passedOver.notices.push(
        `This machine can have no native runtime: ${obstacle}. On its CPU, runs use the portable engine, which is slower.`,
      );
    else if (!hasYielded) throw noNativeRuntime(obstacle);
  }
}
