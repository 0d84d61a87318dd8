/** Opens a user's table, delimited or of JSON records, as named columns of text. */
import path from 'node:path';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { decodeFile, detectEncoding, isBinary } from '../encoding.ts';
import { jsonValues } from './json-records.ts';
import { findHeader, tableRows } from './table-records.ts';

const JSON_FIELD_RECORDS = 100;

export interface Table {
  fields: string[];
  /** Null for JSON. */
  delimiter: string | null;
  /** Read as they are taken, each with its row or line in the file. */
  rows: Iterable<[cells: string[], row: number]>;
}

function jsonTable(file: string, pieces: () => Iterable<string>): Table {
  const names = new Set<string>();
  let seen = 0;
  for (const [record] of jsonValues(file, pieces())) {
    for (const name of Object.keys(record as object)) names.add(name);
    if (++seen === JSON_FIELD_RECORDS) break;
  }
  const fields = [...names];
  const text = (value: unknown) =>
    value == null ? '' : typeof value === 'string' ? value : JSON.stringify(value);
  function* rows(): Generator<[string[], number]> {
    for (const [record, line] of jsonValues(file, pieces())) {
      const values = new Map(Object.entries(record as object));
      yield [fields.map((field) => text(values.get(field))), line];
    }
  }
  return { fields, delimiter: null, rows: rows() };
}

/** Titles and notes above the header are passed over. `wanted` is a column that helps to find it. */
export function openTable(file: string, wanted: string): Table {
  const stats = statIfPresent(file);
  if (!stats?.isFile())
    throw refusal(
      'no-such-path',
      `${file} ${stats ? 'is not a file' : 'does not exist'}.`,
      'Check the path.',
    );
  if (isBinary(file)) {
    const kind = /^\.(xlsx?|ods|numbers)$/i.test(path.extname(file)) ? 'a spreadsheet' : 'not text';
    throw refusal('not-a-table', `${file} is ${kind}.`, 'Save the table as CSV.');
  }
  const { encoding } = detectEncoding(file, 'windows-1252');
  const pieces = () => decodeFile(file, encoding);
  const [head] = pieces();
  if (head.trim() === '')
    throw refusal('not-a-table', `${file} is empty.`, 'Give a table with a header row.');
  if (/^\s*(\[\s*)?\{/.test(head)) return jsonTable(file, pieces);
  const header = findHeader(head, wanted);
  return { fields: header.fields, delimiter: header.delimiter, rows: tableRows(file, pieces(), header) };
}
