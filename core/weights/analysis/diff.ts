/** The study's diagnostics, for any two models. */
import { countOf, readHalves, readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { refusal } from '../../system/errors.ts';
import { abridge } from '../../system/units.ts';
import { counterparts, stretches, totalCount, type WeightSource } from '../model/source.ts';
import { diagnose, type Diagnostics, type LayerDamage } from './diagnostics.ts';
import { Counter } from './fp16-histogram.ts';
import { Pairs, type Pair } from './pairs.ts';
import { Distance, type Errors } from './statistics.ts';

export interface Difference extends Omit<Diagnostics, 'layers'>, Errors {
  a: string;
  b: string;
  /** The counts are of fp16 values, as in the study. The errors are in the tensors' own precision. */
  layers: (LayerDamage & Errors)[];
  only_in_a: string[];
  only_in_b: string[];
  other_shape: string[];
  notes: string[];
}

const describeTensor = ({ name, shape }: StoredTensor) => `${name} [${shape.join(', ')}]`;

export async function difference(
  a: WeightSource,
  b: WeightSource,
  onProgress: (fraction: number) => void,
): Promise<Difference> {
  const [inA, inB] = [a, b].map(counterparts);
  const matched = a.tensors.flatMap((left) => {
    const right = inB(left.name);
    return right ? { left, right } : [];
  });
  const isAlike = ({ left, right }: (typeof matched)[number]) => left.shape.join() === right.shape.join();
  const pairs = matched.filter(isAlike);
  if (pairs.length === 0) {
    const names = (source: WeightSource) => abridge(source.tensors.map(describeTensor), 2);
    const message = `${a.path} and ${b.path} have no tensor of the same name and shape: one has ${names(a)}, and the other ${names(b)}.`;
    throw refusal('nothing-in-common', message, 'Compare two checkpoints of one model.');
  }

  // The halves are read three times: for the bit fields, the censuses and the histogram.
  const total = 3 * totalCount(pairs.map(({ left }) => left));
  let done = 0;
  function* halvesOf({ left, right }: (typeof pairs)[number]): Generator<Pair> {
    for (const [first, count] of stretches(countOf(left))) {
      yield [readHalves(left, first, count), readHalves(right, first, count)];
      onProgress((0.8 * (done += count)) / total);
    }
  }
  const counters = [new Counter(), new Counter()];
  const { diagnostics } = await diagnose(
    pairs.map((pair) => ({
      name: pair.left.name,
      count: countOf(pair.left),
      censuses() {
        for (const sides of halvesOf(pair)) sides.forEach((halves, side) => counters[side].addAll(halves));
        return counters.map((counter) => counter.take());
      },
    })),
    [new Pairs(pairs.map((pair) => () => halvesOf(pair)))],
  );
  const overall = new Distance();
  const layers = pairs.map(({ left, right }, index) => {
    const own = new Distance();
    for (const stretch of stretches(countOf(left))) {
      const [before, after] = [left, right].map((tensor) => readValues(tensor, ...stretch));
      for (const distance of [own, overall]) distance.add(before, after);
    }
    onProgress(0.8 + (0.2 * index) / pairs.length);
    return { ...diagnostics.layers[index], ...own.result() };
  });
  return {
    a: a.path,
    b: b.path,
    ...diagnostics,
    ...overall.result(),
    layers,
    only_in_a: a.tensors.flatMap(({ name }) => (inB(name) ? [] : name)),
    only_in_b: b.tensors.flatMap(({ name }) => (inA(name) ? [] : name)),
    other_shape: matched.flatMap((pair) => (isAlike(pair) ? [] : pair.left.name)),
    notes: [...a.notes.map((note) => `A: ${note}`), ...b.notes.map((note) => `B: ${note}`)],
  };
}
