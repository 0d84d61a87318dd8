/** Metrics cut down to what a chart can show, and laid out for export. */
import { toCsv } from '../formats/tables/csv-export.ts';
import type { MetricColumns } from './columns.ts';
import type { MetricsRow } from './log.ts';

const MAX_SAMPLES = 100;

export interface Curve {
  step: Float64Array;
  seconds: Float64Array;
  value: Float64Array;
}

export interface RunSeries {
  loss: Curve;
  valLoss: Curve;
  learningRate: Curve;
  gradientNorm: Curve;
  tokensPerSecond: Curve;
  tokensPerStep: number;
  /** Newest first. */
  samples: { step: number; text: string }[];
}

type Column = (row: number) => number;
/** Of the rows from `first` to before `end`. */
type Summarize = (first: number, end: number) => number;

/** At most `most` points, each at the last of its rows. */
function thin(rows: number, most: number, step: Column, seconds: Column, summarize: Summarize): Curve {
  // A power of two keeps a live chart's points where they are as it grows.
  const stride = 2 ** Math.ceil(Math.log2(Math.max(1, rows / most)));
  const curve = (valueOf: Summarize) =>
    Float64Array.from({ length: Math.ceil(rows / stride) }, (_, point) =>
      valueOf(point * stride, Math.min(rows, (point + 1) * stride)),
    );
  return { step: curve(lastOf(step)), seconds: curve(lastOf(seconds)), value: curve(summarize) };
}

const lastOf =
  (column: Column): Summarize =>
  (_, end) =>
    column(end - 1);

const meanOf =
  (column: Column): Summarize =>
  (first, end) => {
    let total = 0;
    for (let row = first; row < end; row++) total += column(row);
    return total / (end - first);
  };

const largestOf =
  (column: Column): Summarize =>
  (first, end) => {
    let top = 0;
    for (let row = first; row < end; row++) top = Math.max(top, column(row));
    return top;
  };

export function toSeries(metrics: MetricColumns, tokensPerStep: number, most: number): RunSeries {
  const ofSteps = (summarize: Summarize) =>
    thin(metrics.length, most, metrics.column('step'), metrics.column('elapsed'), summarize);
  const evaluated = metrics.evaluations.filter((row) => row.val_loss !== undefined);
  const ofEvaluated = (name: 'step' | 'elapsed' | 'val_loss') => (row: number) =>
    evaluated[row][name] as number;
  const meanStepMs = meanOf(metrics.column('step_ms'));
  return {
    loss: ofSteps(meanOf(metrics.column('loss'))),
    valLoss: thin(
      evaluated.length,
      most,
      ofEvaluated('step'),
      ofEvaluated('elapsed'),
      meanOf(ofEvaluated('val_loss')),
    ),
    learningRate: ofSteps(lastOf(metrics.column('lr'))),
    // The largest, because a spike is what one looks for here.
    gradientNorm: ofSteps(largestOf(metrics.column('grad_norm'))),
    tokensPerSecond: ofSteps((first, end) => (1000 * tokensPerStep) / meanStepMs(first, end)),
    tokensPerStep,
    samples: metrics.evaluations
      .flatMap(({ step, sample }) => (sample === undefined ? [] : { step, text: sample }))
      .slice(-MAX_SAMPLES)
      .reverse(),
  };
}

export function metricsCsv(
  runs: { id: string; name: string; tokensPerStep: number; rows: MetricsRow[] }[],
): string {
  const columns = ['step', 'elapsed', 'loss', 'val_loss', 'lr', 'grad_norm', 'step_ms'] as const;
  return toCsv(
    ['id', 'name', 'tokens', ...columns],
    runs.flatMap(({ id, name, tokensPerStep, rows }) =>
      rows.map((row) => [id, name, row.step * tokensPerStep, ...columns.map((column) => row[column])]),
    ),
  );
}
