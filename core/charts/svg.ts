/** Draws figures as a standalone SVG file for a paper: vectors, real text, and dark on white whatever the theme. */
import { extent, ticks } from 'd3-array';
import { drawablePoints, PALETTE_SIZE, type Figure, type Line } from './figure.ts';
import { formatTicks, logTicks } from './ticks.ts';

/** The window's light palette. */
const PALETTE = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#55575c', '#a39a00'];
export const [INK, MUTED, GRID] = ['#1c1d20', '#5d6066', '#e2e2de'];
const WIDTH = 520;
const PLOT = { left: 62, right: WIDTH - 20, top: 38, bottom: 308 };
const LEGEND = { top: PLOT.bottom + 60, row: 18, character: 6.4, mark: 26 };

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

export const heading = (title: string, x: number) =>
  text(title, x, 22, { fill: INK, 'font-size': 14, 'font-weight': 600 });

export const colourOf = (colour: Line['colour']): string =>
  colour === 'ink' ? INK : PALETTE[colour % PALETTE_SIZE];

function scaleOf(data: number[], log: boolean, from: number, to: number, mostTicks: number) {
  const [transform, invert] = log ? [Math.log, Math.exp] : [Number, Number];
  const [least = 1, most = 1] = extent(data).map((value) => value && transform(value));
  const margin = 0.04 * (most - least) || 0.05 * Math.abs(most) || 1;
  const [low, high] = [least - margin, most + margin];
  const at = (value: number) => from + ((to - from) * (transform(value) - low)) / (high - low);
  const values = log ? logTicks(invert(low), invert(high), mostTicks) : ticks(low, high, mostTicks - 2);
  return { at, ticks: formatTicks(values).map((label, i) => ({ label, at: at(values[i]) })) };
}

type Point = [x: number, y: number];

function marks({ colour, look, sparse }: Line, points: Point[], bars: [Point, Point][] = []): string {
  const stroke = colourOf(colour);
  const path = (along: Point[], more?: Attributes) => {
    const d = `M${along.map((point) => point.map((value) => value.toFixed(1)).join(' ')).join('L')}`;
    return element('path', { d, stroke, ...more });
  };
  const style = {
    fill: 'none',
    'stroke-width': 1.4,
    'stroke-dasharray': look === 'dashed' ? '5 4' : undefined,
  };
  const dots = look === 'points' || sparse ? points : [];
  return [
    look !== 'points' && points.length > 1 ? path(points, style) : '',
    ...bars.map((bar) => path(bar)),
    ...dots.map(([cx, cy]) => element('circle', { cx, cy, r: sparse ? 1.8 : 3.4, fill: stroke })),
  ].join('');
}

function legend(lines: Line[]): { content: string[]; bottom: number } {
  let [x, y] = [PLOT.left, LEGEND.top];
  const content = lines.map((line) => {
    const width = LEGEND.mark + LEGEND.character * line.label.length + 12;
    if (x > PLOT.left && x + width > WIDTH) [x, y] = [PLOT.left, y + LEGEND.row];
    const points = (line.look === 'points' ? [10] : [0, 20]).map((offset): Point => [x + offset, y - 4]);
    const entry =
      marks({ ...line, sparse: false }, points) + text(line.label, x + LEGEND.mark, y, { fill: INK });
    x += width;
    return entry;
  });
  return { content, bottom: y + 16 };
}

function panel({ title, xLabel, yLabel, lines, logX = false, logY = false }: Figure) {
  const shown = lines.map((line) => ({ line, indices: drawablePoints(line, logX, logY) }));
  const valuesOf = (pick: (line: Line) => (ArrayLike<number> | undefined)[]) =>
    shown.flatMap(({ line, indices }) =>
      pick(line).flatMap((values) => (values ? indices.map((i) => values[i]) : [])),
    );
  const { left, right, top, bottom } = PLOT;
  const xs = valuesOf((line) => [line.x]);
  const x = scaleOf(xs, logX, left, right, 8);
  const heights = valuesOf((line) => [line.y, line.low, line.high]).filter((value) => !logY || value > 0);
  const y = scaleOf(heights, logY, bottom, top, 9);
  const rule = (x1: number, y1: number, x2: number, y2: number) =>
    element('line', { x1, y1, x2, y2, stroke: GRID });
  const centred = { 'text-anchor': 'middle' };
  const key = legend(lines.filter(({ unlisted }) => !unlisted));
  const content = [
    heading(title, left),
    ...x.ticks.map(({ at, label }) => rule(at, top, at, bottom) + text(label, at, bottom + 16, centred)),
    ...y.ticks.map(
      ({ at, label }) => rule(left, at, right, at) + text(label, left - 6, at + 4, { 'text-anchor': 'end' }),
    ),
    element('path', { d: `M${left} ${top}V${bottom}H${right}`, fill: 'none', stroke: MUTED }),
    text(xLabel, (left + right) / 2, bottom + 35, centred),
    text(yLabel, -(top + bottom) / 2, 16, { ...centred, transform: 'rotate(-90)' }),
    ...shown.map(({ line, indices }) => {
      const at = (values: ArrayLike<number>, i: number): Point => [x.at(line.x[i]), y.at(values[i])];
      const { low, high } = line;
      const bars =
        low && high
          ? indices.filter((i) => !logY || low[i] > 0).map((i): [Point, Point] => [at(low, i), at(high, i)])
          : [];
      const points = indices.map((i) => at(line.y, i));
      return element('g', {}, element('title', {}, escaped(line.label)) + marks(line, points, bars));
    }),
    ...key.content,
  ];
  return { content, bottom: key.bottom };
}

/** The figures are placed two to a row. */
export function figureSvg(figures: Figure[]): string {
  const panels = figures.map(panel);
  const rowHeight = Math.max(...panels.map(({ bottom }) => bottom));
  const [width, height] = [WIDTH * Math.min(2, panels.length), rowHeight * Math.ceil(panels.length / 2)];
  const placed = panels.map(({ content }, i) => {
    const transform = `translate(${WIDTH * (i % 2)} ${rowHeight * (i >> 1)})`;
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
