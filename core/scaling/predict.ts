/** What a fitted law says of a model that has not been trained, and how far to trust it. */
import { extent, max } from 'd3-array';
import { parseAmount } from '../formats/numbers.ts';
import { formatList } from '../system/units.ts';
import type { Fit } from './fit.ts';
import { formatCount, formatSignificant } from './format.ts';
import { flopsOf, intervalOf, levelsOf, predictLoss, type Interval, type Point } from './law.ts';

export type Target = Omit<Point, 'loss'>;

export interface Prediction extends Point {
  /** For the law's value, which is the loss that many such runs would have on average. */
  interval: Interval;
  /** For the loss of one such run. */
  runInterval: Interval;
}

/** Beyond the runs by more than these factors, a prediction is far outside them. */
const FAR = { params: 5, tokens: 5, flops: 20 };
/** People name a size of 124,439,808 as 124M. */
const SAME_COUNT = 0.02;
const NORMAL_95 = 1.96;
const WORDS = {
  params: { unit: 'parameters', level: 'model size', symbol: 'α', most: 'largest', least: 'smallest' },
  tokens: { unit: 'tokens', level: 'length', symbol: 'β', most: 'longest', least: 'shortest' },
};

/** Reads "124M,2.5B". Null unless it is two counts. */
export function parseTarget(text: string): Target | null {
  const counts = text.split(/[,;]/).map((part) => parseAmount(part.trim()) ?? 0);
  const [params, tokens] = counts;
  return counts.length === 2 && counts.every(isCount) ? { params, tokens } : null;
}

export const isCount = (value: number): boolean => value >= 1 && value <= 1e30;

/** A warning if the target lies far outside the runs. `subject` is what the sentence calls it. */
export function extrapolationNotes(points: Point[], target: Target, subject: string): string[] {
  const times = (factor: number) => `${formatCount(Number(factor.toPrecision(2)))} times`;
  const gaps = (['params', 'tokens'] as const).flatMap((key) => {
    const [low, high] = extent(points, (point) => point[key]) as Interval;
    const { unit, most, least } = WORDS[key];
    if (target[key] > FAR[key] * high) return `${times(target[key] / high)} the ${unit} of the ${most} run`;
    return target[key] < low / FAR[key]
      ? `${times(low / target[key])} fewer ${unit} than the ${least} run`
      : [];
  });
  const compute = flopsOf(target) / (max(points, flopsOf) as number);
  if (gaps.length === 0 && compute > FAR.flops) gaps.push(`${times(compute)} the compute of the largest run`);
  if (gaps.length === 0) return [];
  return [
    `${subject} is extrapolated far outside the data: it has ${gaps.join(', and ')}. The interval assumes that the law holds that far, which these runs cannot show.`,
  ];
}

/**
 * The prediction is null where the law lacks the term that it takes, and a note then says so. `seedDeviation` is how much
 * more the log loss of one run scatters than the points do, if they are means over seeds.
 */
export function predict(
  { law, resampled, scatter }: Fit,
  points: Point[],
  target: Target,
  seedDeviation = 0,
): { prediction: Prediction | null; notes: string[] } {
  const at = { ...target };
  const bare = law.A === null ? 'params' : law.B === null ? 'tokens' : null;
  if (bare) {
    const levels = levelsOf(points, bare);
    const gap = (level: number) => Math.abs(Math.log(target[bare] / level));
    const [nearest] = levels.toSorted((a, b) => gap(a) - gap(b));
    if (gap(nearest) > SAME_COUNT) {
      const { unit, level, symbol } = WORDS[bare];
      const note = `There is no prediction for ${formatCount(target[bare])} ${unit}: the design cannot determine the exponent ${symbol}, so the law holds only at ${formatList(levels.map(formatCount))} ${unit}. Add runs until there are three ${level}s.`;
      return { prediction: null, notes: [note] };
    }
    at[bare] = nearest;
  }
  const loss = predictLoss(law, at.params, at.tokens) as number;
  const [low, high] = intervalOf(resampled.map((each) => predictLoss(each, at.params, at.tokens) as number));
  const interval: Interval = [Math.min(low, loss), Math.max(high, loss)];
  // The law's error and the run's own are independent, so they add in squares.
  const widened = (bound: number) => Math.hypot(Math.log(bound / loss), scatter, NORMAL_95 * seedDeviation);
  const runInterval: Interval = [
    loss / Math.exp(widened(interval[0])),
    loss * Math.exp(widened(interval[1])),
  ];
  return {
    prediction: { ...at, loss, interval, runInterval },
    notes: extrapolationNotes(points, at, 'The prediction'),
  };
}

/** The warning for the best size at a compute budget that the user has named. */
export const allocationNotes = (points: Point[], best: Target | null, flops: number): string[] =>
  best
    ? extrapolationNotes(points, best, `The best model for ${formatSignificant(flops)} FLOPs`)
    : [
        `There is no best size for ${formatSignificant(flops)} FLOPs: that takes a law in which the loss falls with both size and tokens.`,
      ];
