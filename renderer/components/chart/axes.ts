/**
 * A chart's axes, scales and cursor, which uPlot provides. The lines are not its series, because it would join their x
 * values into one table, of ten million cells for 100 lines of 1,000 points.
 */
import uPlot from 'uplot';
import { PALETTE_SIZE, type Figure, type Palette } from '../../../core/charts/figure.ts';
import { categoryLabels, LINE, SLANT_DEGREES } from '../../../core/charts/labels.ts';
import { formatTicks, logTicks } from '../../../core/charts/ticks.ts';

export type ChartStyle = Required<Pick<Figure, 'xLabel' | 'yLabel' | 'logX' | 'logY'>> &
  Pick<Figure, 'categories'>;

const [Y_AXIS, AXIS_LABEL, RIGHT_PADDING] = [46, 16, 20];

export const token = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(name).trim();

/** The build shortens #ffffff to #fff. */
const hexToken = (name: string) => token(name).replace(/^#(.)(.)(.)$/, '#$1$1$2$2$3$3');

export const themePalette = (): Palette => ({
  series: Array.from({ length: PALETTE_SIZE }, (_, place) => hexToken(`--series-${place}`)),
  ink: hexToken('--text'),
  paper: hexToken('--panel'),
});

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

/** The plot's data is to be two corners of what it shows. */
export function chartOptions({
  xLabel,
  yLabel,
  logX,
  logY,
  categories,
}: ChartStyle): Omit<uPlot.Options, 'width' | 'height'> {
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
      return logY ? logRange(min, max) : uPlot.rangeNum(min, max, 0.1, true);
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
    cursor: { y: false, points: { show: false }, drag: { x: !categories, setScale: false, dist: 4 } },
    legend: { show: false },
    series: [{}, { paths: () => null, points: { show: false } }],
  };
}
