/** Numbers as people and spreadsheets write them. */

const POWERS: Record<string, number> = { k: 3, m: 6, b: 9, g: 9, t: 12 };
const GROUP_MARKS = /(?<=\d)[\s_'’](?=\d{3}(?!\d))/g;

/** 1500, 1.5e3, 1_500 or 1.5k (also M, B or G, and T); null for anything else. */
export function parseAmount(text: string): number | null {
  const plain = text.trim().replace(GROUP_MARKS, '').replace('−', '-');
  const match = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:e([+-]?\d+)|\s?([kmbgt]))?$/i.exec(plain);
  if (!match) return null;
  const [, digits, exponent, suffix] = match;
  // Parsed as one literal, because 4.1 × 1e6 is not 4100000 in floating point.
  const value = Number(`${digits}e${exponent ?? POWERS[suffix?.toLowerCase()] ?? 0}`);
  return Number.isFinite(value) ? value : null;
}

export type DecimalMark = '.' | ',';

/** Null if the text does not have that decimal mark and, at most, the other between groups of three digits. */
export function parseLocalAmount(text: string, mark: DecimalMark): number | null {
  const [whole, fraction, surplus] = text.trim().split(mark);
  const other = mark === '.' ? ',' : '.';
  const grouped = new RegExp(`^[+-]?[1-9]\\d{0,2}([${other}]\\d{3})+(?![\\d.,])`);
  if (surplus !== undefined || fraction?.includes(other)) return null;
  if (whole.includes(other) && !grouped.test(whole)) return null;
  return parseAmount(whole.replaceAll(other, '') + (fraction === undefined ? '' : `.${fraction}`));
}

/** A number without its typeset minus or its full-width digits. Other text is returned as it is. */
export function toAsciiDigits(cell: string): string {
  if (!/^[+-]?[−－０-９]/.test(cell)) return cell;
  const plain = cell.normalize('NFKC').replace('−', '-');
  return /^[+-]?\d[\d.,\s]*$/.test(plain) ? plain : cell;
}

const ABSENT = /^(?:\[?n\/a\]?|#n\/a|na|null|none|-|–|\[not supported\]|\[unknown error\])$/i;
const NAMES_TEXT =
  /(?:^|[_ .-])(?:version|ver|driver|commit|revision|rev|sha\d*|hash|release|tag|ids|devices|split|mask)$|^(?:cuda|rocm|python|torch|pytorch|vllm|build)$/i;

/** How tools and spreadsheets write that there is no value. */
export const isMissingValue = (text: string): boolean => ABSENT.test(text);

/** Whether a column holds text even where it looks like numbers: 12.10 is not 12.1, and 12345e7 is a commit. */
export const isIdentifierColumn = (column: string): boolean => NAMES_TEXT.test(column);

/** A product without the noise that floating point leaves in its last digit. */
export const multiply = (value: number, factor: number): number =>
  factor === 1 ? value : Number((value * factor).toPrecision(15));
