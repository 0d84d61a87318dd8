/** What a sweep varies besides sizes, budgets and seeds, and which value of each is the control. */
import { groups } from 'd3-array';
import type { SettingName } from '../../train/settings/settings.ts';
import type { Value, Values } from '../design/schema.ts';
import { describeValues, valueText } from '../design/value-text.ts';
import type { BranchRow, SweepReport } from './report.ts';

/** The key under which a branch's decay is a factor, as it is in JSON and CSV. */
export const VARIANT = 'variant';

/** In the order of a size's parts. */
const SIZE_KEYS = ['n_embd', 'n_layer', 'n_head'];
export const isSizeKey = (key: string): boolean => SIZE_KEYS.includes(key);

/** These can differ without being keys of `vary`: by a list of rates, or by a later request. */
const IMPLIED = {
  lr: 'lr',
  decay_type: 'decayType',
  decay_ratio: 'decayRatio',
  min_decay: 'minDecay',
} as const;

export interface Factor {
  key: string;
  /** The control is the first. */
  levels: Value[];
  isNumber: boolean;
}

export const sameValue = (a: Value | undefined, b: Value | undefined): boolean =>
  a === b || (Array.isArray(a) && JSON.stringify(a) === JSON.stringify(b));

export function levelOf(branch: BranchRow, key: string): Value | undefined {
  if (key === VARIANT && branch.variant !== null) return branch.variant;
  if (Object.hasOwn(branch.values, key)) return branch.values[key];
  return Object.hasOwn(IMPLIED, key) ? branch[IMPLIED[key as keyof typeof IMPLIED]] : undefined;
}

/** Equal for branches that agree in all of these keys. */
export const levelsKey = (branch: BranchRow, keys: string[]): string =>
  JSON.stringify(keys.map((key) => levelOf(branch, key)));

export const levelsOf = (branch: BranchRow, keys: string[]): Values =>
  Object.fromEntries(
    keys.flatMap((key) => {
      const level = levelOf(branch, key);
      return level === undefined ? [] : [[key, level]];
    }),
  );

/** The keys in which these branches differ. A rate or a shape that only follows from a recipe or a decay is none. */
export function variedKeys(branches: BranchRow[]): string[] {
  const differs = (rows: BranchRow[], key: string) =>
    new Set(rows.map((row) => levelsKey(row, [key]))).size > 1;
  const named = [...new Set([VARIANT, ...branches.flatMap(({ values }) => Object.keys(values))])].filter(
    (key) => !['seed', 'steps'].includes(key) && differs(branches, key),
  );
  // A branch that is all decay has its budget for its shortest decay.
  const alikeIn = (key: string) =>
    groups(branches, (branch) => levelsKey(branch, named) + (key === 'min_decay' ? branch.budget : ''));
  const implied = Object.keys(IMPLIED).filter(
    (key) => !named.includes(key) && alikeIn(key).some(([, own]) => differs(own, key)),
  );
  return [...named, ...implied];
}

export function factorsOf({ record, branches }: SweepReport): Factor[] {
  // The report sorts branches by their branch points, and the record has them as they were asked for.
  const place = new Map(record.branches.map(({ tag }, i) => [tag, i]));
  const asked = branches.toSorted((a, b) => (place.get(a.tag) ?? 0) - (place.get(b.tag) ?? 0));
  return variedKeys(branches).map((key) => {
    const named = key === VARIANT ? record.decays : key === 'recipe' ? record.recipes : undefined;
    const listed = named?.map(({ name }) => name) ?? record.vary?.[key] ?? [];
    const present = asked.map((branch) => levelOf(branch, key)).filter((level) => level !== undefined);
    const all = [...listed.filter((level) => present.some((each) => sameValue(level, each))), ...present];
    const levels = groups(all, (level) => JSON.stringify(level)).map(([, [level]]) => level);
    return { key, levels, isNumber: levels.every((level) => typeof level === 'number') };
  });
}

/** Sorts branches by their levels of these factors, in the order in which those were asked for. */
export const rankIn = (branch: BranchRow, factors: Factor[]): number =>
  factors.reduce(
    (rank, { key, levels }) =>
      rank * levels.length + levels.findIndex((level) => sameValue(level, levelOf(branch, key))),
    0,
  );

export const isControlIn = (branch: BranchRow, factors: Factor[]): boolean => rankIn(branch, factors) === 0;

/** A branch's size, without the part that `key` varies. */
export const sizeBesides = ({ setting }: BranchRow, key: string): string =>
  setting
    .split('-')
    .map((part, i) => (SIZE_KEYS[i] === key ? '*' : part))
    .join('-');

/** What a recipe, a preset, a decay or a checkpoint brings with it, so that its branches cannot match others' in it. */
export function keysSetBy({ record }: SweepReport, key: string, level: Value): string[] {
  if (key === 'init_from') return ['size'];
  const bundles = key === VARIANT ? record.decays : ['recipe', 'preset'].includes(key) ? record.recipes : [];
  const settings = bundles?.find(({ name }) => name === level)?.settings ?? {};
  const sets = (name: SettingName) => settings[name] !== undefined;
  const implied = Object.entries(IMPLIED).flatMap(([each, name]) => (sets(name) ? each : []));
  return sets('nEmbd') || sets('nLayer') || sets('nHead') ? [...implied, 'size'] : implied;
}

/** Such as "weight_decay 0.1", and a decay, a recipe or a preset by its name alone. */
export const describeLevels = (values: Values): string[] =>
  Object.entries(values).flatMap(([key, value]) =>
    key === VARIANT || key === 'decay_type' ? valueText(key, value) : describeValues({ [key]: value }),
  );

export const levelText = (key: string, level: Value): string => describeLevels({ [key]: level })[0];

/** What a heading or a column calls a key. */
export const factorName = (key: string): string => (key === VARIANT ? 'decay' : key);
