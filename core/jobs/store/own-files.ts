/** The files that every job has in its folder, and how a job's files are taken out of a folder that may hold the user's. */
import fs from 'node:fs';
import path from 'node:path';
import { lstatIfPresent } from '../../system/file-names.ts';
import { listFolder, remove } from '../../system/files.ts';
import { ALL_FILES, removeOwn, surveyOwn, type OwnFiles, type Survey } from '../../system/own-files.ts';
import { ALERTS_FILE } from './alerts.ts';
import { COPY_NOTES_FILE } from './copy-notes.ts';
import { attemptFiles, attemptsOf, jobFiles } from './folder.ts';
import { OWNER_FILE, unmarkOwner } from './owner.ts';

const namesOf = (files: Record<string, string>) => Object.values(files).map((file) => path.basename(file));

export const ATTEMPT_FILES: OwnFiles = [
  ...namesOf(attemptFiles('', 1)),
  'progress.json.new',
  ALERTS_FILE,
  // What a sweep's trunk leaves for its branches.
  /^saved-\d+$/,
];

const {
  spec,
  label,
  annotations,
  patterns,
  logFolder,
  copiedLogs,
  attempts,
  workerLock,
  controlLock,
  making,
} = jobFiles('');
export const JOB_LOCKS: string[] = namesOf({ workerLock, controlLock, making });

/** Without the locks. `outputs` are what its kind of job writes. */
export const ownJobFiles = (outputs: OwnFiles, inAttempt = ATTEMPT_FILES): OwnFiles => [
  ...namesOf({ spec, label, annotations, patterns, logFolder }),
  OWNER_FILE,
  COPY_NOTES_FILE,
  { folder: path.basename(copiedLogs), holds: ALL_FILES },
  { folder: path.basename(attempts), holds: [{ folder: /^\d+$/, holds: inAttempt }] },
  ...outputs,
];

/**
 * A job's or a sweep's folder may be named by a link, which is the only one that is followed. The paths are named from
 * `folder` all the same, and `locks` are not among them.
 */
function inFolder(folder: string, locks: string[], find: (real: string) => string[]): string[] {
  const real = fs.realpathSync.native(folder);
  const names = find(real).map((file) => path.relative(real, file));
  return names.filter((name) => !locks.includes(name)).map((name) => path.join(folder, name));
}

export function surveyFolder(folder: string, own: OwnFiles, locks = JOB_LOCKS): Survey {
  const survey = surveyOwn(fs.realpathSync.native(folder), [...own, ...locks]);
  return {
    own: inFolder(folder, locks, () => survey.own),
    others: inFolder(folder, locks, () => survey.others),
  };
}

/** Returns what stays. The caller holds one of the `locks`, which keeps the folder itself from going. */
export function clearFolder(folder: string, own: OwnFiles, locks = JOB_LOCKS): string[] {
  unmarkOwner(folder);
  return inFolder(folder, locks, (real) => removeOwn(real, own));
}

export function clearJob(folder: string, outputs: OwnFiles): string[] {
  // First what makes it a job. A supervisor that found a request without its exit record would write another.
  const requests = attemptsOf(folder).map((attempt) => attemptFiles(folder, attempt));
  const isHere = (inner: string) => lstatIfPresent(inner)?.isDirectory();
  remove(jobFiles(folder).spec);
  if (isHere(jobFiles(folder).attempts))
    for (const { root, request } of requests) if (isHere(root)) remove(request);
  return clearFolder(folder, ownJobFiles(outputs));
}

/** Once the locks are let go: they are removed, and the folder too if nothing else is in it. */
export function removeEmptied(folder: string, locks = JOB_LOCKS): void {
  for (const lock of locks) remove(path.join(folder, lock));
  try {
    if (listFolder(folder).length === 0) fs.rmdirSync(folder);
  } catch {
    // It is a link or a mount point, or lies in a folder that may not be changed. Being empty, it does no harm.
  }
}
