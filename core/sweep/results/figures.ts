/** A sweep's charts: its plan, its loss curves, and its final losses. */
import { groups, min, range } from 'd3-array';
import type { Figure, Line } from '../../charts/figure.ts';
import { scalingFigure, type XAxis, type Series } from '../../scaling/figure.ts';
import type { Law } from '../../scaling/law.ts';
import { formatInteger } from '../../system/units.ts';
import { learningRateAt } from '../../train/settings/schedule.ts';
import type { Settings } from '../../train/settings/settings.ts';
import type { BranchPoint } from '../design/budgets.ts';
import {
  lossCurves,
  type BranchingCurves,
  type CurvePair,
  type DrawnPoints,
  type TrunkCurves,
} from './curves.ts';
import type { LoggedCurves } from './logged-curves.ts';
import { capitalised } from './place-text.ts';
import type { SweepReport } from './report.ts';
import { bestGroups, branchesByRecipe, seedGroups, type SeedGroup } from './summary.ts';

const DECAY_POINTS = 24;
/** A longer legend would be larger than its chart. */
const MOST_LISTED = 16;
/** More marks than this would hide a branch's line. */
const MOST_MARKED = 40;

/** Those of Anneal's trainer, or one series of an external trainer's. */
export type SweepCurves = TrunkCurves[] | LoggedCurves;

/** The rate along the trunk and down each branch. `warmup` is in the sweep's unit here, as is the part that a checkpoint has `passed`. */
export function planFigure(branches: BranchPoint[], settings: Settings, warmup: number, passed = 0): Figure {
  const { lr: peak, minLr: floor, decayType: shape, unit } = settings;
  const end = (branches.at(-1) as BranchPoint).branch;
  const left = warmup - passed;
  const rise =
    left > 0 && left < end
      ? { x: [0, left, end], y: [(peak * passed) / warmup, peak, peak] }
      : { x: [0, end], y: [peak, peak] };
  const decays = branches.map(({ budget, branch, decay }, colour): Line => {
    // Closer together at the start, where a square root falls fastest.
    const x = range(DECAY_POINTS + 1).map((i) => branch + decay * (i / DECAY_POINTS) ** 2);
    const schedule = {
      startStep: 0,
      totalSteps: budget,
      warmupStart: 0,
      warmup: 0,
      decayStart: branch,
      shape,
      peak,
      floor,
    };
    const y = x.map((at) => learningRateAt(schedule, at));
    return { label: formatInteger(budget), colour, unlisted: branches.length > 8, x, y };
  });
  const lines: Line[] = [{ label: 'Trunk', colour: 'ink', ...rise }, ...decays];
  return { title: 'Trunk and branches', xLabel: capitalised(unit), yLabel: 'Learning rate', lines };
}

export interface CurveView {
  /** All of them if absent. */
  trunk?: string;
  /** The first steps are far above the rest, and would flatten the branches. */
  fromStart: boolean;
}

function branchingLines(curves: BranchingCurves[], { trunk, fromStart }: CurveView): Line[] {
  const shown = curves.filter((each) => !trunk || each.trunk === trunk);
  const firstBranch = min(shown.flatMap(({ branches }) => branches.map(({ start }) => start)));
  const from = fromStart ? 0 : 0.5 * (firstBranch ?? 0);
  const place = ({ x, y, eachPoint }: DrawnPoints) => {
    const first = Math.max(
      0,
      x.findIndex((at) => at >= from),
    );
    return { x: x.slice(first), y: y.slice(first), eachPoint };
  };
  const ofBranch = ({ curve }: BranchingCurves['branches'][0]) => ({
    sparse: curve.x.length <= MOST_MARKED,
    ...place(curve),
  });
  const alone = shown.length === 1;
  const variantOf = ({ labels }: BranchingCurves['branches'][0]) => labels.join(', ');
  const variants = groups(
    shown.flatMap(({ branches }) => branches),
    variantOf,
  );
  // Where a trunk's decays differ, they are what the colours must tell apart.
  const byVariant = !alone && shown.some(({ branches }) => new Set(branches.map(variantOf)).size > 1);
  const variantLines = (): Line[] => [
    ...shown.map(({ trunk: name, stable }, i): Line => ({
      label: i > 0 ? name : 'Trunks',
      colour: 'ink',
      unlisted: i > 0,
      ...place(stable),
    })),
    ...variants.flatMap(([name, own], colour) =>
      own.map((branch, i) => ({
        label: i > 0 ? branch.tag : name,
        colour,
        unlisted: i > 0,
        ...ofBranch(branch),
      })),
    ),
  ];
  const trunkLines = (each: BranchingCurves): Line[] => {
    const colour = curves.indexOf(each);
    return [
      { label: alone ? 'Trunk' : each.trunk, colour: alone ? 'ink' : colour, ...place(each.stable) },
      ...each.branches.map((branch, i): Line => {
        const style = alone
          ? { label: [`Budget ${formatInteger(branch.budget)}`, ...branch.labels].join(', '), colour: i }
          : { label: branch.tag, colour, unlisted: true };
        return { ...style, ...ofBranch(branch) };
      }),
    ];
  };
  const lines = byVariant ? variantLines() : shown.flatMap(trunkLines);
  const isCrowded = lines.filter(({ unlisted }) => !unlisted).length > 2 * MOST_LISTED;
  return isCrowded ? lines.map((line) => ({ ...line, unlisted: true })) : lines;
}

export function curvesFigure(curves: TrunkCurves[], loss: keyof CurvePair, view: CurveView): Figure {
  const title = `${capitalised(loss)} loss of trunks and branches`;
  const lines = branchingLines(lossCurves(curves, loss), view);
  return { title, xLabel: 'Step', yLabel: 'Loss (nats/token)', lines };
}

export function loggedFigure({ name, xLabel, trunks }: LoggedCurves, view: CurveView): Figure {
  return { title: `Trunks and branches: ${name}`, xLabel, yLabel: name, lines: branchingLines(trunks, view) };
}

/** Where there are too many to tell apart, each recipe's best at each size and budget. */
function drawnGroups(report: SweepReport): SeedGroup[] {
  const all = seedGroups(report.branches);
  if (new Set(all.map(({ label }) => label)).size <= MOST_LISTED) return all;
  return branchesByRecipe(report).flatMap(({ name, branches }) =>
    bestGroups(branches, report).map((group) => ({
      ...group,
      label: [group.first.setting, name, 'best values'].filter(Boolean).join(', '),
    })),
  );
}

/** Null where nothing can be drawn against that. Without tokens, the first chart is against the budget. */
export function finalLossFigure(report: SweepReport, law: Law | null, against: XAxis): Figure | null {
  const all = drawnGroups(report);
  const counted = all.every(({ first }) => first.tokens);
  if (all.length === 0 || (against === 'flops' && !(counted && all.every(({ first }) => first.params))))
    return null;
  const series = groups(all, ({ label }) => label).map(([label, own], colour): Series => ({
    label,
    colour,
    eachPoint: own.some(({ spread }) => spread !== null) ? 'the mean over seeds' : undefined,
    points: own.map(({ first, mean, spread }) => ({
      params: first.params ?? 1,
      tokens: counted ? (first.tokens as number) : first.budget,
      loss: mean,
      ...(spread !== null && { low: mean - spread, high: mean + spread }),
    })),
  }));
  // The law is the control's, and describes no other recipe's points.
  const { branches: ofLaw } = branchesByRecipe(report)[0];
  const isOfLaw = ({ label }: Series) =>
    all.some((each) => each.label === label && ofLaw.includes(each.first));
  const fitted = series.filter(isOfLaw);
  const figure = scalingFigure(fitted, counted && fitted.length > 0 ? law : null, against);
  figure.lines.push(
    ...scalingFigure(
      series.filter((each) => !isOfLaw(each)),
      null,
      against,
    ).lines,
  );
  const { unit } = report.record.settings;
  return counted ? figure : { ...figure, title: `Final loss against ${unit}`, xLabel: capitalised(unit) };
}

export const finalFigures = (report: SweepReport, law: Law | null): Figure[] =>
  (['tokens', 'flops'] as const).flatMap((against) => finalLossFigure(report, law, against) ?? []);

export function curveFigures(curves: SweepCurves): Figure[] {
  const view = { fromStart: false };
  const figures = Array.isArray(curves)
    ? (['training', 'validation'] as const).map((loss) => curvesFigure(curves, loss, view))
    : [loggedFigure(curves, view)];
  return figures.filter(({ lines }) => lines.some(({ x }) => x.length > 0));
}
