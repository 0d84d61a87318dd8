/** What a cell's text means. Cells stay text until they are stored, so nothing is rounded or respelled on the way. */
import { multiply } from '../../formats/numbers.ts';

const NUMBER = /^[+-]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,3})?$|^[+-]?(?:nan|inf|infinity)$/i;

/** A leading zero marks a code, such as 007. */
export const isNumber = (text: string): boolean => NUMBER.test(text);

export const isTrue = (text: string | undefined): boolean => /^(?:true|yes|1|1\.0)$/i.test(text ?? '');
export const isFalse = (text: string | undefined): boolean => /^(?:false|no|0|0\.0)$/i.test(text ?? '');

/** Undefined if it is no finite number. */
export function scaled(text: string | undefined, factor: number): string | undefined {
  const value = text ? multiply(Number(text), factor) : NaN;
  return !Number.isFinite(value) ? undefined : factor === 1 ? text : String(value);
}
