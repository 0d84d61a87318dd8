/**
 * The rows that one source gave, on disk. A table's columns are known only when every file has been read, so rows wait
 * here: a line of JSON for each block of rows that share their labels, with columns by number.
 */
import fs from 'node:fs';
import { decodeFile } from '../formats/encoding.ts';
import { formatInteger } from '../system/units.ts';
import type { Cells } from './cells.ts';
import { LIMITS, pastLimit } from './limits.ts';

const BUFFERED_CHARACTERS = 1 << 20;

/** A column's number, and then its text, for each cell. */
export type Packed = (number | string)[];
export type Block = [workload: number, shared: Packed, ...rows: Packed[]];

export interface Contents {
  columns: string[];
  /** With the numbers of the columns that its rows use. */
  workloads: { name: string; rows: number; columns: number[] }[];
}

export type Harvest = Contents & { file: string };

export class HarvestWriter {
  private readonly file: string;
  private readonly descriptor: number;
  private readonly columns = new Map<string, number>();
  private readonly workloads = new Map<string, { number: number; rows: number; uses: boolean[] }>();
  private buffered = '';

  constructor(file: string) {
    this.file = file;
    this.descriptor = fs.openSync(file, 'wx');
  }

  checkRoom(names: Set<string>): void {
    let count = this.columns.size;
    for (const name of names) if (!this.columns.has(name)) count++;
    if (count > LIMITS.tableColumns)
      throw pastLimit(
        `With it, the table would have more than ${formatInteger(LIMITS.tableColumns)} columns.`,
        'Put it into a table of its own.',
      );
  }

  add(shared: Cells, rows: Cells[]): void {
    const name = shared.get('workload') as string;
    const workload = this.workloads.get(name) ?? { number: this.workloads.size, rows: 0, uses: [] };
    this.workloads.set(name, workload);
    workload.rows += rows.length;
    const block: Block = [workload.number, this.pack(shared, workload.uses)];
    for (const row of rows) block.push(this.pack(row, workload.uses));
    if ((this.buffered += JSON.stringify(block) + '\n').length > BUFFERED_CHARACTERS) this.flush();
  }

  finish(durably: boolean): Harvest {
    this.flush();
    if (durably) fs.fsyncSync(this.descriptor);
    fs.closeSync(this.descriptor);
    const workloads = [...this.workloads].map(([name, { rows, uses }]) => ({
      name,
      rows,
      columns: Object.keys(uses).map(Number),
    }));
    return { file: this.file, columns: [...this.columns.keys()], workloads };
  }

  private pack(cells: Cells, uses: boolean[]): Packed {
    const packed: Packed = [];
    cells.forEach((value, name) => {
      let number = this.columns.get(name);
      if (number === undefined) this.columns.set(name, (number = this.columns.size));
      uses[number] = true;
      packed.push(number, value);
    });
    return packed;
  }

  private flush(): void {
    fs.writeFileSync(this.descriptor, this.buffered);
    this.buffered = '';
  }
}

export function* blocksOf({ file }: Harvest): Generator<Block> {
  let rest = '';
  for (const piece of decodeFile(file, 'utf-8')) {
    const lines = piece.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    for (const line of lines) yield JSON.parse(line) as Block;
  }
}
