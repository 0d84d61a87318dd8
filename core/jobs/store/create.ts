/** Makes a folder a job, without overwriting anything of the user's. */
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../../system/errors.ts';
import { remove, statIfPresent } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { workerScript } from './bundle.ts';
import {
  addAttempt,
  attemptFiles,
  hasJob,
  jobFiles,
  writeName,
  writeSpec,
  type WorkerCommand,
  type JobDependency,
  type RemoteLaunch,
} from './folder.ts';
import { attemptState } from './state.ts';

/** How a kind of job wants its worker started. */
export type WorkerSettings = Omit<WorkerCommand, 'script'> | RemoteLaunch;

export const launchOf = async (worker: WorkerSettings, bundle: string) =>
  'remote' in worker ? worker : { ...worker, script: await workerScript(bundle) };

export interface NewJob {
  kind: string;
  name: string;
  task: unknown;
  needs?: JobDependency[];
  sweep?: string;
  /** Where the job lives; in the workspace if absent. */
  folder?: string;
  /** The names that this kind of job writes into its folder. */
  outputs: string[];
  worker: WorkerSettings;
  /** Puts what the job needs into its folder, before the job exists. */
  writeInputs(folder: string): void | Promise<void>;
}

export function ownedPaths(folder: string, outputs: string[]): string[] {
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
  const taken = (message: string, hint: string) => refusal('out-taken', message, hint);
  if (statIfPresent(folder)?.isDirectory() === false)
    throw taken(`${folder} is a file.`, 'Give {setting:out} a folder, or a path that does not exist yet.');
  if (hasJob(folder)) {
    if (wasRefusedAtOnce(folder)) return;
    throw taken(
      `${folder} already holds another run.`,
      'Choose another {setting:out}. {terminal:{setting:resume} finishes a run that was cut off, {setting:initFrom} trains one further, and `anneal delete` removes it.}{window:You can resume, continue or delete that run on its page.}',
    );
  }
  // A host was killed while it made a job here, so what has those names is that job's.
  if (fs.existsSync(jobFiles(folder).making)) return;
  const inTheWay = ownedPaths(folder, outputs).find((target) => fs.existsSync(target));
  if (inTheWay)
    throw taken(`${inTheWay} exists, and the run would overwrite it.`, 'Choose another {setting:out}.');
}

export function createJob(job: NewJob, id: string, folder: string, bundle: string): Promise<void> {
  return withLock(jobFiles(folder).controlLock, async () => {
    checkFolderIsFree(folder, job.outputs);
    try {
      fs.writeFileSync(jobFiles(folder).making, '');
      ownedPaths(folder, job.outputs).forEach(remove);
      await job.writeInputs(folder);
      writeName(folder, job.name);
      await addAttempt(folder, await launchOf(job.worker, bundle));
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
