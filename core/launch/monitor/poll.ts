/** Polls a server about its attempts in one round trip: it copies new log lines and series, and reads each one's status or end. */
import os from 'node:os';
import fs from 'node:fs';
import path from 'node:path';
import { STOPPED, EXIT_FORMAT, type RemoteStatus, type ExitRecord } from '../../jobs/store/folder.ts';
import { addCopyNote } from '../../jobs/store/copy-notes.ts';
import { visibleText, writeProgress } from '../../jobs/store/log.ts';
import { explainEnd } from '../../jobs/supervisor/local-executor.ts';
import { blockedBy } from '../../jobs/supervisor/queue.ts';
import { slurmTarget } from '../../servers/config/slurm-options.ts';
import { bashWord, bashWords } from '../../servers/transport/shell.ts';
import { failure, toProblem } from '../../system/errors.ts';
import { readSlice, statIfPresent } from '../../system/files.ts';
import { outputTail } from '../../system/processes.ts';
import { noFreeGpu } from '../placement/choose.ts';
import { describeGpuWait, readStarted } from '../spec/allocation.ts';
import { readLaunchSpec, type Placement } from '../spec/launch-spec.ts';
import {
  NO_DELAY,
  filesOf,
  isUnfinished,
  readStatus,
  Unreachable,
  type RemoteAttempt,
} from '../spec/status.ts';
import { serverScript, type RemoteShell } from '../transfer/remote-shell.ts';
import { applyAnswer, copyCommand, MAX_COPY_BYTES, noteOn, type Copy, type Stamps } from './copies.ts';

const DEADLINE_MS = 90_000;
/** A job ends itself sooner once its folder is gone, unless an older version started it or it waits in Slurm's queue. */
const MISSING_MS = 20_000;
const TAIL_BYTES = 4000;
const SERVER_FAULTS = ['disk-full', 'no-permission', 'no-such-path', 'no-program', 'broken-runtime'];
const REWRITTEN =
  'The job wrote $ANNEAL_METRICS anew, so only what it holds now is shown. To keep every point, open it for appending.';
const AGAIN = 'Resume it, or launch it again.';

export interface SentAttempt extends RemoteAttempt {
  placement: Placement;
  /** It runs the user's own program, whose tools may write logs. */
  isCommand?: boolean;
}

export const keyOf = ({ folder, attempt }: SentAttempt): string => `${attempt} ${folder}`;

/** The lines that resources/server/poll.sh printed for one attempt, by their first word. */
export type PollResult = Partial<Record<string, string>>;

const fromBase64 = (base64 = ''): Buffer => Buffer.from(base64, 'base64');

/** Since when each attempt that is still alive on its server has had no folder there. */
const missingSince = new Map<string, number>();

function requestOf(job: SentAttempt): string {
  const files = filesOf(job);
  if (Date.now() - (missingSince.get(files.root) ?? Infinity) >= MISSING_MS) return 'orphan';
  return (['kill', 'stop'] as const).find((name) => fs.existsSync(files[name])) ?? '';
}

/** By the keys of their lines in a result. */
function seriesCopies(job: SentAttempt): [string, Copy][] {
  const files = filesOf(job);
  return (['series', 'gpus'] as const).map((key) => {
    const source = `${job.placement.folder}/attempts/${job.attempt}/${path.basename(files[key])}`;
    return [key, { source, target: files[key], staging: files.root, mostBytes: MAX_COPY_BYTES }];
  });
}

/** It sets `more` in the result if a copy still lacks something. */
function mirrorSeries(job: SentAttempt, result: PollResult, stamps: Stamps): void {
  for (const [key, copy] of seriesCopies(job)) {
    const outcome = applyAnswer(copy, result[key], stamps);
    const where = `${key === 'series' ? '$ANNEAL_METRICS' : 'The record of its GPUs'} on ${job.placement.server.name}`;
    const note = noteOn(outcome, copy, where, result.ended !== undefined);
    if (note) addCopyNote(job.folder, note);
    if (outcome.wasRewritten && key === 'series') addCopyNote(job.folder, REWRITTEN);
    if (outcome.hasMore) result.more = '';
    else if (result.ended !== undefined) stamps.delete(copy.target);
  }
}

function pollCommand(job: SentAttempt, stamps: Stamps): string {
  const files = filesOf(job);
  // What is here says how far the copy has come, so nothing is lost or doubled whenever it is cut off.
  const offsets = [files.log, files.metrics].map((file) => String(statIfPresent(file)?.size ?? 0));
  const watched = job.artifacts?.snapshots?.folder ?? [];
  const attempt = `${job.placement.folder}/attempts/${job.attempt}`;
  const [{ clusters }, slurmId] = [slurmTarget(job.placement.server), readStatus(job)?.slurmId ?? ''];
  const variables = `clusters=${bashWord(clusters)} slurm_id=${bashWord(slurmId)}`;
  return [
    `${variables}; poll ${bashWords([attempt, ...offsets, requestOf(job)].concat(watched))}`,
    // After the end has been read, so that the copies are then complete.
    ...seriesCopies(job).map(([key, copy]) => copyCommand(key, copy, stamps)),
  ].join('\n');
}

function mirror(job: SentAttempt, result: PollResult, stamps: Stamps): void {
  const { log, metrics, progress, missing } = result;
  const files = filesOf(job);
  if (missing === undefined) missingSince.delete(files.root);
  else if (!missingSince.has(files.root)) missingSince.set(files.root, Date.now());
  if (!isUnfinished(job)) return;
  if (log) fs.appendFileSync(files.log, fromBase64(log));
  if (metrics) fs.appendFileSync(files.metrics, fromBase64(metrics));
  if (progress) writeProgress(files.progress, fromBase64(progress));
  mirrorSeries(job, result, stamps);
}

/** The jobs share a work folder. Only one poll of them may be under way. */
export async function poll(shell: RemoteShell, jobs: SentAttempt[], querySlurm: boolean, stamps: Stamps) {
  const { name, setup = '' } = shell.server;
  const { work } = jobs[0].placement;
  const script = [
    serverScript('common', 'setup', 'slurm', 'poll', 'copy'),
    ...jobs.map((job) => pollCommand(job, stamps)),
    'true',
  ];
  const variables = { work, setup, query_slurm: querySlurm ? 'yes' : '' };
  const output = await shell.run('poll its jobs', script.join('\n'), { variables, deadlineMs: DEADLINE_MS });
  if (output.startsWith('unmounted')) {
    const hint =
      'If its disk is not mounted, wait for that. Otherwise delete the job{terminal: with {setting:forget}}.';
    throw new Unreachable(failure('no-work-folder', `${name} has no ${work}.`, hint));
  }
  const results: PollResult[] = [];
  for (const text of output.split('\n')) {
    const [key] = text.split(' ', 1);
    if (key === 'job') results.push({});
    else if (key && results.length > 0) results[results.length - 1][key] = text.slice(key.length + 1);
  }
  results.forEach((result, index) => mirror(jobs[index], result, stamps));
  return results;
}

function waitingFor({ note = '', pending, slurm }: PollResult, server: string): string | null {
  if (slurm) return `Waiting in Slurm's queue${pending && pending !== 'None' ? ` (${pending})` : ''}`;
  if (note.startsWith('needs ')) return `Waiting for ${note.slice('needs '.length)}`;
  const gpuWait = describeGpuWait(note, server);
  if (gpuWait) return gpuWait;
  return note === 'cpu' ? `Waiting for another job to leave the CPU of ${server}` : null;
}

export function statusFrom(
  { placement: { server, folder } }: SentAttempt,
  result: PollResult,
): Partial<RemoteStatus> {
  const { started, pending, slurm = null, elsewhere } = result;
  if (result.absent !== undefined) return {};
  if (result.missing !== undefined || result.unreadable !== undefined) {
    const [fault, hint] =
      result.missing === undefined
        ? ['cannot be read', 'Check its disk and its permissions. The job is left to run meanwhile.']
        : ['is missing', 'Unless it comes back within seconds, the job is ended.'];
    return { lost: { code: 'no-job-folder', message: `${folder} ${fault} on ${server.name}.`, hint } };
  }
  if (elsewhere !== undefined) {
    const message = `The job runs on ${elsewhere}, and the login to ${server.name} led to another machine.`;
    return { lost: { code: 'other-machine', message, hint: `Give ${elsewhere} as the server's host.` } };
  }
  if (started === undefined || pending !== undefined) {
    const note = waitingFor(result, server.name);
    return { lost: null, slurmId: slurm, phase: 'waiting', note, activity: note === null ? null : 'waiting' };
  }
  return { ...NO_DELAY, slurmId: slurm, phase: 'running', ...readStarted(started) };
}

function tailOf(file: string): string {
  const size = statIfPresent(file)?.size ?? 0;
  const text = size ? readSlice(file, Math.max(0, size - TAIL_BYTES), TAIL_BYTES).toString() : '';
  return outputTail(visibleText(text), 2);
}

/** The worker's own exit record. Its paths become those of the copies here, unless the server itself is at fault. */
function workersEnding({ folder, placement }: SentAttempt, record: string): ExitRecord | null {
  try {
    const { state, exitCode, problem } = EXIT_FORMAT.schema.parse(JSON.parse(record));
    const here = (text: string) => text.replaceAll(placement.folder, () => folder);
    if (problem && SERVER_FAULTS.includes(problem.code))
      problem.message = `On ${placement.server.name}: ${problem.message}`;
    else if (problem) [problem.message, problem.hint] = [here(problem.message), here(problem.hint)];
    return { state, exitCode, problem };
  } catch {
    return null;
  }
}

/** `reason` is the code that the server's scripts left in the attempt's file "ended". */
function explain(job: SentAttempt, [reason, detail]: string[], status: number, result: PollResult): Error {
  const { name, setup } = job.placement.server;
  const { payload, dir, needs } = readLaunchSpec(job.folder, job.attempt);
  const slurmOutput = outputTail(fromBase64(result['slurm-output']).toString(), 3);
  const tail = tailOf(filesOf(job)['worker' in payload ? 'stderr' : 'log']);
  const killed = (message: string) => failure('killed', message.trim(), AGAIN);
  switch (reason) {
    case 'signalled':
      return killed(`Someone on ${name} ended the job, or closed its session.`);
    case 'vanished':
      return killed(`The job is gone from ${name}: it was killed, or the server restarted.`);
    case 'unrecorded':
      return failure(
        'damaged-file',
        `The job's exit record on ${name} is damaged, and nothing else tells how it ended.`,
        `Check its log. ${AGAIN}`,
      );
    case 'slurm':
      if (detail === 'OUT_OF_MEMORY')
        return failure(
          'killed',
          'Slurm ended the job, which ran out of memory.',
          `Ask for more among the sbatch options of ${name}, as in --mem=32G. ${AGAIN}`,
        );
      return killed(`Slurm ended the job${detail === 'GONE' ? '' : ` (${detail})`}. ${slurmOutput}`);
    case 'gpu-taken': {
      const count = needs?.count ?? 1;
      return noFreeGpu(
        `Someone else took ${count > 1 ? 'some of the GPUs' : 'the GPU'} on ${name} first.`,
        count,
      );
    }
    case 'setup': {
      const message = `The set-up line of ${name}, \`${setup}\`, failed. ${tail}`;
      return failure('setup-failed', message.trim(), 'Correct it on the Servers screen.');
    }
    case 'no-folder': {
      const hint = 'Check {setting:dir}, or upload your code with {setting:sync}.';
      return failure('no-such-path', `${name} has no folder ${dir}.`, hint);
    }
    case 'no-program': {
      const message = `The program "${'argv' in payload ? payload.argv[0] : 'node'}" was not found on ${name}.`;
      return failure(
        reason,
        message,
        "Give its full path, or put it on the PATH in the server's set-up line.",
      );
    }
    case 'sbatch':
      return failure(
        'sbatch-refused',
        `Slurm refused the job: ${slurmOutput}`,
        `Check the Slurm settings of ${name}.`,
      );
    case 'time-limit': {
      const message = "Slurm's time limit came, and the job could not be queued again.";
      return failure(reason, message, `Raise the limit if no step fitted into it. ${AGAIN}`);
    }
    case 'blocked':
      return blockedBy(detail, 'did not finish');
  }
  const message = `The command ended with status ${status}${tail ? `: ${tail}` : '.'}`;
  return failure(
    'command-failed',
    message,
    `{terminal:\`anneal logs ${job.id}\`}{window:The log} shows its output.`,
  );
}

/** For a result that says that the attempt has ended, or that it is absent. */
export function exitRecordOf(job: SentAttempt, result: PollResult): ExitRecord {
  const { server, folder } = job.placement;
  if (result.ended === undefined) {
    if (fs.existsSync(filesOf(job).stop)) return STOPPED;
    const problem = toProblem(
      failure('killed', `${folder} is gone from ${server.name}, so the job was ended.`, AGAIN),
    );
    return { state: 'interrupted', exitCode: null, problem };
  }
  const [state, statusText, ...reason] = result.ended.trim().split(' ') as [
    ExitRecord['state'],
    string,
    ...string[],
  ];
  const status = /^\d+$/.test(statusText) ? Number(statusText) : null;
  if (result['stderr-output']) fs.writeFileSync(filesOf(job).stderr, fromBase64(result['stderr-output']));
  const recorded = reason[0] === 'worker' && workersEnding(job, fromBase64(result.exit).toString());
  if (recorded) return recorded;
  if (state === 'done') return { state, exitCode: 0, problem: null };
  if (reason[0] === 'asked') return STOPPED;
  if (['exit', 'worker'].includes(reason[0]) && 'worker' in readLaunchSpec(job.folder, job.attempt).payload) {
    const signal = Object.entries(os.constants.signals).find(([, number]) => number + 128 === status);
    return explainEnd(job.folder, job.attempt, status, signal?.[0] ?? null);
  }
  const problem = toProblem(explain(job, reason, status ?? 1, result));
  return { state, exitCode: state === 'failed' ? status : null, problem };
}
