/** Writes the supervisor's record of an attempt on a server: its status, and its end. */
import fs from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { readRecord, writeRecord } from '../../formats/json-file.ts';
import {
  attemptFiles,
  REMOTE_STATUS_FORMAT,
  writeExit,
  type RemoteStatus,
  type ExitRecord,
} from '../../jobs/store/folder.ts';
import { readExit, type JobStatus } from '../../jobs/store/state.ts';
import { AnnealError, toProblem } from '../../system/errors.ts';
import type { Artifacts } from './artifacts.ts';

/** An attempt on a server, as the supervisor knows it. */
export type RemoteAttempt = Pick<JobStatus, 'id' | 'name' | 'folder' | 'attempt'> & { artifacts?: Artifacts };

/** The server could not be reached. Nothing is known of what happened there, so no job may be ended for it. */
export class Unreachable extends AnnealError {}

/** The status of an attempt that nothing delays. */
export const NO_DELAY = { lost: null, note: null, activity: null };

export const filesOf = ({ folder, attempt }: RemoteAttempt) => attemptFiles(folder, attempt);

/** False once it has ended or been deleted. Nothing may be written into it then. */
export const isUnfinished = (job: RemoteAttempt): boolean =>
  fs.existsSync(filesOf(job).remoteStatus) && readExit(job.folder, job.attempt) === null;

export const readStatus = (job: RemoteAttempt): RemoteStatus | null =>
  readRecord(filesOf(job).remoteStatus, REMOTE_STATUS_FORMAT);

export function updateStatus(job: RemoteAttempt, changes: Partial<RemoteStatus>): void {
  const status = isUnfinished(job) && readStatus(job);
  if (status && !isDeepStrictEqual(status, { ...status, ...changes }))
    writeRecord(filesOf(job).remoteStatus, REMOTE_STATUS_FORMAT, { ...status, ...changes });
}

export function recordEnd(job: RemoteAttempt, ending: ExitRecord): void {
  if (!isUnfinished(job)) return;
  updateStatus(job, NO_DELAY);
  writeExit(job.folder, job.attempt, ending);
}

export function recordUnreachable(job: RemoteAttempt, error: unknown): void {
  const { code, message, hint } = toProblem(error);
  updateStatus(job, { lost: { code, message, hint } });
}

/** For what could not be recorded. A full disk here must not take the supervisor down. */
export const logError = (error: unknown) => console.error(toProblem(error).message);

/** For an attempt that cannot have started: any error but a lost connection ends it. It never throws. */
export function recordSendFailure(job: RemoteAttempt, error: unknown): void {
  const problem = toProblem(error);
  try {
    if (error instanceof Unreachable) recordUnreachable(job, error);
    else if (problem.code !== 'cancelled') recordEnd(job, { state: 'failed', exitCode: null, problem });
  } catch (unwritten) {
    logError(unwritten);
  }
}
