/** Writes a tensor's values for people, so that a whole number is never rounded into another. */
import { formatValue } from '../../system/units.ts';

/** The fewest digits that tell the value from its neighbours in fp64, or else in fp32, which holds every narrower float. */
export function exactText(value: number, isDouble: boolean): string {
  if (Object.is(value, -0)) return '-0';
  if (!Number.isFinite(value) || Number.isSafeInteger(value)) return String(value);
  let digits = isDouble ? 17 : 1;
  while (digits < 17 && Math.fround(Number(value.toPrecision(digits))) !== Math.fround(value)) digits++;
  const shortest = Number(value.toPrecision(digits));
  // String() would fill a large number up with zeros that are not its digits.
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? shortest.toExponential() : String(shortest);
}

/** For a tensor's least and greatest value. */
export const formatBound = (value: number | null | undefined): string =>
  Number.isSafeInteger(value) ? String(value) : formatValue(value);
