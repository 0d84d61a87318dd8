/** Which GPU a job gets: unused before shared across all servers, then by priority, then by index. Pure. */
import { refusal } from '../system/errors.ts';
import { abridge } from '../system/units.ts';
import { formatMib, type GpuState, type GpuView, type ServerView, type Vendor } from './probe/status.ts';

/** What the user asked for. */
export interface Wish {
  server?: string;
  gpu?: number;
  /** Takes the named GPU although it is busy or unknown. */
  force?: boolean;
  /** The job needs none of the lab's data, so any server may take it. */
  noData?: boolean;
}

/** What the job cannot do without. */
export interface Needs {
  vendor?: Vendor;
  freeMemoryMib?: number;
  /** The oldest NVIDIA driver that will do. */
  driver?: number;
  /** Cards that an automatic pick leaves out, such as one whose reservation was just lost. */
  passOver?: { server: string; gpu: number }[];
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

type Listed = Pick<ServerView, 'name' | 'data_ready'>;

const FREE_STATES: GpuState[] = ['unused', 'shared'];
const VENDOR_NAMES = { nvidia: 'NVIDIA', amd: 'AMD' };

export const sameName = (a: string, b: string) => a.normalize().toLowerCase() === b.normalize().toLowerCase();

export function findServer<Each extends Listed>(servers: Each[], name: string): Each {
  const found = servers.find((server) => sameName(server.name, name));
  if (found) return found;
  const names = abridge(servers.map((server) => server.name));
  throw refusal('no-such-server', `There is no server "${name}".`, `The servers are: ${names || 'none'}.`);
}

/** The servers that a wish concerns. It refuses all that can be refused before any of them is asked. */
export function serversFor<Each extends Listed>(servers: Each[], wish: Wish): Each[] {
  const { server, gpu, force, noData } = wish;
  const bad = (message: string, hint: string) => refusal('bad-gpu-choice', message, hint);
  if (gpu !== undefined && server === undefined)
    throw bad('{setting:gpu} does not say on which server.', 'Add {setting:server} NAME.');
  if (force && gpu === undefined)
    throw bad(
      '{setting:force} applies only to a GPU that you name.',
      'Add {setting:server} NAME and {setting:gpu} N.',
    );
  if (gpu !== undefined && !(Number.isInteger(gpu) && gpu >= 0))
    throw bad(`{setting:gpu} is ${gpu}, but GPUs are numbered 0, 1, 2 and so on.`, 'See `anneal gpus`.');
  if (server === undefined) return servers;
  const named = findServer(servers, server);
  if (!named.data_ready && !noData) {
    throw refusal(
      'data-not-ready',
      `The lab's data is not on ${named.name} ("data_ready" is false).`,
      'Add {setting:noData} if the job needs none of it, or choose another server.',
    );
  }
  return [named];
}

/** What rules a card out even when it is forced. */
function whyNever(server: ServerView, gpu: GpuView, { vendor, driver = 0 }: Needs): string | null {
  if (gpu.slices) return 'is split into MIG slices, and cannot be taken whole';
  if (vendor && gpu.vendor !== vendor) return `is not the ${VENDOR_NAMES[vendor]} card that the job needs`;
  if (parseInt(server.nvidia_driver ?? '') < driver)
    return `has the driver ${server.nvidia_driver}, and the job needs ${driver} or newer`;
  return null;
}

/** The cards that could take the job once they are free. */
export function fitCards(server: ServerView, needs: Needs): GpuView[] {
  const isLargeEnough = (gpu: GpuView) => (gpu.memory_total_mib ?? Infinity) >= (needs.freeMemoryMib ?? 0);
  return server.gpus.filter((gpu) => !gpu.lost && !whyNever(server, gpu, needs) && isLargeEnough(gpu));
}

function whyNotNow(gpu: GpuView, { freeMemoryMib = 0 }: Needs): string | null {
  if (!FREE_STATES.includes(gpu.state)) return `is ${gpu.state}: ${gpu.reason}`;
  if ((gpu.memory_free_mib ?? Infinity) >= freeMemoryMib) return null;
  return `has ${formatMib(gpu.memory_free_mib)} free, and the job needs ${formatMib(freeMemoryMib)}.`;
}

function take(server: ServerView, gpu: GpuView, forced = false): Selection {
  const pick = { server: server.name, gpu: gpu.index, state: gpu.state, uuid: gpu.uuid, forced };
  return { pick, reason: gpu.reason };
}

function selectNamed(server: ServerView, index: number, force: boolean, needs: Needs): Selection {
  const subject = `GPU ${index} of ${server.name}`;
  const taken = (why: string) =>
    refusal(
      'gpu-not-free',
      `${subject} ${why}`,
      'Choose another, or add {setting:force}. Someone may be using it.',
    );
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
  const never = whyNever(server, gpu, needs);
  if (never) throw refusal('gpu-unfit', `${subject} ${never}.`, 'Choose another.');
  const notNow = whyNotNow(gpu, needs);
  if (notNow && !force) throw taken(notNow);
  return take(server, gpu, notNow !== null);
}

function whyNotServer(server: ServerView, { noData }: Wish): string | null {
  if (!server.reachable) return 'is unreachable';
  if (!server.data_ready && !noData) return "lacks the lab's data";
  if (server.slurm) return 'leaves the choice to Slurm';
  if (server.gpus.length === 0) return 'shows no GPU';
  // With a card gone, CUDA's numbers may no longer be the driver's.
  return server.gpus.some(({ lost }) => lost) ? 'has lost a card' : null;
}

/** `servers` come in the order of the servers file, which decides between equal priorities. */
export function selectGpu(servers: ServerView[], wish: Wish = {}, needs: Needs = {}): Selection {
  const concerned = serversFor(servers, wish);
  if (wish.server !== undefined) {
    const [named] = concerned;
    if (!named.reachable)
      throw refusal('unreachable', `${named.name} is unreachable. ${named.error}`, named.hint ?? '');
    if (wish.gpu !== undefined) return selectNamed(named, wish.gpu, wish.force ?? false, needs);
  }

  const isFree = (server: ServerView, { state, index }: GpuView) =>
    FREE_STATES.includes(state) &&
    !needs.passOver?.some((card) => sameName(card.server, server.name) && card.gpu === index);
  const rank = (gpu: GpuView) => FREE_STATES.indexOf(gpu.state);
  const best = concerned
    .filter((server) => !whyNotServer(server, wish))
    .sort((a, b) => a.priority - b.priority)
    .flatMap((server) => server.gpus.toSorted((a, b) => a.index - b.index).map((gpu) => ({ server, gpu })))
    .filter(
      ({ server, gpu }) => isFree(server, gpu) && !whyNever(server, gpu, needs) && !whyNotNow(gpu, needs),
    )
    .sort((a, b) => rank(a.gpu) - rank(b.gpu))
    .at(0);
  if (best) return take(best.server, best.gpu);

  const causes = concerned.map((server) => {
    const ruledOut = whyNotServer(server, wish);
    if (ruledOut) return `${server.name} ${ruledOut}`;
    const unfit = server.gpus.find((gpu) => isFree(server, gpu));
    if (!unfit) return `${server.name} has none free`;
    const why = whyNever(server, unfit, needs) ?? whyNotNow(unfit, needs)?.replace(/\.$/, '');
    return `GPU ${unfit.index} of ${server.name} ${why}`;
  });
  return { pick: null, reason: `No GPU can be picked: ${abridge(causes) || 'there are no servers'}.` };
}
