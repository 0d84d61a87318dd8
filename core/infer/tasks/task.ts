/** A multiple-choice task, and a model's score on it. */
import { z } from 'zod';

const itemSchema = z.object({
  context: z.string(),
  choices: z.array(z.string()),
  /** An index into `choices`. */
  answer: z.int(),
  /** What goes between the context and a choice, if not a space. */
  delimiter: z.string().optional(),
  /** In its file. */
  line: z.int().optional(),
});
export type TaskItem = z.infer<typeof itemSchema>;

export const taskSchema = z.object({
  /** Its file's name, without the ending. */
  name: z.string(),
  items: z.array(itemSchema),
});
export type Task = z.infer<typeof taskSchema>;

/** Under lm-evaluation-harness's names: the share of right answers, without and with length normalization. */
export const taskScoreSchema = z.object({
  acc: z.number(),
  acc_stderr: z.number().nullable(),
  acc_norm: z.number(),
  acc_norm_stderr: z.number().nullable(),
  items: z.int(),
  /** The share that guessing gets right. */
  chance: z.number().optional(),
});
export type TaskScore = z.infer<typeof taskScoreSchema>;
