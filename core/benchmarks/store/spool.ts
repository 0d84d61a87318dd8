/**
 * The spool: a file that holds rows until every source has been read, since only then are a table's columns known. A
 * stored table keeps its spools, and they are the only copy of the rows of a source that has gone.
 *
 * The format is Anneal's own because CSV can be copied out of it byte by byte, without decoding a cell. JSON Lines,
 * Parquet and DuckDB's appender are all slower (see docs/measurements.md).
 *
 *   file    frames, each its length in four bytes and then whole blocks
 *   block   its workload's number in digits, a record of what its rows share, a record for each row, and a line feed
 *   record  cells, and two NULs
 *   cell    NUL, its column's number in two bytes of 1 to 127, and its text in UTF-8
 */
import fs from 'node:fs';
import { FORMULA } from '../../formats/tables/csv-export.ts';
import { refusal } from '../../system/errors.ts';
import { readSlice } from '../../system/files.ts';
import { formatInteger } from '../../system/units.ts';
import type { Cells } from '../reading/cells.ts';
import { LIMITS, limitExceeded } from '../reading/limits.ts';

const FRAME_CHARACTERS = 1 << 16;
const BASE = 127;

export interface SpoolIndex {
  columns: string[];
  /** Each with the numbers of the columns that its rows use. */
  workloads: { name: string; rows: number; columns: number[] }[];
}

export type Spool = SpoolIndex & { file: string };

const tooWide = () =>
  limitExceeded(
    `With it, the table would have more than ${formatInteger(LIMITS.tableColumns)} columns.`,
    'Put it into a table of its own.',
  );

export class SpoolWriter {
  private readonly file: string;
  private readonly descriptor: number;
  private readonly columns = new Map<string, number>();
  /** `prefixes` has the three bytes that begin a cell, for each column that the workload uses. */
  private readonly workloads = new Map<string, { id: number; rows: number; prefixes: Map<string, string> }>();
  private buffered = '';
  /** Whether `checkRoom` has refused. */
  isFull = false;

  constructor(file: string) {
    this.file = file;
    this.descriptor = fs.openSync(file, 'wx');
  }

  checkRoom(names: Set<string>): void {
    let count = this.columns.size;
    for (const name of names) if (!this.columns.has(name)) count++;
    if (count <= LIMITS.tableColumns) return;
    this.isFull = true;
    throw tooWide();
  }

  add(shared: Cells, rows: Cells[]): void {
    const name = shared.get('workload') as string;
    let workload = this.workloads.get(name);
    if (!workload)
      this.workloads.set(name, (workload = { id: this.workloads.size, rows: 0, prefixes: new Map() }));
    let block = `${workload.id}${this.record(shared, workload.prefixes)}`;
    for (const row of rows) block += this.record(row, workload.prefixes);
    workload.rows += rows.length;
    if ((this.buffered += block + '\n').length > FRAME_CHARACTERS) this.flush();
  }

  finish(durably: boolean): Spool {
    this.flush();
    if (durably) fs.fsyncSync(this.descriptor);
    fs.closeSync(this.descriptor);
    const workloads = [...this.workloads].map(([name, { rows, prefixes }]) => ({
      name,
      rows,
      columns: [...prefixes.keys()].map((column) => this.columns.get(column) as number),
    }));
    return { file: this.file, columns: [...this.columns.keys()], workloads };
  }

  private record(cells: Cells, prefixes: Map<string, string>): string {
    let text = '';
    cells.forEach((value, name) => {
      const prefix = prefixes.get(name) ?? this.addPrefix(name, prefixes);
      text += prefix + (value.includes('\0') ? value.replaceAll('\0', ' ') : value);
    });
    return text + '\0\0';
  }

  private addPrefix(name: string, prefixes: Map<string, string>): string {
    const number = this.columns.get(name) ?? this.columns.size;
    if (number >= BASE * BASE) throw tooWide();
    const prefix = String.fromCharCode(0, 1 + Math.floor(number / BASE), 1 + (number % BASE));
    this.columns.set(name, number);
    prefixes.set(name, prefix);
    return prefix;
  }

  private flush(): void {
    const frame = Buffer.from(`....${this.buffered}`);
    frame.writeUInt32LE(frame.length - 4);
    fs.writeFileSync(this.descriptor, frame);
    this.buffered = '';
  }
}

/** The number of the column of the cell that starts at `at`. */
export const columnAt = (frame: Buffer, at: number): number => (frame[at + 1] - 1) * BASE + frame[at + 2] - 1;

export function* framesOf(file: string): Generator<Buffer> {
  const { size } = fs.statSync(file);
  for (let position = 0; position < size;) {
    const length = position + 4 > size ? Infinity : readSlice(file, position, 4).readUInt32LE();
    if ((position += 4 + length) > size)
      throw refusal(
        'damaged-file',
        `${file} is cut off.`,
        'Update the table, which reads its sources again.',
      );
    yield readSlice(file, position - length, length);
  }
}

const NEEDS_QUOTES = /[",\n\r]/;
const [LINE_FEED, RETURN, COMMA] = Buffer.from('\n\r,');

export const quoted = (text: string): string =>
  NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;

/** By byte: whether a cell that holds it must be quoted, and whether one that starts with it may be a formula. */
const [QUOTES, FORMULAS] = [NEEDS_QUOTES, FORMULA].map((pattern) =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(pattern.test(String.fromCharCode(byte)))),
);

interface CellEncoder {
  /** The cell as it is written in CSV. */
  encode: (text: string, column: string) => string;
  /** Otherwise `encode` gets only the cells that need quotes or may be formulas. */
  seesAll?: boolean;
}

/** Where in a frame the bytes of one row's cells lie, by column number. One more column is always empty. */
class Row {
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  /** The cells that the encoder has changed. A start below 0 points here. */
  encoded: Buffer[] = [];
  bytes = 0;

  constructor(columns: number) {
    [this.starts, this.ends] = [new Int32Array(columns + 1), new Int32Array(columns + 1)];
  }

  /** Becomes `base` with the cells of the record at `at`. Returns that record's end. */
  read(base: Row, frame: Buffer, at: number, columns: string[], { encode, seesAll }: CellEncoder): number {
    this.starts.set(base.starts);
    this.ends.set(base.ends);
    this.encoded = base.encoded.slice();
    this.bytes = base.bytes;
    while (frame[at + 1]) {
      const [column, start] = [columnAt(frame, at), at + 3];
      let isSpecial = FORMULAS[frame[start]];
      for (at = start; frame[at]; at++) isSpecial |= QUOTES[frame[at]];
      this.starts[column] = start;
      this.ends[column] = at;
      this.bytes += at - start;
      if (!isSpecial && !seesAll) continue;
      const text = frame.toString('utf8', start, at);
      const cell = encode(text, columns[column]);
      if (cell === text) continue;
      const bytes = Buffer.from(cell);
      this.starts[column] = -this.encoded.push(bytes);
      this.bytes += bytes.length;
    }
    return at + 2;
  }
}

class CsvWriter {
  private readonly descriptor: number;
  private buffer = Buffer.allocUnsafe(1 << 18);
  private filled = 0;

  constructor(file: string) {
    this.descriptor = fs.openSync(file, 'a');
  }

  /** `order` has the numbers of the columns to write. */
  write({ starts, ends, encoded, bytes }: Row, frame: Buffer, order: Int32Array): void {
    const needed = bytes + order.length + 2;
    if (this.filled + needed > this.buffer.length) this.flush();
    if (needed > this.buffer.length) this.buffer = Buffer.allocUnsafe(needed);
    const line = this.buffer;
    let end = this.filled;
    for (let place = 0; place < order.length; place++) {
      const start = starts[order[place]];
      if (start < 0) end += encoded[-start - 1].copy(line, end);
      else for (let at = start, last = ends[order[place]]; at < last; at++) line[end++] = frame[at];
      line[end++] = COMMA;
    }
    line[end - 1] = RETURN;
    line[end] = LINE_FEED;
    this.filled = end + 1;
  }

  close(): void {
    this.flush();
    fs.closeSync(this.descriptor);
  }

  private flush(): void {
    fs.writeFileSync(this.descriptor, this.buffer.subarray(0, this.filled));
    this.filled = 0;
  }
}

/** Appends rows to each of the CSV files: those of its workload, or all of them if that is null. */
export function appendAsCsv(
  spools: Spool[],
  outputs: { file: string; workload: string | null; columns: string[] }[],
  encoder: CellEncoder,
): void {
  const writers = outputs.map(({ file }) => new CsvWriter(file));
  for (const { file, columns, workloads } of spools) {
    const numbers = new Map(columns.map((column, number) => [column, number]));
    const targets = outputs.map((output, at) => ({
      workload: output.workload,
      writer: writers[at],
      order: Int32Array.from(output.columns, (column) => numbers.get(column) ?? columns.length),
    }));
    const targetsById = workloads.map(({ name }) =>
      targets.filter((each) => (each.workload ?? name) === name),
    );
    const [empty, shared, row] = [0, 1, 2].map(() => new Row(columns.length));
    for (const frame of framesOf(file))
      for (let at = 0; at < frame.length; at++) {
        const start = frame.indexOf(0, at);
        const wanted = targetsById[Number(frame.toString('latin1', at, start))];
        at = shared.read(empty, frame, start, columns, encoder);
        while (frame[at] === 0) {
          at = row.read(shared, frame, at, columns, encoder);
          for (const { writer, order } of wanted) writer.write(row, frame, order);
        }
      }
  }
  for (const writer of writers) writer.close();
}
