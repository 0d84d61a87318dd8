/** Checks a request's recipes, decays and stages, and adds them to those of the sweep that exists. */
import { AnnealError, refusal } from '../../system/errors.ts';
import { formatList } from '../../system/units.ts';
import {
  requireValidSettings,
  SETTING_NAMES,
  type SettingName,
  type Settings,
} from '../../train/settings/settings.ts';
import { DECAY_SETTINGS, FIXED_KEYS, isVariable, keyOf, OTHER_TOKENIZERS, STAGE_SETTINGS } from './keys.ts';
import type { Recipe, Stage, Values, Variants } from './schema.ts';
import { describeValues } from './value-text.ts';

const MAX_STAGES = 8;
export const MAX_NAME = 60;

export type Kind = 'recipe' | 'decay' | 'stage';
export type Change = Recipe & Partial<Stage>;

const ALLOWED: Record<Kind, SettingName[]> = {
  recipe: SETTING_NAMES.filter((name) => !FIXED_KEYS.has(keyOf(name)) && name !== 'steps' && name !== 'seed'),
  decay: DECAY_SETTINGS,
  stage: STAGE_SETTINGS,
};
export const allowedSettings = (kind: Kind, external: boolean): SettingName[] =>
  ALLOWED[kind].filter((name) => !isVariable(keyOf(name), external));

const TEXT_KEYS = ['data', 'valData', 'mix', 'field', 'encoding'] as const;
const OWN_TEXT = { recipe: [], decay: ['data', 'mix'], stage: ['data', 'mix', 'val_data'] };
const COMMAND_KEYS = ['variables', 'command', 'loss', 'finalCheckpoint'] as const;

/** Names the variant in whatever `work` refuses. */
export function within<T>(what: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof AnnealError) || !error.refused) throw error;
    throw refusal(error.code, `In ${what}: ${error.message}`, error.hint);
  }
}

export const changeLabel = (kind: Kind, { name }: Recipe): string => `the ${kind} "${name}"`;

export const variantWords = (ofTrunk: Values = {}, ofBranch: Values = {}, decay?: string): string[] => [
  ...describeValues({ ...ofTrunk, ...ofBranch }),
  ...(decay === undefined ? [] : [`"${decay}"`]),
];

/** As `within`, unless no word sets the variant apart. */
export function inVariant<T>(words: string[], work: () => T): T {
  return words.length > 0 ? within(`the variant ${words.join(', ')}`, work) : work();
}

/** Equal for equal content, whatever the order of its keys. */
export const fingerprint = (value: unknown): string =>
  JSON.stringify(value, (_, part: unknown) =>
    part && typeof part === 'object' && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );

function checkChange(kind: Kind, change: Change, shared: Settings, external: boolean): void {
  const bad = (message: string, hint: string) => refusal('bad-variant', message, hint);
  const allowed = allowedSettings(kind, external);
  for (const [name, value] of Object.entries(change.settings) as [
    SettingName,
    Settings[SettingName] | undefined,
  ][]) {
    const isTokens = name === 'tokenizer' || name === 'vocabSize';
    if (value === undefined || (isTokens && value === shared[name])) continue;
    if (isTokens)
      throw refusal(
        'other-tokenizer',
        `${keyOf(name)} is ${String(value)}, and the sweep's is ${shared[name]}. ${OTHER_TOKENIZERS}`,
        `Give the whole sweep one {setting:${name}}.`,
      );
    if (!allowed.includes(name))
      throw bad(
        `A ${kind} cannot set ${keyOf(name)}.`,
        `It can set ${[...(external ? [] : OWN_TEXT[kind]), ...allowed.map(keyOf)].join(', ')}.`,
      );
    // The two rates are checked together, for each trunk.
    requireValidSettings({ [name]: value, ...(name === 'minLr' && { lr: Number.MAX_VALUE }) }, true);
  }
  const foreign = (external ? TEXT_KEYS : COMMAND_KEYS).find((key) => change[key] !== undefined);
  if (foreign && external)
    throw bad(`${keyOf(foreign)} is for Anneal's trainer.`, 'Give it as a variable of your command.');
  if (foreign) throw bad(`${keyOf(foreign)} is for a trainer of your own.`, 'Leave it out.');
  if (change.data?.length === 0) throw bad('data is empty.', "Leave it out to keep the trunk's text.");
  if (kind !== 'stage') return;
  if (!external) return requireValidSettings({ steps: change.steps }, true);
  if (!change.command)
    throw bad('There is no command.', 'With your own trainer, each stage has a "command".');
}

function checkChanges(kind: Kind, changes: Change[], shared: Settings, external: boolean): void {
  const names = changes.map(({ name }) => name);
  const bad = names.find(
    (name, at) => !name.trim() || name.length > MAX_NAME || /\p{Cc}/u.test(name) || names.indexOf(name) < at,
  );
  if (bad !== undefined)
    throw refusal(
      'bad-variant',
      names.indexOf(bad) < names.lastIndexOf(bad)
        ? `Two ${kind}s are called "${bad}".`
        : `"${bad}" cannot be the name of a ${kind}.`,
      `Give each a name of its own, of 1 to ${MAX_NAME} characters.`,
    );
  for (const change of changes)
    within(changeLabel(kind, change), () => checkChange(kind, change, shared, external));
}

/** An external trainer's commands and variables may be corrected, as its others may. */
function joined<T extends Change>(kind: Kind, stored: T[], given: T[], external: boolean): T[] {
  const fixedPart = (change: T) => fingerprint(external ? change.settings : change);
  const updated = stored.map((known) => {
    const again = given.find(({ name }) => name === known.name) ?? known;
    if (fixedPart(again) === fixedPart(known)) return again;
    throw refusal(
      'sweep-mismatch',
      `The sweep in this folder has ${changeLabel(kind, known)} with other settings.`,
      'Give the new one another name, or choose another {setting:out} for a new sweep.',
    );
  });
  return [...updated, ...given.filter(({ name }) => !stored.some((known) => known.name === name))];
}

/** A request that lists only the first of the sweep's stages leaves the others in place. */
function joinedStages(
  stored: Stage[],
  asked: Stage[],
  { decayRatio, minDecay, decayType }: Settings,
): Stage[] {
  const given = asked.map((stage) => ({
    ...stage,
    inherited: stored.find(({ name }) => name === stage.name)?.inherited ?? {
      decayRatio,
      minDecay,
      decayType,
    },
  }));
  if (given.length > MAX_STAGES) {
    const message = `There are ${given.length} stages, and the limit is ${MAX_STAGES}.`;
    throw refusal(
      'sweep-too-large',
      message,
      `Leave out ${formatList(given.slice(MAX_STAGES).map(({ name }) => name))}.`,
    );
  }
  return given.every((stage, at) => at < stored.length && stage.name === stored[at].name)
    ? [...given, ...stored.slice(given.length)]
    : given;
}

export function joinChanges(
  { recipes = [], decays = [], stages = [] }: Variants,
  existing: Variants | null,
  shared: Settings,
  external: boolean,
): Required<Omit<Variants, 'vary'>> {
  checkChanges('recipe', recipes, shared, external);
  checkChanges('decay', decays, shared, external);
  checkChanges('stage', stages, shared, external);
  return {
    recipes: joined('recipe', existing?.recipes ?? [], recipes, external),
    decays: joined('decay', existing?.decays ?? [], decays, external),
    stages: joinedStages(existing?.stages ?? [], stages, shared),
  };
}
