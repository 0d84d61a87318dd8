/** fp16 has 65,536 bit patterns, so a layer's statistics all follow from one count of them, with no sort of its values. */
import { halfTable, isFiniteHalf } from '../../formats/tensors/floats.ts';

/** The patterns that occur, the finite ones in ascending order of value, and how often each does. */
export interface Census {
  patterns: Uint16Array;
  counts: Float64Array;
}

export class Counter {
  private readonly counts = new Float64Array(65536);
  private readonly seen = new Uint16Array(65536);
  private distinct = 0;

  addAll(halves: Uint16Array): void {
    const { counts, seen } = this;
    for (let i = 0; i < halves.length; i++) if (counts[halves[i]]++ === 0) seen[this.distinct++] = halves[i];
  }

  add(pattern: number, count: number): void {
    if (this.counts[pattern] === 0) this.seen[this.distinct++] = pattern;
    this.counts[pattern] += count;
  }

  /** Leaves the counter empty. */
  take(): Census {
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

/** Of patterns that may repeat, and be in any order. */
export function recount({ patterns, counts }: Census, counter: Counter): Census {
  for (let i = 0; i < patterns.length; i++) counter.add(patterns[i], counts[i]);
  return counter.take();
}

export function nonFinite({ patterns, counts }: Census) {
  const found = { nan_count: 0, posinf_count: 0, neginf_count: 0 };
  for (let i = 0; i < patterns.length; i++) {
    if (isFiniteHalf(patterns[i])) continue;
    found[patterns[i] === 0x7c00 ? 'posinf_count' : patterns[i] === 0xfc00 ? 'neginf_count' : 'nan_count'] +=
      counts[i];
  }
  return found;
}

/** The finite values of a census. Its statistics are NumPy's, and need at least one value. */
export class Distribution {
  readonly values: Float64Array;
  readonly counts: Float64Array;
  readonly total: number;

  constructor({ patterns, counts }: Census) {
    // In this order the patterns that are not finite lie at the two ends.
    const [first, end] = [
      Math.max(0, patterns.findIndex(isFiniteHalf)),
      patterns.findLastIndex(isFiniteHalf) + 1,
    ];
    const table = halfTable();
    this.values = new Float64Array(end - first);
    for (let i = first; i < end; i++) this.values[i - first] = table[patterns[i]];
    this.counts = counts.subarray(first, end);
    this.total = this.sum(() => 1);
  }

  sum(term: (value: number) => number): number {
    let sum = 0;
    for (let i = 0; i < this.values.length; i++) sum += this.counts[i] * term(this.values[i]);
    return sum;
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
