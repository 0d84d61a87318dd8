/** What a user asks of a sweep, from flags, a sweep file or the form, and the trunks and branches that it becomes. */
import { z } from 'zod';
import { layoutSchema } from '../../engines/interface/layout.ts';
import { partialSettingsSchema, runRequestSchema, trainingTextSchema } from '../../train/settings/schema.ts';
import { commandTrainerSchema } from '../external/trainer.ts';

/** One value of a varied key. A `mix` is a list of shares, and `data` a list of paths. */
const valueSchema = z.union([z.string(), z.number(), z.boolean(), z.array(z.number()), z.array(z.string())]);
export type Value = z.infer<typeof valueSchema>;

/** By key, with underscores: a flag of `train`, a variable of an external trainer, or `recipe`. */
const valuesSchema = z.record(z.string(), valueSchema);
export type Values = z.infer<typeof valuesSchema>;

/** Settings that go together under a name. `variables` are an external trainer's. */
const recipeSchema = z.object({
  name: z.string(),
  settings: partialSettingsSchema,
  variables: z.record(z.string(), z.string()).optional(),
});
export type Recipe = z.infer<typeof recipeSchema>;

const command = z.array(z.string()).min(1).optional();

/** A variant of every branch. For an external trainer, its `command` takes the place of the trainer's `decay`. */
const decaySchema = recipeSchema.extend({
  ...trainingTextSchema.omit({ valData: true }).partial().shape,
  command,
});
export type Decay = z.infer<typeof decaySchema>;

/** More training after every branch, on a schedule of its own. An external trainer's may say where its results are. */
const stageSchema = recipeSchema.extend({
  ...trainingTextSchema.partial().shape,
  steps: z.number(),
  /** The sweep's decay as it was when the stage was added. A later request may change the sweep's. */
  inherited: partialSettingsSchema.optional(),
  command,
  ...commandTrainerSchema.pick({ loss: true, finalCheckpoint: true }).shape,
});
export type Stage = z.infer<typeof stageSchema>;

/** What a sweep compares, besides sizes, rates, seeds and budgets. The first of each list is the control. */
export const variantsSchema = z.object({
  vary: z.record(z.string(), z.array(valueSchema)).optional(),
  /** Each has trunks of its own. They are the values of the key `recipe`. */
  recipes: z.array(recipeSchema).optional(),
  decays: z.array(decaySchema).optional(),
  stages: z.array(stageSchema).optional(),
});
export type Variants = z.infer<typeof variantsSchema>;

/** Where `out` holds a sweep already, whatever is left out is that sweep's. */
export const sweepRequestSchema = runRequestSchema.extend({
  budgets: z.array(z.number()).optional(),
  /** As hidden-depth-heads. */
  sizes: z.array(z.string()).optional(),
  rates: z.array(z.number()).optional(),
  seeds: z.array(z.number()).optional(),
  ...variantsSchema.shape,
  /** Multiple-choice files, on which every branch and stage is scored. */
  tasks: z.array(z.string()).optional(),
  /** A stored checkpoint that serves as the trunk. Each budget is then all decay. */
  branchFrom: z.string().optional(),
  /** An external trainer, in place of Anneal's. */
  trainer: commandTrainerSchema.optional(),
  /** What each job of an external trainer takes on a server: the cards on each machine, and Slurm's nodes. */
  gpus: z.number().optional(),
  nodes: z.number().optional(),
  only: z.enum(['trunk', 'decay']).optional(),
  /** The branches that were asked for last stay asked for, though they are not run. */
  adds: z.boolean().optional(),
  /** The sweep file that the request was read from. */
  file: z.string().optional(),
});
export type SweepRequest = z.infer<typeof sweepRequestSchema>;

/** These become the names of folders. */
const nameSchema = z.string().regex(/^h[\w.+-]+$/);

const modelSchema = z.object({
  layout: layoutSchema,
  parameters: z.int(),
  tokensTrain: z.number(),
  memoryBytes: z.number().optional(),
});
export type PlannedModel = z.infer<typeof modelSchema>;

/** One model, trained at a constant rate. */
export const trunkSchema = z.object({
  name: nameSchema,
  size: z.object({ hidden: z.int(), depth: z.int(), heads: z.int() }),
  lr: z.number(),
  seed: z.int(),
  /** Of the varied keys that a trunk feels, other than those of its size, rate and seed. */
  values: valuesSchema.optional(),
  /** What those values and its recipe set. */
  settings: partialSettingsSchema.optional(),
  /** For Anneal's trainer. `tokensTrain` may be an estimate: each job counts the text itself. */
  model: modelSchema
    .extend({
      /** The step of the checkpoint that it starts from, if it is not the sweep's. */
      startStep: z.int().optional(),
      /** The same for each stage, whose batches may have another shape. */
      stages: z.array(modelSchema).optional(),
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
  /** Of the varied keys that only a decay feels. */
  values: valuesSchema.optional(),
  /** The name of its decay, in a sweep that has `decays`. */
  variant: z.string().optional(),
  /** What those values and that decay set, from the branch point on. */
  settings: partialSettingsSchema.optional(),
});
export type Branch = z.infer<typeof branchSchema>;
