/** An external trainer: the user's own commands, which a sweep runs in place of Anneal's. Its texts are templates. */
import { z } from 'zod';

const command = z.array(z.string()).min(1);

/** Where a number is read: the last match of a pattern in the job's log, or the last value in a column of a CSV file. */
const metricSource = z.union([
  z.strictObject({ pattern: z.string().min(1) }),
  z.strictObject({ csv: z.string().min(1), column: z.string().min(1) }),
]);
export type MetricSource = z.infer<typeof metricSource>;

const positive = z.number().positive();

export const commandTrainerSchema = z.object({
  /** Where the commands run. Relative paths start here. */
  dir: z.string().min(1),
  variables: z.record(z.string(), z.string()),
  decay: command,
  trunk: command.optional(),
  /** Added to `trunk` when it can go on from a checkpoint. */
  trunkResume: command.optional(),
  /** Where the trunk saves. `*` stands for any text within a name. */
  checkpoint: z.string().min(1),
  /** Where a decay leaves its model. */
  finalCheckpoint: z.string().min(1).optional(),
  loss: metricSource.optional(),
  /** By the name of a validation source, and of a task. A higher score is better. */
  valBySource: z.record(z.string(), metricSource).optional(),
  scores: z.record(z.string(), metricSource).optional(),
  params: z
    .union([metricSource, z.strictObject({ bySetting: z.record(z.string(), positive) }), positive])
    .optional(),
  tokens: z.union([metricSource, z.strictObject({ perUnit: positive })]).optional(),
});
export type CommandTrainer = z.infer<typeof commandTrainerSchema>;
