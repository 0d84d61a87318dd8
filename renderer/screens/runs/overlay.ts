/** Turns the curves of many runs, or the bands of their groups, into a chart's lines. */
import { greatest } from 'd3-array';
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

/** A subject with those of its runs that have the series. */
export interface Charted<Run> extends Subject<Run> {
  series: string;
}

/**
 * Trainers have different names for their losses, so a run without `val_loss` is charted by its `eval/loss`. A run of
 * which it is not yet known what it `has` is neither charted nor lacking.
 */
export function chartedOn<Run>(
  name: string,
  subjects: Subject<Run>[],
  has: (run: Run, series: string) => boolean | undefined,
): { charted: Charted<Run>[]; lacking: Run[] } {
  const names = [name, ...([VALIDATION_LOSSES, TRAINING_LOSSES].find((alike) => alike.includes(name)) ?? [])];
  const lacking: Run[] = [];
  const charted = subjects.flatMap((subject) => {
    const series = names.find((each) => subject.runs.some((run) => has(run, each))) ?? name;
    lacking.push(...subject.runs.filter((run) => has(run, series) === false));
    const runs = subject.runs.filter((run) => has(run, series));
    return runs.length > 0 ? { ...subject, runs, series } : [];
  });
  return { charted, lacking };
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
  const having = (alike: string[]) => finals.filter((each) => alike.some((name) => each.has(name))).length;
  const kind = greatest([VALIDATION_LOSSES, TRAINING_LOSSES], having) ?? [];
  if (having(kind) > 0) return greatest(kind, (name) => having([name]));
  return (
    names.find((name) => /loss/i.test(name)) ?? names.find((name) => !name.startsWith('gpu/')) ?? names.at(0)
  );
}
