/** Runs another program as a job's work: without a shell, with its output in the job's log. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { readIfIntact, writeRecord } from '../formats/json-file.ts';
import { errorCode, failure, toProblem } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { identifyProcess, isSameProcess, killTree, outputTail } from '../system/processes.ts';
import type { Attempt } from './attempt.ts';
import { attemptFiles, attemptsOf, PROCESS_FORMAT } from './store/folder.ts';
import { visibleText } from './store/log.ts';
import { ownership } from './store/owner.ts';
import { watchOutput } from './store/written.ts';

const STOP_POLL_MS = 200;
/** How long output may trail the program's end. A daemon that it started may hold the pipe open for ever. */
const DRAIN_MS = 2000;
const MAX_LINE = 1 << 20;

export interface Program {
  argv: string[];
  cwd: string;
  environment: NodeJS.ProcessEnv;
}

/** Hands on whole lines, and returns the function that hands on the unfinished one. */
function followLines(stream: Readable, onLines: (text: string) => void, onPartial: (line: string) => void) {
  let pending = '';
  const flush = () => {
    if (visibleText(pending)) onLines(visibleText(pending));
    pending = '';
  };
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    const lines = (pending + chunk).split('\n');
    pending = lines.pop() as string;
    if (lines.length > 0) onLines(visibleText(lines.join('\n')));
    // A bar may be redrawn for hours without a line end. Only its last two states can matter.
    pending = pending.split('\r').slice(-2).join('\r');
    if (pending.length > MAX_LINE) flush();
    if (visibleText(pending)) onPartial(visibleText(pending));
  });
  return flush;
}

/**
 * A worker that was killed alone leaves its program running, and two must never work on the same files.
 * A copy of the folder ends nothing.
 */
export function killLeftoverProcesses(folder: string): void {
  for (const attempt of attemptsOf(folder)) {
    const files = attemptFiles(folder, attempt);
    const program = readIfIntact(files.program, PROCESS_FORMAT);
    const worker =
      program?.startTime && isSameProcess(program) && readIfIntact(files.process, PROCESS_FORMAT);
    if (worker && ownership(folder, attempt) === 'own') killTree(worker.pid);
  }
}

/** Lists what `work` writes into `out`, however it ends, so that deleting the job can tell that from the user's files. */
export async function listingOutput<T>(attempt: Attempt, out: string, work: () => Promise<T>): Promise<T> {
  const list = watchOutput(attempt.folder, attempt.number, out);
  try {
    return await work();
  } finally {
    try {
      list();
    } catch (error) {
      attempt.log(`note: The files in ${out} could not be listed. ${toProblem(error).message}`);
    }
  }
}

function didNotStart(error: unknown, { argv, cwd }: Program): Error {
  if (!statIfPresent(cwd)?.isDirectory())
    return failure('no-such-path', `The command's folder, ${cwd}, is not there.`, 'Check "dir".');
  if (errorCode(error) !== 'ENOENT') {
    const message = `"${argv[0]}" could not be started: ${(error as Error).message}.`;
    return failure('no-program', message, 'Check that it is executable, or put its interpreter before it.');
  }
  const hint = 'Give its full path, or start the sweep from a shell in which it is on the PATH.';
  return failure('no-program', `The program "${argv[0]}" was not found.`, hint);
}

export async function runProgram(attempt: Attempt, program: Program): Promise<'done' | 'stopped'> {
  killLeftoverProcesses(attempt.folder);
  const { argv, cwd, environment } = program;
  const files = attemptFiles(attempt.folder, attempt.number);
  // It stays in the worker's process group, so that killing the worker's tree ends it too.
  const child = spawn(argv[0], argv.slice(1), {
    cwd,
    env: { PYTHONUNBUFFERED: '1', ...environment, PWD: cwd, ANNEAL_METRICS: path.resolve(files.series) },
    stdio: ['ignore', 'pipe', 'pipe'],
    windowsHide: true,
  });
  await once(child, 'spawn').catch((error) => Promise.reject(didNotStart(error, program)));
  const [exited, closed] = [once(child, 'exit'), once(child, 'close')];
  writeRecord(files.program, PROCESS_FORMAT, identifyProcess(child.pid as number));

  let tail = '';
  const show = (line: string) => attempt.report({ line: line.slice(0, 300) });
  const record = (text: string) => {
    attempt.log(text);
    tail = `${tail}\n${text}`.slice(-4000);
    show(text.slice(text.lastIndexOf('\n') + 1));
  };
  const flushes = [child.stdout, child.stderr].map((stream) => followLines(stream, record, show));
  const watch = setInterval(() => {
    if (!attempt.stopRequested()) return;
    clearInterval(watch);
    if (process.platform === 'win32') killTree(child.pid as number);
    else process.kill(-process.pid, 'SIGTERM');
  }, STOP_POLL_MS);

  const [code, signal] = (await exited) as [number | null, string | null];
  clearInterval(watch);
  const stopped = attempt.stopRequested();
  await Promise.race([closed, sleep(DRAIN_MS)]);
  flushes.forEach((flush) => flush());
  // Trainers that catch SIGTERM save and exit with 0, though they have not finished.
  if (stopped) return 'stopped';
  if (code === 0) return 'done';
  const lastLines = outputTail(tail, 2);
  const how = signal ? `was killed (${signal})` : `ended with status ${code}`;
  const error = failure(
    'command-failed',
    `The command ${how}${lastLines ? `: ${lastLines}` : '.'}`,
    `Its output is in ${files.log}. Fix the cause, and run the sweep again.`,
  );
  throw Object.assign(error, { exitCode: code });
}
