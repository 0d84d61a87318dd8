/** A sweep's results in the terminal, as text or JSON. */
import type { Call } from '../../../core/api/api.ts';
import type { Block } from '../../../core/report/document.ts';
import { cellText, type Table } from '../../../core/report/table.ts';
import type { NamedFit } from '../../../core/scaling/compare.ts';
import { branchRecord, stageRecord } from '../../../core/sweep/results/branch-records.ts';
import { branchTable, scoreTable, seedTable } from '../../../core/sweep/results/branch-tables.ts';
import { comparisonsOf } from '../../../core/sweep/results/comparisons.ts';
import { extensionText, joinExtensions } from '../../../core/sweep/results/extension.ts';
import { comparisonRecords, optimumRecord } from '../../../core/sweep/results/finding-records.ts';
import { optimaOf } from '../../../core/sweep/results/optima.ts';
import { predictionRecords, predictionTable } from '../../../core/sweep/results/predictions.ts';
import type { BranchRow, JobView, SweepReport } from '../../../core/sweep/results/report.ts';
import { lawComparisons, resultSections, type ResultSection } from '../../../core/sweep/results/sections.ts';
import {
  fitPoints,
  leftOutNotes,
  NO_FIT_NOTE,
  pointsByRecipe,
  seedGroups,
} from '../../../core/sweep/results/summary.ts';
import { errorCode, toProblem, type Problem } from '../../../core/system/errors.ts';
import { printBeside } from '../../output-file.ts';
import { problemJson, sayNotes, table, type JsonOption } from '../../terminal.ts';
import { presentFit, type ComputeOption } from '../fit.ts';
import { exportedFiles, exportSweep, type ExportOptions } from './export.ts';

export type ShowOptions = JsonOption & ComputeOption & ExportOptions;

interface Scope {
  /** The branches to list; all if absent. The answer and the fit always take all. */
  tags?: string[];
  /** Said already, and only repeated in the JSON. */
  notes?: string[];
  /** Only the id, as for a run that is detached. */
  brief?: boolean;
  failure?: Problem | null;
}

const TEXT_WIDTH = 100;
const NO_LAWS = { fits: [], shown: null, json: [], notes: [] };

/** A law for each recipe. The control's is the sweep's, and only its notes are said. */
async function lawsOf(call: Call, report: SweepReport, options: ComputeOption) {
  const usable = fitPoints(report);
  if (!usable) return { ...NO_LAWS, notes: [NO_FIT_NOTE] };
  const laws = await Promise.all(
    pointsByRecipe(report).map(async ({ name, choices, points, notes }, i) => {
      try {
        const fit = await call('scaling.fit', { points });
        const shown = presentFit(fit, points, i === 0 ? usable.notes : notes, options);
        return { name, choices, named: { name, fit, points }, shown, notes: shown.json.notes };
      } catch (error) {
        if (errorCode(error) !== 'too-few-points') throw error;
        const { message, hint } = toProblem(error);
        return { name, choices, named: null, shown: null, notes: [`${message} ${hint}`] };
      }
    }),
  );
  const fits: NamedFit[] = laws.flatMap(({ named }) => named ?? []);
  const savings = lawComparisons(report, fits);
  const json = laws.map(({ name, choices, shown }) => {
    const saving = savings.find(({ other }) => other === name) ?? null;
    return { name, choices, fit: shown?.json ?? null, saving };
  });
  const lacking = laws.slice(1).filter(({ named }) => !named && fits.length > 0);
  const notes = [...laws[0].notes, ...lacking.map(({ name, notes: [why] }) => `${name} has no law. ${why}`)];
  return { fits, shown: laws[0].shown, json: laws.length > 1 ? json : [], notes };
}

const wrapped = (text: string) =>
  text.replace(new RegExp(`(.{1,${TEXT_WIDTH}})(?: +|$)`, 'g'), '$1\n').trimEnd();

/** Names of the user's keep their case. */
function tableText({ columns, rows }: Table, heading = (label: string) => label): string {
  return table([columns.map(({ label }) => heading(label)), ...rows.map((row) => row.map(cellText))]);
}

function blockText(block: Block): string[] {
  if ('figure' in block) return [];
  if (!('table' in block)) return ['text' in block ? wrapped(block.text) : block.code];
  const { title, notes = [] } = block.table;
  return [[title, tableText(block.table), ...notes.map(wrapped)].join('\n')];
}

/** The answer comes last, where the terminal leaves it in view. */
function sectionsText(sections: ResultSection[], id: string): string[] {
  const [answers, rest] = [true, false].map((is) =>
    sections.filter(({ kind }) => (kind === 'answer') === is),
  );
  const extension = joinExtensions(sections);
  return [
    ...[...rest, ...answers].flatMap(({ blocks }) => blocks.flatMap(blockText)),
    ...(extension ? [`To extend the grid by ${extensionText(extension)}:\n  anneal sweep extend ${id}`] : []),
  ];
}

const jobJson = (job: JobView | null) => ({
  id: job?.id ?? null,
  server: job?.remote?.server ?? null,
  error: problemJson(job?.problem),
});

const branchJson = (branch: BranchRow) => ({
  ...branchRecord(branch),
  ...{ diverged: branch.diverged, values: branch.values, variant: branch.variant, tasks: branch.scores },
  stages: branch.stages.map((stage) => ({ ...stageRecord(stage), ...jobJson(stage.job) })),
  ...jobJson(branch.job),
});

export async function showSweep(
  call: Call,
  report: SweepReport,
  options: ShowOptions,
  scope: Scope = {},
): Promise<void> {
  const { id, folder, record, state } = report;
  const branches = report.branches.filter(({ tag }) => scope.tags?.includes(tag) ?? true);
  const laws = scope.brief ? NO_LAWS : await lawsOf(call, report, options);
  const notes = [
    ...branches.flatMap(({ tag, notes: own }) => own.map((note) => `${tag}: ${note}`)),
    ...leftOutNotes(report),
    ...report.predictions.notes,
    ...laws.notes,
  ];
  sayNotes(notes);
  await exportSweep(call, report, laws.fits, options);

  const sections = resultSections(report, laws.fits);
  const answer = sections.find(({ kind }) => kind === 'answer')?.blocks ?? [];
  const json = {
    ...{ id, name: record.name, state, out: folder, unit: record.settings.unit },
    branches: branches.map(branchJson),
    over_seeds: seedGroups(branches)
      .filter(({ seeds }) => seeds > 1)
      .map(({ first: { setting, lr, budget, decay, decayType, values, variant }, seeds, mean, spread }) => ({
        ...{ setting, lr, budget, decay, decay_type: decayType, values, variant },
        ...{ seeds, mean, std: spread },
      })),
    answer: answer.flatMap((block) => ('text' in block ? block.text : [])),
    comparisons: comparisonRecords(comparisonsOf(report)),
    optima: optimaOf(report).map(optimumRecord),
    fit: laws.shown?.json ?? null,
    laws: laws.json,
    predictions: predictionRecords(report),
    notes: [...(scope.notes ?? []), ...notes],
    error: problemJson(scope.failure) ?? undefined,
  };
  printBeside(exportedFiles(options), options, json, () => {
    if (scope.brief) return id;
    const predicted = predictionTable(report);
    const [listed, scores] = [
      [branchTable(branches), seedTable(branches, report.branches)],
      scoreTable(branches),
    ];
    return [
      ...listed.map((each) => each && tableText(each, (label) => label.toUpperCase())),
      ...(scores ? blockText({ table: scores }) : []),
      laws.shown?.text,
      ...(predicted ? blockText({ table: predicted }) : []),
      ...sectionsText(sections, id),
    ]
      .filter(Boolean)
      .join('\n\n');
  });
}
