/** Thins a series to what a chart can show. Every point that it keeps was logged, and every spike is among them. */
import { within } from '../charts/view.ts';
import { formatInteger } from '../system/units.ts';
import type { Drawing, DrawnCurve } from './queries.ts';

/** `x` ascends. */
export interface Samples {
  x: Float64Array;
  y: Float64Array;
}

/** Leaves out the points that have no x, and sorts the others if a clock went back. */
export function alongAxis(x: Float64Array, y: Float64Array): Samples {
  let ordered = Number.isNaN(x[0]) ? 0 : 1;
  while (ordered > 0 && ordered < x.length && x[ordered] >= x[ordered - 1]) ordered++;
  if (ordered >= x.length && ordered > 0) return { x, y };
  const order = Array.from(x.keys()).filter((index) => !Number.isNaN(x[index]));
  order.sort((a, b) => x[a] - x[b]);
  return { x: Float64Array.from(order, (at) => x[at]), y: Float64Array.from(order, (at) => y[at]) };
}

/** An exponential moving average without its bias to 0. It passes over what is not finite. */
export function smooth(
  y: Float64Array,
  weight: number,
  into: Float64Array = new Float64Array(y.length),
): Float64Array {
  let [sum, total] = [0, 0];
  for (let at = 0; at < y.length; at++) {
    if (Number.isFinite(y[at])) {
      sum = weight * sum + (1 - weight) * y[at];
      total = weight * total + (1 - weight);
      into[at] = sum / total;
    } else into[at] = y[at];
  }
  return into;
}

/** The points within the range, and one more on each side, so that the line reaches the chart's edges. */
export function windowOf(x: Float64Array, range?: [number, number]): [first: number, end: number] {
  return range ? within({ x }, range, 1) : [0, x.length];
}

/**
 * The indices of at most `most` points: the first, the last, and of each stretch the lowest and the highest. A value
 * that is not finite takes the place of the lowest.
 */
export function extremes(valueAt: ArrayLike<number>, first: number, end: number, most: number) {
  if (end - first <= most)
    return { indices: Array.from({ length: end - first }, (_, at) => first + at), stride: 1 };
  // A power of two keeps a live chart's points where they are as it grows.
  const stride = 2 ** Math.ceil(Math.log2((end - first) / Math.max(1, Math.floor((most - 2) / 2))));
  const indices = [first];
  const keep = (index: number) => index > indices[indices.length - 1] && indices.push(index);
  for (let start = first; start < end; start += stride) {
    let [low, high, lowAt, highAt, brokenAt] = [Infinity, -Infinity, start, start, -1];
    for (let at = start, stop = Math.min(end, start + stride); at < stop; at++) {
      const value = valueAt[at];
      if (value - value !== 0) brokenAt = brokenAt < 0 ? at : brokenAt;
      else {
        if (value < low) {
          low = value;
          lowAt = at;
        }
        if (value > high) {
          high = value;
          highAt = at;
        }
      }
    }
    if (brokenAt >= 0) lowAt = brokenAt;
    if (most > 3) for (const index of [Math.min(lowAt, highAt), Math.max(lowAt, highAt)]) keep(index);
  }
  keep(end - 1);
  return { indices, stride };
}

export const describeStride = (stride: number, what = 'point'): string | undefined =>
  stride > 1 ? `the lowest or the highest of up to ${formatInteger(stride)} ${what}s` : undefined;

export function drawCurve(
  { x, y }: Samples,
  { points, smoothing = 0, range }: Pick<Drawing, 'points' | 'range'> & { smoothing?: number },
): Omit<DrawnCurve, 'id' | 'name'> {
  const { indices, stride } = extremes(y, ...windowOf(x, range), points);
  const pick = (from: Float64Array) => {
    const picked = new Float64Array(indices.length);
    for (let at = 0; at < indices.length; at++) picked[at] = from[indices[at]];
    return picked;
  };
  const smoothed = smoothing > 0 ? pick(smooth(y, smoothing)) : undefined;
  return { x: pick(x), y: pick(y), smoothed, eachPoint: describeStride(stride) };
}
