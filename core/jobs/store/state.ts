/** A job's state, derived from evidence: exit records and the worker's lock, never a flag that a crash leaves stale. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readIfIntact } from '../../formats/json-file.ts';
import { failure, toProblem, type Problem } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { isLocked } from '../../system/lock.ts';
import { isSameProcess, isThisMachine } from '../../system/processes.ts';
import type { Progress } from '../../system/progress.ts';
import { readAlerts, type Alert } from './alerts.ts';
import {
  attemptFiles,
  EXIT_FORMAT,
  jobFiles,
  lastAttempt,
  PROCESS_FORMAT,
  readName,
  readSpec,
  REMOTE_STATUS_FORMAT,
  STOPPED,
  type JobDependency,
  type RemoteStatus,
} from './folder.ts';
import { isActive, type JobState } from './job-state.ts';
import { readProgress } from './log.ts';
import { COPIED, ownership } from './owner.ts';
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
  /** A sentence for each damaged record that the state was told without. */
  damage: string[];
}

export interface JobStatus extends JobEntry, AttemptState {
  name: string;
  kind: string;
  createdAt: string;
  needs: JobDependency[];
  sweep: string | null;
  immediate: boolean;
  /** The step that a running job is at, if it reports its progress in such words. */
  activity: Progress | null;
  /** Of its last attempt. */
  alerts: Alert[];
}

const activitySchema = z.object({ text: z.string(), fraction: z.number().nullable() });

const NOT_ENDED = { exitCode: null, endedAt: null, problem: null };

/** What shows that a job of the first release, which made no mark of it, has succeeded. By the job's kind. */
const FINAL_FILES: Partial<Record<string, string>> = {
  train: 'summary.json',
  'sweep-command': 'result.json',
};

/** Null while the attempt has not ended. If the record is damaged, it goes by what else the job has left. */
export function readExit(folder: string, attempt: number, damage: string[] = []) {
  const files = attemptFiles(folder, attempt);
  const found: string[] = [];
  const exit = readIfIntact(files.exit, EXIT_FORMAT, (sentence) => found.push(sentence));
  if (found.length === 0) return exit;
  damage.push(...found);
  const finalFile = FINAL_FILES[readSpec(folder).kind];
  const final = statIfPresent(files.succeeded) ?? (finalFile && statIfPresent(path.join(folder, finalFile)));
  if (final)
    return { state: 'done' as const, exitCode: 0, endedAt: final.mtime.toISOString(), problem: null };
  // Its server has the record too, and is asked again.
  if (fs.existsSync(files.remoteStatus)) return null;
  const endedAt = (statIfPresent(files.exit)?.mtime ?? new Date()).toISOString();
  if (fs.existsSync(files.stop)) return { ...STOPPED, endedAt };
  const lost = failure('damaged-file', `${found[0]} So how the job ended is not known.`, 'Resume it.');
  return { state: 'interrupted' as const, exitCode: null, endedAt, problem: toProblem(lost) };
}

export function attemptState(folder: string): AttemptState {
  const attempt = lastAttempt(folder);
  const files = attemptFiles(folder, attempt);
  const stopAsked = fs.existsSync(files.stop);
  const damage: string[] = [];
  const onDamage = (sentence: string) => void damage.push(sentence);
  const remote =
    readIfIntact(files.remoteStatus, REMOTE_STATUS_FORMAT, onDamage) ??
    (damage.length > 0 ? REMOTE_STATUS_FORMAT.schema.parse({ phase: 'running' }) : null);
  const open = (state: JobState): AttemptState => {
    return { ...NOT_ENDED, attempt, state, stopping: stopAsked && isActive(state), remote, damage };
  };
  if (attempt === 0) return open('interrupted');

  // A worker takes the lock, then records itself, and records its exit before it lets go. Reading in the
  // same order never mistakes one that is just starting or ending for one that died.
  const worker = readIfIntact(files.process, PROCESS_FORMAT, onDamage);
  const locked = (worker !== null || damage.length > 0) && isLocked(jobFiles(folder).workerLock);
  const exit = readExit(folder, attempt, damage);
  if (exit) return { attempt, stopping: false, remote, damage, ...exit };
  if (!locked && ownership(folder, attempt) === 'copy') return { ...open('interrupted'), problem: COPIED };
  if (remote) {
    if (stopAsked && !fs.existsSync(files.launched)) return open('stopped');
    return open(remote.lost ? 'unreachable' : remote.phase === 'running' ? 'running' : 'queued');
  }
  if (locked) return open('running');
  if (worker) return open(stopAsked ? 'stopped' : isThisMachine(worker.host) ? 'interrupted' : 'unreachable');
  const launched = statIfPresent(files.launched);
  if (!launched) return open(stopAsked ? 'stopped' : 'queued');
  const starter = readIfIntact(files.launched, PROCESS_FORMAT);
  if (starter && isThisMachine(starter.host) && !isSameProcess(starter)) {
    // It may have shown itself and ended since the records above were read.
    return readIfIntact(files.process, PROCESS_FORMAT) || fs.existsSync(files.exit)
      ? attemptState(folder)
      : open('interrupted');
  }
  return open(Date.now() - launched.mtimeMs < START_TIMEOUT_MS ? 'running' : 'interrupted');
}

/** Never throws: a damaged folder is one failed job, and the others still open. */
export function jobStatus(entry: JobEntry): JobStatus {
  try {
    const { kind, createdAt, needs = [], sweep = null, immediate = false } = readSpec(entry.folder);
    const attempt = attemptState(entry.folder);
    const name =
      readName(entry.folder, (sentence) => attempt.damage.push(`${sentence} Rename the job to mend it.`)) ??
      entry.id;
    const activity = attempt.state === 'running' ? readProgress(entry.folder, activitySchema) : null;
    const alerts = readAlerts(entry.folder, attempt.attempt);
    return { ...entry, name, kind, createdAt, needs, sweep, immediate, activity, alerts, ...attempt };
  } catch (error) {
    const createdAt = (statIfPresent(entry.folder)?.mtime ?? new Date()).toISOString();
    const job = { ...entry, name: entry.id, kind: 'unknown', createdAt, needs: [], sweep: null };
    const attempt = { ...NOT_ENDED, attempt: 0, stopping: false, remote: null, damage: [] };
    return {
      ...job,
      ...attempt,
      immediate: false,
      activity: null,
      alerts: [],
      state: 'failed',
      problem: toProblem(error),
    };
  }
}
