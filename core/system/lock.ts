/** Kernel file locks. They end with their holder, so no crash can leave one stale. */
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode } from './errors.ts';
import { orIfMissing, withOpenFile } from './files.ts';
import { appPath } from './paths.ts';

interface Locking {
  tryLock(descriptor: number, options: { shared: boolean }): boolean;
}

let locking: Locking | undefined;

function tryLock(descriptor: number, shared: boolean): boolean {
  // A native addon, so it is loaded from the app's own packages and never bundled.
  // Its version is pinned, because 1.6.0 crashes Node 20 as it loads.
  locking ??= createRequire(appPath('package.json'))('fs-native-extensions') as Locking;
  try {
    return locking.tryLock(descriptor, { shared });
  } catch (error) {
    if (errorCode(error) === 'EBUSY') return false;
    throw error;
  }
}

export type Release = () => void;

/** Takes the lock, or returns null if someone else still has it after `timeoutMs`. */
export async function acquireLock(file: string, timeoutMs: number): Promise<Release | null> {
  const descriptor = fs.openSync(file, 'a+');
  const deadline = Date.now() + timeoutMs;
  while (!tryLock(descriptor, false)) {
    if (Date.now() >= deadline) {
      fs.closeSync(descriptor);
      return null;
    }
    await sleep(20);
  }
  return () => fs.closeSync(descriptor);
}

export async function withLock<T>(file: string, work: () => T | Promise<T>): Promise<T> {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const release = (await acquireLock(file, Infinity)) as Release;
  try {
    return await work();
  } finally {
    release();
  }
}

/** Does the work only if the lock can be had at once. */
export function ifUnlocked<T>(file: string, work: () => T): T | undefined {
  return withOpenFile(file, 'a+', (descriptor) => (tryLock(descriptor, false) ? work() : undefined));
}

/** The test takes a shared lock for an instant, which is why `acquireLock` should wait a little. */
export function isLocked(file: string): boolean {
  return orIfMissing(() => withOpenFile(file, 'r', (descriptor) => !tryLock(descriptor, true)), false);
}

/** A lock that any number of readers can have at once. Null if the file is absent, or someone has it alone. */
export function shareLock(file: string): Release | null {
  const descriptor = orIfMissing(() => fs.openSync(file, 'r'), null);
  if (descriptor === null) return null;
  const release = () => fs.closeSync(descriptor);
  if (tryLock(descriptor, true)) return release;
  release();
  return null;
}

export function isShared(file: string): boolean {
  return orIfMissing(() => withOpenFile(file, 'r+', (descriptor) => !tryLock(descriptor, false)), false);
}
