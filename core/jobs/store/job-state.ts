/** The states of a job. Pure, so the window shares it. */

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
