/** From the rows of delimited text to records: it finds the header, and gives every cell a name of its own. */
import type { Sheet } from '../../formats/tables/loose-csv.ts';
import type { DecimalMark } from '../../formats/tables/numbers.ts';
import type { Remarks } from '../../formats/tables/remarks.ts';
import { tooManyColumns, type Fields } from './cells.ts';
import { plainNumbers } from './decimals.ts';
import { LIMITS } from './limits.ts';
import { hasTotals, hasUnits } from './margins.ts';

const HEADER_SEARCH_ROWS = 30;

const filled = (row: string[]) => row.reduce((count, cell) => count + Number(cell !== ''), 0);
const isWords = (row: string[]) => !row.some((cell) => /^[+-]?[\d.,]+$/.test(cell));
const isComment = ([first]: string[]) => /^#(?!\w*$)|^\/\//.test(first);

/** Titles and notes above a table fill fewer of its cells than the header does. */
function headerRow(rows: string[][]): number {
  const top = rows.slice(0, HEADER_SEARCH_ROWS);
  const widest = Math.max(...top.map(filled));
  const at = top.findIndex((row, index) => {
    if (isComment(row) || filled(row) < Math.min(2, widest)) return false;
    const betterBelow = top
      .slice(index + 1)
      .findIndex((below) => filled(below) > filled(row) && isWords(below));
    const between = top.slice(index + 1, index + 1 + betterBelow);
    // Unless numbers come in between, a fuller row of words that has rows below it is the header.
    return (
      betterBelow < 0 ||
      index + betterBelow + 2 >= rows.length ||
      between.some((each) => filled(each) > 2 && !isWords(each)) ||
      (filled(row) > widest / 2 && between.some((each) => !isWords(each)))
    );
  });
  return Math.max(0, at);
}

function namesOf(header: string[], width: number, known: Set<string>, remarks: Remarks): string[] {
  const taken = new Set<string>();
  return Array.from({ length: width }, (_, at) => {
    const written =
      (header[at] ?? `extra_${at + 1 - header.length}`).replace(/\s+/g, ' ') || `column_${at + 1}`;
    const plain = written
      .toLowerCase()
      .replace(/[ ()[\]/]+/g, '_')
      .replace(/_$/, '');
    const wanted = known.has(plain) ? plain : written;
    if (wanted !== written && wanted !== written.toLowerCase())
      remarks.note(`The column "${written}" was taken as ${wanted}.`);
    let name = wanted;
    for (let count = 2; taken.has(name); count++) name = `${wanted}_${count}`;
    if (name !== wanted)
      remarks.note(`The column ${wanted} is there more than once, and is also kept as ${name}.`);
    taken.add(name);
    return name;
  });
}

/** `known` are the names that are recognised in any case of letters, and as words: "Latency (ms)". */
export function csvRecords(
  sheet: Sheet,
  known: Set<string>,
  decimal: DecimalMark | undefined,
  remarks: Remarks,
): { fields: string[]; records: Iterable<Fields> } {
  const first = headerRow(sheet.rows);
  const header = sheet.rows[first].slice(0, sheet.rows[first].findLastIndex(Boolean) + 1);
  if (first > 0)
    remarks.note(`Its header is on line ${sheet.lineOf(first)}, and what stands above was passed over.`);
  if (header.length > 1 && header.every((cell) => /^[+-]?[\d.,]*$/.test(cell)))
    remarks.problem(
      'Its first row is all numbers, and was taken as the header. If it has none, add one.',
      sheet.lineOf(first),
    );

  const kept: number[] = [];
  let width = header.length;
  for (let index = first + 1; index < sheet.rows.length; index++) {
    const row = sheet.rows[index];
    const length = row.findLastIndex(Boolean) + 1;
    if (length === header.length && header.every((cell, at) => cell === row[at]))
      remarks.note('Its header is repeated further down.');
    else if (
      length === 1 &&
      header.length > 1 &&
      (isComment(row) || (row[0].includes(' ') && (row.length === 1 || index === sheet.rows.length - 1)))
    )
      remarks.problem('This line is a remark and not a row, and was passed over.', sheet.lineOf(index));
    else {
      if (length > header.length || row.length < header.length) {
        const remedy =
          length > header.length
            ? `The rest are kept as extra_1 and so on. Put quotes around text that holds "${sheet.delimiter}".`
            : 'It may be cut off.';
        remarks.problem(
          `This row has ${Math.min(row.length, Math.max(length, header.length))} cells, and the header ${header.length}. ${remedy}`,
          sheet.lineOf(index),
        );
      }
      width = Math.max(width, length);
      kept.push(index);
    }
  }
  if (width > LIMITS.fileColumns) throw tooManyColumns();
  const fields = namesOf(header, width, known, remarks);
  const rows = kept.map((index) => sheet.rows[index]);
  plainNumbers(
    { fields, rows, delimiter: sheet.delimiter, lineOf: (row) => sheet.lineOf(kept[row]) },
    decimal,
    remarks,
  );

  if (hasTotals(rows)) {
    rows.pop();
    remarks.note(`Line ${sheet.lineOf(kept[rows.length])} sums up the rows above it, and was passed over.`);
  }
  const units = new Map<string, string>();
  if (hasUnits(rows)) {
    rows.shift()?.forEach((unit, at) => {
      const name = `${fields[at]}_unit`;
      if (/[^-–]/.test(unit) && !fields.includes(name)) units.set(name, unit);
    });
    remarks.note(`Line ${sheet.lineOf(kept[0])} has units, which are kept as columns.`);
  }

  function* records(): Generator<Fields> {
    for (const row of rows) {
      const record = Object.create(null) as Fields;
      for (let at = 0; at < fields.length; at++) record[fields[at]] = row[at];
      for (const [name, unit] of units) record[name] = unit;
      yield record;
    }
  }
  return { fields, records: records() };
}
