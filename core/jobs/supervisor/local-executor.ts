/** Runs attempts as detached processes on this machine. */
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import { readIfIntact, requireRecord, writeRecord } from '../../formats/json-file.ts';
import { nodeOrItsSuccessor } from '../../system/app-copy.ts';
import { errorCode, failure, toProblem } from '../../system/errors.ts';
import { readTextIfPresent } from '../../system/files.ts';
import { isLocked } from '../../system/lock.ts';
import { childEnvironment } from '../../system/paths.ts';
import { identifyProcess, isSameProcess, killTree, outputTail } from '../../system/processes.ts';
import {
  STOPPED,
  attemptFiles,
  jobFiles,
  PROCESS_FORMAT,
  readSpec,
  REQUEST_FORMAT,
  writeExit,
  type ExitRecord,
  type WorkerCommand,
} from '../store/folder.ts';
import type { Executor } from './queue.ts';

const CHECK_INSTALL = '{terminal:Run `anneal doctor`}{window:Check the Engine screen}';

const failed = (error: unknown): ExitRecord => ({ state: 'failed', exitCode: 1, problem: toProblem(error) });

/** Why a worker ended without saying so itself. */
export function explainEnd(
  folder: string,
  attempt: number,
  code: number | null,
  signal: string | null,
): ExitRecord {
  const files = attemptFiles(folder, attempt);
  if (fs.existsSync(files.stop)) return STOPPED;
  const canResume = !readSpec(folder).immediate;
  if (signal === 'SIGKILL' || signal === 'SIGTERM') {
    const message = `The worker was killed (${signal}), by someone or by the system for lack of memory.`;
    const hint = canResume
      ? 'Resume the run. If it is killed again, use a smaller model or batch.'
      : 'Start it again. If it is killed again, close other programs.';
    return { state: 'interrupted', exitCode: null, problem: toProblem(failure('killed', message, hint)) };
  }
  const words = outputTail(readTextIfPresent(files.stderr) ?? '');
  if (toProblem(words).code !== 'unexpected') return failed(words);
  const message = `The worker crashed (${signal ?? `exit status ${code}`})${words ? `: ${words}` : '.'}`;
  const hint = `${CHECK_INSTALL}, then ${canResume ? 'resume' : 'start it again'}. See also ${files.stderr}.`;
  return failed(failure('crashed', message, hint));
}

/** Should this process and the worker both be killed before that has shown itself, the attempt is known to be over. */
function recordLaunchedProcess(launched: string, pid: number): void {
  try {
    writeRecord(launched, PROCESS_FORMAT, identifyProcess(pid));
  } catch {
    // On a full disk the mark stays empty, and such an attempt is given up a little later.
  }
}

export const localExecutor: Executor = {
  capacity: 1,

  launch(folder, attempt, onExit) {
    const files = attemptFiles(folder, attempt);
    // By the time the worker ends, its folder may have been deleted and another job put in its place.
    const request = readTextIfPresent(files.request);
    const recordEnd = (explain: () => ExitRecord) => {
      try {
        if (readTextIfPresent(files.request) === request && !fs.existsSync(files.exit))
          writeExit(folder, attempt, explain());
      } catch (error) {
        // With no record, the attempt reads as interrupted.
        console.error(`No exit record could be written in ${files.root}: ${toProblem(error).message}`);
      }
      onExit();
    };
    try {
      fs.closeSync(fs.openSync(files.launched, 'wx'));
      const launch = requireRecord(files.request, REQUEST_FORMAT).launch as WorkerCommand;
      const output = fs.openSync(files.stderr, 'a');
      const worker = spawn(nodeOrItsSuccessor(launch.node), [launch.script, folder, String(attempt)], {
        cwd: folder,
        env: childEnvironment(launch.environment),
        stdio: ['ignore', output, output],
        detached: true,
        windowsHide: true,
      })
        .once('error', (error) => {
          const message = `The worker did not start: ${error.message}.`;
          recordEnd(() => failed(failure('no-worker', message, `${CHECK_INSTALL}.`)));
        })
        .once('exit', (code, signal) => {
          // A program that the worker ran must not outlive a crash or a stop.
          const cutShort = code !== 0 || fs.existsSync(files.stop);
          if (cutShort && fs.existsSync(files.program) && process.platform !== 'win32')
            killTree(worker.pid as number);
          recordEnd(() => explainEnd(folder, attempt, code, signal));
        });
      worker.unref();
      fs.closeSync(output);
      if (worker.pid) recordLaunchedProcess(files.launched, worker.pid);
    } catch (error) {
      if (errorCode(error) !== 'EEXIST') recordEnd(() => failed(error));
    }
  },

  kill(folder, attempt) {
    const worker = readIfIntact(attemptFiles(folder, attempt).process, PROCESS_FORMAT);
    if (worker && isLocked(jobFiles(folder).workerLock) && isSameProcess(worker)) killTree(worker.pid);
  },
};
