/** Says why a model's loss is ruined, from what the study has counted. */
import { formatInteger, formatShare, formatValue, plural } from '../../system/units.ts';
import type { StudyReport } from './report.ts';
import { nonFiniteOf, studyRows } from './table.ts';

/** A loss is ruined when it rises by this share of the original's, and by at least this many nats. */
const RUINOUS_RISE = 0.1;

/** "3 weights became NaN and 2 infinite". Empty if all counts are 0. */
function describeCounts(verb: 'became' | 'is', counts: [count: number, state: string][]): string {
  const parts = counts
    .filter(([count]) => count > 0)
    .map(([count, state], at) =>
      at > 0
        ? `${formatInteger(count)} ${state}`
        : `${plural(count, 'weight')} ${verb === 'is' && count > 1 ? 'are' : verb} ${state}`,
    );
  return new Intl.ListFormat('en').format(parts);
}

/** Sets the `cause` of the original and of each row, which is null unless its loss is ruined. */
export function nameCauses(report: StudyReport): void {
  const { original, source } = report;
  const rows = studyRows(report);
  for (const row of rows) row.cause = null;
  if (!original) return;
  // The first condition is the model in fp16, with nothing else done to it.
  const { nan = 0, infinite = 0 } = nonFiniteOf(rows[0]) ?? {};
  const stored = describeCounts('is', [
    [nan, 'NaN'],
    [infinite - source.beyond_fp16_count, 'infinite'],
  ]);
  original.cause = original.yields_nan
    ? stored || 'its weights are finite, but its activations overflow'
    : null;

  const limit = original.loss === null ? Infinity : original.loss + RUINOUS_RISE * Math.max(1, original.loss);
  for (const row of rows.filter(({ yields_nan, loss }) => yields_nan || (loss ?? 0) > limit)) {
    const { nan = 0, infinite = 0 } = nonFiniteOf(row) ?? {};
    const { finite_extreme_outlier_count: huge = 0, max_abs_weight: largest } = row.diagnostics ?? {};
    const counted = describeCounts(stored ? 'is' : 'became', [
      [nan, 'NaN'],
      [infinite, 'infinite'],
      [huge, `huge (up to ${formatValue(largest)})`],
    ]);
    const otherwise = `the weights are off by ${formatShare(row.relative_error)}`;
    row.cause = counted || (original.yields_nan ? 'the original yields NaN too' : otherwise);
  }
}
