/** Numbers as people and spreadsheets write them. Pure. */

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

/** The mark that more of the cells can be read with; null if they read equally well with both, as "1,234" does. */
export function decimalMarkOf(cells: string[]): DecimalMark | null {
  const readable = (mark: DecimalMark) =>
    cells.filter((cell) => parseLocalAmount(cell, mark) !== null).length;
  const lead = readable('.') - readable(',');
  return lead === 0 ? null : lead > 0 ? '.' : ',';
}
