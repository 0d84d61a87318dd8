/** An external trainer: the user's own commands, which a sweep runs in place of Anneal's. Its texts are templates. */
import { z } from 'zod';

const command = z.array(z.string()).min(1);

export const TAKES = ['last', 'lowest', 'highest'] as const;
/** Which of a branch's values counts. The last, if absent. */
export type Take = (typeof TAKES)[number];
const take = z.enum(TAKES).optional();

/** Where a number is read: the matches of a pattern in the job's log, a column of a CSV file, or a series that it logs. */
const metricSource = z.union([
  z.strictObject({ pattern: z.string().min(1), take }),
  z.strictObject({ csv: z.string().min(1), column: z.string().min(1), take }),
  z.strictObject({ series: z.string().min(1), take }),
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
  /** The folders in which a decay and a trunk log, if not their `{out}`. */
  logs: z.string().min(1).optional(),
  trunkLogs: z.string().min(1).optional(),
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
