/** Draws a chart's lines, bands and error bars on a canvas that lies like the plot's. */
import type uPlot from 'uplot';
import {
  BAND_EDGE_OPACITY,
  BAND_OPACITY,
  bandOutline,
  FAINT_OPACITY,
  hasPlace,
  paletteColour,
  spacedOut,
  splitAtGaps,
  type Figure,
  type Line,
  type Palette,
} from '../../../core/charts/figure.ts';
import type { Placing } from '../../../core/charts/view.ts';

/** Past this many points, lines are one pixel wide, which a canvas strokes many times faster. */
const MANY_POINTS = 20_000;

/** In the canvas's pixels, or else in those of the page, from the corner of the plot's area. */
export const placing = (plot: uPlot, isOnCanvas: boolean): Placing => ({
  x: (value) => plot.valToPos(value, 'x', isOnCanvas),
  y: (value) => plot.valToPos(value, 'y', isOnCanvas),
});

export function drawLines(
  context: CanvasRenderingContext2D,
  plot: uPlot,
  { lines, logX, logY }: Figure,
  palette: Palette,
  weight = 1,
): void {
  const { left, top, width, height } = plot.bbox;
  const place = placing(plot, true);
  const pixel = devicePixelRatio;
  const isDense = lines.reduce((sum, { x }) => sum + x.length, 0) > MANY_POINTS;
  const split = lines
    .map((line) => ({ line, ...splitAtGaps(line, logX, logY) }))
    .sort((a, b) => Number(!a.line.isFaint) - Number(!b.line.isFaint));

  function begin({ colour }: Line, opacity: number): void {
    context.strokeStyle = context.fillStyle = paletteColour(colour, palette);
    context.globalAlpha = opacity;
    context.setLineDash([]);
    context.beginPath();
  }

  function segment(x1: number, y1: number, x2: number, y2: number): void {
    context.moveTo(x1, y1);
    context.lineTo(x2, y2);
  }

  context.save();
  context.beginPath();
  // A mark at the edge is drawn whole.
  context.rect(left - 4 * pixel, top - 4 * pixel, width + 8 * pixel, height + 8 * pixel);
  context.clip();
  context.lineJoin = 'bevel';
  for (const { line, stretches } of split)
    for (const stretch of line.isBand ? stretches : []) {
      begin(line, BAND_OPACITY);
      for (const [x, y] of bandOutline(line, stretch, logY)) context.lineTo(place.x(x), place.y(y));
      context.fill();
      // Without an edge, a spike of one step would be too thin to see.
      context.globalAlpha = BAND_EDGE_OPACITY;
      context.lineWidth = pixel;
      context.stroke();
    }
  for (const { line, stretches, gaps } of split) {
    const { x, y, low, high, look, sparse, isFaint } = line;
    const opacity = isFaint ? FAINT_OPACITY : 1;
    begin(line, opacity);
    context.lineWidth = isDense || isFaint ? 1 : weight * pixel * (sparse ? 1.75 : 1.25);
    if (look === 'dashed') context.setLineDash([6 * pixel, 5 * pixel]);
    for (const stretch of look === 'points' ? [] : stretches) {
      context.moveTo(place.x(x[stretch[0]]), place.y(y[stretch[0]]));
      for (const i of stretch) context.lineTo(place.x(x[i]), place.y(y[i]));
    }
    context.stroke();

    begin(line, opacity);
    const radius = pixel * (look === 'points' && !sparse ? 3.5 : 2.5);
    for (const i of stretches.filter(({ length }) => sparse || look === 'points' || length === 1).flat()) {
      context.moveTo(place.x(x[i]) + radius, place.y(y[i]));
      context.arc(place.x(x[i]), place.y(y[i]), radius, 0, 2 * Math.PI);
    }
    context.fill();

    begin(line, 1);
    context.lineWidth = pixel;
    if (low && high && !line.isBand)
      for (const i of stretches.flat())
        if (hasPlace(low[i], logY) && hasPlace(high[i], logY))
          segment(place.x(x[i]), place.y(low[i]), place.x(x[i]), place.y(high[i]));
    const arm = 3 * pixel;
    for (const across of spacedOut(
      gaps.map((i) => place.x(x[i])),
      8 * pixel,
    )) {
      segment(across - arm, top - arm, across + arm, top + arm);
      segment(across + arm, top - arm, across - arm, top + arm);
    }
    context.stroke();
  }
  context.restore();
}
