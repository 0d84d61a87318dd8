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
import {
  addAttempt,
  attemptFiles,
  hasJob,
  jobFiles,
  readSpec,
  writeName,
  writeSpec,
  type Launch,
} from './folder.ts';
import { isActive } from './job-state.ts';
import { localExecutor } from './local-executor.ts';
import { entryAt, newJobId, register, unregister, workspaceJobFolder, type JobEntry } from './registry.ts';
import { attemptState, jobStatus } from './state.ts';
import { wakeSupervisor } from './supervisor-client.ts';

/** How a kind of job wants its worker started. */
export type WorkerSettings = Omit<Launch, 'script'>;

export interface NewJob {
  kind: string;
  name: string;
  task: unknown;
  /** Where the job lives; in the workspace if absent. */
  folder?: string;
  /** The names that this kind of job writes into its folder. */
  outputs: string[];
  worker: WorkerSettings;
  /** Puts what the job needs into its folder, before the job exists. */
  furnish(folder: string): Promise<void>;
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
  const taken = ownedPaths(folder, outputs).find((target) => fs.existsSync(target));
  if (taken)
    throw refusal('out-taken', `${taken} exists, and the run would overwrite it.`, 'Choose another --out.');
}

export async function submitJob(job: NewJob): Promise<JobEntry> {
  const id = newJobId();
  const folder = job.folder ?? workspaceJobFolder(id);
  const bundle = await storeBundle();
  const script = await workerScript(bundle);
  await withLock(jobFiles(folder).controlLock, async () => {
    checkFolderIsFree(folder, job.outputs);
    try {
      ownedPaths(folder, job.outputs).forEach(remove);
      await job.furnish(folder);
      writeName(folder, job.name);
      await addAttempt(folder, { ...job.worker, script });
      // The spec comes last: it is what makes the folder a job.
      writeSpec(folder, { id, kind: job.kind, createdAt: new Date().toISOString(), bundle, task: job.task });
    } catch (error) {
      ownedPaths(folder, job.outputs).forEach(remove);
      throw error;
    }
  });
  const entry = job.folder ? await register(folder) : { id, folder };
  await wakeSupervisor();
  return entry;
}

/** Queues another attempt, unless the job is done or under way: two hosts that ask at once start it once. */
export async function resumeJob(folder: string, worker: WorkerSettings): Promise<JobEntry> {
  const script = await workerScript(readSpec(folder).bundle);
  const entry = await withLock(jobFiles(folder).controlLock, async () => {
    const { state } = attemptState(folder);
    // An attempt that was queued in another workspace names that one's programs, so it is never launched here.
    const underWay = state === 'running' || (state === 'queued' && entryAt(folder) !== undefined);
    if (state !== 'done' && !underWay) await addAttempt(folder, { ...worker, script });
    return register(folder);
  });
  await wakeSupervisor();
  return entry;
}

/** Asks the worker to save and end. With `force` it is killed, and loses what it did since its last save. */
export async function stopJob({ folder }: JobEntry, force: boolean): Promise<void> {
  const { attempt, state, stopping } = attemptState(folder);
  if (!isActive(state)) return;
  // The request is an empty file, so it can be made even when the disk is full.
  if (!stopping) replaceFile(attemptFiles(folder, attempt).stop, '');
  if (force) localExecutor.kill(folder, attempt);
  await wakeSupervisor();
}

/** Removes the job's own files. Whatever else the user keeps in its folder stays. */
export async function deleteJob(entry: JobEntry, outputs: string[]): Promise<void> {
  const { folder } = entry;
  const { controlLock, workerLock } = jobFiles(folder);
  const inWorkspace = folder === workspaceJobFolder(entry.id);
  await withLock(controlLock, () => {
    const { state, name, endedAt } = jobStatus(entry);
    if (isActive(state) || (endedAt === null && isLocked(workerLock))) {
      throw refusal('job-active', `"${name}" is still under way.`, 'Stop it first.');
    }
    ownedPaths(folder, outputs).forEach(remove);
    removeStaging(folder);
  });
  [controlLock, workerLock].forEach(remove);
  if (inWorkspace || listFolder(folder).length === 0) withdrawFolder(folder);
  unregister(entry.id);
}
