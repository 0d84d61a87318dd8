/** Lays the rows of harvests out in columns, as lines of CSV. */
import { blocksOf, type Harvest, type Packed } from './harvest.ts';

/** What was measured and where, its settings, and which repetition. The rest follow in the order of their names. */
export const LEADING = [
  ...[
    'source_file',
    'source_format',
    'machine',
    'workload',
    'model',
    'gpu_name',
    'gpu_count',
    'gpu_mem_total_mib',
  ],
  ...[
    'nvidia_driver',
    'engine_version',
    'engine',
    'timestamp_utc',
    'tensor_parallel',
    'output_len',
    'slurm_job_id',
  ],
  ...[
    'image_tag',
    'metric_family',
    'concurrency',
    'batch_size',
    'dim',
    'audio_seconds',
    'doc_pages',
    'n_ok',
    'n_reps',
  ],
  ...['rep_index', 'is_aggregate'],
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

export const quoted = (text: string): string =>
  /[",\n\r]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;

/** Where lines go, and which columns they have. */
export interface Sink {
  columns: string[];
  write: (lines: string) => void;
}

function fill(cells: string[], packed: Packed, places: number[]): string[] {
  for (let i = 0; i < packed.length; i += 2) cells[places[packed[i] as number]] = packed[i + 1] as string;
  return cells;
}

/** Gives each row to the sinks of its workload. `written` is how a cell of that column appears in a line. */
export function layOut(
  harvests: Harvest[],
  sinksOf: (workload: string) => Sink[],
  written: (text: string, column: string) => string,
): void {
  for (const harvest of harvests) {
    const routes = harvest.workloads.map(({ name }) =>
      sinksOf(name).map(({ columns, write }) => {
        const order = new Map(columns.map((column, place) => [column, place]));
        return {
          write,
          blank: columns.map(() => ''),
          places: harvest.columns.map((column) => order.get(column) ?? -1),
        };
      }),
    );
    for (const [workload, shared, ...rows] of blocksOf(harvest)) {
      for (const packed of [shared, ...rows])
        for (let i = 0; i < packed.length; i += 2)
          packed[i + 1] = written(packed[i + 1] as string, harvest.columns[packed[i] as number]);
      for (const { write, blank, places } of routes[workload]) {
        const template = fill(blank.slice(), shared, places);
        let lines = '';
        for (const row of rows) lines += fill(template.slice(), row, places).join(',') + '\r\n';
        write(lines);
      }
    }
  }
}
