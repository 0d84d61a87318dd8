/** The numbers that are measured of a branch: its losses and task scores, after the decay and after each stage. */
import { formatLoss } from '../../system/units.ts';
import type { BranchRow, StageRow } from './report.ts';

export interface Measure {
  /** Its column in the CSV file, such as `val_loss/prose`, `acc_norm/sums` or `sft/val_loss`. */
  key: string;
  metric: 'val_loss' | 'acc' | 'acc_norm';
  /** The validation source or the task. Null for the overall loss. */
  part: string | null;
  /** Null for the end of the decay. */
  stage: string | null;
}

const measure = (metric: Measure['metric'], part: string | null, stage: string | null): Measure => ({
  key: [stage, metric, part].filter((each) => each !== null).join('/'),
  ...{ metric, part, stage },
});

export const FINAL_LOSS = measure('val_loss', null, null);
export const isLoss = ({ metric }: Measure): boolean => metric === 'val_loss';

export const measuredAt = (branch: BranchRow, stage: string | null): BranchRow | StageRow | undefined =>
  stage === null ? branch : branch.stages.find(({ name }) => name === stage);

/** Null if it is not measured, or the run has diverged. */
export function readMeasure(branch: BranchRow, { metric, part, stage }: Measure): number | null {
  const run = measuredAt(branch, stage);
  if (!run || run.diverged) return null;
  const value =
    part === null ? run.valLoss : metric === 'val_loss' ? run.valBySource[part] : run.scores[part]?.[metric];
  return Number.isFinite(value) ? (value as number) : null;
}

/** From the one that waiting may mend. "not measured" is a task that the model cannot take, or a source that it lacks. */
const LACKS = ['not finished', 'failed', 'not measured'] as const;
export type Lack = (typeof LACKS)[number];

function lackOfOne(branch: BranchRow, each: Measure): Lack | null {
  const run = measuredAt(branch, each.stage);
  if (run?.diverged || readMeasure(branch, each) !== null) return null;
  const runs = [branch, ...branch.stages];
  const awaited = [
    ...runs.slice(0, runs.findIndex((other) => other === run) + 1).map(({ job }) => job),
    ...(isLoss(each) ? [] : (branch.scoringJobs ?? [])),
  ];
  if (awaited.some((job) => job?.state === 'failed')) return 'failed';
  return awaited.every((job) => job?.state === 'done') ? 'not measured' : 'not finished';
}

export const lackOf = (branches: BranchRow[], each: Measure): Lack | null =>
  LACKS.find((lack) => branches.some((branch) => lackOfOne(branch, each) === lack)) ?? null;

/** The error that a task score has from its limited number of items. */
export function standardError(branch: BranchRow, { metric, part, stage }: Measure): number | null {
  if (metric === 'val_loss') return null;
  return measuredAt(branch, stage)?.scores[part as string]?.[`${metric}_stderr`] ?? null;
}

/** A lone source is left out, since its loss is the overall loss. */
export function measuresOf(branches: BranchRow[]): Measure[] {
  const stages = new Set(branches.flatMap((branch) => branch.stages.map(({ name }) => name)));
  return [null, ...stages].flatMap((stage) => {
    const runs = branches.flatMap((branch) => measuredAt(branch, stage) ?? []);
    const sources = [...new Set(runs.flatMap(({ valBySource }) => Object.keys(valBySource)))];
    const tasks = [...new Set(runs.flatMap(({ scores }) => Object.keys(scores)))];
    const isNormalized = (task: string) => runs.some(({ scores }) => scores[task]?.acc_norm !== undefined);
    return [
      measure('val_loss', null, stage),
      ...(sources.length > 1 ? sources : []).map((source) => measure('val_loss', source, stage)),
      ...tasks.flatMap((task) => [
        measure('acc', task, stage),
        ...(isNormalized(task) ? [measure('acc_norm', task, stage)] : []),
      ]),
    ];
  });
}

/** Without its stage, such as "loss on prose" or "acc_norm on sums". */
export const measureName = ({ metric, part }: Measure): string =>
  (metric === 'val_loss' ? 'loss' : metric) + (part === null ? '' : ` on ${part}`);

export const measureLabel = (each: Measure): string =>
  measureName(each) + (each.stage === null ? '' : ` after ${each.stage}`);

/** Scores are shown in percent. */
export const shownValue = (each: Measure, value: number): number => (isLoss(each) ? value : 100 * value);

export function formatMeasure(each: Measure, value: number, spread: number | null = null): string {
  const format = (number: number) => (isLoss(each) ? formatLoss(number) : (100 * number).toFixed(1));
  return format(value) + (spread === null ? '' : ` ± ${format(spread)}`);
}
