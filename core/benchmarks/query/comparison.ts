/** Computes the data of the charts. Rows are pooled only if they are of one experiment and agree in every known setting. */
import { LEADING_COLUMNS } from '../store/columns.ts';
import { sqlName, sqlText } from '../store/database.ts';
import { isLowerBetter } from './metric-direction.ts';
import { numberFormatColumns } from './number-formats.ts';
import type { Cell, ComparisonQuery, Filter, RowKind } from './requests.ts';
import { filledColumns } from './results.ts';
import type { Session } from './session.ts';
import { ROW_KIND_SQL, finiteOrNull, fromClause } from './statements.ts';

/** The columns that identify an experiment, together with its kind of rows. */
const EXPERIMENT = ['workload', 'metric_family', 'model'];
/** The columns that identify a series, besides its GPU. Those that vary within the experiment appear in its label. */
const CONDITIONS = ['gpu_count', 'tensor_parallel', 'engine', 'test_case', 'input_len', 'output_len'];
const AXES = ['common_concurrency', 'batch_size', 'request_rate', 'audio_seconds', 'doc_pages'];
const THROUGHPUTS = ['common_tokens_per_s', 'common_items_per_s'];
const LATENCIES = ['common_latency_ms', 'common_ttft_ms'];
const MOST_EXPERIMENTS = 200;
const MOST_POINTS = 5000;

export interface Experiment {
  /** Its workload, family and model, where it has them. */
  key: (string | null)[];
  kind: RowKind;
  gpus: number;
  rows: number;
}

export interface Point {
  series: string;
  /** Null where the rows have none. */
  x: number | null;
  count: number;
  median: number;
  /** The quartiles. */
  low: number;
  high: number;
  /** The medians of the throughput and of the latency. */
  throughput: number | null;
  latency: number | null;
}

const WORDS: Record<string, (value: Cell) => string> = {
  gpu_count: (count) => `× ${count}`,
  tensor_parallel: (ways) => `TP ${ways}`,
  input_len: (tokens) => `in ${tokens}`,
  output_len: (tokens) => `out ${tokens}`,
};

/** Labels each point's series, from its values of these conditions. */
function seriesLabels(conditions: string[], formats: string[], values: Cell[][]): string[] {
  const varies = conditions.map((_, at) => new Set(values.map((row) => row[at])).size > 1);
  const varyingFormats = conditions.filter((name, at) => varies[at] && formats.includes(name)).length;
  return values.map((row) => {
    const words = conditions.flatMap((name, at) => {
      const isPlain = /^(gpu_count|tensor_parallel)$/.test(name) && row[at] === 1;
      if (row[at] === null || isPlain || !(varies[at] || name === 'gpu_name' || name === 'gpu_count'))
        return [];
      // "fp8" alone would not say whether it is of the weights or of the cache.
      const needsName = formats.includes(name) && (typeof row[at] === 'number' || varyingFormats > 1);
      return WORDS[name]?.(row[at]) ?? (needsName ? `${name} ${row[at]}` : String(row[at]));
    });
    return words.join(', ').replace(', ×', ' ×') || 'All rows';
  });
}

/** Null if the filters leave no rows but failed ones. */
export async function comparison(session: Session, request: ComparisonQuery) {
  const { record, query } = session;
  if (record.rows === 0) return null;
  const has = (name: string) => record.columns.some((column) => column.name === name);
  const orNull = (name: string) => (has(name) ? sqlName(name) : 'NULL');
  // The experiment with the most GPUs comes first, and is the one that is charted by default.
  const listed = await query(`
    SELECT ${EXPERIMENT.map(orNull).join()}, ${ROW_KIND_SQL}, count(DISTINCT ${orNull('gpu_name')}), count(*)
    ${fromClause(request, record)} AND (is_failed = 0 OR ${sqlText(request.kind ?? '')} = 'failed')
    GROUP BY 1, 2, 3, 4 ORDER BY 5 DESC, 6 DESC, 1, 2, 3, 4 LIMIT ${MOST_EXPERIMENTS}`);
  const experiments = listed.rows.map(
    (row) => ({ key: row.slice(0, 3), kind: row[3], gpus: row[4], rows: row[5] }) as Experiment,
  );
  const idOf = (each: ComparisonQuery['experiment']) => JSON.stringify([each?.key, each?.kind]);
  const experiment = experiments.find((each) => idOf(each) === idOf(request.experiment)) ?? experiments.at(0);
  if (!experiment) return null;

  const within = EXPERIMENT.flatMap((column, at): Filter[] => {
    const value = experiment.key[at];
    return has(column) ? [{ column, operator: value === null ? 'is empty' : 'is', value: value ?? '' }] : [];
  });
  const slice = { ...request, kind: experiment.kind, filters: [...request.filters, ...within] };
  const filled = new Set(await filledColumns(session, slice));
  const numbers = record.columns
    .filter(({ name, type }) => type !== 'VARCHAR' && filled.has(name))
    .map(({ name }) => name);
  const common = [...THROUGHPUTS, ...LATENCIES].filter((name) => filled.has(name));
  const formats = numberFormatColumns(record.columns);
  const settings = new Set([...LEADING_COLUMNS, ...AXES, ...CONDITIONS, ...formats, 'is_failed']);
  const metrics = [...new Set([...common, ...numbers.filter((name) => !settings.has(name)), ...numbers])];
  const axes = [...new Set([...AXES.filter((name) => numbers.includes(name)), ...numbers])];
  const counts = AXES.map((name) => `count(DISTINCT ${orNull(name)})`);
  const [distinct] = (await query(`SELECT ${counts.join()} ${fromClause(slice, record)}`)).rows;
  const varying = AXES.filter((name, at) => Number(distinct[at]) > 1 && axes.includes(name));
  const metric = metrics.find((name) => name === request.metric) ?? metrics[0];
  const axis = axes.find((name) => name === request.axis) ?? varying.at(0) ?? null;
  const [throughput, latency] = [THROUGHPUTS, LATENCIES].map(
    (names) => names.find((name) => filled.has(name)) ?? null,
  );

  // Without a GPU to name, the machine stands for it. A setting that is not on the axis sets series apart.
  const others = varying.filter(
    (name) => name !== axis && !(name === 'common_concurrency' && /concurrency$/.test(axis ?? '')),
  );
  const conditions = [...CONDITIONS, ...formats].filter(
    (name) => filled.has(name) && name !== axis && name !== metric,
  );
  const keys = [
    `coalesce(${orNull('gpu_name')}, ${orNull('machine')})`,
    ...conditions.map(sqlName),
    ...others.map((name) => `${sqlText(`${name.replace('common_', '')} `)} || ${sqlName(name)}`),
  ];
  const quantile = (column: string | null, share = 0.5) =>
    column ? `quantile_cont(${finiteOrNull(column)}, ${share})` : 'NULL';
  const places = [0, ...keys].map((_, at) => at + 1).join();
  const { rows } = await query(`
    SELECT ${keys.join()}, ${axis ? finiteOrNull(axis) : 'NULL'}, count(${finiteOrNull(metric)}),
      ${[0.5, 0.25, 0.75].map((share) => quantile(metric, share)).join()}, ${quantile(throughput)}, ${quantile(latency)}
    ${fromClause(slice, record)} GROUP BY ${places} HAVING count(${finiteOrNull(metric)}) > 0 ORDER BY ${places} LIMIT ${MOST_POINTS + 1}`);
  const labels = seriesLabels(['gpu_name', ...conditions, ...others], formats, rows);
  const points = rows.slice(0, MOST_POINTS).map((row, at): Point => {
    const [x, count, median, low, high, rate, delay] = row.slice(keys.length) as number[];
    return { series: labels[at], x, count, median, low, high, throughput: rate, latency: delay };
  });
  const isCut = rows.length > MOST_POINTS;
  const best = (metric === request.metric && request.best) || (isLowerBetter(metric) ? 'lowest' : 'highest');
  return { experiments, experiment, metrics, metric, best, axes, axis, throughput, latency, points, isCut };
}
export type Comparison = NonNullable<Awaited<ReturnType<typeof comparison>>>;
