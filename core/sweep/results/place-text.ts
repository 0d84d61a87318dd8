/** Says where in a sweep a result lies: at which size, budget and other values. */
import { formatInteger } from '../../system/units.ts';
import type { Values } from '../design/schema.ts';
import { valueText } from '../design/value-text.ts';
import { factorName } from './factors.ts';

export interface Place {
  setting: string;
  budget: number;
}

export const capitalised = (text: string): string => text[0].toUpperCase() + text.slice(1);

/** As in "a, b and c". */
export const listText = (items: string[]): string =>
  new Intl.ListFormat('en-GB', { type: 'conjunction' }).format(items);

export const budgetWithUnit = (budget: number, unit: string): string =>
  `${formatInteger(budget)} ${budget === 1 ? unit.slice(0, -1) : unit}`;

/** Each value after its key, as in "decay rich" and "lr 3e-3". */
export const keyedLevels = (values: Values): string[] =>
  Object.entries(values).map(([key, value]) => `${factorName(key)} ${valueText(key, value)}`);

/** A key of the user's keeps its case. */
export const columnLabel = (key: string): string =>
  /^(decay|recipe|preset)$/.test(factorName(key)) ? capitalised(factorName(key)) : key;

/** Such as "size 64-2-2, 400 steps, lr 3e-3". */
export const placeText = ({ setting, budget }: Place, values: Values, unit: string): string =>
  [`size ${setting}`, budgetWithUnit(budget, unit), ...keyedLevels(values)].join(', ');
