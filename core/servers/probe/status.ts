/** A probe's result, as `anneal gpus --json` prints it, and how it is shown. A missing value is null, never 0. */
import { formatDuration, MISSING } from '../../system/units.ts';

export type GpuState = 'unused' | 'shared' | 'busy' | 'unknown';
export type UsePattern = 'idle' | 'holding-memory' | 'bursty' | 'steady';
export type Vendor = 'nvidia' | 'amd';

export interface GpuProcess {
  pid: number;
  user: string | null;
  /** Whether it belongs to the user whom Anneal logs in as. */
  yours: boolean;
  command: string | null;
  memory_mib: number | null;
  age_sec: number | null;
  peak_sm_percent: number | null;
}

export interface GpuView {
  index: number;
  state: GpuState;
  reason: string;
  pattern: UsePattern | null;
  vendor: Vendor;
  name: string | null;
  /** What a reservation is keyed by. */
  uuid: string | null;
  /** The peak while observing, as is the utilization. */
  memory_used_mib: number | null;
  memory_total_mib: number | null;
  memory_free_mib: number | null;
  utilization_percent: number | null;
  /** Utilization in percent, about once a second. */
  samples: number[];
  /** Null where they could not be listed. */
  processes: GpuProcess[] | null;
  reserved: boolean;
  /** The driver has lost the card. */
  lost: boolean;
  /** Null unless MIG partitions the card. */
  slices: { profile: string; uuid: string }[] | null;
}

export interface Partition {
  name: string;
  nodes: number;
  gpus_total: number;
  /** On nodes that take jobs. */
  gpus_free: number;
  gpu_types: string[];
  free_on: string[];
}

export interface SlurmView {
  partitions: Partition[];
  /** A node that is in several partitions counts once. */
  gpus_total: number;
  gpus_free: number;
}

export interface ServerView {
  name: string;
  reachable: boolean;
  /** Why the server, or its GPUs, could not be read. */
  error: string | null;
  error_code: string | null;
  hint: string | null;
  priority: number;
  data_ready: boolean;
  user: string | null;
  /** As `uname -sm` gives it. */
  system: string | null;
  nvidia_driver: string | null;
  gpus: GpuView[];
  /** The user's tmux sessions: those that Anneal started, and the rest. */
  sessions: { ours: string[]; others: string[] };
  slurm: SlurmView | null;
  notes: string[];
}

/** A tmux session whose name starts with this is Anneal's. Older versions rely on both of these prefixes. */
export const SESSION_PREFIX = 'anneal-';

/**
 * A word of bash. Followed by a card's UUID, it names the folder whose exclusive `flock` reserves that card.
 * It is a folder because every user can open one that another has made, and systemd's cleaning of /tmp leaves it
 * while it is locked. A probe holds a shared lock for an instant, so a job must wait briefly for it.
 */
export const RESERVATION_PREFIX = '"${ANNEAL_LOCK_DIR:-/tmp}/anneal-gpu-"';

export const USE_PATTERN_LABELS: Record<UsePattern, string> = {
  idle: 'idle',
  'holding-memory': 'holding memory',
  bursty: 'bursty',
  steady: 'steady',
};

export function formatMib(mib: number | null): string {
  if (mib === null) return MISSING;
  return mib < 1024 ? `${Math.round(mib)} MiB` : `${Number((mib / 1024).toFixed(1))} GiB`;
}

export function formatAge(seconds: number | null): string {
  if (seconds === null || seconds < 86_400) return formatDuration(seconds);
  return `${Math.floor(seconds / 86_400)} d ${Math.floor((seconds % 86_400) / 3600)} h`;
}

export const ownerOf = ({ user, yours }: GpuProcess) => (yours ? 'you' : (user ?? 'someone'));

export function usersOf(processes: GpuProcess[] | null): string[] {
  return [...new Set(processes?.map(ownerOf))];
}
