/** Metrics cut down to what a chart can show, and laid out for export. */
import { toCsv } from '../formats/csv-export.ts';
import type { MetricsRow } from './metrics.ts';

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

/** A point per `stride` rows, at the last of them. */
function thin(rows: MetricsRow[], stride: number, summarize: (group: MetricsRow[]) => number): Curve {
  const points = Math.ceil(rows.length / stride);
  const curve = {
    step: new Float64Array(points),
    seconds: new Float64Array(points),
    value: new Float64Array(points),
  };
  for (let point = 0; point < points; point++) {
    const group = rows.slice(point * stride, (point + 1) * stride);
    curve.step[point] = group[group.length - 1].step;
    curve.seconds[point] = group[group.length - 1].elapsed;
    curve.value[point] = summarize(group);
  }
  return curve;
}

export function toSeries(rows: MetricsRow[], tokensPerStep: number, most: number): RunSeries {
  // A power of two keeps a live chart's points where they are as it grows.
  const strideFor = (count: number) => 2 ** Math.ceil(Math.log2(Math.max(1, count / most)));
  const stride = strideFor(rows.length);
  const meanOf = (pick: (row: MetricsRow) => number) => (group: MetricsRow[]) =>
    group.reduce((total, row) => total + pick(row), 0) / group.length;
  const evaluated = rows.filter((row) => row.val_loss !== undefined);
  const meanStepMs = meanOf((row) => row.step_ms);
  return {
    loss: thin(
      rows,
      stride,
      meanOf((row) => row.loss),
    ),
    valLoss: thin(
      evaluated,
      strideFor(evaluated.length),
      meanOf((row) => row.val_loss as number),
    ),
    learningRate: thin(rows, stride, (group) => group[group.length - 1].lr),
    // The largest, because a spike is what one looks for here.
    gradientNorm: thin(rows, stride, (group) => group.reduce((top, row) => Math.max(top, row.grad_norm), 0)),
    tokensPerSecond: thin(rows, stride, (group) => (1000 * tokensPerStep) / meanStepMs(group)),
    tokensPerStep,
    samples: rows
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
