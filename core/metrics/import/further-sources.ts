/** Chooses what to read into a run that is listed already, so that an older log is never taken for a restart. */
import type { JobEntry } from '../../jobs/store/registry.ts';
import { statIfPresent } from '../../system/files.ts';
import type { JobSeries } from '../queries.ts';
import type { Source } from '../readers/reader.ts';
import { surveyTrainerState } from '../readers/trainer-state.ts';
import { findRuns, type FoundRun } from './find-runs.ts';
import { holds, storedSourcesOf } from './stored-logs.ts';
import { pathsToImportAgain, type ImportTask } from './task.ts';
import { isGone } from './whereabouts.ts';

export type PartsJoiner = (run: FoundRun, task: ImportTask, job: JobEntry) => FoundRun;

/** A part of a run is read with the parts that came before. It serves one import, whose runs may share their exports. */
export function partsJoiner(): PartsJoiner {
  const found = new Map<string, FoundRun[]>();
  return (run, task, job) => {
    const parts = pathsToImportAgain(task).filter((part) => !isGone(part));
    if (!run.named || task.path !== run.path || parts.every((part) => run.named?.includes(part))) return run;
    const key = JSON.stringify(parts);
    if (!found.has(key))
      found.set(
        key,
        findRuns(parts, () => {}),
      );
    const alike =
      found.get(key)?.filter((each) => each.path === run.path && each.wandbRun === run.wandbRun) ?? [];
    if (run.wandbRun === undefined) return alike[0] ?? run;
    // Some may be of namesakes.
    const stored = storedSourcesOf(job);
    const own = alike
      .flatMap(({ sources }) => [...(sources ?? [])])
      .filter(([, source]) => holds(stored, source));
    return { ...run, sources: new Map([...own, ...(run.sources ?? [])]) };
  };
}

/** Once the newest checkpoint has been deleted, an earlier one is the newest. Its history is a part of what was imported. */
export function withoutOlderStates(sources: Source[], { series }: JobSeries, importedAt: number): Source[] {
  const reached = Math.max(
    ...series.flatMap(({ format, lastStep }) => (format === 'trainer-state' ? lastStep : [])),
  );
  const isOlder = ({ file }: Source) =>
    (statIfPresent(file)?.mtimeMs ?? Infinity) <= importedAt && surveyTrainerState(file).step < reached;
  return sources.filter((source) => source.reader.format !== 'trainer-state' || !isOlder(source));
}
