/** Reads a list of numbers that a user has typed. A comma may separate two of them, or be part of one. */
import { readTypedNumber } from '../../../core/formats/typed-number.ts';
import { refusal } from '../../../core/system/errors.ts';

interface ListRule {
  /** The key of the setting, for the message. */
  key: 'budgets' | 'lrs' | 'seeds';
  whole: boolean;
  /** Whether 0 may be in the list. */
  zero?: boolean;
}

export const BUDGETS: ListRule = { key: 'budgets', whole: true };
export const RATES: ListRule = { key: 'lrs', whole: false };
export const SEEDS: ListRule = { key: 'seeds', whole: true, zero: true };

function readItem(text: string, { whole, zero }: ListRule): { value?: number; problem?: string } {
  // The tail of "1,000" or of "1 000" is no number of its own.
  if (/^0\d/.test(text)) return { problem: 'Type each number without spaces, and a space between two.' };
  const { value, problem } = readTypedNumber(text, { whole });
  if (value === undefined) return { problem };
  return value > 0 || (zero && value === 0)
    ? { value }
    : { problem: `Type a number ${zero ? 'of at least' : 'above'} 0.` };
}

/** A word is what stands between spaces, such as 20,40,80 or 1,000. */
function readWord(word: string, rule: ListRule): number[] {
  const single = readItem(word, rule);
  const parts = word
    .split(',')
    .filter(Boolean)
    .map((part) => readItem(part, rule).value);
  const several = parts.length > 1 && parts.every((value) => value !== undefined) ? parts : null;
  // As one number, 250,500 or 100,200,400 would be an odd choice.
  if (several && (single.value === undefined || /^\d{3}(,\d{3})+$/.test(word))) return several;
  if (!several && single.value !== undefined) return [single.value];
  const place = `"${word}" in {setting:${rule.key}}`;
  if (!several) throw refusal('bad-list', `${place} cannot be used.`, single.problem ?? '');
  const hint = `Type ${single.value} for one number, or put a space after each comma.`;
  throw refusal('bad-list', `${place} may be one number or several.`, hint);
}

export function readTypedList(text: string, rule: ListRule): number[] {
  const words = text.split(/[\s;]+/).map((word) => word.replace(/^,+|,+$/g, ''));
  return words.filter(Boolean).flatMap((word) => readWord(word, rule));
}
