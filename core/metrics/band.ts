/**
 * Makes one curve of several runs, which may log at different steps, and holds only one of them at a time. The axis is
 * divided into equal stretches. In each, a run counts with the mean of its points there, or between two of its points
 * with the line that joins them. It does not count before its first point or after its last.
 */
import type { Band, Drawing } from './queries.ts';
import { smooth, windowOf, type Samples } from './thin.ts';

/** Adds a run's mean, lowest and highest value in a stretch. */
type Count = (stretch: number, mean: number, low: number, high: number) => void;

/** Calls `visit` for each stretch in which the run has points, with their indices. */
function eachStretch(
  x: Float64Array,
  [from, to]: [number, number],
  stretches: number,
  visit: (stretch: number, first: number, end: number) => void,
): void {
  const scale = to > from ? stretches / (to - from) : 0;
  const stretchOf = (at: number) => Math.max(0, Math.min(stretches - 1, Math.floor((x[at] - from) * scale)));
  for (let first = 0, end = 0; first < x.length; first = end) {
    const stretch = stretchOf(first);
    while (end < x.length && stretchOf(end) === stretch) end++;
    visit(stretch, first, end);
  }
}

function countRun({ x, y }: Samples, extent: [number, number], places: Float64Array, count: Count): void {
  let previous = -1;
  eachStretch(x, extent, places.length, (stretch, first, end) => {
    for (let between = previous + 1; previous >= 0 && between < stretch; between++) {
      const share = (places[between] - x[first - 1]) / (x[first] - x[first - 1]);
      const value = y[first - 1] + share * (y[first] - y[first - 1]);
      count(between, value, value, value);
    }
    let [sum, low, high] = [0, Infinity, -Infinity];
    for (let at = first; at < end; at++) {
      sum += y[at];
      if (y[at] < low) low = y[at];
      if (y[at] > high) high = y[at];
    }
    count(stretch, sum / (end - first), low, high);
    previous = stretch;
  });
}

/** `runs` is gone through three times. A run that has diverged leaves a gap, since the others' mean would flatter the group. */
export function drawBand(runs: (() => Samples)[], { points, smoothing, range }: Omit<Drawing, 'axis'>): Band {
  const shown = ({ x, y }: Samples) => {
    const [first, end] = windowOf(x, range);
    return { x: x.subarray(first, end), y: y.subarray(first, end) };
  };
  const extent: [number, number] = [Infinity, -Infinity];
  const present = runs.filter((load) => {
    const { x } = shown(load());
    if (x.length > 0)
      [extent[0], extent[1]] = [Math.min(extent[0], x[0]), Math.max(extent[1], x[x.length - 1])];
    return x.length > 0;
  });

  // A stretch is drawn at the mean x of its points. One in which no run has any is not drawn.
  const [sumOfX, weights, sums, counts] = [0, 1, 2, 3].map(() => new Float64Array(points));
  for (const load of present) {
    const { x } = shown(load());
    eachStretch(x, extent, points, (stretch, first, end) => {
      sumOfX[stretch] += (x[first] + x[end - 1]) / 2;
      weights[stretch]++;
    });
  }
  const places = sumOfX.map((sum, stretch) => sum / weights[stretch]);

  const [low, high] = [Infinity, -Infinity].map((start) => new Float64Array(points).fill(start));
  for (const load of present) {
    const { x, y } = load();
    const samples = shown({ x, y: smoothing > 0 ? smooth(y, smoothing, y) : y });
    countRun(samples, extent, places, (stretch, mean, lowest, highest) => {
      sums[stretch] += mean;
      counts[stretch]++;
      low[stretch] = Math.min(low[stretch], lowest);
      high[stretch] = Math.max(high[stretch], highest);
    });
  }

  const drawn = Array.from(places.keys()).filter((stretch) => weights[stretch] > 0);
  const column = (of: (stretch: number) => number) =>
    Float64Array.from(drawn, (stretch) => (Number.isFinite(sums[stretch]) ? of(stretch) : NaN));
  return {
    x: Float64Array.from(drawn, (stretch) => places[stretch]),
    mean: column((stretch) => sums[stretch] / counts[stretch]),
    low: column((stretch) => low[stretch]),
    high: column((stretch) => high[stretch]),
    runs: present.length,
  };
}
