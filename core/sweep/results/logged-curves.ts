/**
 * Puts one series of an external trainer's trunks and branches on one axis. Its steps need not be the budgets' unit,
 * and a branch may count on from its checkpoint, count from 0, or repeat the trunk's history.
 */
import { bisectLeft, bisectRight, max, median } from 'd3-array';
import { drawCurve, type Samples } from '../../metrics/thin.ts';
import type { BranchingCurves, DrawnPoints } from './curves.ts';
import { capitalised } from './place-text.ts';

const TRUNK_POINTS = 600;
const BRANCH_POINTS = 120;

export interface JobLog {
  /** The part of the budget that the job trains, in the sweep's unit. */
  from: number;
  to: number;
  isDone: boolean;
  /** The series that is drawn, by step. */
  points: Samples;
  /** Over all its series. */
  steps: { first: number; last: number } | null;
  /** Whether its files are those of the trunk's other jobs too. */
  isShared?: boolean;
}

export interface TrunkLogs {
  trunk: string;
  /** By their ends. */
  jobs: JobLog[];
  branches: (Omit<BranchingCurves['branches'][0], 'curve' | 'start'> & { log: JobLog })[];
}

export interface PlacedCurves {
  trunks: BranchingCurves[];
  xLabel: string;
  /** Says what is estimated about the axis. */
  note: string | null;
}

export interface LoggedCurves extends PlacedCurves {
  /** The series that any trunk or branch has, and the one that is drawn. */
  names: string[];
  name: string;
}

const part = ({ x, y }: Samples, first: number): Samples => ({ x: x.subarray(first), y: y.subarray(first) });

function joined(a: Samples, b: Samples): Samples {
  const both = (key: keyof Samples) => {
    const all = new Float64Array(a[key].length + b[key].length);
    all.set(a[key]);
    all.set(b[key], a[key].length);
    return all;
  };
  return { x: both('x'), y: both('y') };
}

/** The trainer's steps in one unit of the budgets. Null until a job's end has told. */
function stepsPerUnit({ jobs, branches }: TrunkLogs, unit: string): number | null {
  const ofTrunk = () => {
    const [first, last] = [jobs.at(0), jobs.at(-1)];
    if (first?.isDone && first.steps && !first.isShared) return first.steps.last / first.to;
    return last?.steps && jobs.every(({ isDone }) => isDone) ? last.steps.last / last.to : undefined;
  };
  const ofBranch = ({ log: { steps, isDone, from, to } }: TrunkLogs['branches'][0]) => {
    if (!steps || !isDone) return undefined;
    const countsOn = steps.first / steps.last >= from / to / 2;
    return steps.last / (countsOn ? to : to - from);
  };
  const measured = ofTrunk();
  // A last step is often logged a little early, or counted from 0.
  if (unit === 'steps' && !(measured && (measured > 3 || measured < 1 / 3))) return 1;
  return measured || median(branches, ofBranch) || null;
}

/** What the job has added to `before`, on the trunk's steps. */
function placed({ points, steps, isDone, from, to }: JobLog, before: Samples, rate: number | null) {
  const start = rate === null ? Infinity : from * rate;
  const isRepeated = (at: number) => {
    const there = bisectLeft(before.x, points.x[at]);
    return before.x[there] === points.x[at] && Object.is(before.y[there], points.y[at]);
  };
  let repeated = 0;
  while (repeated < points.x.length && points.x[repeated] <= start && isRepeated(repeated)) repeated++;
  if (rate === null || !steps || from === 0) return { own: part(points, repeated), isMoved: false };

  // It ends near the length of its decay or near its budget. This lies between the two, even if the rate is well off.
  const between = rate * Math.sqrt((to - from) * to);
  const countsOn = steps.last > between || (!isDone && steps.first >= start - 1);
  if (countsOn) {
    const hasHistory = steps.first < start / 2;
    return { own: part(points, hasHistory ? bisectRight(points.x, start) : repeated), isMoved: false };
  }
  return { own: { x: points.x.map((step) => step + Math.round(start)), y: points.y }, isMoved: true };
}

function drawn(points: Samples, most: number): DrawnPoints {
  const { x, y, eachPoint } = drawCurve(points, { points: most });
  return { x: [...x], y: [...y], eachPoint };
}

const NO_POINTS: Samples = { x: new Float64Array(), y: new Float64Array() };

function trunkCurves(logs: TrunkLogs, rate: number | null) {
  let stable = NO_POINTS;
  for (const job of logs.jobs) {
    const own = job.isShared ? job.points : placed(job, stable, rate).own;
    stable = joined(stable, part(own, bisectRight(own.x, stable.x.at(-1) ?? -Infinity)));
  }
  let isAnyMoved = false;
  const branches = logs.branches.flatMap(({ log, ...branch }) => {
    const { own, isMoved } = placed(log, stable, rate);
    if (own.x.length === 0) return [];
    isAnyMoved ||= isMoved;
    const start = rate === null ? own.x[0] : log.from * rate;
    const slack = Math.max(1, ((rate ?? 0) * (log.to - log.from)) / 10);
    const at = Math.min(bisectRight(stable.x, start + 0.5), bisectLeft(stable.x, own.x[0])) - 1;
    const fork = { x: stable.x.subarray(at, at + 1), y: stable.y.subarray(at, at + 1) };
    const curve = at >= 0 && start - stable.x[at] <= slack ? joined(fork, own) : own;
    return { ...branch, start, curve: drawn(curve, BRANCH_POINTS) };
  });
  return { curves: { trunk: logs.trunk, stable: drawn(stable, TRUNK_POINTS), branches }, isAnyMoved };
}

/** On the steps that the trainer logs. */
export function onLoggedSteps(trunks: TrunkLogs[], unit: string): PlacedCurves {
  const rates = trunks.map((trunk) => stepsPerUnit(trunk, unit));
  const all = trunks.map((trunk, at) => trunkCurves(trunk, rates[at]));
  const isUnit = unit === 'steps' && rates.every((rate) => rate === 1);
  const isUnplaced = all.some(({ curves }, at) => rates[at] === null && curves.branches.length > 0);
  const moved = `Branches that count their steps from 0 are drawn from their branch points${isUnit ? '' : ', whose steps are estimated from where the jobs ended'}.`;
  return {
    trunks: all.map(({ curves }) => curves),
    xLabel: isUnit ? 'Step' : 'Step, as the trainer counts',
    note: isUnplaced
      ? 'Until a job has ended, branches are drawn at the steps that they log.'
      : all.some(({ isAnyMoved }) => isAnyMoved)
        ? moved
        : null,
  };
}

/** For values without steps, whose x counts them from 1. A job's are spread evenly over its part of the budget. */
export function spreadOverBudgets(trunks: TrunkLogs[], unit: string): PlacedCurves {
  const logs = trunks.flatMap(({ jobs, branches }) => [...jobs, ...branches.map(({ log }) => log)]);
  const rateOf = ({ points, from, to }: JobLog) => points.x.length / (to - from);
  const usual = max(logs, (log) => (log.isDone ? rateOf(log) : 0));
  function spread(log: JobLog): JobLog {
    const rate = log.isDone ? rateOf(log) : Math.max(usual ?? 0, rateOf(log));
    const x = usual ? log.points.x.map((count) => log.from + count / rate) : log.points.x;
    return { ...log, points: { ...log.points, x }, steps: null };
  }
  const curves = trunks.map(({ trunk, jobs, branches }) => {
    const own = branches.map((branch) => ({ ...branch, log: spread(branch.log) }));
    return trunkCurves({ trunk, jobs: jobs.map(spread), branches: own }, usual ? 1 : null).curves;
  });
  const remedy = 'A group (?<step>\\d+) in the pattern, or {step} in a template, gives them their steps.';
  return usual
    ? {
        trunks: curves,
        xLabel: `${capitalised(unit)}, estimated`,
        note: `Each job’s matches are spread evenly over its ${unit}. ${remedy}`,
      }
    : {
        trunks: curves,
        xLabel: 'Match of the pattern',
        note: `Until a job has ended, the matches are only counted. ${remedy}`,
      };
}
