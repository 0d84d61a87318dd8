/** The kinds of values that a sweep file has, as people write them. */
import { z } from 'zod';
import { parseAmount } from '../../formats/numbers.ts';
import { FIELDS, isSwitch, SETTING_NAMES, type Field, type Settings } from '../../train/settings/settings.ts';
import { parseShares } from '../../train/settings/shares.ts';
import { splitWords } from '../external/shell-words.ts';
import { commandTrainerSchema } from '../external/trainer.ts';
import { splitList } from './axes.ts';
import { keyOf } from './keys.ts';

export type PathKey =
  | 'out'
  | 'data'
  | 'val_data'
  | 'tokenizer'
  | 'init_from'
  | 'branch_from'
  | 'tasks'
  | 'trainer.dir';
/** Makes a relative path of the file absolute. */
export type Locate = (typed: string, key: PathKey) => string;

// The text "1,000" is a list of "1" and "000", and must not pass as two numbers.
export const amount = z.preprocess(
  (value) => (typeof value === 'string' && !/^0\d+$/.test(value) ? (parseAmount(value) ?? value) : value),
  z.number(),
);
export const listOf = <T>(item: z.ZodType<T>) =>
  z.preprocess(
    (value) => (typeof value === 'string' ? splitList(value) : [value].flat()),
    z.array(item).min(1),
  );
export const text = z.string().min(1).optional();
export const paths = z.preprocess((value) => [value].flat(), z.array(z.string().min(1))).optional();
export const word = z.union([z.string(), z.number()], 'must be text or a number').transform(String);
export const command = z.preprocess(
  (value) => (typeof value === 'string' ? splitWords(value) : value),
  z.array(word).min(1),
);

export const SOURCE =
  '{"pattern": …}, {"series": …} or {"csv": …, "column": …}, with a "take" of last, lowest or highest if any';
export const metricSource = z.union(commandTrainerSchema.shape.loss.unwrap().options, `must be ${SOURCE}`);

export const textKeys = {
  data: paths,
  val_data: paths,
  mix: z
    .preprocess((value) => (typeof value === 'string' ? parseShares(value) : value), listOf(amount))
    .optional(),
  field: z.string().optional(),
  encoding: z.string().optional(),
};

const settingType = (field: Field) =>
  field.takesPath
    ? z.string().min(1)
    : field.choices
      ? z.enum(field.choices as string[])
      : isSwitch(field)
        ? z.boolean()
        : amount;

export const settingKeys = Object.fromEntries(
  SETTING_NAMES.map((name) => [keyOf(name), settingType(FIELDS[name]).optional()]),
);

export const settingsAmong = (keys: Record<string, unknown>): Partial<Settings> =>
  Object.fromEntries(
    SETTING_NAMES.flatMap((name) => (keyOf(name) in keys ? [[name, keys[keyOf(name)]]] : [])),
  );
