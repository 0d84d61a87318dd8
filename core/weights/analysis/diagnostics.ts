/** What differs between two sets of fp16 weights, bit field by bit field. */
import { Counter, Distribution, nonFinite, type Census } from './fp16-histogram.ts';
import { resultOf, studyBinner, type Histogram } from './histogram.ts';
import type { Pairs } from './pairs.ts';

/** A finite value is an extreme outlier beyond this many times the largest of its layer's baseline. */
const EXTREME = 10;

export interface ComparedLayer {
  name: string;
  count: number;
  /** Of the baseline and the candidate. */
  censuses: () => Census[];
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

function histogramOf(census: Census): Histogram {
  const { values, counts, total } = new Distribution(census);
  const binner = studyBinner(values[0], values[values.length - 1], total);
  values.forEach((value, i) => binner?.add(value, counts[i]));
  return resultOf(binner);
}

const sumOf = <Item>(items: Item[], term: (item: Item) => number) =>
  items.reduce((sum, item) => sum + term(item), 0);

/**
 * Each pair of values is in one of the `parts`. `relativeError` is the root mean square of the finite differences over
 * that of the baseline.
 */
export async function diagnose(
  layers: ComparedLayer[],
  parts: Pairs[],
): Promise<{ diagnostics: Diagnostics; relativeError: number }> {
  const tallies = await Promise.all(parts.map((part) => part.tally()));
  const overall = [new Counter(), new Counter()];
  const damages = layers.map((layer, index): LayerDamage => {
    const censuses = layer.censuses();
    censuses.forEach(({ patterns, counts }, side) =>
      patterns.forEach((pattern, i) => overall[side].add(pattern, counts[i])),
    );
    const [before, after] = censuses.map((census) => new Distribution(census));
    const limit = EXTREME * before.maxAbs;
    const own = tallies.map((tally) => tally.layers[index]);
    const differing = (bit: number) =>
      sumOf(own, ({ fields }) => fields.reduce((sum, count, kind) => (kind & bit ? sum + count : sum), 0));
    return {
      layer: layer.name,
      sign_mismatch_count: differing(4),
      exponent_mismatch_count: differing(2),
      mantissa_mismatch_count: differing(1),
      exponent_to31_count: sumOf(own, ({ lost }) => lost),
      finite_extreme_outlier_count: after.sum((value) => Number(Math.abs(value) > limit)),
      ...nonFinite(censuses[1]),
      finite_count: after.total,
      max_abs_weight: after.maxAbs,
    };
  });

  const deltas = tallies.map((tally) => tally.deltas);
  const [low, high] = [
    Math.min(...deltas.map((each) => each.low)),
    Math.max(...deltas.map((each) => each.high)),
  ];
  const [count, squares, baselineSquares] = (['count', 'squares', 'baselineSquares'] as const).map((key) =>
    sumOf(deltas, (each) => each[key]),
  );
  const binned = await Promise.all(parts.map((part) => part.histogram(low, high, count)));
  const sums = Object.fromEntries(COUNTS.map((key) => [key, sumOf(damages, (layer) => layer[key])]));
  const diagnostics = {
    total_count: sumOf(layers, (layer) => layer.count),
    ...(sums as Omit<Damage, 'max_abs_weight'>),
    max_abs_weight: damages.reduce((most, layer) => Math.max(most, layer.max_abs_weight), 0),
    layers: damages,
    histograms: {
      baseline: histogramOf(overall[0].take()),
      candidate: histogramOf(overall[1].take()),
      delta: {
        ...binned[0],
        counts: binned[0].counts.map((_, bin) => sumOf(binned, ({ counts }) => counts[bin])),
      },
    },
  };
  return { diagnostics, relativeError: Math.sqrt(squares / baselineSquares) || 0 };
}
