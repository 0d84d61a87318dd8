/** A table's columns: their order, their types and their names in SQL. */
import { isMissingValue, isIdentifierColumn } from '../../formats/numbers.ts';
import { isNumber } from '../reading/cell-values.ts';
import type { Spool } from './spool.ts';
import type { Column } from './tables.ts';

/** What was measured and where, its settings, and which repetition. The rest follow in the order of their names. */
export const LEADING_COLUMNS = [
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

/** The columns that the rows of this workload use, or those of all rows. */
export function columnsOf(spools: Spool[], workload: string | null = null): string[] {
  const used = new Set<string>();
  for (const { columns, workloads } of spools)
    for (const { name, columns: numbers } of workloads)
      if (name === (workload ?? name)) for (const number of numbers) used.add(columns[number]);
  return [...LEADING_COLUMNS.filter((name) => used.delete(name)), ...[...used].sort()];
}

/** Labels that may look like numbers, as a machine "01" or a model "7" do. */
const LABELS =
  /^(?:source_file|machine|workload|model|gpu_name|gpu_name_raw|engine|test_case|subdir|timestamp_utc)$/;

/** Finds the type that keeps all of a column's values exact. */
export class TypeInference {
  private hasText: boolean;
  private hasNumber = false;
  private hasFraction = false;
  private hasLongInteger = false;

  constructor(column: string) {
    this.hasText = isIdentifierColumn(column) || LABELS.test(column);
  }

  add(text: string): void {
    if (this.hasText) return;
    if (!isNumber(text)) return void (this.hasText = !isMissingValue(text));
    this.hasNumber = true;
    if (!/^[+-]?\d+$/.test(text)) this.hasFraction = true;
    else if (!Number.isSafeInteger(Number(text))) {
      this.hasLongInteger = true;
      this.hasText = BigInt.asIntN(64, BigInt(text)) !== BigInt(text);
    }
  }

  get type(): Column['type'] {
    if (this.hasText || !this.hasNumber || (this.hasFraction && this.hasLongInteger)) return 'VARCHAR';
    return this.hasFraction ? 'DOUBLE' : 'BIGINT';
  }
}

/** DuckDB ignores the case of names, and has a `rowid` of its own. */
export function distinctNames(names: string[]): string[] {
  const taken = new Set(['rowid']);
  const lowerCase = new Set(names.filter((name) => name === name.toLowerCase()));
  return names.map((wanted) => {
    let name = wanted;
    const isTaken = () =>
      taken.has(name.toLowerCase()) || (name !== wanted.toLowerCase() && lowerCase.has(name.toLowerCase()));
    for (let count = 2; isTaken(); count++) name = `${wanted}_${count}`;
    taken.add(name.toLowerCase());
    return name;
  });
}
