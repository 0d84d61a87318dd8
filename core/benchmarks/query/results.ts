/** Runs the queries behind the grid, the summaries and the SQL tab, and exports their results. */
import { StatementType } from '@duckdb/node-api';
import { decodeFile, detectEncoding, isBinary } from '../../formats/encoding.ts';
import { FORMULA } from '../../formats/tables/csv-export.ts';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { withoutSecrets } from '../reading/secrets.ts';
import { sqlName, sqlText } from '../store/database.ts';
import type { ExportQuery, PageQuery, Selection, SummaryQuery } from './requests.ts';
import { rowsOf, type Session } from './session.ts';
import { fromClause, orderClause, selectList, summaryStatement } from './statements.ts';

/** The most rows of a summary or a query that are shown. An export has them all. */
const MOST_SHOWN = 10_000;
const MOST_VALUES = 200;
const EXCERPT_LENGTH = 20_000;

/** Only the rows' ids are sorted, which is far quicker than sorting the rows. */
export async function readPage({ record, query }: Session, page: PageQuery) {
  const { first, count } = page;
  const from = fromClause(page, record);
  const [[total]] = (await query(`SELECT count(*) ${from}`)).rows;
  const sorted = await query(`SELECT rowid ${from} ${orderClause(page)} LIMIT ${count} OFFSET ${first}`);
  const ids = sorted.rows.flat();
  const { columns, rows } = await query(
    `SELECT rowid, source_file, ${selectList(page)} FROM ${page.from} WHERE rowid IN (${ids.join() || -1})`,
  );
  const byId = new Map(rows.map((row) => [row[0], row]));
  const inOrder = ids.map((id) => byId.get(id) ?? []);
  return {
    first,
    total: total as number,
    columns: columns.slice(2),
    rows: inOrder.map((row) => row.slice(2)),
    /** The `source_file` of each row. */
    sources: inOrder.map((row) => row[1] as string),
  };
}

/** The columns that have a value in at least one of the selected rows. */
export async function filledColumns({ record, query }: Session, selection: Selection): Promise<string[]> {
  const { columns, rows } = await query(`SELECT count(COLUMNS(*)) ${fromClause(selection, record)}`);
  return columns.flatMap(({ name }, at) => (rows[0][at] ? name : []));
}

export async function commonValues({ record, query }: Session, selection: Selection & { column: string }) {
  const name = sqlName(selection.column);
  const { rows } = await query(`
    SELECT ${name}::VARCHAR ${fromClause(selection, record)} AND ${name} IS NOT NULL
    GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT ${MOST_VALUES}`);
  return rows.flat() as string[];
}

/** A user's own SQL must be one statement that only reads. */
async function statementOf({ connection, record }: Session, what: ExportQuery['what']): Promise<string> {
  if ('metric' in what) return summaryStatement(what, record);
  if (!('sql' in what)) return `SELECT ${selectList(what)} ${fromClause(what, record)} ${orderClause(what)}`;
  const statements = /[^\s;]/.test(what.sql) ? await connection.extractStatements(what.sql) : null;
  if (statements?.count !== 1 || (await statements.prepare(0)).statementType !== StatementType.SELECT)
    throw refusal('bad-query', 'A query is one SELECT statement.', 'Try: SELECT * FROM results LIMIT 10');
  return what.sql;
}

export async function firstRows(session: Session, what: SummaryQuery | { table: string; sql: string }) {
  const sql = await statementOf(session, what);
  const { columns, rows } = rowsOf(await session.connection.streamAndReadUntil(sql, MOST_SHOWN + 1));
  return { columns, rows: rows.slice(0, MOST_SHOWN), isCut: rows.length > MOST_SHOWN };
}

export async function exportRows(session: Session, { what, format, file }: ExportQuery & { file: string }) {
  const { connection } = session;
  await connection.run(`CREATE TEMPORARY VIEW exported AS ${await statementOf(session, what)}`);
  const layout = await connection.runAndReadAll('FROM exported LIMIT 0');
  const cells = layout.columnNames().map((column, at) => {
    const [name, type] = [sqlName(column), String(layout.columnType(at))];
    // JSON has no NaN and no infinity.
    if (format === 'json' && /DOUBLE|FLOAT/.test(type))
      return `CASE WHEN isfinite(${name}) THEN ${name} END AS ${name}`;
    if (format !== 'csv') return name;
    const isFormula = `regexp_matches(${name}, ${sqlText(FORMULA.source)}) AND TRY_CAST(${name} AS DOUBLE) IS NULL`;
    const cell = type === 'VARCHAR' ? `CASE WHEN ${isFormula} THEN '''' || ${name} ELSE ${name} END` : name;
    return `${cell} AS ${sqlName(FORMULA.test(column) ? `'${column}` : column)}`;
  });
  const options = `FORMAT ${format}, USE_TMP_FILE false${format === 'json' ? ', ARRAY true' : ''}`;
  const done = await connection.runAndReadAll(
    `COPY (SELECT ${cells.join()} FROM exported) TO ${sqlText(file)} (${options})`,
  );
  return { rows: Number(done.getRows()[0][0]) };
}

/** The report on one file, and the start of its text if the file is still there. */
export async function sourceFileDetails({ query }: Session, { label }: { label: string }) {
  const [row] = (
    await query(`SELECT path, format, problem, notes FROM files WHERE source_file = ${sqlText(label)}`)
  ).rows;
  if (!row)
    throw refusal('no-such-path', `The table has no file ${label} any more.`, 'Open the table again.');
  const [path, format, ...warnings] = row as [string, string | null, ...(string | null)[]];
  let text: string | null = null;
  if (statIfPresent(path)?.isFile() && !isBinary(path))
    [text] = decodeFile(path, detectEncoding(path, 'windows-1252', EXCERPT_LENGTH).encoding);
  return {
    path,
    format,
    remarks: warnings.filter((remark) => remark !== null),
    text: text && withoutSecrets(text.slice(0, EXCERPT_LENGTH)),
  };
}
