/** The supervisor's record of what it last saw of an attempt on a server. */
import fs from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { readRecord, writeRecord } from '../../formats/json-file.ts';
import { attemptFiles, SEEN_FORMAT, writeExit, type Seen } from '../../jobs/store/folder.ts';
import type { Ending } from '../../jobs/supervisor/local-executor.ts';
import { toProblem } from '../../system/errors.ts';
import { Unreachable } from '../transfer/remote-shell.ts';
import type { Voyage } from './artifacts.ts';

export const filesOf = ({ folder, attempt }: Voyage) => attemptFiles(folder, attempt);

/** False once it has ended or been deleted. Nothing may be written into it then. */
export const isOpen = (job: Voyage): boolean =>
  fs.existsSync(filesOf(job).seen) && !fs.existsSync(filesOf(job).exit);

export const readSeen = (job: Voyage): Seen | null => readRecord(filesOf(job).seen, SEEN_FORMAT);

export function see(job: Voyage, changes: Partial<Seen>): void {
  const seen = isOpen(job) && readSeen(job);
  if (seen && !isDeepStrictEqual(seen, { ...seen, ...changes }))
    writeRecord(filesOf(job).seen, SEEN_FORMAT, { ...seen, ...changes });
}

export function end(job: Voyage, ending: Ending): void {
  if (!isOpen(job)) return;
  see(job, { lost: null, note: null });
  writeExit(job.folder, job.attempt, ending);
}

export function lose(job: Voyage, error: unknown): void {
  const { code, message, hint } = toProblem(error);
  see(job, { lost: { code, message, hint } });
}

/** For an attempt that cannot have started: any error but a lost connection ends it. */
export function giveUp(job: Voyage, error: unknown): void {
  if (error instanceof Unreachable) return lose(job, error);
  const problem = toProblem(error);
  if (problem.code !== 'cancelled') end(job, { state: 'failed', exitCode: null, problem });
}
