/** The charts of a comparison. Pure. */
import type { Ranking } from '../../charts/bars.ts';
import type { Figure } from '../../charts/figure.ts';
import { formatValue } from '../../system/units.ts';
import type { Comparison, Point } from './comparison.ts';

export const MOST_SERIES = 24;

const LABELS: Partial<Record<string, string>> = {
  common_tokens_per_s: 'Tokens a second',
  common_items_per_s: 'Requests or items a second',
  common_ttft_ms: 'Time to first token, ms',
  common_latency_ms: 'Latency, ms',
  common_concurrency: 'Concurrency',
};

export const columnLabel = (column: string): string =>
  Object.hasOwn(LABELS, column) ? (LABELS[column] as string) : column;

/** Judged by its name. A rate is better high, whatever it is a rate of. */
export const isLowerBetter = (metric: string): boolean =>
  !/per_s|throughput|(tok|items|docs|req)_s$|_ts$|ops$/i.test(metric) &&
  /latency|ttft|tpot|itl|time|duration|elapsed|_[mnu]s(_|$)|loss|_val$|[cw]er(_|$)|error|vram|memory|power/i.test(
    metric,
  );

/** Each with its best point, the best series first. */
export function rankedSeries({
  points,
  metric,
}: Comparison): { label: string; points: Point[]; best: Point }[] {
  const sign = isLowerBetter(metric) ? 1 : -1;
  const series = new Map<string, Point[]>();
  for (const point of points) series.set(point.series, [...(series.get(point.series) ?? []), point]);
  return [...series]
    .map(([label, own]) => ({
      label,
      points: own,
      best: own.toSorted((a, b) => sign * (a.median - b.median))[0],
    }))
    .sort((a, b) => sign * (a.best.median - b.best.median));
}

const shown = (comparison: Comparison) => rankedSeries(comparison).slice(0, MOST_SERIES);
const spansDecades = (values: number[]) =>
  Math.min(...values) > 0 && Math.max(...values) >= 16 * Math.min(...values);

export function trendFigure(comparison: Comparison): Figure | null {
  if (comparison.axis === null) return null;
  const lines = shown(comparison).map(({ label, points }, colour) => {
    const placed = points.filter(({ x }) => x !== null).sort((a, b) => Number(a.x) - Number(b.x));
    const of = (key: 'x' | 'median' | 'low' | 'high') => placed.map((point) => point[key] as number);
    return { label, colour, x: of('x'), y: of('median'), low: of('low'), high: of('high'), sparse: true };
  });
  const [xLabel, yLabel] = [comparison.axis, comparison.metric].map(columnLabel);
  return {
    title: `By ${xLabel.toLowerCase()}`,
    xLabel,
    yLabel,
    lines,
    logX: spansDecades(lines.flatMap(({ x }) => x)),
  };
}

export function ranking(comparison: Comparison): Ranking {
  const { metric, axis } = comparison;
  const setting = axis && columnLabel(axis).toLowerCase();
  return {
    title: 'Ranking',
    subtitle: `${columnLabel(metric)}: the ${isLowerBetter(metric) ? 'lowest' : 'highest'} median${setting ? ` at any ${setting}` : ''}, with its quartiles`,
    bars: shown(comparison).map(({ label, best: { median, low, high, x, count } }, colour) => ({
      label,
      colour,
      value: median,
      low,
      high,
      remark: `${x === null ? '' : `at ${formatValue(x)}, `}n = ${count}`,
    })),
  };
}

type Tradeoff = [latency: number, throughput: number];

/** The points that no other beats in both, by rising latency. */
export function paretoFront(trades: Tradeoff[]): Tradeoff[] {
  const front: Tradeoff[] = [];
  for (const trade of trades.toSorted((a, b) => a[0] - b[0] || b[1] - a[1]))
    if (trade[1] > (front.at(-1)?.[1] ?? -Infinity)) front.push(trade);
  return front;
}

export function tradeoffFigure(comparison: Comparison): Figure | null {
  const { throughput, latency } = comparison;
  if (throughput === null || latency === null) return null;
  const tradesOf = (points: Point[]) =>
    points
      .flatMap((point): Tradeoff[] =>
        point.latency === null || point.throughput === null ? [] : [[point.latency, point.throughput]],
      )
      .sort((a, b) => a[0] - b[0]);
  const line = (trades: Tradeoff[]) => ({ x: trades.map(([x]) => x), y: trades.map(([, y]) => y) });
  const series = shown(comparison);
  const all = tradesOf(series.flatMap(({ points }) => points));
  return {
    title: 'Throughput and latency',
    xLabel: columnLabel(latency),
    yLabel: columnLabel(throughput),
    logX: spansDecades(all.map(([x]) => x)),
    lines: [
      { label: 'Pareto front', colour: 'ink', look: 'dashed', ...line(paretoFront(all)) },
      ...series.map(({ label, points }, colour) => ({
        label,
        colour,
        look: 'points' as const,
        ...line(tradesOf(points)),
      })),
    ],
  };
}
