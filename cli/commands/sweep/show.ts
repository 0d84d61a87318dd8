/** A sweep's results in the terminal, and in files. */
import type { Call } from '../../../core/api/api.ts';
import { figureSvg } from '../../../core/charts/svg.ts';
import { formatCount, formatSignificant } from '../../../core/scaling/format.ts';
import { sweepFigures } from '../../../core/sweep/results/figures.ts';
import { exportInputs } from '../../../core/sweep/results/export-inputs.ts';
import type { BranchRow, SweepReport } from '../../../core/sweep/results/report.ts';
import {
  branchFlops,
  branchRecord,
  branchState,
  fitPoints,
  leftOutNotes,
  NO_FIT_NOTE,
  resultsCsv,
  seedGroups,
} from '../../../core/sweep/results/summary.ts';
import { errorCode, refusal, toProblem, type Problem } from '../../../core/system/errors.ts';
import { formatInteger, formatLoss, MISSING } from '../../../core/system/units.ts';
import { outputFile, printBeside, type OverwriteOption } from '../../output-file.ts';
import { problemJson, sayNotes, table, type JsonOption } from '../../terminal.ts';
import { presentFit, type ComputeOption } from '../fit.ts';

export interface ShowOptions extends JsonOption, ComputeOption, OverwriteOption {
  csv?: string;
  svg?: string;
}

interface Scope {
  /** The branches to list; all if absent. The fit always takes all. */
  tags?: string[];
  /** Said already, and only repeated in the JSON. */
  notes?: string[];
  /** Only the id, as for a run that is detached. */
  brief?: boolean;
  failure?: Problem | null;
}

async function fitOf(call: Call, report: SweepReport, options: ComputeOption) {
  const usable = fitPoints(report);
  if (!usable) return { law: null, shown: null, notes: [NO_FIT_NOTE] };
  try {
    const fit = await call('scaling.fit', { points: usable.points });
    const shown = presentFit(fit, usable.points, usable.notes, options);
    return { law: fit.law, shown, notes: shown.json.notes };
  } catch (error) {
    if (errorCode(error) !== 'too-few-points') throw error;
    const { message, hint } = toProblem(error);
    return { law: null, shown: null, notes: [`${message} ${hint}`] };
  }
}

function branchTable(branches: BranchRow[]): string {
  const optional = (value: number | null, format: (value: number) => string) =>
    value === null ? MISSING : format(value);
  return table([
    ['BRANCH', 'BUDGET', 'STATE', 'PARAMS', 'TOKENS', 'FLOPS', 'BEFORE DECAY', 'LOSS'],
    ...branches.map((branch) => [
      branch.tag,
      formatInteger(branch.budget),
      branchState(branch),
      optional(branch.params, formatCount),
      optional(branch.tokens, formatCount),
      optional(branchFlops(branch), formatSignificant),
      formatLoss(branch.stableLoss),
      formatLoss(branch.valLoss),
    ]),
  ]);
}

export async function showSweep(
  call: Call,
  report: SweepReport,
  options: ShowOptions,
  scope: Scope = {},
): Promise<void> {
  const { id, folder, record, state } = report;
  const branches = report.branches.filter(({ tag }) => scope.tags?.includes(tag) ?? true);
  const fit = scope.brief ? { law: null, shown: null, notes: [] } : await fitOf(call, report, options);
  const notes = [
    ...branches.flatMap(({ tag, notes: own }) => own.map((note) => `${tag}: ${note}`)),
    ...leftOutNotes(report),
    ...fit.notes,
  ];
  sayNotes(notes);

  const inputs = (options.csv ?? options.svg) === undefined ? [] : exportInputs(report);
  const writeCsv = options.csv !== undefined && outputFile(options.csv, 'csv', inputs, options);
  const writeSvg = options.svg !== undefined && outputFile(options.svg, 'svg', inputs, options);
  if (writeCsv) writeCsv(resultsCsv(report));
  if (writeSvg) {
    const figures = sweepFigures(report, fit.law, await call('sweeps.curves', { id }));
    if (figures.length === 0)
      throw refusal('no-results', 'The sweep has no loss to draw yet.', 'Wait for a branch to finish.');
    writeSvg(figureSvg(figures));
  }

  const groups = seedGroups(branches).filter(({ seeds }) => seeds > 1);
  const json = {
    ...{ id, name: record.name, state, out: folder, unit: record.settings.unit },
    branches: branches.map((branch) => ({
      ...branchRecord(branch),
      id: branch.job?.id ?? null,
      server: branch.job?.remote?.server ?? null,
      error: problemJson(branch.job?.problem),
    })),
    over_seeds: groups.map(({ first: { setting, lr, budget, decay, decayType }, seeds, mean, spread }) => ({
      ...{ setting, lr, budget, decay, decay_type: decayType },
      ...{ seeds, mean, std: spread },
    })),
    fit: fit.shown?.json ?? null,
    notes: [...(scope.notes ?? []), ...notes],
    error: problemJson(scope.failure) ?? undefined,
  };
  const seedRows = groups.map(({ label, first, seeds, mean, spread }) => [
    label,
    formatInteger(first.budget),
    String(seeds),
    `${formatLoss(mean)} ± ${formatLoss(spread)}`,
  ]);
  const seedTable = groups.length > 0 && table([['MODEL', 'BUDGET', 'SEEDS', 'MEAN ± SD'], ...seedRows]);
  printBeside([options.csv, options.svg], options, json, () =>
    scope.brief ? id : [branchTable(branches), seedTable, fit.shown?.text].filter(Boolean).join('\n\n'),
  );
}
