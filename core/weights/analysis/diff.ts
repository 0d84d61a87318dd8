/** Compares two models tensor by tensor, with the diagnostics that the study uses. */
import { countOf, readHalves, readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { refusal } from '../../system/errors.ts';
import { formatList } from '../../system/units.ts';
import { damageNotes } from '../model/damage.ts';
import { tensorFinder, chunkRanges, totalCount, type WeightSource } from '../model/source.ts';
import { diagnose, pairComparison, type Diagnostics, type LayerDiagnostics } from './diagnostics.ts';
import { Fp16Counter } from './histogram.ts';
import { ErrorAccumulator, type ErrorSummary } from './statistics.ts';

export interface Difference extends Omit<Diagnostics, 'layers'>, ErrorSummary {
  a: string;
  b: string;
  /** The counts are of fp16 values, as in the study. The errors are in the tensors' own precision. */
  layers: (LayerDiagnostics & ErrorSummary)[];
  only_in_a: string[];
  only_in_b: string[];
  other_shape: string[];
  notes: string[];
}

const describeTensor = ({ name, shape }: StoredTensor) => `${name} [${shape.join(', ')}]`;

const notesOn = (source: WeightSource, side: string) =>
  [...source.notes, ...damageNotes(source)].map((note) => `${side}: ${note}`);

export async function difference(
  a: WeightSource,
  b: WeightSource,
  onProgress: (fraction: number) => void,
): Promise<Difference> {
  const [inA, inB] = [a, b].map(tensorFinder);
  const matched = a.tensors.flatMap((left) => {
    const right = inB(left.name);
    return right ? { left, right } : [];
  });
  const isAlike = ({ left, right }: (typeof matched)[number]) => left.shape.join() === right.shape.join();
  const pairs = matched.filter(isAlike);
  if (pairs.length === 0) {
    const names = (source: WeightSource) => formatList(source.tensors.map(describeTensor), 2);
    const message = `${a.origin} and ${b.origin} have no tensor of the same name and shape: one has ${names(a)}, and the other ${names(b)}.`;
    throw refusal('nothing-in-common', message, 'Compare two checkpoints of one model.');
  }

  // The values are read three times as fp16: for the bit fields, for their histograms, and for that of their differences.
  const total = 3 * totalCount(pairs.map(({ left }) => left));
  let done = 0;
  function* halvesOf({ left, right }: (typeof pairs)[number]): Generator<[Uint16Array, Uint16Array]> {
    for (const [first, count] of chunkRanges(countOf(left))) {
      yield [readHalves(left, first, count), readHalves(right, first, count)];
      onProgress((0.8 * (done += count)) / total);
    }
  }
  const counters = [new Fp16Counter(), new Fp16Counter()];
  const { diagnostics } = await diagnose(
    pairs.map((pair) => ({
      name: pair.left.name,
      count: countOf(pair.left),
      histograms() {
        for (const sides of halvesOf(pair)) sides.forEach((halves, side) => counters[side].addAll(halves));
        return counters.map((counter) => counter.take());
      },
    })),
    [pairComparison(pairs.map((pair) => () => halvesOf(pair)))],
  );
  const overall = new ErrorAccumulator();
  const layers = pairs.map(({ left, right }, index) => {
    const own = new ErrorAccumulator();
    for (const range of chunkRanges(countOf(left))) {
      const [before, after] = [left, right].map((tensor) => readValues(tensor, ...range));
      for (const errors of [own, overall]) errors.add(before, after);
    }
    onProgress(0.8 + (0.2 * index) / pairs.length);
    return { ...diagnostics.layers[index], ...own.result() };
  });
  return {
    a: a.origin,
    b: b.origin,
    ...diagnostics,
    ...overall.result(),
    layers,
    only_in_a: a.tensors.flatMap(({ name }) => (inB(name) ? [] : name)),
    only_in_b: b.tensors.flatMap(({ name }) => (inA(name) ? [] : name)),
    other_shape: matched.flatMap((pair) => (isAlike(pair) ? [] : pair.left.name)),
    notes: [...notesOn(a, 'A'), ...notesOn(b, 'B')],
  };
}
