/** Counts what differs between two sets of fp16 weights, in their signs, exponents and mantissas. */
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { max, sum } from 'd3-array';
import { halfTable } from '../../formats/tensors/floats.ts';
import {
  studyBins,
  studyHistogram,
  Fp16Counter,
  Distribution,
  nonFiniteCounts,
  type HistogramBuilder,
  type Histogram,
  type Fp16Histogram,
} from './histogram.ts';

export type Fp16Pair = [baseline: Uint16Array, candidate: Uint16Array];
/** For each layer, a way to go through its pairs of values, a chunk at a time. */
export type LayerPairs = (() => Iterable<Fp16Pair>)[];

/** Over the pairs in which both are finite. */
class Deltas {
  low = Infinity;
  high = -Infinity;
  count = 0;
  squares = 0;
  baselineSquares = 0;
}

/** `fields` counts the pairs by which of sign (4), exponent (2) and mantissa (1) differ. Returns how many became non-finite. */
function compare(pair: Fp16Pair, fields: Float64Array, deltas: Deltas): number {
  const [baseline, candidate] = pair;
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

function binDeltas(baseline: Uint16Array, candidate: Uint16Array, bins: HistogramBuilder): void {
  const values = halfTable();
  for (let i = 0; i < baseline.length; i++) {
    const delta = values[candidate[i]] - values[baseline[i]];
    if (delta - delta === 0) bins.add(delta, 1);
  }
}

/** Compares pairs of values, whose order does not matter. It remembers its results, for conditions that share it. */
export function pairComparison(layers: LayerPairs) {
  async function forEachPair(use: (pair: Fp16Pair, layer: number) => unknown): Promise<void> {
    for (const [layer, pairs] of layers.entries())
      for (const pair of pairs()) {
        use(pair, layer);
        await yieldToEvents();
      }
  }
  const deltas = new Deltas();
  const byLayer = layers.map(() => ({ fields: new Float64Array(8), lost: 0 }));
  let counted: Promise<void> | undefined;
  const histograms = new Map<string, Promise<Histogram>>();
  async function fill(bins: HistogramBuilder): Promise<Histogram> {
    if (deltas.low === deltas.high) bins.add(deltas.low, deltas.count);
    else if (deltas.count > 0) await forEachPair((pair) => binDeltas(...pair, bins));
    return bins.result();
  }
  return {
    async counts() {
      await (counted ??= forEachPair(
        (pair, at) => (byLayer[at].lost += compare(pair, byLayer[at].fields, deltas)),
      ));
      return { byLayer, deltas };
    },
    /** Of the differences, in these empty bins. It follows `counts`. */
    histogram(bins: HistogramBuilder): Promise<Histogram> {
      const key = bins.result().edges.join();
      if (!histograms.has(key)) histograms.set(key, fill(bins));
      return histograms.get(key) as Promise<Histogram>;
    },
  };
}
export type PairComparison = ReturnType<typeof pairComparison>;

/** A finite value is an extreme outlier beyond this many times the largest of its layer's baseline. */
const EXTREME = 10;

export interface ComparedLayer {
  name: string;
  count: number;
  /** Of the baseline and the candidate. */
  histograms: () => Fp16Histogram[];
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

type ChangeCounts = Record<(typeof COUNTS)[number] | 'max_abs_weight', number>;
export type LayerDiagnostics = ChangeCounts & { layer: string };

export interface Diagnostics extends ChangeCounts {
  total_count: number;
  layers: LayerDiagnostics[];
  histograms: Record<'baseline' | 'candidate' | 'delta', Histogram>;
}

/**
 * Each pair of values is in one of the `parts`. `relativeError` is the root mean square of the finite differences over
 * that of the baseline.
 */
export async function diagnose(layers: ComparedLayer[], parts: PairComparison[]) {
  const found = await Promise.all(parts.map((part) => part.counts()));
  const overall = [new Fp16Counter(), new Fp16Counter()];
  const byLayer = layers.map((layer, index): LayerDiagnostics => {
    const histograms = layer.histograms();
    histograms.forEach((histogram, side) => overall[side].addHistogram(histogram));
    const [before, after] = histograms.map((histogram) => new Distribution(histogram));
    const limit = EXTREME * before.maxAbs;
    const own = found.map((part) => part.byLayer[index]);
    const differing = (bit: number) =>
      sum(own, ({ fields }) => sum(fields, (count, kind) => (kind & bit ? count : 0)));
    return {
      layer: layer.name,
      sign_mismatch_count: differing(4),
      exponent_mismatch_count: differing(2),
      mantissa_mismatch_count: differing(1),
      exponent_to31_count: sum(own, ({ lost }) => lost),
      finite_extreme_outlier_count: after.sum((value) => Number(Math.abs(value) > limit)),
      ...nonFiniteCounts(histograms[1]),
      finite_count: after.total,
      max_abs_weight: after.maxAbs,
    };
  });

  const deltas = (key: keyof Deltas) => found.map((part) => part.deltas[key]);
  const bins = () => studyBins(Math.min(...deltas('low')), Math.max(...deltas('high')), sum(deltas('count')));
  const binned = await Promise.all(parts.map((part) => part.histogram(bins())));
  const counts = binned[0].counts.map((_, bin) => sum(binned, (part) => part.counts[bin]));
  const [baseline, candidate] = overall
    .map((counter) => new Distribution(counter.take()))
    .map((side) => studyHistogram(side.values, side.counts));
  const totals = Object.fromEntries(COUNTS.map((key) => [key, sum(byLayer, (layer) => layer[key])]));
  const diagnostics: Diagnostics = {
    total_count: sum(layers, (layer) => layer.count),
    ...(totals as Omit<ChangeCounts, 'max_abs_weight'>),
    max_abs_weight: max(byLayer, (layer) => layer.max_abs_weight) ?? 0,
    layers: byLayer,
    histograms: { baseline, candidate, delta: { edges: binned[0].edges, counts } },
  };
  return {
    diagnostics,
    relativeError: Math.sqrt(sum(deltas('squares')) / sum(deltas('baselineSquares'))) || 0,
  };
}
