/**
 * Histograms of weights. Those with bins have NumPy's edges, and its rule for a value on one: it counts to the right,
 * except on the last. fp16 has only 65,536 bit patterns, so a count of each gives all of a layer's statistics with no sort.
 */
import { extent, sum } from 'd3-array';
import { halfTable, isFiniteHalf } from '../../formats/tensors/floats.ts';

export interface Histogram {
  edges: number[];
  counts: number[];
}

export class HistogramBuilder {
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
    return { edges: this.counts.length > 0 ? [...this.edges] : [], counts: [...this.counts] };
  }
}

const STUDY_BINS = 32;

/** For `total` values. Fewer values than bins get a bin each. */
export const studyBins = (low: number, high: number, total: number): HistogramBuilder =>
  new HistogramBuilder(low, high, Math.min(STUDY_BINS, total));

/** Of finite values, each with how often it occurs. */
export function studyHistogram(values: number[] | Float64Array, counts: number[] | Float64Array): Histogram {
  const [low = 0, high = 0] = extent(values);
  const bins = studyBins(low, high, sum(counts));
  values.forEach((value, i) => bins.add(value, counts[i]));
  return bins.result();
}

/** The patterns that occur, the finite ones in ascending order of value, and how often each does. */
export interface Fp16Histogram {
  patterns: Uint16Array;
  counts: Float64Array;
}

export class Fp16Counter {
  private readonly counts = new Float64Array(65536);
  private readonly seen = new Uint16Array(65536);
  private distinct = 0;

  addAll(halves: Uint16Array): void {
    const { counts, seen } = this;
    for (let i = 0; i < halves.length; i++) if (counts[halves[i]]++ === 0) seen[this.distinct++] = halves[i];
  }

  /** Its patterns may repeat, and be in any order. */
  addHistogram({ patterns, counts }: Fp16Histogram): this {
    for (let i = 0; i < patterns.length; i++) {
      if (this.counts[patterns[i]] === 0) this.seen[this.distinct++] = patterns[i];
      this.counts[patterns[i]] += counts[i];
    }
    return this;
  }

  /** Leaves the counter empty. */
  take(): Fp16Histogram {
    const patterns = this.seen.slice(0, this.distinct);
    for (let i = 0; i < patterns.length; i++) patterns[i] ^= patterns[i] & 0x8000 ? 0xffff : 0x8000;
    patterns.sort();
    const counts = new Float64Array(patterns.length);
    for (let i = 0; i < patterns.length; i++) {
      patterns[i] ^= patterns[i] & 0x8000 ? 0x8000 : 0xffff;
      counts[i] = this.counts[patterns[i]];
      this.counts[patterns[i]] = 0;
    }
    this.distinct = 0;
    return { patterns, counts };
  }
}

export function nonFiniteCounts({ patterns, counts }: Fp16Histogram) {
  const found = { nan_count: 0, posinf_count: 0, neginf_count: 0 };
  for (let i = 0; i < patterns.length; i++) {
    if (isFiniteHalf(patterns[i])) continue;
    found[patterns[i] === 0x7c00 ? 'posinf_count' : patterns[i] === 0xfc00 ? 'neginf_count' : 'nan_count'] +=
      counts[i];
  }
  return found;
}

export const nonFiniteTotal = (counts: ReturnType<typeof nonFiniteCounts>): number =>
  counts.nan_count + counts.posinf_count + counts.neginf_count;

/** The finite values of an fp16 histogram. Its statistics are NumPy's, and need at least one value. */
export class Distribution {
  readonly values: Float64Array;
  readonly counts: Float64Array;
  readonly total: number;

  constructor({ patterns, counts }: Fp16Histogram) {
    // In this order the patterns that are not finite lie at the two ends.
    const first = Math.max(0, patterns.findIndex(isFiniteHalf));
    const end = patterns.findLastIndex(isFiniteHalf) + 1;
    const table = halfTable();
    this.values = new Float64Array(end - first);
    for (let i = first; i < end; i++) this.values[i - first] = table[patterns[i]];
    this.counts = counts.subarray(first, end);
    this.total = this.sum(() => 1);
  }

  sum(term: (value: number) => number): number {
    let total = 0;
    for (let i = 0; i < this.values.length; i++) total += this.counts[i] * term(this.values[i]);
    return total;
  }

  /** 0 if there are none. */
  get maxAbs(): number {
    return Math.max(Math.abs(this.values.at(0) ?? 0), Math.abs(this.values.at(-1) ?? 0));
  }

  get mean(): number {
    return this.sum((value) => value) / this.total;
  }

  get deviation(): number {
    const { mean } = this;
    return Math.sqrt(this.sum((value) => (value - mean) ** 2) / this.total);
  }

  get median(): number {
    return (0 + this.at(Math.floor((this.total - 1) / 2)) + this.at(Math.floor(this.total / 2))) / 2;
  }

  percentile(percent: number): number {
    const rank = (this.total - 1) * (percent / 100);
    const share = rank % 1;
    const [below, above] = [this.at(Math.floor(rank)), this.at(Math.ceil(rank))];
    return share < 0.5 ? below + (above - below) * share : above - (above - below) * (1 - share);
  }

  private at(rank: number): number {
    let index = 0;
    for (let passed = this.counts[0]; passed <= rank; passed += this.counts[index]) index++;
    return this.values[index];
  }
}
