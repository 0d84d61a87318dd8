/** What a sweep's finished branches add up to: means over seeds, and the points of each recipe's law. */
import { deviation, groups, least, mean, sort } from 'd3-array';
import { flopsOf, type Point } from '../../scaling/law.ts';
import { formatList, plural } from '../../system/units.ts';
import type { Decay, Values } from '../design/schema.ts';
import {
  describeLevels,
  factorsOf,
  isSizeKey,
  levelsKey,
  levelsOf,
  rankIn,
  variedKeys,
  VARIANT,
} from './factors.ts';
import { FINAL_LOSS, readMeasure } from './measures.ts';
import type { BranchRow, JobView, SweepReport } from './report.ts';

export function allJobs({ trunks, branches }: Pick<SweepReport, 'trunks' | 'branches'>): JobView[] {
  const runs = branches.flatMap((branch) => [branch, ...branch.stages]);
  const scoring = branches.flatMap(({ scoringJobs = [] }) => scoringJobs);
  return [...trunks.flatMap(({ jobs }) => jobs), ...runs.flatMap(({ job }) => job ?? []), ...scoring];
}

/** Says why a sweep can be done while some of its branches are not. */
export function leftOutNotes({ branches, leftOut }: SweepReport): string[] {
  const tags = branches.map(({ tag }) => tag).filter((tag) => leftOut.includes(tag));
  const remedy = '{terminal:`anneal sweep resume`}{window:Resume} runs every branch that is not done.';
  return tags.length > 0
    ? [`Not done, and not part of the last request: ${formatList(tags, 5)}. ${remedy}`]
    : [];
}

/** The branches in sets that differ only in their seed. */
export function seedSets(branches: BranchRow[]): BranchRow[][] {
  const keys = variedKeys(branches);
  return groups(branches, (each) => [each.setting, each.budget, levelsKey(each, keys)].join()).map(
    ([, own]) => own,
  );
}

/** The finished branches of a set, without those that diverged. */
export interface SeedGroup {
  /** What sets the group's line apart from the sweep's others, such as "128-4-4, lr 1e-3". */
  label: string;
  first: BranchRow;
  seeds: number;
  mean: number;
  /** The sample standard deviation; null for one seed. */
  spread: number | null;
}

/** The labels say what sets each apart among `all`. */
export function seedGroups(branches: BranchRow[], all = branches): SeedGroup[] {
  const keys = variedKeys(all).filter((key) => !isSizeKey(key));
  return seedSets(branches).flatMap((set) => {
    const own = set.filter((branch) => readMeasure(branch, FINAL_LOSS) !== null);
    if (own.length === 0) return [];
    return {
      label: [own[0].setting, ...describeLevels(levelsOf(own[0], keys))].join(', '),
      first: own[0],
      seeds: own.length,
      mean: mean(own, ({ valLoss }) => valLoss) as number,
      spread: deviation(own, ({ valLoss }) => valLoss) ?? null,
    };
  });
}

/** The branches that one law describes. */
export interface RecipeBranches {
  /** Such as "muon" or "arch llama, rich". Empty if the sweep has one law. */
  name: string;
  /** The choices that set it apart. */
  choices: Values;
  branches: BranchRow[];
}

/** Decays that differ only in their schedule train on the same text. */
const textOf = ({ data, mix, command, variables }: Decay) => JSON.stringify([data, mix, command, variables]);

/** Each varied choice has its own law, and so has each decay with other data. The control's comes first. */
export function branchesByRecipe(report: SweepReport): RecipeBranches[] {
  const { decays = [] } = report.record;
  const firstAlike = new Map(
    decays.map((decay) => [decay.name, decays.find((other) => textOf(other) === textOf(decay))?.name]),
  );
  const factors = factorsOf(report).filter(({ key, isNumber }) =>
    key === VARIANT && decays.length > 0
      ? new Set(firstAlike.values()).size > 1
      : !isNumber && report.branches.some(({ values }) => key in values),
  );
  const keys = factors.map(({ key }) => key);
  const withLawsDecay = (branch: BranchRow) => ({
    ...branch,
    variant: firstAlike.get(branch.variant ?? '') ?? null,
  });
  const ranked = sort(report.branches, (branch) => rankIn(withLawsDecay(branch), factors));
  return groups(ranked, (branch) => levelsKey(withLawsDecay(branch), keys)).map(([, branches]) => {
    const choices = levelsOf(withLawsDecay(branches[0]), keys);
    return { name: describeLevels(choices).join(', '), choices, branches };
  });
}

/** At each size and budget, the group with the lowest loss. */
export function bestGroups(branches: BranchRow[], { record }: SweepReport): SeedGroup[] {
  // The same steps with a larger batch are more tokens, and so another point.
  const lengthKeys = record.settings.unit === 'steps' ? ['batch_size', 'block_size'] : [];
  return groups(seedGroups(branches), ({ first }) =>
    [first.setting, first.budget, levelsKey(first, lengthKeys)].join(),
  ).map(([, rivals]) => least(rivals, (group) => group.mean) as SeedGroup);
}

export interface FitPoints {
  points: Point[];
  notes: string[];
}

/**
 * A point for each size and budget: the mean over seeds, at whichever rate, decay and varied numbers did best. A law
 * describes well-tuned runs, and the others would only bend it. Null if the trainer does not give what a fit needs.
 */
function pointsOf(branches: BranchRow[], report: SweepReport): FitPoints | null {
  const all = seedGroups(branches);
  const oneSize = new Set(branches.map(({ setting }) => setting)).size === 1;
  // With one size the count plays no part, as long as all points have the same.
  const onlyCount = branches.find(({ params }) => params !== null)?.params ?? 1;
  const best = bestGroups(branches, report);
  const points = best.flatMap(({ first, mean: loss }) => {
    const params = first.params ?? (oneSize ? onlyCount : 0);
    return params > 0 && first.tokens && first.tokens > 0 && loss > 0
      ? { params, tokens: first.tokens, loss }
      : [];
  });
  if (points.length === 0 && branches.some(({ job, diverged }) => job?.state === 'done' && !diverged))
    return null;
  const unusable = best.length - points.length;
  const diverged = branches.filter((branch) => branch.diverged).length;
  const tuned = variedKeys(branches).some((key) => key !== 'lr' && key in branches[0].values)
    ? 'of the varied values'
    : 'rate and decay';
  const notes = all.length > best.length ? [`The fit takes the best ${tuned} for each size and budget.`] : [];
  if (diverged > 0) notes.push(`The fit leaves out ${plural(diverged, 'run')} that diverged.`);
  if (unusable > 0)
    notes.push(
      `The fit leaves out ${plural(unusable, 'result')} without a loss, parameters and tokens above 0.`,
    );
  return { points, notes };
}

export type RecipePoints = RecipeBranches & FitPoints;

/** The control's first. A recipe that has nothing to fit has no points. */
export function pointsByRecipe(report: SweepReport): RecipePoints[] {
  return branchesByRecipe(report).map((recipe) => ({
    ...recipe,
    ...(pointsOf(recipe.branches, report) ?? {
      points: [],
      notes: [NO_FIT_NOTE],
    }),
  }));
}

/** The points of the sweep's law, which is the control's. */
export function fitPoints(report: SweepReport): FitPoints | null {
  const [control, ...others] = branchesByRecipe(report);
  const found = pointsOf(control?.branches ?? [], report);
  if (found && others.length > 0) found.notes.unshift(`This law is that of the control, ${control.name}.`);
  return found;
}

export const NO_FIT_NOTE =
  'There is no fit: it takes the final loss, the parameters and the tokens of each branch.';

export const branchFlops = ({ params, tokens }: BranchRow): number | null =>
  params && tokens ? flopsOf({ params, tokens }) : null;

/** Of a branch or a stage. */
export const branchState = ({ job }: Pick<BranchRow, 'job'>) => job?.state ?? 'planned';

/** As people are shown it. JSON and CSV keep the job's state, and have `diverged` beside it. */
export const shownState = (run: Pick<BranchRow, 'job' | 'diverged'>) =>
  run.diverged ? 'diverged' : branchState(run);
