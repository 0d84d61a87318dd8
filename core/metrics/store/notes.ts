/** Says what was left out of a run's logs, and where the run restarted. */
import { formatInteger, formatList, plural } from '../../system/units.ts';
import type { StoredSource } from './catalog.ts';
import type { Layout } from './layout.ts';

const MAX_NOTES = 50;

function faultNotes({ key, faults, problem }: StoredSource): string[] {
  const notes = faults.map(({ what, where, count }) => {
    const place = count > 1 ? `${formatInteger(count)} times, first at ${where}` : where;
    return `In ${key}, ${what} (${place}).`;
  });
  return problem === undefined ? notes : [...notes, problem];
}

function restartNotes(layouts: Layout[]): string[] {
  const restarts = new Map<StoredSource, { step: number; points: number }>();
  for (const { column, before, supersededBy: source } of layouts.flatMap(({ pieces }) => pieces)) {
    // Our trainer repeats its steps exactly, and a file that is rewritten repeats the run's history.
    if (!source || source.format === 'trainer' || source.isRewritten) continue;
    const { step, points } = restarts.get(source) ?? { step: before, points: 0 };
    const superseded = column.all.count - (column.kept?.count ?? 0);
    restarts.set(source, { step: Math.min(step, before), points: points + superseded });
  }
  return [...restarts].map(
    ([{ key }, { step, points }]) =>
      `In ${key}, the run goes back to step ${step}, which supersedes ${plural(points, 'earlier point')}.`,
  );
}

function earlierRunNotes(layouts: Layout[]): string[] {
  const folders = [...new Set(layouts.flatMap(({ earlierRun }) => earlierRun ?? []))];
  if (folders.length === 0) return [];
  return [
    `The logs hold ${folders.length + 1} runs that each begin at the first step. The plain names are the last run's, and the others' start with ${formatList(folders.map((folder) => `"${folder}/"`))}.`,
  ];
}

function hiddenNotes(layouts: Layout[]): string[] {
  const names = new Map<string, string[]>();
  for (const { name, pieces, hidden } of layouts) {
    const shown = pieces[pieces.length - 1];
    for (const { source, column } of hidden) {
      // Two loggers of one run mostly agree, and then there is nothing to tell.
      if (Math.fround(column.all.last) === Math.fround(shown.column.all.last)) continue;
      const files = `${shown.source.key}, not from ${source.key}`;
      names.set(files, [...(names.get(files) ?? []), `"${name}"`]);
    }
  }
  return [...names].map(([files, all]) => `Two logs have ${formatList(all)}. The points are from ${files}.`);
}

export function notesOn(sources: StoredSource[], layouts: Layout[]): string[] {
  const notes = [
    ...earlierRunNotes(layouts),
    ...sources.flatMap(faultNotes),
    ...restartNotes(layouts),
    ...hiddenNotes(layouts),
  ];
  if (notes.length <= MAX_NOTES) return notes;
  return [
    ...notes.slice(0, MAX_NOTES),
    `There are ${formatInteger(notes.length - MAX_NOTES)} more such notes.`,
  ];
}
