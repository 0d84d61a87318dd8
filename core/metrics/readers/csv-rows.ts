/** The rows of a CSV log, however it was saved, with plain numbers in their cells. */
import { isMissingValue } from '../../formats/numbers.ts';
import { ColumnReader } from '../../formats/tables/columns.ts';
import { readCsv, type Row } from '../../formats/tables/csv.ts';
import { normalizeDecimals } from '../../formats/tables/number-columns.ts';
import { ReadWarnings } from '../../formats/tables/warnings.ts';
import type { LogSink } from './reader.ts';

/** So many cells decide the decimal mark together. */
const BATCH_CELLS = 50_000;
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const NOT_FINITE = /^([+-]?)(?:nan|(inf(?:inity)?))$/i;
/** What `ColumnReader` calls the cells beyond the header, and pandas an index that it has read back. */
const [EXTRA, INDEX] = [/^extra_\d+$/, /^Unnamed: \d+$/];

/** Null for a cell without a value, and undefined for one that is no number. */
export function numberOfCell(cell: string | undefined): number | null | undefined {
  if (!cell) return null;
  if (DECIMAL.test(cell)) return Number(cell);
  const [word, sign, infinity] = NOT_FINITE.exec(cell) ?? [];
  if (word) return infinity ? Number(`${sign}Infinity`) : NaN;
  return isMissingValue(cell) ? null : undefined;
}

export interface CsvLog {
  /** Each is different. More are added while the rows are read, if the header changes. */
  fields: string[];
  /** The names in the first header, which may repeat. */
  written: string[];
  isNamed: (field: string) => boolean;
  /** How many cells the latest header has. */
  width(): number;
  /** The latest header, as the text that opens a file. */
  header(): string;
  rows: Generator<Row>;
}

class Faults extends ReadWarnings {
  private readonly report: (line: number) => void;

  constructor(report: (line: number) => void) {
    super();
    this.report = report;
  }

  override problem(_: string, line: number | null = null): void {
    this.report(line ?? 1);
  }
}

/** `isWanted` tells a column by which to find the header. `linesBefore` is added to each line's number. */
export function openCsvLog(
  pieces: Iterable<string>,
  isWanted: (name: string) => boolean,
  report: LogSink['fault'],
  linesBefore = 0,
): CsvLog {
  const faults = new Faults((line) => report('a row does not fit the header', `line ${line + linesBefore}`));
  const csv = readCsv(pieces, faults, { isWanted });
  const { delimiter } = csv;
  const names: string[] = [];
  const rename = (name: string) => (names.push(name), name);
  const columns = new ColumnReader(csv, { isWanted, rename, separator: '/' }, faults);
  const { fields, unnamed } = columns;
  const written = [...names];
  const isExtra = (field: string) => EXTRA.test(field) && !written.includes(field);
  const latest = () => columns.headerFields.filter((field) => !isExtra(field));

  function normalized(rows: Row[]): Row[] {
    // Between commas, nearly every file has plain numbers, which this finds out quickly.
    if (delimiter !== ',' || rows.some(({ cells }) => cells.some((cell) => Number.isNaN(Number(cell)))))
      normalizeDecimals({ fields, rows, delimiter }, (_, __, ofFile) => ofFile ?? '.', new ReadWarnings());
    return rows;
  }
  function* rows(): Generator<Row> {
    let batch: Row[] = [];
    for (const { cells, line } of columns.rows()) {
      // A torn row has run into the next, so its cells may stand under the wrong names.
      if (fields.length > written.length && cells.some((cell, at) => cell && isExtra(fields[at]))) continue;
      if (batch.push({ cells, line: line + linesBefore }) * fields.length < BATCH_CELLS) continue;
      yield* normalized(batch);
      batch = [];
    }
    yield* normalized(batch);
  }
  function header(): string {
    const mark = delimiter.trim() || delimiter;
    const cells = latest().map((field) => (unnamed.has(field) ? '' : `"${field.replaceAll('"', '""')}"`));
    return `sep=${mark}\n${cells.join(mark)}\n`;
  }
  const isNamed = (field: string) => !unnamed.has(field) && !isExtra(field) && !INDEX.test(field);
  return { fields, written, isNamed, width: () => latest().length, header, rows: rows() };
}
