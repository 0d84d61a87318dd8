/** The sizes and budgets on which a sweep could spend some compute, the best by its law first. */
import { greatest, groups, sort } from 'd3-array';
import { computeOptimal, flopsOf, predictLoss, type Law } from '../../scaling/law.ts';
import type { Settings } from '../../train/settings/settings.ts';
import { parseSize } from '../design/axes.ts';
import type { BranchRow } from '../results/report.ts';
import { sizesNear, type CountedSize } from './family.ts';

export type CountedBranch = BranchRow & { params: number; tokens: number };

export interface Candidate extends CountedSize {
  /** In the sweep's unit. */
  budget: number;
  tokens: number;
}

export interface Search {
  law: Law;
  flops: number;
  /** The finished branches of the law. */
  runs: CountedBranch[];
  /** The one whose settings the new run takes. */
  model: CountedBranch;
  /** Those settings, if the trainer is Anneal's. */
  settings: Settings | null;
  /** Whether sizes that the sweep lacks can be trained and counted. */
  isSizeFree: boolean;
}

/** A run that spends more or less than the compute by this factor is no answer. */
const MOST_MISSPENT = 2;

function tokensOf(budget: number, { model, settings }: Search): number {
  if (settings?.unit !== 'tokens') return Math.round((budget * model.tokens) / model.budget);
  const perStep = settings.batchSize * settings.blockSize;
  return Math.ceil(budget / perStep) * perStep;
}

/** To three digits, as a person would give it. */
function budgetFor(tokens: number, { model, settings }: Search): number {
  const exact = settings?.unit === 'tokens' ? tokens : (tokens * model.budget) / model.tokens;
  return Math.max(1, Math.round(Number(exact.toPrecision(3))));
}

export function candidatesFor(search: Search): Candidate[] {
  const { law, flops, runs, model, settings, isSizeFree } = search;
  const known = groups(runs, ({ setting }) => setting).map(([setting, own]) => ({
    size: parseSize(setting),
    params: (greatest(own, ({ seed }) => Number(seed === model.seed)) as CountedBranch).params,
  }));
  const sizesFor = (target?: number) =>
    target && settings && isSizeFree ? [...known, ...sizesNear(target, known, settings)] : known;

  // A law without a data term holds only at the lengths that were run.
  const ranked =
    law.B === null
      ? [...new Set(runs.map(({ budget }) => budget))].flatMap((budget) => {
          const tokens = tokensOf(budget, search);
          const ideal = flops / 6 / tokens;
          const loss = predictLoss(law, ideal, tokens);
          return sizesFor(ideal).map((size) => ({ ...size, budget, tokens, loss }));
        })
      : sizesFor(computeOptimal(law, flops)?.params).map((size) => {
          const ideal = flops / 6 / size.params;
          const budget = budgetFor(ideal, search);
          return {
            ...size,
            budget,
            tokens: tokensOf(budget, search),
            loss: predictLoss(law, size.params, ideal),
          };
        });
  // Each is ranked as if it spent the compute exactly, so that none wins by being rounded up.
  const misspent = (candidate: Candidate) => Math.abs(Math.log(flopsOf(candidate) / flops));
  const usable = ranked.filter((each) => each.loss !== null && misspent(each) < Math.log(MOST_MISSPENT));
  return sort(usable, ({ loss }) => loss, misspent).map(({ size, params, budget, tokens }) => ({
    size,
    params,
    budget,
    tokens,
  }));
}
