/** Puts what a server says of an attempt into words: what it is waiting for, or how it ended. */
import fs from 'node:fs';
import os from 'node:os';
import { EXIT_FORMAT, type Seen } from '../../jobs/store/folder.ts';
import { settled } from '../../jobs/store/log.ts';
import { explainEnd, type Ending } from '../../jobs/supervisor/local-executor.ts';
import { failure, toProblem } from '../../system/errors.ts';
import { readSlice, statIfPresent } from '../../system/files.ts';
import { lastWords } from '../../system/processes.ts';
import { readTicket } from '../spec/launch-spec.ts';
import { filesOf } from '../spec/status.ts';
import { decoded, type Placed, type Sighting } from './poll.ts';

const TAIL_BYTES = 4000;
const AGAIN = 'Resume it, or launch it again.';

function waitingFor({ note = '', pending, slurm }: Sighting, server: string): string | null {
  if (slurm) return `Waiting in Slurm's queue${pending && pending !== 'None' ? ` (${pending})` : ''}`;
  if (note.startsWith('needs ')) return `Waiting for ${note.slice('needs '.length)}`;
  if (note === 'gpu') return `Waiting for a free GPU on ${server}`;
  return note === 'cpu' ? `Waiting for another job to leave the CPU of ${server}` : null;
}

export function standing({ placement: { server } }: Placed, sighting: Sighting): Partial<Seen> {
  const { started, pending, slurm = null, elsewhere } = sighting;
  if (elsewhere !== undefined) {
    const message = `The job runs on ${elsewhere}, and the login to ${server.name} led to another machine.`;
    return { lost: { code: 'other-machine', message, hint: `Give ${elsewhere} as the server's host.` } };
  }
  if (started === undefined || pending !== undefined)
    return { lost: null, slurmId: slurm, phase: 'waiting', note: waitingFor(sighting, server.name) };
  const [index, device] = started.split('\t');
  const gpu = /^\d+$/.test(index) ? Number(index) : null;
  return { lost: null, slurmId: slurm, phase: 'running', note: null, gpu, device: device || null };
}

function tailOf(file: string): string {
  const size = statIfPresent(file)?.size ?? 0;
  const text = size ? readSlice(file, Math.max(0, size - TAIL_BYTES), TAIL_BYTES).toString() : '';
  return lastWords(text.split('\n').map(settled).join('\n'), 2);
}

/** Its paths become those of the copies here. */
function workersEnding({ folder, placement }: Placed, record: string): Ending | null {
  try {
    const { state, exitCode, problem } = EXIT_FORMAT.schema.parse(JSON.parse(record));
    if (!problem) return { state, exitCode, problem };
    if (['disk-full', 'no-permission', 'no-such-path', 'no-program', 'broken-runtime'].includes(problem.code))
      return {
        state,
        exitCode,
        problem: { ...problem, message: `On ${placement.server.name}: ${problem.message}` },
      };
    const here = (text: string) => text.replaceAll(placement.folder, () => folder);
    return {
      state,
      exitCode,
      problem: { ...problem, message: here(problem.message), hint: here(problem.hint) },
    };
  } catch {
    return null;
  }
}

function exited(job: Placed, status: number): [code: string, message: string, hint: string] {
  const words = tailOf(filesOf(job).log);
  const message = `The command ended with status ${status}${words ? `: ${words}` : '.'}`;
  return ['command-failed', message, `\`anneal logs ${job.id}\` prints its output.`];
}

function explain(job: Placed, [reason, detail]: string[], status: number, sighting: Sighting) {
  const { name, setup } = job.placement.server;
  const { payload, dir } = readTicket(job.folder, job.attempt);
  const slurmSaid = lastWords(decoded(sighting['slurm-said']).toString(), 3);
  const words = tailOf(filesOf(job)['worker' in payload ? 'stderr' : 'log']);
  const explanations: Partial<Record<string, [code: string, message: string, hint: string]>> = {
    signalled: ['killed', `Someone on ${name} ended the job, or closed its session.`, AGAIN],
    vanished: ['killed', `The job is gone from ${name}: it was killed, or the server restarted.`, AGAIN],
    'gpu-taken': [
      'no-free-gpu',
      `Someone else took the GPU on ${name} first.`,
      'Try again, or add {setting:wait}.',
    ],
    setup: [
      'setup-failed',
      `The set-up line of ${name}, \`${setup}\`, failed. ${words}`,
      'Mend it on the Servers screen.',
    ],
    'no-folder': [
      'no-such-path',
      `${name} has no folder ${dir}.`,
      'Check {setting:dir}, or upload your code with {setting:sync}.',
    ],
    'no-program': [
      'no-program',
      `The program "${'argv' in payload ? payload.argv[0] : 'node'}" was not found on ${name}.`,
      "Give its full path, or put it on the PATH in the server's set-up line.",
    ],
    sbatch: ['sbatch-refused', `Slurm refused the job: ${slurmSaid}`, `Check the Slurm settings of ${name}.`],
    'time-limit': [
      'time-limit',
      "Slurm's time limit came, and the job could not be queued again.",
      `Raise the limit if no step fitted into it. ${AGAIN}`,
    ],
    blocked: [
      'blocked',
      `It did not start, because ${detail} did not finish.`,
      'Resume the sweep, once the cause is mended.',
    ],
    slurm: ['killed', `Slurm ended the job${detail === 'GONE' ? '' : ` (${detail})`}. ${slurmSaid}`, AGAIN],
  };
  const [code, message, hint] = explanations[reason] ?? exited(job, status);
  return toProblem(failure(code, message.trim(), hint));
}

/** For a sighting that says that the attempt has ended, or that it is absent. */
export function endingOf(job: Placed, sighting: Sighting): Ending {
  const { server, folder } = job.placement;
  if (sighting.ended === undefined) {
    const problem = toProblem(failure('killed', `${folder} is gone from ${server.name}.`, AGAIN));
    return { state: 'interrupted', exitCode: null, problem };
  }
  const [state, said, ...reason] = sighting.ended.trim().split(' ') as [Ending['state'], string, ...string[]];
  const status = /^\d+$/.test(said) ? Number(said) : null;
  if (sighting['stderr-said']) fs.writeFileSync(filesOf(job).stderr, decoded(sighting['stderr-said']));
  const recorded = reason[0] === 'worker' && workersEnding(job, decoded(sighting.exit).toString());
  if (recorded) return recorded;
  if (state === 'done') return { state, exitCode: 0, problem: null };
  if (reason[0] === 'asked') return { state: 'stopped', exitCode: null, problem: null };
  if (['exit', 'worker'].includes(reason[0]) && 'worker' in readTicket(job.folder, job.attempt).payload) {
    const signal = Object.entries(os.constants.signals).find(([, number]) => number + 128 === status);
    return explainEnd(job.folder, job.attempt, status, signal?.[0] ?? null);
  }
  const problem = explain(job, reason, status ?? 1, sighting);
  return { state, exitCode: state === 'failed' ? status : null, problem };
}
