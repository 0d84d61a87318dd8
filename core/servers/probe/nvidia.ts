/** Reads nvidia-smi's output. Any cell may be a bracketed phrase, and errors stand among the rows. */
import {
  IDLE_MEMORY_MIB,
  peak,
  linesOf,
  numberIn,
  textOf,
  toolError,
  type ProbedGpu,
  type ProbedProcess,
  type GpuList,
  type GpuSample,
  type Section,
  type Sections,
} from './sections.ts';

const LOST = /Unable to determine the device handle for GPU\s?(?:(\d+): )?/i;
/** Exit status 14 warns of a damaged infoROM, after a complete answer. */
const ANSWERED = [0, 14];
const DRIVER_HINT = "Tell the server's administrator. A reboot often repairs the driver.";

const rowsOf = (text: string) =>
  linesOf(text)
    .filter((line) => /^\s*\d+\s*,/.test(line))
    .map((line) => line.split(',').map((cell) => cell.trim()));

export interface PmonRow {
  index: number;
  pid: number;
  smPercent: number | null;
  graphics: boolean;
  command: string | null;
}

/** Its columns differ between drivers, so they go by the header. The command comes last and may hold spaces. */
export function parsePmon(text: string): PmonRow[] {
  const lines = linesOf(text).map((line) => line.trim().split(/\s+/));
  const header = lines.find(([first, second]) => first === '#' && second === 'gpu')?.slice(1) ?? [];
  return lines.flatMap((cells) => {
    const cell = (column: string): string | undefined => cells[header.indexOf(column)];
    const [index, pid] = [numberIn(cell('gpu')), numberIn(cell('pid'))];
    if (index === null || pid === null) return [];
    const command = cell('command') && cells.slice(header.indexOf('command')).join(' ');
    return {
      index,
      pid,
      smPercent: numberIn(cell('sm')),
      graphics: cell('type')?.includes('G') ?? false,
      command: command && command !== '-' ? command : null,
    };
  });
}

/** Null unless every line is understood: a list with a gap would make a card look unused. */
function parseProcesses(section: Section | undefined) {
  if (!section || !ANSWERED.includes(section.status as number)) return null;
  const rows = linesOf(section.text)
    .filter((line) => !LOST.test(line) && !/^(WARNING|No running)/.test(line))
    .map((line) => /^\s*([\w-]+), *(\d+), *([^,]+)$/.exec(line));
  if (!rows.every((row) => row !== null)) return null;
  return rows.map(([, uuid, pid, memory]) => ({ uuid, pid: Number(pid), memoryMib: numberIn(memory) }));
}

function slicesOf(listing: string, index: number): NonNullable<ProbedGpu['slices']> {
  const block = listing.split(/^(?=GPU \d+:)/m).find((each) => each.startsWith(`GPU ${index}:`)) ?? '';
  const slices = block.matchAll(/^\s+MIG (\S+)\s+Device\s+\d+: \(UUID: ([^)]+)\)/gm);
  return [...slices].map(([, profile, uuid]) => ({ profile, uuid }));
}

function meminfoMib(sections: Sections, key: string): number | null {
  const kilobytes = numberIn(new RegExp(`^${key}:\\s*(\\d+)`, 'm').exec(textOf(sections, 'meminfo'))?.[1]);
  return kilobytes === null ? null : Math.round(kilobytes / 1024);
}

/** A card that shares the CPU's memory, such as GB10, tells only what each process holds. */
function withSharedMemory(card: ProbedGpu, sections: Sections): ProbedGpu {
  const held = card.processes?.map(({ memoryMib }) => memoryMib);
  const memoryMib = held?.every((each) => each !== null) ? held.reduce((sum, each) => sum + each, 0) : null;
  return {
    ...card,
    totalMib: meminfoMib(sections, 'MemTotal'),
    freeMib: meminfoMib(sections, 'MemAvailable'),
    readings: card.readings.map((reading) => ({ ...reading, memoryMib })),
    unreadable:
      card.unreadable ??
      (memoryMib === null ? 'Neither the GPU nor its processes tell their memory.' : undefined),
  };
}

const blankCard = (index: number): ProbedGpu => ({
  index,
  vendor: 'nvidia',
  name: null,
  uuid: null,
  totalMib: null,
  readings: [],
  processes: null,
});

/** Older drivers name a lost card only by its bus. It is then the first index that is missing. */
function lostCards(text: string, listed: ProbedGpu[]): ProbedGpu[] {
  const lost: ProbedGpu[] = [];
  for (const line of new Set(linesOf(text).filter((each) => LOST.test(each)))) {
    let index = Number(LOST.exec(line)?.[1] ?? 0);
    while ([...listed, ...lost].some((card) => card.index === index)) index++;
    lost.push({ ...blankCard(index), lost: true, unreadable: `The driver has lost it: ${line.trim()}` });
  }
  return lost;
}

export function readNvidia(sections: Sections): GpuList | null {
  const [listing] = sections['nvidia.cards'] ?? [];
  if (!listing) return null;
  const rows = listing.status === 'hung' ? [] : rowsOf(listing.text);
  if (rows.length === 0) return { cards: [], fault: toolError('nvidia-smi', listing, DRIVER_HINT) };
  const processes = parseProcesses(sections['nvidia.processes']?.[0]);
  const pmon = parsePmon(textOf(sections, 'nvidia.pmon'));
  const samples = rowsOf(textOf(sections, 'nvidia.samples')).filter((cells) => cells.length === 3);
  const modes = rowsOf(textOf(sections, 'nvidia.modes'));

  function describe(index: number, pid: number, memoryMib: number | null): ProbedProcess {
    const own = pmon.filter((row) => row.index === index && row.pid === pid);
    const peakSmPercent = peak(own.map(({ smPercent }) => smPercent));
    const { command = null, graphics = false } = own.at(0) ?? {};
    return { pid, memoryMib, peakSmPercent, command, graphics };
  }

  /** The query lists only processes that compute. An X server holds a few MiB on every card, and does not count. */
  function processesOn(index: number, uuid: string | null, usedMib: number | null): ProbedProcess[] | null {
    if (!uuid || !processes) return null;
    const computing = processes.filter((each) => each.uuid === uuid);
    if (computing.length > 0 || (usedMib ?? 0) <= IDLE_MEMORY_MIB.nvidia)
      return computing.map(({ pid, memoryMib }) => describe(index, pid, memoryMib));
    const drawing = new Set(pmon.flatMap((row) => (row.index === index && row.graphics ? row.pid : [])));
    return [...drawing].map((pid) => describe(index, pid, null));
  }

  const cards = rows.map((cells): ProbedGpu => {
    const index = Number(cells[0]);
    if (cells.length < 6)
      return { ...blankCard(index), unreadable: 'nvidia-smi gave only part of its line.' };
    // The name may hold commas, so the numbers are counted from the end.
    const [used, total, utilization] = cells.slice(-3);
    const uuid = /^[\w-]+$/.test(cells[1]) ? cells[1] : null;
    const [, computeMode, mig] = modes.find(([first]) => Number(first) === index) ?? [];
    const later = samples.filter(([first]) => Number(first) === index).map((sample) => sample.slice(1));
    const readings = [[utilization, used], ...later].map(([percent, memory]): GpuSample => ({
      utilizationPercent: numberIn(percent),
      memoryMib: numberIn(memory),
    }));
    const sharesMemory = [used, total].every((cell) => /N\/A|Not Supported/.test(cell));
    const needed = sharesMemory ? { utilization } : { memory: used, 'total memory': total, utilization };
    const missing = Object.entries(needed).find(([, cell]) => numberIn(cell) === null);
    const wasSampled = readings.slice(1).some(({ utilizationPercent }) => utilizationPercent !== null);
    const card: ProbedGpu = {
      index,
      vendor: 'nvidia',
      name: cells.slice(2, -3).join(', '),
      uuid,
      totalMib: numberIn(total),
      readings,
      processes: processesOn(index, uuid, numberIn(used)),
      computeMode,
      slices: mig === 'Enabled' ? slicesOf(textOf(sections, 'nvidia.slices'), index) : undefined,
      lost: cells.some((cell) => /GPU is lost/.test(cell)),
    };
    if (missing) card.unreadable = `nvidia-smi gives ${missing[1] || 'nothing'} for its ${missing[0]}.`;
    else if (!wasSampled) card.unreadable = 'nvidia-smi gave no sample of it while observing.';
    return sharesMemory ? withSharedMemory(card, sections) : card;
  });
  return { cards: [...cards, ...lostCards(listing.text, cards)], fault: null };
}
