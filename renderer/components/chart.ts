/** How Anneal's line charts are drawn with uPlot, and exported. */
import uPlot from 'uplot';
import { toCsv } from '../../core/formats/csv-export.ts';
import { formatCompact, formatInteger, MISSING } from '../../core/system/units.ts';

export interface Line {
  label: string;
  x: ArrayLike<number>;
  y: ArrayLike<number>;
  /** Its place in the palette. */
  colour: number;
  /** Measured now and then, so each point is marked. */
  sparse?: boolean;
}

export interface ChartStyle {
  xLabel: string;
  yLabel: string;
  logX: boolean;
  logY: boolean;
  lines: Omit<Line, 'x' | 'y'>[];
}

export const PALETTE_SIZE = 8;
const HOVER_REACH_PIXELS = 30;

const token = (name: string) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const seriesColour = (place: number) => token(`--series-${place % PALETTE_SIZE}`);

function formatTick(value: number | null): string {
  if (value === null) return '';
  const size = Math.abs(value);
  if (size >= 1e13) return value.toExponential(0);
  if (size >= 10_000) return formatCompact(value);
  return size > 0 && size < 0.01
    ? value.toExponential(2).replace(/\.?0+e/, 'e')
    : String(Number(value.toPrecision(5)));
}

function formatValue(value: number | null | undefined): string {
  if (value == null) return MISSING;
  return Math.abs(value) >= 1000 && Math.abs(value) < 1e13 ? formatInteger(value) : formatTick(value);
}

/** Lines need not share their x values. What a log scale cannot show is left out. */
export function alignLines(lines: Line[], logX: boolean, logY: boolean): uPlot.AlignedData {
  const tables = lines.map(({ x, y }): uPlot.AlignedData => {
    const shown = Array.from(x, (_, i) => i).filter((i) => (!logX || x[i] > 0) && (!logY || y[i] > 0));
    return [shown.map((i) => x[i]), shown.map((i) => y[i])];
  });
  return tables.length > 1 ? uPlot.join(tables) : (tables.at(0) ?? [[]]);
}

/** The hover shows each line's nearest point, if it has one near. */
function nearestPoint(plot: uPlot, series: number, hovered: number): number | null {
  const [x, y] = [plot.data[0], plot.data[series]];
  const pixelsTo = (index: number) => Math.abs(plot.valToPos(x[index], 'x') - plot.valToPos(x[hovered], 'x'));
  let [left, right] = [hovered, hovered];
  while (left > 0 && y[left] == null) left--;
  while (right < y.length - 1 && y[right] == null) right++;
  const near = [left, right].filter((index) => y[index] != null && pixelsTo(index) < HOVER_REACH_PIXELS);
  return near.sort((a, b) => pixelsTo(a) - pixelsTo(b)).at(0) ?? hovered;
}

export function chartOptions({
  xLabel,
  yLabel,
  logX,
  logY,
  lines,
}: ChartStyle): Omit<uPlot.Options, 'width' | 'height'> {
  const font = `11px ${token('--font')}`;
  const axis = (label: string, log: boolean): uPlot.Axis => ({
    label,
    font,
    labelFont: font,
    labelSize: 16,
    gap: 3,
    stroke: token('--muted'),
    grid: { stroke: token('--line'), width: 1 },
    ticks: { show: false },
    values: (_, ticks) => ticks.map(formatTick),
    // uPlot itself would label only the powers of ten, and a loss seldom spans one.
    ...(log && { splits: logTicks, filter: (_, ticks) => ticks }),
  });
  const scale = (log: boolean): uPlot.Scale =>
    log ? { distr: 3, range: (_, min, max) => (min > 0 ? [min / 1.02, max * 1.02] : [1, 10]) } : {};
  return {
    padding: [8, 20, 0, 0],
    pxAlign: false,
    scales: { x: { time: false, ...scale(logX) }, y: scale(logY) },
    axes: [
      { ...axis(xLabel, logX), size: 22, space: 60 },
      { ...axis(yLabel, logY), size: 46, space: 20 },
    ],
    cursor: { y: false, dataIdx: nearestPoint, points: { size: 7 } },
    legend: {
      markers: {
        width: 0,
        fill: (_, index) => (index ? seriesColour(lines[index - 1].colour) : 'none'),
      },
    },
    series: [
      { label: xLabel, value: (_, value) => formatValue(value) },
      ...lines.map(({ label, colour, sparse }): uPlot.Series => {
        const stroke = seriesColour(colour);
        const points = { show: sparse ?? false, size: 5, fill: stroke };
        return {
          label,
          stroke,
          points,
          width: sparse ? 1.75 : 1.25,
          spanGaps: true,
          value: (_, value) => formatValue(value),
        };
      }),
    ],
  };
}

/** Round values for a log axis, as many as have room. */
function logTicks(plot: uPlot, axis: number, min: number, max: number): number[] {
  const room = (axis === 0 ? plot.bbox.width / 60 : plot.bbox.height / 20) / devicePixelRatio;
  const [low, high] = [Math.floor(Math.log10(min)), Math.ceil(Math.log10(max))];
  const ticksAt = (mantissas: number[]) =>
    Array.from({ length: high - low + 1 }, (_, i) => mantissas.map((each) => Number(`${each}e${low + i}`)))
      .flat()
      .filter((tick) => tick >= min && tick <= max);
  const fitting = [
    [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8],
    [1, 2, 5],
    [1, 3],
  ]
    .map(ticksAt)
    .find((ticks) => ticks.length <= room);
  const ticks = fitting ?? ticksAt([1]).filter((_, i, all) => i % Math.ceil(all.length / room) === 0);
  // A narrow range may hold no round value.
  return ticks.length > 1
    ? ticks
    : [0.2, 0.8].map((share) => Number((min + share * (max - min)).toPrecision(3)));
}

export function linesCsv(lines: Line[], xLabel: string, yLabel: string): string {
  return toCsv(
    ['line', xLabel, yLabel],
    lines.flatMap(({ label, x, y }) => Array.from(x, (value, i) => [label, value, y[i]])),
  );
}

/** The plot on its panel's colour, with the legend drawn below it. */
export function plotImage(plot: uPlot, lines: Line[]): Promise<Blob | null> {
  const source = plot.ctx.canvas;
  const lineHeight = 18 * devicePixelRatio;
  const canvas = Object.assign(document.createElement('canvas'), {
    width: source.width,
    height: source.height + lineHeight * (lines.length + 0.5),
  });
  const context = canvas.getContext('2d') as CanvasRenderingContext2D;
  context.fillStyle = token('--panel');
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(source, 0, 0);
  context.font = `${12 * devicePixelRatio}px ${token('--font')}`;
  lines.forEach(({ label, colour }, index) => {
    context.fillStyle = seriesColour(colour);
    context.fillText(`— ${label}`, plot.bbox.left, source.height + lineHeight * (index + 0.8));
  });
  return new Promise((resolve) => canvas.toBlob(resolve));
}
