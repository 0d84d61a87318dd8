/** Writes every point of some runs as CSV, a row for each. */
import { toCsv, type CsvValue } from '../formats/tables/csv-export.ts';
import { refusal } from '../system/errors.ts';
import { formatInteger } from '../system/units.ts';
import type { SeriesStore } from './store/store.ts';

/** The text crosses to the window in one piece. */
const MAX_POINTS = 2_000_000;
const PART_ROWS = 50_000;
const COLUMNS = ['id', 'name', 'series', 'step', 'seconds', 'value'];

interface Run {
  id: string;
  name: string;
  store: Pick<SeriesStore, 'describe' | 'points'>;
}

const seriesIn = ({ store }: Run, names?: string[]) =>
  store.describe().series.filter(({ name }) => !names || names.includes(name));

export function* seriesCsvParts(runs: Run[], names?: string[]): Generator<string> {
  const header = toCsv(COLUMNS, []);
  yield header;
  for (const run of runs)
    for (const { name } of seriesIn(run, names)) {
      const { steps, values, seconds } = run.store.points(name);
      const rowAt = (at: number): CsvValue[] => [
        run.id,
        run.name,
        name,
        steps[at],
        Number.isNaN(seconds[at]) ? null : seconds[at],
        values[at],
      ];
      for (let first = 0; first < steps.length; first += PART_ROWS) {
        const rows = Array.from({ length: Math.min(PART_ROWS, steps.length - first) }, (_, at) =>
          rowAt(first + at),
        );
        yield toCsv(COLUMNS, rows).slice(header.length);
      }
    }
}

export function seriesCsv(runs: Run[], names?: string[]): string {
  const count = runs.flatMap((run) => seriesIn(run, names)).reduce((sum, info) => sum + info.count, 0);
  if (count <= MAX_POINTS) return [...seriesCsvParts(runs, names)].join('');
  const message = `That is ${formatInteger(count)} points, and this export takes ${formatInteger(MAX_POINTS)}.`;
  const hint = 'Export fewer runs or series, or export each run in the terminal, which has no limit.';
  throw refusal('too-large', message, hint);
}
