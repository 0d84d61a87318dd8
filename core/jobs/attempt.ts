/** The worker's side of an attempt: it holds the job's lock, reports as it goes, and records how it ended. */
import fs from 'node:fs';
import { writeRecord } from '../formats/json-file.ts';
import { sleepSync } from '../system/busy-files.ts';
import { failure, toProblem } from '../system/errors.ts';
import { statIfPresent, writeFlushed } from '../system/files.ts';
import { acquireLock } from '../system/lock.ts';
import { identifyProcess } from '../system/processes.ts';
import { inTerminalWords } from '../system/wording.ts';
import {
  STOPPED,
  attemptFiles,
  jobFiles,
  lastAttempt,
  PROCESS_FORMAT,
  readSpec,
  writeExit,
  type ExitRecord,
  type JobSpec,
} from './store/folder.ts';
import { writeProgress } from './store/log.ts';

const PROGRESS_INTERVAL_MS = 250;
const RESERVE_BYTES = 32_768;
const UNREADABLE_MS = 3_600_000;

export interface Attempt {
  folder: string;
  number: number;
  spec: JobSpec;
  log(line: string): void;
  /** Publishes what the job is doing, a few times a second at most unless `now`. */
  report(progress: object, now?: boolean): void;
  /** Call it before each save: it also ends a worker whose folder has been taken away. */
  stopRequested(): boolean;
}

export type Work = (attempt: Attempt) => Promise<'done' | 'stopped'>;

/**
 * A server's network disk may fail for a while. This blocks until the open file has its path again, so that nothing is
 * written meanwhile. If it was deleted or moved for good, the server's scripts kill the worker.
 */
function awaitFile(file: string, descriptor: number): void {
  const isDeleted = () => {
    try {
      return fs.fstatSync(descriptor).nlink === 0;
    } catch {
      return false;
    }
  };
  for (const end = Date.now() + UNREADABLE_MS; !fs.existsSync(file) && !isDeleted() && Date.now() < end;)
    sleepSync(250);
}

/** Runs one attempt, and returns the exit status for the process. */
export async function runAttempt(
  folder: string,
  number: number,
  workByKind: Record<string, Work>,
): Promise<number> {
  const files = attemptFiles(folder, number);
  let signalled = false;
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => (signalled = true));

  // If the folder is deleted or moved, another job may take its path, and nothing may be written there. The
  // lock file is held open, so no other file can get its inode.
  const { workerLock } = jobFiles(folder);
  const lock = fs.openSync(workerLock, 'a');
  const lockInode = fs.fstatSync(lock).ino;
  const exitIfDisplaced = () => {
    if (process.env.ANNEAL_ON_SERVER) awaitFile(workerLock, lock);
    if (statIfPresent(workerLock)?.ino !== lockInode) process.exit(1);
  };
  const end = (exit: ExitRecord) => {
    exitIfDisplaced();
    writeExit(folder, number, exit);
  };

  let reportedAt = 0;
  const tools = {
    log(line: string) {
      exitIfDisplaced();
      fs.appendFileSync(files.log, inTerminalWords(line) + '\n');
    },
    stopRequested() {
      exitIfDisplaced();
      return signalled || fs.existsSync(files.stop);
    },
    report(progress: object, now = false) {
      if (!now && Date.now() - reportedAt < PROGRESS_INTERVAL_MS) return;
      reportedAt = Date.now();
      exitIfDisplaced();
      writeProgress(files.progress, JSON.stringify({ version: 1, ...progress }));
    },
  };

  try {
    if (!(await acquireLock(workerLock, 10_000))) {
      throw failure('job-active', 'Another worker is running this job.', 'Wait for it to end, or stop it.');
    }
    writeRecord(files.process, PROCESS_FORMAT, identifyProcess(process.pid));
    writeFlushed(files.reserve, [Buffer.alloc(RESERVE_BYTES, 1)]);
    const spec = readSpec(folder);
    const overtaken = lastAttempt(folder) !== number || tools.stopRequested();
    const state = overtaken ? 'stopped' : await workByKind[spec.kind]({ folder, number, spec, ...tools });
    end({ state, exitCode: state === 'done' ? 0 : null, problem: null });
    return 0;
  } catch (error) {
    const problem = toProblem(error);
    if (problem.code === 'cancelled') {
      end(STOPPED);
      return 0;
    }
    const exitCode = problem.refused ? 2 : 1;
    if (problem.code === 'unexpected')
      problem.hint = `This may be a fault in Anneal. ${files.stderr} has the details.`;
    // Where the work was another program's, the status on record is that program's.
    end({ state: 'failed', exitCode: (error as { exitCode?: number | null }).exitCode ?? exitCode, problem });
    if (problem.code === 'unexpected') console.error(error);
    return exitCode;
  }
}
