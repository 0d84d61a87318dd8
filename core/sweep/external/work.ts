/** The worker's side of a job that runs someone else's trainer. */
import fs from 'node:fs';
import type { Attempt } from '../../jobs/attempt.ts';
import { runProgram } from '../../jobs/program.ts';
import { failure } from '../../system/errors.ts';
import { shellLine } from '../../train/settings/command-line.ts';
import { missingCheckpoints } from '../graph.ts';
import { storedEnvironment } from './environment.ts';
import { collectResult, COMMAND_PROMPT } from './result.ts';
import { markSavedPoints } from './saved.ts';
import { parseCommandTask, resolveTask, type Resolved } from './task.ts';
import { usesName } from './template.ts';

function requireCheckpoints({ absent, missing }: Resolved, hint: string): void {
  if (absent.length === 0) return;
  const { code, message } = missingCheckpoints([missing], hint);
  throw failure(code, message, hint);
}

export async function runCommand(attempt: Attempt): Promise<'done' | 'stopped'> {
  const { folder } = attempt;
  const task = parseCommandTask(folder);
  const { phase, trainer } = task;
  const resolved = resolveTask(folder, task);
  const { argv, cwd, out, absent } = resolved;
  if (phase === 'decay') requireCheckpoints(resolved, "See the trunk's log, and run the sweep again.");
  else if (absent.length === 0) return 'done';

  if (usesName((phase === 'decay' ? trainer.decay : trainer.trunk) ?? [], 'out'))
    fs.mkdirSync(out, { recursive: true });
  attempt.log(COMMAND_PROMPT + shellLine(argv).replaceAll('\n', '\\n'));
  const stopMarking = phase === 'trunk' ? markSavedPoints(attempt, task) : undefined;
  const program = { argv, cwd, environment: storedEnvironment() };
  if ((await runProgram(attempt, program).finally(stopMarking)) === 'stopped') return 'stopped';

  if (phase === 'decay') collectResult(folder, trainer);
  else
    requireCheckpoints(
      resolveTask(folder, task),
      'The trunk command must save at every one of {branches}, under the name that "checkpoint" gives.',
    );
  return 'done';
}
