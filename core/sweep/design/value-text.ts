/** Writes the values of varied keys as they can be typed. */
import { rateText } from './axes.ts';
import type { Value, Values } from './schema.ts';

/** Names that many runs and data sets have, and that tell nothing without their folder. */
const COMMON_NAME = /^(step-\d+|train|input|data|text|corpus)(\.|$)/i;

function shortPath(path: string): string {
  const parts = path.split(/[\\/]/).filter((part) => part && part !== 'checkpoints');
  return parts.slice(COMMON_NAME.test(parts.at(-1) ?? '') ? -2 : -1).join('/');
}

/** Shares as `7:3`, and a path by its end. */
export function valueText(key: string, value: Value): string {
  if (key === 'mix') return [value].flat().join(':');
  if (key === 'data' || key === 'init_from') return [value].flat().map(String).map(shortPath).join('+');
  return typeof value === 'number' ? rateText(value) : String(value);
}

/** Such as "weight_decay 0.1", and a recipe or a preset by its name alone. */
export const describeValues = (values: Values): string[] =>
  Object.entries(values).map(([key, value]) =>
    key === 'recipe' || key === 'preset' ? String(value) : `${key} ${valueText(key, value)}`,
  );
