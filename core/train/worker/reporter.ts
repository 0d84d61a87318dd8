/** Words a run's progress: lines for its log, and figures for whoever watches. */
import { describeMethod } from '../../engines/interface/method.ts';
import { jsonText } from '../../formats/json-file.ts';
import type { Attempt } from '../../jobs/attempt.ts';
import type { MetricsRow } from '../../metrics/log.ts';
import { parameterCount } from '../../models/registry.ts';
import { sha256 } from '../../system/files.ts';
import {
  formatCompact,
  formatDuration,
  formatInteger,
  formatList,
  formatLoss,
  plural,
} from '../../system/units.ts';
import type { TrainingState } from '../run/checkpoints.ts';
import type { RunProgress, MethodRecord } from '../run/files.ts';
import { describeUses, sourceUses } from '../run/mixture.ts';
import type { PreparedRun } from './prepare.ts';
import { modelFlopsUtilization } from './speed.ts';

/** The loss and speed shown are over this many recent steps. */
const RECENT_STEPS = 20;
const TOKENIZING_LOG_SECONDS = 15;

export class Reporter {
  private readonly attempt: Attempt;
  private readonly recent: MetricsRow[] = [];
  private progress: RunProgress;
  private first: MetricsRow | undefined;
  private tokenizingSince: { at: number; fraction: number } | undefined;
  private tokenizingLines = 0;
  private tokensPerStep = 0;
  private methodRecord: MethodRecord | undefined;

  constructor(attempt: Attempt, startStep: number) {
    this.attempt = attempt;
    const unknown = {
      totalSteps: null,
      parameters: null,
      loss: null,
      lastVal: null,
      bestVal: null,
      tokensPerSecond: null,
      secondsLeft: null,
    };
    this.progress = { phase: 'tokenizing', fraction: 0, step: startStep, elapsedSeconds: 0, ...unknown };
  }

  private update(changes: Partial<RunProgress>, now: boolean): void {
    this.progress = { ...this.progress, ...changes };
    this.attempt.report(this.progress, now);
  }

  tokenizing(fraction: number): void {
    // The first report has the work of earlier attempts in it.
    const began = (this.tokenizingSince ??= { at: performance.now(), fraction });
    const seconds = (performance.now() - began.at) / 1000;
    const secondsLeft =
      seconds > 2 && fraction > began.fraction
        ? (seconds * (1 - fraction)) / (fraction - began.fraction)
        : null;
    this.update({ fraction, secondsLeft }, false);
    if (seconds < TOKENIZING_LOG_SECONDS * (this.tokenizingLines + 1)) return;
    this.tokenizingLines++;
    this.attempt.log(`tokenizing: ${Math.floor(100 * fraction)} %, ${formatDuration(secondsLeft)} left`);
  }

  starting({ task, sources, corpus, setup, span, notes }: PreparedRun, state: TrainingState): void {
    const { config, workload } = setup;
    const { train, val } = corpus.facts;
    const parameters = parameterCount(config);
    const whole = sources.val.filter(({ isCut }) => !isCut);
    const heldOut = [
      ...(whole.length > 0 ? [plural(whole.length, 'file')] : []),
      ...(whole.length === 0 ||
      whole.length < sources.val.length ||
      sources.train.some((file) => file.endValidates)
        ? ['the last tenth']
        : []),
    ].join(', and ');
    const tokensSeen =
      (span.last - (task.part?.changes ? span.first : task.startStep)) * workload.sequences * workload.length;
    const schedule = task.settings.newSchedule ? ', on a new schedule' : '';
    this.tokensPerStep = workload.sequences * workload.length;
    const lines = [
      ...notes.map((note) => `note: ${note}`),
      `text: ${formatInteger(train.tokens)} tokens to train on (${plural(sources.train.length, 'file')}), ${formatInteger(val.tokens)} to validate (${heldOut})`,
      ...describeUses(sourceUses(train.sources, task.mix, tokensSeen)).map((line) => `source: ${line}`),
      `model: ${formatCompact(parameters)} parameters, ${formatInteger(config.vocabSize)} ${corpus.tokenizer.kind} tokens, on the ${task.engine.name} engine (${(task.engine.gpu ?? task.engine.adapter)?.name ?? 'CPU'})`,
      ...(task.initFrom ? [`started from ${task.initFrom}, at step ${task.startStep}${schedule}`] : []),
      ...(task.part && span.last > span.first
        ? [`the ${task.part.phase} steps ${span.first + 1} to ${span.last} of a sweep`]
        : []),
      ...(this.attempt.number > 1 ? [`resuming from step ${state.step}`] : []),
    ];
    this.attempt.log(lines.join('\n'));
    const tokenizerHash = sha256([jsonText(corpus.tokenizer.toJson())]);
    const fraction = (state.step - span.first) / (span.last - span.first || 1);
    this.update(
      {
        ...progressOf(state),
        phase: 'starting',
        fraction,
        secondsLeft: null,
        totalSteps: span.last,
        parameters,
        tokenizerHash,
      },
      true,
    );
  }

  waiting(waitingFor: RunProgress['waitingFor'], line: string): void {
    if (waitingFor === 'compiling' && this.progress.waitingFor === waitingFor) return;
    this.attempt.log(line);
    this.update({ waitingFor }, true);
  }

  opened({ task }: PreparedRun, methodRecord: MethodRecord): void {
    const { card, method, microBatch = task.layout.microBatch } = (this.methodRecord = methodRecord);
    const gpu = card ? { ...card, method: describeMethod(method), microBatch, peakShare: null } : undefined;
    this.update({ waitingFor: undefined, gpu }, true);
  }

  /** The first step is shown at once, although its evaluation may take as long as ten more. */
  begun({ step, loss }: MetricsRow): void {
    this.update({ phase: 'training', step, loss }, true);
  }

  stepped({ span, setup }: PreparedRun, row: MetricsRow, state: TrainingState, evaluated: boolean): void {
    const { first: startStep, last: totalSteps } = span;
    if (this.recent.push(row) > RECENT_STEPS) this.recent.shift();
    const loss = this.recent.reduce((total, each) => total + each.loss, 0) / this.recent.length;
    const stepMs = this.recent.map((each) => each.step_ms).sort((a, b) => a - b)[
      (this.recent.length - 1) >> 1
    ];
    // The pace since the first step includes evaluations and saves, and leaves out building the graph.
    const first = (this.first ??= row);
    const pace = row.step > first.step ? (row.elapsed - first.elapsed) / (row.step - first.step) : null;
    const fraction = (row.step - startStep) / (totalSteps - startStep);
    const { gpu } = this.progress;
    const speed = {
      tokensPerSecond: (1000 * this.tokensPerStep) / stepMs,
      gpu: gpu && {
        ...gpu,
        peakShare: modelFlopsUtilization(setup.workload, this.methodRecord as MethodRecord, stepMs),
      },
      secondsLeft: pace && pace * (totalSteps - row.step),
    };
    this.update({ ...progressOf(state), ...speed, phase: 'training', fraction, loss }, evaluated);
    if (!evaluated) return;
    const best = state.best?.step === row.step ? ' (best)' : '';
    const losses = Object.entries(row.val_by_source ?? {}).map(
      ([name, each]) => `${name} ${formatLoss(each)}`,
    );
    const bySource = losses.length > 0 ? ` | ${formatList(losses, 4)}` : '';
    const step = String(row.step).padStart(String(totalSteps).length);
    this.attempt.log(
      `step ${step}/${totalSteps} | loss ${formatLoss(loss)} | val ${formatLoss(row.val_loss)}${best}${bySource} | ${formatDuration(row.elapsed)}`,
    );
  }

  /** The last figures stand for a run that has ended, so they must not be lost to the throttle. */
  ended(): void {
    this.update({ secondsLeft: null }, true);
  }
}

function progressOf({ step, last, best, elapsedSeconds }: TrainingState): Partial<RunProgress> {
  return { step, lastVal: last?.loss ?? null, bestVal: best?.loss ?? null, elapsedSeconds };
}
