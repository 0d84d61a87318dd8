/** Final losses against tokens or FLOPs, with the law drawn through them. */
import { extent, groups, range } from 'd3-array';
import { PALETTE_SIZE, type Figure, type Line } from '../charts/figure.ts';
import { formatCount } from './format.ts';
import { computeOptimal, flopsOf, predictLoss, type Law, type Point } from './law.ts';

const CURVE_POINTS = 48;
/** How far a curve runs past the measured points, as a factor. */
const REACH = 1.5;

export type XAxis = 'tokens' | 'flops';

export interface Series extends Pick<Line, 'eachPoint'> {
  label: string;
  colour: number;
  /** `low` and `high` are the ends of an error bar. */
  points: (Point & { low?: number; high?: number })[];
}

/** A series for each size. Where sizes outnumber the colours, they share one and get no curves. */
export function seriesBySize(points: Point[]): Series[] {
  const sizes = groups(points, ({ params }) => params).sort(([a], [b]) => a - b);
  if (sizes.length > 2 * PALETTE_SIZE) return [{ label: 'Runs', colour: 0, points }];
  return sizes.map(([params, own], colour) => ({
    label: `${formatCount(params)} parameters`,
    colour,
    points: own,
  }));
}

/** Where to evaluate a curve through these values: evenly on a log scale, and a little past both ends. */
export function spreadAround(values: number[]): number[] {
  const [low, high] = extent(values) as [number, number];
  return range(CURVE_POINTS).map(
    (i) => (low / REACH) * ((high / low) * REACH ** 2) ** (i / (CURVE_POINTS - 1)),
  );
}

export function scalingFigure(series: Series[], law: Law | null, against: XAxis): Figure {
  const place = (point: Point) => (against === 'tokens' ? point.tokens : flopsOf(point));
  const lineOf = (points: Point[]) => ({ x: points.map(place), y: points.map(({ loss }) => loss) });
  const all = series.flatMap(({ points }) => points);
  const lines = series.flatMap(({ label, colour, eachPoint, points }): Line[] => {
    const sorted = [...points].sort((a, b) => place(a) - place(b));
    const bars = sorted.some(({ low }) => low !== undefined) && {
      low: sorted.map(({ low, loss }) => low ?? loss),
      high: sorted.map(({ high, loss }) => high ?? loss),
    };
    const measured: Line = { label, colour, eachPoint, look: 'points', ...lineOf(sorted), ...bars };
    const [{ params }] = points;
    if (!law || points.some((point) => point.params !== params)) return [measured];
    const curve = spreadAround(points.map(({ tokens }) => tokens)).flatMap((tokens) => {
      const loss = predictLoss(law, params, tokens);
      return loss === null ? [] : { params, tokens, loss };
    });
    return [{ label: `${label}, fitted`, colour, unlisted: true, ...lineOf(curve) }, measured];
  });
  const frontier =
    law && against === 'flops'
      ? spreadAround(all.map(flopsOf)).flatMap((flops) => computeOptimal(law, flops) ?? [])
      : [];
  if (frontier.length > 0)
    lines.push({ label: 'Best size, by the law', colour: 'ink', look: 'dashed', ...lineOf(frontier) });
  const xLabel = against === 'tokens' ? 'Tokens' : 'FLOPs';
  return {
    title: `Final loss against ${against === 'tokens' ? 'tokens' : 'FLOPs'}`,
    xLabel,
    yLabel: 'Loss',
    logX: true,
    lines,
  };
}
