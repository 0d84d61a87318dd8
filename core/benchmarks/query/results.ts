/** Answers for the grid, the summaries and the SQL box, and their exports. */
import { StatementType } from '@duckdb/node-api';
import { decodeFile, detectEncoding, isBinary } from '../../formats/encoding.ts';
import { FORMULA } from '../../formats/tables/csv-export.ts';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { withoutSecrets } from '../reading/secrets.ts';
import { sqlName, sqlText } from '../store/database.ts';
import type { ExportFormat, Rows, RowsQuery, Selection } from './requests.ts';
import { rowsOf, type Session } from './session.ts';
import { selectList, orderClause, fromClause } from './statements.ts';

/** Of a summary or a query on screen. An export has them all. */
const MOST_SHOWN = 10_000;
const MOST_CHOICES = 200;
const EXCERPT = 20_000;

export interface Page extends Rows {
  first: number;
  total: number;
  /** The `source_file` of each row. */
  sources: string[];
}

/** Only the rows' numbers are sorted, which is far quicker than sorting the rows. */
export async function readPage(
  { record, query }: Session,
  asked: RowsQuery,
  first: number,
  count: number,
): Promise<Page> {
  const from = fromClause(asked, record);
  const [[total]] = (await query(`SELECT count(*) ${from}`)).rows;
  const ids = (
    await query(`SELECT rowid ${from} ${orderClause(asked)} LIMIT ${count} OFFSET ${first}`)
  ).rows.flat();
  const { columns, rows } = await query(
    `SELECT rowid, source_file, ${selectList(asked)} FROM ${asked.from} WHERE rowid IN (${ids.join() || -1})`,
  );
  const byId = new Map(rows.map((row) => [row[0], row]));
  const inOrder = ids.map((id) => byId.get(id) ?? []);
  return {
    first,
    total: total as number,
    columns: columns.slice(2),
    rows: inOrder.map((row) => row.slice(2)),
    sources: inOrder.map((row) => row[1] as string),
  };
}

/** Those that have a value in at least one of the rows. */
export async function filledColumns({ record, query }: Session, selection: Selection): Promise<string[]> {
  const { columns, rows } = await query(`SELECT count(COLUMNS(*)) ${fromClause(selection, record)}`);
  return columns.flatMap(({ name }, at) => (rows[0][at] ? name : []));
}

/** A column's commonest values. */
export async function commonValues(
  { record, query }: Session,
  selection: Selection,
  column: string,
): Promise<string[]> {
  const name = sqlName(column);
  const sql = `SELECT ${name}::VARCHAR ${fromClause(selection, record)} AND ${name} IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1`;
  return (await query(`${sql} LIMIT ${MOST_CHOICES}`)).rows.flat() as string[];
}

export async function queryForDisplay(
  { connection }: Session,
  sql: string,
): Promise<Rows & { isCut: boolean }> {
  const { columns, rows } = rowsOf(await connection.streamAndReadUntil(sql, MOST_SHOWN + 1));
  return { columns, rows: rows.slice(0, MOST_SHOWN), isCut: rows.length > MOST_SHOWN };
}

/** The user's SQL, if it is one statement that only reads. */
export async function requireSelect({ connection }: Session, sql: string): Promise<string> {
  const notOne = refusal(
    'bad-query',
    'A query is one SELECT statement.',
    'Try: SELECT * FROM results LIMIT 10',
  );
  if (!/[^\s;]/.test(sql)) throw notOne;
  const statements = await connection.extractStatements(sql);
  if (statements.count !== 1 || (await statements.prepare(0)).statementType !== StatementType.SELECT)
    throw notOne;
  return sql;
}

export async function exportQuery(
  { connection }: Session,
  sql: string,
  format: ExportFormat,
  file: string,
): Promise<number> {
  await connection.run(`CREATE TEMPORARY VIEW exported AS ${sql}`);
  const layout = await connection.runAndReadAll('FROM exported LIMIT 0');
  const cells = layout.columnNames().map((column, at) => {
    const [name, type] = [sqlName(column), String(layout.columnType(at))];
    // JSON has no NaN and no infinity.
    if (format === 'json' && /DOUBLE|FLOAT/.test(type))
      return `CASE WHEN isfinite(${name}) THEN ${name} END AS ${name}`;
    if (format !== 'csv') return name;
    const runs = `regexp_matches(${name}, ${sqlText(FORMULA.source)}) AND TRY_CAST(${name} AS DOUBLE) IS NULL`;
    const cell = type === 'VARCHAR' ? `CASE WHEN ${runs} THEN '''' || ${name} ELSE ${name} END` : name;
    return `${cell} AS ${sqlName(FORMULA.test(column) ? `'${column}` : column)}`;
  });
  const options = `FORMAT ${format}, USE_TMP_FILE false${format === 'json' ? ', ARRAY true' : ''}`;
  const done = await connection.runAndReadAll(
    `COPY (SELECT ${cells.join()} FROM exported) TO ${sqlText(file)} (${options})`,
  );
  return Number(done.getRows()[0][0]);
}

export async function sourceFileDetails({ query }: Session, label: string) {
  const [row] = (
    await query(`SELECT path, format, problem, notes FROM files WHERE source_file = ${sqlText(label)}`)
  ).rows;
  if (!row)
    throw refusal('no-such-path', `The table has no file ${label} any more.`, 'Open the table again.');
  const [path, format, ...remarks] = row as [string, string | null, ...(string | null)[]];
  let text: string | null = null;
  if (statIfPresent(path)?.isFile() && !isBinary(path))
    [text] = decodeFile(path, detectEncoding(path, 'windows-1252', EXCERPT).encoding);
  return {
    path,
    format,
    remarks: remarks.filter((remark) => remark !== null),
    text: text && withoutSecrets(text.slice(0, EXCERPT)),
  };
}
