/** Someone else's trainer, as a sweep drives it. Every text in it is a template. */
import { z } from 'zod';

const command = z.array(z.string()).min(1);

/** The last match of a pattern in the job's log, or the last value in a column of a CSV file. */
const reading = z.union([
  z.strictObject({ pattern: z.string().min(1) }),
  z.strictObject({ csv: z.string().min(1), column: z.string().min(1) }),
]);
export type Reading = z.infer<typeof reading>;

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
  loss: reading.optional(),
  params: z
    .union([reading, z.strictObject({ bySetting: z.record(z.string(), positive) }), positive])
    .optional(),
  tokens: z.union([reading, z.strictObject({ perUnit: positive })]).optional(),
});
export type CommandTrainer = z.infer<typeof commandTrainerSchema>;
