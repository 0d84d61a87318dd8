/** Figures as a standalone SVG file for a paper: vectors, real text, and dark on white whatever the theme. Pure. */
import { extent, ticks } from 'd3-array';
import { drawable, PALETTE_SIZE, type Figure, type Line } from './figure.ts';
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

export const colourOf = (colour: Line['colour']): string =>
  colour === 'ink' ? INK : PALETTE[colour % PALETTE_SIZE];

function scaleOf(values: number[], log: boolean, from: number, to: number, room: number) {
  const [forth, back] = log ? [Math.log, Math.exp] : [Number, Number];
  const [least = 1, most = 1] = extent(values).map((value) => value && forth(value));
  const margin = 0.04 * (most - least) || 0.05 * Math.abs(most) || 1;
  const [low, high] = [least - margin, most + margin];
  return {
    at: (value: number) => from + ((to - from) * (forth(value) - low)) / (high - low),
    ticks: log ? logTicks(back(low), back(high), room) : ticks(low, high, room - 2),
  };
}

type Place = [x: number, y: number];

function marks({ colour, look, sparse }: Line, places: Place[], bars: [Place, Place][] = []): string {
  const stroke = colourOf(colour);
  const trace = (points: Place[]) =>
    `M${points.map((point) => point.map((value) => value.toFixed(1)).join(' ')).join('L')}`;
  const dashes = look === 'dashed' ? '5 4' : undefined;
  const dots = look === 'points' || sparse ? places : [];
  return [
    look !== 'points' && places.length > 1
      ? element('path', {
          d: trace(places),
          fill: 'none',
          stroke,
          'stroke-width': 1.4,
          'stroke-dasharray': dashes,
        })
      : [],
    bars.map((bar) => element('path', { d: trace(bar), stroke })),
    dots.map(([cx, cy]) => element('circle', { cx, cy, r: sparse ? 1.8 : 3.4, fill: stroke })),
  ]
    .flat()
    .join('');
}

function legend(lines: Line[]): { content: string[]; bottom: number } {
  let [x, y] = [PLOT.left, LEGEND.top];
  const content = lines.map((line) => {
    const width = LEGEND.mark + LEGEND.character * line.label.length + 12;
    if (x > PLOT.left && x + width > WIDTH) [x, y] = [PLOT.left, y + LEGEND.row];
    const places: Place[] =
      line.look === 'points'
        ? [[x + 10, y - 4]]
        : [
            [x, y - 4],
            [x + 20, y - 4],
          ];
    const entry =
      marks({ ...line, sparse: false }, places) + text(line.label, x + LEGEND.mark, y, { fill: INK });
    x += width;
    return entry;
  });
  return { content, bottom: y + 16 };
}

function panel({ title, xLabel, yLabel, lines, logX = false, logY = false }: Figure): {
  content: string[];
  bottom: number;
} {
  const shown = lines.map((line) => ({ line, indices: drawable(line, logX, logY) }));
  const valuesOf = (pick: (line: Line) => (ArrayLike<number> | undefined)[]) =>
    shown.flatMap(({ line, indices }) =>
      pick(line).flatMap((values) => (values ? indices.map((i) => values[i]) : [])),
    );
  const { left, right, top, bottom } = PLOT;
  const x = scaleOf(
    valuesOf((line) => [line.x]),
    logX,
    left,
    right,
    8,
  );
  const heights = valuesOf((line) => [line.y, line.low, line.high]).filter((value) => !logY || value > 0);
  const y = scaleOf(heights, logY, bottom, top, 9);
  const rule = (x1: number, y1: number, x2: number, y2: number) =>
    element('line', { x1, y1, x2, y2, stroke: GRID });
  const centred = { 'text-anchor': 'middle' };
  const key = legend(lines.filter(({ unlisted }) => !unlisted));
  const content = [
    text(title, left, 22, { fill: INK, 'font-size': 14, 'font-weight': 600 }),
    ...x.ticks.map(
      (tick, i) =>
        rule(x.at(tick), top, x.at(tick), bottom) +
        text(formatTicks(x.ticks)[i], x.at(tick), bottom + 16, centred),
    ),
    ...y.ticks.map(
      (tick, i) =>
        rule(left, y.at(tick), right, y.at(tick)) +
        text(formatTicks(y.ticks)[i], left - 6, y.at(tick) + 4, { 'text-anchor': 'end' }),
    ),
    element('path', { d: `M${left} ${top}V${bottom}H${right}`, fill: 'none', stroke: MUTED }),
    text(xLabel, (left + right) / 2, bottom + 35, centred),
    text(yLabel, -(top + bottom) / 2, 16, { ...centred, transform: 'rotate(-90)' }),
    ...shown.map(({ line, indices }) => {
      const at = (values: ArrayLike<number>, i: number): Place => [x.at(line.x[i]), y.at(values[i])];
      const { low, high } = line;
      const bars =
        low && high
          ? indices.filter((i) => !logY || low[i] > 0).map((i): [Place, Place] => [at(low, i), at(high, i)])
          : [];
      return element(
        'g',
        {},
        element('title', {}, escaped(line.label)) +
          marks(
            line,
            indices.map((i) => at(line.y, i)),
            bars,
          ),
      );
    }),
    ...key.content,
  ];
  return { content, bottom: key.bottom };
}

/** Two to a row. */
export function figureSvg(figures: Figure[]): string {
  const panels = figures.map(panel);
  const rowHeight = Math.max(...panels.map(({ bottom }) => bottom));
  const [width, height] = [WIDTH * Math.min(2, panels.length), rowHeight * Math.ceil(panels.length / 2)];
  const placed = panels.map(({ content }, i) =>
    element(
      'g',
      { transform: `translate(${WIDTH * (i % 2)} ${rowHeight * (i >> 1)})` },
      `\n${content.join('\n')}\n`,
    ),
  );
  return svgDocument(width, height, placed);
}

export function svgDocument(width: number, height: number, content: string[]): string {
  const font = { 'font-family': 'Inter, Helvetica, Arial, sans-serif', 'font-size': 12 };
  const root = {
    xmlns: 'http://www.w3.org/2000/svg',
    width,
    height,
    viewBox: `0 0 ${width} ${height}`,
    ...font,
  };
  return (
    element('svg', root, `\n${[element('rect', { width, height, fill: '#fff' }), ...content].join('\n')}\n`) +
    '\n'
  );
}
