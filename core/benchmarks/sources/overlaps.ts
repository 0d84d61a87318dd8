/** Keeps results that several sources reach from being counted twice. */
import path from 'node:path';
import { group } from 'd3-array';
import { isVllmSweepRun } from '../collect/duplicates.ts';
import { hasRows, keyOf, presentFiles, type Source } from './source.ts';

const isAlone = (source: Source) =>
  (source.isRead && !source.record ? presentFiles(source) : source.stored).at(0)?.parts.length === 0;

/** It is the same for files that may repeat each other: a JSON file and its CSV, or a vLLM sweep's runs and summary. */
function familyOf(file: string): string {
  const { dir, name } = path.parse(file);
  return path.join(dir, isVllmSweepRun(name) ? 'summary' : name);
}

/**
 * Files that were given by themselves are read together if they may repeat each other, as they would be in their folder.
 * What was skipped in favour of a source that is `removed` is read again.
 */
export function groupRepeats(sources: Source[], removed: Source[]): Source[] {
  const groupOf = (source: Source) => (isAlone(source) ? familyOf(source.path as string) : source);
  const changed = new Set([...removed, ...sources.filter(({ isRead }) => isRead)].map(groupOf));
  return [...group(sources, groupOf)].flatMap(([key, members]) => {
    for (const source of members) {
      const hasSkipped = source.stored.some(
        ({ report }) => report.format === null && report.problem === null,
      );
      source.isRead ||= changed.has(key) || (hasSkipped && removed.length > 0);
    }
    return members.sort((a, b) => ((a.path as string) < (b.path as string) ? -1 : 1));
  });
}

/** Marks the files that links lead to from a second source. A file that was given by itself comes first. */
export function markLinked(sources: Source[]): void {
  const read = sources.filter(({ isRead }) => isRead).sort((a, b) => Number(isAlone(b)) - Number(isAlone(a)));
  if (read.length === 0 || sources.length === 1) return;
  const counted = new Map<string | undefined, string>();
  for (const source of sources.filter(({ isRead }) => !isRead)) {
    const gaveRows = new Set(source.stored.filter(hasRows).map(keyOf));
    for (const file of presentFiles(source)) if (gaveRows.has(keyOf(file))) counted.set(file.real, file.file);
  }
  for (const file of read.flatMap(presentFiles).filter(({ real }) => real !== undefined)) {
    file.sameAs = counted.get(file.real);
    if (!file.sameAs) counted.set(file.real, file.file);
  }
}
