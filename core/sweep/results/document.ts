/** A sweep's report: its answer, its tables and figures, its settings, and the command that repeats it. */
import { groups, least } from 'd3-array';
import type { Block, Document } from '../../report/document.ts';
import type { Table } from '../../report/table.ts';
import type { NamedFit } from '../../scaling/compare.ts';
import { coefficientRows, heldOutText, lawText } from '../../scaling/format.ts';
import { CONFIDENCE } from '../../scaling/law.ts';
import { formatLoss, plural } from '../../system/units.ts';
import { inTerminalWords } from '../../system/wording.ts';
import { branchTable, scoreTable, seedTable } from './branch-tables.ts';
import { curveFigures, finalFigures, type SweepCurves } from './figures.ts';
import { budgetWithUnit, listText } from './place-text.ts';
import { predictionTable } from './predictions.ts';
import type { SweepReport } from './report.ts';
import { controlFit, resultSections } from './sections.ts';
import { repeatBlocks, settingsTables } from './settings-blocks.ts';
import { fitPoints, seedGroups, shownState } from './summary.ts';

const tables = (...all: (Table | null)[]): Block[] => all.flatMap((table) => (table ? { table } : []));

function lawBlocks(report: SweepReport, { fit, points }: NamedFit): Block[] {
  const table = {
    title: 'The coefficients of the law',
    columns: [{ label: 'Coefficient' }, { label: 'Value' }, { label: `${100 * CONFIDENCE} % interval` }],
    rows: coefficientRows(fit).map(({ symbol, value, interval }) => [symbol, value, interval]),
    notes: [...(fitPoints(report)?.notes ?? []), ...fit.notes].map(inTerminalWords),
  };
  const text = `${lawText(fit.law)}, for N parameters and D tokens, from ${plural(points.length, 'point')}.`;
  return [{ text }, { table }, ...(fit.heldOut ? [{ text: heldOutText(fit.heldOut) }] : [])];
}

function curveBlocks(curves: SweepCurves): Block[] {
  const note = Array.isArray(curves) ? null : curves.note;
  return curveFigures(curves).flatMap((figure) => [{ figure }, ...(note ? [{ text: note }] : [])]);
}

/** For a sweep that compares nothing. */
export function plainAnswer({ branches, record }: SweepReport, control: NamedFit | undefined): Block[] {
  const best = least(seedGroups(branches), ({ mean }) => mean);
  if (!best) return [{ text: 'No branch has a result yet.' }];
  const { label, first, mean, spread, seeds } = best;
  const loss = formatLoss(mean) + (spread === null ? '' : ` ± ${formatLoss(spread)} over ${seeds} seeds`);
  const place = `size ${label} at ${budgetWithUnit(first.budget, record.settings.unit)}`;
  const law = control ? ` The losses follow ${lawText(control.fit.law)}.` : '';
  return [{ text: `The lowest loss is ${loss}, of ${place}.${law}` }];
}

/** `fits` is as for `resultSections`. */
export function sweepDocument(report: SweepReport, fits: NamedFit[], curves: SweepCurves): Document {
  const { record, branches } = report;
  const [control, found] = [controlFit(report, fits), resultSections(report, fits)];
  // At one size and budget, the comparisons show the same points better.
  const isOnePlace =
    found.length > 0 && new Set(branches.map(({ setting, budget }) => `${setting} ${budget}`)).size === 1;
  const finals = isOnePlace
    ? []
    : finalFigures(report, control?.fit.law ?? null).map((figure) => ({ figure }));
  const counts = groups(branches, shownState).map(([state, own]) => `${own.length} ${state}`);
  const hasAnswer = found.some(({ kind }) => kind === 'answer');
  return {
    title: record.name,
    subtitle: `A sweep of ${record.createdAt.slice(0, 10)}. Its branches: ${listText(counts)}.`,
    sections: [
      ...(hasAnswer ? [] : [{ heading: 'Answer', blocks: plainAnswer(report, control) }]),
      ...found,
      { heading: 'Loss curves', blocks: curveBlocks(curves) },
      { heading: 'Final losses', blocks: [...finals, ...tables(seedTable(branches))] },
      { heading: 'Scaling law', blocks: control ? lawBlocks(report, control) : [] },
      { heading: 'Predictions', blocks: tables(predictionTable(report)) },
      { heading: 'Branches', blocks: tables(branchTable(branches), scoreTable(branches)) },
      { heading: 'Settings', blocks: tables(...settingsTables(report)) },
      { heading: 'To repeat it', blocks: repeatBlocks(report) },
    ].filter(({ blocks }) => blocks.length > 0),
  };
}

const blocksOf = ({ sections }: Document) => sections.flatMap(({ blocks }) => blocks);
export const tablesOf = (document: Document) =>
  blocksOf(document).flatMap((block) => ('table' in block ? block.table : []));
export const figuresOf = (document: Document) =>
  blocksOf(document).flatMap((block) => ('figure' in block ? block.figure : []));
