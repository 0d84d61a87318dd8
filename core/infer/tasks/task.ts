/** A multiple-choice task, and a model's score on it. */
import { z } from 'zod';

export const taskSchema = z.object({
  /** Its file's name, without the ending. */
  name: z.string(),
  /** `answer` is an index into `choices`. */
  items: z.array(z.object({ context: z.string(), choices: z.array(z.string()), answer: z.int() })),
});
export type Task = z.infer<typeof taskSchema>;

/** Under lm-evaluation-harness's names: the share of right answers, without and with length normalization. */
export const taskScoreSchema = z.object({
  acc: z.number(),
  acc_stderr: z.number().nullable(),
  acc_norm: z.number(),
  acc_norm_stderr: z.number().nullable(),
  items: z.int(),
});
export type TaskScore = z.infer<typeof taskScoreSchema>;
