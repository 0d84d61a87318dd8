/** Finds the rows that sum up the others, such as a spreadsheet's "Total". They are no measurements. */
import { deviation, max, mean, median, min, sum } from 'd3-array';
import { formatList } from '../../system/units.ts';
import { parseLocalAmount, type DecimalMark } from '../numbers.ts';
import type { Row } from './csv.ts';
import type { Fields } from './json-layouts.ts';
import { factorOfSuffix, kindOfCell, parseUnit, splitQuantity } from './units.ts';
import type { ReadWarnings } from './warnings.ts';

type Statistic = (values: number[]) => number | undefined;

const label = (words: string) =>
  new RegExp(
    String.raw`^[*=]*(?:${words})(?: ?\(.*\)| (?:of|over|across|for) .*| all| runs| ?/ ?\w+)?[.:*]*$`,
    'iu',
  );
const TOTAL = label('(?:grand |sub-?)?totals?|\\S+ total|sum|summe|gesamt|totale|итого|合计|总计|合計');
const MEAN = label('averages?|avg|mean|overall|all|mittelwert|moyenne|平均');
const SPREAD = label('median|min(?:imum)?|max(?:imum)?|std|st(?:d ?)?dev|sd|count');
const ANY_LABEL = new RegExp([TOTAL, MEAN, SPREAD].map(({ source }) => source).join('|'), 'iu');
/** A row of totals often sums some columns and averages others. */
const SUMS: Statistic[] = [sum, mean];
const SPREADS: Statistic[] = [median, min, max, deviation, (values) => values.length];
/** The rows of pandas' `describe()`. */
const DESCRIBE = ['count', 'mean', 'std', 'min', '25%', '50%', '75%', 'max'];
/** So many rows at the end of a table may sum it up. */
const MAX_SUMMARY_ROWS = 10;

/** A cell's value, and by how much its rounding may have changed it. */
function amountOf(cell = '', mark: DecimalMark): { value: number; rounding: number } | null {
  const [digits, suffix] = splitQuantity(cell) ?? ['', ''];
  const value = parseLocalAmount(digits, mark);
  if (value === null) return null;
  const factor = suffix ? (factorOfSuffix(suffix) ?? parseUnit(suffix)?.factor ?? 1) : 1;
  const places = /^\d*/.exec(digits.split(mark)[1] ?? '')?.[0].length ?? 0;
  const exponent = Number(/e(.+)/i.exec(digits)?.[1] ?? 0);
  return { value: value * factor, rounding: (10 ** (exponent - places) / 2) * factor };
}

/** Whether the first column only numbers the rows. Two rows show that only if they start at 0. */
function isNumbered(rows: Row[]): boolean {
  const first = Number(rows[0]?.cells[0]);
  return (
    (first === 0 || rows.length > 2) && rows.every(({ cells }, index) => Number(cells[0]) === first + index)
  );
}

/** How many numbers of a row are one of these statistics of the other rows, and how many are not. */
function compare({ cells }: Row, others: Row[], statistics: Statistic[]): { hits: number; misses: number } {
  const marks: DecimalMark[] = cells.some((cell) => /\d,\d/.test(cell)) ? ['.', ','] : ['.'];
  const counts = { hits: 0, misses: 0 };
  cells.forEach((cell, at) => {
    if (at === 0 && isNumbered(others)) return;
    const verdicts = marks.flatMap((mark) => {
      const own = amountOf(cell, mark);
      const values = own ? others.flatMap((row) => amountOf(row.cells[at], mark)?.value ?? []) : [];
      // A setting that is the same in every row says nothing.
      if (!own || values.every((value) => value === own.value)) return [];
      // Small whole numbers are too often near a mean by chance. Fractions may have been rounded after they were summed.
      const isSmall = own.value < 100 && own.rounding === 0.5;
      const slack =
        own.rounding * (values.every(Number.isInteger) ? Number(!isSmall) : 1 + Math.sqrt(values.length));
      const isNear = (expected = NaN) => Math.abs(expected - own.value) <= slack + 1e-9 * Math.abs(expected);
      return statistics.some((statistic) => isNear(statistic(values)));
    });
    if (verdicts.includes(true)) counts.hits++;
    else if (verdicts.length > 0) counts.misses++;
  });
  return counts;
}

const isLabel = (cell: string) => cell >= 'A' && cell.length < 40 && ANY_LABEL.test(cell);

function sumsUp(row: Row, others: Row[], statistics: Statistic[]): boolean {
  const { hits, misses } = compare(row, others, statistics);
  return others.length > 1 && hits > misses;
}

/** A last row with no label must be the sum of the others in every column. */
function isUnlabelledSum(rows: Row[]): boolean {
  const last = rows[rows.length - 1];
  if (rows.length < 4 || last.cells.some((cell) => kindOfCell(cell) === 'word')) return false;
  // Nearly every table of numbers ends here: a column and its sum add up to twice the sum.
  const isFarOff = (cell: string, at: number) =>
    cell !== rows[0].cells[at] &&
    Math.abs(sum(rows, ({ cells }) => Number(cells[at])) / Number(cell) - 2) > 0.1;
  if (last.cells.some((cell, at) => at > 0 && Number(cell) > 0 && isFarOff(cell, at))) return false;
  const { hits, misses } = compare(last, rows.slice(0, -1), [sum]);
  return misses === 0 && hits > (last.cells[0] === '' && rows[0].cells[0] !== '' ? 0 : 2);
}

/** The rows without those that call themselves a total or a mean, and whose numbers are that. */
export function withoutTotals(rows: Row[], warnings: ReadWarnings, noun = 'Line'): Row[] {
  const described = rows.slice(-DESCRIBE.length);
  if (rows.length > DESCRIBE.length && described.every(({ cells }, at) => cells[0] === DESCRIBE[at])) {
    warnings.note(
      `From ${noun.toLowerCase()} ${described[0].line} on, it has statistics of the rows above, which were skipped.`,
    );
    return rows.slice(0, -DESCRIBE.length);
  }
  const data = rows.filter(({ cells }) => !cells.some(isLabel));
  const lastData = rows.lastIndexOf(data[data.length - 1]);
  const totals = data.length === rows.length && isUnlabelledSum(rows) ? rows.slice(-1) : [];
  const spreads: Row[] = [];
  let group: Row[] = [];
  for (const [index, row] of data.length < rows.length ? rows.entries() : []) {
    const word = row.cells.find(isLabel);
    if (word === undefined) {
      group.push(row);
      continue;
    }
    const [isTotal, isMean] = [TOTAL.test(word), MEAN.test(word)];
    // A word that labels several rows is a category, such as the "mean" of each group.
    const isAtEdge =
      (index === 0 || (index > lastData && index <= lastData + MAX_SUMMARY_ROWS)) &&
      (isTotal || !rows.some((other) => other !== row && other.cells.includes(word)));
    if (
      (isAtEdge && sumsUp(row, data, isTotal || isMean ? SUMS : SPREADS)) ||
      (isTotal && sumsUp(row, group, [sum]))
    )
      (isTotal || isMean ? totals : spreads).push(row);
    else if (isTotal && index === rows.length - 1 && data.length > 1)
      warnings.note(
        `${noun} ${row.line} is called "${word}", but is not the sum of the rows above, and was kept.`,
      );
    group = [];
  }
  if (totals.length === 0) return rows;
  // A median or a maximum may well equal that of the other rows, so it goes only with a total or a mean.
  const skipped = new Set([...totals, ...spreads].sort((a, b) => a.line - b.line));
  const lines = formatList(Array.from(skipped, ({ line }) => String(line)));
  warnings.note(
    skipped.size === 1
      ? `${noun} ${lines} sums up the other rows, and was skipped.`
      : `${noun}s ${lines} sum up the other rows, and were skipped.`,
  );
  return rows.filter((row) => !skipped.has(row));
}

/** The same for JSON records, if the last has such a label. Nested values are not compared. */
export function withoutTotalRecords(records: Fields[], warnings: ReadWarnings): Fields[] {
  const last = Object.entries(records.length > 2 ? records[records.length - 1] : {});
  if (!last.some(([, value]) => typeof value === 'string' && isLabel(value))) return records;
  const textOf = (value: unknown) =>
    typeof value === 'string' || typeof value === 'number' ? String(value) : '';
  const rows = records.map((record, at) => ({
    cells: last.map(([key]) => textOf(record[key])),
    line: at + 1,
  }));
  return withoutTotals(rows, warnings, 'Record').map(({ line }) => records[line - 1]);
}
