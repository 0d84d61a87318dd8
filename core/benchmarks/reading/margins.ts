/** Rows that people add to a table, and that are no measurements: its units on top, and its totals below. */

const UNIT =
  /^[[(]?(?:[-–%#]|[nµum]?s|sec|min|[kmgt]i?b|[km]?w|[mg]hz|°?c|tokens?|[\p{L}]+\/(?:s|sec))[\])]?$/iu;
const isNumeric = (cell = '') => /^[+-]?[.\d]/.test(cell) && Number.isFinite(Number(cell));

/** Whether the first row has nothing but units, each above a number. */
export function hasUnits(rows: string[][]): boolean {
  if (rows.length < 2) return false;
  const [first, second] = rows;
  const isDash = (cell: string) => /^[-–]?$/.test(cell);
  return (
    !first.every(isDash) &&
    first.every((cell, at) => isDash(cell) || (UNIT.test(cell) && isNumeric(second[at])))
  );
}

/** Whether the last row calls itself a total or a mean, and its numbers are that, as far as they were rounded. */
export function hasTotals(rows: string[][]): boolean {
  const last = rows.at(-1) ?? [];
  const word = /^(?:((?:grand )?totals?|sum)|average|avg|mean):?$/i.exec(last.find(Boolean) ?? '');
  if (!word || rows.length < 3 || !last.some((cell) => isNumeric(cell))) return false;
  return last.every((cell, at) => {
    if (!isNumeric(cell)) return true;
    const above = rows.slice(0, -1).flatMap((row) => (isNumeric(row[at]) ? Number(row[at]) : []));
    const expected = above.reduce((sum, value) => sum + value, 0) / (word[1] ? 1 : above.length);
    const rounding = 10 ** -(/\.(\d+)/.exec(cell)?.[1].length ?? 0) / 2;
    return Math.abs(expected - Number(cell)) <= rounding + 1e-9 * Math.abs(expected);
  });
}
