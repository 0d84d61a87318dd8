/**
 * Finer or coarser steps for the rows and the columns of a matrix. A value's step is its tensor's, times
 * 2^(exponent / 4), where the exponent is the sum of its row's and its column's.
 */
import { median } from 'd3-array';
import type { TensorSensitivity } from '../model/sensitivity.ts';

export const [LEAST_EXPONENT, MOST_EXPONENT] = [-40, 8];
/** An exponent takes about four bits, which a line of fewer values does not win back. */
const MIN_LINE = 64;
/** What the text has hardly used may matter to another, so a line's step is at most twice the usual one. */
const LEAST_SHARE = 1 / 4;

/** Of a matrix, or of a stretch of its values, which begins in column `first` of the first of these rows. */
export interface Scales {
  rows: Int8Array;
  columns: Int8Array;
  first: number;
}

/** `typical` is the median's share of the mean. Null where the lines are to be treated alike. */
function exponentsOfLines(lines: Float64Array | null, length: number, mean: number) {
  const middle = lines && length >= MIN_LINE && median(lines);
  if (!middle || !(middle < Infinity)) return null;
  const exponentOf = (line: number) =>
    Math.max(LEAST_EXPONENT, Math.round(-2 * Math.log2(Math.max(line / middle, LEAST_SHARE))));
  return { exponents: Int8Array.from(lines, exponentOf), typical: middle / mean };
}

/** Steps in proportion to 1/√sensitivity. `typical` is the sensitivity of a value whose exponent is 0. */
export function scalesFor(
  sensitivity: TensorSensitivity,
  count: number,
): { scales?: Scales; typical: number } {
  const { mean } = sensitivity;
  const [width, height] = [sensitivity.columns.length, count / sensitivity.columns.length];
  const rows = height > 1 ? exponentsOfLines(sensitivity.rows, width, mean) : null;
  const columns = exponentsOfLines(sensitivity.columns, height, mean);
  if (!rows && !columns) return { typical: mean };
  return {
    scales: {
      rows: rows?.exponents ?? new Int8Array(height),
      columns: columns?.exponents ?? new Int8Array(width),
      first: 0,
    },
    typical: mean * (rows?.typical ?? 1) * (columns?.typical ?? 1),
  };
}

export const rowsTouched = (width: number, first: number, count: number): number =>
  Math.ceil((first + count) / width);

/** Those of `count` values of a whole matrix, from the one at `start` on. */
export function scalesOfRange({ rows, columns }: Scales, start: number, count: number): Scales {
  const [row, first] = [Math.floor(start / columns.length), start % columns.length];
  return { rows: rows.subarray(row, row + rowsTouched(columns.length, first, count)), columns, first };
}

/** Of each value. Without scales they are all 0. */
export function exponentsOf(scales: Scales | undefined, count: number): Int8Array {
  const exponents = new Int8Array(count);
  if (!scales) return exponents;
  const { rows, columns, first } = scales;
  for (let i = 0, row = 0, column = first; i < count; row++, column = 0)
    for (; column < columns.length && i < count; column++, i++)
      exponents[i] = Math.max(LEAST_EXPONENT, Math.min(MOST_EXPONENT, rows[row] + columns[column]));
  return exponents;
}
