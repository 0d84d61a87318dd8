/** Repairs and clips what JPEG has decoded, layer by layer. Statistics are in fp64, and each result is rounded to fp16 once. */
import { halfTable, isFiniteHalf, toHalf } from '../../formats/tensors/floats.ts';
import { notFinite } from '../analysis/counts.ts';
import { Counter, Distribution, nonFinite, recount, type Census } from '../analysis/fp16-histogram.ts';
import { tally, weightedHistogram } from '../analysis/histogram.ts';
import { CLIPS, REPAIRS, type Clip, type Repair } from './registry.ts';

/** What happens to one layer: what takes the place of NaN and infinity, and then the bounds. */
export interface Remedy {
  replacement: number;
  lower: number;
  upper: number;
}

/** In place. */
export function applyRemedy(halves: Uint16Array, { replacement, lower, upper }: Remedy): Uint16Array {
  const values = halfTable();
  const [standIn, lowest, highest] = [replacement, lower, upper].map(toHalf);
  // Magnitudes rise with their patterns, so one comparison passes nearly every value.
  const untouched = toHalf(Math.max(0, Math.min(-lower, upper))) & 0x7fff;
  for (let i = 0; i < halves.length; i++) {
    if ((halves[i] & 0x7fff) < untouched) continue;
    const pattern = isFiniteHalf(halves[i]) ? halves[i] : standIn;
    halves[i] = values[pattern] < lower ? lowest : values[pattern] > upper ? highest : pattern;
  }
  return halves;
}

export interface Mended {
  remedies: Remedy[];
  censuses: Census[];
}

const counter = new Counter();

function remedied(census: Census, remedy: Remedy): Census {
  const patterns = applyRemedy(census.patterns.slice(), remedy);
  return recount({ patterns, counts: census.counts }, counter);
}

const total = <Key extends string>(rows: Record<Key, number>[], key: Key) =>
  rows.reduce((sum, row) => sum + row[key], 0);

/** A layer with no finite value has no median or mean, and gets zero. */
export function repairLayers(names: string[], decoded: Census[], method: Repair) {
  const replacements = new Map<number, number>();
  const layer_records = decoded.map((census, index) => {
    const finite = new Distribution(census);
    const replacement =
      method === 'zero' || finite.total === 0 ? 0 : method === 'layer_median' ? finite.median : finite.mean;
    const found = nonFinite(census);
    const repaired_count = notFinite(found);
    if (repaired_count > 0) tally(replacements, halfTable()[toHalf(replacement)], repaired_count);
    return { layer: names[index], replacement, ...found, repaired_count };
  });
  const remedies = layer_records.map(({ replacement }) => ({
    replacement,
    lower: -Infinity,
    upper: Infinity,
  }));
  const record = {
    method,
    nan_count: total(layer_records, 'nan_count'),
    posinf_count: total(layer_records, 'posinf_count'),
    neginf_count: total(layer_records, 'neginf_count'),
    repaired_value_count: total(layer_records, 'repaired_count'),
    layer_records,
    repaired_histogram: weightedHistogram(replacements),
  };
  return { record, remedies, censuses: decoded.map((census, index) => remedied(census, remedies[index])) };
}
export type RepairRecord = ReturnType<typeof repairLayers>['record'];

function boundsOf(layer: Distribution, strategy: Clip): [lower: number, upper: number] {
  const [first, second] = (strategy.match(/[\d.]+/g) as string[]).map(Number);
  if (strategy.startsWith('layer_pct')) return [layer.percentile(first), layer.percentile(second)];
  const { mean, deviation } = layer;
  return [mean - first * deviation, mean + first * deviation];
}

/** The bounds come from the repaired values alone, as a decoder would have no others. */
export function clipLayers(names: string[], repaired: Mended, strategy: Clip) {
  const [before, after, moves] = [0, 1, 2].map(() => new Map<number, number>());
  const values = halfTable();
  const remedies: Remedy[] = [];
  const layers = repaired.censuses.map((census, index) => {
    const layer = new Distribution(census);
    const [lower, upper] = boundsOf(layer, strategy);
    remedies.push({ ...repaired.remedies[index], lower, upper });
    let changed_count = 0;
    applyRemedy(census.patterns.slice(), remedies[index]).forEach((clipped, at) => {
      const [from, count] = [census.patterns[at], census.counts[at]];
      if (clipped === from) return;
      changed_count += count;
      tally(before, values[from], count);
      tally(after, values[clipped], count);
      tally(moves, values[clipped] - values[from], count);
    });
    const ends = [layer.values[0], layer.values[layer.values.length - 1]];
    const post_max_abs = Math.max(...ends.map((end) => Math.abs(Math.min(Math.max(end, lower), upper))));
    return {
      layer: names[index],
      strategy,
      lower,
      upper,
      pre_max_abs: layer.maxAbs,
      post_max_abs,
      changed_count,
    };
  });
  const record = {
    strategy,
    layers,
    total_clipped_count: total(layers, 'changed_count'),
    changed_pre_histogram: weightedHistogram(before),
    changed_post_histogram: weightedHistogram(after),
    changed_delta_histogram: weightedHistogram(moves),
  };
  return {
    record,
    remedies,
    censuses: repaired.censuses.map((census, index) => remedied(census, remedies[index])),
  };
}
export type ClipRecord = ReturnType<typeof clipLayers>['record'];

/** For each layer, the bounds within which no repair and no clip changes a value. */
export function safeBounds(names: string[], decoded: Census[]): [lower: number, upper: number][] {
  const all = REPAIRS.map((method) =>
    repairLayers(names, decoded, method).censuses.map((census) => {
      const layer = new Distribution(census);
      return CLIPS.map((strategy) => boundsOf(layer, strategy));
    }),
  );
  return names.map((_, layer) => {
    const bounds = all.flatMap((each) => each[layer]);
    return [Math.max(...bounds.map(([lower]) => lower)), Math.min(...bounds.map(([, upper]) => upper))];
  });
}
