/** Streams one field out of JSON Lines, a JSON array, or delimited text. */
import Papa from 'papaparse';
import { refusal } from '../system/errors.ts';
import { abridge } from '../system/units.ts';

/** A longer record means a quote that never closes, or a file that is not what its name says. */
const MAX_RECORD_CHARACTERS = 64_000_000;
const DELIMITERS = [',', '\t', ';', '|'];
/** How far down a header may stand, below titles and notes. */
const HEADER_SEARCH_ROWS = 30;

/** A record's text, or null for a record that has none in that field. */
export type Cell = string | null;

function malformed(file: string, place: string, reason: string, hint: string): Error {
  return refusal('malformed-record', `${file}, ${place}: ${reason}.`, hint);
}

function checkLength(file: string, place: string, pending: string): void {
  if (pending.length <= MAX_RECORD_CHARACTERS) return;
  throw malformed(
    file,
    place,
    'a record is longer than 64 million characters',
    'Split it, or close its quotes.',
  );
}

// JSON

/**
 * Splits text into top-level JSON objects, with the line of each. Going by braces rather than lines reads JSON
 * Lines, pretty-printed records and one large array alike.
 */
function* jsonValues(file: string, pieces: Iterable<string>): Generator<[unknown, number]> {
  const structure = /["{}]|\\[^]?/g;
  const invalid = (line: number, reason: string) =>
    malformed(file, `line ${line}`, reason, 'Mend or remove that record. Each must be a JSON object.');
  const newlines = (text: string) => text.split('\n').length - 1;
  let [pending, scanned, depth, inString, line] = ['', 0, 0, false, 1];
  for (const piece of pieces) {
    pending += piece;
    let start = 0;
    for (;;) {
      if (depth === 0) {
        const between = /[\s,[\]]*/y;
        between.lastIndex = start;
        line += newlines(between.exec(pending)?.[0] ?? '');
        scanned = start = between.lastIndex;
        if (start === pending.length) break;
        if (pending[start] !== '{') throw invalid(line, 'this is not a JSON object');
      }
      structure.lastIndex = scanned;
      const mark = structure.exec(pending)?.[0];
      // A backslash at the very end waits for the character that it escapes.
      if (!mark || mark === '\\') {
        scanned = pending.length - (mark ? 1 : 0);
        break;
      }
      scanned = structure.lastIndex;
      if (mark === '"') inString = !inString;
      else if (!inString && mark === '{') depth++;
      else if (!inString && mark === '}' && --depth === 0) {
        const source = pending.slice(start, scanned);
        const value = parseLeniently(source);
        if (value === undefined) throw invalid(line, 'this is not valid JSON');
        yield [value, line];
        line += newlines(source);
        start = scanned;
      }
    }
    pending = pending.slice(start);
    scanned -= start;
    checkLength(file, `line ${line}`, pending);
  }
  if (depth > 0) throw invalid(line, 'this record never ends');
}

/** JSON, and the bare NaN and Infinity that Python writes, which become null. */
function parseLeniently(source: string): unknown {
  try {
    return JSON.parse(source);
  } catch {
    try {
      return JSON.parse(
        source.replace(/("(?:[^"\\]+|\\.)*")|-?Infinity|NaN/g, (_, text?: string) => text ?? 'null'),
      );
    } catch {
      return undefined;
    }
  }
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

/** A key as it stands, else a path such as `message.content`. */
function valueAt(record: unknown, field: string): unknown {
  if (isObject(record) && Object.hasOwn(record, field)) return record[field];
  return field
    .split('.')
    .reduce((at, key) => (isObject(at) && Object.hasOwn(at, key) ? at[key] : undefined), record);
}

function textPaths(value: unknown, prefix: string, depth: number): string[] {
  if (typeof value === 'string') return [prefix];
  if (!isObject(value) || depth === 0) return [];
  const entries = Object.entries(value).slice(0, Array.isArray(value) ? 4 : 200);
  return entries.flatMap(([key, inner]) => textPaths(inner, prefix ? `${prefix}.${key}` : key, depth - 1));
}

/** The fields that hold text in the first hundred records. */
export function jsonFields(file: string, pieces: Iterable<string>): string[] {
  const fields = new Set<string>();
  let records = 0;
  for (const [value] of jsonValues(file, pieces)) {
    for (const field of textPaths(value, '', 3)) fields.add(field);
    if (++records === 100) break;
  }
  return [...fields];
}

export function* jsonCells(file: string, pieces: Iterable<string>, field: string): Generator<Cell> {
  for (const [record, line] of jsonValues(file, pieces)) {
    const value = valueAt(record, field);
    if (typeof value === 'string') yield value.toWellFormed().replace(/\r\n?/g, '\n') || null;
    else if (typeof value === 'number' || typeof value === 'boolean') yield String(value);
    else if (value == null) yield null;
    else {
      const inner = abridge(textPaths(value, field, 2));
      const hint = inner ? `Choose a field inside it with --field: ${inner}.` : 'Choose another --field.';
      throw malformed(file, `line ${line}`, `"${field}" holds a list or an object, not text`, hint);
    }
  }
}

// Delimited text

export interface TableHeader {
  delimiter: string;
  /** How many rows stand above the header. */
  row: number;
  fields: string[];
}

export const sameField = (a: string, b: string): boolean => a.trim().toLowerCase() === b.trim().toLowerCase();
const filled = (row: string[]) => row.filter((cell) => cell.trim() !== '').length;

/** Finds the delimiter and the header row in the start of a file, preferring a row that names `wanted`. */
export function findHeader(head: string, wanted: string): TableHeader {
  const candidates = DELIMITERS.map((delimiter) => {
    const parsed = Papa.parse<string[]>(head, { delimiter, newline: '\n', preview: 200 }).data;
    const rows = parsed.filter(filled);
    const tally = new Map<number, number>();
    for (const { length } of rows) tally.set(length, (tally.get(length) ?? 0) + 1);
    const [width, agreeing] = [...tally].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [1, 0];
    const top = parsed.slice(0, HEADER_SEARCH_ROWS);
    // A title has fewer cells filled than the table is wide. pandas leaves the name of its index blank.
    const wide = top.findIndex(
      (row) => row.length >= width && filled(row.slice(1)) >= Math.min(1, width - 1),
    );
    // Below the first full row, a cell with the wanted word is data, unless a blank row sets it apart.
    const mayBeHeader = (index: number) =>
      width === 1 || index <= Math.max(0, wide) || !filled(top[index - 1]);
    const named = top.findIndex(
      (row, index) => mayBeHeader(index) && row.some((cell) => sameField(cell, wanted)),
    );
    const row = named >= 0 ? named : Math.max(0, wide);
    const fields = (parsed[row] ?? []).map((cell) => cell.trim());
    const score = (named >= 0 ? 4 : 0) + (fields.length > 1 ? 1 + agreeing / rows.length : 0);
    return { delimiter, row, fields, score };
  });
  const { delimiter, row, fields } = candidates.reduce((best, each) =>
    each.score > best.score ? each : best,
  );
  return { delimiter, row, fields };
}

export function* tableCells(
  file: string,
  pieces: Iterable<string>,
  header: TableHeader,
  field: string,
): Generator<Cell> {
  const { delimiter, fields } = header;
  const exact = fields.indexOf(field);
  const column = exact >= 0 ? exact : fields.findIndex((name) => sameField(name, field));
  // Tab-separated files seldom quote: there, a cell that merely starts with a quote is taken as it stands.
  let quoteChar = '"';
  let pending = '';
  let row = 0;

  function* drain(last: boolean): Generator<Cell> {
    const parse = () => {
      const parser = new Papa.Parser({ delimiter, newline: '\n', quoteChar });
      const result = parser.parse(pending, 0, !last) as Papa.ParseResult<string[]>;
      return { ...result, error: result.errors.find((each) => (each.row ?? 0) < result.data.length) };
    };
    let result = parse();
    if (result.error && delimiter === '\t') {
      quoteChar = '\uffff';
      result = parse();
    }
    if (result.error) {
      const place = `row ${row + (result.error.row ?? 0) + 1}`;
      throw malformed(
        file,
        place,
        'a quote is not closed properly',
        'Close it, and double any quote inside a cell.',
      );
    }
    for (const cells of result.data) {
      if (row++ <= header.row || !filled(cells)) continue;
      const surplus = cells.slice(fields.length);
      if (fields.length > 1 && filled(surplus)) {
        const reason = `it has ${cells.length} cells, and the header ${fields.length}`;
        throw malformed(file, `row ${row}`, reason, `Put quotes around text that holds "${delimiter}".`);
      }
      yield (fields.length === 1 ? cells.join(delimiter) : cells[column]) || null;
    }
    pending = pending.slice(result.meta.cursor);
    checkLength(file, `row ${row + 1}`, pending);
  }

  // An unfinished record is parsed again only when it has doubled, which keeps a long one linear.
  let threshold = 0;
  for (const piece of pieces) {
    pending += piece;
    if (pending.length < threshold) continue;
    yield* drain(false);
    threshold = 2 * pending.length;
  }
  yield* drain(true);
}
