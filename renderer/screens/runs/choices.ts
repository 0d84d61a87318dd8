/** What the dialogs for columns and groups offer, in sections. */
import { groupByPrefix, nameMatcher } from '../../../core/charts/series-names.ts';
import { formatList } from '../../../core/system/units.ts';
import { compareValues } from './columns.ts';
import { isExperimental } from './groups.ts';
import { differingSettings, settingLabel, settingNames, type ListedRun } from './listed-run.ts';

export interface Choice {
  name: string;
  label: string;
  /** A few of a setting's values. */
  detail?: string;
}

export interface Section {
  title: string;
  kind: 'fixed' | 'setting' | 'series';
  choices: Choice[];
}

export const fixedSection = (names: readonly string[]): Section => ({
  title: 'Of every job',
  kind: 'fixed',
  choices: names.map((name) => ({ name, label: name })),
});

/** First those that differ, and then the others by what comes before their first dot or slash. */
export function settingSections(runs: ListedRun[]): { differing: Section; others: Section[] } {
  function choice(name: string): Choice {
    const values = [...new Set(runs.map(({ settings }) => settings.get(name)))].filter(
      (value) => value !== undefined,
    );
    const texts = values.sort((a, b) => compareValues(a, b, false)).map(String);
    return { name, label: settingLabel(name, runs), detail: formatList(texts, 4) };
  }
  const differing = new Set(differingSettings(runs));
  const byPrefix = new Map<string, string[]>([['', []]]);
  for (const name of settingNames(runs).filter((each) => !differing.has(each))) {
    const prefix = /^[^./]*(?=[./])/.exec(name)?.[0] ?? '';
    if (!byPrefix.get(prefix)?.push(name)) byPrefix.set(prefix, [name]);
  }
  const order = (a: Choice, b: Choice) =>
    Number(isExperimental(b.name)) - Number(isExperimental(a.name)) || compareValues(a.label, b.label, false);
  const section = (title: string, names: string[]): Section => ({
    title,
    kind: 'setting',
    choices: names.map(choice).sort(order),
  });
  return {
    differing: section('Settings that differ', [...differing]),
    others: Array.from(byPrefix, ([prefix, names]) =>
      section(prefix ? `Settings: ${prefix}` : 'Other settings', names),
    ),
  };
}

export const seriesSections = (names: string[]): Section[] =>
  groupByPrefix(names).map(({ prefix, names }) => ({
    title: prefix ? `Metrics: ${prefix}` : 'Metrics',
    kind: 'series',
    choices: names.map((name) => ({ name, label: name })),
  }));

/** The first `most` choices that match, and how many more do. */
export function searchSections(
  all: Section[],
  query: string,
  most: number,
): { sections: Section[]; more: number } {
  const matches = nameMatcher(query);
  let found = 0;
  const sections = all.flatMap((section) => {
    const matching = section.choices.filter(({ name, label }) => matches(name) || matches(label));
    const choices = matching.slice(0, Math.max(0, most - found));
    found += matching.length;
    return choices.length > 0 ? { ...section, choices } : [];
  });
  return { sections, more: Math.max(0, found - most) };
}
