/**
 * Shares a budget of bits among tensors. Rounding a weight changes the predictions by about its sensitivity times the
 * squared step, so the best steps are in proportion to 1/√sensitivity. One factor, the coarseness, then scales them all.
 */
import { sum } from 'd3-array';
import { dtypeOf } from '../../formats/tensors/dtypes.ts';
import type { Floats } from '../../formats/tensors/floats.ts';
import { countOf, readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { tensorStatistics } from '../analysis/statistics.ts';
import type { Sensitivity } from '../model/sensitivity.ts';
import { chunkRanges, totalCount } from '../model/source.ts';
import type { EncodingChoice, TensorEncoding } from './contents.ts';
import type { Grid } from './manifest.ts';
import { estimateBits } from './quantise.ts';
import { exponentsOf, scalesFor, scalesOfRange, type Scales } from './scales.ts';

/** The values that are sampled from one tensor, and from all. */
const SAMPLE = 4096;
const ALL_SAMPLES = 1 << 21;
/** Without gradients, vectors keep the precision of fp16 as long as that takes no more of the budget than this. */
const VECTOR_SHARE = 0.1;
const ROUNDED_BITS = 14.5;
/** The finest and the coarsest step, in standard deviations. */
const [FINEST, COARSEST] = [1 / 5000, 64];
/** The pixels cover 127 / this many standard deviations on each side. */
const PIXELS_PER_DEVIATION = 20;

interface Profile {
  tensor: StoredTensor;
  /** Some of its values, and their exponents. */
  sample: Floats;
  exponents: Int8Array;
  scales?: Scales;
  centre: number;
  deviation: number;
  /** Its step at a coarseness of 1, by the rule without gradients until it is calibrated. */
  unit: number;
  sensitivity?: number;
}

const PIECES = 64;

/** Pieces that are spread over its rows, and over its columns. */
function sampleRanges(count: number, size: number): [first: number, count: number][] {
  if (count <= size) return [[0, count]];
  return [...chunkRanges(count, Math.ceil(count / PIECES))].map(([first, most], piece) => {
    const length = Math.min(most, Math.ceil(size / PIECES));
    return [first + Math.min(most - length, piece * length), length];
  });
}

const isVector = ({ shape }: StoredTensor) => shape.filter((side) => side > 1).length < 2;

/**
 * The rule without gradients: how coarse a tensor may be, in its own deviations. An error matters less, the more
 * weights it averages over, and more where everything passes through: vectors, embeddings, the head, the first block.
 */
function relativeStep(tensor: StoredTensor): number {
  const isAtAnEnd = /embe?d|(^|\.)(wte|wpe|tok_emb|pos_emb|(lm_)?head)\.weight$|^output\./i.test(tensor.name);
  const isInFirstBlock = /^\D*\.0\./.test(tensor.name);
  return countOf(tensor) ** 0.25 / (isAtAnEnd ? 8 : isVector(tensor) ? 4 : isInFirstBlock ? 3 : 1);
}

export class BitAllocation {
  private readonly profiles = new Map<StoredTensor, Profile>();
  private readonly rounded = new Set<StoredTensor>();

  constructor(tensors: StoredTensor[], budgetBits: number, sensitivityOf?: Sensitivity) {
    const candidates = tensors.filter((tensor) => dtypeOf(tensor).encode && tensor.bytes > 0);
    const keepsVectors =
      !sensitivityOf && 16 * totalCount(candidates.filter(isVector)) <= VECTOR_SHARE * budgetBits;
    const sampleSize = Math.max(256, Math.min(SAMPLE, ALL_SAMPLES / candidates.length));
    for (const tensor of candidates) {
      if (keepsVectors && isVector(tensor)) {
        if (tensor.dtype === 'F32') this.rounded.add(tensor);
        continue;
      }
      const { mean, std: deviation, min, max } = tensorStatistics(tensor);
      const ranges = sampleRanges(countOf(tensor), sampleSize);
      const sample = Float64Array.from(ranges.flatMap((range) => [...readValues(tensor, ...range)]));
      const isMask =
        min !== max && sample.every((value) => value === min || value === max) && (min === 0 || max === 0);
      if (mean === null || !deviation || !(deviation > 1e-30 && deviation < 1e30) || isMask) continue;
      // Around zero where it can be, so that zeros stay zeros.
      const centre = Math.abs(mean) < deviation ? 0 : mean;
      const measured = sensitivityOf?.(tensor);
      const { scales, typical: sensitivity } = measured ? scalesFor(measured, countOf(tensor)) : {};
      const exponents = Int8Array.from(
        ranges.flatMap((range) => [...exponentsOf(scales && scalesOfRange(scales, ...range), range[1])]),
      );
      const unit = deviation * relativeStep(tensor);
      this.profiles.set(tensor, { tensor, sample, exponents, scales, centre, deviation, unit, sensitivity });
    }
    if (sensitivityOf) this.calibrate();
  }

  encodingsAt(coarseness: number): EncodingChoice {
    return (tensor): TensorEncoding => {
      const profile = this.profiles.get(tensor);
      if (profile) return { grid: gridOf(profile, coarseness), scales: profile.scales };
      return this.rounded.has(tensor) ? 'rounded' : 'exact';
    };
  }

  /** Of the tensors that are not kept exactly. */
  estimateBytes(coarseness: number): number {
    let bits = ROUNDED_BITS * totalCount([...this.rounded]);
    for (const each of this.profiles.values())
      bits +=
        countOf(each.tensor) *
        estimateBits(each.sample, each.tensor.dtype, gridOf(each, coarseness), each.exponents);
    return bits / 8;
  }

  /** The finest whose estimate is within `bytes`, or the coarsest there is. */
  coarsenessFor(bytes: number): number {
    let [fine, coarse] = [-40, 20];
    for (let round = 0; round < 16; round++) {
      const middle = (fine + coarse) / 2;
      if (this.estimateBytes(2 ** middle) > bytes) fine = middle;
      else coarse = middle;
    }
    return 2 ** coarse;
  }

  /** The calibrated steps are scaled to match the rule's on the whole, which a tensor without a gradient keeps. */
  private calibrate(): void {
    const known = [...this.profiles.values()].flatMap((profile) => {
      const unit = 1 / Math.sqrt(profile.sensitivity ?? 0);
      return Number.isFinite(unit) && unit > 0 ? { profile, unit } : [];
    });
    const logRatio = sum(
      known,
      ({ profile, unit }) => countOf(profile.tensor) * Math.log(profile.unit / unit),
    );
    const scale = Math.exp(logRatio / totalCount(known.map(({ profile }) => profile.tensor)));
    for (const { profile, unit } of known) profile.unit = scale * unit;
  }
}

function gridOf({ centre, deviation, unit }: Profile, coarseness: number): Grid {
  const exact = Math.min(Math.max(coarseness * unit, FINEST * deviation), COARSEST * deviation);
  const step = Number(exact.toPrecision(3));
  const shift = Math.min(8, Math.max(0, Math.ceil(Math.log2(deviation / step / PIXELS_PER_DEVIATION))));
  return { centre, step, shift };
}
