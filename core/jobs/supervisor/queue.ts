/** Which waiting job starts next: the oldest whose needs are met, and any that is immediate. */
import path from 'node:path';
import { failure, toProblem, type Problem } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { ifUnlocked } from '../../system/lock.ts';
import { attemptFiles, hasJob, jobFiles, writeExit } from '../store/folder.ts';
import { isActive } from '../store/job-state.ts';
import { attemptState, jobStatus, type JobStatus } from '../store/state.ts';

/** Where attempts run. The supervisor decides when; an executor knows how. */
export interface Executor {
  /** How many jobs it runs at once, beside the immediate ones. */
  readonly capacity: number;
  /** Starts a queued attempt, at most once. The worker must outlive this process. */
  launch(folder: string, attempt: number, onExit: () => void): void;
  /** Ends the attempt's processes at once, and no others. */
  kill(folder: string, attempt: number): void;
}

/** Long enough for a large model to finish its step and save. */
const STOP_GRACE_MS = 300_000;

export const blockedBy = (job: string, outcome: string): Error =>
  failure(
    'blocked',
    `It did not start, because ${job} ${outcome}.`,
    'Resume the sweep, once the cause is fixed.',
  );

/** `underWay` holds the folders of jobs that are known to be active, so they need not be read again. */
function readiness({ folder, needs }: JobStatus, underWay: Set<string>): 'ready' | 'waiting' | Problem {
  for (const need of needs) {
    const needed = path.resolve(folder, need.folder);
    if (underWay.has(needed)) return 'waiting';
    const name = path.basename(needed);
    const status = hasJob(needed) ? jobStatus({ id: name, folder: needed }) : null;
    if (status && isActive(status.state)) return 'waiting';
    if (status?.state === 'done' || need.until === 'ended') continue;
    if (status?.problem?.code === 'blocked') return status.problem;
    return toProblem(
      blockedBy(name, status?.state === 'failed' ? 'failed' : `is ${status?.state ?? 'gone'}`),
    );
  }
  return 'ready';
}

/** It checks again under the job's lock, since a host may be queueing the job and its needs anew just now. */
function endBlocked(job: JobStatus): boolean {
  const ended = ifUnlocked(jobFiles(job.folder).controlLock, () => {
    const problem = readiness(job, new Set());
    const { attempt, state } = attemptState(job.folder);
    if (typeof problem === 'string' || state !== 'queued') return false;
    writeExit(job.folder, attempt, { state: 'stopped', exitCode: null, problem });
    return true;
  });
  return ended ?? false;
}

/** Does what is due among the `jobs` of this machine, and returns those that are still active. */
export function advanceQueue(jobs: JobStatus[], executor: Executor, onExit: () => void): JobStatus[] {
  const active = jobs.filter(({ state }) => state === 'queued' || state === 'running');
  const timeOf = (job: JobStatus, file: 'stop' | 'request') =>
    statIfPresent(attemptFiles(job.folder, job.attempt)[file])?.mtimeMs ?? Date.now();
  const running = active.filter(({ state }) => state === 'running');
  for (const job of running) {
    if (job.stopping && Date.now() - timeOf(job, 'stop') > STOP_GRACE_MS)
      executor.kill(job.folder, job.attempt);
  }

  const queue = active.flatMap((job) => (job.state === 'queued' ? { job, at: timeOf(job, 'request') } : []));
  const underWay = new Set(active.map(({ folder }) => folder));
  let slots = executor.capacity - running.filter(({ immediate }) => !immediate).length;
  for (const { job } of queue.sort((a, b) => a.at - b.at)) {
    const outcome = readiness(job, underWay);
    if (outcome === 'ready' && (job.immediate || slots-- > 0))
      executor.launch(job.folder, job.attempt, onExit);
    try {
      if (typeof outcome === 'object' && endBlocked(job)) underWay.delete(job.folder);
    } catch (error) {
      // A full disk, most likely. The job stays queued, and the others go on.
      console.error(`${job.folder} could not be taken off the queue: ${toProblem(error).message}`);
    }
  }
  return active.filter(({ folder }) => underWay.has(folder));
}
