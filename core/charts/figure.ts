/** Describes a chart. The window draws it live, and `figureSvg` draws it for a file. */

export const PALETTE_SIZE = 8;

export interface Line {
  label: string;
  /** Ascending. */
  x: ArrayLike<number>;
  y: ArrayLike<number>;
  /** Its place in the palette, or the colour of the text. */
  colour: number | 'ink';
  /** What a point is, where it is not one measured value, such as "the mean of 4 steps". A CSV export says it. */
  eachPoint?: string;
  /** Measured now and then, so each point is marked. */
  sparse?: boolean;
  /** A solid line if absent. */
  look?: 'points' | 'dashed';
  /** Left out of the legend. */
  unlisted?: boolean;
  /** The ends of an error bar at each point. */
  low?: ArrayLike<number>;
  high?: ArrayLike<number>;
  /** `low` and `high` bound a shaded band instead. */
  isBand?: boolean;
  /** Drawn faintly, as raw values are behind their moving average. */
  isFaint?: boolean;
}

export interface Figure {
  title: string;
  xLabel: string;
  yLabel: string;
  lines: Line[];
  logX?: boolean;
  logY?: boolean;
  /** The names of x = 0, 1, …, which the axis then shows in the place of numbers. */
  categories?: string[];
}

/** The indices of the points that the scales can show. */
export function drawablePoints({ x, y }: Line, logX = false, logY = false): number[] {
  return Array.from(x, (_, i) => i).filter((i) => (!logX || x[i] > 0) && (!logY || y[i] > 0));
}
