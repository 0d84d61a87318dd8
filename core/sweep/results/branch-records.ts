/** A sweep's branches under the names that JSON and CSV have. */
import { toCsv, type CsvValue } from '../../formats/tables/csv-export.ts';
import { valueText } from '../design/value-text.ts';
import { measuresOf, readMeasure } from './measures.ts';
import type { BranchRow, StageRow, SweepReport } from './report.ts';
import { branchFlops, branchState } from './summary.ts';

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

export const stageRecord = (stage: StageRow) => ({
  name: stage.name,
  state: branchState(stage),
  diverged: stage.diverged,
  val_loss: stage.valLoss,
  val_by_source: stage.valBySource,
  tasks: stage.scores,
  checkpoint: stage.checkpoint,
});

/** The varied keys' columns, but for those that the row has already. */
function valueCells({ values }: BranchRow, row: Record<string, CsvValue>): [string, CsvValue][] {
  return Object.entries(values).flatMap(([key, value]): [string, CsvValue][] => {
    if (['lr', 'seed', 'decay_type'].includes(key)) return [];
    // An external trainer's variable may have any name, and `anneal fit` would take "loss" for the result.
    const column = key in row || key === 'loss' ? `values/${key}` : key;
    return [[column, typeof value === 'number' ? value : valueText(key, value)]];
  });
}

/** A row for each branch. `anneal fit` reads it, and skips a branch that diverged, since its losses are left empty. */
export function resultsCsv({ branches, record }: SweepReport): string {
  const measures = measuresOf(branches);
  const rows = branches.map((branch) => {
    const { tag, setting, ...rest } = branchRecord(branch);
    // A spreadsheet would take the size 12-4-2 for a date.
    const [hidden, depth, heads] = setting.split('-').map(Number);
    const scalars = Object.entries(rest).filter(([key]) => key !== 'val_by_source') as [string, CsvValue][];
    const row: Record<string, CsvValue> = {
      ...{ tag, hidden, depth, heads, unit: record.settings.unit },
      ...Object.fromEntries(scalars),
      ...Object.fromEntries(measures.map((measure) => [measure.key, readMeasure(branch, measure)])),
      diverged: branch.diverged,
      ...(branch.variant !== null && { variant: branch.variant }),
    };
    const stages = branch.stages.flatMap((stage): [string, CsvValue][] => [
      [`${stage.name}/state`, branchState(stage)],
      [`${stage.name}/diverged`, stage.diverged],
      [`${stage.name}/checkpoint`, stage.checkpoint],
    ]);
    return new Map([...Object.entries(row), ...valueCells(branch, row), ...stages]);
  });
  const columns = [...new Set(rows.flatMap((row) => [...row.keys()]))];
  return toCsv(
    columns,
    rows.map((row) => columns.map((column) => row.get(column))),
  );
}
