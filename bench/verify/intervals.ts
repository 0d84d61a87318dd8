/** How often the fit's 95 % intervals hold the truth, on small grids of runs that follow a known law. */
import { mean, range } from 'd3-array';
import { normals, uniformStream } from '../../core/nn/random.ts';
import { compareLaws } from '../../core/scaling/compare.ts';
import { fitLaw } from '../../core/scaling/fit.ts';
import { COEFFICIENTS, predictLoss, type Interval, type Law } from '../../core/scaling/law.ts';
import { predict } from '../../core/scaling/predict.ts';

/** Hoffmann et al.'s. */
const LAW = { E: 1.69, A: 406.4, B: 410.7, alpha: 0.34, beta: 0.28, floors: [] };
/** The share of the tokens that the second recipe does without. */
const SAVED = 0.3;
const DESIGNS = [
  [1, 5],
  [3, 3],
  [3, 4],
  [5, 5],
];
const NOISES = [0.002, 0.006, 0.02];
/** Each design has this many trials at each noise, and two fits in each. */
const TRIALS = 50;
/** Over all designs, the share of any kind of interval that holds the truth must lie in here. */
const ALLOWED = [0.92, 0.99];

function trial(
  sizes: number,
  lengths: number,
  noise: number,
  uniform: () => number,
): Record<string, boolean[]> {
  const noisy = (law: Law, params: number, tokens: number) =>
    (predictLoss(law, params, tokens) as number) * Math.exp(normals(1, noise, uniform)[0]);
  const [control, other] = [LAW, { ...LAW, B: LAW.B * (1 - SAVED) ** LAW.beta }].map((law) => {
    const points = range(sizes).flatMap((i) =>
      range(lengths).map((j) => {
        const [params, tokens] = [1e7 * 3 ** i, 1e9 * 2.5 ** j];
        return { params, tokens, loss: noisy(law, params, tokens) };
      }),
    );
    return { name: '', law, points, fit: fitLaw(points) };
  });
  const holds = (interval: Interval | null, truth: number) =>
    !interval || (interval[0] <= truth && truth <= interval[1]);
  const predictions = (compute: number) =>
    [control, other].flatMap(({ law, fit, points }) => {
      const { params, tokens } = points[points.length - 1];
      const growth = sizes > 1 ? Math.sqrt(compute) : 1;
      const { prediction } = predict(fit, points, {
        params: params * growth,
        tokens: (tokens * compute) / growth,
      });
      return prediction ? { law, ...prediction } : [];
    });
  const ofLaw = (compute: number) =>
    predictions(compute).map(({ law, params, tokens, interval }) =>
      holds(interval, predictLoss(law, params, tokens) as number),
    );
  const coefficients = (names: readonly (typeof COEFFICIENTS)[number][]) =>
    [control, other].flatMap(({ law, fit }) =>
      names.flatMap((name) => (fit.intervals[name] ? holds(fit.intervals[name], law[name]) : [])),
    );
  return {
    // With one size, E includes the size term.
    'E, A, B': coefficients(sizes > 1 ? ['E', 'A', 'B'] : ['B']),
    'α, β': coefficients(['alpha', 'beta']),
    'law, 1×': ofLaw(1),
    'law, 4×': ofLaw(4),
    'law, 100×': ofLaw(100),
    'one run, 4×': predictions(4).map(({ law, params, tokens, runInterval }) =>
      holds(runInterval, noisy(law, params, tokens)),
    ),
    saving: [holds(compareLaws(control, other).interval, SAVED)],
  };
}

export function verifyIntervals(): Promise<boolean> {
  const uniform = uniformStream([1, 0]);
  const sharesOf = (trials: Record<string, boolean[]>[]) =>
    Object.keys(trials[0]).map(
      (kind) =>
        [
          kind,
          mean(
            trials.flatMap((each) => each[kind]),
            Number,
          ) as number,
        ] as const,
    );
  const row = (label: string, trials: Record<string, boolean[]>[]) =>
    console.log(
      `${label}: ${sharesOf(trials)
        .map(([kind, share]) => `${kind} ${(100 * share).toFixed(1)} %`)
        .join(' | ')}`,
    );

  console.log('How often a 95 % interval holds the truth. 4× is four times the compute of the largest run.');
  const byDesign = DESIGNS.map(([sizes, lengths]) => {
    const byNoise = NOISES.map((noise) => range(TRIALS).map(() => trial(sizes, lengths, noise, uniform)));
    row(`${sizes} sizes × ${lengths} lengths`, byNoise.flat());
    return byNoise;
  });
  for (const [i, noise] of NOISES.entries())
    row(
      `Noise of ${100 * noise} %`,
      byDesign.flatMap((byNoise) => byNoise[i]),
    );
  row('All', byDesign.flat(2));
  return Promise.resolve(
    sharesOf(byDesign.flat(2)).every(([, share]) => share >= ALLOWED[0] && share <= ALLOWED[1]),
  );
}
