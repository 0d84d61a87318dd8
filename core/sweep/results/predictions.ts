/** What was predicted of a proposed run, and how the run then did. */
import { max } from 'd3-array';
import type { Table } from '../../report/table.ts';
import { formatInterval, formatSignificant } from '../../scaling/format.ts';
import { CONFIDENCE } from '../../scaling/law.ts';
import { formatInteger, formatLoss } from '../../system/units.ts';
import { rateText } from '../design/axes.ts';
import { describeValues } from '../design/value-text.ts';
import type { ProposedRun, RunPrediction } from '../stored-predictions.ts';
import { sameValue } from './factors.ts';
import type { BranchRow, SweepReport } from './report.ts';
import { branchFlops, shownState } from './summary.ts';

/** The compute to propose a run for when none is named: four times that of the largest that has finished. */
export function usualCompute({ branches }: SweepReport): number | null {
  const largest = max(branches, (branch) =>
    branch.valLoss === null || branch.diverged ? null : branchFlops(branch),
  );
  return largest === undefined ? null : 4 * largest;
}

/** The branch may have more `values`, of keys that were varied later. */
export const branchOf = (
  { branches }: Pick<SweepReport, 'branches'>,
  run: ProposedRun,
): BranchRow | undefined =>
  branches.find(
    (branch) =>
      (['setting', 'lr', 'seed', 'budget', 'decay', 'decayType'] as const).every(
        (key) => branch[key] === run[key],
      ) &&
      (run.variant === undefined || branch.variant === run.variant) &&
      Object.entries(run.values).every(([key, value]) => sameValue(branch.values[key], value)),
  );

export interface CheckedPrediction extends RunPrediction {
  /** Null until the run is added to the sweep. */
  branch: BranchRow | null;
  /** Null until it has finished, and if it diverged. `error` is the share by which it lies above the prediction. */
  outcome: { loss: number; error: number; isInside: boolean } | null;
}

/** Oldest first. */
export function predictionsOf(report: SweepReport): CheckedPrediction[] {
  return report.predictions.made.map((prediction) => {
    const branch = branchOf(report, prediction.run) ?? null;
    const loss = branch?.diverged ? null : (branch?.valLoss ?? null);
    const [low, high] = prediction.interval;
    const outcome =
      loss === null
        ? null
        : { loss, error: loss / prediction.loss - 1, isInside: low <= loss && loss <= high };
    return { ...prediction, branch, outcome };
  });
}

const runText = ({ setting, lr, values, variant }: ProposedRun): string =>
  [setting, `lr ${rateText(lr)}`, ...describeValues(values), ...(variant ? [variant] : [])].join(', ');

/** The proposals that were run, each against its prediction. Null if there is none. */
export function predictionTable(report: SweepReport): Table | null {
  const lossCell = (value: number) => ({ text: formatLoss(value), value });
  const rows = predictionsOf(report).flatMap(({ run, branch, outcome, ...made }) => {
    if (!branch) return [];
    const error = outcome && 100 * outcome.error;
    return [
      [
        runText(run),
        { text: formatInteger(run.budget), value: run.budget },
        { text: formatSignificant(made.compute), value: made.compute },
        `${made.madeAt.slice(0, 16).replace('T', ' ')} UTC`,
        lossCell(made.loss),
        formatInterval(made.interval, formatLoss),
        outcome ? lossCell(outcome.loss) : shownState(branch),
        error === null
          ? null
          : { text: `${error < 0 ? '−' : '+'}${Math.abs(error).toFixed(2)} %`, value: error },
        outcome && (outcome.isInside ? 'yes' : 'no'),
      ],
    ];
  });
  if (rows.length === 0) return null;
  const labels = [
    'Run',
    'Budget',
    'FLOPs',
    'Predicted on',
    'Predicted',
    `${100 * CONFIDENCE} % interval`,
    'Measured',
    'Error',
    'Inside',
  ];
  return {
    title: 'Proposed runs against their predictions',
    columns: labels.map((label) => ({ label })),
    rows,
  };
}

/** A prediction under the names that JSON has. */
export function predictionRecord({ run, madeAt, lawInterval, ...rest }: RunPrediction) {
  const { setting, budget, lr, seed, values, variant = null } = run;
  const { compute, params, tokens, loss, interval, points } = rest;
  return {
    ...{ setting, budget, lr, seed, values, variant, compute, params, tokens, loss, interval },
    ...{ law_interval: lawInterval, points, predicted_at: madeAt },
  };
}

/** For `sweep show`: every proposal, with its run's result where it has one. */
export const predictionRecords = (report: SweepReport) =>
  predictionsOf(report).map(({ branch, outcome, ...made }) => ({
    ...predictionRecord(made),
    tag: branch?.tag ?? null,
    state: branch ? shownState(branch) : 'proposed',
    measured: outcome?.loss ?? null,
    relative_error: outcome?.error ?? null,
    inside_interval: outcome?.isInside ?? null,
  }));
