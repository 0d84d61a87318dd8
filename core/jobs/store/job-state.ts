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

/** Such as "atlas, GPU 1 (NVIDIA L4)". */
export function describeLocation({ server, gpu, device, slurmId }: RemoteStatus): string {
  const parts = [server ?? 'a server', gpu !== null && `GPU ${gpu}`, slurmId && `Slurm job ${slurmId}`];
  return parts.filter(Boolean).join(', ') + (device ? ` (${device})` : '');
}

/** Why it is not simply running; null if it is. */
export function describeDelay(status: RemoteStatus | null): string | null {
  return status?.lost ? `Unreachable: ${status.lost.message}` : (status?.note ?? null);
}
