/** Streams the rows of delimited text, or one column of them. */
import Papa from 'papaparse';
import { checkLength, malformed, type Cell } from './records.ts';

const DELIMITERS = [',', '\t', ';', '|'];
/** How far down a header may stand, below titles and notes. */
const HEADER_SEARCH_ROWS = 30;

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
    // The first cell does not count, because pandas leaves the name of its index blank.
    const fullness = (row: string[]) => filled(row.slice(1));
    const wide = top.findIndex((row) => row.length >= width && fullness(row) >= Math.min(1, width - 1));
    // Titles and group labels are less full than a header. Below a row as full as its own, a cell with the
    // wanted word is data, unless a blank row sets it apart.
    const mayBeHeader = (index: number) =>
      width === 1 ||
      top.slice(0, index).every((above) => fullness(above) < fullness(top[index])) ||
      !filled(top[index - 1]);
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

/** The rows below the header that are not blank, each with its number in the file. */
export function* tableRows(
  file: string,
  pieces: Iterable<string>,
  header: TableHeader,
): Generator<[cells: string[], row: number]> {
  const { delimiter, fields } = header;
  // Tab-separated files seldom quote: there, a cell that merely starts with a quote is taken as it stands.
  let quoteChar = '"';
  let pending = '';
  let row = 0;

  function* drain(last: boolean): Generator<[string[], number]> {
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
      yield [fields.length === 1 ? [cells.join(delimiter)] : cells, row];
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

/** The place of a field, by its exact name or else by one that differs only in case and spaces; -1 if absent. */
export function fieldIndex(fields: string[], field: string): number {
  return fields.includes(field) ? fields.indexOf(field) : fields.findIndex((name) => sameField(name, field));
}

export function* tableCells(
  file: string,
  pieces: Iterable<string>,
  header: TableHeader,
  field: string,
): Generator<Cell> {
  const column = header.fields.length === 1 ? 0 : fieldIndex(header.fields, field);
  for (const [cells] of tableRows(file, pieces, header)) yield cells[column] || null;
}
