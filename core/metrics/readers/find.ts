/** Finds other tools' logs under a folder, and puts those that go on from one another in order. */
import fs from 'node:fs';
import path from 'node:path';
import { errorCode } from '../../system/errors.ts';
import { readerOf } from './names.ts';
import type { Source } from './reader.ts';
import { surveyTrainerState } from './trainer-state.ts';

export const MAX_DEPTH = 12;
export const MAX_ENTRIES = 200_000;

export const SKIPPED_FOLDERS = [
  '.git',
  'node_modules',
  '__pycache__',
  'site-packages',
  '.ipynb_checkpoints',
  '__MACOSX',
];
/** What marks a folder as a Python environment. */
const ENVIRONMENT_MARKS = ['pyvenv.cfg', 'conda-meta'];

/** Folders that mark only a restart: Lightning's, transformers' and PyTorch's default, and that of add_hparams. */
const RESTART_FOLDER = /^(?:version_\d+|checkpoint-\d+|[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_.*|\d{10}\.\d+)$/;
const BOILERPLATE_FOLDERS = ['lightning_logs', 'runs'];

/** What cannot be opened, or has just been removed, is passed over. */
function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!errorCode(error)) throw error;
    return undefined;
  }
}

/** The relative paths of the files that have a reader. Links come last, so that a folder goes by its own name. */
function walk(root: string): string[] {
  const found: string[] = [];
  const seen = new Set<string>();
  const [folders, links]: string[][] = [[''], []];
  let entryCount = 0;
  for (let folder; entryCount < MAX_ENTRIES && (folder = folders.shift() ?? links.shift()) !== undefined;) {
    const full = path.join(root, folder);
    const real = unlessUnreadable(() => fs.realpathSync.native(full));
    if (!real || seen.size === seen.add(real).size) continue;
    const entries = unlessUnreadable(() => fs.readdirSync(full, { withFileTypes: true })) ?? [];
    entryCount += entries.length;
    if (folder && entries.some(({ name }) => ENVIRONMENT_MARKS.includes(name))) continue;
    for (const entry of entries) {
      const key = folder ? `${folder}/${entry.name}` : entry.name;
      const isLink = entry.isSymbolicLink();
      const target = isLink ? unlessUnreadable(() => fs.statSync(path.join(root, key))) : entry;
      if (target?.isFile() && readerOf(entry.name)) found.push(key);
      else if (
        target?.isDirectory() &&
        !SKIPPED_FOLDERS.includes(entry.name) &&
        key.split('/').length <= MAX_DEPTH
      )
        (isLink ? links : folders).push(key);
    }
  }
  return found;
}

function groupOf(key: string): string {
  const folders = key.split('/').slice(0, -1);
  const marksRestart = (at: number) => RESTART_FOLDER.test(folders[at] ?? '');
  return folders
    .filter((name, at) => !marksRestart(at) && !(BOILERPLATE_FOLDERS.includes(name) && marksRestart(at + 1)))
    .join('/');
}

const timeInName = (key: string) => Number(/tfevents\.(\d+)[^/]*$/.exec(key)?.[1] ?? 0);
const naturally = new Intl.Collator('en', { numeric: true }).compare;

/** Each checkpoint's state holds all that the earlier ones do. */
function newestStates(sources: Source[]): Set<Source> {
  const newest = new Map<string, { source: Source; step: number; isWhole: boolean }>();
  for (const source of sources) {
    const survey = unlessUnreadable(() => surveyTrainerState(source.file));
    const best = newest.get(source.group);
    if (survey && (!best || (survey.isWhole === best.isWhole ? survey.step >= best.step : survey.isWhole)))
      newest.set(source.group, { source, ...survey });
  }
  return new Set(Array.from(newest.values(), ({ source }) => source));
}

/** Every log and file of hyperparameters under a folder, in the order of restarts. */
export const findLogs = (root: string): Source[] => sourcesAt(root, walk(root));

/** The same, of these files under the folder alone. */
export function sourcesAmong(root: string, files: string[]): Source[] {
  const keys = files.map((file) => path.relative(root, file).replaceAll(path.sep, '/'));
  return sourcesAt(root, keys);
}

function sourcesAt(root: string, keys: string[]): Source[] {
  const sources = keys
    .sort((a, b) => timeInName(a) - timeInName(b) || naturally(a, b))
    .flatMap((key): Source[] => {
      const reader = readerOf(path.basename(key));
      return reader ? [{ key, file: path.join(root, key), reader, group: groupOf(key) }] : [];
    });
  const isState = ({ reader }: Source) => reader.format === 'trainer-state';
  const newest = newestStates(sources.filter(isState));
  return sources.filter((source) => !isState(source) || newest.has(source));
}
