/**
 * The laws that might have given these runs: a parametric bootstrap in which the noise is itself uncertain.
 *
 * Drawing runs with replacement fails on a grid of a dozen, since the law passes through five of them, and a draw that
 * lacks a corner tells little. So each resample keeps the design, and gives the fitted law new noise. That noise is scaled
 * until it scatters about its own fit as the real runs do about theirs, which gives the intervals Student's wider tails.
 */
import { least, median, range, sum } from 'd3-array';
import { normals, STREAM, uniformStream } from '../nn/random.ts';
import { minimise, residualsOf, type HuberProblem, type Solution } from './huber.ts';

/** A run is no part of the noise if it misses the law by this share, and by this many times the typical miss. */
const STRAY = { share: 0.02, times: 12 };
/** A resample need not be fitted to the last digit, and the size of its noise even less. */
const TOLERANCES = { law: 1e-6, noise: 1e-3 };
/** Below this, the scatter is the optimizer's and not the runs'. */
const LEAST_NOISE = 1e-9;
/** With one run to spare the noise has tails so long that a loss could overflow. */
const MOST_NOISE = 1;

export interface Resamples {
  solutions: Solution[];
  /** For each, by how much the log loss of one more run differs from its law. */
  misses: number[];
}

/** The problem without the runs that diverged or were mistyped. The fit shrugs them off, so the intervals do too. */
function withoutStrays(problem: HuberProblem, residuals: Float64Array, unknowns: number): HuberProblem {
  // The law passes through about as many runs as it has unknowns.
  const typical = median(residuals.map(Math.abs).sort().slice(unknowns)) as number;
  const limit = Math.max(STRAY.share, STRAY.times * typical);
  return { ...problem, counts: residuals.map((residual) => Number(Math.abs(residual) <= limit)) };
}

/** `optima` are the distinct ends of the fit, the best first, and `unknowns` is how many of the five are free. */
export function resample(whole: HuberProblem, optima: Solution[], unknowns: number): Resamples {
  const best = optima[0].unknowns;
  const residuals = residualsOf(whole, best);
  const problem = withoutStrays(whole, residuals, unknowns);
  const freedom = sum(problem.counts) - unknowns;
  const fitted = whole.logLoss.map((logLoss, i) => logLoss + residuals[i]);
  const noiseOf = (logLoss: Float64Array) => {
    const { objective } = minimise({ ...problem, logLoss, delta: Infinity }, best, TOLERANCES.noise);
    return Math.max(LEAST_NOISE, Math.sqrt((2 * objective) / freedom));
  };
  const noise = noiseOf(problem.logLoss);

  // Another optimum may be the better one for a resample.
  const starts = optima.filter(({ objective }) => objective <= 2 * optima[0].objective).slice(0, 3);
  const uniform = uniformStream([0, STREAM.bootstrap]);
  const draws = range(fitted.length <= 1000 ? 1000 : 200).map(() => {
    const drawn = normals(fitted.length + 1, 1, uniform);
    const noisy = (deviation: number) => fitted.map((logLoss, i) => logLoss + deviation * drawn[i]);
    const deviation = Math.min(MOST_NOISE, noise ** 2 / noiseOf(noisy(noise)));
    const logLoss = noisy(deviation);
    const ends = starts.map((start) => minimise({ ...problem, logLoss }, start.unknowns, TOLERANCES.law));
    const solution = least(ends, ({ objective }) => objective) as Solution;
    return { solution, miss: deviation * drawn[fitted.length] };
  });
  return { solutions: draws.map(({ solution }) => solution), misses: draws.map(({ miss }) => miss) };
}
