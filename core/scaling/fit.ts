/** Fits a scaling law to as many of its terms as the points can tell, with bootstrap intervals. */
import { deviation, greatest, mean, median, quantile } from 'd3-array';
import { refusal } from '../system/errors.ts';
import { formatInteger, plural } from '../system/units.ts';
import { formatInterval, formatSignificant } from './format.ts';
import { A, ALPHA, B, BETA, DELTA, E, minimise, type HuberProblem, type Solution } from './huber.ts';
import {
  COEFFICIENTS,
  CONFIDENCE,
  flopsOf,
  intervalOf,
  levelsOf,
  predictLoss,
  type Coefficient,
  type Interval,
  type Law,
  type Point,
} from './law.ts';
import { resample } from './resample.ts';

export const MAX_POINTS = 2000;
const MAX_EXPONENT = 4;
const START_EXPONENTS = [0.05, 0.15, 0.3, 0.5, 1, 2];
/** What share of the typical loss a start gives to each term. */
const START_SHARES = [0.03, 0.2, 0.45];
/** A term has a scale and an exponent, and shares E: it takes three values to tell those apart. */
const LEVELS_FOR_A_TERM = 3;
/** An exponent is undetermined if its variable spans a smaller factor than the first, or its interval a larger than the second. */
const [LEAST_SPAN, WIDEST_EXPONENT] = [2, 5];
/** A correlation of log size and log length above which the two terms stand in for each other. */
const ENTANGLED = 0.98;

export interface Fit {
  law: Law;
  intervals: Record<Coefficient, Interval | null>;
  /** The summed Huber loss. */
  objective: number;
  /** The law of each bootstrap resample. */
  resampled: Law[];
  /** The log loss of 95 % of runs lies within this of their law. */
  scatter: number;
  /** The run with the most FLOPs, and its loss by a fit of the others. Null if they are too few for one. */
  heldOut: (Point & { predicted: number }) | null;
  notes: string[];
}

const distinctRuns = (points: Point[]) =>
  new Set(points.map(({ params, tokens }) => `${params} ${tokens}`)).size;

/** One of the law's two variables. With two values it gets a constant for each, and with one it drops out. */
function axisOf(points: Point[], key: 'params' | 'tokens') {
  const levels = levelsOf(points, key);
  const hasTerm = levels.length >= LEVELS_FOR_A_TERM;
  // Centred, or a scale and its exponent would be all but the same unknown.
  const centre = mean(points, (point) => Math.log(point[key])) as number;
  const feature = (value: number) => (hasTerm ? Math.log(value) - centre : value === levels[0] ? 0 : 1e3);
  const scale = hasTerm ? [0, Infinity] : levels.length === 2 ? [-Infinity, Infinity] : [0, 0];
  return {
    levels,
    hasTerm,
    centre,
    unknowns: Math.min(2, levels.length - 1),
    features: Float64Array.from(points, (point) => feature(point[key])),
    bounds: [scale, hasTerm ? [0, MAX_EXPONENT] : [1, 1]],
  };
}

function setUpFit(points: Point[]) {
  const [size, length] = [axisOf(points, 'params'), axisOf(points, 'tokens')];
  const bounds = [[0, Infinity], ...size.bounds, ...length.bounds];
  const problem: HuberProblem = {
    x: size.features,
    y: length.features,
    logLoss: Float64Array.from(points, ({ loss }) => Math.log(loss)),
    counts: new Float64Array(points.length).fill(1),
    delta: DELTA,
    lower: bounds.map(([low]) => low),
    upper: bounds.map(([, high]) => high),
  };
  function lawOf({ unknowns: u }: Solution): Law {
    const [bare, offset] = size.hasTerm ? [length, u[B]] : [size, u[A]];
    const floors = bare.hasTerm ? [] : bare.levels.map((at, i) => ({ at, E: u[E] + (i === 0 ? offset : 0) }));
    return {
      E: floors.length === 2 ? null : u[E],
      A: size.hasTerm ? u[A] * Math.exp(u[ALPHA] * size.centre) : null,
      B: length.hasTerm ? u[B] * Math.exp(u[BETA] * length.centre) : null,
      alpha: size.hasTerm ? u[ALPHA] : null,
      beta: length.hasTerm ? u[BETA] : null,
      floors,
    };
  }
  return { size, length, problem, lawOf, unknowns: 1 + size.unknowns + length.unknowns };
}
type FitSetup = ReturnType<typeof setUpFit>;

function correlation(x: Float64Array, y: Float64Array): number {
  const covariance = x.reduce((sum, value, i) => sum + value * y[i], 0) / (x.length - 1);
  return covariance / ((deviation(x) as number) * (deviation(y) as number));
}

/** Why these points give no law; null if they do. */
function whyUnfittable(points: Point[]): Error | null {
  const tooFew = (message: string, hint: string) => refusal('too-few-points', message, hint);
  const runs = distinctRuns(points);
  const least = 'It takes at least 4 runs of one size, or 6 runs over 3 sizes and 3 lengths.';
  if (runs < 4)
    return tooFew(`There are too few points for a scaling law: ${plural(runs, 'distinct run')}.`, least);
  const { size, length, unknowns } = setUpFit(points);
  if (!size.hasTerm && !length.hasTerm) {
    const message = `There are too few points for a scaling law: ${plural(size.levels.length, 'size')} and ${plural(length.levels.length, 'length')}.`;
    return tooFew(message, 'An exponent takes at least 3. Add a budget.');
  }
  if (runs <= unknowns) {
    const message = `There are too few points for a scaling law: ${runs} distinct runs for ${unknowns} unknowns.`;
    return tooFew(message, `It takes at least ${unknowns + 1}. Add budgets or sizes.`);
  }
  if (size.hasTerm && length.hasTerm && Math.abs(correlation(size.features, length.features)) > 0.999) {
    const message =
      'The tokens follow from the size in these runs, so the effects of the two cannot be told apart.';
    return tooFew(message, 'Add runs of one size at several lengths.');
  }
  return null;
}

/** The distinct optima that the starts lead to, the best first. */
function optimaOf(points: Point[], { size, length, problem }: FitSetup): Solution[] {
  const typical = median(points, ({ loss }) => loss) as number;
  const startsOf = ({ hasTerm }: FitSetup['size']) =>
    hasTerm
      ? START_SHARES.flatMap((share) => START_EXPONENTS.map((exponent) => [share * typical, exponent]))
      : [[0, 1]];
  const found = startsOf(size)
    .flatMap(([a, alpha]) =>
      startsOf(length).map(([b, beta]) => minimise(problem, [typical - a - b, a, alpha, b, beta])),
    )
    .sort((first, second) => first.objective - second.objective);
  return found.filter((each, i) => i === 0 || each.objective > 1.001 * found[i - 1].objective + 1e-15);
}

function holdOutLargest(points: Point[]): Fit['heldOut'] {
  const { params, tokens } = greatest(points, flopsOf) as Point;
  const isLargest = (point: Point) => point.params === params && point.tokens === tokens;
  const others = points.filter((point) => !isLargest(point));
  if (whyUnfittable(others)) return null;
  const set = setUpFit(others);
  const predicted = predictLoss(set.lawOf(optimaOf(others, set)[0]), params, tokens);
  const loss = mean(points.filter(isLargest), (point) => point.loss) as number;
  return predicted === null ? null : { params, tokens, loss, predicted };
}

/** Why the runs say little of an exponent that is fitted; null if they tell it. */
function whyUndetermined({ levels }: FitSetup['size'], [low, high]: Interval, what: string): string | null {
  const span = (levels.at(-1) as number) / levels[0];
  if (span < LEAST_SPAN) return `the ${what}s span a factor of only ${formatSignificant(span, 3)}`;
  return high > WIDEST_EXPONENT * low
    ? `it may be anything from ${formatInterval([low, high], (bound) => formatSignificant(bound, 2))}`
    : null;
}

function warningsFor(
  points: Point[],
  { size, length }: FitSetup,
  law: Law,
  intervals: Fit['intervals'],
): string[] {
  const notes: string[] = [];
  const terms = [
    {
      axis: size,
      scale: law.A,
      exponent: law.alpha,
      interval: intervals.alpha,
      symbol: 'α',
      what: 'model size',
      other: 'data',
    },
    {
      axis: length,
      scale: law.B,
      exponent: law.beta,
      interval: intervals.beta,
      symbol: 'β',
      what: 'length',
      other: 'size',
    },
  ];
  for (const { axis, scale, exponent, interval, symbol, what, other } of terms) {
    const doubt = interval && whyUndetermined(axis, interval, what);
    const two = axis.levels.length === 2;
    if (!axis.hasTerm)
      notes.push(
        `With ${two ? `two ${what}s` : `one ${what}`}, only the ${other} term is fitted${two ? ', with a constant for each' : ''}. The design cannot determine the exponent ${symbol}: that takes three ${what}s.`,
      );
    else if (!scale || !exponent)
      notes.push(`The loss does not fall with the ${what} in these runs, so ${symbol} means nothing.`);
    else if (exponent === MAX_EXPONENT)
      notes.push(
        `${symbol} is at its limit of ${MAX_EXPONENT}: the loss levels off more sharply than a power law.`,
      );
    else if (doubt)
      notes.push(
        `These runs cannot determine the exponent ${symbol}: ${doubt}. Add ${what}s that lie farther apart.`,
      );
  }
  if (size.hasTerm && length.hasTerm && Math.abs(correlation(size.features, length.features)) > ENTANGLED)
    notes.push(
      'The tokens nearly follow from the size in these runs, so the design can hardly determine the two exponents apart. Add runs of one size at several lengths.',
    );
  if (law.E === 0)
    notes.push('E is at its limit of 0: these runs show no floor yet, so do not extrapolate far.');
  const misses = points.map((point) =>
    Math.abs((predictLoss(law, point.params, point.tokens) as number) / point.loss - 1),
  );
  const far = misses.filter((miss) => miss > 0.05).length;
  if (far > 0)
    notes.push(
      `The law misses ${plural(far, 'point')} by more than 5 %. Runs on other data, badly tuned ones and overfitted ones do not belong in one fit.`,
    );
  return notes;
}

export function fitLaw(given: Point[]): Fit {
  if (given.length > MAX_POINTS) {
    const message = `There are ${formatInteger(given.length)} points, and the limit is ${formatInteger(MAX_POINTS)}.`;
    throw refusal('too-many-points', message, 'Give only the final loss of each run.');
  }
  // The order of the rows must not change the intervals.
  const points = [...given].sort((a, b) => a.params - b.params || a.tokens - b.tokens || a.loss - b.loss);
  const obstacle = whyUnfittable(points);
  if (obstacle) throw obstacle;
  const set = setUpFit(points);
  const optima = optimaOf(points, set);
  const law = set.lawOf(optima[0]);
  const { solutions, misses } = resample(set.problem, optima, set.unknowns);
  const resampled = solutions.map(set.lawOf);
  const interval = (name: Coefficient) =>
    law[name] === null ? null : intervalOf(resampled.map((each) => each[name] as number));
  const intervals = Object.fromEntries(
    COEFFICIENTS.map((name) => [name, interval(name)]),
  ) as Fit['intervals'];
  return {
    law,
    intervals,
    objective: optima[0].objective,
    resampled,
    scatter: quantile(misses, CONFIDENCE, Math.abs) as number,
    heldOut: holdOutLargest(points),
    notes: warningsFor(points, set, law, intervals),
  };
}
