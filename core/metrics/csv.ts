/** Writes every point of some runs as CSV, a row for each. */
import { toCsv, type CsvValue } from '../formats/tables/csv-export.ts';
import { refusal } from '../system/errors.ts';
import { formatInteger } from '../system/units.ts';
import type { SeriesStore } from './store/store.ts';

/** The text crosses to the window in one piece. */
const MAX_POINTS = 2_000_000;
const COLUMNS = ['id', 'name', 'series', 'step', 'seconds', 'value'];

export function seriesCsv(
  runs: { id: string; name: string; store: SeriesStore }[],
  names?: string[],
): string {
  const wanted = runs.flatMap((run) =>
    run.store.describe().series.flatMap((info) => (!names || names.includes(info.name) ? { run, info } : [])),
  );
  const count = wanted.reduce((sum, { info }) => sum + info.count, 0);
  if (count > MAX_POINTS) {
    const message = `That is ${formatInteger(count)} points, and a CSV export takes ${formatInteger(MAX_POINTS)}.`;
    throw refusal(
      'too-large',
      message,
      'Export fewer runs or series, or use `anneal metrics ID --json`, which has no limit.',
    );
  }
  const header = toCsv(COLUMNS, []);
  const parts = wanted.map(({ run: { id, name, store }, info }) => {
    const { steps, values, seconds } = store.points(info.name);
    const timeAt = (at: number) => (Number.isNaN(seconds[at]) ? null : seconds[at]);
    const rows = Array.from(steps, (step, at): CsvValue[] => [
      id,
      name,
      info.name,
      step,
      timeAt(at),
      values[at],
    ]);
    return toCsv(COLUMNS, rows).slice(header.length);
  });
  return header + parts.join('');
}
