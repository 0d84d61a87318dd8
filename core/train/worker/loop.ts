/**
 * The training loop. A step is a function of the seed, its number and the state before it, and evaluating,
 * sampling and saving touch none of those: a run that is killed and resumed ends as one that never stopped.
 */
import { setImmediate } from 'node:timers/promises';
import type { Method } from '../../engines/interface/method.ts';
import type { Attempt } from '../../jobs/attempt.ts';
import { openMetrics, type MetricsRow } from '../../metrics/log.ts';
import { totalTokens } from '../../metrics/series.ts';
import { descriptionFiles } from '../../models/checkpoint.ts';
import { failure } from '../../system/errors.ts';
import { pointedCheckpoint, type TrainingState } from '../run/checkpoints.ts';
import { shellQuote } from '../settings/command-line.ts';
import { learningRateAt } from '../settings/schedule.ts';
import { trainingBatches, validate } from './batches.ts';
import type { OpenedModel } from './open-model.ts';
import type { PreparedRun } from './prepare.ts';
import type { Reporter } from './reporter.ts';
import { sampler } from './samples.ts';
import { saveInProcess, saveInThread } from './saver.ts';
import { StepQueue } from './step-queue.ts';

/** Looking for a stop request takes two file lookups, which on a network disk outlast a GPU's step. */
const STOP_POLL_MS = 50;

function diverged(
  folder: string,
  { task, setup }: PreparedRun,
  { step, best }: TrainingState,
  { precision }: Method,
): Error {
  const { lr } = task.settings;
  // A checkpoint that does worse than guessing is no place to go on from.
  const good = best && best.loss < Math.log(setup.config.vocabSize) && pointedCheckpoint(folder, 'best');
  const restart = good
    ? ` The last good checkpoint is kept: go on from it with {setting:initFrom} ${shellQuote(good)}.`
    : '';
  const overflow =
    precision === 'f16'
      ? ' If the model has large activations, which overflow f16, use {setting:precision=fp32}.'
      : '';
  return failure(
    'diverged',
    `Training diverged at step ${step}: the loss or its gradient became NaN or infinite.`,
    `Use a lower {setting:lr} than ${lr}, or a longer {setting:warmup}.${overflow}${restart}`,
  );
}

/** Steps until the run's end or a stop, and keeps `state` up to date. All that it has saved is on the disk when it ends. */
export async function runSteps(
  attempt: Attempt,
  run: PreparedRun,
  { model, runsAhead, methodRecord: { method } }: OpenedModel,
  state: TrainingState,
  reporter: Reporter,
): Promise<void> {
  const { folder } = attempt;
  const { task, corpus, setup, span } = run;
  const { seed, beta2, momentum, weightDecay, dropout, evalInterval, evalIters, saveInterval, keep } =
    task.settings;
  const { config, schedule, workload } = setup;
  const metrics = openMetrics(folder, attempt.number, state.step);
  const description = descriptionFiles(config, dropout, corpus.tokenizer);
  const sample = sampler(model, run);
  const clockStart = performance.now() - 1000 * state.elapsedSeconds;
  const rounded = (value: number) => Number(value.toPrecision(7));
  const isFirst = (step: number) => step === schedule.startStep + 1;
  const evaluatesAt = (step: number) => step === span.last || isFirst(step) || step % evalInterval === 0;
  const batchAt = trainingBatches(corpus, task.mix, workload, seed);
  const queue = new StepQueue(runsAhead);

  async function requireFinite(value: number): Promise<void> {
    if (Number.isFinite(value)) return;
    // The message names the best checkpoint, which may still be on its way.
    await saving;
    throw diverged(folder, run, state, method);
  }

  function startStep(step: number) {
    const update = { learningRate: learningRateAt(schedule, step), beta2, momentum, weightDecay };
    return model.step(batchAt(step), { seed, step }, update);
  }

  async function evaluate(row: MetricsRow): Promise<void> {
    const { step } = row;
    if (isFirst(step)) reporter.begun(row);
    const validation = await validate(model, corpus, workload, evalIters);
    if (validation) {
      const { loss, bySource } = validation;
      row.val_loss = loss;
      if (corpus.facts.val.sources.length > 1) row.val_by_source = bySource;
      await requireFinite(loss);
      state.last = { step, loss };
      if (loss < (state.best?.loss ?? Infinity)) state.best = state.last;
    }
    // What a model writes after one step is noise, and would use up the time for the next samples.
    if (step === span.last || step > 1) row.sample = await sample(step === span.last);
  }

  async function finishStep(): Promise<MetricsRow> {
    const { loss, gradientNorm, ms } = await queue.oldest();
    const lr = learningRateAt(schedule, state.step);
    const step = ++state.step;
    await requireFinite(loss + gradientNorm);
    const row = {
      step,
      loss: rounded(loss),
      lr,
      grad_norm: rounded(gradientNorm),
      step_ms: Number(ms.toFixed(3)),
      elapsed: 0,
    };
    if (evaluatesAt(step)) await evaluate(row);
    row.elapsed = state.elapsedSeconds = Math.round(performance.now() - clockStart) / 1000;
    metrics.append(row);
    return row;
  }

  let saving = Promise.resolve();
  let hasFailedToSave = false;
  async function save(asOf: TrainingState): Promise<void> {
    const counted = { ...asOf, tokens: totalTokens(run.tokens, asOf.step) };
    const snapshot = { config, description, slots: model.slots, state: counted, ...(await model.snapshot()) };
    const saved = await (runsAhead ? saveInThread : saveInProcess)({
      folder,
      snapshot,
      keep,
      metrics: metrics.descriptor,
    });
    if (!saved) throw diverged(folder, run, asOf, method);
  }

  let stopping = false;
  let polledAt = 0;
  async function pollForStop(): Promise<void> {
    // Signals and the device's answers are delivered between turns of the event loop.
    await setImmediate();
    if (hasFailedToSave) await saving;
    if (runsAhead && performance.now() - polledAt < STOP_POLL_MS) return;
    polledAt = performance.now();
    stopping ||= attempt.stopRequested();
  }

  try {
    do {
      // No step is queued past one whose weights may be evaluated or saved.
      const mayQueue = (next: number) =>
        queue.length === 0 || !(stopping || queue.isFull || evaluatesAt(next) || next % saveInterval === 0);
      for (let next; mayQueue((next = state.step + queue.length));) {
        queue.add(() => startStep(next));
        if (runsAhead && !queue.isFull) await setImmediate();
      }
      const row = await finishStep();
      await pollForStop();
      const { step } = row;
      const isDue = stopping || step === span.last || state.best?.step === step || step % saveInterval === 0;
      if (isDue && queue.length === 0) {
        await saving;
        saving = save({ ...state });
        saving.catch(() => (hasFailedToSave = true));
        if (!runsAhead) await saving;
      }
      reporter.stepped(run, row, state, evaluatesAt(step));
    } while (state.step < span.last && !(stopping && queue.length === 0));
    await saving;
  } finally {
    await Promise.allSettled([queue.abandon(), saving]);
  }
}
