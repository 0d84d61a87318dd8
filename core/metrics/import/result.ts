/** What an import reports while it runs, and when it has ended. */
import type { Progress } from '../../system/progress.ts';
import { formatInteger, plural } from '../../system/units.ts';

export interface ImportProgress extends Progress {
  secondsLeft: number | null;
}

export interface ImportedRun {
  id: string;
  name: string;
  /** Where it came from. */
  path: string;
  place: string;
  change: 'new' | 'updated' | 'unchanged';
  series: number;
  points: number;
  /** What its logs hold that was left out. */
  notes: string[];
}

export interface ImportResult {
  runs: ImportedRun[];
  /** On what was passed over. */
  notes: string[];
}

/** Such as "3 runs: 1 new, 2 unchanged." */
export function describeImport({ runs }: ImportResult): string {
  const counts = (['new', 'updated', 'unchanged'] as const).flatMap((kind) => {
    const { length } = runs.filter(({ change }) => change === kind);
    return length > 0 ? `${formatInteger(length)} ${kind}` : [];
  });
  return `${plural(runs.length, 'run')}: ${counts.join(', ')}.`;
}

export const allNotes = ({ runs, notes }: ImportResult): string[] => [
  ...notes,
  ...runs.flatMap((run) => run.notes.map((note) => `${run.place}: ${note}`)),
];
