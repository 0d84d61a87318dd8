/** The settings' types as a schema. Their ranges are checked by `settingProblems`, which words them for users. */
import { z } from 'zod';
import { whereSchema } from '../../launch/spec/where.ts';
import { FIELDS, isSwitch, SETTING_NAMES, withDefaults, type Field, type Settings } from './settings.ts';

function typeOf(field: Field) {
  if (field.takesPath) return z.string();
  if (field.choices) return z.literal(field.choices);
  return isSwitch(field) ? z.boolean() : z.custom<number>((value) => typeof value === 'number');
}
const fields = z.object(Object.fromEntries(SETTING_NAMES.map((name) => [name, typeOf(FIELDS[name])])));

/**
 * Stored settings. One that is newer than the record gets its default, so a new setting's default must be what Anneal
 * did before it.
 */
export const settingsSchema = fields.partial().transform((stored): Settings => withDefaults(stored));
export const partialSettingsSchema = fields.partial().strict() as unknown as z.ZodType<
  Partial<Settings>,
  Partial<Settings>
>;

export const textSchema = z.object({
  /** Files and folders. */
  data: z.array(z.string()),
  field: z.string().optional(),
  encoding: z.string().optional(),
});

export const trainingTextSchema = textSchema.extend({
  /** Files and folders, each a source of validation text. They lie where `data` does. */
  valData: z.array(z.string()).optional(),
  /** The share of sequences from each path of `data`. One that was mistyped is NaN. */
  mix: z.array(z.union([z.number(), z.nan()])).optional(),
});
export type TrainingText = z.infer<typeof trainingTextSchema>;

/** The part of a request, a task or a sweep that says what text it has. */
export function textOf({ data, valData, mix, field, encoding }: TrainingText): TrainingText {
  return { data, valData: valData?.length ? valData : undefined, mix, field, encoding };
}

export const textPaths = ({ data, valData = [] }: TrainingText): string[] => [...data, ...valData];

export const runRequestSchema = trainingTextSchema.extend({
  /** Only what the user set: the rest comes from the defaults, or from `initFrom`. */
  settings: partialSettingsSchema,
  name: z.string().max(200).optional(),
  out: z.string().optional(),
  initFrom: z.string().optional(),
  /** This machine if absent. */
  where: whereSchema.optional(),
});
export type RunRequest = z.infer<typeof runRequestSchema>;
