/** The next run to make: for a compute budget, the size, budget and rate, with the loss that the sweep's law predicts. */
import { least, mean } from 'd3-array';
import { fitLaw, type Fit } from '../../scaling/fit.ts';
import { formatCount, formatSignificant } from '../../scaling/format.ts';
import { computeOptimal, flopsOf } from '../../scaling/law.ts';
import { predict } from '../../scaling/predict.ts';
import { AnnealError, errorCode, refusal, toProblem } from '../../system/errors.ts';
import { formatLoss, plural } from '../../system/units.ts';
import { repetitionNotes } from '../design/budgets.ts';
import { runSettings } from '../design/runs.ts';
import type { SweepRequest, Trunk } from '../design/schema.ts';
import { branchOf, usualCompute } from '../results/predictions.ts';
import type { BranchRow, SweepReport } from '../results/report.ts';
import { pointsByRecipe, seedGroups, type RecipePoints, type SeedGroup } from '../results/summary.ts';
import { writePrediction, type RunPrediction } from '../stored-predictions.ts';
import { candidatesFor, type CountedBranch, type Search } from './candidates.ts';
import { rateFor } from './rate.ts';
import { nextCommand, requestFor } from './request.ts';

export interface Proposal {
  prediction: RunPrediction;
  /** What its budget counts. */
  unit: string;
  /** For `sweeps.start`. */
  request: SweepRequest;
  command: string;
  notes: string[];
}

/** How far a run may miss the compute, and a size the law's best, before a note says so. */
const [SPENT_SHARE, SIZE_FACTOR] = [0.05, 2];

const isCounted = (branch: BranchRow): branch is CountedBranch => Boolean(branch.params && branch.tokens);

/** A point is a mean over seeds, and one run scatters more than that by this much, in log loss. */
function seedDeviation(groups: SeedGroup[]): number {
  const variances = groups.flatMap(({ spread, mean: loss, seeds }) =>
    spread === null ? [] : (spread / loss) ** 2 * (1 - 1 / seeds),
  );
  return Math.sqrt(mean(variances) ?? 0);
}

function sizeNotes({ law, flops, settings, isSizeFree }: Search, params: number): string[] {
  if (law.A === null) return ['The size is one of the sweep’s, since the law holds at no other.'];
  if (law.B === null) return ['The budget is one of the sweep’s, since the law holds at no other.'];
  const best = computeOptimal(law, flops)?.params;
  if (!best || Math.abs(Math.log(best / params)) < Math.log(SIZE_FACTOR)) return [];
  const reason = isSizeFree
    ? 'but no valid model of the sweep’s shape and budget comes closer'
    : settings
      ? 'but a sweep from a checkpoint has no other sizes'
      : 'but Anneal cannot count the parameters of another trainer’s models, and keeps to the sweep’s sizes';
  return [`By the law the best size has ${formatCount(best)} parameters, ${reason}.`];
}

function proposeFor(whole: SweepReport, recipe: RecipePoints, fit: Fit, flops: number): Proposal {
  const { record } = whole;
  const report = { ...whole, branches: recipe.branches };
  const groups = seedGroups(recipe.branches).filter(({ first }) => isCounted(first));
  const model = least(groups, (group) => group.mean)?.first as CountedBranch;
  const trunk = record.trunks.find(({ name }) => name === model.trunk) as Trunk;
  const own = 'own' in record.trainer ? record.trainer.own : null;
  const search: Search = {
    ...{ law: fit.law, flops, model, runs: groups.map(({ first }) => first).filter(isCounted) },
    settings: own && runSettings(record.settings, trunk),
    isSizeFree: own !== null && !own.initFrom && !('init_from' in model.values),
  };

  let obstacle: AnnealError | undefined;
  for (const candidate of candidatesFor(search)) {
    const { params, tokens, budget } = candidate;
    const { prediction, notes: warnings } = predict(
      fit,
      recipe.points,
      { params, tokens },
      seedDeviation(groups),
    );
    if (!prediction) continue;
    const rate = rateFor(report, candidate);
    try {
      const { request, run, branches } = requestFor(whole, model, candidate, rate.lr);
      const spent = flopsOf(candidate);
      const passes =
        record.settings.unit === 'epochs' ? budget : tokens / (trunk.model?.tokensTrain ?? Infinity);
      const notes = [
        ...fit.notes,
        ...sizeNotes(search, params),
        ...rate.notes,
        ...warnings,
        ...repetitionNotes(new Map([[budget, passes]])),
      ];
      if (Math.abs(spent / flops - 1) > SPENT_SHARE)
        notes.push(
          `The run takes ${formatSignificant(spent, 3)} FLOPs, which is as near as its size and whole ${record.settings.unit} come.`,
        );
      if (branches > 1)
        notes.push(
          `The sweep gives the run all its ${plural(branches, 'decay')}. The prediction is for "${run.variant}".`,
        );
      if ('command' in record.trainer && !record.trainer.command.trunk)
        notes.push('The trainer has no "trunk" command, so train the trunk to the branch point first.');
      const { loss, runInterval: interval, interval: lawInterval } = prediction;
      const made = { madeAt: new Date().toISOString(), run, compute: flops, points: recipe.points.length };
      return {
        prediction: { ...made, params, tokens, loss, interval, lawInterval },
        ...{ unit: record.settings.unit, request, command: nextCommand(request), notes },
      };
    } catch (error) {
      if (!(error instanceof AnnealError)) throw error;
      obstacle ??= error;
    }
  }
  const spent = recipe.points.map(flopsOf);
  throw refusal(
    'no-next-run',
    `No run of this sweep spends ${formatSignificant(flops)} FLOPs ({setting:compute}). ${obstacle?.message ?? 'None of the sizes and budgets at which its law holds comes near that.'}`,
    `Its runs took from ${formatSignificant(Math.min(...spent), 3)} to ${formatSignificant(Math.max(...spent), 3)} FLOPs. Ask for a few times the largest.`,
  );
}

function fitOf({ points, branches }: RecipePoints): Fit {
  const measured = seedGroups(branches).map(({ first }) => first);
  if (!measured.some(isCounted) && branches.some(({ job, diverged }) => job?.state === 'done' && !diverged)) {
    throw refusal(
      'no-law',
      'The sweep has no law in FLOPs: that takes the final loss, the parameters and the tokens of each branch.',
      'Give the trainer its "loss", "params" and "tokens", and run the sweep again to read them.',
    );
  }
  try {
    return fitLaw(points);
  } catch (error) {
    if (errorCode(error) !== 'too-few-points') throw error;
    const { message, hint } = toProblem(error);
    throw refusal('no-law', `The sweep has no law to predict from. ${message}`, hint);
  }
}

/** Where recipes have a law each, it takes the one whose run is predicted to do best. It writes nothing. */
export function proposeRun(report: SweepReport, compute?: number): Proposal {
  // Without a finished run there is no law either, which is refused first.
  const flops = compute ?? usualCompute(report) ?? 0;
  const recipes = pointsByRecipe(report);
  const refusals: AnnealError[] = [];
  const proposals = recipes.flatMap((recipe) => {
    try {
      return { name: recipe.name, proposal: proposeFor(report, recipe, fitOf(recipe), flops) };
    } catch (error) {
      if (!(error instanceof AnnealError)) throw error;
      refusals.push(error);
      return [];
    }
  });
  const best = least(proposals, ({ proposal }) => proposal.prediction.loss);
  if (!best) throw refusals[0];
  if (recipes.length > 1) {
    const rivals =
      proposals.length > 1
        ? `whose law predicts the lowest loss of the ${proposals.length}`
        : 'the only one with a law for this compute';
    best.proposal.notes.unshift(`The run is of ${best.name}, ${rivals}.`);
  }
  return best.proposal;
}

/** Stores the prediction, unless the run has begun: it must not be made with any knowledge of the result. */
export function proposeAndStore(report: SweepReport, compute?: number): Proposal {
  const proposal = proposeRun(report, compute);
  const { prediction, notes } = proposal;
  const branch = branchOf(report, prediction.run);
  if (branch?.job) {
    const result = branch.valLoss === null ? '' : `, with a loss of ${formatLoss(branch.valLoss)}`;
    notes.push(
      `The sweep has this run already, as ${branch.tag}${result}, so this prediction is not stored.`,
    );
    return proposal;
  }
  try {
    writePrediction(report.folder, prediction);
  } catch (error) {
    notes.push(
      `The prediction could not be stored, so the run will not be shown against it. ${toProblem(error).message}`,
    );
  }
  return proposal;
}
