/** Turns a request's varied keys into the rows of the form, and back. */
import { rateText } from '../../../core/sweep/design/axes.ts';
import { checkedValue, isVariable, parseValues, PATH_KEYS } from '../../../core/sweep/design/keys.ts';
import type { Value } from '../../../core/sweep/design/schema.ts';
import { refusal } from '../../../core/system/errors.ts';

export interface VaryRow {
  key: string;
  /** The values as typed: between commas, or one a line. */
  text: string;
  /** In place of `text` where the values are paths. One value of `data` may be several. */
  paths: string[][];
}

export const takesPaths = (key: string, external: boolean): boolean => !external && PATH_KEYS.includes(key);

export function varyRow(key: string, values: Value[], external: boolean): VaryRow {
  if (takesPaths(key, external))
    return { key, text: '', paths: values.map((one) => [one].flat().map(String)) };
  const texts = values.map((value) =>
    typeof value === 'number' ? rateText(value) : [value].flat().join(':'),
  );
  const needsLines = isVariable(key, external) && texts.some((text) => text.includes(','));
  return { key, text: needsLines ? texts.join('\n') + '\n' : texts.join(', '), paths: [] };
}

function valuesOf({ key, text, paths }: VaryRow, external: boolean): Value[] {
  if (takesPaths(key, external))
    return paths.flatMap((typed): Value[] => {
      const value = typed.flatMap((path) => path.trim() || []);
      return value.length > 1 ? [value] : value;
    });
  if (!text.includes('\n')) return parseValues(key, text, external);
  return text.split('\n').flatMap((line) => (line.trim() ? [checkedValue(key, line.trim(), external)] : []));
}

/** `earlier` are the rows above it. */
export function readVaryRow(row: VaryRow, earlier: VaryRow[], external: boolean): [string, Value[]] {
  const key = row.key.trim();
  if (!key)
    throw refusal('incomplete', 'A varied variable has no name.', 'Name a placeholder of the commands.');
  if (earlier.some((other) => other.key.trim() === key))
    throw refusal('bad-vary', `${key} is varied twice.`, 'Put all its values into one row.');
  const values = valuesOf({ ...row, key }, external);
  if (values.length > 0) return [key, values];
  throw refusal('incomplete', `${key} is varied, and has no values yet.`, 'Give the values to compare.');
}
