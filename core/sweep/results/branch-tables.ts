/** The tables that list a sweep's branches, their stages, and their means over seeds. */
import type { Cell, Table } from '../../report/table.ts';
import { formatCount, formatSignificant } from '../../scaling/format.ts';
import { formatInteger, formatLoss } from '../../system/units.ts';
import { formatMeasure, measureLabel, measuresOf, readMeasure, shownValue, isLoss } from './measures.ts';
import type { BranchRow } from './report.ts';
import { branchFlops, seedGroups, shownState } from './summary.ts';

const cell = (value: number | null, format: (value: number) => string): Cell =>
  value === null ? null : { text: format(value), value };
const labelled = (...labels: string[]) => labels.map((label) => ({ label }));

export function branchTable(branches: BranchRow[]): Table {
  const stages = [...new Set(branches.flatMap((branch) => branch.stages.map(({ name }) => name)))];
  const stageCell = ({ stages: own }: BranchRow, name: string) => {
    const stage = own.find((each) => each.name === name);
    if (!stage) return null;
    return shownState(stage) === 'done' ? cell(stage.valLoss, formatLoss) : shownState(stage);
  };
  return {
    title: 'Branches',
    columns: labelled(
      ...['Branch', 'Budget', 'State', 'Params', 'Tokens', 'FLOPs', 'Before decay', 'Loss'],
      ...stages.map((name) => `After ${name}`),
    ),
    rows: branches.map((branch) => [
      branch.tag,
      cell(branch.budget, formatInteger),
      shownState(branch),
      cell(branch.params, formatCount),
      cell(branch.tokens, formatCount),
      cell(branchFlops(branch), formatSignificant),
      cell(branch.stableLoss, formatLoss),
      cell(branch.valLoss, formatLoss),
      ...stages.map((name) => stageCell(branch, name)),
    ]),
  };
}

/** Null without tasks. */
export function scoreTable(branches: BranchRow[]): Table | null {
  const measures = measuresOf(branches).filter((measure) => !isLoss(measure));
  if (measures.length === 0) return null;
  return {
    title: 'Task scores, in percent',
    columns: labelled('Branch', ...measures.map(measureLabel)),
    rows: branches.map((branch) => [
      branch.tag,
      ...measures.map((measure): Cell => {
        const value = readMeasure(branch, measure);
        return value === null
          ? null
          : { text: formatMeasure(measure, value), value: shownValue(measure, value) };
      }),
    ]),
  };
}

/** Null unless several seeds of some model have finished. */
export function seedTable(branches: BranchRow[], all = branches): Table | null {
  const rows = seedGroups(branches, all).flatMap(({ label, first, seeds, mean, spread }) => {
    const loss = { text: `${formatLoss(mean)} ± ${formatLoss(spread)}`, value: mean, spread };
    return seeds > 1 ? [[label, cell(first.budget, formatInteger), seeds, loss]] : [];
  });
  const columns = labelled('Model', 'Budget', 'Seeds', 'Mean ± SD');
  return rows.length > 0 ? { title: 'Final loss over seeds', columns, rows } : null;
}
