/** How Anneal's line charts are drawn with uPlot, and exported. */
import uPlot from 'uplot';
import { drawablePoints, PALETTE_SIZE, type Figure, type Line } from '../../../core/charts/figure.ts';
import { categoryLabels, LINE, SLANT_DEGREES } from '../../../core/charts/labels.ts';
import { formatTick, formatTicks, logTicks } from '../../../core/charts/ticks.ts';
import { toCsv } from '../../../core/formats/tables/csv-export.ts';
import { formatInteger, MISSING } from '../../../core/system/units.ts';

export interface ChartStyle {
  xLabel: string;
  yLabel: string;
  logX: boolean;
  logY: boolean;
  categories?: string[];
  lines: Omit<Line, 'x' | 'y' | 'low' | 'high'>[];
}

const HOVER_REACH_PIXELS = 30;
const [Y_AXIS, AXIS_LABEL, RIGHT_PADDING] = [46, 16, 20];

const token = (name: string) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const seriesColour = (place: Line['colour']) =>
  token(place === 'ink' ? '--text' : `--series-${place % PALETTE_SIZE}`);

function formatValue(value: number | null | undefined): string {
  if (value == null) return MISSING;
  return Math.abs(value) >= 1000 && Math.abs(value) < 1e12 ? formatInteger(value) : formatTick(value);
}

/** Lines need not share their x values. What a log scale cannot show is left out. */
export function alignLines(lines: Line[], logX: boolean, logY: boolean): uPlot.AlignedData {
  const tables = lines.map((line): uPlot.AlignedData => {
    const shown = drawablePoints(line, logX, logY);
    const x = shown.map((i) => line.x[i]);
    // uPlot keeps one point for each x, so points that share one are moved apart, by far less than a pixel.
    for (let i = 1; i < x.length; i++)
      if (x[i] <= x[i - 1]) x[i] = x[i - 1] + 1e-12 * (Math.abs(x[i - 1]) || 1);
    return [x, shown.map((i) => line.y[i])];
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

const labelsIn = (categories: string[], width: number) =>
  categoryLabels(categories, width - Y_AXIS - AXIS_LABEL - RIGHT_PADDING);

/** What the names take beyond one line, by which a chart of this width grows so that its plot keeps its height. */
export const extraHeight = (categories: string[] | undefined, width: number): number =>
  categories && width > 0 ? labelsIn(categories, width).height - LINE : 0;

/** What an x axis of names does otherwise than one of numbers, and the room that it needs on its left. */
function categoryAxis(categories: string[]): { axis: uPlot.Axis; padding: uPlot.PaddingSide } {
  const layout = ({ width }: uPlot) => labelsIn(categories, width);
  return {
    axis: {
      grid: { show: false },
      lineGap: LINE / 11,
      space: 1,
      splits: (_, __, min, max) => categories.map((_, at) => at).filter((at) => at >= min && at <= max),
      filter: (_, ticks) => ticks,
      values: (plot, ticks) => {
        const { labels } = layout(plot);
        return ticks.map((at) => labels[at].join('\n'));
      },
      rotate: (plot) => (layout(plot).isSlanted ? SLANT_DEGREES : 0),
      size: (plot) => layout(plot).height + 8,
    },
    padding: (plot) => Math.max(0, layout(plot).overhang - Y_AXIS - AXIS_LABEL),
  };
}

/** `barEnds` gives those of the error bars, for which the y axis leaves room. */
export function chartOptions(
  { xLabel, yLabel, logX, logY, categories, lines }: ChartStyle,
  barEnds: () => number[],
): Omit<uPlot.Options, 'width' | 'height'> {
  const font = `11px ${token('--font')}`;
  const axis = (label: string, log: boolean): uPlot.Axis => ({
    label: label || undefined,
    font,
    labelFont: font,
    labelSize: AXIS_LABEL,
    gap: 3,
    stroke: token('--muted'),
    grid: { stroke: token('--line'), width: 1 },
    ticks: { show: false },
    values: (_, ticks) => formatTicks(ticks),
    // uPlot itself would label only the powers of ten, and a loss seldom spans one.
    ...(log && {
      splits: ({ bbox }, index, min, max) =>
        logTicks(min, max, (index === 0 ? bbox.width / 60 : bbox.height / 20) / devicePixelRatio),
      filter: (_, ticks) => ticks,
    }),
  });
  const logRange = (min: number, max: number): uPlot.Range.MinMax =>
    min > 0 ? [min / 1.02, max * 1.02] : [1, 10];
  const named = categories && categoryAxis(categories);
  const x: uPlot.Scale = logX ? { distr: 3, range: (_, min, max) => logRange(min, max) } : {};
  if (categories) x.range = [-0.5, categories.length - 0.5];
  const y: uPlot.Scale = {
    distr: logY ? 3 : 1,
    range(_, min: number | null, max: number | null) {
      if (min === null || max === null) return logY ? [1, 10] : [null, null];
      const ends = barEnds().filter((end) => Number.isFinite(end) && (end > 0 || !logY));
      const [low, high] = [Math.min(min, ...ends), Math.max(max, ...ends)];
      return logY ? logRange(low, high) : uPlot.rangeNum(low, high, 0.1, true);
    },
  };
  return {
    padding: [8, RIGHT_PADDING, 0, named?.padding ?? 0],
    pxAlign: false,
    scales: { x: { time: false, ...x }, y },
    axes: [
      { ...axis(xLabel, logX), size: 22, space: 60, ...named?.axis },
      { ...axis(yLabel, logY), size: Y_AXIS, space: 20 },
    ],
    cursor: { y: false, dataIdx: nearestPoint, points: { size: 7 }, drag: { x: !categories } },
    legend: {
      markers: {
        width: 0,
        fill: (_, index) => (index ? seriesColour(lines[index - 1].colour) : 'none'),
      },
    },
    series: [
      {
        label: xLabel || ' ',
        value: (_, value: number | null) =>
          (value !== null && categories?.[Math.round(value)]) || formatValue(value),
      },
      ...lines.map(({ label, colour, sparse, look, unlisted }): uPlot.Series => {
        const stroke = seriesColour(colour);
        const points = { show: sparse || look === 'points', size: sparse ? 5 : 7, fill: stroke };
        return {
          label,
          stroke,
          points,
          width: sparse ? 1.75 : 1.25,
          spanGaps: true,
          dash: look === 'dashed' ? [6, 5] : undefined,
          class: unlisted ? 'unlisted' : undefined,
          ...(look === 'points' && { paths: () => null }),
          value: (_, value) => formatValue(value),
        };
      }),
    ],
  };
}

/** A hook that draws the lines' error bars. */
export function drawErrorBars(plot: uPlot, lines: Line[]): void {
  const { ctx: context, bbox } = plot;
  context.save();
  context.beginPath();
  context.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  context.clip();
  context.lineWidth = devicePixelRatio;
  context.setLineDash([]);
  lines.forEach(({ x, low, high, colour }, index) => {
    if (!low || !high || !plot.series[index + 1]?.show) return;
    context.strokeStyle = seriesColour(colour);
    context.beginPath();
    for (let i = 0; i < x.length; i++) {
      context.moveTo(plot.valToPos(x[i], 'x', true), plot.valToPos(low[i], 'y', true));
      context.lineTo(plot.valToPos(x[i], 'x', true), plot.valToPos(high[i], 'y', true));
    }
    context.stroke();
  });
  context.restore();
}

export function figureCsv({ lines, xLabel, yLabel, categories }: Figure): string {
  const [isSummarized, hasBars] = [lines.some(({ eachPoint }) => eachPoint), lines.some(({ low }) => low)];
  const finite = (value?: number) => (Number.isFinite(value) ? value : null);
  return toCsv(
    ['line', xLabel, yLabel, ...(isSummarized ? ['each point is'] : []), ...(hasBars ? ['low', 'high'] : [])],
    lines.flatMap(({ label, x, y, low, high, eachPoint = 'one value' }) =>
      Array.from(x, (value, i) => [
        label,
        categories?.[Math.round(value)] ?? value,
        y[i],
        ...(isSummarized ? [eachPoint] : []),
        ...(hasBars ? [finite(low?.[i]), finite(high?.[i])] : []),
      ]),
    ),
  );
}

/** The plot on its panel's colour, with the legend drawn below it. */
export function plotImage(plot: uPlot, all: Line[]): Promise<Blob | null> {
  const lines = all.filter(({ unlisted }) => !unlisted);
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
