/** The states of a job, and the words for where a job on a server is. */
import type { RemoteStatus } from './folder.ts';

export const JOB_STATES = [
  'queued',
  'running',
  'done',
  'failed',
  'stopped',
  'interrupted',
  'unreachable',
] as const;
export type JobState = (typeof JOB_STATES)[number];

/** A job that cannot be reached may well be running, so it counts. */
export function isActive(state: JobState): boolean {
  return state === 'queued' || state === 'running' || state === 'unreachable';
}

export function isResumable(state: JobState): boolean {
  return !isActive(state) && state !== 'done';
}

/** The indices of a job's GPUs on its server. None before it starts, and none under Slurm. */
export function gpusOf(status: RemoteStatus | null): number[] {
  return status?.gpus ?? (typeof status?.gpu === 'number' ? [status.gpu] : []);
}

/** Such as "atlas, GPU 1 (NVIDIA L4)" or "atlas, GPUs 0,2 (NVIDIA L4)". */
export function describeLocation(status: RemoteStatus): string {
  const { server, device, slurmId } = status;
  const gpus = gpusOf(status);
  const cards = gpus.length > 0 && `${gpus.length > 1 ? 'GPUs' : 'GPU'} ${gpus.join(',')}`;
  const parts = [server ?? 'a server', cards, slurmId && `Slurm job ${slurmId}`];
  return parts.filter(Boolean).join(', ') + (device ? ` (${device})` : '');
}

/** Why it is not simply running; null if it is. */
export function describeDelay(status: RemoteStatus | null): string | null {
  return status?.lost ? `Unreachable: ${status.lost.message}` : (status?.note ?? null);
}
