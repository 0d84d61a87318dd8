/** Tells which of the runs that an import has found are in the workspace already. */
import path from 'node:path';
import { group } from 'd3-array';
import { readSpec } from '../../jobs/store/folder.ts';
import { listJobs, type JobEntry } from '../../jobs/store/registry.ts';
import { readSlice, sha256, statIfPresent } from '../../system/files.ts';
import { dropOf } from '../../system/paths.ts';
import { IMPORT_KIND } from '../job-series.ts';
import type { Source } from '../readers/reader.ts';
import type { FoundRun } from './find-runs.ts';
import { importTaskSchema, type ImportTask } from './task.ts';

const SAMPLED_BYTES = 4096;

export interface EarlierImport extends JobEntry {
  task: ImportTask;
}

/** Oldest id first, so that a copy of a job's folder never takes the original's place. */
export function listImports(): EarlierImport[] {
  const imports = listJobs().flatMap((entry) => {
    try {
      const { kind, task } = readSpec(entry.folder);
      return kind === IMPORT_KIND ? { ...entry, task: importTaskSchema.parse(task) } : [];
    } catch {
      // The list of jobs tells of the damage, and the logs are imported anew.
      return [];
    }
  });
  return imports.sort((a, b) => (a.id < b.id ? -1 : 1));
}

/** Runs with one seed begin alike, so the end counts too. */
function hashOf(file: string, bytes: number): string | null {
  const length = Math.min(bytes, SAMPLED_BYTES);
  try {
    return sha256([readSlice(file, 0, length), readSlice(file, bytes - length, length)]);
  } catch {
    return null;
  }
}

/** Of a log that only grows if there is one, since that still starts alike later. */
export function fingerprintOf(sources: Source[]): ImportTask['fingerprint'] {
  const logs = sources.filter(
    ({ reader, file }) => reader.format !== 'settings' && statIfPresent(file)?.size,
  );
  const log = logs.findLast(({ reader }) => !reader.isRewritten) ?? logs.at(-1);
  const bytes = log && statIfPresent(log.file)?.size;
  const hash = bytes && hashOf(log.file, bytes);
  return hash ? { key: log.key, bytes, sha256: hash } : undefined;
}

export const isUpload = (file: string): boolean => dropOf(file) !== null;

export function isGone(file: string): boolean {
  try {
    return statIfPresent(file) === null;
  } catch {
    return false;
  }
}

/** A copy beside its original is a run of its own. A browser uploads to a new folder each time. */
function isSameElsewhere(run: FoundRun, task: ImportTask): boolean {
  if (run.wandbRun !== undefined && isUpload(run.path) && isUpload(task.path)) return true;
  const { fingerprint, keysFrom } = task;
  if (!fingerprint || !(isUpload(run.path) || isUpload(task.path) || isGone(task.path))) return false;
  const files = run.sources ? run.files : [path.join(run.path, keysFrom, fingerprint.key)];
  return files.some((file) => hashOf(file, fingerprint.bytes) === fingerprint.sha256);
}

/** By a run's folder, by a folder that it has taken in since, or else by what a log holds. */
export function matchEarlier(runs: FoundRun[], imports: EarlierImport[]): Map<FoundRun, EarlierImport> {
  const matches = new Map<FoundRun, EarlierImport>();
  const free = new Set(imports);
  const whereOf = ({ path: folder, wandbRun }: ImportTask | FoundRun) => JSON.stringify([folder, wandbRun]);
  const nameOf = ({ path: folder, wandbRun }: ImportTask | FoundRun) =>
    JSON.stringify(wandbRun === undefined ? path.basename(folder) : [wandbRun]);
  const [byWhere, byName] = [whereOf, nameOf].map((keyOf) => group(imports, ({ task }) => keyOf(task)));

  function foldersOf(run: FoundRun): string[] {
    return run.sources ? [] : [...new Set(run.files.map((file) => path.dirname(file)))].sort();
  }
  function* moved(run: FoundRun): Generator<EarlierImport> {
    const named = (byName.get(nameOf(run)) ?? []).filter((each) => free.has(each));
    const [same, others] = [true, false].map((is) =>
      named.filter(({ task }) => is === run.path.endsWith(path.sep + path.join(task.place))),
    );
    for (const each of [...same, ...others]) if (isSameElsewhere(run, each.task)) yield each;
  }
  const ways: ((run: FoundRun) => Iterable<EarlierImport>)[] = [
    (run) => byWhere.get(whereOf(run)) ?? [],
    (run) => foldersOf(run).flatMap((folder) => byWhere.get(JSON.stringify([folder, undefined])) ?? []),
    moved,
  ];
  for (const candidatesFor of ways)
    for (const run of runs.filter((each) => !matches.has(each)))
      for (const earlier of candidatesFor(run))
        if (free.delete(earlier)) {
          matches.set(run, earlier);
          break;
        }
  return matches;
}
