/** Reads the JSON in which a user describes a sweep. Its keys are the flags of `sweep run`, with underscores. */
import path from 'node:path';
import { z } from 'zod';
import { readText } from '../../formats/encoding.ts';
import { parseHandwrittenJson } from '../../formats/handwritten-json.ts';
import { HUB_PREFIX } from '../../hub/names.ts';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { expandHome } from '../../system/paths.ts';
import { PRESET_IDS } from '../../train/settings/presets.ts';
import { tokenizerPath, type SettingName } from '../../train/settings/settings.ts';
import type { CommandTrainer } from '../external/trainer.ts';
import { withPreset } from './shared-settings.ts';
import {
  amount,
  command,
  listOf,
  metricSource,
  paths,
  settingKeys,
  settingsAmong,
  SOURCE,
  text,
  textKeys,
  word,
  type Locate,
} from './file-values.ts';
import { variantKeys, variantsOf } from './file-variants.ts';
import { TRAINER_PRESETS } from './presets.ts';
import type { SweepRequest } from './schema.ts';

const VERSION = 1;
const MAX_BYTES = 1 << 20;

const count = amount.pipe(z.number().positive());
const wholeCount = amount.pipe(
  z.number().refine((n) => Number.isInteger(n) && n > 0, 'must be a whole number above 0'),
);
const perSize = z.record(z.string().regex(/^\d+-\d+-\d+$/), count).transform((bySetting) => ({ bySetting }));
const perUnit = z.strictObject({ per_unit: count }).transform(({ per_unit }) => ({ perUnit: per_unit }));

const trainerSchema = z.strictObject({
  preset: z.enum(Object.keys(TRAINER_PRESETS) as (keyof typeof TRAINER_PRESETS)[]).optional(),
  dir: text,
  variables: z.record(z.string(), word).optional(),
  decay: command.optional(),
  trunk: command.optional(),
  trunk_resume: command.optional(),
  checkpoint: text,
  final_checkpoint: text,
  logs: text,
  trunk_logs: text,
  loss: metricSource.optional(),
  val_by_source: z.record(z.string(), metricSource).optional(),
  scores: z.record(z.string(), metricSource).optional(),
  params: z
    .union([metricSource, count, perSize], `must be a number, one for each model size, ${SOURCE}`)
    .optional(),
  tokens: z.union([metricSource, perUnit], `must be {"per_unit": …}, ${SOURCE}`).optional(),
});

const fileSchema = (external: boolean) =>
  z.strictObject({
    ...settingKeys,
    version: z.number().optional(),
    preset: z.enum(PRESET_IDS).optional(),
    name: z.string().max(200).optional(),
    out: text,
    budgets: listOf(amount),
    settings: listOf(z.string()).optional(),
    lrs: listOf(amount).optional(),
    seeds: listOf(amount).optional(),
    ...textKeys,
    ...variantKeys(external),
    tasks: paths,
    init_from: text,
    branch_from: text,
    trainer: trainerSchema.optional(),
    gpus: wholeCount.optional(),
    nodes: wholeCount.optional(),
  });

const badFile = (file: string, reason: string, hint = 'docs/sweep-files.md lists the keys.') =>
  refusal('bad-sweep-file', `${file}: ${reason}.`, hint);

const KINDS: Record<string, string> = {
  number: 'a number, such as 2000, 0.8 or "2k"',
  string: 'text',
  array: 'a list',
  boolean: 'true or false',
};

/** What is wrong with a key, in the place of zod's own message. */
function describeIssue(issue: z.core.$ZodRawIssue): string {
  if (issue.code === 'unrecognized_keys') return 'is not a key of a sweep file';
  if ([issue.input].flat()[0] === undefined) return issue.input ? 'is empty' : 'is missing';
  if (issue.code === 'invalid_value') return `must be one of ${issue.values.join(', ')}`;
  if (issue.code === 'invalid_type') return `must be ${KINDS[issue.expected] ?? 'one JSON object'}`;
  if (issue.code === 'too_big') return `must have at most ${issue.maximum} characters`;
  return issue.input === '' ? 'is empty' : 'must be above 0';
}

/** Undefined unless it is a text file that is small enough. */
function smallText(file: string): string | undefined {
  const stats = statIfPresent(file);
  return stats?.isFile() && stats.size <= MAX_BYTES ? readText(file, 'windows-1252')?.text : undefined;
}

/** It is not parsed: a file with a typing error should be refused for that, and not be taken for text to train on. */
export const isSweepFile = (file: string): boolean =>
  /\.jsonc?$/i.test(file) && /"budgets"\s*:/.test(smallText(file) ?? '');

function readKeys(file: string): z.infer<ReturnType<typeof fileSchema>> {
  const stats = statIfPresent(file);
  const fault = stats ? 'is not a file' : 'does not exist';
  if (!stats?.isFile()) throw refusal('no-such-path', `${file} ${fault}.`, 'Check the path.');
  const content = smallText(file);
  if (content === undefined) throw badFile(file, 'a sweep file is JSON text of at most 1 MB');
  const value = parseHandwrittenJson(file, content);
  const { version = VERSION, trainer } = Object(value) as { version?: number; trainer?: unknown };
  const newer = `${file} is for a newer Anneal (format ${version}).`;
  if (version > VERSION) throw refusal('newer-format', newer, 'Update Anneal to open it.');

  const { data, error } = fileSchema(trainer !== undefined).safeParse(value, { error: describeIssue });
  if (data) return data;
  // A misspelt key is also a missing one, and its own name tells more.
  const unknown = error.issues.find((issue) => issue.code === 'unrecognized_keys');
  const { path: keys, message } = unknown ?? error.issues[0];
  const key = [...keys, unknown?.keys[0]].filter((each) => typeof each === 'string').join('.');
  const place = typeof keys[1] === 'number' && key.includes('.') ? `, in entry ${keys[1] + 1},` : '';
  throw badFile(file, `${key ? `"${key}"` : 'it'}${place} ${message}`);
}

function trainerOf(file: string, given: z.infer<typeof trainerSchema>, beside: Locate): CommandTrainer {
  const { preset, dir = '.', trunk_resume, trunk_logs, final_checkpoint, val_by_source, ...rest } = given;
  const base = preset && TRAINER_PRESETS[preset].trainer;
  const { decay = base?.decay, checkpoint = base?.checkpoint } = rest;
  const lack = `the trainer has no "${decay ? 'checkpoint' : 'decay'}"`;
  if (!decay || !checkpoint) throw badFile(file, lack, 'Add it, or name a "preset".');
  return {
    ...rest,
    // A `~` is kept, since it means the home on the machine that runs the commands.
    dir: expandHome(dir) === dir ? beside(dir, 'trainer.dir') : dir,
    variables: { ...base?.variables, ...rest.variables },
    decay,
    checkpoint,
    trunkResume: trunk_resume,
    ...(trunk_logs && { trunkLogs: trunk_logs }),
    ...(val_by_source && { valBySource: val_by_source }),
    finalCheckpoint: final_checkpoint ?? (rest.decay ? undefined : base?.finalCheckpoint),
  };
}

/** Relative paths start at the file's folder. Without "out", the sweep goes beside it, so a second run finds the first. Paths of text on a server stay as typed. */
export function readSweepFile(
  file: string,
  locate: Locate = (typed) => path.resolve(path.dirname(file), typed),
  isTextRemote = false,
): SweepRequest {
  const keys = readKeys(file);
  const { out, budgets, settings: sizes, lrs: rates, seeds, mix, field, encoding, trainer } = keys;
  const ofTrainer = { ...(trainer?.preset && TRAINER_PRESETS[trainer.preset].settings) };
  // The file's rates take the place of the preset's.
  if (rates || keys.vary?.lr) delete ofTrainer.lr;
  const settings = { ...ofTrainer, ...settingsAmong(keys) };
  const beside: Locate = (typed, key) =>
    isTextRemote && (key === 'data' || key === 'val_data')
      ? typed
      : path.isAbsolute(expandHome(typed))
        ? path.resolve(expandHome(typed))
        : locate(typed, key);
  const tokenizer = tokenizerPath(settings);
  if (tokenizer && !tokenizer.startsWith(HUB_PREFIX)) settings.tokenizer = beside(tokenizer, 'tokenizer');
  const stem = path.parse(file).name;
  const context = {
    external: trainer !== undefined,
    given: Object.keys(settings) as SettingName[],
    fromCheckpoint: Boolean(keys.init_from ?? keys.branch_from),
  };
  const request = {
    ...{ budgets, sizes, rates, seeds, settings, mix, field, encoding },
    name: keys.name ?? (out ? undefined : stem),
    out: beside(out ?? `./${stem}.out`, 'out'),
    data: keys.data?.map((typed) => beside(typed, 'data')) ?? [],
    valData: keys.val_data?.map((typed) => beside(typed, 'val_data')),
    initFrom: keys.init_from && beside(keys.init_from, 'init_from'),
    trainer: trainer && trainerOf(file, trainer, beside),
    ...(keys.branch_from && { branchFrom: beside(keys.branch_from, 'branch_from') }),
    ...(keys.gpus && { gpus: keys.gpus }),
    ...(keys.nodes && { nodes: keys.nodes }),
    ...(keys.tasks && { tasks: keys.tasks.map((typed) => beside(typed, 'tasks')) }),
    ...variantsOf(keys, context, beside),
  };
  return withPreset(request, keys.preset);
}
