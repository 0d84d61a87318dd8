/** What a sweep's finished branches add up to: means over seeds, the points of the fit, and the export. */
import { deviation, groups, least, mean } from 'd3-array';
import { toCsv } from '../../formats/tables/csv-export.ts';
import { flopsOf, type Point } from '../../scaling/law.ts';
import { formatList, plural } from '../../system/units.ts';
import { rateText } from '../design/axes.ts';
import type { BranchRow, JobView, SweepReport } from './report.ts';

export function allJobs({ trunks, branches }: Pick<SweepReport, 'trunks' | 'branches'>): JobView[] {
  const runs = branches.flatMap((branch) => [branch, ...branch.stages]);
  return [...trunks.flatMap(({ jobs }) => jobs), ...runs.flatMap(({ job }) => job ?? [])];
}

/** Says why a sweep can be done while some of its branches are not. */
export function leftOutNotes({ branches, leftOut }: SweepReport): string[] {
  const tags = branches.map(({ tag }) => tag).filter((tag) => leftOut.includes(tag));
  const remedy = '{terminal:`anneal sweep resume`}{window:Resume} runs every branch that is not done.';
  return tags.length > 0
    ? [`Not done, and not part of the last request: ${formatList(tags, 5)}. ${remedy}`]
    : [];
}

/** Branches that differ only in their seed. */
export interface SeedGroup {
  /** What sets the group's line apart from the sweep's others, such as "128-4-4, lr 1e-3". */
  label: string;
  first: BranchRow;
  seeds: number;
  mean: number;
  /** The sample standard deviation; null for one seed. */
  spread: number | null;
}

export function seedGroups(branches: BranchRow[]): SeedGroup[] {
  const aspects = [
    ({ lr }: BranchRow) => `lr ${rateText(lr)}`,
    ({ decayType }: BranchRow) => decayType,
    ({ decayRatio }: BranchRow) => `decay ${decayRatio}`,
  ].filter((aspect) => new Set(branches.map(aspect)).size > 1);
  const measured = branches.filter(({ valLoss }) => valLoss !== null);
  return groups(measured, (each) =>
    [each.setting, each.lr, each.decayType, each.budget, each.branch].join(),
  ).map(([, own]) => ({
    label: [own[0].setting, ...aspects.map((aspect) => aspect(own[0]))].join(', '),
    first: own[0],
    seeds: own.length,
    mean: mean(own, ({ valLoss }) => valLoss) as number,
    spread: deviation(own, ({ valLoss }) => valLoss) ?? null,
  }));
}

/**
 * A point for each size and budget: the mean over seeds, at whichever rate and decay did best. A law describes
 * well-tuned runs, and the others would only bend it. Null if the trainer does not give what a fit needs.
 */
export function fitPoints({ branches }: SweepReport): { points: Point[]; notes: string[] } | null {
  const all = seedGroups(branches);
  const oneSize = new Set(branches.map(({ setting }) => setting)).size === 1;
  // With one size the count plays no part, as long as all points have the same.
  const onlyCount = branches.find(({ params }) => params !== null)?.params ?? 1;
  const best = groups(all, ({ first }) => `${first.setting} ${first.budget}`).map(
    ([, rivals]) => least(rivals, (group) => group.mean) as SeedGroup,
  );
  const points = best.flatMap(({ first, mean: loss }) => {
    const params = first.params ?? (oneSize ? onlyCount : 0);
    return params > 0 && first.tokens && first.tokens > 0 && loss > 0
      ? { params, tokens: first.tokens, loss }
      : [];
  });
  if (points.length === 0 && branches.some(({ job }) => job?.state === 'done')) return null;
  const unusable = best.length - points.length;
  const notes =
    all.length > best.length ? ['The fit takes the best rate and decay for each size and budget.'] : [];
  if (unusable > 0)
    notes.push(
      `The fit leaves out ${plural(unusable, 'result')} without a loss, parameters and tokens above 0.`,
    );
  return { points, notes };
}

export const NO_FIT_NOTE =
  'There is no fit: it takes the final loss, the parameters and the tokens of each branch.';

export const branchFlops = ({ params, tokens }: BranchRow): number | null =>
  params && tokens ? flopsOf({ params, tokens }) : null;

export const branchState = ({ job }: BranchRow) => job?.state ?? 'planned';

/** A branch under the names that JSON and CSV have. */
export function branchRecord(branch: BranchRow) {
  return {
    tag: branch.tag,
    setting: branch.setting,
    lr: branch.lr,
    seed: branch.seed,
    budget: branch.budget,
    branch: branch.branch,
    decay: branch.decay,
    decay_type: branch.decayType,
    state: branchState(branch),
    params: branch.params,
    tokens: branch.tokens,
    flops: branchFlops(branch),
    val_loss: branch.valLoss,
    val_by_source: branch.valBySource,
    stable_val_loss: branch.stableLoss,
    checkpoint: branch.checkpoint,
  };
}

/** A row for each branch. `anneal fit` reads it. */
export function resultsCsv({ branches, record }: SweepReport): string {
  // A spreadsheet would take the size 12-4-2 for a date.
  const sources = [...new Set(branches.flatMap(({ valBySource }) => Object.keys(valBySource)))];
  const rows = branches.map((branch) => {
    const { tag, setting, val_by_source, ...rest } = branchRecord(branch);
    const [hidden, depth, heads] = setting.split('-').map(Number);
    const bySource =
      sources.length > 1 ? sources.map((name) => [`val_loss/${name}`, val_by_source[name]] as const) : [];
    return {
      tag,
      hidden,
      depth,
      heads,
      unit: record.settings.unit,
      ...rest,
      ...Object.fromEntries(bySource),
    };
  });
  return toCsv(
    Object.keys(rows[0]),
    rows.map((row) => Object.values(row)),
  );
}
