/** Describes a chart. The window draws it live, and `figureSvg` draws it for a file. */

export const PALETTE_SIZE = 8;

export interface Line {
  label: string;
  /** Ascending. Points may share one. */
  x: ArrayLike<number>;
  /** NaN and the infinities leave a gap, which is marked at the top of the plot. */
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
  /** Drawn faintly, as raw values are behind their moving average. With its label and colour, the two are one entry of the legend. */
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

export const [FAINT_OPACITY, BAND_OPACITY, BAND_EDGE_OPACITY] = [0.25, 0.16, 0.45];

/** Whether a scale has a place for the value. */
export const hasPlace = (value: number, isLog = false): boolean =>
  Number.isFinite(value) && (!isLog || value > 0);

/**
 * The indices of a line's points: the `stretches` that are joined, and the `gaps` between them, whose y is not finite.
 * What only a log scale cannot show is in neither.
 */
export function splitAtGaps(
  { x, y }: Line,
  logX = false,
  logY = false,
): { stretches: number[][]; gaps: number[] } {
  const stretches: number[][] = [[]];
  const gaps: number[] = [];
  for (let i = 0; i < x.length; i++) {
    if (!hasPlace(x[i], logX)) continue;
    const open = stretches[stretches.length - 1];
    if (hasPlace(y[i], logY)) open.push(i);
    if (Number.isFinite(y[i])) continue;
    gaps.push(i);
    if (open.length > 0) stretches.push([]);
  }
  return { stretches: stretches.filter(({ length }) => length > 0), gaps };
}

export type Point = [x: number, y: number];

/** Around a stretch of a band: along its top, and back along its bottom. */
export function bandOutline({ x, y, low = y, high = y }: Line, stretch: number[], logY = false): Point[] {
  const edge = (values: ArrayLike<number>) =>
    stretch.map((i): Point => [x[i], hasPlace(values[i], logY) ? values[i] : y[i]]);
  return [...edge(high), ...edge(low).reverse()];
}

/** Of marks at these ascending positions, those that do not cover one another. */
export function spacedOut(positions: number[], space: number): number[] {
  const kept: number[] = [];
  for (const position of positions) if (position - (kept.at(-1) ?? -Infinity) >= space) kept.push(position);
  return kept;
}

/** Lines with one key are one entry of the legend, and are hidden and highlighted together. */
export const entryKey = ({ colour, label }: Pick<Line, 'colour' | 'label'>): string => `${colour} ${label}`;

export function legendLines(lines: Line[]): Line[] {
  const listed = lines.filter(({ unlisted }) => !unlisted);
  const strong = new Set(listed.filter(({ isFaint }) => !isFaint).map(entryKey));
  return listed.filter((line) => !line.isFaint || !strong.has(entryKey(line)));
}

export interface Palette {
  /** All as #rrggbb. */
  series: string[];
  ink: string;
  paper: string;
}

/** Past the palette's end, its colours come again nearer to the ink, and then nearer to the paper. */
export function paletteColour(colour: Line['colour'], { series, ink, paper }: Palette): string {
  if (colour === 'ink') return ink;
  const base = series[colour % PALETTE_SIZE];
  const other = [base, ink, paper][Math.floor(colour / PALETTE_SIZE) % 3];
  const channel = (hex: string, at: number) => parseInt(hex.slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map((at) => Math.round(0.6 * channel(base, at) + 0.4 * channel(other, at)));
  return `#${mixed.map((value) => value.toString(16).padStart(2, '0')).join('')}`;
}
