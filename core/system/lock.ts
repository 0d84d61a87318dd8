/** Kernel file locks. They end with their holder, so no crash can leave one stale. */
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode } from './errors.ts';
import { orIfMissing, withOpenFile } from './files.ts';
import { appPath } from './paths.ts';

interface Locking {
  /** A length of 0 is the whole file. It throws if someone else has the lock. */
  tryLock(descriptor: number, offset: number, length: number, exclusive: boolean): void;
}

/**
 * The addon of `fs-native-extensions`, from the app's own packages. That package's own search for it would be a tenth
 * of a short command's time. Its version is pinned, because 1.6.0 crashes Node 20 as it loads.
 */
function loadLocking(): Locking {
  const name = 'fs-native-extensions';
  const require = createRequire(appPath('package.json'));
  const prebuilds = path.join(path.dirname(require.resolve(name)), 'prebuilds');
  return require(path.join(prebuilds, `${process.platform}-${process.arch}`, `${name}.node`)) as Locking;
}

let locking: Locking | undefined;

function tryLock(descriptor: number, shared: boolean): boolean {
  locking ??= loadLocking();
  try {
    // A lock on Windows keeps others from reading the bytes that it covers, so it covers one that no file has.
    const [offset, length] = process.platform === 'win32' ? [2 ** 52, 1] : [0, 0];
    locking.tryLock(descriptor, offset, length, !shared);
    return true;
  } catch (error) {
    if (errorCode(error) === 'EAGAIN' || errorCode(error) === 'EBUSY') return false;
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
