/** The keys that a sweep can vary, the values that each takes, and which of them only a decay feels. */
import { parseAmount } from '../../formats/numbers.ts';
import { refusal } from '../../system/errors.ts';
import { keyOf } from '../../system/wording.ts';
import { PRESET_IDS } from '../../train/settings/presets.ts';
import {
  describeRule,
  FIELDS,
  isSwitch,
  obeys,
  SETTING_NAMES,
  type Field,
  type SettingName,
} from '../../train/settings/settings.ts';
import { parseShares } from '../../train/settings/shares.ts';
import { usesPlaceholder } from '../external/template.ts';
import type { CommandTrainer } from '../external/trainer.ts';
import { rateText, splitList } from './axes.ts';
import type { Value } from './schema.ts';

export { keyOf };

const SETTINGS = new Map(SETTING_NAMES.map((name) => [keyOf(name), name]));
export const settingOf = (key: string): SettingName | undefined => SETTINGS.get(key);

export const OTHER_TOKENIZERS =
  'Variants with different tokenizers cannot be compared: their losses are per token, and their tokens differ.';
const OTHER_MEASURE = 'The variants would be measured on different text.';
const ONE_ENGINE = 'All of a sweep runs on one engine and one kind of device.';

/** The flags of `train` that are the same for a whole sweep, each with the reason. */
export const FIXED_KEYS = new Map([
  ['tokenizer', OTHER_TOKENIZERS],
  ['vocab_size', OTHER_TOKENIZERS],
  ['val_data', OTHER_MEASURE],
  ['field', OTHER_MEASURE],
  ['encoding', OTHER_MEASURE],
  ['schedule', 'A sweep branches off a constant rate. The shape of its decay is decay_type.'],
  ['unit', 'All budgets of a sweep count in one unit.'],
  ['engine', ONE_ENGINE],
  ['device', ONE_ENGINE],
]);

const LABELS = new Map([
  ['preset', 'Preset'],
  ['data', 'Text'],
  ['mix', 'Mix'],
  ['init_from', 'Starting checkpoint'],
]);
export const VARIABLE_KEYS = [...SETTINGS.keys(), ...LABELS.keys()].filter((key) => !FIXED_KEYS.has(key));
export const PATH_KEYS = ['data', 'init_from'];
/** These have a list of their own in a request, and a place of their own in a trunk or a branch. */
export const LISTED_KEYS = ['steps', 'n_embd', 'n_layer', 'n_head', 'lr', 'seed'];

export function keyLabel(key: string): string {
  const name = settingOf(key);
  return name ? FIELDS[name].label : (LABELS.get(key) ?? key);
}

/** The settings that reach an external trainer's templates, or shape its plan. */
const EXTERNAL_KEYS = [...LISTED_KEYS, 'decay_ratio', 'min_decay', 'decay_type', 'min_lr', 'warmup'];
export const isVariable = (key: string, trainer: unknown): boolean =>
  Boolean(trainer) && key !== 'recipe' && !EXTERNAL_KEYS.includes(key);

/** Whether branches that differ in this key can leave the same trunk. */
export function sharesTrunk(key: string, trainer?: CommandTrainer): boolean {
  const { trunk = [], trunkResume = [], checkpoint = '' } = trainer ?? {};
  if (usesPlaceholder([...trunk, ...trunkResume, checkpoint], key)) return false;
  const name = settingOf(key);
  return isVariable(key, trainer) || Boolean(name && FIELDS[name].sharesTrunk);
}

/** The optimizer's and dropout's may change at the branch point, since no step's number or shape depends on them. */
export const DECAY_SETTINGS: SettingName[] = [
  'decayRatio',
  'minDecay',
  'decayType',
  'minLr',
  'weightDecay',
  'beta2',
  'momentum',
  'dropout',
];

export const STAGE_SETTINGS: SettingName[] = [
  ...(['unit', 'lr', 'warmup', 'schedule', 'batchSize', 'blockSize', 'optimizer', 'eos'] as const),
  ...DECAY_SETTINGS,
  ...(['evalInterval', 'evalIters', 'saveInterval', 'keep', 'microBatch'] as const),
];

/** What decays off a stored checkpoint take from its run. The checkpoint itself gives the model, optimizer and seed. */
export const FROM_RUN: SettingName[] = [
  'batchSize',
  'blockSize',
  'weightDecay',
  'beta2',
  'momentum',
  'evalInterval',
  'evalIters',
  'microBatch',
  'precision',
];

function checkKey(key: string): void {
  const reason = FIXED_KEYS.get(key);
  const hint = reason ? 'Run a sweep for each value.' : `Use one of ${VARIABLE_KEYS.join(', ')}.`;
  if (reason) throw refusal('bad-vary', `{setting:vary} cannot vary ${key}. ${reason}`, hint);
  if (VARIABLE_KEYS.includes(key) || key === 'recipe') return;
  throw refusal('bad-vary', `"${key}" in {setting:vary} is not a setting of a run.`, hint);
}

/** "007" and "3.10" would reach the command as other text. */
const PLAIN_NUMBER = /^-?(0|[1-9]\d{0,14})(\.0|\.\d{0,14}[1-9])?(e[-+]?\d{1,2})?$/i;

/** Text is read as the key's kind of value, and whatever the key refuses is refused. */
export function checkedValue(key: string, value: Value, external: boolean): Value {
  const bad = (allowed: string) =>
    refusal(
      'bad-vary',
      `${key} cannot be ${JSON.stringify(value)} in {setting:vary}.`,
      `It must be ${allowed}.`,
    );
  const isText = typeof value === 'string';
  if (isVariable(key, external)) {
    if (Array.isArray(value)) throw bad('text or a number');
    return isText && PLAIN_NUMBER.test(value) ? Number(value) : value;
  }
  checkKey(key);
  if (key === 'mix') {
    const shares = isText ? parseShares(value) : [value].flat();
    if (shares.length > 1 && shares.every((share) => Number.isFinite(share))) return shares as number[];
    throw bad('a share for each path of the text, as in 7:3');
  }
  const name = settingOf(key);
  const field: Partial<Field> = name ? FIELDS[name] : { choices: key === 'preset' ? PRESET_IDS : undefined };
  if (field.rule) {
    // The text "1,000" is a list of "1" and "000", and must not pass as two numbers.
    const number = isText && !/^0\d+$/.test(value) ? parseAmount(value) : value;
    if (typeof number === 'number' && obeys(number, field.rule)) return number;
    throw bad(describeRule(field.rule));
  }
  if (isSwitch(field)) {
    if (/^(true|false)$/.test(String(value))) return String(value) === 'true';
    throw bad('true or false');
  }
  if (field.choices && !field.choices.includes(value as string))
    throw bad(`one of ${field.choices.join(', ')}`);
  const parts = key === 'data' ? [value].flat() : [value];
  if (parts.length > 0 && parts.every((part) => typeof part === 'string' && part !== '')) return value;
  throw bad('text');
}

/** Paths and a command's values may hold spaces, so only commas separate them. */
export function splitValues(key: string, text: string): string[] {
  const items = settingOf(key) ? splitList(text) : text.split(',').map((item) => item.trim());
  return items.filter(Boolean);
}

/** A value as `--vary` takes it. Null for one that it would read otherwise, such as several paths or text with a comma. */
export function typedValue(key: string, value: Value): string | null {
  const parts = [value].flat();
  if (key === 'mix') return parts.join(':');
  const text = typeof value === 'number' ? rateText(value) : parts.join();
  return splitValues(key, text).at(0) === text ? text : null;
}

export const parseValues = (key: string, text: string, external = false): Value[] =>
  splitValues(key, text).map((item) => checkedValue(key, item, external));
