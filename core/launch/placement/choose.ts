/**
 * Decides where a job runs: on free GPUs, else under Slurm, else on GPUs that it waits for. Runs, sweeps, commands and
 * the supervisor all decide here, by the ranking in servers/pick.ts.
 */
import { min } from 'd3-array';
import { probeServers } from '../../servers/client.ts';
import type { Server } from '../../servers/config/server.ts';
import { selectGpu, freeGpuSets, suitableGpus, unreachableRefusal } from '../../servers/pick.ts';
import type { ServerView } from '../../servers/probe/status.ts';
import { errorCode, failure, refusal } from '../../system/errors.ts';
import { plural } from '../../system/units.ts';
import { serverInfo, type ServerCall } from '../client.ts';
import { checkCount } from '../spec/allocation.ts';
import type { GpuNeeds, LaunchSpec } from '../spec/launch-spec.ts';
import type { AllowedGpu } from '../transfer/command-file.ts';
import { eligibleServers, type Candidates } from './candidates.ts';
import { largeEnough } from './size.ts';

const MIB = 2 ** 20;
/** For a GPU whose size is not known. */
const ASSUMED_MIB = 16 * 1024;
/** A shared server is not one job's to fill. */
const MOST_CORES = 16;
/** What a job is planned for under Slurm, unless the server's entry says. */
const SLURM_CPUS = 4;

/** What a job would have on a server. */
export interface Resources {
  server: Server;
  cores: number;
  /** Of the GPU, or of the machine for a job that takes none. */
  memoryBytes: number;
}

interface JobRequirements {
  /** Null for a job on the CPU. */
  gpu: GpuNeeds | null;
  /** More than one needs Slurm. */
  nodes?: number;
  /** The bytes that the job would take of these resources. It throws `model-too-large` if they are too few. */
  fit?: (resources: Resources) => Promise<number>;
}

export interface PlacementChoice {
  /** The last that `fit` was given. */
  resources: Resources;
  needs: GpuNeeds | null;
  /** Every server that could take the job, in the order of the servers file. */
  suitable: Server[];
  /** A server for each such job that could start now, the best first. */
  free: Server[];
}

/** The servers that answered and are allowed, in the order of the servers file. */
type Probed = Map<ServerView, Server>;

/** If the user has named GPUs, only those are. */
const isAllowed = (index: number, named: number | null | undefined, { indices }: GpuNeeds) =>
  indices?.includes(index) ?? index === (named ?? index);

/** The sets of free GPUs in the order in which to try them, and what to tell the user if there is none. */
function gpusToTry(views: ServerView[], { request, launchOptions }: Candidates, needs: GpuNeeds) {
  try {
    const { pick, reason } = selectGpu(views, request, needs);
    if (request.gpu === undefined) return { sets: freeGpuSets(views, request, needs), reason };
    const [server] = views;
    return {
      sets: [{ server, gpus: server.gpus.filter(({ index }) => isAllowed(index, request.gpu, needs)) }],
      forced: pick?.forced,
      reason,
    };
  } catch (error) {
    if (errorCode(error) !== 'gpu-not-free' || !launchOptions.wait) throw error;
    return { sets: [], reason: (error as Error).message };
  }
}

async function chooseGpu(views: ServerView[], probed: Probed, candidates: Candidates, job: JobRequirements) {
  const { request, launchOptions } = candidates;
  const base = job.gpu ?? {};
  const { count = 1 } = base;
  const serverOf = (view: ServerView) => probed.get(view) as Server;
  let tooLarge: unknown;
  async function tryGpu(server: Server, mib: number | null | undefined): Promise<PlacementChoice | null> {
    const resources = { server, cores: SLURM_CPUS, memoryBytes: (mib ?? ASSUMED_MIB) * MIB };
    try {
      const needs = { ...base, freeMemoryMib: Math.ceil(((await job.fit?.(resources)) ?? 0) / MIB) };
      const suitable = [...probed].flatMap(([view, each]) =>
        each === server || each.slurm || suitableGpus(view, needs).length >= count ? each : [],
      );
      const free = freeGpuSets(views, request, needs).map((set) => serverOf(set.server));
      return { resources, needs, suitable, free };
    } catch (error) {
      if (errorCode(error) !== 'model-too-large' || request.gpu !== undefined) throw error;
      tooLarge = error;
      return null;
    }
  }

  const { sets, forced, reason } = gpusToTry(views, candidates, base);
  for (const { server, gpus } of sets) {
    const mib = min(gpus, (gpu) => (forced ? gpu.memory_total_mib : gpu.memory_free_mib));
    const choice = await tryGpu(serverOf(server), mib);
    if (choice) return choice;
  }
  for (const server of eligibleServers(candidates).filter(
    (each) => each.slurm && [...probed.values()].includes(each),
  )) {
    const gib = server.slurm?.gpu_memory_gib;
    const choice = await tryGpu(server, gib && 1024 * gib);
    if (choice) return choice;
  }

  // Planned for the smallest GPU that will do, it can take whichever comes free.
  const bySize = [...probed]
    .flatMap(([view, server]) => suitableGpus(view, base).map((gpu) => ({ server, ...gpu })))
    .filter(({ index }) => isAllowed(index, request.gpu, base))
    .sort((a, b) => (a.memory_total_mib ?? Infinity) - (b.memory_total_mib ?? Infinity));
  for (const { server, memory_total_mib } of bySize) {
    const choice = await tryGpu(server, memory_total_mib);
    if (choice && launchOptions.wait) return choice;
    if (choice)
      throw noFreeGpu(sets.length > 0 ? 'The GPUs that are free have too little memory.' : reason, count);
  }
  if (tooLarge instanceof Error) throw tooLarge;
  const toolError = [...probed.keys()].find(({ error }) => error)?.error ?? '';
  throw noGpu(`${reason} ${toolError}`, failure);
}

export const noFreeGpu = (reason: string, count = 1) =>
  failure(
    'no-free-gpu',
    reason,
    `Use {setting:wait} to start once ${count > 1 ? `${count} are` : 'one is'} free.`,
  );

const noGpu = (reason: string, kind = refusal) =>
  kind(
    'no-gpu',
    reason.trim(),
    '{terminal:`anneal gpus`}{window:The Servers screen} says more. With {setting:device=cpu}, a job takes no GPU.',
  );

/** Probes the candidates, and chooses among them. */
export async function choosePlacement(
  candidates: Candidates,
  job: JobRequirements,
  context: ServerCall,
): Promise<PlacementChoice> {
  const { servers, launchOptions, request, listed } = candidates;
  if (!job.gpu && request.gpu !== undefined) {
    const hint = 'Leave out {setting:gpu}, or {setting:device=cpu}.';
    throw refusal('bad-gpu-choice', 'A job on the CPU takes no GPU.', hint);
  }
  checkCount('gpus', job.gpu?.count);
  checkCount('nodes', job.nodes);
  const [count, named] = [job.gpu?.count ?? 1, job.gpu?.indices?.length ?? 1];
  if (request.gpu !== undefined && named !== count) {
    const message = `{setting:gpu} names ${plural(named, 'GPU')}, and {setting:gpus} asks for ${count}.`;
    throw refusal('bad-gpu-choice', message, 'Leave one of them out.');
  }
  context.emit({ status: job.gpu ? 'Observing the GPUs' : 'Reaching the server' });
  const views = await probeServers(
    servers,
    { ...launchOptions.threshold, ...(!job.gpu && { observe_sec: 0 }) },
    context,
  );
  const allowed = eligibleServers(candidates);
  const probed: Probed = new Map();
  for (const [index, view] of views.entries()) {
    // A login node that the probe has recognised need not be marked as one.
    if (view.slurm) servers[index].slurm ??= {};
    if (view.reachable && allowed.includes(servers[index])) probed.set(view, servers[index]);
  }

  const unreachable = views.find(({ reachable }) => !reachable);
  if (unreachable && (listed || probed.size === 0)) throw unreachableRefusal(unreachable);
  if (probed.size === 0) {
    const hint =
      'Add a server on the Servers screen, or use {setting:noData} if the job needs none of that data.';
    throw refusal('data-not-ready', "No server has the lab's data.", hint);
  }
  const large = largeEnough(probed, job.gpu, job.nodes);
  if (job.gpu) {
    // One that is too small for the job is not among the reasons why it cannot start.
    const shown = views.filter((view) => large.has(view) || !probed.has(view));
    return chooseGpu(shown, large, candidates, job);
  }

  const suitable = [...large.values()];
  const preferred = allowed.filter((each) => suitable.includes(each));
  const server = preferred.find(({ slurm }) => !slurm) ?? preferred[0];
  const { cores, memoryBytes, nodeMib } = await serverInfo(server, context);
  const granted = server.slurm?.cpus ?? Math.min(cores, server.slurm ? SLURM_CPUS : MOST_CORES);
  const resources = { server, cores: granted, memoryBytes: nodeMib ? nodeMib * MIB : memoryBytes };
  await job.fit?.(resources);
  return { resources, needs: null, suitable, free: [] };
}

/** The servers of a single job's launch spec: where it is sent, or those among which `chooseResumePlacement` decides. */
export function serversOf({ resources, needs, suitable }: PlacementChoice): Server[] {
  return !needs || resources.server.slurm ? [resources.server] : suitable.filter(({ slurm }) => !slurm);
}

/** For the supervisor, as it sends a job that may go to several servers. Null while the job waits for a GPU. */
export function chooseResumePlacement({ needs, wait }: LaunchSpec, views: ServerView[]): string | null {
  const { pick, reason } = selectGpu(views, { noData: true }, needs ?? {});
  if (!pick && !wait) throw noFreeGpu(reason, needs?.count);
  return pick?.server ?? null;
}

/** The GPUs of its server that a job may take. The server reserves the best that are free as the job starts. */
export function allowedGpus({ gpu, needs, force }: LaunchSpec, view: ServerView): AllowedGpu[] {
  if (!needs) return [];
  if (force && gpu !== null) {
    const unread = { uuid: null, name: null, vendor: needs.vendor ?? 'nvidia' };
    return (needs.indices ?? [gpu]).map(
      (index) => view.gpus.find((each) => each.index === index) ?? { index, ...unread },
    );
  }
  const gpus = suitableGpus(view, needs).filter(({ index }) => isAllowed(index, gpu, needs));
  if (gpus.length === 0) throw noGpu(`${view.name} has no GPU that the job can use. ${view.error ?? ''}`);
  if (gpus.length < (needs.count ?? 1))
    throw noGpu(`${view.name} has only ${gpus.length} of the ${needs.count} GPUs that the job needs.`);
  return gpus.filter(({ vendor }) => vendor === gpus[0].vendor);
}
