/** Tells which of the runs that an import has found are in the workspace already. */
import path from 'node:path';
import { group, sort } from 'd3-array';
import { statIfPresent } from '../../system/files.ts';
import { unlessUnreadable } from '../readers/log-files.ts';
import { matchWandbRuns } from './earlier-wandb.ts';
import { sourcesOf, type FoundRun } from './find-runs.ts';
import { startsAlike } from './fingerprint.ts';
import { goesOn, resumes, type Logs } from './same-logs.ts';
import { importedAt, type EarlierImport } from './stored-logs.ts';
import type { ImportTask } from './task.ts';
import { isGone, isUpload } from './whereabouts.ts';

export interface Matching {
  /** What is to be imported. */
  runs: FoundRun[];
  earlier: Map<FoundRun, EarlierImport>;
  /** For a new run that one might take for an earlier one, why it is not. */
  notes: Map<FoundRun, string>;
}

/** A run that is one file has that file's name as its key. */
const rootOf = (run: FoundRun, folder: string, { keysFrom }: ImportTask) =>
  run.sources ? path.dirname(folder) : path.join(folder, keysFrom);

/** `folder` is where the earlier run's folder would be now. */
function logsOf(run: FoundRun, folder: string, task: ImportTask): Logs {
  const root = rootOf(run, folder, task);
  return { root, sources: sourcesOf(run, path.relative(run.path, root) || '.'), files: run.files };
}

const endsInPlace = (run: FoundRun, { place }: ImportTask) =>
  run.path.endsWith(path.sep + path.join(place.replace(/ \(\d+\)$/, '')));

/** Whether its logs are no longer where it was imported from. */
function hasLeft(job: EarlierImport): boolean {
  const { task } = job;
  if (isUpload(task.path) || isGone(task.path)) return true;
  const root = statIfPresent(task.path)?.isFile()
    ? path.dirname(task.path)
    : path.join(task.path, task.keysFrom);
  return !goesOn(job, { root, sources: [], files: [] });
}

/** Thousands of runs may be called version_0, so only the likely ones have their points compared. */
function isLikely(run: FoundRun, task: ImportTask): boolean {
  const log = path.join(rootOf(run, run.path, task), task.fingerprint?.key ?? '');
  return endsInPlace(run, task) || startsAlike(log, task);
}

function matchFolders(runs: FoundRun[], imports: EarlierImport[], { earlier, notes }: Matching): void {
  const free = new Set(imports);
  const left = new Map<EarlierImport, boolean>();
  const byPath = group(imports, ({ task }) => task.path);
  const byName = group(imports, ({ task }) => path.basename(task.path));
  const bySize = group(imports, ({ task }) => task.fingerprint?.bytes);

  /** In its folder, or in one that it has taken in since. Of those that had one folder, the latest comes first. */
  function inPlace(run: FoundRun): EarlierImport[] {
    const inner = run.sources ? [] : run.files.map((file) => path.dirname(file)).sort();
    return [...new Set([run.path, ...inner])].flatMap((folder) => {
      const jobs = byPath.get(folder) ?? [];
      return jobs.length > 1 ? sort(jobs, (job) => -importedAt(job)) : jobs;
    });
  }
  /** Of its name, or renamed with a log that has kept its size. */
  function elsewhere(run: FoundRun): EarlierImport[] {
    const sizes = isUpload(run.path) ? [] : run.files.map((file) => statIfPresent(file)?.size ?? 0);
    const renamed = sizes
      .flatMap((size) => bySize.get(size) ?? [])
      .filter(({ task }) => !isUpload(task.path));
    const all = new Set([...(byName.get(path.basename(run.path)) ?? []), ...renamed]);
    const others = [...all].filter(
      (job) => free.has(job) && job.task.path !== run.path && (isUpload(run.path) || left.get(job) !== false),
    );
    return sort(others, ({ task }) => !endsInPlace(run, task));
  }
  /** A copy beside its original is a run of its own. A browser uploads to a new folder each time. */
  function hasMoved(run: FoundRun, job: EarlierImport): boolean {
    if (!isUpload(run.path)) {
      if (!left.has(job)) left.set(job, hasLeft(job));
      if (!left.get(job)) return false;
    }
    return isLikely(run, job.task) && goesOn(job, logsOf(run, run.path, job.task));
  }
  const ways: [(run: FoundRun) => EarlierImport[], (run: FoundRun, job: EarlierImport) => boolean][] = [
    [inPlace, (run, job) => goesOn(job, logsOf(run, job.task.path, job.task))],
    [elsewhere, hasMoved],
    [inPlace, (run, job) => resumes(job, logsOf(run, job.task.path, job.task))],
  ];
  for (const [candidatesFor, isSame] of ways)
    for (const run of runs.filter((each) => !earlier.has(each))) {
      // Nothing is added to a run whose points cannot be read. Its page tells of the damage, and the logs are imported anew.
      const job = candidatesFor(run).find(
        (each) => free.has(each) && unlessUnreadable(() => isSame(run, each)),
      );
      if (job && free.delete(job)) earlier.set(run, job);
    }
  for (const run of runs.filter((each) => !earlier.has(each))) {
    const job = inPlace(run).find((each) => free.has(each));
    if (job)
      notes.set(
        run,
        `${run.path} is a new run: its logs do not go on from those of ${job.id}, which was imported from there and stays as it is.`,
      );
  }
}

export function matchEarlier(runs: FoundRun[], imports: EarlierImport[]): Matching {
  const matching: Matching = { runs, earlier: new Map(), notes: new Map() };
  matchFolders(
    runs.filter(({ wandbRun }) => wandbRun === undefined),
    imports.filter(({ task }) => task.wandbRun === undefined),
    matching,
  );
  matchWandbRuns(imports, matching);
  return matching;
}
