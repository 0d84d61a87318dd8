/** Reads a user's table of measurements, CSV or JSON, into named columns without its titles, units and totals. */
import path from 'node:path';
import { errorCode, refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { decodeFile, detectEncoding, isBinary } from '../encoding.ts';
import { isLfsPointer, lfsRefusal } from '../lfs-pointer.ts';
import { ColumnReader, fieldIndex, type ColumnOptions } from './columns.ts';
import { readCsv, type Csv, type Row } from './csv.ts';
import { isUnitRow } from './header.ts';
import { holdsJson, readJson } from './json.ts';
import { fieldsOf, findTables, flatten } from './json-layouts.ts';
import type { Columns } from './number-columns.ts';
import { withoutTotals } from './totals.ts';
import { kindOfCell } from './units.ts';
import { ReadWarnings, StrictWarnings } from './warnings.ts';

const SAMPLE_ROWS = 200;
const MAX_JSON_COLUMNS = 10_000;

export interface Table extends Columns {
  hasHeader: boolean;
}

/** Whether a file is JSON or CSV. Its content decides, and its name only where both are possible. */
export function isJsonFile(file: string, text: string): boolean {
  if (/\.(json|jsonl|ndjson)$/i.test(file))
    return holdsJson(text) || !/^.*[,;\t].*\n.*[,;\t]/.test(text) || /^\s*\[\s*["[]/.test(text);
  // A table may have JSON at the start of a line, inside quotes, but not on its first.
  return /\.(csv|tsv)$/i.test(file) ? /^\s*(\[\s*)?\{\s*"/.test(text) : holdsJson(text);
}

/** A sentence, or a label with its value as a log has them: "loss: 2.3", "loss 2.3", "0 failed". */
const PROSE = /(?:\S+\s+){6}|\p{L}{2} .*[.!?]$|[:=] ?[\d-]|^[a-z_]+ [\d.]*\d$|^\d+ \p{L}|^</u;
const isProse = (cell = '') =>
  /[\s:=<]/.test(cell) && PROSE.test(cell.slice(0, 200)) && kindOfCell(cell) === 'word';

/** Whether rows are a table, and not prose or a log that happens to hold the delimiter. */
function isTable({ fields, rows, hasHeader }: Table, reader: ColumnReader, file = ''): boolean {
  if (reader.isMarkup) return false;
  const sample = rows.slice(0, SAMPLE_ROWS).map(({ cells }) => cells);
  // Labels come first, so numbers are found sooner from the right.
  const hasNumbers = fields.some((_, back) => {
    const kinds = sample
      .map((cells) => kindOfCell(cells[fields.length - 1 - back]))
      .filter((kind) => kind !== 'missing');
    return kinds.filter((kind) => kind === 'number' || kind === 'quantity').length > kinds.length / 3;
  });
  const proseNames = fields.filter(isProse).length;
  const width = reader.headerHasChanged ? reader.leastWidth : fields.length;
  const whole = sample.filter((cells) => cells.length >= width).length;
  const wholeShare = whole / Math.min(rows.length + reader.remarkCount, SAMPLE_ROWS);
  if (hasNumbers && hasHeader && proseNames === 0) return true;
  // A file that is not named as a table must leave no doubt.
  if (!/\.(csv|tsv|tab)$/i.test(file)) {
    const hasNames =
      hasHeader && fields.length > 1 && fields.every((name) => /^[\p{L}_][\p{L}\d_.-]*(?<!\.)$/u.test(name));
    return wholeShare === 1 && (hasNames || (hasNumbers && proseNames < 2 && !sample.flat().some(isProse)));
  }
  if (fields.length === 1 && !hasNumbers)
    return proseNames === 0 && (/^[\p{L}_][\p{L}\d_]*$/u.test(fields[0]) || !sample.flat().some(isProse));
  return !(wholeShare < 0.5) && (hasNumbers || (hasHeader && proseNames < fields.length / 2));
}

export interface TableOptions extends Omit<ColumnOptions, 'holdsText' | 'separator'> {
  file?: string;
  /** Stops after so many rows. */
  maxRows?: number;
  /** Keeps only the cells of the wanted column and of the first, so that a long log takes little memory. */
  keepsOnlyWanted?: boolean;
}

/** Null if the text is no table. */
export function tableOfCsv(
  csv: Csv,
  options: TableOptions,
  warnings: ReadWarnings,
  separator = '_',
): Table | null {
  const columns = new ColumnReader(csv, { ...options, separator }, warnings);
  const [fields, hasHeader] = [columns.fields, columns.headerHeight > 0];
  const rows: Row[] = [];
  let kept: boolean[] = [];
  for (const row of columns.rows()) {
    // The rule under the header of a Markdown table.
    if (rows.length === 0 && row.cells.every((cell) => /^(:?-{2,}:?)?$/.test(cell))) continue;
    if (options.keepsOnlyWanted && rows.length > SAMPLE_ROWS) {
      if (kept.length < fields.length)
        kept = fields.map((name, at) => at === 0 || !!options.isWanted?.(name));
      row.cells = row.cells.slice(0, kept.lastIndexOf(true) + 1).map((cell, at) => (kept[at] ? cell : ''));
    }
    if (rows.push(row) === options.maxRows) break;
  }
  const table = { fields, rows, hasHeader, delimiter: csv.delimiter, units: new Map<string, string>() };
  if (!isTable(table, columns, options.file)) return null;
  if (hasHeader && rows.length > 1 && isUnitRow(rows[0].cells, rows[1].cells)) {
    const [{ cells, line }] = rows;
    table.rows = rows.filter((row) => !cells.every((unit, at) => unit === row.cells[at]));
    cells.forEach((unit, at) => /[^-–]/.test(unit) && table.units.set(fields[at], unit));
    warnings.note(`Line ${line} has units, and is no measurement.`);
  }
  return { ...table, rows: withoutTotals(table.rows, warnings) };
}

function tableOfJson(
  pieces: Iterable<string>,
  { isWanted = () => false, maxRows }: TableOptions,
  warnings: ReadWarnings,
): Table {
  const places = new Map<string, number>();
  const rows: Row[] = [];
  const records = [];
  for (const record of readJson(pieces, warnings, { isColumn: isWanted }))
    if (records.push(record) === maxRows) break;
  for (const { value, line } of records) {
    const { tables, rest } = findTables(fieldsOf(value), isWanted, records.length === 1);
    const shared = flatten(rest);
    const nested = tables.flatMap(({ path: at, rows: own }) =>
      own.map((row) => flatten(row, at, new Map(shared))),
    );
    for (const { path: at } of tables)
      if (at && records.length > 1) warnings.note(`Each item of ${at} is a row.`);
    for (const values of tables.length > 0 ? nested : [shared]) {
      const cells: string[] = [];
      for (const [name, cell] of values) {
        if (!places.has(name) && places.size < MAX_JSON_COLUMNS) places.set(name, places.size);
        const text =
          typeof cell === 'string'
            ? cell.trim()
            : cell === null
              ? ''
              : typeof cell === 'object'
                ? '[…]'
                : JSON.stringify(cell);
        if (places.has(name)) cells[places.get(name) as number] = text;
      }
      rows.push({ cells: Array.from(cells, (cell) => cell ?? ''), line });
    }
  }
  const fields = [...places.keys()];
  return { fields, rows: withoutTotals(rows, warnings), hasHeader: true, delimiter: null, units: new Map() };
}

const words = (name: string) =>
  name
    .trim()
    .toLowerCase()
    .replace(/[\s._]+/g, '.');

/** Whether `wanted` names a field: as it stands, or as the end of its dotted path. */
export const matchesColumnName = (field: string, wanted: string): boolean =>
  words(field) === words(wanted) || field.toLowerCase().endsWith(`.${wanted.toLowerCase()}`);

/** The place of the column that a user names; -1 if there is none, or several. */
export function findColumn(fields: string[], wanted: string): number {
  const exact = fieldIndex(fields, wanted);
  const others = fields.filter((field) => matchesColumnName(field, wanted));
  return exact < 0 && others.length === 1 ? fields.indexOf(others[0]) : exact;
}

/** For commands that need all of a table: a damaged record is refused. Nested names are joined with dots. */
export function readTable(file: string, options: TableOptions): Table & { notes: string[] } {
  const stats = statIfPresent(file);
  if (!stats?.isFile())
    throw refusal(
      'no-such-path',
      `${file} ${stats ? 'is not a file' : 'does not exist'}.`,
      'Check the path.',
    );
  const notTable = (reason: string) =>
    refusal(
      'not-a-table',
      `${file} ${reason}.`,
      'Save the table as CSV or JSON, with names for its columns.',
    );
  if (isBinary(file))
    throw notTable(/^\.(xlsx?|ods|numbers)$/i.test(path.extname(file)) ? 'is a spreadsheet' : 'is not text');
  const { encoding } = detectEncoding(file, 'windows-1252');
  const [head] = decodeFile(file, encoding);
  if (head.trim() === '') throw notTable('is empty');
  if (isLfsPointer(head)) throw lfsRefusal(file, 'table');
  const [pieces, warnings, hints] = [
    decodeFile(file, encoding),
    new StrictWarnings(file),
    { ...options, file },
  ];
  const isJson = isJsonFile(file, head);
  try {
    const table = isJson
      ? tableOfJson(pieces, hints, warnings)
      : tableOfCsv(readCsv(pieces, warnings, hints), hints, warnings, '.');
    if (!table) throw notTable('is text, but not a table');
    return { ...table, notes: warnings.list() };
  } catch (error) {
    // Prose is apt to break a rule of CSV before it has shown that it is no table.
    const lenient = new ReadWarnings();
    const isText =
      errorCode(error) === 'malformed-record' &&
      !isJson &&
      !tableOfCsv(readCsv(head, lenient, hints), hints, lenient);
    throw isText ? notTable('is text, but not a table') : error;
  } finally {
    pieces.return(undefined);
  }
}
