/** What a host does to jobs. Each action is written to the job's folder first, and then the supervisor is woken. */
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../system/errors.ts';
import {
  listFolder,
  remove,
  removeStaging,
  replaceFile,
  statIfPresent,
  withdrawFolder,
} from '../system/files.ts';
import { isLocked, withLock } from '../system/lock.ts';
import { storeBundle, workerScript } from './bundle.ts';
import { newId } from './folder-registry.ts';
import {
  addAttempt,
  attemptFiles,
  hasJob,
  jobFiles,
  readSpec,
  writeName,
  writeSpec,
  type Launch,
  type Need,
  type RemoteLaunch,
} from './folder.ts';
import { isActive, type JobState } from './job-state.ts';
import { localExecutor } from './local-executor.ts';
import { endLeftovers } from './program.ts';
import { jobRegistry, type JobEntry } from './registry.ts';
import { attemptState, jobStatus } from './state.ts';
import { wakeSupervisor } from './supervisor-client.ts';

/** How a kind of job wants its worker started. */
export type WorkerSettings = Omit<Launch, 'script'> | RemoteLaunch;

const launchOf = (worker: WorkerSettings, script: string) =>
  'remote' in worker ? worker : { ...worker, script };

export interface NewJob {
  kind: string;
  name: string;
  task: unknown;
  needs?: Need[];
  sweep?: string;
  /** Where the job lives; in the workspace if absent. */
  folder?: string;
  /** The names that this kind of job writes into its folder. */
  outputs: string[];
  worker: WorkerSettings;
  /** Puts what the job needs into its folder, before the job exists. */
  furnish(folder: string): void | Promise<void>;
}

function ownedPaths(folder: string, outputs: string[]): string[] {
  const { spec, label, attempts } = jobFiles(folder);
  return [spec, label, attempts, ...outputs.map((name) => path.join(folder, name))];
}

/** A job whose input was refused before it did any work holds nothing, and makes way for the corrected one. */
function wasRefusedAtOnce(folder: string): boolean {
  const { attempt, problem } = attemptState(folder);
  return attempt === 1 && problem?.refused === true && !fs.existsSync(attemptFiles(folder, 1).metrics);
}

/** A job may share a folder with the user's files, as long as it would overwrite none. */
export function checkFolderIsFree(folder: string, outputs: string[]): void {
  if (statIfPresent(folder)?.isDirectory() === false) {
    throw refusal(
      'out-taken',
      `${folder} is a file.`,
      'Give --out a folder, or a path that does not exist yet.',
    );
  }
  if (hasJob(folder)) {
    if (wasRefusedAtOnce(folder)) return;
    throw refusal(
      'out-taken',
      `${folder} already holds another run.`,
      'Choose another --out. --resume finishes a run that was cut off, --init-from trains one further, and `anneal delete` removes it.',
    );
  }
  // A host was killed while it made a job here, so what has those names is that job's.
  if (fs.existsSync(jobFiles(folder).making)) return;
  const taken = ownedPaths(folder, outputs).find((target) => fs.existsSync(target));
  if (taken)
    throw refusal('out-taken', `${taken} exists, and the run would overwrite it.`, 'Choose another --out.');
}

function createJob(job: NewJob, id: string, folder: string, bundle: string, script: string): Promise<void> {
  return withLock(jobFiles(folder).controlLock, async () => {
    checkFolderIsFree(folder, job.outputs);
    try {
      fs.writeFileSync(jobFiles(folder).making, '');
      ownedPaths(folder, job.outputs).forEach(remove);
      await job.furnish(folder);
      writeName(folder, job.name);
      await addAttempt(folder, launchOf(job.worker, script));
      // The spec comes last: it is what makes the folder a job.
      const { kind, task, needs, sweep } = job;
      writeSpec(folder, { id, kind, createdAt: new Date().toISOString(), bundle, task, needs, sweep });
    } catch (error) {
      ownedPaths(folder, job.outputs).forEach(remove);
      throw error;
    } finally {
      remove(jobFiles(folder).making);
    }
  });
}

/** Queues another attempt, unless the job is done or under way. The caller holds the control lock. */
async function requeue(folder: string, worker: WorkerSettings, listed: boolean): Promise<void> {
  const { state, remote } = attemptState(folder);
  if (remote && isActive(state)) return;
  // An attempt that was queued in another workspace names that one's programs, so it is never launched here.
  if (state === 'done' || state === 'running' || (state === 'queued' && listed)) return;
  await addAttempt(folder, launchOf(worker, await workerScript(readSpec(folder).bundle)));
}

export async function submitJob(job: NewJob, id = newId()): Promise<JobEntry> {
  const folder = job.folder ?? jobRegistry.home(id);
  const bundle = await storeBundle();
  await createJob(job, id, folder, bundle, await workerScript(bundle));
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
  const script = await workerScript(bundle);
  const entryAt = jobRegistry.locator();
  for (const job of jobs) {
    const { folder } = job;
    if (hasJob(folder)) {
      await withLock(jobFiles(folder).controlLock, () => requeue(folder, job.worker, !!entryAt(folder)));
    } else {
      ownedPaths(folder, job.outputs).forEach(remove);
      await createJob(job, newId(), folder, bundle, script);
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

export function stillActive(what: string, state: JobState): Error {
  if (state !== 'unreachable') return refusal('job-active', `${what} is still under way.`, 'Stop it first.');
  const hint = 'Stop it once its server answers. If that is gone for good, add --forget.';
  return refusal('job-unreachable', `${what} cannot be reached, and may still be running.`, hint);
}

/**
 * Removes the job's own files. Whatever else the user keeps in its folder stays. With `forget`, a job that cannot be
 * reached goes too.
 */
export async function deleteJob(entry: JobEntry, outputs: string[], forget = false): Promise<void> {
  const { folder } = entry;
  const { controlLock, workerLock } = jobFiles(folder);
  const inWorkspace = folder === jobRegistry.home(entry.id);
  await withLock(controlLock, () => {
    const { state, name, endedAt } = jobStatus(entry);
    if (
      (isActive(state) && !(forget && state === 'unreachable')) ||
      (endedAt === null && isLocked(workerLock))
    )
      throw stillActive(`"${name}"`, state);
    endLeftovers(folder);
    ownedPaths(folder, outputs).forEach(remove);
    removeStaging(folder);
  });
  [controlLock, workerLock].forEach(remove);
  if (inWorkspace || listFolder(folder).length === 0) withdrawFolder(folder);
  jobRegistry.unregister(entry.id);
}
