/** What differs between two sets of fp16 weights, bit field by bit field. It reads both twice, a stretch at a time. */
import { setImmediate as breathe } from 'node:timers/promises';
import { halfTable } from '../formats/floats.ts';
import { Counter, Distribution, nonFinite, type Census } from './census.ts';
import { resultOf, studyBinner, type Binner, type Histogram } from './histogram.ts';
import { stretches } from './source.ts';

/** A finite value is an extreme outlier beyond this many times the largest of its layer's baseline. */
const EXTREME = 10;

export interface PairedLayer {
  name: string;
  count: number;
  read(first: number, count: number): [baseline: Uint16Array, candidate: Uint16Array];
  /** Of the baseline and the candidate, where they are known already. */
  censuses?: () => [Census, Census];
}

const COUNTS = [
  'sign_mismatch_count',
  'exponent_mismatch_count',
  'mantissa_mismatch_count',
  'exponent_to31_count',
  'finite_extreme_outlier_count',
  'nan_count',
  'posinf_count',
  'neginf_count',
  'finite_count',
] as const;

type Damage = Record<(typeof COUNTS)[number] | 'max_abs_weight', number>;
export type LayerDamage = Damage & { layer: string };

export interface Diagnostics extends Damage {
  total_count: number;
  layers: LayerDamage[];
  histograms: Record<'baseline' | 'candidate' | 'delta', Histogram>;
}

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
  let { low, high } = deltas;
  let [lost, unpaired, squares, baselineSquares] = [0, 0, 0, 0];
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
  local.forEach((count, kind) => (fields[kind] += count));
  deltas.low = low;
  deltas.high = high;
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

function histogramOf(census: Census): Histogram {
  const { values, counts, total } = new Distribution(census);
  const binner = studyBinner(values[0], values[values.length - 1], total);
  values.forEach((value, i) => binner?.add(value, counts[i]));
  return resultOf(binner);
}

/** `relativeError` is the root mean square of the finite differences over that of the baseline. */
export async function diagnose(
  layers: PairedLayer[],
  onProgress: (fraction: number) => void = () => {},
): Promise<{ diagnostics: Diagnostics; relativeError: number }> {
  const total = layers.reduce((sum, { count }) => sum + count, 0);
  const [counters, overall] = [0, 1].map(() => [new Counter(), new Counter()]);
  const deltas = new Deltas();
  let done = 0;
  async function eachPair(
    { count, ...layer }: PairedLayer,
    use: (baseline: Uint16Array, candidate: Uint16Array) => void,
  ) {
    for (const stretch of stretches(count)) {
      use(...layer.read(...stretch));
      onProgress((done += stretch[1]) / (2 * total));
      await breathe();
    }
  }

  const damages: LayerDamage[] = [];
  for (const layer of layers) {
    const fields = new Float64Array(8);
    let lost = 0;
    await eachPair(layer, (...pair) => {
      lost += compare(...pair, fields, deltas);
      if (!layer.censuses) pair.forEach((halves, side) => counters[side].addAll(halves));
    });
    const censuses = layer.censuses?.() ?? counters.map((counter) => counter.take());
    censuses.forEach(({ patterns, counts }, side) =>
      patterns.forEach((pattern, i) => overall[side].add(pattern, counts[i])),
    );
    const [before, after] = censuses.map((census) => new Distribution(census));
    const limit = EXTREME * before.maxAbs;
    const differing = (bit: number) =>
      fields.reduce((sum, count, kind) => (kind & bit ? sum + count : sum), 0);
    damages.push({
      layer: layer.name,
      sign_mismatch_count: differing(4),
      exponent_mismatch_count: differing(2),
      mantissa_mismatch_count: differing(1),
      exponent_to31_count: lost,
      finite_extreme_outlier_count: after.sum((value) => Number(Math.abs(value) > limit)),
      ...nonFinite(censuses[1]),
      finite_count: after.total,
      max_abs_weight: after.maxAbs,
    });
  }

  const binner = studyBinner(deltas.low, deltas.high, deltas.count);
  if (deltas.low === deltas.high) binner?.add(deltas.low, deltas.count);
  else if (binner) for (const layer of layers) await eachPair(layer, (a, b) => binDeltas(a, b, binner));
  const sums = Object.fromEntries(
    COUNTS.map((key) => [key, damages.reduce((sum, layer) => sum + layer[key], 0)]),
  );
  const diagnostics = {
    total_count: total,
    ...(sums as Omit<Damage, 'max_abs_weight'>),
    max_abs_weight: damages.reduce((most, layer) => Math.max(most, layer.max_abs_weight), 0),
    layers: damages,
    histograms: {
      baseline: histogramOf(overall[0].take()),
      candidate: histogramOf(overall[1].take()),
      delta: resultOf(binner),
    },
  };
  return { diagnostics, relativeError: Math.sqrt(deltas.squares / deltas.baselineSquares) || 0 };
}
