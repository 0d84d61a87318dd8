/** A tensor's statistics, and how far two tensors are apart, in their own precision. */
import { FP16_OVERFLOW, type Floats } from '../../formats/tensors/floats.ts';
import type { StoredTensor } from '../../formats/tensors/safetensors.ts';
import { chunksOf } from '../model/source.ts';
import { HistogramBuilder, type Histogram } from './histogram.ts';

const BINS = 64;

/** The first four are of the finite values, and null without any. */
export interface TensorStatistics {
  min: number | null;
  max: number | null;
  mean: number | null;
  std: number | null;
  zero_count: number;
  nan_count: number;
  inf_count: number;
  /** Finite values that fp16 would turn into infinities. */
  beyond_fp16_count: number;
}

function summarize(values: Floats) {
  let min = Infinity;
  let max = -Infinity;
  let sum = 0;
  let [zeros, nans, infinities, beyond] = [0, 0, 0, 0];
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (!(Math.abs(value) < FP16_OVERFLOW)) {
      if (Number.isNaN(value)) nans++;
      else if (Number.isFinite(value)) beyond++;
      else infinities++;
      if (!Number.isFinite(value)) continue;
    }
    if (value < min) min = value;
    if (value > max) max = value;
    if (value === 0) zeros++;
    sum += value;
  }
  const count = values.length - nans - infinities;
  const mean = count ? sum / count : 0;
  let squares = 0;
  for (let i = 0; i < values.length; i++)
    if (values[i] - values[i] === 0) squares += (values[i] - mean) * (values[i] - mean);
  return { min, max, count, mean, squares, zeros, nans, infinities, beyond };
}

export function tensorStatistics(tensor: StoredTensor): TensorStatistics {
  const all = summarize(new Float32Array(0));
  for (const chunk of chunksOf(tensor)) {
    const part = summarize(chunk);
    // Chan's update, which loses nothing where the mean is far larger than the spread.
    const [gap, share] = [part.mean - all.mean, part.count / (all.count + part.count || 1)];
    all.squares += part.squares + (all.count && gap * gap * all.count * share);
    all.mean += gap * share;
    [all.min, all.max] = [Math.min(all.min, part.min), Math.max(all.max, part.max)];
    for (const key of ['count', 'zeros', 'nans', 'infinities', 'beyond'] as const) all[key] += part[key];
  }
  const ifAny = (value: number) => (all.count > 0 ? value : null);
  return {
    min: ifAny(all.min),
    max: ifAny(all.max),
    mean: ifAny(all.mean),
    std: ifAny(Math.sqrt(all.squares / all.count)),
    zero_count: all.zeros,
    nan_count: all.nans,
    inf_count: all.infinities,
    beyond_fp16_count: all.beyond,
  };
}

export function tensorHistogram(tensor: StoredTensor, { min, max }: TensorStatistics): Histogram {
  const builder = new HistogramBuilder(min ?? 0, max ?? 0, min === null ? 0 : BINS);
  for (const chunk of chunksOf(tensor))
    for (let i = 0; i < chunk.length; i++) if (chunk[i] - chunk[i] === 0) builder.add(chunk[i], 1);
  return builder.result();
}

/** Sums the errors of changed values, over the pairs in which both are finite. */
export class ErrorAccumulator {
  private count = 0;
  private squares = 0;
  private originalSquares = 0;
  private largest = 0;

  add(original: Floats, changed: Floats): void {
    let { count, squares, originalSquares, largest } = this;
    for (let i = 0; i < original.length; i++) {
      const gap = Math.abs(changed[i] - original[i]);
      if (!(gap < Infinity)) continue;
      count++;
      squares += gap * gap;
      originalSquares += original[i] * original[i];
      if (gap > largest) largest = gap;
    }
    Object.assign(this, { count, squares, originalSquares, largest });
  }

  /** `relative_error` is `rms_error` over the root mean square of the original; null if that is 0 and they differ. */
  result(): { max_abs_error: number; rms_error: number; relative_error: number | null } {
    const relative = this.squares === 0 ? 0 : Math.sqrt(this.squares / this.originalSquares);
    return {
      max_abs_error: this.largest,
      rms_error: Math.sqrt(this.squares / (this.count || 1)),
      relative_error: Number.isFinite(relative) ? relative : null,
    };
  }
}
export type ErrorSummary = ReturnType<ErrorAccumulator['result']>;
