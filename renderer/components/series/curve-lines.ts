/** Turns a fetched curve into a chart's lines. */
import type { Line } from '../../../core/charts/figure.ts';
import type { DrawnCurve } from '../../../core/metrics/queries.ts';

/** With no more points than this, each is marked. */
export const FEW_POINTS = 30;

/** One line; or, with smoothing, the logged values faintly and their moving average over them. */
export function curveLines(
  { x, y, smoothed, eachPoint }: DrawnCurve,
  label: string,
  colour: Line['colour'],
): Line[] {
  const logged = { label, colour, x, y, eachPoint, sparse: x.length <= FEW_POINTS };
  if (!smoothed) return [logged];
  return [
    { ...logged, isFaint: true },
    { label, colour, x, y: smoothed, eachPoint: 'a moving average' },
  ];
}
