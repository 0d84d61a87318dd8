/** Classifies a GPU as unused, shared, busy or unknown. The thresholds apply to the peak while observing. */
import { formatList } from '../../system/units.ts';
import type { Threshold } from '../config/server.ts';
import { IDLE_MEMORY_MIB, peak, type ProbedGpu, type GpuSample } from './sections.ts';
import {
  formatMib,
  usersOf,
  type GpuProcess,
  type GpuState,
  type GpuView,
  type UsePattern,
} from './status.ts';

/** What the rest of the probe knows. */
export interface ProbeContext {
  user: string | null;
  owners: Map<number, { user: string; ageSec: number | null }>;
  /** The UUIDs of the cards that a job has reserved. */
  reserved: string[];
  inContainer: boolean;
}

type Measurements = Omit<GpuView, 'state' | 'reason' | 'pattern'>;

/** For the pattern of use only, so that its meaning does not change with the thresholds. */
const ACTIVE_PERCENT = 10;

const holdsMemory = ({ vendor }: ProbedGpu, memoryMib: number | null) =>
  (memoryMib ?? 0) > IDLE_MEMORY_MIB[vendor];

/** As its driver wakes, an idle card may read 100 % with no memory and no process. */
function reliableReadings(card: ProbedGpu): GpuSample[] {
  const isSpurious = ({ utilizationPercent, memoryMib }: GpuSample) =>
    utilizationPercent === 100 && memoryMib !== null && !holdsMemory(card, memoryMib);
  const first = card.readings.findIndex((reading) => !isSpurious(reading));
  return first > 0 && !card.processes?.length ? card.readings.slice(first) : card.readings;
}

function whyBusy(card: ProbedGpu, measured: Measurements, threshold: Threshold): string | null {
  const { memory_used_mib: memory, utilization_percent: utilization } = measured;
  const { max_memory_used_mib: memoryLimit, max_utilization_percent: utilizationLimit } = threshold;
  const excesses = [
    memory !== null && memory >= memoryLimit && `${formatMib(memory)} in use`,
    utilization !== null && utilization >= utilizationLimit && `utilization up to ${utilization} %`,
  ].filter(Boolean);
  if (excesses.length > 0) return excesses.join(', ').replace(/^u/, 'U');
  if (card.computeMode === 'Prohibited') return 'Its compute mode is Prohibited';
  const isTaken = card.processes?.length !== 0 || holdsMemory(card, memory);
  return card.computeMode?.startsWith('Exclusive') && isTaken
    ? `Its compute mode is ${card.computeMode}, which admits no second process`
    : null;
}

function decide(
  card: ProbedGpu,
  measured: Measurements,
  threshold: Threshold,
  inContainer: boolean,
): [GpuState, string] {
  const { processes, memory_used_mib: memory, slices } = measured;
  if (slices) return ['unknown', 'It is split into MIG slices, and is never picked whole.'];
  if (card.unreadable) return ['unknown', card.unreadable];
  const isHidden = processes?.length === 0 && holdsMemory(card, memory);
  const hidden = `owner is hidden${inContainer ? ', as is usual in a container' : ''}`;
  const busy = whyBusy(card, measured, threshold);
  if (measured.reserved) return ['busy', `Reserved by a job of Anneal's.${busy ? ` ${busy}.` : ''}`];
  if (busy) return ['busy', `${busy}.${isHidden ? ` Its ${hidden}.` : ''}`];
  if (!processes) return ['shared', 'Within the limits, but its processes could not be listed.'];
  if (isHidden) return ['shared', `${formatMib(memory)} is held by a process whose ${hidden}.`];
  if (processes.length === 0) return ['unused', 'No process, and within the limits.'];
  const who = card.processes?.every(({ graphics }) => graphics)
    ? 'the desktop only'
    : formatList(usersOf(processes), 3);
  return ['shared', `Within the limits, but in use by ${who}.`];
}

function patternOf(
  card: ProbedGpu,
  { samples, processes, memory_used_mib }: Measurements,
): UsePattern | null {
  if (card.unreadable || samples.length === 0) return null;
  const active = samples.filter((percent) => percent >= ACTIVE_PERCENT).length;
  if (active > 0) return active === samples.length ? 'steady' : 'bursty';
  return processes?.length || holdsMemory(card, memory_used_mib) ? 'holding-memory' : 'idle';
}

export function classifyGpu(card: ProbedGpu, threshold: Threshold, context: ProbeContext): GpuView {
  const readings = reliableReadings(card);
  const samples = readings.flatMap(({ utilizationPercent }) => utilizationPercent ?? []);
  const used = peak(readings.map(({ memoryMib }) => memoryMib));
  const rest = card.totalMib === null || used === null ? null : Math.max(0, card.totalMib - used);
  const processes = card.processes?.map(({ pid, command, memoryMib, peakSmPercent }): GpuProcess => {
    const owner = context.owners.get(pid);
    return {
      pid,
      user: owner?.user ?? null,
      yours: owner?.user === context.user,
      command,
      memory_mib: memoryMib,
      age_sec: owner?.ageSec ?? null,
      peak_sm_percent: peakSmPercent,
    };
  });
  const measured: Measurements = {
    index: card.index,
    vendor: card.vendor,
    name: card.name,
    uuid: card.uuid,
    memory_used_mib: used,
    memory_total_mib: card.totalMib,
    memory_free_mib: card.freeMib ?? rest,
    utilization_percent: peak(samples),
    samples,
    processes: processes ?? null,
    reserved: card.uuid !== null && context.reserved.includes(card.uuid),
    lost: card.lost ?? false,
    slices: card.slices ?? null,
  };
  const [state, reason] = decide(card, measured, threshold, context.inContainer);
  return Object.assign({ index: card.index, state, reason, pattern: patternOf(card, measured) }, measured);
}
