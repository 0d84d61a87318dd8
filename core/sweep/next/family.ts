/** Model sizes that continue those of a sweep, with the exact number of parameters of each. */
import { least, mean, range, sum } from 'd3-array';
import { freshConfig, parameterCount } from '../../models/registry.ts';
import { FIELDS, settingProblems, type Settings } from '../../train/settings/settings.ts';
import { sizeText, type ModelSize } from '../design/axes.ts';

export interface CountedSize {
  size: ModelSize;
  params: number;
}

/** How far the family is followed from its runs, and how closely it is sampled around a target, all in log parameters. */
const [REACH, NEAR, STEP] = [30, 0.8, 0.05];

const MOST_LAYERS = FIELDS.nLayer.rule?.max ?? Infinity;

const greatestDivisor = (a: number, b: number): number => (b === 0 ? a : greatestDivisor(b, a % b));
const nearestMultiple = (value: number, unit: number) => unit * Math.max(1, Math.round(value / unit));

/** A measure of the sizes as a power of their parameters, drawn through the size that is nearest. */
function trendOf(known: CountedSize[], measure: (size: ModelSize) => number): (place: number) => number {
  const placeOf = ({ params }: CountedSize) => Math.log(params);
  const centre = mean(known, placeOf) as number;
  const slope =
    sum(known, (each) => (placeOf(each) - centre) * Math.log(measure(each.size))) /
    sum(known, (each) => (placeOf(each) - centre) ** 2);
  return (place) => {
    const nearest = least(known, (each) => Math.abs(placeOf(each) - place)) as CountedSize;
    return measure(nearest.size) * Math.exp(Math.max(0, slope) * (place - placeOf(nearest)));
  };
}

/** The family's shape at about e^place parameters. What all sizes share, such as the width of a head, stays. */
function shapesOf(known: CountedSize[], keyValueHeads: number): (place: number) => ModelSize {
  const headWidthOf = ({ hidden, heads }: ModelSize) => hidden / heads;
  const [hiddenAt, depthAt, headWidthAt] = [
    trendOf(known, ({ hidden }) => hidden),
    trendOf(known, ({ depth }) => depth),
    trendOf(known, headWidthOf),
  ];
  const unit = known.map(({ size }) => headWidthOf(size)).reduce(greatestDivisor);
  const sameHeads = known.every(({ size }) => size.heads === known[0].size.heads);
  return (place) => {
    const headWidth = nearestMultiple(headWidthAt(place), sameHeads ? greatestDivisor(unit, 8) : unit);
    const heads = sameHeads
      ? known[0].size.heads
      : nearestMultiple(hiddenAt(place) / headWidth, keyValueHeads || 1);
    return { hidden: heads * headWidth, depth: nearestMultiple(depthAt(place), 1), heads };
  };
}

/**
 * Counts a model's parameters as its job would. Null if that does not give the counts that were measured. A plan only
 * estimates the vocabulary, so it is worked out from a finished model.
 */
function counterOf(known: CountedSize[], settings: Settings): ((size: ModelSize) => number) | null {
  const count = ({ hidden, depth, heads }: ModelSize, vocabSize: number) =>
    parameterCount(
      freshConfig({ ...settings, nEmbd: hidden, nLayer: depth, nHead: heads, vocabSize }, settings.arch),
    );
  const [{ size, params }] = known;
  const vocabulary = (params - count(size, 0)) / (count(size, 1) - count(size, 0));
  // Seeds may hold out other files, and so find a few characters more or fewer.
  const agrees = known.every((each) => Math.abs(count(each.size, vocabulary) / each.params - 1) < 0.02);
  return Number.isInteger(vocabulary) && vocabulary > 0 && agrees ? (each) => count(each, vocabulary) : null;
}

/** Valid sizes around `target` parameters, other than the `known` ones. Those must be two or more, of Anneal's trainer. */
export function sizesNear(target: number, known: CountedSize[], settings: Settings): CountedSize[] {
  const count = counterOf(known, settings);
  if (!count) return [];
  const shapeAt = shapesOf(known, settings.nKvHead);
  const isValid = ({ hidden, depth, heads }: ModelSize) =>
    settingProblems({ ...settings, nEmbd: hidden, nLayer: depth, nHead: heads }).length === 0;

  // Where embeddings are most of a small model, the trend misses the count of a large one, so the place is searched for.
  let [low, high] = [-REACH, REACH].map((offset) => Math.log(known[0].params) + offset);
  while (high - low > STEP) {
    const middle = (low + high) / 2;
    const shape = shapeAt(middle);
    if (shape.depth > MOST_LAYERS || count(shape) > target) high = middle;
    else low = middle;
  }
  const shapes = new Map(
    range(low - NEAR, high + NEAR, STEP)
      .map(shapeAt)
      .map((size) => [sizeText(size), size]),
  );
  for (const { size } of known) shapes.delete(sizeText(size));
  return [...shapes.values()].filter(isValid).map((size) => ({ size, params: count(size) }));
}
