/** What a user asks of a sweep, from flags, a sweep file or the form, and the trunks and branches that it becomes. */
import { z } from 'zod';
import { layoutSchema } from '../../engines/interface/layout.ts';
import { runRequestSchema } from '../../train/settings/schema.ts';
import { commandTrainerSchema } from '../external/trainer.ts';

/** Where `out` holds a sweep already, whatever is left out is that sweep's. */
export const sweepRequestSchema = runRequestSchema.extend({
  budgets: z.array(z.number()).optional(),
  /** As hidden-depth-heads. */
  sizes: z.array(z.string()).optional(),
  rates: z.array(z.number()).optional(),
  seeds: z.array(z.number()).optional(),
  /** An external trainer, in place of Anneal's. */
  trainer: commandTrainerSchema.optional(),
  only: z.enum(['trunk', 'decay']).optional(),
  /** The branches that were asked for last stay asked for, though they are not run. */
  adds: z.boolean().optional(),
  /** The sweep file that the request was read from. */
  file: z.string().optional(),
});
export type SweepRequest = z.infer<typeof sweepRequestSchema>;

/** These become the names of folders. */
const nameSchema = z.string().regex(/^h[\w.+-]+$/);

/** One model, trained at a constant rate. */
export const trunkSchema = z.object({
  name: nameSchema,
  size: z.object({ hidden: z.int(), depth: z.int(), heads: z.int() }),
  lr: z.number(),
  seed: z.int(),
  /** For Anneal's trainer. `tokensTrain` may be an estimate: each job counts the text itself. */
  model: z
    .object({
      layout: layoutSchema,
      parameters: z.int(),
      tokensTrain: z.number(),
      memoryBytes: z.number().optional(),
    })
    .optional(),
  /** The name of the server that has it and its branches. */
  server: z.string().optional(),
});
export type Trunk = z.infer<typeof trunkSchema>;

/** A decay that starts from a trunk at `branch`, and ends at `budget`. */
export const branchSchema = z.object({
  tag: nameSchema,
  trunk: nameSchema,
  budget: z.int(),
  branch: z.int(),
  decay: z.int(),
  decayRatio: z.number(),
  minDecay: z.number(),
  decayType: z.enum(['cosine', 'linear', 'sqrt']),
});
export type Branch = z.infer<typeof branchSchema>;
