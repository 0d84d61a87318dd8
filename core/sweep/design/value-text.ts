/** Writes the values of varied keys as they can be typed. */
import { rateText } from './axes.ts';
import type { Value, Values } from './schema.ts';

/** Shares as `7:3`, and a path by its last part. */
export function valueText(key: string, value: Value): string {
  if (key === 'mix') return [value].flat().join(':');
  if (key === 'data' || key === 'init_from')
    return [value]
      .flat()
      .map((path) => String(path).split(/[\\/]/).filter(Boolean).at(-1))
      .join('+');
  return typeof value === 'number' ? rateText(value) : String(value);
}

/** Such as "weight_decay 0.1", and a recipe or a preset by its name alone. */
export const describeValues = (values: Values): string[] =>
  Object.entries(values).map(([key, value]) =>
    key === 'recipe' || key === 'preset' ? String(value) : `${key} ${valueText(key, value)}`,
  );
