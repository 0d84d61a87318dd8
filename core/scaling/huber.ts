/**
 * Minimises the summed Huber loss of log(E + A·e^(−αx) + B·e^(−βy)) − log L, within bounds.
 *
 * With so small a δ the loss is nearly an absolute value, and reweighted least squares crawls. So the curvature
 * of the points beyond δ is scaled by a damping factor: at 1 a step is a reweighted one, which is safe, and near
 * 0 it is Newton's, which ends in a few steps once the right points lie within δ.
 */

export const DELTA = 1e-3;

/** The places of the unknowns. */
export const [E, A, ALPHA, B, BETA] = [0, 1, 2, 3, 4];
const UNKNOWNS = 5;
const MAX_STEPS = 2000;

export interface HuberProblem {
  x: Float64Array;
  y: Float64Array;
  logLoss: Float64Array;
  /** How often each point counts. */
  counts: Float64Array;
  /** Where the loss turns from a square into an absolute value. Infinity gives least squares. */
  delta: number;
  /** An unknown is fixed where its bounds are equal. */
  lower: number[];
  upper: number[];
}

export interface Solution {
  unknowns: number[];
  objective: number;
}

interface Local extends Solution {
  gradient: number[];
  /** Gauss-Newton curvature of the points within δ, and reweighted curvature of those beyond. Lower triangles. */
  near: number[];
  far: number[];
}

// Plain arrays, since a typed one of this size takes longer to allocate than to fill. With -0 they hold floats from the start.
const NO_GRADIENT = Array.from({ length: UNKNOWNS }, () => -0);
const NO_CURVATURE = Array.from({ length: UNKNOWNS * UNKNOWNS }, () => -0);

/** The law's log loss less the measured one, for each point. */
export function residualsOf({ x, y, logLoss }: HuberProblem, [e, a, alpha, b, beta]: number[]): Float64Array {
  return logLoss.map(
    (measured, i) => Math.log(e + a * Math.exp(-alpha * x[i]) + b * Math.exp(-beta * y[i])) - measured,
  );
}

function expand({ x, y, logLoss, counts, delta }: HuberProblem, unknowns: number[]): Local {
  const [e, a, alpha, b, beta] = unknowns;
  const gradient = NO_GRADIENT.slice();
  const near = NO_CURVATURE.slice();
  const far = NO_CURVATURE.slice();
  const slope = NO_GRADIENT.slice();
  let objective = 0;
  for (let i = 0; i < x.length; i++) {
    if (counts[i] === 0) continue;
    const u = Math.exp(-alpha * x[i]);
    const v = Math.exp(-beta * y[i]);
    const predicted = e + a * u + b * v;
    const residual = Math.log(predicted) - logLoss[i];
    const size = Math.abs(residual);
    objective += counts[i] * (size <= delta ? (size * size) / 2 : delta * (size - delta / 2));
    slope[E] = 1 / predicted;
    slope[A] = u / predicted;
    slope[ALPHA] = -a * x[i] * slope[A];
    slope[B] = v / predicted;
    slope[BETA] = -b * y[i] * slope[B];
    const weight = counts[i] * Math.min(1, delta / size);
    const curvature = size <= delta ? near : far;
    for (let row = 0; row < UNKNOWNS; row++) {
      const weighted = weight * slope[row];
      gradient[row] += weighted * residual;
      for (let column = 0; column <= row; column++)
        curvature[row * UNKNOWNS + column] += weighted * slope[column];
    }
  }
  return { unknowns, objective, gradient, near, far };
}

/** The equations of a step, a row for each unknown with its right side last. A fit takes some 50,000 steps, so they share it. */
const WIDTH = UNKNOWNS + 1;
const system = new Float64Array(UNKNOWNS * WIDTH);

/** Solves the first `count` equations, which are symmetric and positive definite, by elimination in place. */
function solve(count: number): void {
  for (let pivot = 0; pivot < count; pivot++) {
    for (let row = 0; row < count; row++) {
      if (row === pivot) continue;
      const factor = system[row * WIDTH + pivot] / system[pivot * WIDTH + pivot];
      for (let column = pivot; column <= count; column++)
        system[row * WIDTH + column] -= factor * system[pivot * WIDTH + column];
    }
  }
  for (let row = 0; row < count; row++) system[row * WIDTH + count] /= system[row * WIDTH + row];
}

function curvatureAt({ near, far }: Local, damping: number, i: number, j: number): number {
  const at = Math.max(i, j) * UNKNOWNS + Math.min(i, j);
  const ridge = i === j ? 1e-6 * damping * (near[at] + far[at]) + 1e-30 : 0;
  return near[at] + Math.min(1, damping) * far[at] + ridge;
}

/** An unknown that the step would take past a bound is put on it, and the others are solved for again. */
function stepFrom({ lower, upper }: HuberProblem, here: Local, damping: number): number[] {
  const { unknowns, gradient } = here;
  const next = unknowns.slice();
  const free = [E, A, ALPHA, B, BETA].filter((i) => unknowns[i] !== (gradient[i] > 0 ? lower[i] : upper[i]));
  for (;;) {
    const count = free.length;
    for (let row = 0; row < count; row++) {
      const i = free[row];
      let pull = -gradient[i];
      for (let j = 0; j < UNKNOWNS; j++) pull -= curvatureAt(here, damping, i, j) * (next[j] - unknowns[j]);
      for (let column = 0; column < count; column++)
        system[row * WIDTH + column] = curvatureAt(here, damping, i, free[column]);
      system[row * WIDTH + count] = pull;
    }
    solve(count);
    const ends = free.map((i, row) => unknowns[i] + system[row * WIDTH + count]);
    const out = free.findIndex((i, row) => ends[row] < lower[i] || ends[row] > upper[i]);
    if (out < 0) {
      for (let row = 0; row < count; row++) next[free[row]] = ends[row];
      return next;
    }
    const [i] = free.splice(out, 1);
    next[i] = ends[out] < lower[i] ? lower[i] : upper[i];
  }
}

/** It ends when three steps in a row change the objective by less than the share `tolerance`. */
export function minimise(problem: HuberProblem, start: number[], tolerance = 1e-10): Solution {
  const within = (unknowns: number[]) =>
    unknowns.map((value, i) => Math.min(problem.upper[i], Math.max(problem.lower[i], value)));
  let here = expand(problem, within(start));
  for (let [steps, damping, stalls] = [0, 1, 0]; steps < MAX_STEPS && stalls < 3 && damping < 1e12; steps++) {
    let there = expand(problem, stepFrom(problem, here, damping));
    // The valley along which E trades against a term is curved, so a long step lands on its wall. With the
    // exponents held, the rest is nearly linear, and one more step comes back down.
    if (there.objective >= here.objective)
      there = expand(problem, stepFrom(holdExponents(problem, there.unknowns), there, 1));
    stalls = Math.abs(here.objective - there.objective) < tolerance * here.objective + 1e-24 ? stalls + 1 : 0;
    if (there.objective < here.objective) {
      here = there;
      damping = Math.max(1e-9, damping / 4);
    } else damping *= 8;
  }
  return { unknowns: here.unknowns, objective: here.objective };
}

function holdExponents(problem: HuberProblem, unknowns: number[]): HuberProblem {
  const hold = (bounds: number[]) =>
    bounds.map((bound, i) => (i === ALPHA || i === BETA ? unknowns[i] : bound));
  return { ...problem, lower: hold(problem.lower), upper: hold(problem.upper) };
}
