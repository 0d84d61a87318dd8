/**
 * Waits for files that are in use. Windows refuses to replace a file that is open, or to move a folder that holds one,
 * and readers, virus scanners and the search index all open new files for a moment.
 */
import fs from 'node:fs';
import { errorCode, failure } from './errors.ts';

/** A scanner may take seconds over a checkpoint. The desktop app's window would freeze for as long. */
const PATIENCE_MS = process.versions.electron ? 3000 : 20_000;
const LONGEST_PAUSE_MS = 100;

export function sleepSync(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

/** Windows gives the same codes for a lack of permission, which only the waiting tells apart. */
const mayBeBusy = (error: unknown) =>
  process.platform === 'win32' && ['EPERM', 'EACCES', 'EBUSY'].includes(errorCode(error) ?? '');

export function retryWhileBusy<T>(work: () => T, patienceMs: number): T {
  for (let waited = 0, pause = 1; ; waited += pause, pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    try {
      return work();
    } catch (error) {
      if (!mayBeBusy(error) || waited >= patienceMs) throw error;
    }
    sleepSync(pause);
  }
}

/** For any file that matters. Only a cache may do without it. */
export function rename(from: string | Buffer, to: string | Buffer, patienceMs = PATIENCE_MS): void {
  try {
    retryWhileBusy(() => fs.renameSync(from, to), patienceMs);
  } catch (error) {
    if (!mayBeBusy(error)) throw error;
    // The other name is a hidden one of Anneal's, which the user has never seen.
    const known = to.toString().includes('.staging-') ? from : to;
    throw failure(
      'file-in-use',
      `${known.toString()} is in use by another program, or may not be changed.`,
      'Close the program that has it open, and try again.',
    );
  }
}

/** For work that is done again later anyway. */
export function unlessInUse(work: () => unknown): void {
  try {
    work();
  } catch (error) {
    if (errorCode(error) !== 'file-in-use' && !mayBeBusy(error)) throw error;
  }
}
