/** Arranges a sweep's branches in a grid: trunks down, budgets across, and the variants of a decay where they fit. */
import { groups, sort } from 'd3-array';
import {
  describeLevels,
  isSizeKey,
  levelsKey,
  levelsOf,
  variedKeys,
} from '../../../core/sweep/results/factors.ts';
import type { BranchRow, SweepReport, TrunkRow } from '../../../core/sweep/results/report.ts';
import { formatInteger } from '../../../core/system/units.ts';

/** With more, the variants become rows. */
const MOST_COLUMNS = 4;

export interface GridColumn {
  budget: number;
  /** Empty unless the variants are columns. */
  variant: string;
  /** Empty unless all its branches decay alike. */
  decay: string;
}

export interface GridTrunk {
  trunk: TrunkRow;
  size: string;
  /** What else sets it apart from the other trunks. */
  values: string[];
  /** A cell has the branches of its column, which are one or none. */
  rows: { variant: string; cells: BranchRow[][] }[];
}

export interface GridLayout {
  columns: GridColumn[];
  trunks: GridTrunk[];
  hasVariantRows: boolean;
}

export const decayText = ({ decayType, decay }: BranchRow): string =>
  `${decayType} decay over ${formatInteger(decay)}`;

export function gridLayout({
  trunks,
  branches,
  record,
}: Pick<SweepReport, 'trunks' | 'branches' | 'record'>): GridLayout {
  const siblings = groups(branches, ({ trunk, budget }) => `${trunk} ${budget}`).map(([, own]) => own);
  const differs = (rows: BranchRow[], key: string) =>
    new Set(rows.map((row) => levelsKey(row, [key]))).size > 1;
  const keys = variedKeys(branches);
  const ofDecay = keys.filter((key) => siblings.some((own) => differs(own, key)));
  const byTrunk = new Map(groups(branches, ({ trunk }) => trunk));
  const ofTrunk = keys.filter(
    (key) => !isSizeKey(key) && ![...byTrunk.values()].some((own) => differs(own, key)),
  );
  const hasSeeds = new Set(trunks.map(({ seed }) => seed)).size > 1;

  // The record has the branches as they were asked for, with the control first.
  const place = new Map(record.branches.map(({ tag }, at) => [tag, at]));
  const asked = sort(branches, ({ tag }) => place.get(tag));
  const variantOf = (branch: BranchRow) => levelsKey(branch, ofDecay);
  const variants = [...new Set(asked.map(variantOf))];
  const inOrder = (own: BranchRow[]) =>
    sort(
      own,
      ({ budget }) => budget,
      (branch) => variants.indexOf(variantOf(branch)),
    );
  const nameOf = (branch: BranchRow) => describeLevels(levelsOf(branch, ofDecay)).join(', ');
  const budgetAndVariant = (branch: BranchRow) => `${branch.budget} ${variantOf(branch)}`;
  const hasVariantRows = variants.length > 1 && new Set(branches.map(budgetAndVariant)).size > MOST_COLUMNS;
  const columnOf = hasVariantRows ? ({ budget }: BranchRow) => String(budget) : budgetAndVariant;
  const columns = groups(inOrder(branches), columnOf);

  function rowsOf(own: BranchRow[]): GridTrunk['rows'] {
    const rows = hasVariantRows
      ? sort(groups(own, variantOf), ([key]) => variants.indexOf(key)).map(([, row]) => row)
      : [own];
    return rows.map((row) => ({
      variant: hasVariantRows ? nameOf(row[0]) : '',
      cells: columns.map(([key]) => row.filter((branch) => columnOf(branch) === key)),
    }));
  }

  return {
    hasVariantRows,
    columns: columns.map(([, own]) => ({
      budget: own[0].budget,
      variant: hasVariantRows ? '' : nameOf(own[0]),
      decay: new Set(own.map(decayText)).size === 1 ? decayText(own[0]) : '',
    })),
    trunks: trunks.flatMap((trunk) => {
      const own = byTrunk.get(trunk.name);
      if (!own) return [];
      const values = [
        ...describeLevels(levelsOf(own[0], ofTrunk)),
        ...(hasSeeds ? [`seed ${trunk.seed}`] : []),
      ];
      return { trunk, size: own[0].setting, values, rows: rowsOf(own) };
    }),
  };
}

/** Whether nothing of it is left to run. What has diverged would only diverge again. */
export const hasEnded = (branch: BranchRow): boolean =>
  [branch, ...branch.stages].every(({ job, diverged }) => diverged || job?.state === 'done');
