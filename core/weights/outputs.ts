/** Where results go. Each is made in a hidden folder beside its place, and moved there when it is whole. */
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../system/errors.ts';
import { listFolder, remove, statIfPresent, withdrawFolder } from '../system/files.ts';
import { isLocked } from '../system/lock.ts';

export const STAGING = /^\.staging-weights-/;

/** The process that works in it holds this lock. */
export const stagingLock = (staging: string): string => path.join(staging, '.lock');

/** A new hidden folder on the same disk as `out`. It also clears those that killed processes have left there. */
export function stagingFor(out: string): string {
  const parent = path.dirname(out);
  fs.mkdirSync(parent, { recursive: true });
  for (const name of listFolder(parent).filter((each) => STAGING.test(each))) {
    const other = path.join(parent, name);
    const isStale = Date.now() - (statIfPresent(other)?.mtimeMs ?? Infinity) > 60_000;
    try {
      if (isStale && !isLocked(stagingLock(other))) remove(other);
    } catch {
      // It is someone else's.
    }
  }
  return fs.mkdtempSync(path.join(parent, '.staging-weights-'));
}

export const taken = (out: string, what = 'exists already'): Error =>
  refusal('out-taken', `${out} ${what}.`, 'Choose another --out.');

/** An empty folder will do for a folder. */
export function requireFree(out: string, kind: 'file' | 'folder'): void {
  const stats = statIfPresent(out);
  if (stats && !(kind === 'folder' && stats.isDirectory() && listFolder(out).length === 0)) throw taken(out);
}

/** Into a folder that exists, the entries move one by one, and replace those of their names. `last` says that all are there. */
export function moveFolder(made: string, out: string, last?: string): void {
  if (!fs.existsSync(out)) return fs.renameSync(made, out);
  if (last) remove(path.join(out, last));
  for (const name of listFolder(made).sort((a, b) => Number(a === last) - Number(b === last))) {
    const target = path.join(out, name);
    if (statIfPresent(target)?.isDirectory()) withdrawFolder(target);
    fs.renameSync(path.join(made, name), target);
  }
}
