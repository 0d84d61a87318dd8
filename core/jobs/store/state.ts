/** A job's state, derived from evidence: exit records and the worker's lock, never a flag that a crash leaves stale. */
import fs from 'node:fs';
import os from 'node:os';
import { readRecord } from '../../formats/json-file.ts';
import { toProblem, type Problem } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { isLocked } from '../../system/lock.ts';
import { isSameProcess } from '../../system/processes.ts';
import {
  attemptFiles,
  EXIT_FORMAT,
  jobFiles,
  lastAttempt,
  PROCESS_FORMAT,
  readName,
  readSpec,
  REMOTE_STATUS_FORMAT,
  type JobDependency,
  type RemoteStatus,
} from './folder.ts';
import { isActive, type JobState } from './job-state.ts';
import type { JobEntry } from './registry.ts';

/** How long a launched worker may take to show itself before the launch counts as lost. */
const START_TIMEOUT_MS = 30_000;

export interface AttemptState {
  attempt: number;
  state: JobState;
  /** A stop was asked for, and the worker has not ended yet. */
  stopping: boolean;
  exitCode: number | null;
  endedAt: string | null;
  problem: Problem | null;
  /** Null for an attempt on this machine. */
  remote: RemoteStatus | null;
}

export interface JobStatus extends JobEntry, AttemptState {
  name: string;
  kind: string;
  createdAt: string;
  needs: JobDependency[];
  sweep: string | null;
}

const NOT_ENDED = { exitCode: null, endedAt: null, problem: null };

export function attemptState(folder: string): AttemptState {
  const attempt = lastAttempt(folder);
  const files = attemptFiles(folder, attempt);
  const stopAsked = fs.existsSync(files.stop);
  const remote = readRecord(files.remoteStatus, REMOTE_STATUS_FORMAT);
  const open = (state: JobState): AttemptState => {
    return { ...NOT_ENDED, attempt, state, stopping: stopAsked && isActive(state), remote };
  };
  if (attempt === 0) return open('interrupted');

  // A worker takes the lock, then records itself, and records its exit before it lets go. Reading in the
  // same order never mistakes one that is just starting or ending for one that died.
  const worker = readRecord(files.process, PROCESS_FORMAT);
  const locked = worker !== null && isLocked(jobFiles(folder).workerLock);
  const exit = readRecord(files.exit, EXIT_FORMAT);
  if (exit) return { attempt, stopping: false, remote, ...exit };
  if (remote) {
    if (stopAsked && !fs.existsSync(files.launched)) return open('stopped');
    return open(remote.lost ? 'unreachable' : remote.phase === 'running' ? 'running' : 'queued');
  }
  if (locked) return open('running');
  if (worker)
    return open(stopAsked ? 'stopped' : worker.host !== os.hostname() ? 'unreachable' : 'interrupted');
  const launched = statIfPresent(files.launched);
  if (!launched) return open(stopAsked ? 'stopped' : 'queued');
  const starter = launched.size > 0 ? readRecord(files.launched, PROCESS_FORMAT) : null;
  if (starter?.host === os.hostname() && !isSameProcess(starter)) {
    // It may have shown itself and ended since the records above were read.
    return fs.existsSync(files.process) || fs.existsSync(files.exit)
      ? attemptState(folder)
      : open('interrupted');
  }
  return open(Date.now() - launched.mtimeMs < START_TIMEOUT_MS ? 'running' : 'interrupted');
}

/** Never throws: a damaged folder is one failed job, and the others still open. */
export function jobStatus(entry: JobEntry): JobStatus {
  try {
    const { kind, createdAt, needs = [], sweep = null } = readSpec(entry.folder);
    const name = readName(entry.folder) ?? entry.id;
    return { ...entry, name, kind, createdAt, needs, sweep, ...attemptState(entry.folder) };
  } catch (error) {
    const createdAt = (statIfPresent(entry.folder)?.mtime ?? new Date()).toISOString();
    const job = { ...entry, name: entry.id, kind: 'unknown', createdAt, needs: [], sweep: null };
    const attempt = { ...NOT_ENDED, attempt: 0, stopping: false, remote: null };
    return { ...job, ...attempt, state: 'failed', problem: toProblem(error) };
  }
}
