/**
 * Rows on disk. A table's columns are known only when every file has been read, so rows wait here, in a form that can
 * be laid out without decoding it:
 *
 *   file    frames, each its length in four bytes and then whole blocks
 *   block   its workload's number in digits, a record of what its rows share, a record for each row, and a line feed
 *   record  cells, and two NULs
 *   cell    NUL, its column's number in two bytes of 1 to 127, and its text in UTF-8
 */
import fs from 'node:fs';
import { refusal } from '../../system/errors.ts';
import { readAt } from '../../system/files.ts';
import { formatInteger } from '../../system/units.ts';
import type { Cells } from '../reading/cells.ts';
import { LIMITS, pastLimit } from '../reading/limits.ts';

const FRAME_CHARACTERS = 1 << 16;
const BASE = 127;

export const columnAt = (frame: Buffer, at: number): number => (frame[at] - 1) * BASE + frame[at + 1] - 1;

export interface Contents {
  columns: string[];
  /** With the numbers of the columns that its rows use. */
  workloads: { name: string; rows: number; columns: number[] }[];
}

export type Harvest = Contents & { file: string };

interface Workload {
  number: number;
  rows: number;
  /** How the cells of each column that it uses begin. */
  leads: Map<string, string>;
}

const tooWide = () =>
  pastLimit(
    `With it, the table would have more than ${formatInteger(LIMITS.tableColumns)} columns.`,
    'Put it into a table of its own.',
  );

export class HarvestWriter {
  private readonly file: string;
  private readonly descriptor: number;
  private readonly columns = new Map<string, number>();
  private readonly workloads = new Map<string, Workload>();
  private buffered = '';

  constructor(file: string) {
    this.file = file;
    this.descriptor = fs.openSync(file, 'wx');
  }

  checkRoom(names: Set<string>): void {
    let count = this.columns.size;
    for (const name of names) if (!this.columns.has(name)) count++;
    if (count > LIMITS.tableColumns) throw tooWide();
  }

  add(shared: Cells, rows: Cells[]): void {
    const name = shared.get('workload') as string;
    let workload = this.workloads.get(name);
    if (!workload)
      this.workloads.set(name, (workload = { number: this.workloads.size, rows: 0, leads: new Map() }));
    let block = `${workload.number}${this.record(shared, workload)}`;
    for (const row of rows) block += this.record(row, workload);
    workload.rows += rows.length;
    if ((this.buffered += block + '\n').length > FRAME_CHARACTERS) this.flush();
  }

  finish(durably: boolean): Harvest {
    this.flush();
    if (durably) fs.fsyncSync(this.descriptor);
    fs.closeSync(this.descriptor);
    const workloads = [...this.workloads].map(([name, { rows, leads }]) => ({
      name,
      rows,
      columns: [...leads.keys()].map((column) => this.columns.get(column) as number),
    }));
    return { file: this.file, columns: [...this.columns.keys()], workloads };
  }

  private record(cells: Cells, workload: Workload): string {
    let text = '';
    cells.forEach((value, name) => {
      const lead = workload.leads.get(name) ?? this.newLead(name, workload);
      text += lead + (value.includes('\0') ? value.replaceAll('\0', ' ') : value);
    });
    return text + '\0\0';
  }

  private newLead(name: string, { leads }: Workload): string {
    const number = this.columns.get(name) ?? this.columns.size;
    if (number >= BASE * BASE) throw tooWide();
    const lead = String.fromCharCode(0, 1 + Math.floor(number / BASE), 1 + (number % BASE));
    this.columns.set(name, number);
    leads.set(name, lead);
    return lead;
  }

  private flush(): void {
    const frame = Buffer.from(`....${this.buffered}`);
    frame.writeUInt32LE(frame.length - 4);
    fs.writeFileSync(this.descriptor, frame);
    this.buffered = '';
  }
}

export function* framesOf({ file }: Harvest): Generator<Buffer> {
  const descriptor = fs.openSync(file, 'r');
  try {
    const { size } = fs.fstatSync(descriptor);
    for (let position = 0; position < size;) {
      const length = position + 4 > size ? Infinity : readAt(descriptor, position, 4).readUInt32LE();
      if ((position += 4 + length) > size)
        throw refusal(
          'damaged-file',
          `${file} is cut off.`,
          'Update the table, which reads its sources again.',
        );
      yield readAt(descriptor, position - length, length);
    }
  } finally {
    fs.closeSync(descriptor);
  }
}
