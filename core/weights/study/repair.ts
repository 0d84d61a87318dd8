/** Repairs and clips what JPEG has decoded, layer by layer. Statistics are in fp64, and each result is rounded to fp16 once. */
import { sum } from 'd3-array';
import { halfTable, isFiniteHalf, toHalf } from '../../formats/tensors/floats.ts';
import { pairComparison, type Fp16Pair, type LayerPairs } from '../analysis/diagnostics.ts';
import {
  Distribution,
  Fp16Counter,
  nonFiniteCounts,
  nonFiniteTotal,
  studyHistogram,
  type Fp16Histogram,
} from '../analysis/histogram.ts';
import { CLIPS, REPAIRS, type ClipStrategy, type RepairMethod } from './registry.ts';

/** What happens to one layer: what takes the place of NaN and infinity, and then the bounds. */
export interface LayerRepair {
  replacement: number;
  lower: number;
  upper: number;
}

/** In place. */
export function applyRepair(halves: Uint16Array, { replacement, lower, upper }: LayerRepair): Uint16Array {
  const values = halfTable();
  const [substitute, lowest, highest] = [replacement, lower, upper].map(toHalf);
  // Magnitudes rise with their patterns, so one comparison passes nearly every value.
  const untouched = toHalf(Math.max(0, Math.min(-lower, upper))) & 0x7fff;
  for (let i = 0; i < halves.length; i++) {
    if ((halves[i] & 0x7fff) < untouched) continue;
    const pattern = isFiniteHalf(halves[i]) ? halves[i] : substitute;
    halves[i] = values[pattern] < lower ? lowest : values[pattern] > upper ? highest : pattern;
  }
  return halves;
}

const counter = new Fp16Counter();

function afterRepairs(before: Fp16Histogram[], repairs: LayerRepair[]) {
  const histograms = before.map(({ patterns, counts }, layer) =>
    counter.addHistogram({ patterns: applyRepair(patterns.slice(), repairs[layer]), counts }).take(),
  );
  return { repairs, histograms };
}

/** A layer with no finite value has no median or mean, and gets zero. */
export function repairLayers(names: string[], decoded: Fp16Histogram[], method: RepairMethod) {
  const layer_records = decoded.map((histogram, index) => {
    const finite = new Distribution(histogram);
    const replacement =
      method === 'zero' || finite.total === 0 ? 0 : method === 'layer_median' ? finite.median : finite.mean;
    const found = nonFiniteCounts(histogram);
    return { layer: names[index], replacement, ...found, repaired_count: nonFiniteTotal(found) };
  });
  const repairs = layer_records.map(({ replacement }) => ({
    replacement,
    lower: -Infinity,
    upper: Infinity,
  }));
  const changed = layer_records.filter((layer) => layer.repaired_count > 0);
  const counts = changed.map((layer) => layer.repaired_count);
  const replacements = changed.map(({ replacement }) => halfTable()[toHalf(replacement)]);
  const record = {
    method,
    nan_count: sum(changed, (layer) => layer.nan_count),
    posinf_count: sum(changed, (layer) => layer.posinf_count),
    neginf_count: sum(changed, (layer) => layer.neginf_count),
    repaired_value_count: sum(counts),
    layer_records,
    repaired_histogram: studyHistogram(replacements, counts),
  };
  return { record, ...afterRepairs(decoded, repairs) };
}
export type RepairRecord = ReturnType<typeof repairLayers>['record'];

function boundsOf(layer: Distribution, strategy: ClipStrategy): [lower: number, upper: number] {
  const [first, second] = (strategy.match(/[\d.]+/g) as string[]).map(Number);
  if (strategy.startsWith('layer_pct')) return [layer.percentile(first), layer.percentile(second)];
  const { mean, deviation } = layer;
  return [mean - first * deviation, mean + first * deviation];
}

/** The bounds come from the repaired values alone, as a decoder would have no others. */
export function clipLayers(
  names: string[],
  repaired: ReturnType<typeof afterRepairs>,
  strategy: ClipStrategy,
) {
  const [before, after, moves, counts]: number[][] = [[], [], [], []];
  const values = halfTable();
  const repairs: LayerRepair[] = [];
  const layers = repaired.histograms.map((histogram, index) => {
    const layer = new Distribution(histogram);
    const [lower, upper] = boundsOf(layer, strategy);
    repairs.push({ ...repaired.repairs[index], lower, upper });
    let changed_count = 0;
    applyRepair(histogram.patterns.slice(), repairs[index]).forEach((clipped, at) => {
      const [from, count] = [histogram.patterns[at], histogram.counts[at]];
      if (clipped === from) return;
      changed_count += count;
      before.push(values[from]);
      after.push(values[clipped]);
      moves.push(values[clipped] - values[from]);
      counts.push(count);
    });
    const ends = [layer.values[0], layer.values[layer.values.length - 1]];
    const post_max_abs = Math.max(...ends.map((end) => Math.abs(Math.min(Math.max(end, lower), upper))));
    const pre_max_abs = layer.maxAbs;
    return { layer: names[index], strategy, lower, upper, pre_max_abs, post_max_abs, changed_count };
  });
  const record = {
    strategy,
    layers,
    total_clipped_count: sum(counts),
    changed_pre_histogram: studyHistogram(before, counts),
    changed_post_histogram: studyHistogram(after, counts),
    changed_delta_histogram: studyHistogram(moves, counts),
  };
  return { record, ...afterRepairs(repaired.histograms, repairs) };
}
export type ClipRecord = ReturnType<typeof clipLayers>['record'];

/** For each layer, the bounds within which no repair and no clip changes a value. */
function safeBounds(names: string[], decoded: Fp16Histogram[]): [lower: number, upper: number][] {
  const all = REPAIRS.map((method) =>
    repairLayers(names, decoded, method).histograms.map((histogram) => {
      const layer = new Distribution(histogram);
      return CLIPS.map((strategy) => boundsOf(layer, strategy));
    }),
  );
  return names.map((_, layer) => {
    const bounds = all.flatMap((each) => each[layer]);
    return [Math.max(...bounds.map(([lower]) => lower)), Math.min(...bounds.map(([, upper]) => upper))];
  });
}

/** Moves the pairs within the bounds to the front, in place, and returns how many they are. */
function partition([baseline, candidate]: Fp16Pair, lower: number, upper: number): number {
  const values = halfTable();
  let end = candidate.length;
  for (let i = end - 1; i >= 0; i--) {
    const pattern = candidate[i];
    if (values[pattern] >= lower && values[pattern] <= upper) continue;
    const other = baseline[i];
    end--;
    candidate[i] = candidate[end];
    baseline[i] = baseline[end];
    candidate[end] = pattern;
    baseline[end] = other;
  }
  return end;
}

/**
 * The 16 JPEG conditions differ only in their outliers, about one value in 400: those that some repair or clip may
 * change. So the rest are compared with the baseline once. This gives the comparisons of the condition with these repairs.
 */
export function splitOutliers(layers: LayerPairs, names: string[], decoded: Fp16Histogram[]) {
  const bounds = safeBounds(names, decoded);
  function* part(layer: number, wantsOutliers: boolean): Generator<Fp16Pair> {
    for (const pair of layers[layer]()) {
      const end = partition(pair, ...bounds[layer]);
      yield pair.map((halves) => (wantsOutliers ? halves.slice(end) : halves.subarray(0, end))) as Fp16Pair;
    }
  }
  const rest = pairComparison(layers.map((_, layer) => () => part(layer, false)));
  const outliers = layers.map((_, layer) => [...part(layer, true)]);
  const repaired = (pairs: Fp16Pair[], repair: LayerRepair) =>
    pairs.map(([baseline, raw]): Fp16Pair => [baseline, applyRepair(raw.slice(), repair)]);
  return (repairs?: LayerRepair[]) => [
    rest,
    pairComparison(outliers.map((pairs, layer) => () => (repairs ? repaired(pairs, repairs[layer]) : pairs))),
  ];
}
