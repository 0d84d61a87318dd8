/** Finds the rows that sum up the others, such as a spreadsheet's "Total". They are no measurements. */
import { deviation, max, mean, median, min, sum } from 'd3-array';
import type { Row } from './csv.ts';
import { parseLocalAmount } from './numbers.ts';
import { factorOfSuffix, parseUnit, splitQuantity } from './units.ts';

const TOTAL =
  /^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|totale?|итого|合计|总计|合計|σ)(?![\p{L}\d_-])|\btotal:?$/iu;
const MEAN = /^(?:averages?|avg\.?|mean|overall|all|mittelwert|moyenne|平均)(?![\p{L}\d_-])/iu;
const OTHER = /^(?:median|min(?:imum)?|max(?:imum)?|std|st(?:d ?)?dev|sd|count):?$/i;
const ANY_LABEL = new RegExp([TOTAL, MEAN, OTHER].map(({ source }) => source).join('|'), 'iu');
/** A label stands in one of the first columns. */
const LABEL_COLUMNS = 3;

type Statistic = (values: number[]) => number | undefined;
const SPREADS: Statistic[] = [median, min, max, deviation, (values) => values.length];

/** A cell's value, and by how much its rounding may have changed it. */
function amountOf(cell = '', mark: '.' | ','): { value: number; rounding: number } | null {
  const [digits, suffix] = splitQuantity(cell) ?? ['', ''];
  const value = parseLocalAmount(digits, mark);
  if (value === null) return null;
  const factor =
    (suffix && parseUnit(suffix)?.dimension === 'time'
      ? parseUnit(suffix)?.factor
      : factorOfSuffix(suffix)) ?? 1;
  const places = /^\d*/.exec(digits.split(mark)[1] ?? '')?.[0].length ?? 0;
  const exponent = Number(/e(.+)/i.exec(digits)?.[1] ?? 0);
  return { value: value * factor, rounding: (10 ** (exponent - places) / 2) * factor };
}

/** Whether most numbers of a row, from the column `start` on, are one of these statistics of the other rows. */
function sumsUp({ cells }: Row, start: number, others: Row[], statistics: Statistic[], share = 0.5): boolean {
  if (others.length < 2) return false;
  return (['.', ','] as const).some((mark) => {
    const verdicts = cells.flatMap((cell, at) => {
      const own = at < start ? null : amountOf(cell, mark);
      const values = own ? others.flatMap((row) => amountOf(row.cells[at], mark)?.value ?? []) : [];
      if (!own || values.length === 0) return [];
      // A setting that is the same in every row says nothing.
      if (values.every((value) => value === own.value)) return [];
      // The rows above may have been rounded after they were summed.
      const slack = values.every(Number.isInteger)
        ? own.rounding
        : own.rounding * (1 + Math.sqrt(values.length));
      const isNear = (expected = NaN) => Math.abs(expected - own.value) <= slack + 1e-9 * Math.abs(expected);
      return [statistics.some((statistic) => isNear(statistic(values)))];
    });
    return verdicts.filter(Boolean).length > share * verdicts.length;
  });
}

/** The rows that call themselves a total or a mean, and whose numbers are that. */
export function findTotals(rows: Row[]): Row[] {
  const labelled = new Map<Row, number>();
  for (const row of rows)
    for (let at = 0; at < LABEL_COLUMNS && at < row.cells.length; at++)
      if (row.cells[at] >= 'A' && ANY_LABEL.test(row.cells[at]) && !labelled.has(row)) labelled.set(row, at);
  if (labelled.size === 0) {
    // A last row with no label, where the others have one, must be their sum in every column.
    const [last, others] = [
      rows.at(-1),
      rows.length > 3 && rows.at(-1)?.cells[0] === '' ? rows.slice(0, -1) : [],
    ];
    const isSum = last && others.every(({ cells }) => cells[0]) && sumsUp(last, 0, others, [sum], 0.99);
    return isSum ? [last] : [];
  }

  const data = rows.filter((row) => !labelled.has(row));
  const lastData = rows.findLastIndex((row) => !labelled.has(row));
  const [totals, spreads]: Row[][] = [[], []];
  let group: Row[] = [];
  rows.forEach((row, index) => {
    const at = labelled.get(row);
    if (at === undefined) return void group.push(row);
    const [isTotal, isMean] = [TOTAL, MEAN].map((label) => label.test(row.cells[at]));
    const isAtEdge = index === 0 || (index > lastData && index <= lastData + 10);
    const statistics = isTotal
      ? [sum, mean]
      : isMean
        ? [mean, ...(/^(all|overall)/i.test(row.cells[at]) ? [sum] : [])]
        : SPREADS;
    if ((isAtEdge && sumsUp(row, at, data, statistics)) || (isTotal && sumsUp(row, at, group, [sum])))
      (isTotal || isMean ? totals : spreads).push(row);
    group = [];
  });
  // A median or a maximum alone may well equal that of the other rows.
  return totals.length > 0 ? [...totals, ...spreads].sort((a, b) => a.line - b.line) : [];
}
