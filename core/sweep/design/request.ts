/** What a user asks of a sweep, from flags, a sweep file or the form. */
import { z } from 'zod';
import { runRequestSchema } from '../../train/settings/schema.ts';
import { commandTrainerSchema } from '../external/trainer.ts';

/** Where `out` holds a sweep already, whatever is left out is that sweep's. */
export const sweepRequestSchema = runRequestSchema.extend({
  budgets: z.array(z.number()).optional(),
  /** As hidden-depth-heads. */
  sizes: z.array(z.string()).optional(),
  rates: z.array(z.number()).optional(),
  seeds: z.array(z.number()).optional(),
  /** Someone else's trainer, in place of Anneal's. */
  trainer: commandTrainerSchema.optional(),
  only: z.enum(['trunk', 'decay']).optional(),
});
export type SweepRequest = z.infer<typeof sweepRequestSchema>;
