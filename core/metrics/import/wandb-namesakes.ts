/** Joins the rows and the lines that W&B's exports in one folder have under one name, where they are surely one run's. */
import type { Source } from '../readers/reader.ts';
import type { WandbPart } from '../readers/wandb.ts';
import type { WandbMarks } from '../readers/wandb-runs.ts';

export interface WandbRun {
  /** None if no table has the run. */
  marks?: WandbMarks;
  /** Whether the exports have several runs of its name. */
  hasNamesakes: boolean;
  sources: Source[];
}

/** Undefined if they have neither an ID nor a date to compare, as when a table was exported without those columns. */
export function haveSameMarks(a?: WandbMarks, b?: WandbMarks): boolean | undefined {
  if (a?.id && b?.id) return a.id === b.id;
  return a?.created && b?.created ? a.created === b.created : undefined;
}

/** Runs that a sweep starts together can have one date, so among namesakes the hyperparameters count too. */
export function likeliest<T>(marks: WandbMarks, others: T[], marksOf: (other: T) => WandbMarks | undefined) {
  const hasSameSettings = (other: T) => marksOf(other)?.settings === marks.settings;
  const same = others.filter((other) => haveSameMarks(marks, marksOf(other)) ?? hasSameSettings(other));
  return same.length > 1 ? same.find(hasSameSettings) : same[0];
}

export function joinParts(parts: WandbPart[]): WandbRun[] {
  const rows = parts.flatMap(({ marks }) => marks ?? []);
  const hasNamesakes =
    new Set(parts.map(({ source }) => source.file)).size < parts.length ||
    rows.some((a) => rows.some((b) => haveSameMarks(a, b) === false));
  if (!hasNamesakes) {
    const marks = rows.length > 0 ? (Object.assign({}, ...rows) as WandbMarks) : undefined;
    return [{ marks, hasNamesakes, sources: parts.map(({ source }) => source) }];
  }
  const runs: WandbRun[] = [];
  for (const { marks, source } of parts) {
    const ofOtherFiles = runs.filter(({ sources }) => sources.every(({ file }) => file !== source.file));
    const known = marks && likeliest(marks, ofOtherFiles, (run) => run.marks);
    if (known)
      Object.assign(known, { marks: { ...known.marks, ...marks }, sources: [...known.sources, source] });
    else runs.push({ marks, hasNamesakes, sources: [source] });
  }
  return runs;
}
