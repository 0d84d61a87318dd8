/** The multiple-choice tasks that a job is scored on when it ends, and its scores. */
import { z } from 'zod';
import type { RecordFormat } from '../../formats/json-file.ts';
import { taskSchema, taskScoreSchema } from '../../infer/tasks/task.ts';

/** The digest is of the questions, so that a score is never shown for a task that has been edited since. */
const tasksSchema = z.object({ tasks: z.array(taskSchema.extend({ digest: z.string() })) });
export type StoredTasks = z.infer<typeof tasksSchema>;
export const TASKS_FORMAT: RecordFormat<StoredTasks> = { version: 1, schema: tasksSchema };

const scoresSchema = z.object({
  scores: z.array(z.object({ name: z.string(), digest: z.string(), score: taskScoreSchema })),
  /** Why a task has no score. */
  notes: z.array(z.string()),
});
export type StoredScores = z.infer<typeof scoresSchema>;
export const SCORES_FORMAT: RecordFormat<StoredScores> = { version: 1, schema: scoresSchema };
