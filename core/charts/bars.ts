/** Draws a ranking as horizontal bars. */
import { formatValue } from '../system/units.ts';
import { colourOf, element, heading, INK, svgDocument, text } from './svg.ts';

export interface Bar {
  label: string;
  colour: number;
  value: number;
  /** The ends of its whisker. */
  low: number;
  high: number;
  remark: string;
}

export interface Ranking {
  title: string;
  subtitle: string;
  bars: Bar[];
}

/** Maps a value to its fraction of the width. Zero is always in view. */
export function barScale(bars: Bar[]): (value: number) => number {
  const least = Math.min(0, ...bars.map(({ low }) => low));
  const most = Math.max(0, ...bars.map(({ high }) => high));
  return (value) => (value - least) / (most - least || 1);
}

const [ROW, TOP, TRACK, CHARACTER] = [26, 58, 360, 6.6];

export function rankingSvg({ title, subtitle, bars }: Ranking): string {
  const widthOf = (texts: string[]) => 28 + CHARACTER * Math.max(0, ...texts.map(({ length }) => length));
  const left = widthOf(bars.map(({ label }) => label));
  const figures = bars.map(({ value, remark }) => `${formatValue(value)}  ${remark}`);
  const scale = barScale(bars);
  const at = (value: number) => left + TRACK * scale(value);
  const rows = bars.map(({ label, colour, value, low, high }, index) => {
    const y = TOP + ROW * index;
    const bar = { x: Math.min(at(0), at(value)), y, width: Math.abs(at(value) - at(0)), height: 18 };
    return [
      text(label, left - 10, y + 13, { 'text-anchor': 'end', fill: INK }),
      element('rect', { ...bar, fill: colourOf(colour) }),
      element('line', { x1: at(low), x2: at(high), y1: y + 9, y2: y + 9, stroke: INK }),
      text(figures[index], left + TRACK + 10, y + 13),
    ].join('');
  });
  const width = Math.max(left + TRACK + widthOf(figures), widthOf([subtitle]));
  const content = [heading(title, 16), text(subtitle, 16, 40), ...rows];
  return svgDocument(width, TOP + ROW * bars.length + 8, content);
}
