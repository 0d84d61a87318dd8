/** Reads files, and writes them so that a kill or a power cut leaves the old content or the new, never a mix. */
import { createHash, randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { rename, retryWhileBusy } from './busy-files.ts';
import { errorCode } from './errors.ts';

/** On Windows a file cannot be opened in the instant in which it is replaced. */
const READ_PATIENCE_MS = 100;
const REMOVAL_PATIENCE_MS = 2000;

/** A fresh name beside `target`, for content that will be renamed onto it. */
export function stagingPath(target: string): string {
  return path.join(path.dirname(target), `.staging-${randomBytes(6).toString('hex')}`);
}

export const isStaged = (name: string): boolean => /^\.staging-[0-9a-f]{12}$/.test(name);

/** Removes what interrupted writers left in a folder. The caller must be its only writer. */
export function removeStaging(folder: string): void {
  for (const name of listFolder(folder)) {
    if (isStaged(name)) remove(path.join(folder, name));
  }
}

export function remove(target: string): void {
  fs.rmSync(target, { recursive: true, force: true, maxRetries: process.platform === 'win32' ? 8 : 3 });
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** Opens a file for as long as `use` takes. */
export function withOpenFile<T>(file: string, flags: string, use: (descriptor: number) => T): T {
  const descriptor = fs.openSync(file, flags);
  try {
    return use(descriptor);
  } catch (error) {
    // Errors from a descriptor name no path, and "the disk is full" must say which disk.
    if (error instanceof Error && 'syscall' in error && !('path' in error))
      Object.assign(error, { path: file });
    throw error;
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Writes a new file from parts and flushes it to the disk. */
export function writeFlushed(file: string, parts: Iterable<Uint8Array | string>): void {
  withOpenFile(file, 'w', (descriptor) => {
    for (const part of parts) fs.writeFileSync(descriptor, part);
    fs.fsyncSync(descriptor);
  });
}

function flushFolder(folder: string): void {
  try {
    if (process.platform !== 'win32') withOpenFile(folder, 'r', fs.fsyncSync);
  } catch (error) {
    // Some network and FUSE file systems cannot flush a folder.
    if (errorCode(error) !== 'EINVAL' && errorCode(error) !== 'ENOTSUP') throw error;
  }
}

export function replaceFile(file: string, content: string | Iterable<string | Uint8Array>): void {
  const staged = stagingPath(file);
  try {
    writeFlushed(staged, typeof content === 'string' ? [content] : content);
    rename(staged, file);
    flushFolder(path.dirname(file));
  } finally {
    remove(staged);
  }
}

/** Fills a hidden folder and renames it to `target`, so that `target` is whole or absent. */
export async function createFolderAtomically(
  target: string,
  fill: (staged: string) => void | Promise<void>,
): Promise<void> {
  const staged = stagingPath(target);
  try {
    fs.mkdirSync(staged, { recursive: true });
    await fill(staged);
    flushFolder(staged);
    rename(staged, target);
    flushFolder(path.dirname(target));
  } finally {
    remove(staged);
  }
}

/** Takes a folder away in one step, so that a kill never leaves half of it under its name. */
export function removeFolderAtomically(folder: string): void {
  const staged = stagingPath(folder);
  rename(folder, staged, REMOVAL_PATIENCE_MS);
  try {
    remove(staged);
  } catch {
    // On NFS a file that someone is reading cannot go. `removeStaging` takes it later.
  }
}

/** Gives a file that never changes a second name, or copies it where the file system cannot. */
export function linkOrCopy(source: string, target: string): void {
  try {
    fs.linkSync(source, target);
  } catch {
    fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE);
  }
}

export function orIfMissing<T>(read: () => T, absent: T): T {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ENAMETOOLONG'].includes(errorCode(error) ?? '')) return absent;
    throw error;
  }
}

export function readTextIfPresent(file: string): string | null {
  return orIfMissing(() => retryWhileBusy(() => fs.readFileSync(file, 'utf8'), READ_PATIENCE_MS), null);
}

export function statIfPresent(file: string): fs.Stats | null {
  return orIfMissing(() => fs.statSync(file, { throwIfNoEntry: false }) ?? null, null);
}

/** The same for every name of one file; null if it is absent. Windows numbers files beyond what a double can hold. */
export function fileId(file: string | Buffer | number): string | null {
  const options = { bigint: true, throwIfNoEntry: false } as const;
  const stat = () => (typeof file === 'number' ? fs.fstatSync(file, options) : fs.statSync(file, options));
  const stats = orIfMissing(stat, undefined);
  return stats ? `${stats.dev} ${stats.ino}` : null;
}

/** The names in a folder; none if it is absent. */
export function listFolder(folder: string): string[] {
  return orIfMissing(() => fs.readdirSync(folder), []);
}

/** Reads up to `length` bytes at `position`; fewer only at the end of the file. */
export function readAt(descriptor: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafeSlow(length);
  let filled = 0;
  while (filled < length) {
    const most = Math.min(length - filled, 2 ** 30);
    const count = fs.readSync(descriptor, buffer, filled, most, position + filled);
    if (count === 0) break;
    filled += count;
  }
  return buffer.subarray(0, filled);
}

export function readSlice(file: string, position: number, length: number): Buffer {
  return withOpenFile(file, 'r', (descriptor) => readAt(descriptor, position, length));
}

export const CHUNK_BYTES = 1 << 18;

export function* readChunks(file: string, chunkBytes = CHUNK_BYTES): Generator<Buffer> {
  const descriptor = fs.openSync(file, 'r');
  try {
    for (let position = 0; ; position += chunkBytes) {
      const chunk = readAt(descriptor, position, chunkBytes);
      if (chunk.length > 0) yield chunk;
      if (chunk.length < chunkBytes) return;
    }
  } finally {
    fs.closeSync(descriptor);
  }
}

export function sha256(parts: Iterable<Uint8Array | string>): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part);
  return hash.digest('hex');
}

/** Of the first and the last `most` bytes before `end`: enough to know a file again after it has grown. */
export function hashOfEnds(file: string, end: number, most: number): string {
  const length = Math.min(end, most);
  return sha256([readSlice(file, 0, length), readSlice(file, end - length, length)]);
}
