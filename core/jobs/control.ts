/** Queues and stops jobs. Each action is written to the job's folder first, and then the supervisor is woken. */
import { remove, replaceFile } from '../system/files.ts';
import { withLock } from '../system/lock.ts';
import { storeBundle } from './store/bundle.ts';
import { checkFolderIsFree, createJob, launchOf, type NewJob, type WorkerSettings } from './store/create.ts';
import {
  addAttempt,
  attemptFiles,
  attemptsOf,
  hasJob,
  jobFiles,
  lastAttempt,
  readSpec,
} from './store/folder.ts';
import { isActive } from './store/job-state.ts';
import { hasOwnerRecord, markOwner, ownership } from './store/owner.ts';
import { newId, jobRegistry, type JobEntry } from './store/registry.ts';
import { attemptState } from './store/state.ts';
import { wakeSupervisor } from './supervisor/client.ts';
import { localExecutor } from './supervisor/local-executor.ts';

/** Makes a copy a job of its own from its next attempt on. What its earlier attempts record stays the original's. */
export function detachCopy(folder: string): void {
  // An older worker would end the programs that these name, whoever's they are.
  for (const attempt of attemptsOf(folder)) remove(attemptFiles(folder, attempt).program);
  markOwner(folder, lastAttempt(folder) + 1);
}

/** Queues another attempt, unless the job is done or under way. The caller holds the control lock. */
async function requeue(folder: string, worker: WorkerSettings, listed: boolean): Promise<void> {
  const { state, remote } = attemptState(folder);
  if (remote && isActive(state)) return;
  // An attempt that was queued in another workspace names that one's programs, so it is never launched here.
  if (state === 'done' || state === 'running' || (state === 'queued' && listed)) return;
  if (ownership(folder) !== 'own') detachCopy(folder);
  else if (!hasOwnerRecord(folder)) markOwner(folder);
  await addAttempt(folder, await launchOf(worker, readSpec(folder).bundle));
}

export async function submitJob(job: NewJob, id = newId()): Promise<JobEntry> {
  const folder = job.folder ?? jobRegistry.home(id);
  await createJob(job, id, folder, await storeBundle(), () => checkFolderIsFree(folder, job.outputs));
  const [entry] = job.folder ? await jobRegistry.register([folder]) : [{ id, folder }];
  await wakeSupervisor();
  return entry;
}

/** Two hosts that ask at once start the job once. */
export async function resumeJob(folder: string, worker: WorkerSettings): Promise<JobEntry> {
  const [entry] = await withLock(jobFiles(folder).controlLock, async () => {
    await requeue(folder, worker, jobRegistry.locator()(folder) !== undefined);
    return jobRegistry.register([folder]);
  });
  await wakeSupervisor();
  return entry;
}

/**
 * Creates each job of a graph, or resumes it where it exists. A job comes after those that it needs. The folders
 * are the caller's own, so what a killed call left half made in them is cleared.
 */
export async function queueGraph(jobs: (NewJob & { folder: string })[]): Promise<void> {
  if (jobs.length === 0) return;
  const bundle = await storeBundle();
  const entryAt = jobRegistry.locator();
  for (const job of jobs) {
    const { folder } = job;
    if (hasJob(folder)) {
      await withLock(jobFiles(folder).controlLock, () => requeue(folder, job.worker, !!entryAt(folder)));
    } else {
      await createJob(job, newId(), folder, bundle);
    }
  }
  await jobRegistry.register(jobs.map(({ folder }) => folder));
  await wakeSupervisor();
}

/** Asks the workers to save and end. With `force` they are killed, and lose what they did since their last save. */
export async function stopJobs(folders: string[], force: boolean): Promise<void> {
  const active = folders
    .map((folder) => ({ folder, ...attemptState(folder) }))
    .filter(({ state }) => isActive(state));
  // Those that wait come first, or one of them would take the place of the job that was just stopped.
  active.sort((a, b) => Number(a.state === 'running') - Number(b.state === 'running'));
  for (const { folder, attempt, stopping, remote } of active) {
    // The request is an empty file, so it can be made even when the disk is full.
    if (!stopping) replaceFile(attemptFiles(folder, attempt).stop, '');
    if (force && remote) replaceFile(attemptFiles(folder, attempt).kill, '');
    else if (force) localExecutor.kill(folder, attempt);
  }
  if (active.length > 0) await wakeSupervisor();
}
