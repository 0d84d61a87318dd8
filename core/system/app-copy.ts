/**
 * An installed app runs from a copy of its resources in the user's data folder, one for each build. Jobs outlive the
 * window, but the install may not: an AppImage is unmounted as the window closes, and so is a Mac app that was opened
 * from its disk image; an upgrade replaces the files; and Windows' installer ends every process in its folder.
 */
import fs from 'node:fs';
import path from 'node:path';
import { rename } from './busy-files.ts';
import { errorCode, failure } from './errors.ts';
import {
  listFolder,
  readTextIfPresent,
  remove,
  removeStaging,
  replaceFile,
  stagingPath,
  statIfPresent,
} from './files.ts';
import { readInstallRecord } from './installed.ts';
import { isShared, shareLock, withLock } from './lock.ts';
import { removeOwn, type OwnFiles } from './own-files.ts';
import { appCopies, appPath, CARRIED_NODE, nodeExecutable } from './paths.ts';
import { formatBytes } from './units.ts';

/** The size of each file, by its path. They are read from the install, since signing changes them after the build. */
type Sizes = Record<string, number>;
const SIZES = 'copied.json';
/** Shared by every process that needs the copy. */
const IN_USE = 'in-use.lock';

function sizesIn(folder: string): Sizes {
  const names = fs.readdirSync(folder, { recursive: true, encoding: 'utf8' });
  const stats = names.map((name) => [name, fs.statSync(path.join(folder, name))] as const);
  return Object.fromEntries(stats.flatMap(([name, each]) => (each.isFile() ? [[name, each.size]] : [])));
}

function recordedSizes(copy: string): Sizes | null {
  try {
    return JSON.parse(readTextIfPresent(path.join(copy, SIZES)) ?? 'null') as Sizes | null;
  } catch {
    return null;
  }
}

const lacking = (copy: string, sizes: Sizes): string[] =>
  Object.keys(sizes).filter((name) => statIfPresent(path.join(copy, name))?.size !== sizes[name]);

/** Only the bytes and the mode: the copy is the user's own, even of an install that is read-only. */
function copyFile(source: string, target: string): void {
  fs.mkdirSync(path.dirname(target), { recursive: true });
  const staged = stagingPath(target);
  try {
    // Flushing hundreds of files would take seconds. One that a power cut leaves short is copied again.
    fs.writeFileSync(staged, fs.readFileSync(source), {
      mode: fs.statSync(source).mode & 0o100 ? 0o755 : 0o644,
    });
    rename(staged, target);
  } finally {
    remove(staged);
  }
}

/** Asked first, or every start would copy in vain, and for a moment fill a disk on which a run saves. */
function checkDisk(folder: string, bytes: number): void {
  const { bavail, bsize, blocks } = fs.statfsSync(folder);
  // Some network file systems tell no size.
  if (blocks > 0 && bavail * bsize < bytes)
    throw failure('disk-full', `Its disk has less than ${formatBytes(bytes)} free.`, 'Free some space.');
  const probe = stagingPath(path.join(folder, 'probe'));
  fs.writeFileSync(probe, '', { mode: 0o755 });
  try {
    fs.accessSync(probe, fs.constants.X_OK);
  } catch {
    throw failure('no-permission', 'Its disk lets no program run.', 'Mount it without noexec.');
  } finally {
    remove(probe);
  }
}

/** Copies what is missing, so it also finishes a copy that was interrupted, and repairs one that is in use. */
function complete(install: string, copy: string): void {
  const recorded = recordedSizes(copy);
  if (recorded && lacking(copy, recorded).length === 0) return;
  const sizes = sizesIn(install);
  const missing = lacking(copy, sizes);
  checkDisk(
    path.dirname(copy),
    missing.reduce((sum, name) => sum + sizes[name], 0),
  );
  fs.mkdirSync(copy, { recursive: true });
  replaceFile(path.join(copy, SIZES), JSON.stringify(sizes));
  for (const name of missing) copyFile(path.join(install, name), path.join(copy, name));
}

function removeIfUnused(copy: string): void {
  const sizes = recordedSizes(copy);
  if (!sizes || isShared(path.join(copy, IN_USE))) return;
  const isCopied = (file: string) => Object.hasOwn(sizes, path.relative(copy, file));
  const copied: OwnFiles = [isCopied, { folder: /./s, holds: () => copied }];
  try {
    removeOwn(copy, [SIZES, IN_USE, ...copied]);
  } catch (error) {
    // Windows keeps a file that another program has open. The next start tries again.
    if (!errorCode(error)) throw error;
  }
}

/** Returns the copy of this install, which stays for as long as this process. Other builds' unused copies go. */
export function useAppCopy(install: string, copies = appCopies()): Promise<string> {
  const { build } = readInstallRecord(install);
  const copy = path.join(copies, build);
  return withLock(path.join(copies, '.lock'), () => {
    removeStaging(copies);
    for (const name of listFolder(copies)) if (name !== build) removeIfUnused(path.join(copies, name));
    try {
      complete(install, copy);
    } catch (error) {
      // Half a copy must not take the last of a quota.
      removeIfUnused(copy);
      throw error;
    }
    fs.closeSync(fs.openSync(path.join(copy, IN_USE), 'a'));
    shareLock(path.join(copy, IN_USE));
    return copy;
  });
}

/** For a process that outlives its host: no upgrade removes the copy that it runs from. */
export const holdAppCopy = (): void => void shareLock(appPath(IN_USE));

/** A job that was queued before an upgrade names the Node of a copy that may have gone since. */
export const nodeOrItsSuccessor = (node: string): string =>
  node.endsWith(path.sep + CARRIED_NODE) && !fs.existsSync(node) ? nodeExecutable() : node;
