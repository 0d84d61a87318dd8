/** Turns the curves of many runs, or the bands of their groups, into a chart's lines. */
import type { Line } from '../../../core/charts/figure.ts';
import type { Band, DrawnCurve } from '../../../core/metrics/queries.ts';
import { curveLines } from '../../components/series/curve-lines.ts';
import { TRAINING_LOSSES, VALIDATION_LOSSES } from './columns.ts';

/** Past this many runs, marked points and raw values behind the smoothed ones would hide the curves. */
const FEW_RUNS = 12;

/** What one line, or one band, stands for. */
export interface Subject<Run> {
  label: string;
  colour: number;
  runs: Run[];
}

/** The more lines share a chart, the less of each can be seen. Powers of two, so that one more tick seldom changes it. */
export const pointsFor = (lines: number): number => (lines <= FEW_RUNS ? 1024 : lines <= 50 ? 512 : 256);

export function subjectLines(
  { label, colour }: Subject<unknown>,
  drawn: DrawnCurve | Band,
  among: number,
): Line[] {
  if (drawn.x.length === 0) return [];
  if ('mean' in drawn) {
    const { x, mean: y, low, high } = drawn;
    const eachPoint = 'the mean of a group’s runs';
    return [{ label, colour, x, y, low, high, isBand: true, sparse: x.length === 1, eachPoint }];
  }
  const lines = curveLines(drawn, label, colour);
  return among <= FEW_RUNS
    ? lines
    : lines.slice(-1).map((line) => ({ ...line, sparse: line.x.length === 1 }));
}

export const LOSSES = [...VALIDATION_LOSSES, ...TRAINING_LOSSES];

/** What is charted until the user chooses: the loss that most of the runs have, the validation's if it can be. */
export function defaultSeries(
  finals: { has: (name: string) => boolean }[],
  names: string[],
): string | undefined {
  const counts = LOSSES.map((name) => finals.filter((each) => each.has(name)).length);
  const most = Math.max(...counts);
  if (most > 0) return LOSSES[counts.indexOf(most)];
  return (
    names.find((name) => /loss/i.test(name)) ?? names.find((name) => !name.startsWith('gpu/')) ?? names.at(0)
  );
}
