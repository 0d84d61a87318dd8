/** A chart as CSV and as a picture. */
import type uPlot from 'uplot';
import {
  entryKey,
  legendLines,
  paletteColour,
  type Figure,
  type Line,
  type Palette,
} from '../../../core/charts/figure.ts';
import { toCsv } from '../../../core/formats/tables/csv-export.ts';
import { token } from './axes.ts';

export function figureCsv({ lines, xLabel, yLabel, categories }: Figure): string {
  const [isSummarized, hasBars] = [lines.some(({ eachPoint }) => eachPoint), lines.some(({ low }) => low)];
  const finite = (value?: number) => (Number.isFinite(value) ? value : null);
  const withRaw = new Set(lines.filter(({ isFaint }) => isFaint).map(entryKey));
  const nameOf = (line: Line) =>
    !line.isFaint && withRaw.has(entryKey(line)) ? `${line.label} (smoothed)` : line.label;
  return toCsv(
    ['line', xLabel, yLabel, ...(isSummarized ? ['each point is'] : []), ...(hasBars ? ['low', 'high'] : [])],
    lines.flatMap((line) => {
      const { x, y, low, high, eachPoint = 'one value' } = line;
      return Array.from(x, (value, i) => [
        nameOf(line),
        categories?.[Math.round(value)] ?? value,
        y[i],
        ...(isSummarized ? [eachPoint] : []),
        ...(hasBars ? [finite(low?.[i]), finite(high?.[i])] : []),
      ]);
    }),
  );
}

/** The plot on its panel's colour, with the legend drawn below it. */
export function plotImage(plot: uPlot, lines: Line[], palette: Palette): Promise<Blob | null> {
  const source = plot.ctx.canvas;
  const canvas = document.createElement('canvas');
  const context = canvas.getContext('2d') as CanvasRenderingContext2D;
  const font = `${12 * devicePixelRatio}px ${token('--font')}`;
  const lineHeight = 18 * devicePixelRatio;
  const { left } = plot.bbox;
  context.font = font;
  let [x, y] = [left, source.height + 0.8 * lineHeight];
  const entries = legendLines(lines).map(({ label, colour }) => {
    const { width } = context.measureText(`— ${label}`);
    if (x > left && x + width > source.width) [x, y] = [left, y + lineHeight];
    const entry = { label, colour, x, y };
    x += width + lineHeight;
    return entry;
  });
  Object.assign(canvas, { width: source.width, height: y + 0.7 * lineHeight });
  context.fillStyle = palette.paper;
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(source, 0, 0);
  context.font = font;
  for (const { label, colour, x, y } of entries) {
    context.fillStyle = paletteColour(colour, palette);
    context.fillText(`— ${label}`, x, y, source.width - x);
  }
  return new Promise((resolve) => canvas.toBlob(resolve));
}
