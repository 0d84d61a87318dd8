/** `anneal train`. */
import type { Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import type { JobEntry } from '../../core/jobs/registry.ts';
import { AnnealError, failure, refusal } from '../../core/system/errors.ts';
import { formatCompact, formatDuration, formatLoss } from '../../core/system/units.ts';
import type { RunRow } from '../../core/train/catalog.ts';
import { shellQuote } from '../../core/train/command-line.ts';
import { flagOf, SETTING_NAMES, type Settings } from '../../core/train/settings.ts';
import type { Summary } from '../../core/train/summary.ts';
import { stopOnInterrupt } from '../interrupt.ts';
import { pathOrJobFolder } from '../job-names.ts';
import { givenSettings, settingOption } from '../setting-options.ts';
import {
  printResult,
  progressBar,
  say,
  showStatus,
  subcommand,
  table,
  type JsonOption,
} from '../terminal.ts';
import { installReporter, offerMicromamba } from './engines.ts';
import { addTextOptions, type TextOptions } from './models.ts';

interface TrainOptions extends JsonOption, Partial<TextOptions>, Partial<Settings> {
  out?: string;
  name?: string;
  initFrom?: string;
  resume?: string;
  detach?: boolean;
}

function statusLine({ state, stopping, progress }: RunRow): string {
  if (state === 'queued') return 'Queued: local runs go one at a time.';
  if (stopping) return 'Saving, and then stopping.';
  if (!progress || progress.phase === 'starting') return 'Starting.';
  if (progress.phase === 'tokenizing') return `Tokenizing ${progressBar(progress.fraction)}`;
  const { fraction, step, totalSteps, loss, tokensPerSecond, secondsLeft } = progress;
  return `${progressBar(fraction)} | ${step}/${totalSteps} | loss ${formatLoss(loss)} | ${formatCompact(tokensPerSecond)} tokens/s | ${formatDuration(secondsLeft)} left`;
}

function describe(summary: Summary): string {
  const best =
    summary.best_val === null
      ? 'none'
      : `${formatLoss(summary.best_val)} at step ${summary.best_step}, ${summary.bits_per_byte?.toFixed(3)} bits a byte`;
  return table([
    ['Best validation loss', best],
    ['Last validation loss', formatLoss(summary.last_val)],
    ['Parameters', formatCompact(summary.params)],
    [
      'Time',
      `${formatDuration(summary.elapsed_sec)}, ${summary.step_ms} ms a step (${summary.engine}, ${summary.device})`,
    ],
    ['Checkpoint', summary.checkpoint],
    ['Best checkpoint', summary.best_checkpoint ?? 'none'],
  ]);
}

/** Shows the run until it ends. Ctrl-C stops it, saving first; a second one kills it. */
async function waitFor(call: Call, { id, folder }: JobEntry): Promise<Summary> {
  stopOnInterrupt((force) => call('jobs.stop', { id, force }));
  const showProgress = () =>
    void call('runs.get', { id }).then(
      (row) => showStatus(statusLine(row)),
      () => {},
    );
  const ticker = process.stderr.isTTY ? setInterval(showProgress, 250) : undefined;
  const { state, problem } = await call(
    'jobs.log',
    { id, follow: true, lastAttemptOnly: true },
    { emit: say },
  ).finally(() => clearInterval(ticker));

  const summary = state === 'done' ? (await call('runs.detail', { id })).summary : null;
  if (summary) return summary;
  if (problem && state === 'failed') throw new AnnealError(problem);
  const message = problem?.message ?? `The run is ${state}, and has not finished.`;
  throw failure(state, message, `Finish it with: anneal train --resume ${shellQuote(folder)}`);
}

async function submit(call: Call, options: TrainOptions): Promise<JobEntry> {
  const { data = [], field, encoding, out, name, resume } = options;
  const initFrom = options.initFrom && (await pathOrJobFolder(call, options.initFrom));
  const emit = installReporter();
  if (resume === undefined) {
    const settings = givenSettings(options);
    const downloadMicromamba = options.engine !== 'portable' && (await offerMicromamba(call));
    return call(
      'runs.start',
      { data, field, encoding, out, name, initFrom, settings, downloadMicromamba },
      { emit },
    );
  }
  const extra = Object.keys(options).filter((option) => !['resume', 'json', 'detach'].includes(option));
  if (extra.length > 0) {
    throw refusal(
      'resume-with-settings',
      `--resume finishes a run as it was set up, so ${extra.map(flagOf).join(', ')} cannot apply.`,
      'Leave the other flags out, or use --init-from to train on with new settings.',
    );
  }
  return call('runs.resume', { folder: await pathOrJobFolder(call, resume) }, { emit });
}

export function addTrainCommand(program: Command, call: Call): void {
  const command = addTextOptions(subcommand(program, 'train', 'Train a GPT on text.'), false)
    .option('--out <folder>', "The run's folder. Default: a new one in the workspace.")
    .option('--name <text>', "The run's name in lists. Default: that of --out, or of the text.")
    .option('--init-from <checkpoint>', 'Start from a checkpoint. The schedule goes on from its step.')
    .option(
      '--resume <folder>',
      'Finish an interrupted run, given by its folder, id or name. It needs no other flag.',
    )
    .option('--detach', 'Queue the run and return at once.');
  for (const name of SETTING_NAMES) command.addOption(settingOption(name));

  command.action(async (options: TrainOptions) => {
    const job = await submit(call, options);
    const { state, name } = await call('runs.get', { id: job.id });
    if (options.detach)
      return printResult(options, { id: job.id, name, state, out: job.folder }, () => job.id);
    say(`run ${job.id} in ${job.folder}${state === 'queued' ? ', queued behind another' : ''}`);
    const summary = await waitFor(call, job);
    printResult(options, { id: job.id, ...summary }, () => describe(summary));
  });
}
