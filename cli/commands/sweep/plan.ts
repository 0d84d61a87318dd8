/** `anneal sweep plan`. */
import type { Command, Option } from 'commander';
import type { Call } from '../../../core/api/api.ts';
import { parseNumbers } from '../../../core/sweep/design/axes.ts';
import { checkWarmup, planBudgets } from '../../../core/sweep/design/budgets.ts';
import { branchesByTrunk, designSweep } from '../../../core/sweep/design/design.ts';
import { runSettings } from '../../../core/sweep/design/runs.ts';
import { SWEEP_HELP, withSweepDefaults } from '../../../core/sweep/design/shared-settings.ts';
import type { SweepRequest } from '../../../core/sweep/design/schema.ts';
import { planTree } from '../../../core/sweep/design/tree.ts';
import { refusal } from '../../../core/system/errors.ts';
import { formatInteger } from '../../../core/system/units.ts';
import { toSteps } from '../../../core/train/settings/schedule.ts';
import {
  requireValidSettings,
  withDefaults,
  type SettingName,
  type Settings,
} from '../../../core/train/settings/settings.ts';
import { givenSettings, settingOption } from '../../setting-options.ts';
import {
  parseWholeNumber,
  printResult,
  sayNotes,
  subcommand,
  table,
  type JsonOption,
} from '../../terminal.ts';
import { addGridOptions, gridRequest, type GridOptions } from './grid.ts';
import { costText, totalText, treeJson, treeText } from './tree.ts';

interface PlanOptions extends JsonOption, GridOptions {
  stepsPerEpoch?: number;
}

export function sweepSettingOption(name: SettingName): Option {
  const help = SWEEP_HELP[name];
  const option = settingOption(name, withSweepDefaults({})[name]);
  if (help) option.description = `${help} Default: ${withDefaults(withSweepDefaults({}))[name]}.`;
  return option;
}

function stepsOf(settings: Settings, stepsPerEpoch: number | undefined): (amount: number) => number {
  if (settings.unit !== 'epochs') return (amount) => toSteps(amount, settings, 0);
  if (stepsPerEpoch !== undefined && stepsPerEpoch > 0) return (epochs) => epochs * stepsPerEpoch;
  throw refusal(
    'bad-setting',
    'The warmup counts steps, and the budgets count epochs.',
    'Give --steps-per-epoch, or use `anneal sweep run --dry-run`, which counts the text.',
  );
}

/** For more than budgets. */
function printTree(request: SweepRequest, options: PlanOptions): void {
  const design = designSweep(request, null);
  const { settings, trunks, wanted, notes } = design;
  for (const [trunk, own] of options.warmup ? branchesByTrunk(trunks, wanted) : []) {
    const run = runSettings(settings, trunk);
    checkWarmup(own, run.warmup, stepsOf(run, options.stepsPerEpoch));
  }
  sayNotes(notes);
  const tree = planTree(design);
  const { branches = [], skipped = [] } = design.budgets ?? {};
  const json = { branches, skipped: skipped.map(({ budget }) => budget), ...treeJson(tree), notes };
  printResult(options, json, () => `${treeText(tree)}\n\n${totalText(tree, settings.unit)}`);
}

export function addPlanCommand(sweep: Command, call: Call): void {
  const command = subcommand(
    sweep,
    'plan',
    'Show where each budget branches off the trunk, and the cost against separate runs. It trains nothing.',
  );
  addGridOptions(command)
    .option('--warmup <n>', 'Steps of warmup. If given, a branch inside it is refused.', parseWholeNumber)
    .option(
      '--steps-per-epoch <n>',
      'The steps in an epoch, to check --warmup against budgets in epochs.',
      parseWholeNumber,
    );
  for (const name of ['decayRatio', 'minDecay', 'unit', 'batchSize', 'blockSize'] as const)
    command.addOption(sweepSettingOption(name));

  command.action(async (options: PlanOptions) => {
    const { budgets, file, vary, lrs, seeds } = options;
    if (file ?? vary ?? options.settings ?? lrs ?? seeds)
      return printTree(await gridRequest(call, options), options);
    if (budgets === undefined)
      throw refusal('bad-budget', 'No budget is given.', 'Give {setting:budgets}, such as 20,40,80.');
    const given = givenSettings(options);
    requireValidSettings(given);
    const settings = withDefaults(withSweepDefaults(given));
    const plan = planBudgets(parseNumbers(budgets, '{setting:budgets}'), settings);
    if (options.warmup) checkWarmup(plan.branches, options.warmup, stepsOf(settings, options.stepsPerEpoch));
    const { branches, skipped, cost, costSeparate } = plan;
    const notes = skipped.map(({ reason }) => reason);
    sayNotes(notes);
    const json = {
      branches,
      skipped: skipped.map(({ budget }) => budget),
      cost,
      cost_separate: costSeparate,
      notes,
    };
    const rows = branches.map(({ budget, branch, decay }) => [budget, branch, decay].map(formatInteger));
    const total = costText(plan, options.unit ? ` ${options.unit}` : '');
    printResult(options, json, () => `${table([['BUDGET', 'BRANCH', 'DECAY'], ...rows])}\n\nCost: ${total}.`);
  });
}
