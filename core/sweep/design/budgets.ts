/** Where each budget branches off the trunk, and how much training that saves. */
import { sum } from 'd3-array';
import { refusal } from '../../system/errors.ts';
import { formatInteger } from '../../system/units.ts';
import { decayLength } from '../../train/settings/schedule.ts';
import type { Settings } from '../../train/settings/settings.ts';

const MAX_BUDGET = 1e15;

/** All three count in the sweep's unit, and `budget` = `branch` + `decay`. */
export interface BranchPoint {
  budget: number;
  branch: number;
  decay: number;
}

export interface BudgetPlan {
  /** Ascending. */
  branches: BranchPoint[];
  skipped: { budget: number; reason: string }[];
  /** The trunk up to its last branch point, and every decay. */
  cost: number;
  /** A run of its own for every budget. */
  costSeparate: number;
}

export function planBudgets(
  budgets: number[],
  { decayRatio, minDecay }: Pick<Settings, 'decayRatio' | 'minDecay'>,
): BudgetPlan {
  const bad = budgets.find((budget) => !Number.isInteger(budget) || budget < 0 || budget > MAX_BUDGET);
  if (bad !== undefined || budgets.length === 0) {
    throw refusal(
      'bad-budget',
      bad === undefined ? 'No budget is given.' : `${bad} cannot be a budget.`,
      'Give {setting:budgets} whole numbers from 1 to 1e15, such as 20,40,80.',
    );
  }
  const points = [...new Set(budgets)]
    .sort((a, b) => a - b)
    .map((budget) => {
      const decay = decayLength(budget, decayRatio, minDecay);
      return { budget, branch: budget - decay, decay };
    });
  const branches = points.filter(({ branch }) => branch > 0);
  const skipped = points
    .filter(({ branch }) => branch <= 0)
    .map(({ budget, decay }) => ({
      budget,
      reason: `Budget ${formatInteger(budget)} is skipped: a decay of ${formatInteger(decay)} leaves it no stable part.`,
    }));
  const cost = (branches.at(-1)?.branch ?? 0) + sum(branches, ({ decay }) => decay);
  return { branches, skipped, cost, costSeparate: sum(branches, ({ budget }) => budget) };
}

/** For branches off a stored checkpoint, which is all of their trunk. */
export function allDecayPlan(budgets: number[]): BudgetPlan {
  const { branches, skipped, costSeparate } = planBudgets(budgets, { decayRatio: 0, minDecay: 0 });
  if (skipped.length > 0)
    throw refusal('bad-budget', '0 cannot be a budget.', 'Give {setting:budgets} above 0.');
  const decays = branches.map(({ budget }) => ({ budget, branch: 0, decay: budget }));
  return { branches: decays, skipped, cost: costSeparate, costSeparate };
}

/** Refuses a branch inside the warmup: it would decay from below the peak rate, which no single run does. */
export function checkWarmup(
  branches: BranchPoint[],
  warmup: number,
  inWarmupUnit: (amount: number) => number,
  unit = 'step',
): void {
  const early = branches.find(({ branch }) => inWarmupUnit(branch) < warmup);
  if (!early) return;
  const at = formatInteger(inWarmupUnit(early.branch));
  throw refusal(
    'decay-in-warmup',
    `Budget ${formatInteger(early.budget)} would branch at ${unit} ${at}, inside the warmup of ${formatInteger(warmup)} ${unit}s.`,
    `Leave that budget out, or lower {setting:warmup} to ${at} or less.`,
  );
}

/**
 * Up to about four passes, repeated text is worth nearly as much as new text (Muennighoff et al., "Scaling
 * Data-Constrained Language Models", 2023).
 */
const MANY_PASSES = 4;

/** `passes` says how often each budget goes through the data. */
export function repetitionNotes(passes: Map<number, number>): string[] {
  const budgets = [...passes].filter(([, count]) => count > MANY_PASSES).map(([budget]) => budget);
  if (budgets.length === 0) return [];
  const [first, last] = [Math.min(...budgets), Math.max(...budgets)];
  const times = Number((passes.get(last) as number).toPrecision(3));
  const others =
    first < last ? `, and every budget from ${formatInteger(first)} up more than ${MANY_PASSES} times` : '';
  return [
    `Budget ${formatInteger(last)} repeats the data ${times} times${others}. Past about ${MANY_PASSES} passes, repeats are worth less than new data, which bends a scaling law.`,
  ];
}
