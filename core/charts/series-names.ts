/** Searches the names of series, and groups them by their prefix. */
import { compareNaturally } from '../system/natural-order.ts';

export interface NameGroup {
  /** What comes before the first slash. It is empty for the names that have none. */
  prefix: string;
  names: string[];
}

const RANKS = new Map([
  ['', -3],
  ['train', -2],
  ...['val', 'valid', 'validation', 'eval'].map((prefix) => [prefix, -1] as const),
  ['gpu', 1],
]);

/** Each of the query's words must be in the name, whatever its case. `*` stands for any text, and `|` separates alternatives. */
export function nameMatcher(query: string): (name: string) => boolean {
  const alternatives = query
    .toLowerCase()
    .split('|')
    .map((alternative) => alternative.split(/\s+/).filter(Boolean))
    .filter(({ length }) => length > 0);
  const has = (name: string, word: string) =>
    word.split('*').reduce((from, part) => {
      const at = from < 0 ? -1 : name.indexOf(part, from);
      return at < 0 ? -1 : at + part.length;
    }, 0) >= 0;
  return (name) =>
    alternatives.length === 0 ||
    alternatives.some((words) => words.every((word) => has(name.toLowerCase(), word)));
}

/** Names without a prefix come first, then training's and validation's, and the GPUs' last. In a group, a loss comes first, and `layer2` before `layer10`. */
export function groupByPrefix(names: string[]): NameGroup[] {
  const groups = new Map<string, string[]>();
  const isLoss = (name: string) => Number(/loss$/i.test(name));
  for (const name of names.toSorted((a, b) => isLoss(b) - isLoss(a) || compareNaturally(a, b))) {
    const prefix = name.slice(0, Math.max(0, name.indexOf('/')));
    if (!groups.get(prefix)?.push(name)) groups.set(prefix, [name]);
  }
  const rank = (prefix: string) => RANKS.get(prefix) ?? 0;
  return Array.from(groups, ([prefix, names]) => ({ prefix, names })).sort(
    (a, b) => rank(a.prefix) - rank(b.prefix) || compareNaturally(a.prefix, b.prefix),
  );
}
