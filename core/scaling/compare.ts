/** Compares two recipes by their scaling laws: how much compute one saves at equal loss, and both laws on one chart. */
import { extent, min } from 'd3-array';
import type { Figure, Line } from '../charts/figure.ts';
import { formatLoss } from '../system/units.ts';
import { spreadAround } from './figure.ts';
import type { Fit } from './fit.ts';
import { formatSignificant } from './format.ts';
import {
  computeOptimal,
  CONFIDENCE,
  flopsOf,
  intervalOf,
  levelsOf,
  predictLoss,
  type Interval,
  type Law,
  type Point,
} from './law.ts';

export interface NamedFit {
  name: string;
  fit: Fit;
  points: Point[];
}

export interface LawComparison {
  control: string;
  other: string;
  /** Where they are compared: the lowest loss that both have reached. */
  loss: number;
  /** What each takes to reach that loss. Null if its law does not say. */
  flops: { control: number | null; other: number | null };
  /** The share of the control's compute that the other saves. It is negative if the other takes more. */
  saved: number | null;
  /** Null if the runs set no bound to it. */
  interval: Interval | null;
  /** Whether both have runs on either side of `loss`. If not, one law is extrapolated. */
  overlap: boolean;
  notes: string[];
}

/** How far beyond the runs' compute a loss is looked for, as a factor. */
const SEARCH_REACH = 1e9;
const BISECTIONS = 44;

/**
 * A law's lowest loss for a number of FLOPs. The size stays within those that were trained, so that a saving rests on
 * runs, and a law of one or two sizes has one too.
 */
function frontierOf(points: Point[]): (law: Law, flops: number) => number {
  const [sizes, lengths] = [levelsOf(points, 'params'), levelsOf(points, 'tokens')];
  const [smallest, largest] = extent(sizes) as Interval;
  return (law, flops) => {
    if (law.B === null)
      return min(lengths, (tokens) => predictLoss(law, flops / 6 / tokens, tokens)) as number;
    const best = computeOptimal(law, flops)?.params;
    const choices = best === undefined ? [smallest, largest] : [Math.min(largest, Math.max(smallest, best))];
    return min(choices, (params) => predictLoss(law, params, flops / 6 / params)) as number;
  };
}

/** Infinity for a law that never gets down to the loss, and 0 for one that is always below it. */
function flopsToReach(points: Point[], loss: number): (law: Law) => number {
  const lossAt = frontierOf(points);
  const [least, most] = extent(points, flopsOf) as Interval;
  return (law) => {
    let [low, high] = [least / SEARCH_REACH, most * SEARCH_REACH];
    if (lossAt(law, high) > loss) return Infinity;
    if (lossAt(law, low) <= loss) return 0;
    for (let step = 0; step < BISECTIONS; step++) {
      const middle = Math.sqrt(low * high);
      if (lossAt(law, middle) > loss) low = middle;
      else high = middle;
    }
    return high;
  };
}

/** By the law, so that one stray run does not move it. */
const lossRange = ({ fit, points }: NamedFit) =>
  extent(points, ({ params, tokens }) => predictLoss(fit.law, params, tokens)) as Interval;

export function compareLaws(control: NamedFit, other: NamedFit): LawComparison {
  const both = [control, other];
  const ranges = both.map(lossRange);
  const loss = Math.max(...ranges.map(([lowest]) => lowest));
  const ahead = both.find((_, i) => ranges[i][1] < loss);
  const [ofControl, ofOther] = both.map(({ points }) => flopsToReach(points, loss));
  const needs = [ofControl(control.fit.law), ofOther(other.fit.law)].map((flops) =>
    flops > 0 && flops < Infinity ? flops : null,
  );
  const saved = needs[0] && needs[1] && 1 - needs[1] / needs[0];

  // Both fits draw the same random numbers, so resamples of the same index would err together.
  const others = other.fit.resampled;
  const savings = control.fit.resampled.map(
    (law, i) => 1 - ofOther(others[(i + 1) % others.length]) / ofControl(law),
  );
  // Where neither law reaches the loss, the saving may be anything.
  const [low] = intervalOf(savings.map((saving) => (Number.isNaN(saving) ? -Infinity : saving)));
  const [, high] = intervalOf(savings.map((saving) => (Number.isNaN(saving) ? 1 : saving)));
  const interval: Interval | null =
    saved !== null && Number.isFinite(low) && Number.isFinite(high)
      ? [Math.min(low, saved), Math.max(high, saved)]
      : null;

  const notes = both.flatMap(({ name }, i) =>
    needs[i] === null
      ? `By the law of ${name}, no amount of compute gives a loss of ${formatLoss(loss)}.`
      : [],
  );
  if (ahead) {
    const behind = ahead === control ? other : control;
    notes.push(
      `The losses do not overlap: every run of ${ahead.name} is better than the best of ${behind.name}, so the saving is extrapolated. Add shorter runs of ${ahead.name}, or longer ones of ${behind.name}.`,
    );
  }
  return {
    control: control.name,
    other: other.name,
    loss,
    flops: { control: needs[0], other: needs[1] },
    saved,
    interval,
    overlap: !ahead,
    notes,
  };
}

/** Such as "23 % less", "40 % more" or "3.1 times as much". */
function changeText(saved: number): string {
  if (saved <= -1) return `${formatSignificant(1 - saved, 3)} times as much`;
  return `${Number((100 * Math.abs(saved)).toFixed(1))} % ${saved < 0 ? 'more' : 'less'}`;
}

export function savingText({ control, other, loss, saved, interval }: LawComparison): string {
  if (saved === null) return `The laws of ${other} and ${control} cannot be compared at equal loss.`;
  const claim = `To reach a loss of ${formatLoss(loss)}, ${other} takes ${changeText(saved)} compute ${saved <= -1 ? 'as' : 'than'} ${control}`;
  if (!interval) return `${claim}, but the runs are too few or too noisy to bound that.`;
  const [low, high] = interval;
  const verdict = low <= 0 && high >= 0 ? ' These runs do not show a difference.' : '';
  return `${claim} (${100 * CONFIDENCE} % interval: from ${changeText(low)} to ${changeText(high)}).${verdict}`;
}

/** Each recipe's runs against their compute, and the lowest loss that its law gives for any compute. */
export function lawsFigure(fits: NamedFit[]): Figure {
  const lines = fits.flatMap(({ name, fit, points }, colour): Line[] => {
    const lossAt = frontierOf(points);
    const sorted = points.toSorted((a, b) => flopsOf(a) - flopsOf(b));
    const x = spreadAround(points.map(flopsOf));
    return [
      { label: `${name}, fitted`, colour, unlisted: true, x, y: x.map((flops) => lossAt(fit.law, flops)) },
      { label: name, colour, look: 'points', x: sorted.map(flopsOf), y: sorted.map(({ loss }) => loss) },
    ];
  });
  return { title: 'Scaling laws compared', xLabel: 'FLOPs', yLabel: 'Loss', logX: true, lines };
}
