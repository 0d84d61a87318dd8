/** Builds a table's DuckDB database, in which `results` has the rows and `files` has the report on each file. */
import type { DuckDBConnection } from '@duckdb/node-api';
import { remove } from '../../system/files.ts';
import { wordFor } from '../../system/wording.ts';
import { columnsOf, distinctNames, LEADING_COLUMNS, TypeInference } from './columns.ts';
import { appendAsCsv, quoted, type Spool } from './spool.ts';
import type { Column, FileReport } from './tables.ts';

/** These put a user's text into SQL as a name, and as a string. */
export const sqlName = (name: string): string => `"${name.replaceAll('"', '""')}"`;
export const sqlText = (text: string): string => `'${text.replaceAll("'", "''").replaceAll('\0', '')}'`;

/** DuckDB would otherwise fetch an extension from the network when a query names one. */
export const OFFLINE = { autoinstall_known_extensions: 'false', autoload_known_extensions: 'false' };

function resultsStatement(csv: string, columns: Column[]): string {
  // DuckDB hands the cast of a bare column to its CSV reader, which then fails on "N/A". The trim prevents that.
  const cells = columns.map(
    ({ name, type }, at) =>
      `${type === 'VARCHAR' ? `c${at}` : `TRY_CAST(trim(c${at}) AS ${type})`} AS ${sqlName(name)}`,
  );
  const declared = columns.map((_, at) => `c${at}: 'VARCHAR'`);
  const layout = `auto_detect = false, header = false, quote = '"', escape = '"', max_line_size = 16000000, buffer_size = 32000000`;
  // Its argument is a pattern, in which brackets take these characters as they are.
  const exactly = csv.replace(/[[*?]/g, '[$&]');
  return `CREATE TABLE results AS SELECT ${cells.join()} FROM read_csv(${sqlText(exactly)}, columns = {${declared.join()}}, ${layout})`;
}

/** The terminal and the window both show these rows, so they name a setting in words that suit either. */
const inPlainWords = (text: string) => wordFor('window', text, (key) => `the option "${key}"`) || null;

async function addFiles(connection: DuckDBConnection, files: FileReport[]): Promise<void> {
  await connection.run(
    'CREATE TABLE files (source_file TEXT, path TEXT, format TEXT, "rows" BIGINT, problem TEXT, line BIGINT, notes TEXT)',
  );
  const appender = await connection.createAppender('files');
  for (const { path, file, format, rows, problem, line, notes } of files) {
    for (const cell of [
      path,
      file,
      format,
      rows,
      inPlainWords(problem ?? ''),
      line,
      inPlainWords(notes.join(' ')),
    ])
      if (cell === null) appender.appendNull();
      else appender.appendVarchar(String(cell));
    appender.endRow();
  }
  appender.closeSync();
}

export async function buildDatabase(file: string, spools: Spool[], files: FileReport[]): Promise<Column[]> {
  const used = columnsOf(spools);
  const names = used.length > 0 ? used : LEADING_COLUMNS;
  const types = new Map(names.map((name) => [name, new TypeInference(name)]));
  const csv = `${file}-rows.csv`;
  appendAsCsv(spools, [{ file: csv, workload: null, columns: names }], {
    seesAll: true,
    encode: (text, column) => (types.get(column)?.add(text), quoted(text)),
  });
  const distinct = distinctNames(names);
  const columns = [...types.values()].map(({ type }, at) => ({ name: distinct[at], type }));
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const instance = await DuckDBInstance.create(file, {
    ...OFFLINE,
    // Each thread holds rows of its own, so more of them would need more memory.
    threads: '2',
    memory_limit: `${250 + 2 * columns.length}MB`,
  });
  const connection = await instance.connect();
  try {
    await connection.run(resultsStatement(csv, columns));
    await addFiles(connection, files);
    await connection.run('CHECKPOINT');
  } finally {
    connection.closeSync();
    instance.closeSync();
    remove(csv);
  }
  return columns;
}
