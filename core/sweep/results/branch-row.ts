/** What a branch and its stages have measured, read from their jobs' folders. */
import { readIfIntact } from '../../formats/json-file.ts';
import type { TaskScore } from '../../infer/tasks/task.ts';
import { readProgress } from '../../jobs/store/log.ts';
import { toProblem } from '../../system/errors.ts';
import { progressSchema, runFiles } from '../../train/run/files.ts';
import { SCORES_FORMAT } from '../../train/run/scores.ts';
import { toSteps } from '../../train/settings/schedule.ts';
import { readSummaryIfIntact } from '../../train/worker/summary.ts';
import { modelOf, segmentFolder } from '../built-in-jobs.ts';
import { sizeText } from '../design/axes.ts';
import { decayOf, runSettings, stageSettings } from '../design/runs.ts';
import type { Branch, Trunk, Values } from '../design/schema.ts';
import { lengthIn } from '../design/tree.ts';
import { valuesOf } from '../design/vary.ts';
import { currentResult } from '../external/result.ts';
import type { CommandTrainer } from '../external/trainer.ts';
import { stageTrainer } from '../placeholders.ts';
import { branchFolder, scoringFolder, stageFolder, type SweepRecord } from '../record.ts';
import { jobView, type JobView, type Locator } from './job-view.ts';

/** What is measured of a finished branch or stage. */
interface Measured {
  valLoss: number | null;
  valBySource: Record<string, number>;
  /** By task. An external trainer reports only `acc`. */
  scores: Record<string, Pick<TaskScore, 'acc'> & Partial<TaskScore>>;
  checkpoint: string | null;
  /** Whether its training, or any before it, has diverged. It then stays out of means and fits, whatever its loss. */
  diverged: boolean;
}

export interface StageRow extends Measured {
  name: string;
  /** In the sweep's unit, where that can be told. */
  length?: number | null;
  /** Null until it is queued. */
  job: JobView | null;
}

interface Outcome extends Measured {
  params: number | null;
  tokens: number | null;
  notes: string[];
}

export interface BranchRow extends Omit<Branch, 'variant'>, Outcome {
  /** Of every key of the record's `vary`, be it the trunk's or the decay's. */
  values: Values;
  variant: string | null;
  setting: string;
  lr: number;
  seed: number;
  /** The trunk's validation loss where the branch left it. */
  stableLoss: number | null;
  /** Null until it is queued. */
  job: JobView | null;
  stages: StageRow[];
  /** Those that score it or its stages on tasks that were added later. */
  scoringJobs?: JobView[];
}

export interface TrunkRow extends Trunk {
  /** Each with the branch point that it trains up to. */
  jobs: (JobView & { until: number | null })[];
}

const NOTHING: Outcome = {
  ...{ valLoss: null, valBySource: {}, scores: {}, checkpoint: null, diverged: false },
  ...{ params: null, tokens: null, notes: [] },
};

/** Clipped gradients can keep a loss finite that has run away. It is then well above that of guessing. */
const WORSE_THAN_GUESSING = 1.25;

function ownOutcome(
  job: string,
  { taskDigests = [] }: SweepRecord,
): Outcome & { steps?: number; vocabSize?: number } {
  const notes: string[] = [];
  const summary = readSummaryIfIntact(job, (text) => notes.push(text));
  if (!summary) return { ...NOTHING, notes };
  const stored = (taskDigests.length > 0 ? [job, scoringFolder(job)] : []).flatMap(
    (folder) => readIfIntact(runFiles(folder).scores, SCORES_FORMAT, (text) => notes.push(text)) ?? [],
  );
  const scores = stored.flatMap((each) => each.scores).filter(({ digest }) => taskDigests.includes(digest));
  return {
    valLoss: summary.last_val,
    // Version 0.1 knew one source.
    valBySource: summary.val_by_source ?? {},
    scores: Object.fromEntries(scores.map(({ name, score }) => [name, score])),
    checkpoint: summary.checkpoint,
    diverged: false,
    vocabSize: summary.vocab_size,
    params: summary.params,
    tokens: null,
    steps: summary.total_steps,
    notes: [...notes, ...(stored.at(-1)?.notes ?? [])],
  };
}

function externalOutcome(job: string, trainer: CommandTrainer, isHere: boolean): Outcome {
  const result = currentResult(job, trainer, isHere);
  if (!result) return NOTHING;
  const { loss: valLoss, params, tokens, checkpoint, diverged, notes } = result;
  const scores = Object.fromEntries(
    Object.entries(result.scores ?? {}).map(([name, acc]) => [name, { acc }]),
  );
  return {
    valLoss,
    valBySource: result.valBySource ?? {},
    scores,
    checkpoint,
    diverged,
    params,
    tokens,
    notes,
  };
}

const hasDiverged = (job: JobView | null) => job?.problem?.code === 'diverged';

export function branchRow(
  folder: string,
  record: SweepRecord,
  trunk: TrunkRow,
  branch: Branch,
  entryAt: Locator,
): BranchRow {
  const { trainer, settings, vary = {}, stages = [], taskDigests } = record;
  const command = 'command' in trainer ? trainer.command : null;

  function outcomeOf(job: JobView | null, own: CommandTrainer | null): ReturnType<typeof ownOutcome> {
    if (job?.state !== 'done') return { ...NOTHING, diverged: hasDiverged(job) };
    try {
      return own ? externalOutcome(job.folder, own, !record.remote) : ownOutcome(job.folder, record);
    } catch (error) {
      // One damaged result leaves the others to be seen.
      return { ...NOTHING, notes: [toProblem(error).message] };
    }
  }

  const job = jobView(branchFolder(folder, branch), entryAt);
  const { steps: lastStep, vocabSize = Infinity, ...outcome } = outcomeOf(job, command);
  const isCutOff =
    job?.state !== 'done' &&
    trunk.jobs.some((each) => hasDiverged(each) && (each.until ?? 0) <= branch.branch);
  const row: BranchRow = {
    ...{ ...branch, ...outcome, diverged: outcome.diverged || isCutOff },
    ...{ values: valuesOf(Object.keys(vary), trunk, branch), variant: branch.variant ?? null },
    ...{ setting: sizeText(trunk.size), lr: trunk.lr, seed: trunk.seed, stableLoss: null, job, stages: [] },
  };
  for (const [index, stage] of stages.entries()) {
    const own = jobView(stageFolder(folder, branch, index, stage.name), entryAt);
    const { valLoss, valBySource, scores, checkpoint, diverged, notes } = outcomeOf(
      own,
      command && stageTrainer(command, stage),
    );
    row.notes = [...row.notes, ...notes.map((note) => `In the stage ${stage.name}: ${note}`)];
    row.stages.push({
      ...{ name: stage.name, job: own, valLoss, valBySource, scores, checkpoint },
      length: lengthIn(settings.unit, stageSettings(settings, trunk, stage)),
      diverged: diverged || (row.stages.at(-1) ?? row).diverged,
    });
  }
  if (!('own' in trainer)) return row;

  const { parameters, tokensTrain, startStep = trainer.own.startStep } = modelOf(trunk);
  const run = runSettings(settings, trunk, branch);
  const steps = lastStep === undefined ? toSteps(branch.budget, run, tokensTrain) : lastStep - startStep;
  const stable = readProgress(segmentFolder(folder, record, trunk, branch), progressSchema);
  const change = decayOf(record, branch);
  // On text that is new to a trained model, a loss above that of guessing is no sign of divergence.
  const last =
    change?.data || change?.mix ? stable : readProgress(branchFolder(folder, branch), progressSchema);
  const hasRunAway = !trainer.own.initFrom && (last?.loss ?? 0) > WORSE_THAN_GUESSING * Math.log(vocabSize);
  const scored = taskDigests ? [row, ...row.stages].flatMap((each) => each.job?.folder ?? []) : [];
  return {
    ...row,
    diverged: row.diverged || hasRunAway,
    stages: row.stages.map((stage) => ({ ...stage, diverged: stage.diverged || hasRunAway })),
    stableLoss: stable?.phase === 'training' && stable.fraction === 1 ? stable.lastVal : null,
    // The characters that a decay's own text adds do not make it a model of another size.
    params: change?.data ? parameters : (row.params ?? parameters),
    tokens: steps * run.batchSize * run.blockSize,
    scoringJobs: scored.flatMap((each) => jobView(scoringFolder(each), entryAt) ?? []),
  };
}
