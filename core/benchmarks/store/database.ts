/** Builds a table's database: `results` has the rows, and `files` the report. A column's type follows from all of its cells. */
import { remove } from '../../system/files.ts';
import type { FileReport } from '../collect/gather.ts';
import type { Harvest } from '../collect/spool.ts';
import { isAbsent, isNumber, namesText } from '../reading/values.ts';
import { columnsOf, layOut, LEADING, quoted } from './layout.ts';
import type { Column } from './record.ts';
import { Sink } from './sink.ts';
import { OFFLINE, sqlName, sqlText } from './sql.ts';

/** Labels that may look like numbers, as a machine "01" or a model "7" do. */
const LABELS =
  /^(?:source_file|machine|workload|model|gpu_name|gpu_name_raw|engine|test_case|subdir|timestamp_utc)$/;

class TypeEvidence {
  private hasText: boolean;
  private hasNumber = false;
  private hasFraction = false;
  private hasLongInteger = false;

  constructor(column: string) {
    this.hasText = namesText(column) || LABELS.test(column);
  }

  add(text: string): void {
    if (this.hasText) return;
    if (!isNumber(text)) return void (this.hasText = !isAbsent(text));
    this.hasNumber = true;
    if (!/^[+-]?\d+$/.test(text)) this.hasFraction = true;
    else if (!Number.isSafeInteger(Number(text))) {
      this.hasLongInteger = true;
      this.hasText = BigInt.asIntN(64, BigInt(text)) !== BigInt(text);
    }
  }

  /** Text wherever a number would not be exact. */
  get type(): Column['type'] {
    if (this.hasText || !this.hasNumber || (this.hasFraction && this.hasLongInteger)) return 'VARCHAR';
    return this.hasFraction ? 'DOUBLE' : 'BIGINT';
  }
}

/** DuckDB ignores the case of names, and has a `rowid` of its own. */
function distinctNames(names: string[]): string[] {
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

function loading(table: string, csv: string, columns: Column[]): string {
  // DuckDB hands the cast of a bare column to its CSV reader, which then fails on "N/A". The trim prevents that.
  const cells = columns.map(
    ({ name, type }, at) =>
      `${type === 'VARCHAR' ? `c${at}` : `TRY_CAST(trim(c${at}) AS ${type})`} AS ${sqlName(name)}`,
  );
  const declared = columns.map((_, at) => `c${at}: 'VARCHAR'`);
  const layout = `auto_detect = false, header = false, quote = '"', escape = '"', max_line_size = 16000000, buffer_size = 32000000`;
  // Its argument is a pattern, in which brackets take these characters as they are.
  const exactly = csv.replace(/[[*?]/g, '[$&]');
  return `CREATE TABLE ${table} AS SELECT ${cells.join()} FROM read_csv(${sqlText(exactly)}, columns = {${declared.join()}}, ${layout})`;
}

const FILE_COLUMNS: Column[] = ['source_file', 'path', 'format', 'rows', 'problem', 'line', 'notes'].map(
  (name) => ({
    name,
    type: name === 'rows' || name === 'line' ? 'BIGINT' : 'VARCHAR',
  }),
);

export async function buildDatabase(
  file: string,
  harvests: Harvest[],
  files: FileReport[],
): Promise<Column[]> {
  const used = columnsOf(harvests);
  const names = used.length > 0 ? used : LEADING;
  const evidence = new Map(names.map((name) => [name, new TypeEvidence(name)]));
  const [rowsCsv, filesCsv] = [`${file}-rows.csv`, `${file}-files.csv`];
  const [rows, report] = [new Sink(rowsCsv), new Sink(filesCsv)];
  layOut(harvests, () => [{ columns: names, sink: rows }], {
    seesAll: true,
    of: (text, column) => (evidence.get(column)?.add(text), quoted(text)),
  });
  for (const each of files) {
    const cells = [
      each.path,
      each.file,
      each.format,
      each.rows,
      each.problem,
      each.line,
      each.notes.join(' '),
    ];
    report.writeLine(cells.map((cell) => quoted(String(cell ?? ''))));
  }
  for (const sink of [rows, report]) sink.close();

  const columns = distinctNames(names).map((name, at) => ({
    name,
    type: (evidence.get(names[at]) as TypeEvidence).type,
  }));
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const instance = await DuckDBInstance.create(file, {
    ...OFFLINE,
    // Each thread holds rows of its own, so more of them would need more memory.
    threads: '2',
    memory_limit: `${250 + 2 * columns.length}MB`,
  });
  const connection = await instance.connect();
  try {
    await connection.run(
      `${loading('results', rowsCsv, columns)}; ${loading('files', filesCsv, FILE_COLUMNS)}; CHECKPOINT`,
    );
  } finally {
    connection.closeSync();
    instance.closeSync();
    [rowsCsv, filesCsv].forEach(remove);
  }
  return columns;
}
