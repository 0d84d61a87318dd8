/** Turns a request's varied keys into the lists that a design crosses, and adds new keys to the sweep that exists. */
import { refusal } from '../../system/errors.ts';
import { presetSettings } from '../../train/settings/presets.ts';
import type { TrainingText } from '../../train/settings/schema.ts';
import type { SettingName, Settings } from '../../train/settings/settings.ts';
import { usesPlaceholder } from '../external/template.ts';
import type { CommandTrainer } from '../external/trainer.ts';
import { fingerprint } from './changes.ts';
import { checkedValue, isVariable, keyOf, LISTED_KEYS, settingOf, sharesTrunk } from './keys.ts';
import type { Branch, Recipe, SweepRequest, Trunk, Value, Values, Variants } from './schema.ts';

export type Vary = Record<string, Value[]>;

/** What a design adds to: the sweep that exists. */
export interface Grid extends Variants {
  settings: Settings;
  trunks: Trunk[];
  branches: Branch[];
  isAllDecay?: boolean;
  trainer?: { own: TrainingText & { initFrom?: string } } | { command: CommandTrainer };
}

/** The recipe of the trunks that a sweep had before it had recipes. */
const FIRST_RECIPE: Recipe = { name: 'original', settings: {} };

export const distinctValues = <T>(values: T[]): T[] => [
  ...new Map(values.map((value) => [fingerprint(value), value])).values(),
];

export const recipeName = (values: Values = {}): Value | undefined => values.recipe ?? values.preset;

function checkVariable(key: string, trainer: CommandTrainer, variants: Variants[]): void {
  const { trunk = [], trunkResume = [], decay, checkpoint } = trainer;
  const commands = variants.flatMap(({ decays = [], stages = [] }) =>
    [...decays, ...stages].flatMap(({ command = [] }) => command),
  );
  if (usesPlaceholder([...trunk, ...trunkResume, ...decay, checkpoint, ...commands], key)) return;
  throw refusal(
    'bad-vary',
    `"${key}" in {setting:vary} is in none of the trainer's commands.`,
    `Write {${key}} where its value belongs.`,
  );
}

/** A flag that the sweep varies already stands for a list of one value, as `--lr` does. */
function typedVary(request: SweepRequest, existing: Grid | null, trainer?: CommandTrainer): Vary {
  const vary = new Map<string, Value[]>();
  for (const [typed, values] of Object.entries(request.vary ?? {})) {
    const flag = keyOf(typed.replace(/^--/, ''));
    const key = isVariable(flag, trainer) ? typed : flag;
    if (values.length === 0)
      throw refusal('bad-vary', `${key} has no values in {setting:vary}.`, 'Give at least one.');
    if (trainer && isVariable(key, trainer)) checkVariable(key, trainer, [request, existing ?? {}]);
    const checked = values.map((value) => checkedValue(key, value, Boolean(trainer)));
    vary.set(key, distinctValues([...(vary.get(key) ?? []), ...checked]));
  }
  for (const key of Object.keys(existing?.vary ?? {}).filter((each) => !LISTED_KEYS.includes(each))) {
    const name = settingOf(key);
    const single = name && request.settings[name];
    if (single !== undefined && !vary.has(key)) vary.set(key, [single]);
  }
  return Object.fromEntries(vary);
}

/** A preset becomes a recipe, without the settings that the request gives itself. */
function recipesFor(request: SweepRequest, existing: Grid | null, vary: Vary): Recipe[] {
  const { recipes = [], settings, initFrom } = request;
  const known = [...recipes, ...(existing?.recipes ?? [])].map(({ name }) => name);
  const decided = [...(Object.keys(settings) as SettingName[]), 'steps', 'schedule'] as const;
  const presets = ((vary.preset ?? []) as string[])
    .filter((name) => !known.includes(name))
    .map((name) => ({ name, settings: presetSettings(name, Boolean(initFrom), [...decided]) }));
  const isFirst = existing && !existing.recipes?.length && recipes.length + presets.length > 0;
  const all = [...(isFirst ? [FIRST_RECIPE] : []), ...recipes, ...presets];
  const unknown = vary.recipe?.find((name) => !known.includes(name as string) && name !== FIRST_RECIPE.name);
  if (unknown === undefined) return all;
  throw refusal('bad-vary', `There is no recipe "${String(unknown)}".`, 'Add a recipe of that name.');
}

const LISTS = { steps: ['budgets', 'budgets'], lr: ['rates', 'lrs'], seed: ['seeds', 'seeds'] } as const;

/** The request with checked values under plain keys. Varied rates, seeds and lengths are in their lists as well. */
export function withCheckedVary(
  request: SweepRequest,
  existing: Grid | null,
  trainer?: CommandTrainer,
): SweepRequest & { vary: Vary } {
  const vary = typedVary(request, existing, trainer);
  const lists: Partial<SweepRequest> = {};
  for (const [key, [list, flag]] of Object.entries(LISTS)) {
    if (!Object.hasOwn(vary, key)) continue;
    if (request[list]?.length && fingerprint(request[list]) !== fingerprint(vary[key]))
      throw refusal('bad-vary', `{setting:vary} has ${key}, and so has {setting:${flag}}.`, 'Give only one.');
    lists[list] = vary[key] as number[];
  }
  const recipes = recipesFor(request, existing, vary);
  const isPresets = !trainer && Object.hasOwn({ ...existing?.vary, ...vary }, 'preset');
  if (isPresets && Object.hasOwn({ ...existing?.vary, ...vary }, 'recipe'))
    throw refusal(
      'bad-vary',
      '{setting:vary} has presets, and the sweep has recipes too.',
      'Give each recipe a "preset".',
    );
  const key = isPresets ? 'preset' : 'recipe';
  if (request.recipes?.length)
    vary[key] =
      vary.recipe ?? distinctValues([...request.recipes.map(({ name }) => name), ...(vary[key] ?? [])]);
  return { ...request, ...lists, recipes, vary };
}

function valueSoFar(key: string, { settings, trainer }: Grid, own: Partial<Settings>): Value {
  const command = trainer && 'command' in trainer ? trainer.command : undefined;
  const text = trainer && 'own' in trainer ? trainer.own : undefined;
  const name = settingOf(key);
  const ofText = {
    data: text?.data.length === 1 ? text.data[0] : text?.data,
    mix: text?.mix,
    init_from: text?.initFrom,
  };
  const value = isVariable(key, command)
    ? command?.variables[key]
    : name
      ? { ...settings, ...own }[name]
      : { ...ofText, recipe: FIRST_RECIPE.name, preset: FIRST_RECIPE.name }[key];
  if (value !== undefined) return isVariable(key, command) ? checkedValue(key, value, true) : value;
  throw refusal(
    'sweep-mismatch',
    `The sweep in this folder has no ${key}, so {setting:vary} has nothing to compare with.`,
    'Choose another {setting:out} for a new sweep.',
  );
}

/** The sweep's trunks and branches, each with the value that it has of every key that is varied from now on. */
export function withNewKeys(existing: Grid | null, vary: Vary, trainer?: CommandTrainer) {
  const fresh = Object.keys(vary).filter(
    (key) => !LISTED_KEYS.includes(key) && !Object.hasOwn(existing?.vary ?? {}, key),
  );
  function labelled<T extends Trunk | Branch>(item: T, isBranch: boolean, own: Partial<Settings> = {}): T {
    const keys = fresh.filter((key) => sharesTrunk(key, trainer) === isBranch);
    if (keys.length === 0) return item;
    const added = keys.map((key) => [key, valueSoFar(key, existing as Grid, own)] as const);
    return { ...item, values: { ...item.values, ...Object.fromEntries(added) } };
  }
  const trunks = (existing?.trunks ?? []).map((trunk) => labelled(trunk, false, trunk.settings));
  const branches = (existing?.branches ?? []).map((branch) => {
    const { decayRatio, minDecay, decayType } = branch;
    const trunk = trunks.find(({ name }) => name === branch.trunk);
    return labelled(branch, true, {
      ...trunk?.settings,
      ...branch.settings,
      decayRatio,
      minDecay,
      decayType,
    });
  });
  return { trunks, branches };
}

/** A branch's value of each of these keys. */
export function valuesOf(keys: string[], { size, lr, seed, values }: Trunk, branch: Branch): Values {
  const listed = {
    steps: branch.budget,
    n_embd: size.hidden,
    n_layer: size.depth,
    n_head: size.heads,
    lr,
    seed,
  };
  const all: Values = { ...listed, ...values, ...branch.values };
  return Object.fromEntries(keys.flatMap((key) => (Object.hasOwn(all, key) ? [[key, all[key]]] : [])));
}

/** Every value that the sweep has, of every key that was ever varied. The oldest is the control. */
export function recordedVary(existing: Grid | null, asked: Vary, trunks: Trunk[], branches: Branch[]): Vary {
  const keys = Object.keys({ ...existing?.vary, ...asked });
  const byName = new Map(trunks.map((trunk) => [trunk.name, trunk]));
  const rows = branches.map((branch) => valuesOf(keys, byName.get(branch.trunk) as Trunk, branch));
  const earlier = rows.slice(0, existing?.branches.length ?? 0);
  return Object.fromEntries(
    keys.map((key) => {
      const had = (some: Values[]) => some.flatMap((row) => (key in row ? [row[key]] : []));
      const all = [...(existing?.vary?.[key] ?? []), ...had(earlier), ...(asked[key] ?? []), ...had(rows)];
      return [key, distinctValues(all)];
    }),
  );
}

/** Each way to take one value of every key, with the last key changing fastest. */
export const combinations = (vary: Vary): Values[] =>
  Object.entries(vary).reduce<Values[]>(
    (rows, [key, values]) => rows.flatMap((row) => values.map((value) => ({ ...row, [key]: value }))),
    [{}],
  );

/** The settings that these values stand for. Varied ones take the place of their recipe's. */
export function settingsFor(values: Values, recipes: Recipe[], external: boolean): Partial<Settings> {
  const own = Object.entries(values).flatMap(([key, value]) => {
    const name = settingOf(key);
    return name && !isVariable(key, external) ? [[name, value] as const] : [];
  });
  return { ...recipes.find(({ name }) => name === recipeName(values))?.settings, ...Object.fromEntries(own) };
}
