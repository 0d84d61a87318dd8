/** The worker's side of a job that runs an external trainer. */
import fs from 'node:fs';
import path from 'node:path';
import type { Attempt } from '../../jobs/attempt.ts';
import { listingOutput, runProgram } from '../../jobs/program.ts';
import { failure } from '../../system/errors.ts';
import { shellLine } from '../../train/settings/command-line.ts';
import { markSavedPoints } from './checkpoints.ts';
import { storedEnvironment } from './environment.ts';
import { recordLogFolder } from './log-folder.ts';
import { COMMAND_PROMPT } from './log-pattern.ts';
import { collectResult, storedResults } from './result.ts';
import { parseCommandTask, resolveTask, type ResolvedTask } from './task.ts';
import { usesPlaceholder } from './template.ts';

const TRUNK_HINT =
  'The trunk command must save at every one of {branches}, under the name that "checkpoint" gives.';

function requireCheckpoints({ absent, missing }: ResolvedTask, hint: string): void {
  if (absent.length > 0) throw failure('no-branch-checkpoint', missing, hint);
}

export async function runExternalTrainer(attempt: Attempt): Promise<'done' | 'stopped'> {
  const { folder } = attempt;
  const task = parseCommandTask(folder);
  const { phase, trainer } = task;
  const resolved = resolveTask(folder, task);
  const { argv, cwd, values, absent } = resolved;
  if (task.before && storedResults(path.resolve(folder, task.before.folder)).at(0)?.diverged)
    throw failure('diverged', 'The job before this stage has diverged, so the stage is left out.', '');
  const remedy = task.before ? 'Correct "final_checkpoint"' : "See the trunk's log";
  if (phase === 'decay') requireCheckpoints(resolved, `${remedy}, and run the sweep again.`);
  else if (absent.length === 0) return 'done';

  if (usesPlaceholder((phase === 'decay' ? trainer.decay : trainer.trunk) ?? [], 'out'))
    fs.mkdirSync(values.out as string, { recursive: true });
  recordLogFolder(folder, task, resolved);
  attempt.log(COMMAND_PROMPT + shellLine(argv).replaceAll('\n', '\\n'));
  const stopMarking = phase === 'trunk' ? markSavedPoints(attempt, task) : undefined;
  const program = { argv, cwd, environment: storedEnvironment() };
  const running = listingOutput(attempt, values.out as string, () => runProgram(attempt, program));
  if ((await running.finally(stopMarking)) === 'stopped') return 'stopped';

  if (phase === 'decay') collectResult(folder, task);
  else requireCheckpoints(resolveTask(folder, task), TRUNK_HINT);
  return 'done';
}
