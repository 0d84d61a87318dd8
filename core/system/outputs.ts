/** Writes a command's output in a hidden staging folder beside its place, and moves it there when it is whole. */
import fs from 'node:fs';
import path from 'node:path';
import { rename } from './busy-files.ts';
import { refusal } from './errors.ts';
import { isStaged, listFolder, orIfMissing, remove, statIfPresent } from './files.ts';
import { acquireLock, isLocked } from './lock.ts';

const STAGING = /^\.staging-work-[A-Za-z0-9]{6}$/;

/** Whether Anneal has made this name, here or in `stagingPath`, for something that is not yet whole. */
export const isStaging = (name: string): boolean => STAGING.test(name) || isStaged(name);

/** The process that works in it holds this lock. */
const stagingLock = (staging: string): string => path.join(staging, '.lock');

/** An output that is named by a link replaces what the link leads to, as a shell's `>` does. */
export const throughLink = (out: string): string =>
  statIfPresent(out) && fs.lstatSync(out).isSymbolicLink() ? fs.realpathSync(out) : out;

/** Removes a staging folder in which no process works. */
export function removeAbandonedStaging(staging: string): void {
  try {
    if (STAGING.test(path.basename(staging)) && !isLocked(stagingLock(staging))) remove(staging);
  } catch {
    // It is someone else's.
  }
}

/** A new hidden folder on the same disk as `out`. It also clears those that killed processes have left there. */
function stagingFor(out: string): string {
  const parent = path.dirname(throughLink(out));
  fs.mkdirSync(parent, { recursive: true });
  for (const name of listFolder(parent).filter((each) => STAGING.test(each))) {
    const other = path.join(parent, name);
    if (Date.now() - (statIfPresent(other)?.mtimeMs ?? Infinity) > 60_000) removeAbandonedStaging(other);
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

const entryAt = (target: fs.PathLike) => orIfMissing(() => fs.lstatSync(target), null);

/** For a subfolder of an output. A link will not do, or files would be written outside the output. */
export function checkRoomForFolder(target: fs.PathLike): void {
  if (entryAt(target)?.isDirectory() === false)
    throw outputTaken(target.toString(), 'is in the way of a folder');
}

/** The renames that merge one folder into another. Names are bytes, since they need not be UTF-8. */
function movesInto(from: Buffer, to: Buffer): [from: Buffer, to: Buffer][] {
  return fs.readdirSync(from, 'buffer').flatMap((name) => {
    const [made, target] = [from, to].map((folder) => Buffer.concat([folder, Buffer.from(path.sep), name]));
    const [there, isFolder] = [entryAt(target), fs.lstatSync(made).isDirectory()];
    if (isFolder) checkRoomForFolder(target);
    else if (there?.isDirectory()) throw outputTaken(target.toString(), 'is a folder');
    return there && isFolder ? movesInto(made, target) : [[made, target]];
  });
}

/**
 * Into a folder that exists, the files move one by one and replace those of their names. All else there stays.
 * `last` moves last, so it marks a whole output.
 */
export function moveFolder(made: string, out: string, last?: string): void {
  if (!fs.existsSync(out)) return rename(made, out);
  const moves = movesInto(Buffer.from(made), Buffer.from(out));
  const isLast = ([from]: Buffer[]) =>
    Number(last !== undefined && from.toString() === path.join(made, last));
  if (last) remove(path.join(out, last));
  for (const [from, to] of moves.sort((a, b) => isLast(a) - isLast(b))) rename(from, to);
}
