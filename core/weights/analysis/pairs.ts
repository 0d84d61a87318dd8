/** Goes through pairs of fp16 values, a stretch at a time, and remembers what it has found. Their order does not matter. */
import { setImmediate as breathe } from 'node:timers/promises';
import { halfTable } from '../../formats/tensors/floats.ts';
import { resultOf, studyBinner, type Binner, type Histogram } from './histogram.ts';

export type Pair = [baseline: Uint16Array, candidate: Uint16Array];

/** Over the pairs in which both are finite. */
class Deltas {
  low = Infinity;
  high = -Infinity;
  count = 0;
  squares = 0;
  baselineSquares = 0;
}

/** `fields` counts the pairs by which of sign (4), exponent (2) and mantissa (1) differ. Returns those that left the finite. */
function compare(
  baseline: Uint16Array,
  candidate: Uint16Array,
  fields: Float64Array,
  deltas: Deltas,
): number {
  const values = halfTable();
  const local = new Int32Array(8);
  // Declared one by one: the compiler keeps destructured numbers on the heap.
  let low = Infinity;
  let high = -Infinity;
  let lost = 0;
  let unpaired = 0;
  let squares = 0;
  let baselineSquares = 0;
  for (let i = 0; i < baseline.length; i++) {
    const a = baseline[i];
    const b = candidate[i];
    const changed = a ^ b;
    local[
      ((changed >> 13) & 4) |
        ((((changed & 0x7c00) + 0x7c00) >> 14) & 2) |
        (((changed & 0x3ff) + 0x3ff) >> 10)
    ]++;
    if ((a & 0x7c00) === 0x7c00) unpaired++;
    else if ((b & 0x7c00) === 0x7c00) lost++;
    else {
      const delta = values[b] - values[a];
      if (delta < low) low = delta;
      if (delta > high) high = delta;
      squares += delta * delta;
      baselineSquares += values[a] * values[a];
    }
  }
  for (let kind = 0; kind < local.length; kind++) fields[kind] += local[kind];
  deltas.low = Math.min(deltas.low, low);
  deltas.high = Math.max(deltas.high, high);
  deltas.count += baseline.length - lost - unpaired;
  deltas.squares += squares;
  deltas.baselineSquares += baselineSquares;
  return lost;
}

function binDeltas(baseline: Uint16Array, candidate: Uint16Array, binner: Binner): void {
  const values = halfTable();
  for (let i = 0; i < baseline.length; i++) {
    const delta = values[candidate[i]] - values[baseline[i]];
    if (delta - delta === 0) binner.add(delta, 1);
  }
}

interface Tally {
  layers: { fields: Float64Array; lost: number }[];
  deltas: Deltas;
}

export class Pairs {
  private readonly layers: (() => Iterable<Pair>)[];
  private tallied?: Promise<Tally>;
  private readonly histograms = new Map<string, Promise<Histogram>>();

  constructor(layers: (() => Iterable<Pair>)[]) {
    this.layers = layers;
  }

  tally(): Promise<Tally> {
    return (this.tallied ??= this.count());
  }

  /** Of their differences, in the bins of `count` values within these bounds. */
  histogram(low: number, high: number, count: number): Promise<Histogram> {
    const binner = studyBinner(low, high, count);
    const key = resultOf(binner).edges.join();
    const histogram = this.histograms.get(key) ?? this.bin(binner, low === high ? low : null);
    this.histograms.set(key, histogram);
    return histogram;
  }

  private async count(): Promise<Tally> {
    const deltas = new Deltas();
    const layers = this.layers.map(() => ({ fields: new Float64Array(8), lost: 0 }));
    await this.each((pair, index) => (layers[index].lost += compare(...pair, layers[index].fields, deltas)));
    return { layers, deltas };
  }

  /** `only` is the difference, where all pairs have the same. */
  private async bin(binner: Binner | null, only: number | null): Promise<Histogram> {
    if (only !== null) binner?.add(only, (await this.tally()).deltas.count);
    else if (binner) await this.each((pair) => binDeltas(...pair, binner));
    return resultOf(binner);
  }

  private async each(use: (pair: Pair, layer: number) => unknown): Promise<void> {
    for (const [index, read] of this.layers.entries())
      for (const pair of read()) {
        use(pair, index);
        await breathe();
      }
  }
}
