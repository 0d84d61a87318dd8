/** The lists that a sweep crosses: the settings that each one varies, and how people type their values. */
import { parseAmount } from '../../formats/numbers.ts';
import { refusal } from '../../system/errors.ts';
import type { SettingName } from '../../train/settings/settings.ts';

/** Each `list` of a request, the `key` by which flags and files name it, and the settings that it takes the place of. */
export const AXES: { list: 'budgets' | 'sizes' | 'rates' | 'seeds'; key: string; varies: SettingName[] }[] = [
  { list: 'budgets', key: 'budgets', varies: ['steps'] },
  { list: 'sizes', key: 'settings', varies: ['nEmbd', 'nLayer', 'nHead'] },
  { list: 'rates', key: 'lrs', varies: ['lr'] },
  { list: 'seeds', key: 'seeds', varies: ['seed'] },
];

/** Flags, sweep files and JSON call a model's size a "setting". */
export interface ModelSize {
  hidden: number;
  depth: number;
  heads: number;
}

export const splitList = (text: string): string[] => text.split(/[\s,;]+/).filter(Boolean);

/** `name` is what a refusal calls the list. */
export function parseNumbers(text: string, name: string): number[] {
  const items = splitList(text);
  // "1,000, 2,000" would otherwise be read as four numbers.
  const bad = items.find((item) => parseAmount(item) === null || /^0\d+$/.test(item));
  if (bad === undefined && items.length > 0) return items.map((item) => parseAmount(item) as number);
  throw refusal(
    'bad-list',
    bad === undefined ? `${name} is empty.` : `"${bad}" in ${name} is not a number.`,
    'Put commas between the numbers and none inside them. 2000, 2e3 and 2k are the same.',
  );
}

export function parseSize(text: string): ModelSize {
  const parts = /^(\d{1,7})[-–](\d{1,7})[-–](\d{1,7})$/.exec(text.trim())?.slice(1).map(Number);
  if (!parts || parts.includes(0)) {
    throw refusal(
      'bad-size',
      `"${text}" in {setting:settings} is not a model size.`,
      'Write each as hidden-depth-heads, such as 128-4-4.',
    );
  }
  const [hidden, depth, heads] = parts;
  return { hidden, depth, heads };
}

export const sizeText = ({ hidden, depth, heads }: ModelSize): string => `${hidden}-${depth}-${heads}`;

/** Small rates as people write them: 5e-4, not 0.0005. */
export const rateText = (rate: number): string =>
  rate > 0 && rate < 0.01 ? rate.toExponential() : String(rate);

/** Round budgets the short way, as they can be typed: 500k, 2M. */
export function budgetText(budget: number): string {
  const power = [4, 3, 2, 1].find((each) => budget % 1000 ** each === 0);
  return power && budget >= 1e5 ? `${budget / 1000 ** power}${'kMBT'[power - 1]}` : String(budget);
}
