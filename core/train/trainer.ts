/**
 * The training loop. A step is a function of the seed, its number and the state before it, and evaluating,
 * sampling and saving touch none of those: a run that is killed and resumed ends as one that never stopped.
 */
import { setImmediate as breathe } from 'node:timers/promises';
import type { Model } from '../engine/engine.ts';
import { generate } from '../infer/generate.ts';
import type { Attempt } from '../jobs/attempt.ts';
import { firstBroken } from '../model/config.ts';
import { cancellation, errorCode, failure } from '../system/errors.ts';
import { removeStaging } from '../system/files.ts';
import { decode } from '../text/tokenizer.ts';
import { trainingBatch, validationLoss } from './batches.ts';
import {
  checkpointFolder,
  pointedCheckpoint,
  recoverCheckpoints,
  saveCheckpoint,
  type TrainingState,
} from './checkpoint-store.ts';
import { shellQuote } from './command-line.ts';
import { openMetrics, publishMetrics, type MetricsRow } from './metrics.ts';
import { openChecked } from './open-checked.ts';
import { handedOver, openRunModel, prepareRun, type PreparedRun } from './prepare.ts';
import { Reporter } from './reporter.ts';
import { parseTask } from './run-files.ts';
import { learningRateAt } from './schedule.ts';
import { writeSummary } from './summary.ts';

const SAMPLE_TOKENS = 300;
/** Samples are skipped where they would take more than this share of the time. */
const SAMPLING_SHARE = 0.05;

function diverged(folder: string, { task, blueprint }: PreparedRun, { step, best }: TrainingState): Error {
  const { lr } = task.settings;
  // A checkpoint that does worse than guessing is no place to go on from.
  const good = best && best.loss < Math.log(blueprint.config.vocabSize) && pointedCheckpoint(folder, 'best');
  const salvage = good
    ? ` The last good checkpoint is kept: go on from it with --init-from ${shellQuote(good)}.`
    : '';
  return failure(
    'diverged',
    `Training diverged at step ${step}: the loss or its gradient became NaN or infinite.`,
    `Use a lower --lr than ${lr}, or a longer --warmup.${salvage}`,
  );
}

/** Writes a little text with the model as it is, always from the same start and with the same dice. */
function sampler(model: Model, { corpus, task }: PreparedRun): (force: boolean) => string | undefined {
  const { tokenizer } = corpus;
  const prompt = tokenizer.unknownIn('\n').length
    ? [...corpus.train.read(0, 1)]
    : [...tokenizer.encode('\n')];
  const options = { maxTokens: SAMPLE_TOKENS, temperature: 0.8, topK: 40, seed: task.settings.seed };
  const limits = { context: task.settings.blockSize, vocabSize: tokenizer.vocabSize };
  let allowedAt = 0;
  return (force) => {
    const began = performance.now();
    if (!force && began < allowedAt) return undefined;
    const text = decode(tokenizer, generate(model, limits, prompt, options));
    allowedAt = began + (performance.now() - began) / SAMPLING_SHARE;
    return text;
  };
}

async function runSteps(
  attempt: Attempt,
  run: PreparedRun,
  model: Model,
  state: TrainingState,
  reporter: Reporter,
): Promise<void> {
  const { folder } = attempt;
  const { task, corpus, blueprint, span } = run;
  const { seed, beta2, weightDecay, dropout, evalInterval, evalIters, saveInterval, keep } = task.settings;
  const { config, schedule, workload } = blueprint;
  const metrics = openMetrics(folder, attempt.number, state.step);
  const sample = sampler(model, run);
  const clockStart = performance.now() - 1000 * state.elapsedSeconds;
  const figure = (value: number) => Number(value.toPrecision(7));

  for (let stopping = false; state.step < span.last && !stopping;) {
    const began = performance.now();
    const learningRate = learningRateAt(schedule, state.step);
    const batch = trainingBatch(corpus.train, workload, seed, state.step);
    const { loss, gradientNorm } = model.step(
      batch,
      { seed, step: state.step },
      { learningRate, beta2, weightDecay },
    );
    const stepMs = Number((performance.now() - began).toFixed(3));
    const step = ++state.step;
    if (!Number.isFinite(loss + gradientNorm)) throw diverged(folder, run, state);

    const row: MetricsRow = {
      step,
      loss: figure(loss),
      lr: learningRate,
      grad_norm: figure(gradientNorm),
      step_ms: stepMs,
      elapsed: 0,
    };
    const isLast = step === span.last;
    const isFirst = step === schedule.startStep + 1;
    const evaluating = isLast || isFirst || step % evalInterval === 0;
    if (evaluating) {
      if (isFirst) reporter.begun(row);
      row.val_loss = validationLoss(model, corpus.val, workload, evalIters) ?? undefined;
      if (row.val_loss !== undefined) {
        if (!Number.isFinite(row.val_loss)) throw diverged(folder, run, state);
        state.last = { step, loss: row.val_loss };
        if (row.val_loss < (state.best?.loss ?? Infinity)) state.best = state.last;
      }
      // What a model writes after one step is noise, and would use up the time for the next samples.
      if (isLast || step > 1) row.sample = sample(isLast);
    }
    row.elapsed = state.elapsedSeconds = Math.round(performance.now() - clockStart) / 1000;
    metrics.append(row);

    // Signals are delivered between turns of the event loop.
    await breathe();
    stopping = attempt.stopRequested();
    if (stopping || isLast || state.best?.step === step || step % saveInterval === 0) {
      const weights = model.readWeights();
      if (firstBroken(weights)) throw diverged(folder, run, state);
      // A checkpoint vouches for the metrics up to its step.
      metrics.flush();
      await saveCheckpoint(
        folder,
        { config, dropout, tokenizer: corpus.tokenizer, weights, optimizer: model.readOptimizer(), state },
        keep,
      );
    }
    reporter.stepped(run, row, state, evaluating);
  }
}

export async function train(attempt: Attempt): Promise<'done' | 'stopped'> {
  const { folder } = attempt;
  const task = parseTask(folder, attempt.spec.task);
  // On a server, the card is not known until the attempt starts.
  if (task.engine.gpu?.uuid === '') task.engine.gpu.name = process.env.ANNEAL_GPU_NAME || 'GPU';
  const reporter = new Reporter(attempt, task.startStep);
  removeStaging(folder);
  const run = await prepareRun(folder, task, (fraction) => {
    if (attempt.stopRequested()) throw cancellation();
    reporter.tokenizing(fraction);
  });

  const saved = recoverCheckpoints(folder, task.settings.keep, (line) => attempt.log(line));
  const { step, last, best, elapsedSeconds } = saved ?? {
    step: run.span.first,
    last: null,
    best: null,
    elapsedSeconds: 0,
  };
  const state = { step, seed: task.settings.seed, last, best, elapsedSeconds };
  reporter.starting(run, state);
  const resumed = saved ? checkpointFolder(folder, saved.step) : handedOver(folder, run);
  const { model, settled } = await openChecked(attempt, run, (engine) => openRunModel(engine, run, resumed));
  const wrapUp = () => {
    reporter.ended();
    return publishMetrics(folder);
  };
  await runSteps(attempt, run, model, state, reporter).catch((error) => {
    // The steps before a divergence are what one wants to study. After other failures, writing may not work.
    if (errorCode(error) === 'diverged') wrapUp();
    throw error;
  });

  const rows = wrapUp();
  const finished = state.step === run.span.last;
  if (finished) writeSummary(folder, run, state, rows, settled);
  attempt.log(
    `${finished ? 'finished' : 'stopped'} at step ${state.step}, saved in ${checkpointFolder(folder, state.step)}`,
  );
  return finished ? 'done' : 'stopped';
}
