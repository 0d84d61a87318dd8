/**
 * The 16 JPEG conditions differ only in a fringe of their values, about one in 400: those that some repair or clip may
 * change. So the rest are compared with the baseline once, for all of them.
 */
import { halfTable } from '../../formats/tensors/floats.ts';
import { Pairs, type Pair } from '../analysis/pairs.ts';
import { applyRemedy, type Remedy } from './repair.ts';

/** Moves the pairs within the bounds to the front, in place, and returns how many they are. */
function partition([baseline, candidate]: Pair, lower: number, upper: number): number {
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

/** Gives the pairs of the condition that has these remedies, or none. */
export function splitFringe(
  layers: (() => Iterable<Pair>)[],
  bounds: [lower: number, upper: number][],
): (remedies?: Remedy[]) => Pairs[] {
  function* part(layer: number, isFringe: boolean): Generator<Pair> {
    for (const pair of layers[layer]()) {
      const end = partition(pair, ...bounds[layer]);
      yield pair.map((halves) => (isFringe ? halves.slice(end) : halves.subarray(0, end))) as Pair;
    }
  }
  const rest = new Pairs(layers.map((_, layer) => () => part(layer, false)));
  const fringes = layers.map((_, layer) => [...part(layer, true)]);
  const mended = (pairs: Pair[], remedy: Remedy) =>
    pairs.map(([baseline, raw]): Pair => [baseline, applyRemedy(raw.slice(), remedy)]);
  return (remedies) => [
    rest,
    new Pairs(fringes.map((pairs, layer) => () => (remedies ? mended(pairs, remedies[layer]) : pairs))),
  ];
}
