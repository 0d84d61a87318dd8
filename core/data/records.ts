/** The text in files of records, JSON, CSV or Parquet: which fields they offer, and the text or the chats of one. */
import { normalizeText } from '../formats/encoding.ts';
import { ColumnReader, fieldIndex, sameField } from '../formats/tables/columns.ts';
import { readCsv } from '../formats/tables/csv.ts';
import { readJson } from '../formats/tables/json.ts';
import { isFields, textPaths, valuesAt, type Fields } from '../formats/tables/json-layouts.ts';
import { parquetTextPaths, readParquet } from '../formats/tables/parquet.ts';
import { kindOfCell } from '../formats/tables/units.ts';
import type { ReadWarnings } from '../formats/tables/warnings.ts';
import { formatList, plural } from '../system/units.ts';
import { chatOf } from './chats.ts';
import { END, textOf, type Item } from './pieces.ts';

export const DEFAULT_FIELD = 'text';
/** Fields are looked for in so many records. */
const SAMPLE_RECORDS = 100;
const MAX_NAMED_FIELDS = 16;
const PART = /^(?:input_|output_)?(?:text|image|audio|video)(?:_url)?$/;

export interface RecordFile {
  file: string;
  format: 'json' | 'table' | 'parquet';
  /** The file's text. A Parquet file has none, and counts its bytes to `onBytes`. */
  pieces: Iterable<string>;
  onBytes?: (count: number) => void;
  warnings: ReadWarnings;
}

function openCsv({ file, pieces, warnings }: RecordFile, field: string) {
  const options = {
    file,
    holdsText: true,
    separator: '.',
    isWanted: (name: string) => sameField(name, field),
  };
  return new ColumnReader(readCsv(pieces, warnings, options), options, warnings);
}

/** Whether the keys of an object are the ids or titles of texts, and not the fields of one record. */
function holdsTextsByKey(value: Fields): boolean {
  const keys = Object.keys(value);
  const areIds = keys.length > MAX_NAMED_FIELDS || (keys.length > 2 && keys.every((key) => /\d/.test(key)));
  return areIds && keys.every((key) => typeof value[key] === 'string');
}

/** A bare string is a record with the usual field. Texts by their keys are one with the field "value". */
function* jsonRecords({ pieces, warnings }: RecordFile, field: string) {
  for (const { value, line, isAlone } of readJson(pieces, warnings, { isColumn: (name) => name === field })) {
    if (typeof value === 'string') yield { line, value: { [DEFAULT_FIELD]: value } };
    else if (isAlone && isFields(value) && !Object.hasOwn(value, field) && holdsTextsByKey(value))
      yield { line, value: { value: Object.values(value) } };
    else yield { line, value };
  }
}

function* parquetRecords({ file, onBytes }: RecordFile, field: string) {
  let line = 0;
  for (const value of readParquet(file, field, onBytes)) yield { line: ++line, value };
}

const recordsOf = (source: RecordFile, field: string) =>
  (source.format === 'parquet' ? parquetRecords : jsonRecords)(source, field);

/** A chat's message may be a list of parts, such as {"type": "text", "text": …} and images. Their text stands for them. */
const contentAt: typeof valuesAt = (...args) =>
  valuesAt(...args).flatMap((value) =>
    isFields(value) && PART.test(String(value.type)) ? (value.text ?? []) : value,
  );

function sample<Item>(items: Iterable<Item>): Item[] {
  const taken: Item[] = [];
  for (const item of items) if (taken.push(item) === SAMPLE_RECORDS) break;
  return taken;
}

/** The fields that hold text, and the one that `wanted` means, if any does. */
export function findFields(source: RecordFile, wanted: string): { fields: string[]; match?: string } {
  const find = (fields: string[]) => fields[fieldIndex(fields, wanted)] as string | undefined;
  const findInside = (fields: string[]) => {
    const inside = fields.filter((field) => sameField(field.slice(-wanted.length - 1), `.${wanted}`));
    return inside.length === 1 ? inside[0] : undefined;
  };
  if (source.format === 'table') {
    const table = openCsv(source, wanted);
    const { fields: all, unnamed, headerHeight } = table;
    const top = headerHeight > 0 ? [] : sample(table.rows());
    const hasWords = (at: number) => top.some(({ cells }) => kindOfCell(cells[at]?.trim()) === 'word');
    const fields = all.filter((field, at) => !unnamed.has(field) || hasWords(at));
    return { fields, match: find(all) ?? (headerHeight > 1 ? findInside(fields) : undefined) };
  }
  if (source.format === 'parquet') {
    const fields = parquetTextPaths(source.file).filter((field) => !field.startsWith('__index_level_'));
    const unnumbered = wanted.replace(/\.\d+(?=\.|$)/g, '');
    return { fields, match: fields.includes(unnumbered) ? wanted : find(fields) };
  }
  const records = sample(jsonRecords(source, wanted)).map(({ value }) => value);
  // The names of rows are no text to offer.
  const fields = [...textPaths(records)].filter((field, _, all) => field !== 'index' || all.length === 1);
  const textsAt = (field: string) =>
    records.flatMap((record) => contentAt(record, field)).filter((value) => typeof value === 'string');
  // A file of one object may hold its records in a list, as {"data": [{"text": …}, …]} does.
  const inList =
    records.length === 1 ? findInside(fields.filter((field) => textsAt(field).length > 1)) : undefined;
  return { fields, match: textsAt(wanted).length > 0 ? wanted : (find(fields) ?? inList) };
}

function* csvTexts(source: RecordFile, field: string): Generator<string[]> {
  const table = openCsv(source, field);
  const { fields, headerHeight } = table;
  if (fields.length === 1 && headerHeight > 0 && !sameField(field, DEFAULT_FIELD))
    source.warnings.note(`Its first row, "${fields[0].slice(0, 60)}", is taken as its header.`);
  const column = fields.length === 1 ? 0 : fieldIndex(fields, field);
  for (const { cells } of table.rows()) yield cells[column] ? [cells[column]] : [];
}

function* nestedTexts(source: RecordFile, field: string): Generator<string[]> {
  const onIndex = (length: number) => {
    if (length > 1)
      source.warnings.note(`"${field}" takes one item of a list. Leave out the number to take them all.`);
  };
  for (const { value: record, line } of recordsOf(source, field)) {
    const texts: string[] = [];
    for (const value of contentAt(record, field, onIndex)) {
      if (typeof value === 'string' ? value : typeof value === 'number' || typeof value === 'boolean')
        texts.push(normalizeText(String(value)));
      else if (isFields(value)) {
        const inner = formatList([...textPaths(value, field)]);
        const remedy = inner
          ? `Choose a field inside it with {setting:field}: ${inner}.`
          : 'Choose another {setting:field}.';
        source.warnings.malformed(line, `"${field}" holds an object, not text`, remedy);
      }
    }
    yield texts;
  }
}

const PIECE_CHARACTERS = 1 << 18;

function* recordTexts(source: RecordFile, field: string): Generator<string[]> {
  let lacking = 0;
  for (const texts of (source.format === 'table' ? csvTexts : nestedTexts)(source, field)) {
    if (texts.length === 0) lacking++;
    else yield texts;
  }
  if (lacking) source.warnings.note(`It has ${plural(lacking, 'record')} with no "${field}".`);
}

const asLine = (text: string) => (text.endsWith('\n') ? text : text + '\n');

/** The texts of a field in pieces, each text on lines of its own. */
export function* readField(source: RecordFile, field: string): Generator<string> {
  let piece = '';
  for (const texts of recordTexts(source, field)) {
    for (const text of texts) {
      piece += asLine(text);
      if (piece.length < PIECE_CHARACTERS) continue;
      yield piece;
      piece = '';
    }
  }
  yield piece;
}

function* inPieces<Value>(records: Iterable<Value>, itemsOf: (record: Value) => Item[]): Generator<Item[]> {
  let [piece, length]: [Item[], number] = [[], 0];
  for (const record of records) {
    const items = itemsOf(record);
    piece.push(...items);
    if ((length += textOf(items[0]).length) < PIECE_CHARACTERS) continue;
    yield piece;
    [piece, length] = [[], 0];
  }
  yield piece;
}

/** The text of each record, and then its end, which takes the place of a last line end. */
export const readDocuments = (source: RecordFile, field: string): Generator<Item[]> =>
  inPieces(recordTexts(source, field), (texts) => [
    texts.slice(0, -1).map(asLine).join('') + texts[texts.length - 1],
    END,
  ]);

export const readChats = (source: RecordFile, field: string): Generator<Item[]> =>
  inPieces<{ line: number; value: unknown }>(recordsOf(source, field), ({ line, value }) => {
    const where = `The chat in ${source.format === 'parquet' ? 'row' : 'line'} ${line} of ${source.file}`;
    return [chatOf(valuesAt(value, field), where)];
  });
