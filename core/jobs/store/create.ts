/** Makes a folder a job, without overwriting anything of the user's. */
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../../system/errors.ts';
import { lstatIfPresent } from '../../system/file-names.ts';
import { remove, statIfPresent } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import type { OwnFiles } from '../../system/own-files.ts';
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
import { clearJob, ownJobFiles, surveyFolder } from './own-files.ts';
import { markOwner } from './owner.ts';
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
  immediate?: boolean;
  /** Where the job lives; in the workspace if absent. */
  folder?: string;
  /** What this kind of job writes into its folder. */
  outputs: OwnFiles;
  worker: WorkerSettings;
  /** Puts what the job needs into its folder, before the job exists. */
  writeInputs(folder: string): void | Promise<void>;
}

/** The files and folders, right in `folder`, whose names are known beforehand. */
function namedPaths(folder: string, own: OwnFiles): string[] {
  const names = own.map((each) => (typeof each === 'object' && 'folder' in each ? each.folder : each));
  return names.flatMap((name) => (typeof name === 'string' ? path.join(folder, name) : []));
}

/** A job whose input was refused before it did any work holds nothing, and makes way for the corrected one. */
function wasRefusedAtOnce(folder: string): boolean {
  const { attempt, problem } = attemptState(folder);
  return attempt === 1 && problem?.refused === true && !fs.existsSync(attemptFiles(folder, 1).metrics);
}

/** A job may share a folder with the user's files, as long as it would overwrite none. */
export function checkFolderIsFree(folder: string, outputs: OwnFiles): void {
  const taken = (message: string, hint: string) => refusal('out-taken', message, hint);
  if (statIfPresent(folder)?.isDirectory() === false)
    throw taken(`${folder} is a file.`, 'Give {setting:out} a folder, or a path that does not exist yet.');
  if (hasJob(folder) && !wasRefusedAtOnce(folder)) {
    throw taken(
      `${folder} already holds another run.`,
      'Choose another {setting:out}. {terminal:{setting:resume} finishes a run that was cut off, {setting:initFrom} trains one further, and `anneal delete` removes it.}{window:You can resume, continue or delete that run on its page.}',
    );
  }
  // After a refusal, or a host that was killed while it made a job here, what has a job's names is that job's.
  const makesWay = hasJob(folder) || fs.existsSync(jobFiles(folder).making);
  const own = ownJobFiles(outputs);
  const isTaken = (target: string) =>
    surveyFolder(folder, own).others.some((other) => `${other}${path.sep}`.startsWith(target + path.sep));
  const inTheWay = makesWay
    ? namedPaths(folder, outputs).find(isTaken)
    : namedPaths(folder, own).find(lstatIfPresent);
  if (inTheWay)
    throw taken(`${inTheWay} exists, and the run would overwrite it.`, 'Choose another {setting:out}.');
}

/** What an earlier job has left in the folder is cleared, unless `check` throws. */
export function createJob(
  job: NewJob,
  id: string,
  folder: string,
  bundle: string,
  check?: () => void,
): Promise<void> {
  return withLock(jobFiles(folder).controlLock, async () => {
    check?.();
    try {
      fs.writeFileSync(jobFiles(folder).making, '');
      clearJob(folder, job.outputs);
      markOwner(folder);
      await job.writeInputs(folder);
      writeName(folder, job.name);
      await addAttempt(folder, await launchOf(job.worker, bundle));
      // The spec comes last: it is what makes the folder a job.
      const { kind, task, needs, sweep, immediate } = job;
      const createdAt = new Date().toISOString();
      writeSpec(folder, { id, kind, createdAt, bundle, task, needs, sweep, immediate });
    } catch (error) {
      clearJob(folder, job.outputs);
      throw error;
    } finally {
      remove(jobFiles(folder).making);
    }
  });
}
