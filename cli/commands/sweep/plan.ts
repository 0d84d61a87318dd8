/** `anneal sweep plan`. */
import type { Command, Option } from 'commander';
import { parseNumbers } from '../../../core/sweep/design/axes.ts';
import { checkWarmup, planBudgets, type BudgetPlan } from '../../../core/sweep/design/budgets.ts';
import { SWEEP_HELP, withSweepDefaults } from '../../../core/sweep/design/design.ts';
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

interface PlanOptions extends JsonOption, Partial<Settings> {
  budgets: string;
  stepsPerEpoch?: number;
}

export const BUDGETS_HELP =
  'The training lengths to get a finished model for, in --unit and with the decay included, such as 20,40,80 or 1M,2M.';

export function sweepSettingOption(name: SettingName): Option {
  const help = SWEEP_HELP[name];
  const option = settingOption(name, withSweepDefaults({})[name]);
  if (help) option.description = `${help} Default: ${withDefaults(withSweepDefaults({}))[name]}.`;
  return option;
}

export function costText({ cost, costSeparate }: BudgetPlan, unit: string): string {
  const saved = costSeparate > 0 ? Math.round(100 * (1 - cost / costSeparate)) : 0;
  return `${formatInteger(cost)}${unit}, against ${formatInteger(costSeparate)} for separate runs (${saved} % less)`;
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

export function addPlanCommand(sweep: Command): void {
  const command = subcommand(
    sweep,
    'plan',
    'Show where each budget branches off the trunk, and the cost against separate runs. It trains nothing.',
  )
    .requiredOption('--budgets <list>', BUDGETS_HELP)
    .option('--warmup <n>', 'Steps of warmup. If given, a branch inside it is refused.', parseWholeNumber)
    .option(
      '--steps-per-epoch <n>',
      'The steps in an epoch, to check --warmup against budgets in epochs.',
      parseWholeNumber,
    );
  for (const name of ['decayRatio', 'minDecay', 'unit', 'batchSize', 'blockSize'] as const)
    command.addOption(sweepSettingOption(name));

  command.action((options: PlanOptions) => {
    const given = givenSettings(options);
    requireValidSettings(given);
    const settings = withDefaults(withSweepDefaults(given));
    const plan = planBudgets(parseNumbers(options.budgets, '{setting:budgets}'), settings);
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
