/** The folder in which a job of an external trainer logs its series. */
import path from 'node:path';
import { jobFiles } from '../../jobs/store/folder.ts';
import { AnnealError } from '../../system/errors.ts';
import { replaceFile } from '../../system/files.ts';
import { expandHome } from '../../system/paths.ts';
import { parseCommandTask, resolveTask, type CommandTask, type ResolvedTask } from './task.ts';
import { fillTemplate } from './template.ts';
import type { CommandTrainer } from './trainer.ts';

/** `template` is the trainer's `logs` or `trunkLogs`, and the values are of a job of that kind. */
export const logFolder = (
  template: string | undefined,
  { cwd, values }: Pick<ResolvedTask, 'cwd' | 'values'>,
): string => path.resolve(cwd, expandHome(fillTemplate(template ?? '{out}', values)));

/** Tells whoever follows the job's series where they are. A folder within the sweep's moves with it. */
export function recordLogFolder(job: string, { phase, trainer }: CommandTask, resolved: ResolvedTask): void {
  const logs = logFolder(phase === 'trunk' ? trainer.trunkLogs : trainer.logs, resolved);
  const isInSweep = logs.startsWith(path.resolve(job, '../..') + path.sep);
  replaceFile(jobFiles(job).logFolder, `${isInSweep ? path.relative(job, logs) : logs}\n`);
}

/** For a finished job on this machine, whose folder of logs may have been named or corrected since. */
export function refreshLogFolder(job: string, { logs, trunkLogs, variables }: CommandTrainer): void {
  try {
    const ran = parseCommandTask(job);
    const task = {
      ...ran,
      trainer: { ...ran.trainer, logs, trunkLogs },
      values: { ...variables, ...ran.values },
    };
    recordLogFolder(job, task, resolveTask(job, task));
  } catch (error) {
    // The report names a damaged job.
    if (!(error instanceof AnnealError)) throw error;
  }
}
