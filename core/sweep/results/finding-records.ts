/** A sweep's comparisons and optima under the names that JSON and CSV have. */
import { toCsv } from '../../formats/tables/csv-export.ts';
import type { Values } from '../design/schema.ts';
import { valueText } from '../design/value-text.ts';
import type { Comparison } from './comparisons.ts';
import { describeLevels, VARIANT } from './factors.ts';
import type { Optimum } from './optima.ts';

/** As a branch has them, with the decay's name apart. */
function valuesAndVariant({ [VARIANT]: variant, ...values }: Values) {
  return { values, variant: variant ?? null };
}

/** One for each variant and measure of each comparison. */
export function comparisonRecords(comparisons: Comparison[]) {
  return comparisons.flatMap(({ key, setting, budget, others, control, variants }) =>
    variants.flatMap(({ level, results }) =>
      results.map(({ measure, mean, spread, seeds, diverged, difference }, i) => {
        const theirs = control.results[i];
        const isLost = [{ seeds, diverged }, theirs].some((side) => side.seeds === 0 && side.diverged > 0);
        return {
          ...{ key, value: level, control: control.level, setting, budget, others },
          ...{ measure: measure.key, stage: measure.stage, mean, std: spread, seeds, diverged },
          ...{ control_mean: theirs.mean, control_std: theirs.spread },
          difference: difference?.mean ?? null,
          spread: difference?.spread ?? null,
          interval: difference?.interval ?? null,
          pairs: difference?.pairs ?? 0,
          verdict: difference?.verdict ?? (isLost ? 'diverged' : null),
        };
      }),
    ),
  );
}

export function comparisonsCsv(comparisons: Comparison[]): string {
  const rows = comparisonRecords(comparisons).map(
    ({ key, value, control, setting, others, interval, ...rest }) => {
      const [hidden, depth, heads] = setting.split('-').map(Number);
      return {
        ...{ key, value: valueText(key, value), control: valueText(key, control), hidden, depth, heads },
        others: describeLevels(others).join(', '),
        ...rest,
        ...{ interval_low: interval?.[0], interval_high: interval?.[1] },
      };
    },
  );
  return toCsv(
    Object.keys(rows[0] ?? {}),
    rows.map((row) => Object.values(row)),
  );
}

export function optimumRecord(optimum: Optimum) {
  const { key, setting, budget, best, atEdge, choices, held, loss, position, scale, extension, points } =
    optimum;
  return {
    ...{ key, setting, budget, best, at_edge: atEdge },
    ...valuesAndVariant({ ...choices, ...held }),
    ...{
      loss,
      best_tried: optimum.bestTried,
      ties: optimum.ties,
      seed_range: optimum.seedRange,
      position,
      scale,
      extension,
    },
    points: points.map(({ value, loss, spread, diverged }) => ({ value, loss, std: spread, diverged })),
  };
}
