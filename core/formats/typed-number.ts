/** Reads the number that a user has typed, into a field or after a flag. */
import { parseAmount, parseLocalAmount } from './numbers.ts';

export interface TypedNumber {
  /** Undefined where the text is blank or has a problem. */
  value?: number;
  /** What to type instead. */
  problem?: string;
}

/** It takes 1000, 1e3, 1k and 0,8. In a `whole` number, 1,000 can only be a thousand; in any other it is ambiguous. */
export function readTypedNumber(text: string, { whole = false } = {}): TypedNumber {
  const typed = text.trim();
  if (typed === '') return {};
  const [withPoint, withComma] = [parseLocalAmount(typed, '.'), parseLocalAmount(typed, ',')];
  // Nobody writes a count with three decimals, so 2.000 may well be two thousand.
  const isDoubtful = whole === (parseAmount(typed) !== null) && (!whole || /\.\d{3}$/.test(typed));
  if (isDoubtful && withPoint !== null && withComma !== null && withPoint !== withComma)
    return { problem: `${typed} may mean ${withPoint} or ${withComma}. Type one of those.` };
  const value = withPoint ?? withComma;
  if (value === null) return { problem: `Type a number, such as ${whole ? '1000' : '0.8'}.` };
  return whole && !Number.isInteger(value) ? { problem: 'Type a whole number.' } : { value };
}
