/** Reads the number that a user has typed into a field. */
import { parseAmount, parseLocalAmount } from '../../core/formats/tables/numbers.ts';

export interface TypedNumber {
  /** Undefined where the field is blank or has a problem. */
  value?: number;
  /** To be shown at the field. */
  problem?: string;
}

/** It takes 1000, 1e3, 1k and 0,8. In a `whole` number, a comma can only group thousands. */
export function readTypedNumber(text: string, { whole = false } = {}): TypedNumber {
  const typed = text.trim();
  if (typed === '') return {};
  const [grouped, decimal] = [parseLocalAmount(typed, '.'), parseLocalAmount(typed, ',')];
  const plain = parseAmount(typed);
  if (plain === null && !whole && grouped !== null && decimal !== null)
    return { problem: `${typed} may mean ${grouped} or ${decimal}. Type one of those.` };
  const value = plain ?? grouped ?? decimal;
  if (value === null) return { problem: `Type a number, such as ${whole ? '1000' : '0.8'}.` };
  return whole && !Number.isInteger(value) ? { problem: 'Type a whole number.' } : { value };
}
