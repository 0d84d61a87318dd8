/** Writes a command's output in a hidden staging folder beside its place, and moves it there when it is whole. */
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from './errors.ts';
import { listFolder, remove, statIfPresent, removeFolderAtomically } from './files.ts';
import { acquireLock, isLocked } from './lock.ts';

const STAGING = /^\.staging-work-/;

/** The process that works in it holds this lock. */
const stagingLock = (staging: string): string => path.join(staging, '.lock');

/** A new hidden folder on the same disk as `out`. It also clears those that killed processes have left there. */
function stagingFor(out: string): string {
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
  return fs.mkdtempSync(path.join(parent, '.staging-work-'));
}

/** For a host. The folder goes when the work ends, or the process. */
export async function withStaging<Result>(
  out: string,
  work: (staging: string) => Promise<Result>,
): Promise<Result> {
  const staging = stagingFor(out);
  const tidy = () => remove(staging);
  process.on('exit', tidy);
  try {
    return await work(staging);
  } finally {
    process.off('exit', tidy);
    tidy();
  }
}

/** For the process that does the work. The staging folder goes when it exits, should the host be gone by then. */
export async function claimStaging(staging: string): Promise<{ folder: string; scratch: string }> {
  process.on('exit', () => remove(staging));
  await acquireLock(stagingLock(staging), 1000);
  const [folder, scratch] = ['made', 'scratch'].map((name) => path.join(staging, name));
  for (const each of [folder, scratch]) fs.mkdirSync(each);
  return { folder, scratch };
}

export const outputTaken = (out: string, what = 'exists already'): Error =>
  refusal('out-taken', `${out} ${what}.`, 'Choose another {setting:out}.');

/** An empty folder will do for a folder. */
export function requireFree(out: string, kind: 'file' | 'folder'): void {
  const stats = statIfPresent(out);
  if (stats && !(kind === 'folder' && stats.isDirectory() && listFolder(out).length === 0))
    throw outputTaken(out);
}

/** Into a folder that exists, the entries move one by one, and replace those of their names. `last` moves last, so it marks a whole output. */
export function moveFolder(made: string, out: string, last?: string): void {
  if (!fs.existsSync(out)) return fs.renameSync(made, out);
  if (last) remove(path.join(out, last));
  for (const name of listFolder(made).sort((a, b) => Number(a === last) - Number(b === last))) {
    const target = path.join(out, name);
    if (statIfPresent(target)?.isDirectory()) removeFolderAtomically(target);
    fs.renameSync(path.join(made, name), target);
  }
}
