/** The texts of a sweep's lists and settings in the form, and what is read from them. */
import { budgetText, parseSize, rateText, splitList, type AXES } from '../../../core/sweep/design/axes.ts';
import { FROM_RUN } from '../../../core/sweep/design/keys.ts';
import type { SweepRequest } from '../../../core/sweep/design/schema.ts';
import { withSweepDefaults } from '../../../core/sweep/design/shared-settings.ts';
import { withDefaults, type SettingName, type Settings } from '../../../core/train/settings/settings.ts';
import { textsOf, type Texts } from '../../components/training/form.svelte.ts';
import { attempt } from '../../lib/attempt.ts';
import { BUDGETS, RATES, readTypedList, SEEDS } from './typed-lists.ts';
import { OVERRULED } from './variant-texts.ts';

export type Choices = Omit<SweepRequest, 'data'>;
export type List = (typeof AXES)[number]['list'];

export function listsOf({ budgets = [], sizes, rates, seeds, settings, initFrom, branchFrom }: Choices) {
  const { nEmbd, nLayer, nHead, lr } = withDefaults(settings);
  return {
    budgets: budgets.map(budgetText).join(', '),
    sizes: (initFrom ?? branchFrom) ? '' : (sizes ?? [`${nEmbd}-${nLayer}-${nHead}`]).join(', '),
    rates: (rates ?? (branchFrom && !settings.lr ? [] : [lr])).map(rateText).join(', '),
    seeds: (seeds ?? [settings.seed]).join(', '),
  };
}

/** What comes from a checkpoint or its run stays blank, unless it is given. */
export function sweepTexts({ settings, trainer, initFrom, branchFrom }: Choices): Texts {
  const texts = textsOf(withSweepDefaults(settings, trainer !== undefined), initFrom ?? branchFrom);
  for (const name of branchFrom ? FROM_RUN : []) texts[name] = String(settings[name] ?? '');
  return texts;
}

/** Each list by itself, so that a fault is shown at its field. */
export function readLists(
  { budgets, sizes, rates, seeds }: Record<List, string>,
  isUsed: (list: List) => boolean,
) {
  const read = <T>(list: List, parse: () => T) => attempt(() => (isUsed(list) ? parse() : undefined));
  const optional = (text: string, rule: typeof RATES) =>
    text.trim() ? readTypedList(text, rule) : undefined;
  return {
    budgets: read('budgets', () => readTypedList(budgets, BUDGETS)),
    sizes: read('sizes', () => splitList(sizes).filter(parseSize)),
    rates: read('rates', () => optional(rates, RATES)),
    seeds: read('seeds', () => optional(seeds, SEEDS)),
  };
}
type Lists = ReturnType<typeof readLists>;

/** The settings of which a list has several values, each with the label of that list. */
export function listedSettings(lists: Lists) {
  const several = (list: keyof typeof OVERRULED, label: string) =>
    (lists[list].value?.length ?? 0) > 1 ? OVERRULED[list].map((name) => [name, label] as const) : [];
  return Object.fromEntries([...several('rates', 'Learning rates'), ...several('sizes', 'Model sizes')]);
}

/** A list would overrule the recipes. So where one of them has a rate or a size, the form's is for the others. */
export function axesOf(
  { budgets, sizes, rates, seeds }: Lists,
  settings: Partial<Settings>,
  ofRecipes: (SettingName | '')[],
) {
  const single = <T>(list: keyof typeof OVERRULED, values: T[] = []) =>
    values.length === 1 && OVERRULED[list].some((name) => ofRecipes.includes(name)) ? values[0] : undefined;
  const [lr, size] = [single('rates', rates.value), single('sizes', sizes.value)];
  const shape = size === undefined ? undefined : parseSize(size);
  return {
    budgets: budgets.value,
    sizes: shape ? undefined : sizes.value,
    rates: lr ? undefined : rates.value,
    seeds: seeds.value,
    settings: {
      ...settings,
      ...(lr && { lr }),
      ...(shape && { nEmbd: shape.hidden, nLayer: shape.depth, nHead: shape.heads }),
    },
  };
}
