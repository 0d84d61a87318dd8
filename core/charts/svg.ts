/** Draws figures as a standalone SVG file for a paper: vectors, real text, and dark on white whatever the theme. */
import { extent, ticks } from 'd3-array';
import {
  BAND_EDGE_OPACITY,
  BAND_OPACITY,
  bandOutline,
  FAINT_OPACITY,
  hasPlace,
  legendLines,
  paletteColour,
  spacedOut,
  splitAtGaps,
  type Figure,
  type Line,
  type Point,
} from './figure.ts';
import { categoryLabels, CHARACTER, LINE, SLANT_DEGREES, wrapped } from './labels.ts';
import { formatTicks, logTicks } from './ticks.ts';

/** The window's light palette. */
const PALETTE = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#55575c', '#a39a00'];
export const [INK, MUTED, GRID] = ['#1c1d20', '#5d6066', '#e2e2de'];
const WIDTH = 520;
const PLOT = { left: 62, right: WIDTH - 20, top: 38, bottom: 308 };
const LEGEND = { row: 18, mark: 26 };
const TITLE = { row: 18, character: 7.8 };

type Attributes = Record<string, string | number | undefined>;

/** Control characters have no place in XML, even escaped. */
const escaped = (text: string) =>
  text
    .replace(/\p{Cc}|\p{Cs}|[\ufffe\uffff]/gu, ' ')
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

export function element(name: string, attributes: Attributes, content = ''): string {
  const listed = Object.entries(attributes).flatMap(([key, value]) =>
    value === undefined
      ? []
      : ` ${key}="${typeof value === 'number' ? Number(value.toFixed(2)) : escaped(value)}"`,
  );
  return `<${name}${listed.join('')}${content ? `>${content}</${name}>` : '/>'}`;
}

export const text = (content: string, x: number, y: number, more: Attributes = {}) =>
  element('text', { x, y, fill: MUTED, ...more }, escaped(content));

export const heading = (title: string, x: number, y = 22) =>
  text(title, x, y, { fill: INK, 'font-size': 14, 'font-weight': 'bold' });

export const colourOf = (colour: Line['colour']): string =>
  paletteColour(colour, { series: PALETTE, ink: INK, paper: '#ffffff' });

function scaleOf(data: number[], log: boolean, from: number, to: number, mostTicks: number) {
  const [transform, invert] = log ? [Math.log, Math.exp] : [Number, Number];
  const [least = 1, most = 1] = extent(data).map((value) => value && transform(value));
  const margin = 0.04 * (most - least) || 0.05 * Math.abs(most) || 1;
  const [low, high] = [least - margin, most + margin];
  const at = (value: number) => from + ((to - from) * (transform(value) - low)) / (high - low);
  const values = log ? logTicks(invert(low), invert(high), mostTicks) : ticks(low, high, mostTicks - 2);
  return { at, ticks: formatTicks(values).map((label, i) => ({ label, at: at(values[i]) })) };
}

const pathThrough = (points: Point[]) =>
  `M${points.map((point) => point.map((value) => value.toFixed(1)).join(' ')).join('L')}`;

function marks({ colour, look, sparse, isFaint }: Line, stretches: Point[][], bars: Point[][] = []): string {
  const stroke = colourOf(colour);
  const opacity = isFaint ? FAINT_OPACITY : undefined;
  const joined = look === 'points' ? [] : stretches.filter(({ length }) => length > 1);
  const style = {
    fill: 'none',
    'stroke-width': isFaint ? 1 : 1.4,
    'stroke-linejoin': 'round',
    'stroke-opacity': opacity,
    'stroke-dasharray': look === 'dashed' ? '5 4' : undefined,
  };
  const dots = stretches.filter(({ length }) => look === 'points' || sparse || length === 1).flat();
  const r = look === 'points' && !sparse ? 3.4 : 1.8;
  return [
    joined.length > 0 ? element('path', { d: joined.map(pathThrough).join(''), stroke, ...style }) : '',
    ...bars.map((bar) => element('path', { d: pathThrough(bar), stroke })),
    ...dots.map(([cx, cy]) => element('circle', { cx, cy, r, fill: stroke, 'fill-opacity': opacity })),
  ].join('');
}

const cross = (x: number, y: number, stroke: string) =>
  element('path', { d: `${pathThrough([[x - 3, y - 3]])}l6 6m0 -6l-6 6`, stroke, 'stroke-width': 1.4 });

function legend(lines: Line[], top: number): { content: string[]; bottom: number } {
  let [x, y] = [PLOT.left, top];
  const content = lines.map((line) => {
    const width = LEGEND.mark + CHARACTER * line.label.length + 12;
    if (x > PLOT.left && x + width > WIDTH) [x, y] = [PLOT.left, y + LEGEND.row];
    const points = (line.look === 'points' ? [10] : [0, 20]).map((offset): Point => [x + offset, y - 4]);
    const rows = wrapped(line.label, Math.floor((PLOT.right - PLOT.left - LEGEND.mark) / CHARACTER));
    const label = rows.map((row, i) => text(row, x + LEGEND.mark, y + LINE * i, { fill: INK }));
    [x, y] = [x + width, y + LINE * (rows.length - 1)];
    return marks({ ...line, sparse: false }, [points]) + label.join('');
  });
  return { content, bottom: y + 16 };
}

const CENTRED = { 'text-anchor': 'middle' };
const rule = (x1: number, y1: number, x2: number, y2: number) =>
  element('line', { x1, y1, x2, y2, stroke: GRID });

/** An x axis says where the plot starts, and how far its labels reach below it. */
function numberAxis(values: number[], log: boolean) {
  const { left, right, top, bottom } = PLOT;
  const { at, ticks } = scaleOf(values, log, left, right, 8);
  const content = ticks.map(
    ({ at, label }) => rule(at, top, at, bottom) + text(label, at, bottom + 16, CENTRED),
  );
  return { at, content, left, height: LINE };
}

function categoryAxis(categories: string[]) {
  const { right, bottom } = PLOT;
  const { labels, isSlanted, height, overhang } = categoryLabels(categories, right - PLOT.left);
  const left = Math.max(PLOT.left, overhang + 12);
  const at = (value: number) => left + ((right - left) * (value + 0.5)) / categories.length;
  const slanted = (x: number) => ({
    'text-anchor': 'end',
    transform: `translate(${(x + 4).toFixed(1)} ${bottom + 12}) rotate(-${SLANT_DEGREES})`,
  });
  const content = labels.flatMap((rows, place) =>
    rows.map((row, i) =>
      isSlanted ? text(row, 0, 0, slanted(at(place))) : text(row, at(place), bottom + 16 + LINE * i, CENTRED),
    ),
  );
  return { at, content, left, height };
}

function panel({ title, xLabel, yLabel, lines, categories, ...scales }: Figure) {
  const [logX, logY] = [!categories && !!scales.logX, !!scales.logY];
  const shown = lines.map((line) => {
    const { stretches, gaps } = splitAtGaps(line, logX, logY);
    return { line, stretches, gaps, indices: stretches.flat() };
  });
  const valuesOf = (pick: (line: Line) => (ArrayLike<number> | undefined)[]) =>
    shown.flatMap(({ line, indices }) =>
      pick(line).flatMap((values) => (values ? indices.map((i) => values[i]) : [])),
    );
  const hasHeight = (height: number) => hasPlace(height, logY);
  const xs = shown.flatMap(({ line, indices, gaps }) => [...indices, ...gaps].map((i) => line.x[i]));
  const x = categories?.length ? categoryAxis(categories) : numberAxis(xs, logX);
  const { left, right, top, bottom } = { ...PLOT, left: x.left };
  const y = scaleOf(
    valuesOf((line) => [line.y, line.low, line.high]).filter(hasHeight),
    logY,
    bottom,
    top,
    9,
  );
  const below = bottom + x.height + (xLabel ? 21 : 2);
  const key = legend(legendLines(lines), below + 25);
  const titles = wrapped(title, Math.floor((WIDTH - PLOT.left) / TITLE.character));
  const content = [
    ...titles.map((row, i) => heading(row, PLOT.left, 22 - TITLE.row * (titles.length - 1 - i))),
    ...x.content,
    ...y.ticks.map(
      ({ at, label }) => rule(left, at, right, at) + text(label, left - 6, at + 4, { 'text-anchor': 'end' }),
    ),
    element('path', { d: `M${left} ${top}V${bottom}H${right}`, fill: 'none', stroke: MUTED }),
    text(xLabel, (left + right) / 2, below, CENTRED),
    text(yLabel, -(top + bottom) / 2, left - 46, { ...CENTRED, transform: 'rotate(-90)' }),
    ...shown.flatMap(({ line, stretches }) =>
      (line.isBand ? stretches : []).map((stretch) => {
        const outline = bandOutline(line, stretch, logY).map(([across, up]): Point => [
          x.at(across),
          y.at(up),
        ]);
        const d = `${pathThrough(outline)}Z`;
        const edge = {
          stroke: colourOf(line.colour),
          'stroke-opacity': BAND_EDGE_OPACITY,
          'stroke-width': 0.75,
        };
        return element('path', { d, fill: colourOf(line.colour), 'fill-opacity': BAND_OPACITY, ...edge });
      }),
    ),
    ...shown
      .toSorted((a, b) => Number(!a.line.isFaint) - Number(!b.line.isFaint))
      .map(({ line, indices, stretches, gaps }) => {
        const at = (values: ArrayLike<number>, i: number): Point => [x.at(line.x[i]), y.at(values[i])];
        const { low, high } = line;
        const bars =
          low && high && !line.isBand
            ? indices
                .filter((i) => hasHeight(low[i]) && hasHeight(high[i]))
                .map((i) => [at(low, i), at(high, i)])
            : [];
        const points = stretches.map((stretch) => stretch.map((i) => at(line.y, i)));
        const crosses = spacedOut(
          gaps.map((i) => x.at(line.x[i])),
          8,
        ).map((across) => cross(across, top, colourOf(line.colour)));
        return element(
          'g',
          {},
          element('title', {}, escaped(line.label)) + marks(line, points, bars) + crosses.join(''),
        );
      }),
    ...key.content,
  ];
  return { content, above: TITLE.row * (titles.length - 1), bottom: key.bottom };
}

/** The figures are placed two to a row. */
export function figureSvg(figures: Figure[]): string {
  const panels = figures.map(panel);
  const above = Math.max(...panels.map((each) => each.above));
  const rowHeight = above + Math.max(...panels.map(({ bottom }) => bottom));
  const [width, height] = [WIDTH * Math.min(2, panels.length), rowHeight * Math.ceil(panels.length / 2)];
  const placed = panels.map(({ content }, i) => {
    const transform = `translate(${WIDTH * (i % 2)} ${above + rowHeight * (i >> 1)})`;
    return element('g', { transform }, `\n${content.join('\n')}\n`);
  });
  return svgDocument(width, height, placed);
}

export function svgDocument(width: number, height: number, content: string[]): string {
  const font = { 'font-family': 'Inter, Helvetica, Arial, sans-serif', 'font-size': 12 };
  const root = { xmlns: 'http://www.w3.org/2000/svg', width, height, viewBox: `0 0 ${width} ${height}` };
  const body = [element('rect', { width, height, fill: '#fff' }), ...content].join('\n');
  return element('svg', { ...root, ...font }, `\n${body}\n`) + '\n';
}
