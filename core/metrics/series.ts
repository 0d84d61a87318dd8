/** Thins our trainer's metrics to what a chart can show, and writes them as CSV. */
import { toCsv } from '../formats/tables/csv-export.ts';
import type { MetricColumns } from './columns.ts';
import type { MetricsRow } from './log.ts';
import { describeStride, extremes } from './thin.ts';

const MAX_SAMPLES = 100;

export interface Curve {
  step: Float64Array;
  seconds: Float64Array;
  value: Float64Array;
  /** Absent where each point is one row. */
  eachPoint?: string;
}

/** What turns a run's steps into tokens. Its checkpoint may have trained on batches of another size. */
export interface TokenCount {
  tokensPerStep: number;
  startStep: number;
  /** Null if it is not known how many tokens the checkpoint had trained on. */
  startTokens: number | null;
}

export const runTokens = ({ tokensPerStep, startStep }: TokenCount, step: number): number =>
  (step - startStep) * tokensPerStep;

export const totalTokens = (count: TokenCount, step: number): number | undefined =>
  count.startTokens === null ? undefined : count.startTokens + runTokens(count, step);

export interface RunCurves {
  loss: Curve;
  valLoss: Curve;
  /** Empty unless the validation text has several sources. */
  valBySource: { name: string; curve: Curve }[];
  learningRate: Curve;
  gradientNorm: Curve;
  tokensPerSecond: Curve;
  /** Newest first. */
  samples: { step: number; text: string }[];
}

export interface RunSeries extends RunCurves, TokenCount {
  /** Runs whose hashes differ have different tokenizers. Null until it is known. */
  tokenizerHash: string | null;
}

type Column = (row: number) => number;

/** Makes curves of at most `most` of the rows' points. */
function thinner(rows: number, most: number, step: Column, seconds: Column, rowName: string) {
  const values = new Float64Array(rows);
  return (column: Column): Curve => {
    for (let row = 0; row < rows; row++) values[row] = column(row);
    const { indices, stride } = extremes(values, 0, rows, most);
    const pick = (from: Column) => Float64Array.from(indices, (row) => from(row));
    return {
      step: pick(step),
      seconds: pick(seconds),
      value: pick(column),
      eachPoint: describeStride(stride, rowName),
    };
  };
}

const sourcesIn = (rows: MetricsRow[]) => [
  ...new Set(rows.flatMap((row) => Object.keys(row.val_by_source ?? {}))),
];

export function toSeries(metrics: MetricColumns, tokensPerStep: number, most: number): RunCurves {
  const overSteps = thinner(metrics.length, most, metrics.column('step'), metrics.column('elapsed'), 'step');
  const scored = metrics.evaluations.filter((row) => row.val_loss !== undefined);
  const ofScored = (name: keyof MetricsRow) => (row: number) => scored[row][name] as number;
  const overEvaluations = thinner(scored.length, most, ofScored('step'), ofScored('elapsed'), 'evaluation');
  const stepMs = overSteps(metrics.column('step_ms'));
  return {
    loss: overSteps(metrics.column('loss')),
    valLoss: overEvaluations(ofScored('val_loss')),
    valBySource: sourcesIn(scored).map((name) => ({
      name,
      curve: overEvaluations((row) => scored[row].val_by_source?.[name] ?? NaN),
    })),
    learningRate: overSteps(metrics.column('lr')),
    gradientNorm: overSteps(metrics.column('grad_norm')),
    tokensPerSecond: { ...stepMs, value: stepMs.value.map((ms) => (1000 * tokensPerStep) / ms) },
    samples: metrics.evaluations
      .flatMap(({ step, sample }) => (sample === undefined ? [] : { step, text: sample }))
      .slice(-MAX_SAMPLES)
      .reverse(),
  };
}

export function metricsCsv(
  runs: { id: string; name: string; count: TokenCount; rows: MetricsRow[] }[],
): string {
  const columns = ['step', 'elapsed', 'loss', 'val_loss', 'lr', 'grad_norm', 'step_ms'] as const;
  const sources = sourcesIn(runs.flatMap(({ rows }) => rows.filter((row) => row.val_by_source)));
  return toCsv(
    ['id', 'name', 'tokens', ...columns, 'run_tokens', ...sources.map((source) => `val_loss/${source}`)],
    runs.flatMap(({ id, name, count, rows }) =>
      rows.map((row) => [
        id,
        name,
        totalTokens(count, row.step),
        ...columns.map((column) => row[column]),
        runTokens(count, row.step),
        ...sources.map((source) => row.val_by_source?.[source]),
      ]),
    ),
  );
}
