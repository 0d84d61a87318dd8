/** Lays the rows of harvests out in columns, as lines of CSV. */
import { FORMULA } from '../../formats/tables/csv-export.ts';
import { columnAt, framesOf, type Harvest } from '../collect/spool.ts';
import type { Sink } from './sink.ts';

/** What was measured and where, its settings, and which repetition. The rest follow in the order of their names. */
export const LEADING = [
  'source_file',
  'source_format',
  'machine',
  'workload',
  'model',
  'gpu_name',
  'gpu_count',
  'gpu_mem_total_mib',
  'nvidia_driver',
  'engine_version',
  'engine',
  'timestamp_utc',
  'tensor_parallel',
  'output_len',
  'slurm_job_id',
  'image_tag',
  'metric_family',
  'concurrency',
  'batch_size',
  'dim',
  'audio_seconds',
  'doc_pages',
  'n_ok',
  'n_reps',
  'rep_index',
  'is_aggregate',
];

/** Those that the rows of these workloads use, or of all. */
export function columnsOf(
  harvests: Harvest[],
  isWanted: (workload: string) => boolean = () => true,
): string[] {
  const used = new Set<string>();
  for (const { columns, workloads } of harvests)
    for (const workload of workloads)
      if (isWanted(workload.name)) for (const number of workload.columns) used.add(columns[number]);
  return [...LEADING.filter((name) => used.delete(name)), ...[...used].sort()];
}

const NEEDS_QUOTES = /[",\n\r]/;

export const quoted = (text: string): string =>
  NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;

const [LINE_FEED, RETURN, COMMA] = Buffer.from('\n\r,');

/** By byte: whether a cell that holds it may have to be quoted, and whether one that starts with it may be a formula. */
const [QUOTES, FORMULAS] = [NEEDS_QUOTES, FORMULA].map((pattern) =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(pattern.test(String.fromCharCode(byte)))),
);

/** How the text of a cell appears in a line. */
export interface Spelling {
  of: (text: string, column: string) => string;
  /** Otherwise it is asked only about cells that may need quotes, or be formulas. */
  seesAll?: boolean;
}

/** Where the bytes of one row's cells lie, by column number. The last column is always empty. */
class Row {
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  /** The cells that were respelled. A start below 0 points here. */
  respelled: Buffer[] = [];
  bytes = 0;

  constructor(columns: number) {
    [this.starts, this.ends] = [new Int32Array(columns + 1), new Int32Array(columns + 1)];
  }

  becomes({ starts, ends, respelled, bytes }: Row): this {
    this.starts.set(starts);
    this.ends.set(ends);
    this.respelled = respelled.slice();
    this.bytes = bytes;
    return this;
  }

  /** Adds the record at `at`, and returns its end. */
  read(frame: Buffer, at: number, columns: string[], spelling: Spelling): number {
    while (frame[at + 1]) {
      const [column, start] = [columnAt(frame, at + 1), at + 3];
      let isSpecial = FORMULAS[frame[start]];
      for (at = start; frame[at]; at++) isSpecial |= QUOTES[frame[at]];
      this.starts[column] = start;
      this.ends[column] = at;
      this.bytes += at - start;
      if (!isSpecial && !spelling.seesAll) continue;
      const text = frame.toString('utf8', start, at);
      const spelled = spelling.of(text, columns[column]);
      if (spelled === text) continue;
      const bytes = Buffer.from(spelled);
      this.starts[column] = -this.respelled.push(bytes);
      this.bytes += bytes.length;
    }
    return at + 2;
  }

  write(frame: Buffer, order: Int32Array, sink: Sink): void {
    const { starts, ends } = this;
    const line = sink.roomFor(this.bytes + order.length + 2);
    let end = sink.filled;
    for (let place = 0; place < order.length; place++) {
      const start = starts[order[place]];
      if (start < 0) end += this.respelled[-start - 1].copy(line, end);
      else for (let at = start, last = ends[order[place]]; at < last; at++) line[end++] = frame[at];
      line[end++] = COMMA;
    }
    line[end - 1] = RETURN;
    line[end] = LINE_FEED;
    sink.filled = end + 1;
  }
}

/** Gives each row to the sinks of its workload, each of which has its own columns. */
export function layOut(
  harvests: Harvest[],
  targetsOf: (workload: string) => { columns: string[]; sink: Sink }[],
  spelling: Spelling,
): void {
  for (const harvest of harvests) {
    const { columns } = harvest;
    const numbers = new Map(columns.map((column, number) => [column, number]));
    const orders = new Map<Sink, Int32Array>();
    const routes = harvest.workloads.map(({ name }) =>
      targetsOf(name).map(({ columns: wanted, sink }) => {
        if (!orders.has(sink))
          orders.set(
            sink,
            Int32Array.from(wanted, (column) => numbers.get(column) ?? columns.length),
          );
        return { sink, order: orders.get(sink) as Int32Array };
      }),
    );
    const [empty, shared, row] = [0, 1, 2].map(() => new Row(columns.length));
    for (const frame of framesOf(harvest))
      for (let at = 0; at < frame.length; at++) {
        const start = frame.indexOf(0, at);
        const route = routes[Number(frame.toString('latin1', at, start))];
        at = shared.becomes(empty).read(frame, start, columns, spelling);
        while (frame[at] === 0) {
          at = row.becomes(shared).read(frame, at, columns, spelling);
          for (const { sink, order } of route) row.write(frame, order, sink);
        }
      }
  }
}
