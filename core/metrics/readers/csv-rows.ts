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

/** Null for a cell without a value, and undefined for one that is no number. */
export function numberOfCell(cell: string | undefined): number | null | undefined {
  if (!cell) return null;
  if (DECIMAL.test(cell)) return Number(cell);
  const [word, sign, infinity] = NOT_FINITE.exec(cell) ?? [];
  if (word) return infinity ? Number(`${sign}Infinity`) : NaN;
  return isMissingValue(cell) ? null : undefined;
}

export interface CsvLog {
  /** More are added while the rows are read, if the header changes. */
  fields: string[];
  unnamed: Set<string>;
  delimiter: string;
  rows: Generator<Row>;
}

class Faults extends ReadWarnings {
  private readonly report: LogSink['fault'];
  private readonly firstLine: number;

  constructor(report: LogSink['fault'], firstLine: number) {
    super();
    [this.report, this.firstLine] = [report, firstLine];
  }

  override problem(_: string, line: number | null = null): void {
    this.report('a row does not fit the header', line === null ? '' : `line ${line + this.firstLine}`);
  }
}

/** `isWanted` tells a column by which to find the header. `linesBefore` is added to each line's number. */
export function openCsvLog(
  pieces: Iterable<string>,
  isWanted: (name: string) => boolean,
  report: LogSink['fault'],
  linesBefore = 0,
): CsvLog {
  const faults = new Faults(report, linesBefore);
  const csv = readCsv(pieces, faults, { isWanted });
  const columns = new ColumnReader(csv, { isWanted, separator: '/' }, faults);
  const { fields, unnamed } = columns;
  const { delimiter } = csv;
  function normalized(rows: Row[]): Row[] {
    // Between commas, nearly every file has plain numbers, which this finds out quickly.
    if (delimiter !== ',' || rows.some(({ cells }) => cells.some((cell) => Number.isNaN(Number(cell)))))
      normalizeDecimals({ fields, rows, delimiter }, (_, __, ofFile) => ofFile ?? '.', new ReadWarnings());
    return rows;
  }
  function* rows(): Generator<Row> {
    let batch: Row[] = [];
    for (const row of columns.rows()) {
      if (batch.push({ cells: row.cells, line: row.line + linesBefore }) * fields.length < BATCH_CELLS)
        continue;
      yield* normalized(batch);
      batch = [];
    }
    yield* normalized(batch);
  }
  return { fields, unnamed, delimiter, rows: rows() };
}
