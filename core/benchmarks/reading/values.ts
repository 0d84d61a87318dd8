/** What a cell's text means. Cells stay text until they are stored, so nothing is rounded or respelled on the way. */

const NUMBER = /^[+-]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,3})?$|^[+-]?(?:nan|inf|infinity)$/i;
const ABSENT = /^(?:\[?n\/a\]?|#n\/a|na|null|none|-|–|\[not supported\]|\[unknown error\])$/i;
const NAMES_TEXT =
  /(?:^|[_ .-])(?:version|ver|driver|commit|revision|rev|sha\d*|hash|release|tag|ids|devices|split|mask)$|^(?:cuda|rocm|python|torch|pytorch|vllm|build)$/i;

/** A leading zero marks a code, such as 007. */
export const isNumber = (text: string): boolean => NUMBER.test(text);

/** How tools and spreadsheets write that there is no value. */
export const isAbsent = (text: string): boolean => ABSENT.test(text);

/** Whether a column holds text even where it looks like numbers: 12.10 is not 12.1, and 12345e7 is a commit. */
export const namesText = (column: string): boolean => NAMES_TEXT.test(column);

export const isTrue = (text: string | undefined): boolean => /^(?:true|yes|1|1\.0)$/i.test(text ?? '');
export const isFalse = (text: string | undefined): boolean => /^(?:false|no|0|0\.0)$/i.test(text ?? '');

/** Without the noise that the multiplication leaves in the last digit. Undefined if it is no finite number. */
export function scaled(text: string | undefined, factor: number): string | undefined {
  const value = text ? Number(text) * factor : NaN;
  if (!Number.isFinite(value)) return undefined;
  return factor === 1 ? text : String(Number(value.toPrecision(15)));
}
