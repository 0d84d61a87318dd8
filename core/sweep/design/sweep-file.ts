/** Reads the JSON in which a user describes a sweep. Its keys are the flags of `sweep run`, with underscores. */
import path from 'node:path';
import { z } from 'zod';
import { decodeFile, detectEncoding, isBinary } from '../../formats/encoding.ts';
import { parseHandwrittenJson } from '../../formats/handwritten-json.ts';
import { parseAmount } from '../../formats/tables/numbers.ts';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { expandHome } from '../../system/paths.ts';
import {
  FIELDS,
  SETTING_NAMES,
  snakeCased,
  type Field,
  type Settings,
} from '../../train/settings/settings.ts';
import { TRAINER_PRESETS } from '../external/presets.ts';
import { commandTrainerSchema, type CommandTrainer } from '../external/trainer.ts';
import { splitWords } from '../external/words.ts';
import { splitList } from './lists.ts';
import type { SweepRequest } from './request.ts';

const VERSION = 1;
const MAX_BYTES = 1 << 20;

const amount = z.preprocess(
  (value) => (typeof value === 'string' ? (parseAmount(value) ?? value) : value),
  z.number(),
);
const listOf = <T>(item: z.ZodType<T>) =>
  z.preprocess(
    (value) => (typeof value === 'string' ? splitList(value) : [value].flat()),
    z.array(item).min(1),
  );
const word = z.union([z.string(), z.number()], 'must be text or a number').transform(String);
const command = z.preprocess(
  (value) => (typeof value === 'string' ? splitWords(value) : value),
  z.array(word).min(1),
);

const reading = commandTrainerSchema.shape.loss.unwrap();
const READING = '{"pattern": …} or {"csv": …, "column": …}';
const count = amount.pipe(z.number().positive());

const trainerSchema = z.strictObject({
  preset: z.enum(Object.keys(TRAINER_PRESETS) as (keyof typeof TRAINER_PRESETS)[]).optional(),
  dir: z.string().min(1).optional(),
  variables: z.record(z.string(), word).optional(),
  decay: command.optional(),
  trunk: command.optional(),
  trunk_resume: command.optional(),
  checkpoint: z.string().min(1).optional(),
  final_checkpoint: z.string().min(1).optional(),
  loss: z.union([reading], `must be ${READING}`).optional(),
  params: z
    .union(
      [
        reading,
        count,
        z.record(z.string().regex(/^\d+-\d+-\d+$/), count).transform((bySetting) => ({ bySetting })),
      ],
      `must be a number, a number for each setting, ${READING}`,
    )
    .optional(),
  tokens: z
    .union(
      [reading, z.strictObject({ per_unit: count }).transform(({ per_unit }) => ({ perUnit: per_unit }))],
      `must be {"per_unit": …}, ${READING}`,
    )
    .optional(),
});

const SETTING_KEYS = new Map(SETTING_NAMES.map((name) => [Object.keys(snakeCased({ [name]: 0 }))[0], name]));
const settingType = ({ choices }: Field) => (choices ? z.enum(choices as string[]) : amount);

const fileSchema = z.strictObject({
  ...Object.fromEntries([...SETTING_KEYS].map(([key, name]) => [key, settingType(FIELDS[name]).optional()])),
  version: z.number().optional(),
  name: z.string().max(200).optional(),
  out: z.string().min(1).optional(),
  budgets: listOf(amount),
  settings: listOf(z.string()).optional(),
  lrs: listOf(amount).optional(),
  seeds: listOf(amount).optional(),
  data: z.preprocess((value) => [value].flat(), z.array(z.string().min(1))).optional(),
  field: z.string().optional(),
  encoding: z.string().optional(),
  init_from: z.string().min(1).optional(),
  trainer: trainerSchema.optional(),
});

const badFile = (file: string, reason: string, hint = 'docs/sweep-files.md lists the keys.') =>
  refusal('bad-sweep-file', `${file}: ${reason}.`, hint);

function readValue(file: string): unknown {
  const stats = statIfPresent(file);
  if (!stats?.isFile())
    throw refusal(
      'no-such-path',
      `${file} ${stats ? 'is not a file' : 'does not exist'}.`,
      'Check the path.',
    );
  if (stats.size > MAX_BYTES || isBinary(file))
    throw badFile(file, 'a sweep file is JSON text of at most 1 MB');
  const { encoding } = detectEncoding(file, 'windows-1252');
  return parseHandwrittenJson(file, [...decodeFile(file, encoding)].join(''));
}

export function isSweepFile(file: string): boolean {
  // Not parsed: one with a slip in it should be told so, and not be taken for text to train on.
  const stats = /\.jsonc?$/i.test(file) ? statIfPresent(file) : null;
  if (!stats?.isFile() || stats.size > MAX_BYTES || isBinary(file)) return false;
  const [head] = decodeFile(file, detectEncoding(file, 'windows-1252').encoding);
  return /"budgets"\s*:/.test(head);
}

function trainerOf(file: string, given: z.infer<typeof trainerSchema>): CommandTrainer {
  const {
    preset,
    dir = '.',
    variables,
    trunk_resume: trunkResume,
    final_checkpoint: finalCheckpoint,
    ...rest
  } = given;
  const base = preset && TRAINER_PRESETS[preset].trainer;
  const { decay = base?.decay, checkpoint = base?.checkpoint } = rest;
  if (!decay || !checkpoint)
    throw badFile(
      file,
      `the trainer has no "${decay ? 'checkpoint' : 'decay'}"`,
      'Add it, or name a "preset".',
    );
  return {
    ...rest,
    // A `~` is kept, since it means the home on the machine that runs the commands.
    dir: expandHome(dir) === dir ? path.resolve(path.dirname(file), dir) : dir,
    variables: { ...base?.variables, ...variables },
    decay,
    checkpoint,
    trunkResume,
    finalCheckpoint: finalCheckpoint ?? (rest.decay ? undefined : base?.finalCheckpoint),
  };
}

/** Relative paths start at the file's folder. Without "out", the sweep goes beside it, so a second run finds the first. */
export function readSweepFile(file: string): SweepRequest {
  const value = readValue(file);
  const { version = VERSION } = Object(value) as { version?: number };
  if (version > VERSION)
    throw refusal(
      'newer-format',
      `${file} is for a newer Anneal (format ${version}).`,
      'Update Anneal to open it.',
    );
  const parsed = fileSchema.safeParse(value, { reportInput: true });
  if (!parsed.success) {
    const issue =
      parsed.error.issues.find(({ code }) => code === 'unrecognized_keys') ?? parsed.error.issues[0];
    const place = issue.path.filter((key) => typeof key === 'string').join('.');
    if (issue.code === 'unrecognized_keys')
      throw badFile(
        file,
        `"${[place, issue.keys[0]].filter(Boolean).join('.')}" is not a key of a sweep file`,
      );
    if (!place) throw badFile(file, 'it must be one JSON object');
    throw badFile(
      file,
      issue.input === undefined
        ? `"${place}" is missing`
        : `"${place}" is not as expected (${issue.message})`,
    );
  }
  const {
    name,
    out,
    budgets,
    settings: sizes,
    lrs: rates,
    seeds,
    data = [],
    field,
    encoding,
    init_from,
    trainer,
  } = parsed.data;
  const beside = (typed: string) => path.resolve(path.dirname(file), expandHome(typed));
  const keyed = parsed.data as Record<string, unknown>;
  const settings: Partial<Settings> = {
    ...(trainer?.preset && TRAINER_PRESETS[trainer.preset].settings),
    ...Object.fromEntries(
      [...SETTING_KEYS].flatMap(([key, setting]) =>
        keyed[key] === undefined ? [] : [[setting, keyed[key]]],
      ),
    ),
  };
  if (rates && keyed.lr === undefined) delete settings.lr;
  const stem = path.parse(file).name;
  return {
    ...{ budgets, sizes, rates, seeds, settings, field, encoding },
    name: name ?? (out ? undefined : stem),
    out: beside(out ?? `./${stem}.out`),
    data: data.map(beside),
    initFrom: init_from && beside(init_from),
    trainer: trainer && trainerOf(file, trainer),
  };
}
