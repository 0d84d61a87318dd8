/** Reads the shares of a mixture as they are typed. */
import { parseLocalAmount } from '../../formats/numbers.ts';

/** One share, such as "0.7", "0,7" or "70 %". NaN if it is no number. */
export function parseShare(text: string): number {
  // No share is in the thousands, so 0,125 and 1.250 are fractions.
  const value = parseLocalAmount(text.replace(/%\s*$/, '').replace(',', '.').trim(), '.') ?? NaN;
  return text.includes('%') ? value / 100 : value;
}

/** Such as "0.7,0.3", "70%, 30%" or "7:3". */
export const parseShares = (text: string): number[] =>
  text
    .trim()
    .split(/\s*[,;:]\s*|(?<=[\d%])\s+(?=[\d.])/)
    .map(parseShare);
