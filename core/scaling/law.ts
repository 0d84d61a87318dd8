/** The scaling law L = E + A/N^α + B/D^β of Hoffmann et al. (2022), and what follows from it. */
import { quantileSorted } from 'd3-array';

/** A finished model: N, D and L. */
export interface Point {
  params: number;
  tokens: number;
  loss: number;
}

export const COEFFICIENTS = ['E', 'A', 'B', 'alpha', 'beta'] as const;
export type Coefficient = (typeof COEFFICIENTS)[number];

/** A coefficient is null where the points cannot tell it. */
export interface Law extends Record<Coefficient, number | null> {
  /** Where a term is left out: the constant for each of the one or two sizes (or lengths) that were measured. */
  floors: { at: number; E: number }[];
}

export type Interval = [low: number, high: number];
export const CONFIDENCE = 0.95;

/** The usual count for a transformer: two operations a weight and token forward, and four back. */
export const flopsOf = ({ params, tokens }: Omit<Point, 'loss'>): number => 6 * params * tokens;

/** The distinct sizes or lengths, ascending. */
export const levelsOf = (points: Point[], key: 'params' | 'tokens'): number[] =>
  [...new Set(points.map((point) => point[key]))].sort((a, b) => a - b);

/** The compute budget to plan for when none is named: ten times that of the largest run. */
export const defaultCompute = (points: Point[]): number => 10 * Math.max(...points.map(flopsOf));

/** Null at a size or a length that a law with one term was not fitted at. */
export function predictLoss(
  { E, A, B, alpha, beta, floors }: Law,
  params: number,
  tokens: number,
): number | null {
  const floor = E ?? floors.find(({ at }) => at === (A === null ? params : tokens))?.E;
  if (floor === undefined) return null;
  return floor + (A ?? 0) / params ** (alpha ?? 0) + (B ?? 0) / tokens ** (beta ?? 0);
}

/** The lowest loss for a number of FLOPs. Null unless the loss falls with both size and tokens. */
export function computeOptimal(law: Law, flops: number): Point | null {
  const { A, B, alpha, beta } = law;
  if (!A || !B || !alpha || !beta) return null;
  const params = Math.exp((Math.log((alpha * A) / (beta * B)) + beta * Math.log(flops / 6)) / (alpha + beta));
  const tokens = flops / 6 / params;
  return { params, tokens, loss: predictLoss(law, params, tokens) as number };
}

export function intervalOf(values: number[]): Interval {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (share: number) => quantileSorted(sorted, share) as number;
  return [at((1 - CONFIDENCE) / 2), at((1 + CONFIDENCE) / 2)];
}

export interface Allocation extends Point {
  flops: number;
  /** Null if too many resamples have no best size. */
  intervals: Record<keyof Point, Interval> | null;
}

export function allocate(
  { law, resampled }: { law: Law; resampled: Law[] },
  flops: number,
): Allocation | null {
  const best = computeOptimal(law, flops);
  if (!best) return null;
  const others = resampled.flatMap((each) => computeOptimal(each, flops) ?? []);
  const interval = (key: keyof Point) => intervalOf(others.map((point) => point[key]));
  const intervals =
    others.length >= CONFIDENCE * resampled.length
      ? { params: interval('params'), tokens: interval('tokens'), loss: interval('loss') }
      : null;
  return { ...best, flops, intervals };
}
