/** `anneal train`. */
import type { Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { describeDelay, describeLocation } from '../../core/jobs/store/job-state.ts';
import type { JobEntry } from '../../core/jobs/store/registry.ts';
import { isRemote } from '../../core/launch/spec/where-flags.ts';
import { AnnealError, failure, refusal } from '../../core/system/errors.ts';
import {
  formatBytes,
  formatCompact,
  formatDuration,
  formatLoss,
  formatShare,
} from '../../core/system/units.ts';
import { flagOf } from '../../core/system/wording.ts';
import type { RunRow } from '../../core/train/catalog.ts';
import { describeUses } from '../../core/train/run/mixture.ts';
import { shellQuote } from '../../core/train/settings/command-line.ts';
import { overPreset } from '../../core/train/settings/presets.ts';
import { SETTING_NAMES, type Settings } from '../../core/train/settings/settings.ts';
import { WAITING_TEXTS } from '../../core/train/waiting.ts';
import type { Summary } from '../../core/train/worker/summary.ts';
import { stopOnInterrupt } from '../interrupt.ts';
import { pathOrJobFolder } from '../job-names.ts';
import { WAIT_HELP, addServerFlags, askingToUpload, handOver, terminalEvents, whereFrom } from '../remote.ts';
import {
  addSourceOptions,
  givenSettings,
  presetOption,
  settingOption,
  withFetchedTokenizer,
  type SourceOptions,
} from '../setting-options.ts';
import {
  printResult,
  progressBar,
  say,
  showStatus,
  subcommand,
  table,
  type JsonOption,
} from '../terminal.ts';
import { offerMicromamba } from './engines.ts';
import { addTextOptions, type TextOptions } from './models.ts';

interface TrainOptions extends JsonOption, Partial<TextOptions>, SourceOptions, Partial<Settings> {
  preset?: string;
  out?: string;
  name?: string;
  initFrom?: string;
  resume?: string;
  detach?: boolean;
}

function statusLine({ state, stopping, progress, remote }: RunRow): string {
  const delay = describeDelay(remote);
  if (delay) return delay;
  if (state === 'queued') return remote ? 'Starting.' : 'Queued: local runs go one at a time.';
  if (stopping) return 'Saving, and then stopping.';
  if (progress?.waitingFor) return WAITING_TEXTS[progress.waitingFor];
  if (!progress || progress.phase === 'starting') return 'Starting.';
  if (progress.phase === 'tokenizing')
    return `Tokenizing ${progressBar(progress.fraction)} | ${formatDuration(progress.secondsLeft)} left`;
  const { fraction, step, totalSteps, loss, tokensPerSecond, secondsLeft } = progress;
  return `${progressBar(fraction)} | ${step}/${totalSteps} | loss ${formatLoss(loss)} | ${formatCompact(tokensPerSecond)} tokens/s | ${formatDuration(secondsLeft)} left`;
}

/** A released run's summary has none of the figures. */
function describeCard({ gpu, precision, gpu_memory_bytes, tokens_per_second, mfu }: Summary): string {
  return [
    gpu,
    precision,
    gpu_memory_bytes && `${formatBytes(gpu_memory_bytes)} of memory`,
    tokens_per_second && `${formatCompact(tokens_per_second)} tokens/s`,
    mfu && `${formatShare(mfu)} of its peak rate`,
  ]
    .filter(Boolean)
    .join(', ');
}

function describe(summary: Summary): string {
  const best =
    summary.best_val === null
      ? 'none'
      : `${formatLoss(summary.best_val)} at step ${summary.best_step}, ${summary.bits_per_byte?.toFixed(3)} bits/byte`;
  // A released run's summary has none.
  const bySource = Object.entries(summary.val_by_source ?? {});
  return table([
    ['Best validation loss', best],
    ['Last validation loss', formatLoss(summary.last_val)],
    ...(bySource.length > 1 ? bySource.map(([name, loss]) => [`  on ${name}`, formatLoss(loss)]) : []),
    ['Parameters', formatCompact(summary.params)],
    [
      'Time',
      `${formatDuration(summary.elapsed_sec)}, ${summary.step_ms} ms/step (${summary.engine}, ${summary.device})`,
    ],
    ...(summary.gpu ? [['GPU', describeCard(summary)]] : []),
    ['Checkpoint', summary.checkpoint],
    ['Best checkpoint', summary.best_checkpoint ?? 'none'],
  ]);
}

/** Shows the run until it ends. */
async function waitFor(call: Call, { id, folder }: JobEntry): Promise<Summary> {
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

  if (state === 'done') {
    const { summary } = await call('runs.detail', { id });
    if (summary) return summary;
    const lost = `The run is done, but the summary.json in ${folder} is missing or damaged.`;
    throw refusal('damaged-file', lost, 'Its checkpoints and metrics can be used without it.');
  }
  if (problem && state === 'failed') throw new AnnealError(problem);
  const message = problem?.message ?? `The run is ${state}, and has not finished.`;
  throw failure(state, message, `Finish it with: anneal train --resume ${shellQuote(folder)}`);
}

async function submit(call: Call, options: TrainOptions): Promise<JobEntry> {
  const { data = [], valData, mix, field, encoding, out, name, resume } = options;
  const initFrom = options.initFrom && (await pathOrJobFolder(call, options.initFrom));
  const { attended, emit } = terminalEvents(call);
  if (resume === undefined) {
    const settings = await withFetchedTokenizer(
      call,
      overPreset(givenSettings(options), options.preset, Boolean(initFrom)),
    );
    const downloadMicromamba = !isRemote(whereFrom(options)) && (await offerMicromamba(call, options));
    const request = {
      data,
      valData,
      mix,
      field,
      encoding,
      out,
      name,
      initFrom,
      settings,
      downloadMicromamba,
      attended,
    };
    const started = await askingToUpload(whereFrom(options), (where) =>
      call('runs.start', { ...request, where }, { emit }),
    );
    // The run's log gives the exact figures, but only once all the text is tokenized.
    for (const line of options.detach || !started.isExact ? describeUses(started.uses) : [])
      say(`${started.isExact ? 'source' : 'estimate'}: ${line}`);
    return started;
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
  const command = addSourceOptions(
    addTextOptions(subcommand(program, 'train', 'Train a GPT on text.'), false),
  )
    .option('--out <folder>', "The run's folder. Default: a new one in the workspace.")
    .option('--name <text>', "The run's name in lists. Default: that of --out, or of the text.")
    .option(
      '--init-from <checkpoint>',
      "Start from a checkpoint: a folder, a run's id or name, or hf:NAME. The model keeps its shape and tokenizer, and the schedule goes on from its step, unless --new-schedule is given.",
    )
    .option(
      '--resume <folder>',
      'Finish an interrupted run, given by its folder, id or name. It needs no other flag.',
    )
    .option('--detach', 'Queue the run, print its id and return. A run on a server is sent there first.');
  addServerFlags(
    command,
    "Where the run trains: local for this machine, auto for the best free GPU of any server, or a server's name. Default: local.",
  );
  command.option('--wait', WAIT_HELP).addOption(presetOption());
  for (const name of SETTING_NAMES) command.addOption(settingOption(name));

  command.action(async (options: TrainOptions) => {
    const job = await submit(call, options);
    const { id, folder } = job;
    stopOnInterrupt((force) => call('jobs.stop', { id, force }));
    const [{ state, name, remote, problem }] = await handOver(call, id);
    if (problem && state === 'failed' && remote && remote.phase !== 'running') throw new AnnealError(problem);
    const place = ({ remote: status }: Pick<RunRow, 'remote'>) => ({
      server: status?.server ?? null,
      gpu_index: status?.gpu ?? null,
    });
    if (options.detach)
      return printResult(options, { id, name, state, out: folder, ...place({ remote }) }, () => id);
    const delay = describeDelay(remote);
    const queued = state !== 'queued' ? '' : delay ? `. ${delay}` : ', queued behind another';
    say(`run ${id} in ${folder}${remote ? `, on ${describeLocation(remote)}` : ''}${queued}`);
    const summary = await waitFor(call, job);
    printResult(options, { id, ...summary, ...place(await call('runs.get', { id })) }, () =>
      describe(summary),
    );
  });
}
