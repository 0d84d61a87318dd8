/** Builds the SQL for filters, sorted rows and summaries. */
import { parseAmount } from '../../formats/numbers.ts';
import { refusal } from '../../system/errors.ts';
import { sqlName, sqlText } from '../store/database.ts';
import type { TableRecord } from '../store/tables.ts';
import { SQL_OPERATORS } from './operators.ts';
import type { Filter, RowsQuery, Selection, SummaryQuery } from './requests.ts';

export const ROW_KIND_SQL = `CASE WHEN is_failed = 1 THEN 'failed' WHEN is_aggregate = 1 THEN 'aggregates' ELSE 'repetitions' END`;

/** Null where the cell is not a finite number. */
export const finiteOrNull = (column: string): string =>
  `CASE WHEN isfinite(TRY_CAST(${sqlName(column)} AS DOUBLE)) THEN TRY_CAST(${sqlName(column)} AS DOUBLE) END`;

function condition({ column, operator, value }: Filter, isNumeric: boolean): string {
  const name = sqlName(column);
  if (operator === 'is empty' || operator === 'is not empty')
    return `${name} IS ${operator === 'is empty' ? '' : 'NOT '}NULL`;
  if (operator === 'contains') return `contains(lower(${name}::VARCHAR), lower(${sqlText(value)}))`;
  const amount = /^[+-]?(\d{1,19}|inf)$/.test(value.trim()) ? value.trim() : parseAmount(value);
  const compared = SQL_OPERATORS[operator];
  if (amount === null && isNumeric)
    throw refusal(
      'bad-filter',
      `${column} holds numbers, and "${value}" is not one.`,
      'Write it as 1500, 1.5e3 or 1.5k.',
    );
  if (amount === null || (!isNumeric && operator.startsWith('is')))
    return `${name} ${compared} ${sqlText(value)}`;
  const literal = /^[+-]?\d+$/.test(String(amount)) ? amount : `${sqlText(String(amount))}::DOUBLE`;
  return `${isNumeric ? name : finiteOrNull(column)} ${compared} ${literal}`;
}

/** It ends with a WHERE clause, to which more conditions can be added. */
export function fromClause({ from, filters, kind }: Selection, { columns, rows }: TableRecord): string {
  const isNumeric = (column: string) =>
    from === 'files'
      ? /^(rows|line)$/.test(column)
      : columns.some(({ name, type }) => name === column && type !== 'VARCHAR');
  const conditions = filters.map((filter) => condition(filter, isNumeric(filter.column)));
  if (kind && from === 'results' && rows > 0) conditions.push(`${ROW_KIND_SQL} = ${sqlText(kind)}`);
  return `FROM ${from} WHERE ${['true', ...conditions].join(' AND ')}`;
}

export const selectList = ({ columns }: RowsQuery): string => columns?.map(sqlName).join() || '*';

/** Empty cells come last either way, and equal ones stay in the table's order. */
export const orderClause = ({ sort }: RowsQuery): string =>
  `ORDER BY ${sort ? `${sqlName(sort.column)} ${sort.descending ? 'DESC' : 'ASC'} NULLS LAST, ` : ''}rowid`;

export function summaryStatement(query: SummaryQuery, record: TableRecord): string {
  const { groups, metric, mix } = query;
  const value = finiteOrNull(metric);
  const families = groups.includes('metric_family') ? [] : ['metric_family'];
  const keys = [...groups.map(sqlName), ...(mix ? [] : [...families, `${ROW_KIND_SQL} AS kind`])];
  const statistics = {
    count: `count(${value})`,
    median: `quantile_cont(${value}, 0.5)`,
    p95: `quantile_cont(${value}, 0.95)`,
    std: `stddev_samp(${value})`,
    iqr: `quantile_cont(${value}, 0.75) - quantile_cont(${value}, 0.25)`,
    min: `min(${value})`,
    max: `max(${value})`,
  };
  const listed = Object.entries(statistics).map(
    ([name, sql]) => `${sql} AS ${sqlName(groups.includes(name) ? `${name}_of_metric` : name)}`,
  );
  const places = keys.map((_, at) => at + 1).join();
  const grouping = places && `GROUP BY ${places} HAVING count(${value}) > 0 ORDER BY ${places}`;
  return `SELECT ${[...keys, ...listed].join()} ${fromClause(query, record)} ${grouping}`;
}
