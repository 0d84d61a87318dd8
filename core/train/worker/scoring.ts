/** Scores a job's final weights on its tasks. A task that the model cannot take fails no job. */
import { setImmediate } from 'node:timers/promises';
import type { Model } from '../../engines/interface/model.ts';
import { requireRecord, writeRecord } from '../../formats/json-file.ts';
import { scoreTask } from '../../infer/tasks/score.ts';
import type { Attempt } from '../../jobs/attempt.ts';
import { AnnealError, cancellation } from '../../system/errors.ts';
import { runFiles } from '../run/files.ts';
import { SCORES_FORMAT, TASKS_FORMAT, type StoredScores } from '../run/scores.ts';
import type { PreparedRun } from './prepare.ts';

export async function scoreTasks(
  attempt: Attempt,
  { corpus, setup }: PreparedRun,
  model: Model,
): Promise<void> {
  const files = runFiles(attempt.folder);
  const result: StoredScores = { scores: [], notes: [] };
  async function pollForStop(): Promise<void> {
    await setImmediate();
    if (attempt.stopRequested()) throw cancellation();
  }
  for (const { digest, ...task } of requireRecord(files.tasks, TASKS_FORMAT).tasks) {
    try {
      const score = await scoreTask(model, corpus.tokenizer, setup.workload, task, pollForStop);
      result.scores.push({ name: task.name, digest, score });
      attempt.log(`task ${task.name} | acc ${score.acc.toFixed(4)} | acc_norm ${score.acc_norm.toFixed(4)}`);
    } catch (error) {
      if (!(error instanceof AnnealError) || !error.refused || attempt.stopRequested()) throw error;
      result.notes.push(error.message);
      attempt.log(`note: ${error.message}`);
    }
  }
  writeRecord(files.scores, SCORES_FORMAT, result);
}
