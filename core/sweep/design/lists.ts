/** The lists that a sweep crosses, as people type them. Pure. */
import { parseAmount } from '../../formats/tables/numbers.ts';
import { refusal } from '../../system/errors.ts';

/** A model's size, which a sweep calls a setting. */
export interface Size {
  hidden: number;
  depth: number;
  heads: number;
}

export const splitList = (text: string): string[] => text.split(/[\s,;]+/).filter(Boolean);

export function parseNumbers(text: string, flag: string): number[] {
  const items = splitList(text);
  // "1,000, 2,000" would otherwise be read as four numbers.
  const bad = items.find((item) => parseAmount(item) === null || /^0\d+$/.test(item));
  if (bad === undefined && items.length > 0) return items.map((item) => parseAmount(item) as number);
  throw refusal(
    'bad-list',
    bad === undefined ? `${flag} is empty.` : `"${bad}" in ${flag} is not a number.`,
    'Put commas between the numbers and none inside them. 2000, 2e3 and 2k are the same.',
  );
}

export function parseSize(text: string): Size {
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

export const sizeText = ({ hidden, depth, heads }: Size): string => `${hidden}-${depth}-${heads}`;

/** Small rates as people write them: 5e-4, not 0.0005. */
export const rateText = (rate: number): string =>
  rate > 0 && rate < 0.01 ? rate.toExponential() : String(rate);

/** Round budgets the short way, as they can be typed. */
export function budgetText(budget: number): string {
  const [size, suffix] =
    (
      [
        [1e12, 'T'],
        [1e9, 'B'],
        [1e6, 'M'],
        [1e3, 'k'],
      ] as const
    ).find(([each]) => budget % each === 0) ?? [];
  return size && budget >= 1e5 ? `${budget / size}${suffix}` : String(budget);
}
