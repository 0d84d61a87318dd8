/** Histograms with NumPy's edges and its rule for a value on one: it counts to the right, except on the last. */

export interface Histogram {
  edges: number[];
  counts: number[];
}

export class Binner {
  private readonly edges: Float64Array;
  private readonly counts: Float64Array;
  private readonly low: number;
  private readonly scale: number;

  /** Every value that is added must lie within the bounds. */
  constructor(low: number, high: number, bins: number) {
    if (low === high) [low, high] = [low - 0.5, high + 0.5];
    const step = (high - low) / bins;
    this.edges = Float64Array.from({ length: bins + 1 }, (_, i) => (i === bins ? high : i * step + low));
    this.counts = new Float64Array(bins);
    this.low = low;
    this.scale = 1 / step;
  }

  add(value: number, weight: number): void {
    const { edges, counts } = this;
    const last = counts.length - 1;
    let bin = Math.min(last, ((value - this.low) * this.scale) | 0);
    if (value < edges[bin]) bin--;
    else if (bin < last && value >= edges[bin + 1]) bin++;
    counts[bin] += weight;
  }

  result(): Histogram {
    return { edges: [...this.edges], counts: [...this.counts] };
  }
}

const STUDY_BINS = 32;

/** Null for no values. Fewer values than bins get a bin each. */
export const studyBinner = (low: number, high: number, total: number): Binner | null =>
  total > 0 ? new Binner(low, high, Math.min(STUDY_BINS, total)) : null;

export const resultOf = (binner: Binner | null): Histogram => binner?.result() ?? { edges: [], counts: [] };

/** Of finite values, each with how often it occurs. */
export function weightedHistogram(counts: Map<number, number>): Histogram {
  let [low, high, total] = [Infinity, -Infinity, 0];
  for (const [value, count] of counts)
    [low, high, total] = [Math.min(low, value), Math.max(high, value), total + count];
  const binner = studyBinner(low, high, total);
  for (const [value, count] of counts) binner?.add(value, count);
  return resultOf(binner);
}

export function tally(counts: Map<number, number>, value: number, count: number): void {
  counts.set(value, (counts.get(value) ?? 0) + count);
}
