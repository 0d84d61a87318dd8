/** What a live chart has in view, and which of its points the cursor is at. */
import { bisectCenter, bisectLeft, bisectRight } from 'd3-array';
import { entryKey, hasPlace, type Figure, type Line } from './figure.ts';

export type Range = [from: number, to: number];

const REACH_PIXELS = 30;

/** The indices from `first` to before `end` of the points in the range, and of `beyond` more on each side. */
export function within(
  { x }: Pick<Line, 'x'>,
  [from, to]: Range,
  beyond: number,
): [first: number, end: number] {
  return [Math.max(0, bisectLeft(x, from) - beyond), Math.min(x.length, bisectRight(x, to) + beyond)];
}

function widened([least, most]: Range, value: number): Range {
  return value < least || value > most ? [Math.min(least, value), Math.max(most, value)] : [least, most];
}

/** Absent where there is nothing to draw. `y` is absent where no value is finite. */
export function extentsOf({ lines, logX, logY }: Figure, zoom?: Range): { x?: Range; y?: Range } {
  let x: Range = [Infinity, -Infinity];
  let y: Range = [Infinity, -Infinity];
  for (const line of lines) {
    let [first, end] = zoom ? within(line, zoom, 0) : [0, line.x.length];
    // A line that only passes through the range is still in view.
    if (zoom && end - first < 2 && end > 0 && first < line.x.length) [first, end] = within(line, zoom, 1);
    const heights = [line.y, line.low, line.high].filter((values) => values !== undefined);
    for (let i = first; i < end; i++) {
      if (!hasPlace(line.x[i], logX) || (Number.isFinite(line.y[i]) && !hasPlace(line.y[i], logY))) continue;
      x = widened(x, line.x[i]);
      for (const values of heights) if (hasPlace(values[i], logY)) y = widened(y, values[i]);
    }
  }
  if (x[0] === x[1] && !logX) x = [x[0] - (Math.abs(x[0]) || 1), x[1] + (Math.abs(x[0]) || 1)];
  return { x: zoom ?? (x[0] <= x[1] ? x : undefined), y: y[0] <= y[1] ? y : undefined };
}

export interface Reading {
  line: Line;
  index: number;
  /** The value of its faint line, at the same x. */
  raw?: number;
  /** From the cursor, in pixels. */
  distance: number;
}

export interface Placing {
  x: (value: number) => number;
  y: (value: number) => number;
}

/** Each line's point at the cursor, if it has one near; the nearest first. `at` is the x under the cursor. */
export function readingsAt(
  { lines, logX, logY }: Figure,
  place: Placing,
  cursor: { at: number; left: number; top: number },
): Reading[] {
  const faint = new Map(lines.filter(({ isFaint }) => isFaint).map((line) => [entryKey(line), line]));
  const strong = new Set(lines.filter(({ isFaint }) => !isFaint).map(entryKey));
  const readings = lines.flatMap((line): Reading[] => {
    if (line.x.length === 0 || (line.isFaint && strong.has(entryKey(line)))) return [];
    const nearest = line.x[bisectCenter(line.x, cursor.at)];
    if (!hasPlace(nearest, logX)) return [];
    const across = place.x(nearest) - cursor.left;
    const isAlong =
      line.look !== 'points' && line.x[0] <= cursor.at && cursor.at <= line.x[line.x.length - 1];
    if (Math.abs(across) > REACH_PIXELS && !isAlong) return [];
    // A value that is not finite is marked at the top.
    const upTo = (i: number) => Math.abs((hasPlace(line.y[i], logY) ? place.y(line.y[i]) : 0) - cursor.top);
    const [first, end] = within(line, [nearest, nearest], 0);
    let index = first;
    for (let i = first + 1; i < end; i++) if (upTo(i) < upTo(index)) index = i;
    const behind = line.isFaint ? undefined : faint.get(entryKey(line));
    const raw = behind?.x[index] === nearest ? behind.y[index] : undefined;
    return [{ line, index, raw, distance: Math.hypot(across, upTo(index)) }];
  });
  return readings.sort((a, b) => a.distance - b.distance);
}
