/** The keys `vary`, `recipes`, `decays` and `stages` of a sweep file. */
import { z } from 'zod';
import { PRESET_IDS, presetSettings } from '../../train/settings/presets.ts';
import type { SettingName } from '../../train/settings/settings.ts';
import {
  amount,
  command,
  metricSource,
  settingKeys,
  settingsAmong,
  text,
  textKeys,
  word,
  type Locate,
} from './file-values.ts';
import { isVariable, keyOf, PATH_KEYS, splitValues } from './keys.ts';
import type { Stage, Value, Variants } from './schema.ts';

const plain = z.union([z.string(), z.number(), z.boolean()]);
const value = z.union(
  [plain, z.array(z.number()), z.array(z.string())],
  'must be text, a number or a list of those',
);
const vary = z.record(z.string(), z.union([plain, z.array(value)], 'must be a list of values'));

const { val_data: valData, ...decayText } = textKeys;
const name = z.string().min(1);
const variables = z.record(z.string(), word).optional();

/** With a trainer of the user's own, any key that Anneal has no use for is one of its variables. */
function changeList(shape: z.ZodRawShape, external: boolean) {
  const settings = Object.entries(settingKeys).filter(([key]) => !isVariable(key, external));
  const change = z.strictObject({ name, ...Object.fromEntries(settings), ...shape });
  return z
    .array(external ? change.extend({ variables }).catchall(word) : change)
    .min(1)
    .optional();
}

export function variantKeys(external: boolean) {
  const results = { command: command.optional(), loss: metricSource.optional(), final_checkpoint: text };
  return {
    vary: vary.optional(),
    recipes: changeList(external ? {} : { preset: z.enum(PRESET_IDS).optional() }, external),
    decays: changeList(external ? { command: command.optional() } : decayText, external),
    stages: changeList(external ? results : { ...decayText, val_data: valData, steps: amount }, external),
  };
}

type Keys = Record<string, unknown>;
const OWN_KEYS = ['name', 'variables', 'command', 'loss', 'final_checkpoint'];

function changeOf(keys: Keys, external: boolean, beside: Locate): Omit<Stage, 'steps'> {
  const loose = Object.entries(keys).filter(([key]) => isVariable(key, external) && !OWN_KEYS.includes(key));
  const own = Object.fromEntries(
    Object.entries(keys).filter((entry) => !loose.some(([key]) => key === entry[0])),
  );
  const all = { ...Object.fromEntries(loose), ...(keys.variables as Keys | undefined) };
  const located = (key: 'data' | 'val_data') =>
    (own[key] as string[] | undefined)?.map((typed) => beside(typed, key));
  const { mix, field, encoding, loss, final_checkpoint: finalCheckpoint } = own;
  const change = {
    ...{
      name: own.name,
      settings: settingsAmong(own),
      variables: Object.keys(all).length > 0 ? all : undefined,
    },
    ...{ data: located('data'), valData: located('val_data'), mix, field, encoding },
    ...{ command: own.command, loss, finalCheckpoint },
  };
  return Object.fromEntries(Object.entries(change).filter(([, each]) => each !== undefined)) as Stage;
}

/** The settings in `given`, which are the file's own, override a recipe's preset. */
export function variantsOf(
  keys: { vary?: z.infer<typeof vary> } & Partial<Record<'recipes' | 'decays' | 'stages', Keys[]>>,
  { external, given, fromCheckpoint }: { external: boolean; given: SettingName[]; fromCheckpoint: boolean },
  beside: Locate,
): Variants {
  const varied = Object.entries(keys.vary ?? {}).map(([key, typed]): [string, Value[]] => {
    const values =
      typeof typed === 'string' ? splitValues(key, typed) : Array.isArray(typed) ? typed : [typed];
    if (external || !PATH_KEYS.includes(keyOf(key))) return [key, values];
    const locate = (each: unknown) => (typeof each === 'string' ? beside(each, keyOf(key) as 'data') : each);
    return [key, values.map((each) => (Array.isArray(each) ? each.map(locate) : locate(each)) as Value)];
  });
  const variants: Variants = {
    vary: keys.vary && Object.fromEntries(varied),
    recipes: keys.recipes?.map((recipe) => {
      const change = changeOf(recipe, external, beside);
      const preset = external
        ? {}
        : presetSettings(recipe.preset as string, fromCheckpoint, [...given, 'steps', 'schedule']);
      return { ...change, settings: { ...preset, ...change.settings } };
    }),
    decays: keys.decays?.map((decay) => changeOf(decay, external, beside)),
    stages: keys.stages?.map(({ steps = 0, ...stage }) => ({
      ...changeOf(stage, external, beside),
      steps: steps as number,
    })),
  };
  return Object.fromEntries(Object.entries(variants).filter(([, each]) => each !== undefined));
}
