/** Looks at the candidates and finds a job its place: a free GPU, else Slurm, else a GPU to wait for. */
import { probeServers } from '../../servers/client.ts';
import type { Server } from '../../servers/config/server.ts';
import { fitCards, selectGpu, type Needs, type Selection } from '../../servers/pick.ts';
import type { ServerView } from '../../servers/probe/status.ts';
import { errorCode, failure, refusal } from '../../system/errors.ts';
import { serverFacts, type Visit } from '../client.ts';
import type { GpuNeeds } from '../spec/launch-spec.ts';
import { SLURM_CPUS } from '../transfer/command-file.ts';
import { eligible, type Candidates } from './candidates.ts';

const MIB = 2 ** 20;
/** For a card that does not tell its size. */
const ASSUMED_MIB = 16 * 1024;
/** A shared server is not one job's to fill. */
const MOST_CORES = 16;

export interface RemoteOptions extends Visit {
  downloadMicromamba: boolean;
}

export interface Room {
  server: Server;
  cores: number;
  /** Of the GPU, or of the machine for a job that takes none. */
  memoryBytes: number;
}

export interface Demand {
  /** Null for a job on the CPU. */
  gpu: GpuNeeds | null;
  /** The bytes that the job would take of this room. It throws `model-too-large` for one that is too small. */
  fit?: (room: Room) => Promise<number>;
}

export interface Site {
  server: Server;
  view: ServerView;
}

export interface Choice {
  /** The last that `fit` was given. */
  room: Room;
  needs: GpuNeeds | null;
  /** Every server that could take the job, in the order of the servers file. */
  sites: Site[];
}

function trySelect(views: ServerView[], { wish, terms }: Candidates, needs: Needs): Selection {
  try {
    return selectGpu(views, wish, needs);
  } catch (error) {
    if (errorCode(error) !== 'gpu-not-free' || !terms.wait) throw error;
    return { pick: null, reason: (error as Error).message };
  }
}

async function chooseCpu(sites: Site[], candidates: Candidates, demand: Demand, how: Visit): Promise<Choice> {
  const [server] = eligible(candidates)
    .filter((each) => sites.some((site) => site.server === each))
    .sort((a, b) => Number(a.slurm !== undefined) - Number(b.slurm !== undefined));
  const { cores, memoryBytes } = await serverFacts(server, how);
  const granted = server.slurm
    ? (server.slurm.cpus ?? Math.min(cores, SLURM_CPUS))
    : Math.min(cores, MOST_CORES);
  const room = { server, cores: granted, memoryBytes };
  await demand.fit?.(room);
  return { room, needs: null, sites };
}

async function chooseGpu(
  sites: Site[],
  views: ServerView[],
  candidates: Candidates,
  demand: Demand,
): Promise<Choice> {
  const { wish, terms } = candidates;
  const base = demand.gpu ?? {};
  let tooLarge: unknown;
  async function tryRoom(server: Server, mib: number | null | undefined): Promise<Choice | null> {
    const room = { server, cores: SLURM_CPUS, memoryBytes: (mib ?? ASSUMED_MIB) * MIB };
    try {
      const needs = { ...base, freeMemoryMib: Math.ceil(((await demand.fit?.(room)) ?? 0) / MIB) };
      const canTake = (site: Site) =>
        site.server === server || site.server.slurm || fitCards(site.view, needs).length > 0;
      return { room, needs, sites: sites.filter(canTake) };
    } catch (error) {
      if (errorCode(error) !== 'model-too-large' || wish.gpu !== undefined) throw error;
      tooLarge = error;
      return null;
    }
  }

  const passOver: NonNullable<Needs['passOver']> = [];
  let { pick, reason } = trySelect(views, candidates, base);
  for (; pick; { pick, reason } = trySelect(views, candidates, { ...base, passOver })) {
    const { server, view } = sites.find((site) => site.server.name === pick?.server) as Site;
    const card = view.gpus.find(({ index }) => index === pick?.gpu);
    const choice = await tryRoom(server, pick.forced ? card?.memory_total_mib : card?.memory_free_mib);
    if (choice) return choice;
    passOver.push(pick);
  }

  for (const server of eligible(candidates).filter(
    (each) => each.slurm && sites.some((site) => site.server === each),
  )) {
    const gib = server.slurm?.gpu_memory_gib;
    const choice = await tryRoom(server, gib && 1024 * gib);
    if (choice) return choice;
  }

  // Planned for the smallest card that will do, it can take whichever comes free.
  const cards = sites
    .flatMap(({ server, view }) => fitCards(view, base).map((card) => ({ server, ...card })))
    .filter(({ index }) => wish.gpu === undefined || index === wish.gpu)
    .sort((a, b) => (a.memory_total_mib ?? Infinity) - (b.memory_total_mib ?? Infinity));
  for (const { server, memory_total_mib } of cards) {
    const choice = await tryRoom(server, memory_total_mib);
    if (choice && terms.wait) return choice;
    const small = passOver.length > 0 ? ' Those that are free have too little memory.' : '';
    if (choice) throw failure('no-free-gpu', reason + small, 'Add {setting:wait} to start once one is free.');
  }
  if (tooLarge instanceof Error) throw tooLarge;
  throw failure(
    'no-gpu',
    [reason, ...sites.flatMap(({ view }) => view.error ?? []).slice(0, 1)].join(' '),
    '`anneal gpus` says more. With {setting:device=cpu}, a job takes no GPU.',
  );
}

export async function choose(candidates: Candidates, demand: Demand, how: Visit): Promise<Choice> {
  const { servers, threshold, wish, listed } = candidates;
  if (!demand.gpu && wish.gpu !== undefined)
    throw refusal(
      'bad-gpu-choice',
      'A job on the CPU takes no GPU.',
      'Leave out {setting:gpu}, or {setting:device=cpu}.',
    );
  how.emit({ status: demand.gpu ? 'Observing the GPUs' : 'Reaching the server' });
  const window = demand.gpu ? threshold : { ...threshold, observe_sec: 0 };
  const views = await probeServers(servers, window, { attended: how.attended, retry: true }, how);
  // A login node that the probe has recognised need not be marked as one.
  for (const [index, { slurm }] of views.entries()) if (slurm) servers[index].slurm ??= {};
  const allowed = eligible(candidates);
  const sites = servers
    .map((server, index) => ({ server, view: views[index] }))
    .filter(({ server, view }) => view.reachable && allowed.includes(server));

  const away = views.find(({ reachable }) => !reachable);
  if (away && (listed || sites.length === 0))
    throw refusal('unreachable', `${away.name} is unreachable. ${away.error}`, away.hint ?? '');
  if (sites.length === 0) {
    const hint =
      'Add a server on the Servers screen, or add {setting:noData} if the job needs none of that data.';
    throw refusal('data-not-ready', "No server has the lab's data.", hint);
  }
  return demand.gpu ? chooseGpu(sites, views, candidates, demand) : chooseCpu(sites, candidates, demand, how);
}

/** For a single job: where it is sent, or the servers among which the supervisor picks again if it must. */
export function serversOf({ room, needs, sites }: Choice): Server[] {
  if (!needs || room.server.slurm) return [room.server];
  return sites.flatMap(({ server }) => (server.slurm ? [] : server));
}
