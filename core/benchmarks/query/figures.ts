/** Turns a comparison into its three charts: a ranking, a trend, and throughput against latency. */
import { groups, least } from 'd3-array';
import type { Ranking } from '../../charts/bars.ts';
import type { Figure, Line } from '../../charts/figure.ts';
import { formatValue } from '../../system/units.ts';
import type { Comparison, Point } from './comparison.ts';

export const MAX_SERIES = 24;

const LABELS: Partial<Record<string, string>> = {
  common_tokens_per_s: 'Tokens/s',
  common_items_per_s: 'Requests or items/s',
  common_ttft_ms: 'Time to first token (ms)',
  common_latency_ms: 'Latency (ms)',
  common_concurrency: 'Concurrency',
};

export const columnLabel = (column: string): string =>
  Object.hasOwn(LABELS, column) ? (LABELS[column] as string) : column;

/** The series with their best points, the best series first. */
export function rankedSeries({ points, best }: Comparison) {
  const sign = best === 'lowest' ? 1 : -1;
  const cost = ({ median }: Point) => sign * median;
  return groups(points, ({ series }) => series)
    .map(([label, own]) => ({ label, points: own, best: least(own, cost) as Point }))
    .sort((a, b) => cost(a.best) - cost(b.best));
}

const shown = (comparison: Comparison) => rankedSeries(comparison).slice(0, MAX_SERIES);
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
  const logX = spansDecades(lines.flatMap(({ x }) => x));
  return { title: `By ${xLabel.toLowerCase()}`, xLabel, yLabel, lines, logX };
}

export function ranking(comparison: Comparison): Ranking {
  const { metric, axis } = comparison;
  const setting = axis && columnLabel(axis).toLowerCase();
  return {
    title: 'Ranking',
    subtitle: `${columnLabel(metric)}: the ${comparison.best} median${setting ? ` at any ${setting}` : ''}, with its quartiles`,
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
export function paretoFront(pairs: Tradeoff[]): Tradeoff[] {
  const front: Tradeoff[] = [];
  for (const pair of pairs.toSorted((a, b) => a[0] - b[0] || b[1] - a[1]))
    if (pair[1] > (front.at(-1)?.[1] ?? -Infinity)) front.push(pair);
  return front;
}

export function tradeoffFigure(comparison: Comparison): Figure | null {
  const { throughput, latency } = comparison;
  if (throughput === null || latency === null) return null;
  const tradeoffs = (points: Point[]) =>
    points
      .flatMap((point): Tradeoff[] =>
        point.latency === null || point.throughput === null ? [] : [[point.latency, point.throughput]],
      )
      .sort((a, b) => a[0] - b[0]);
  const line = (pairs: Tradeoff[]) => ({ x: pairs.map(([x]) => x), y: pairs.map(([, y]) => y) });
  const series = shown(comparison);
  const all = tradeoffs(series.flatMap(({ points }) => points));
  return {
    title: 'Throughput and latency',
    xLabel: columnLabel(latency),
    yLabel: columnLabel(throughput),
    logX: spansDecades(all.map(([x]) => x)),
    lines: [
      { label: 'Pareto front', colour: 'ink', look: 'dashed', ...line(paretoFront(all)) },
      ...series.map(({ label, points }, colour): Line => ({
        label,
        colour,
        look: 'points',
        ...line(tradeoffs(points)),
      })),
    ],
  };
}
