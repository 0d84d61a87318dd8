/** Opens a table's database so that a query can change nothing, and reach no file and no network. */
import {
  DuckDBInstance,
  type DuckDBConnection,
  type DuckDBResultReader,
  type DuckDBValue,
} from '@duckdb/node-api';
import { AnnealError, cancellation, refusal } from '../../system/errors.ts';
import { usableMemory } from '../../system/processes.ts';
import { OFFLINE, sqlText } from '../store/database.ts';
import { databaseFile, requireTable, type TableRecord } from '../store/tables.ts';
import type { Cell, Rows } from './requests.ts';

const TIMEOUT_MS = 60_000;

/** `writable` is the one file that an export may write. */
async function openLocked(file: string, writable?: string): Promise<DuckDBInstance> {
  const memory_limit = `${Math.round(usableMemory() / 4e6)}MB`;
  const options = { ...OFFLINE, access_mode: 'READ_ONLY', memory_limit, temp_directory: '' };
  const instance = await DuckDBInstance.create(file, options).catch((error: Error) => {
    const message = `The table's database cannot be opened: ${error.message}`;
    throw refusal('damaged-file', message, 'Update the table, which builds it again.');
  });
  const connection = await instance.connect();
  if (writable) await connection.run(`SET allowed_paths = [${sqlText(writable)}]`);
  await connection.run('SET enable_external_access = false; SET lock_configuration = true');
  connection.closeSync();
  return instance;
}

function cellOf(value: DuckDBValue): Cell {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  return typeof value === 'object' && value !== null ? String(value) : value;
}

export function rowsOf(result: DuckDBResultReader): Rows {
  const types = result.columnTypes();
  return {
    columns: result.columnNames().map((name, at) => ({
      name,
      isNumeric: /^(\w*INT(EGER)?|DOUBLE|FLOAT|DECIMAL.*)$/.test(String(types[at])),
    })),
    rows: result.getRows().map((row) => row.map(cellOf)),
  };
}

export interface Session {
  record: TableRecord;
  connection: DuckDBConnection;
  query: (sql: string) => Promise<Rows>;
}

/** The database that was used last stays open. */
let open: { file: string; instance: Promise<DuckDBInstance> } | undefined;

function openShared(file: string): Promise<DuckDBInstance> {
  if (open?.file !== file) {
    // Its connections keep it alive for as long as they run.
    open?.instance.then((instance) => instance.closeSync()).catch(() => {});
    open = { file, instance: openLocked(file) };
    open.instance.catch(() => (open = undefined));
  }
  return open.instance;
}

export async function withTable<Result>(
  table: string,
  signal: AbortSignal,
  work: (session: Session) => Promise<Result>,
  writable?: string,
): Promise<Result> {
  const record = requireTable(table);
  const file = databaseFile(record.name, record.database);
  const instance = await (writable ? openLocked(file, writable) : openShared(file)).catch(
    (error: unknown) => {
      if (requireTable(table).database === record.database) throw error;
    },
  );
  // An ingest has replaced the database since the record was read.
  if (!instance) return withTable(table, signal, work, writable);
  const connection = await instance.connect();
  const began = performance.now();
  const isLate = () => !writable && performance.now() - began > TIMEOUT_MS;
  // An interrupt reaches only the statement that is running, so it is repeated.
  const watch = setInterval(() => (signal.aborted || isLate()) && connection.interrupt(), 20);
  const query = async (sql: string) => rowsOf(await connection.runAndReadAll(sql));
  try {
    return await work({ record, connection, query });
  } catch (error) {
    if (signal.aborted) throw cancellation();
    if (isLate())
      throw refusal('too-slow', `The query took more than ${TIMEOUT_MS / 1000} s.`, 'Narrow it down.');
    if (error instanceof AnnealError) throw error;
    const { message } = error as Error;
    // DuckDB's errors have no code, only their text.
    if (/Permission Error|disabled by configuration|extension/i.test(message))
      throw refusal(
        'not-allowed',
        'A query can reach no file, no network and no extension.',
        'Select from `results` or `files`.',
      );
    throw refusal(
      'bad-query',
      message.replace(/^Failed to \w+ \w+: /, ''),
      'The tables are `results` and `files`, and the dialect is DuckDB’s.',
    );
  } finally {
    clearInterval(watch);
    connection.closeSync();
    if (writable) instance.closeSync();
  }
}
