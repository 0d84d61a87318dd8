/** Each variant against the control, where size, budget and all other varied values are the same. */
import { deviation, group, mean, sort } from 'd3-array';
import type { Value, Values } from '../design/schema.ts';
import {
  factorsOf,
  isControlIn,
  isSizeKey,
  keysSetBy,
  levelOf,
  levelsKey,
  levelsOf,
  sameValue,
  sizeBesides,
  type Factor,
} from './factors.ts';
import {
  FINAL_LOSS,
  isLoss,
  lackOf,
  measuredAt,
  measuresOf,
  readMeasure,
  standardError,
  type Lack,
  type Measure,
} from './measures.ts';
import { judge, type Difference } from './paired.ts';
import type { BranchRow, SweepReport } from './report.ts';
import { seedSets } from './summary.ts';

/** One measure of the branches that differ only in their seed. */
export interface Result {
  measure: Measure;
  /** Null until a seed has finished. */
  mean: number | null;
  spread: number | null;
  seeds: number;
  /** How many seeds have diverged. They are not among `seeds`. */
  diverged: number;
  /** Where no seed has a value, why those that have not diverged lack one. */
  lack: Lack | null;
  /** Null for the control, and where no seed has finished on both sides. */
  difference: Difference | null;
}

export interface Arm {
  level: Value;
  branches: BranchRow[];
  /** One for each of the sweep's measures, with the final loss first. */
  results: Result[];
}

export interface Comparison {
  key: string;
  /** The control's. A recipe may have a size of its own. */
  setting: string;
  budget: number;
  /** The values of the other varied keys. */
  others: Values;
  control: Arm;
  variants: Arm[];
}

export function pairedDifference(
  own: BranchRow[],
  control: BranchRow[],
  measure: Measure,
): Difference | null {
  const baselines = new Map(control.map((branch) => [branch.seed, readMeasure(branch, measure)]));
  const differences = own.flatMap((branch) => {
    const [value, baseline] = [readMeasure(branch, measure), baselines.get(branch.seed) ?? null];
    return value === null || baseline === null ? [] : value - baseline;
  });
  const resolution = mean([...own, ...control], (branch) => standardError(branch, measure));
  return judge(differences, isLoss(measure), resolution);
}

function resultOf(branches: BranchRow[], measure: Measure, control?: BranchRow[]): Result {
  const values = branches.flatMap((branch) => readMeasure(branch, measure) ?? []);
  return {
    measure,
    mean: mean(values) ?? null,
    spread: deviation(values) ?? null,
    seeds: values.length,
    diverged: branches.filter((branch) => measuredAt(branch, measure.stage)?.diverged).length,
    lack: values.length === 0 ? lackOf(branches, measure) : null,
    difference: control ? pairedDifference(branches, control, measure) : null,
  };
}

function compareFactor(report: SweepReport, { key, levels, isNumber }: Factor, all: Factor[]): Comparison[] {
  const [sets, measures] = [seedSets(report.branches), measuresOf(report.branches)];
  const setsAt = (level: Value) => sets.filter(([first]) => sameValue(levelOf(first, key), level));
  const others = all.map((factor) => factor.key).filter((other) => other !== key && !isSizeKey(other));
  const [baseline, ...rest] = levels;
  const placeBut = (free: string[]) => {
    const held = others.filter((other) => !free.includes(other));
    return ([first]: BranchRow[]) =>
      [free.includes('size') ? '' : sizeBesides(first, key), first.budget, levelsKey(first, held)].join();
  };
  const exactly = placeBut([]);
  const controlPlaces = new Set(setsAt(baseline).map(exactly));
  const finders = (isNumber ? sort(rest, Number) : rest).map((level) => {
    // A recipe's own rate or size has no equal among the control's, unless a list has taken its place.
    const loosely = placeBut([level, baseline].flatMap((each) => keysSetBy(report, key, each)));
    const matched = group(setsAt(level), exactly);
    const unmatched = group(
      setsAt(level).filter((set) => !controlPlaces.has(exactly(set))),
      loosely,
    );
    return (control: BranchRow[]) =>
      (matched.get(exactly(control)) ?? unmatched.get(loosely(control)) ?? []).map((own) => ({ level, own }));
  });
  const arm = (level: Value, branches: BranchRow[], control?: BranchRow[]): Arm => ({
    ...{ level, branches },
    results: measures.map((measure) => resultOf(branches, measure, control)),
  });
  return setsAt(baseline).flatMap((control) => {
    const variants = finders
      .flatMap((find) => find(control))
      .map(({ level, own }) => arm(level, own, control));
    const [first] = control;
    const place = { setting: first.setting, budget: first.budget, others: levelsOf(first, others) };
    return variants.length > 0 ? { key, ...place, control: arm(baseline, control), variants } : [];
  });
}

export function comparisonsOf(report: SweepReport): Comparison[] {
  const factors = factorsOf(report);
  return factors.flatMap((factor) => compareFactor(report, factor, factors));
}

const hasResult = ({ results: [loss] }: Arm) => loss.seeds + loss.diverged > 0;
export const hasResults = ({ control, variants }: Comparison): boolean =>
  hasResult(control) && variants.some(hasResult);

/** For sorting. An external trainer may not count its parameters. */
export function sizeOrder({ params, setting }: BranchRow): number {
  const [hidden, depth] = setting.split('-').map(Number);
  return params ?? 12 * depth * hidden ** 2;
}

/**
 * Of one key's comparisons, the one that answers the question: that of the largest size and budget that has results,
 * with other choices at their controls, and other numbers where the control did best.
 */
export function mainComparison(comparisons: Comparison[], factors: Factor[]): Comparison | undefined {
  const choices = factors.filter(({ isNumber }) => !isNumber);
  const first = ({ control }: Comparison) => control.branches[0];
  return sort(
    comparisons.filter(hasResults),
    ({ variants }) => Number(variants.every(({ results }) => !results[0].difference)),
    (each) => Number(!isControlIn(first(each), choices)),
    (each) => -sizeOrder(first(each)),
    ({ budget }) => -budget,
    ({ control }) => mean(control.branches, (branch) => readMeasure(branch, FINAL_LOSS)) ?? Infinity,
  ).at(0);
}
