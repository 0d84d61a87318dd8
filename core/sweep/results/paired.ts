/** Judges the differences between a variant and the control, one for each seed that both have finished. */
import { deviation, mean } from 'd3-array';
import { CONFIDENCE, type Interval } from '../../scaling/law.ts';

/** P(|T| < √df tan θ) for Student's T, by the finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4. */
function centralProbability(theta: number, df: number): number {
  const isOdd = df % 2 === 1;
  let [term, series] = [isOdd ? Math.cos(theta) : 1, 0];
  for (let power = df % 2; power <= df - 2; power += 2) {
    series += term;
    term *= (Math.cos(theta) ** 2 * (power + 1)) / (power + 2);
  }
  return isOdd ? (2 / Math.PI) * (theta + Math.sin(theta) * series) : Math.sin(theta) * series;
}

/** How many standard errors the interval of a mean reaches to each side. */
export function criticalT(df: number): number {
  let [low, high] = [0, Math.PI / 2];
  while (high - low > 1e-9) {
    const middle = (low + high) / 2;
    if (centralProbability(middle, df) < CONFIDENCE) low = middle;
    else high = middle;
  }
  return Math.sqrt(df) * Math.tan(low);
}

/**
 * - `better`, `worse`: beyond the spread, and the interval excludes 0.
 * - `uncertain`: beyond the spread, but the interval holds 0, or a score differs by no more than its standard error.
 * - `within_spread`: no larger than the spread.
 * - `one_seed`: the spread is unknown.
 */
export type Verdict = 'better' | 'worse' | 'uncertain' | 'within_spread' | 'one_seed';

export interface Difference {
  /** The variant's value less the control's, as a mean over the pairs. */
  mean: number;
  /** The sample standard deviation of the pairs' differences. */
  spread: number | null;
  interval: Interval | null;
  pairs: number;
  /** By its sign alone. */
  isGain: boolean;
  verdict: Verdict;
}

/** A difference up to `resolution` is never certain, though all seeds agree on it. */
export function judge(differences: number[], lowerIsBetter: boolean, resolution = 0): Difference | null {
  const [centre, spread, pairs] = [mean(differences), deviation(differences), differences.length];
  if (centre === undefined) return null;
  const isGain = lowerIsBetter ? centre < 0 : centre > 0;
  if (spread === undefined)
    return { mean: centre, spread: null, interval: null, pairs, isGain, verdict: 'one_seed' };
  const reach = (criticalT(pairs - 1) * spread) / Math.sqrt(pairs);
  const size = Math.abs(centre);
  const certain = isGain ? 'better' : 'worse';
  const verdict =
    size <= spread ? 'within_spread' : size <= Math.max(reach, resolution) ? 'uncertain' : certain;
  return { mean: centre, spread, interval: [centre - reach, centre + reach], pairs, isGain, verdict };
}
