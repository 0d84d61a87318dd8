/** Queues, stops and deletes jobs. Each action is written to the job's folder first, and then the supervisor is woken. */
import { refusal } from '../system/errors.ts';
import {
  listFolder,
  remove,
  removeStaging,
  replaceFile,
  statIfPresent,
  removeFolderAtomically,
} from '../system/files.ts';
import { isLocked, withLock } from '../system/lock.ts';
import { killLeftoverProcesses } from './program.ts';
import { storeBundle } from './store/bundle.ts';
import { createJob, launchOf, ownedPaths, type NewJob, type WorkerSettings } from './store/create.ts';
import { addAttempt, attemptFiles, hasJob, jobFiles, readSpec } from './store/folder.ts';
import { isActive, type JobState } from './store/job-state.ts';
import { newId, jobRegistry, type JobEntry } from './store/registry.ts';
import { attemptState, jobStatus } from './store/state.ts';
import { wakeSupervisor } from './supervisor/client.ts';
import { localExecutor } from './supervisor/local-executor.ts';

/** Queues another attempt, unless the job is done or under way. The caller holds the control lock. */
async function requeue(folder: string, worker: WorkerSettings, listed: boolean): Promise<void> {
  const { state, remote } = attemptState(folder);
  if (remote && isActive(state)) return;
  // An attempt that was queued in another workspace names that one's programs, so it is never launched here.
  if (state === 'done' || state === 'running' || (state === 'queued' && listed)) return;
  await addAttempt(folder, await launchOf(worker, readSpec(folder).bundle));
}

export async function submitJob(job: NewJob, id = newId()): Promise<JobEntry> {
  const folder = job.folder ?? jobRegistry.home(id);
  await createJob(job, id, folder, await storeBundle());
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
      ownedPaths(folder, job.outputs).forEach(remove);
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

export function stillActiveError(what: string, state: JobState): Error {
  if (state !== 'unreachable') return refusal('job-active', `${what} is still under way.`, 'Stop it first.');
  const hint = 'Stop it once its server answers.{terminal: If that is gone for good, add {setting:forget}.}';
  return refusal('job-unreachable', `${what} cannot be reached, and may still be running.`, hint);
}

/**
 * Removes the job's own files. Whatever else the user keeps in its folder stays. With `forget`, a job that cannot be
 * reached goes too.
 */
export async function deleteJob(entry: JobEntry, outputs: string[], forget = false): Promise<void> {
  const { folder } = entry;
  const { spec, attempts, controlLock, workerLock } = jobFiles(folder);
  const inWorkspace = folder === jobRegistry.home(entry.id);
  await withLock(controlLock, () => {
    const { state, name, endedAt } = jobStatus(entry);
    const mayRun = isActive(state) && !(forget && state === 'unreachable');
    if (mayRun || (endedAt === null && isLocked(workerLock))) throw stillActiveError(`"${name}"`, state);
    killLeftoverProcesses(folder);
    remove(spec);
    // In one step: a supervisor that finds the exit record gone, as the worker's process ends, would write another.
    if (statIfPresent(attempts)) removeFolderAtomically(attempts);
    ownedPaths(folder, outputs).forEach(remove);
    removeStaging(folder);
  });
  [controlLock, workerLock].forEach(remove);
  if (inWorkspace || listFolder(folder).length === 0) removeFolderAtomically(folder);
  jobRegistry.unregister(entry.id);
}
