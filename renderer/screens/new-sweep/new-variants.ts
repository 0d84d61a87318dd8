/** What a new row of the form starts with: the form's own value as the control, so that adding one changes nothing else. */
import type { Kind } from '../../../core/sweep/design/changes.ts';
import { withSweepDefaults } from '../../../core/sweep/design/shared-settings.ts';
import { isVariable, settingOf, VARIABLE_KEYS } from '../../../core/sweep/design/keys.ts';
import { FIELDS, withDefaults, type Settings } from '../../../core/train/settings/settings.ts';
import { attempt } from '../../lib/attempt.ts';
import { changeTexts, settingText } from './change-texts.ts';
import { variablesOf } from './command-texts.ts';
import type { SweepDraft } from './sweep-draft.svelte.ts';
import type { VaryRow } from './vary-texts.ts';

/** Those of the first trunk, whether or not the form shows them just now. */
export function sharedSettings(draft: SweepDraft): Settings {
  const [nEmbd, nLayer, nHead] = draft.parsed.sizes.value?.at(0)?.split(/\D/).map(Number) ?? [];
  const listed = { nEmbd, nLayer, nHead, lr: draft.parsed.rates.value?.at(0) };
  return withDefaults(withSweepDefaults({ ...draft.settings, ...listed }, !draft.own));
}

/** The keys that are not varied yet. Presets are compared as recipes, which show what they set. */
export function keysFor(draft: SweepDraft): string[] {
  const variables = Object.keys(attempt(() => variablesOf(draft.command.variables)).value ?? {});
  const isFixed = (key: string) => {
    const name = settingOf(key);
    return name ? draft.isInherited(name) : key === 'preset' || (key === 'init_from' && draft.branchesOff);
  };
  const keys = draft.own
    ? ['weight_decay', ...VARIABLE_KEYS].filter((key) => !isFixed(key))
    : [...variables, ...VARIABLE_KEYS.filter((key) => !isVariable(key, true))];
  return [...new Set(keys)].filter((key) => !draft.variants.vary.some((row) => row.key.trim() === key));
}

/** A setting with a few choices starts with all of them. */
export function firstValues(draft: SweepDraft, key: string): VaryRow {
  const row = { key, text: '', paths: [] };
  const { budgets, rates, seeds } = draft.lists;
  const lists = new Map(Object.entries({ steps: budgets, lr: rates, seed: seeds }));
  const name = settingOf(key);
  if (lists.has(key)) return { ...row, text: lists.get(key) as string };
  if (isVariable(key, !draft.own))
    return { ...row, text: attempt(() => variablesOf(draft.command.variables)).value?.[key] ?? '' };
  if (key === 'mix') return { ...row, text: draft.request.mix?.join(':') ?? '' };
  if (key === 'data') return { ...row, paths: draft.trunkPaths.length > 0 ? [[...draft.trunkPaths]] : [] };
  if (!name) return { ...row, paths: draft.initFrom ? [[draft.initFrom]] : [] };
  const control = sharedSettings(draft)[name];
  const values = new Set([control, ...(FIELDS[name].choices ?? [])]);
  return { ...row, text: Number.isNaN(control) ? '' : [...values].map(settingText).join(', ') };
}

/** The first recipe or decay comes with a control, which changes nothing. */
export function addChange(draft: SweepDraft, kind: Kind): void {
  const list = draft.variants[kind];
  const add = (name: string, steps?: number) =>
    list.push(changeTexts({ name, settings: {}, steps }, draft.trunkPaths));
  if (kind !== 'stage' && list.length === 0) add('control');
  let number = list.length + 1;
  while (list.some(({ name }) => name.trim() === `${kind} ${number}`)) number++;
  if (kind !== 'stage') add(`${kind} ${number}`);
  else add(list.length === 0 ? 'fine-tune' : `stage ${number}`, draft.own ? 100 : 0);
}
