/** Lists the files under a folder whose names are those of logs, within limits. */
import fs from 'node:fs';
import path from 'node:path';
import { errorCode } from '../../system/errors.ts';
import { readerOf } from './names.ts';

export const MAX_DEPTH = 12;
/** Files and folders of any kind. The limit for one folder keeps a heap of samples from hiding the logs beside it. */
const WALK_LIMITS = { entries: 100_000, entriesOfFolder: 20_000 };

export const SKIPPED_FOLDERS = [
  ...['.git', '.cache', '.ipynb_checkpoints', '__MACOSX'],
  ...['node_modules', '__pycache__', 'site-packages'],
];
/** What marks a folder as a Python environment. */
const ENVIRONMENT_MARKS = ['pyvenv.cfg', 'conda-meta'];

/** What cannot be opened, or has just been removed, is passed over. */
export function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!errorCode(error)) throw error;
    return undefined;
  }
}

function firstEntries(folder: string, most: number): fs.Dirent[] {
  const listing = fs.opendirSync(folder, { bufferSize: 256 });
  try {
    const entries = [];
    for (let entry; entries.length < most && (entry = listing.readSync());) entries.push(entry);
    return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  } finally {
    listing.closeSync();
  }
}

/**
 * The nearest first. Links come last, so that what is reached both ways goes by its own path: W&B, for one, links to
 * event files from its own folder. A link to a folder above the root would bring in other runs' logs.
 */
export function logFilesUnder(root: string, limits = WALK_LIMITS): string[] {
  const realRoot = unlessUnreadable(() => fs.realpathSync.native(root));
  if (!realRoot) return [];
  const [found, seen] = [[] as string[], new Set<string>()];
  type Visit = { file: string; real: string; depth: number; kind: fs.Dirent | fs.Stats | null };
  const [direct, links]: Visit[][] = [[{ file: root, real: realRoot, depth: 0, kind: null }], []];
  let [left, nextDirect, nextLink] = [limits.entries, 0, 0];
  while (nextDirect < direct.length || nextLink < links.length) {
    const { file, real, depth, kind } = nextDirect < direct.length ? direct[nextDirect++] : links[nextLink++];
    if (seen.size === seen.add(real).size) continue;
    if (kind?.isFile()) found.push(file);
    if (kind?.isFile() || left <= 0) continue;
    const entries = unlessUnreadable(() => firstEntries(file, Math.min(left, limits.entriesOfFolder))) ?? [];
    left -= entries.length;
    if (depth > 0 && entries.some(({ name }) => ENVIRONMENT_MARKS.includes(name))) continue;
    for (const entry of entries) {
      const [isLog, isLink] = [readerOf(entry.name) !== undefined, entry.isSymbolicLink()];
      if (!isLog && entry.isFile()) continue;
      const inner = path.join(file, entry.name);
      const target = isLink ? unlessUnreadable(() => fs.statSync(inner)) : entry;
      const isSearched = depth < MAX_DEPTH && !SKIPPED_FOLDERS.includes(entry.name);
      if (!target || !(target.isFile() ? isLog : target.isDirectory() && isSearched)) continue;
      const place = isLink
        ? unlessUnreadable(() => fs.realpathSync.native(inner))
        : path.join(real, entry.name);
      if (place && !realRoot.startsWith(path.join(place, path.sep)))
        (isLink ? links : direct).push({ file: inner, real: place, depth: depth + 1, kind: target });
    }
  }
  return found;
}
