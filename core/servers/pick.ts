/**
 * Picks GPUs: unused before shared across all servers, then by the server's priority, then by index. Several are on one
 * server, and of one model if they can be.
 */
import { refusal } from '../system/errors.ts';
import { formatList } from '../system/units.ts';
import { findServer } from './config/names.ts';
import { formatMib, type GpuState, type GpuView, type ServerView, type Vendor } from './probe/status.ts';

/** What the user asked for. */
export interface GpuRequest {
  server?: string;
  gpu?: number;
  /** Takes the named GPU although it is busy or unknown. */
  force?: boolean;
  /** The job needs none of the lab's data, so any server may take it. */
  noData?: boolean;
}

/** What the job cannot do without. */
export interface GpuRequirements {
  vendor?: Vendor;
  freeMemoryMib?: number;
  /** The oldest NVIDIA driver that will do. */
  driver?: number;
  /** One if absent. */
  count?: number;
  /** The cards that the user named, if several. */
  indices?: number[];
}

export interface Picked {
  server: string;
  gpu: number;
  state: GpuState;
  /** Null only for a forced pick on a server whose cards could not be read. */
  uuid: string | null;
  forced: boolean;
}

export interface Selection {
  pick: Picked | null;
  /** Why there is no pick, or what to know about this one. */
  reason: string;
}

const FREE_STATES: GpuState[] = ['unused', 'shared'];
const VENDOR_NAMES = { nvidia: 'NVIDIA', amd: 'AMD' };

/** The servers that a request names, or else all. It makes every check that needs no probe. */
export function requestedServers<Each extends Pick<ServerView, 'name' | 'data_ready'>>(
  servers: Each[],
  request: GpuRequest,
): Each[] {
  const { server, gpu, force, noData } = request;
  const bad = (message: string, hint: string) => refusal('bad-gpu-choice', message, hint);
  if (gpu !== undefined && server === undefined)
    throw bad('{setting:gpu} does not say on which server.', 'Name one with {setting:server}.');
  if (force && gpu === undefined)
    throw bad(
      '{terminal:{setting:force}}{window:Taking a busy GPU} applies only to a GPU that you name.',
      'Name one with {setting:gpu}.',
    );
  if (gpu !== undefined && !(Number.isInteger(gpu) && gpu >= 0))
    throw bad('{setting:gpu} must be the index of one GPU.', 'GPUs are numbered 0, 1, 2 and so on.');
  if (server === undefined) return servers;
  const named = findServer(servers, server);
  if (!named.data_ready && !noData) {
    throw refusal(
      'data-not-ready',
      `The lab's data is not on ${named.name} ("data_ready" is false).`,
      'Use {setting:noData} if the job needs none of it, or choose another server.',
    );
  }
  return [named];
}

/** What rules a GPU out even when it is forced. */
function whyUnsuitable(
  server: ServerView,
  gpu: GpuView,
  { vendor, driver = 0 }: GpuRequirements,
): string | null {
  if (gpu.slices) return 'is split into MIG slices, and cannot be taken whole';
  if (vendor && gpu.vendor !== vendor) return `is not the ${VENDOR_NAMES[vendor]} GPU that the job needs`;
  if (parseInt(server.nvidia_driver ?? '') < driver)
    return `has the driver ${server.nvidia_driver}, and the job needs ${driver} or newer`;
  return null;
}

/** The GPUs that could take the job once they are free. */
export function suitableGpus(server: ServerView, needs: GpuRequirements): GpuView[] {
  const isLargeEnough = (gpu: GpuView) => (gpu.memory_total_mib ?? Infinity) >= (needs.freeMemoryMib ?? 0);
  return server.gpus.filter((gpu) => !gpu.lost && !whyUnsuitable(server, gpu, needs) && isLargeEnough(gpu));
}

function whyUnavailable(gpu: GpuView, { freeMemoryMib = 0 }: GpuRequirements): string | null {
  if (!FREE_STATES.includes(gpu.state)) return `is ${gpu.state}: ${gpu.reason}`;
  if ((gpu.memory_free_mib ?? Infinity) >= freeMemoryMib) return null;
  return `has ${formatMib(gpu.memory_free_mib)} free, and the job needs ${formatMib(freeMemoryMib)}`;
}

function toPick({ name }: ServerView, { index, state, uuid }: GpuView, forced = false): Picked {
  return { server: name, gpu: index, state, uuid, forced };
}

function selectNamed(server: ServerView, index: number, force: boolean, needs: GpuRequirements): Selection {
  const subject = `GPU ${index} of ${server.name}`;
  const hint = 'Someone may be using it. Choose another{terminal:, or add {setting:force}}.';
  const taken = (why: string) => refusal('gpu-not-free', `${subject} ${why.replace(/\.?$/, '.')}`, hint);
  if (server.slurm)
    throw refusal('no-such-gpu', `On ${server.name}, Slurm chooses the GPU.`, 'Leave out {setting:gpu}.');
  const gpu = server.gpus.find((each) => each.index === index);
  if (!gpu && server.error !== null) {
    if (!force) throw taken(`is unknown: ${server.error}`);
    const pick: Picked = { server: server.name, gpu: index, state: 'unknown', uuid: null, forced: true };
    return { pick, reason: server.error };
  }
  if (!gpu) {
    const indices = server.gpus.map((each) => each.index).join(', ');
    throw refusal('no-such-gpu', `${server.name} has no GPU ${index}.`, `Its GPUs are: ${indices}.`);
  }
  const unsuitable = whyUnsuitable(server, gpu, needs);
  if (unsuitable) throw refusal('gpu-unfit', `${subject} ${unsuitable}.`, 'Choose another.');
  const unavailable = whyUnavailable(gpu, needs);
  if (unavailable && !force) throw taken(unavailable);
  return { pick: toPick(server, gpu, unavailable !== null), reason: gpu.reason };
}

function whySkipped(server: ServerView, { noData }: GpuRequest): string | null {
  if (!server.reachable) return 'is unreachable';
  if (!server.data_ready && !noData) return "lacks the lab's data";
  if (server.slurm) return 'leaves the choice to Slurm';
  if (server.gpus.length === 0) return 'shows no GPU';
  // With a card gone, CUDA's numbers may no longer be the driver's.
  return server.gpus.some(({ lost }) => lost) ? 'has lost a GPU' : null;
}

/** The GPUs that could take the job now, the best first. Between equal priorities, the order of `servers` decides. */
export function freeGpus(servers: ServerView[], request: GpuRequest, needs: GpuRequirements) {
  return servers
    .filter((server) => !whySkipped(server, request))
    .sort((a, b) => a.priority - b.priority)
    .flatMap((server) => server.gpus.toSorted((a, b) => a.index - b.index).map((gpu) => ({ server, gpu })))
    .filter(({ server, gpu }) => !whyUnsuitable(server, gpu, needs) && !whyUnavailable(gpu, needs))
    .sort((a, b) => FREE_STATES.indexOf(a.gpu.state) - FREE_STATES.indexOf(b.gpu.state));
}

/** The best `count` of one server's free GPUs, which come best first. resources/server/reserve-gpu.sh chooses alike. */
function bestSet(free: GpuView[], count: number): GpuView[] {
  const byModel = (gpus: GpuView[]) => gpus.map(({ name }) => gpus.filter((gpu) => gpu.name === name));
  const unused = free.filter(({ state }) => state === 'unused');
  const groups = [...byModel(unused), ...byModel(free), free];
  return groups.find(({ length }) => length >= count)?.slice(0, count) ?? [];
}

/** The GPUs for each job with these needs that could start now, the best first. No two sets share a GPU. */
export function freeGpuSets(servers: ServerView[], request: GpuRequest, needs: GpuRequirements) {
  const { count = 1 } = needs;
  const sets: { server: ServerView; gpus: GpuView[] }[] = [];
  for (const server of servers.toSorted((a, b) => a.priority - b.priority)) {
    let free = freeGpus([server], request, needs).map(({ gpu }) => gpu);
    while (free.length >= count) {
      const gpus = bestSet(free, count);
      sets.push({ server, gpus: gpus.toSorted((a, b) => a.index - b.index) });
      free = free.filter((gpu) => !gpus.includes(gpu));
    }
  }
  const rank = (gpus: GpuView[]) =>
    (gpus.some(({ name }) => name !== gpus[0].name) ? 2 : 0) +
    (gpus.some(({ state }) => state === 'shared') ? 1 : 0);
  return sets.sort((a, b) => rank(a.gpus) - rank(b.gpus));
}

export const unreachableRefusal = ({ name, error, hint }: ServerView): Error =>
  refusal('unreachable', `${name} is unreachable. ${error}`, hint ?? '');

/** The GPU that the request names, or else the best free one. Of several, the pick is the first. */
export function selectGpu(
  views: ServerView[],
  request: GpuRequest = {},
  needs: GpuRequirements = {},
): Selection {
  const servers = requestedServers(views, request);
  if (request.server !== undefined && !servers[0].reachable) throw unreachableRefusal(servers[0]);
  if (request.gpu !== undefined) {
    const indices = needs.indices ?? [request.gpu];
    // A GPU that will never do is reported before one that is only busy, for which a job might wait.
    for (const index of indices) selectNamed(servers[0], index, true, needs);
    return indices.map((index) => selectNamed(servers[0], index, request.force ?? false, needs))[0];
  }
  const best = freeGpuSets(servers, request, needs).at(0);
  if (best) return { pick: toPick(best.server, best.gpus[0]), reason: best.gpus[0].reason };

  if ((needs.count ?? 1) > 1) {
    const counts = servers.map((server) => {
      const free = `has ${freeGpus([server], request, needs).length} of ${server.gpus.length} free`;
      return `${server.name} ${whySkipped(server, request) ?? free}`;
    });
    return { pick: null, reason: `No server has ${needs.count} free GPUs: ${formatList(counts)}.` };
  }
  const causes = servers.map((server) => {
    const skipped = whySkipped(server, request);
    const free = server.gpus.find(({ state }) => FREE_STATES.includes(state));
    if (skipped || !free) return `${server.name} ${skipped ?? 'has none free'}`;
    return `GPU ${free.index} of ${server.name} ${whyUnsuitable(server, free, needs) ?? whyUnavailable(free, needs)}`;
  });
  return { pick: null, reason: `No GPU can be picked: ${formatList(causes) || 'there are no servers'}.` };
}
