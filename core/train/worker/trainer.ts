/** A training job, from its folder to its summary. */
import type { Attempt } from '../../jobs/attempt.ts';
import { writeMergedMetrics } from '../../metrics/log.ts';
import { cancellation, errorCode } from '../../system/errors.ts';
import { removeStaging } from '../../system/files.ts';
import { checkpointFolder, recoverCheckpoints } from '../run/checkpoints.ts';
import { parseTask, runFiles } from '../run/files.ts';
import { withAssignedDevice } from './device.ts';
import { runSteps } from './loop.ts';
import { openModel } from './open-model.ts';
import { branchCheckpoint, loadRunState, prepareRun } from './prepare.ts';
import { Reporter } from './reporter.ts';
import { scoreTasks } from './scoring.ts';
import { writeSummary } from './summary.ts';

export async function train(attempt: Attempt): Promise<'done' | 'stopped'> {
  const { folder } = attempt;
  const task = parseTask(folder, attempt.spec.task);
  task.engine = await withAssignedDevice(task.engine, task.settings.device);
  const reporter = new Reporter(attempt, task.startStep);
  removeStaging(folder);
  const run = await prepareRun(folder, task, (fraction) => {
    if (attempt.stopRequested()) throw cancellation();
    reporter.tokenizing(fraction);
  });

  const saved = recoverCheckpoints(folder, task.settings.keep, (line) => attempt.log(line));
  const { step, last, best, elapsedSeconds } = saved ?? {
    step: run.span.first,
    last: null,
    best: null,
    elapsedSeconds: 0,
  };
  const { seed, optimizer } = task.settings;
  const state = { step, seed, optimizer, eos: run.eos, last, best, elapsedSeconds };
  reporter.starting(run, state);
  const resumed = saved ? checkpointFolder(folder, saved.step) : branchCheckpoint(folder, run);
  const opened = await openModel(attempt, run, reporter);
  reporter.opened(run, opened.methodRecord);
  const finish = () => {
    reporter.ended();
    return writeMergedMetrics(folder, runFiles(folder).metrics);
  };
  const hasSteps = state.step < run.span.last;
  if (hasSteps || task.tasks) await loadRunState(opened.model, run, resumed);
  if (hasSteps) {
    await runSteps(attempt, run, opened, state, reporter).catch((error) => {
      // The steps before a divergence are what one wants to study. After other failures, writing may not work.
      if (errorCode(error) === 'diverged') finish();
      throw error;
    });
  }

  const rows = finish();
  const finished = state.step === run.span.last;
  if (finished && task.tasks) await scoreTasks(attempt, run, opened.model);
  if (task.part?.phase === 'score') return 'done';
  if (finished) writeSummary(folder, run, state, rows, opened.methodRecord);
  attempt.log(
    `${finished ? 'finished' : 'stopped'} at step ${state.step}, saved in ${checkpointFolder(folder, state.step)}`,
  );
  return finished ? 'done' : 'stopped';
}
