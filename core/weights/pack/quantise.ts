/**
 * The lossy codec. A value becomes the nearest point of its grid, and a pixel says which. One that lies beyond the
 * grid, or is no number, gets a black pixel and is kept exactly: nothing is clipped.
 *
 * `exponents` has one for each value, as `scales.ts` describes. Each time that it halves a value's step, one more low
 * bit is stored apart from the pixel, so that all the pixels of a tensor are spread alike and can share one code.
 */
import { entropyBits } from '../../formats/png.ts';
import { decodeBytes, dtypeOf } from '../../formats/tensors/dtypes.ts';
import type { Floats } from '../../formats/tensors/floats.ts';
import type { Grid } from './manifest.ts';
import { LEAST_EXPONENT, MOST_EXPONENT } from './scales.ts';

const ESCAPE = 0;
const MIDDLE = 128;
const LARGEST: Record<string, number> = { F16: 65504, BF16: 3.38e38, F32: 3.4e38, F64: 1e308 };
/** Written out, since machines may differ in the last bit of a root. */
const QUARTER_OCTAVES = [1, 1.189207, 1.414214, 1.681793];

/** Of one span. `fine` has the lowest bits of each grid point, packed, and `escapes` the values that are kept. */
export interface Quantised {
  pixels: Uint8Array;
  fine: Uint8Array;
  escapes: Uint8Array;
}

/** By exponent, from the least on. An origin is the index of the point that is the centre. */
function gridsByExponent({ step, shift }: Grid) {
  const exponents = Array.from(
    { length: MOST_EXPONENT - LEAST_EXPONENT + 1 },
    (_, at) => at + LEAST_EXPONENT,
  );
  const factorOf = (exponent: number) =>
    (QUARTER_OCTAVES[exponent & 3] * (1 << ((exponent - LEAST_EXPONENT) >> 2))) /
    (1 << (-LEAST_EXPONENT >> 2));
  const shifts = Int32Array.from(exponents, (exponent) => shift + Math.max(0, -exponent >> 2));
  return {
    steps: Float64Array.from(exponents, (exponent) => step * factorOf(exponent)),
    shifts,
    origins: shifts.map((bits) => (MIDDLE << bits) + ((1 << bits) >> 1)),
  };
}

export function fineBytes({ shift }: Grid, exponents: Int8Array): number {
  let bits = shift * exponents.length;
  for (let i = 0; i < exponents.length; i++) if (exponents[i] < 0) bits += -exponents[i] >> 2;
  return Math.ceil(bits / 8);
}

export const escapeCount = (pixels: Uint8Array): number =>
  pixels.reduce((count, pixel) => count + Number(pixel === ESCAPE), 0);

function placeOnGrid(values: Floats, grid: Grid, exponents: Int8Array, largest: number) {
  const pixels = new Uint8Array(values.length);
  const fine = new Uint8Array(fineBytes(grid, exponents));
  const escaped: number[] = [];
  const { centre } = grid;
  const { steps, shifts, origins } = gridsByExponent(grid);
  const inverses = steps.map((step) => 1 / step);
  // `pending` holds the `held` bits that do not fill a byte yet.
  let pending = 0;
  let held = 0;
  let written = 0;
  for (let i = 0; i < values.length; i++) {
    const kind = exponents[i] - LEAST_EXPONENT;
    const shift = shifts[kind];
    const mask = (1 << shift) - 1;
    const point = Math.floor((values[i] - centre) * inverses[kind] + 0.5) + origins[kind];
    if (point > mask && point < 256 << shift && Math.abs(values[i]) + steps[kind] < largest) {
      pixels[i] = point >> shift;
      pending |= (point & mask) << held;
    } else escaped.push(i);
    for (held += shift; held >= 8; held -= 8, pending >>= 8) fine[written++] = pending;
  }
  if (held > 0) fine[written] = pending;
  return { pixels, fine, escaped };
}

export function quantise(bytes: Uint8Array, dtype: string, grid: Grid, exponents: Int8Array): Quantised {
  const type = dtypeOf({ dtype });
  const width = type.bits / 8;
  const { pixels, fine, escaped } = placeOnGrid(decodeBytes(type, bytes), grid, exponents, LARGEST[dtype]);
  const escapes = new Uint8Array(width * escaped.length);
  escaped.forEach((at, index) => escapes.set(bytes.subarray(width * at, width * (at + 1)), width * index));
  return { pixels, fine, escapes };
}

/** Only additions, multiplications and roundings, which give the same bits on every machine. */
export function dequantise(
  { pixels, fine, escapes }: Quantised,
  dtype: string,
  grid: Grid,
  exponents: Int8Array,
): Uint8Array {
  const { centre } = grid;
  const { steps, shifts, origins } = gridsByExponent(grid);
  const { bits, encode } = dtypeOf({ dtype });
  const values = dtype === 'F64' ? new Float64Array(pixels.length) : new Float32Array(pixels.length);
  for (let i = 0, pending = 0, held = 0, read = 0; i < pixels.length; i++) {
    const kind = exponents[i] - LEAST_EXPONENT;
    const shift = shifts[kind];
    for (; held < shift; held += 8) pending |= fine[read++] << held;
    const point = (pixels[i] << shift) | (pending & ((1 << shift) - 1));
    pending >>= shift;
    held -= shift;
    values[i] = centre + (point - origins[kind]) * steps[kind];
  }
  const bytes = (encode as NonNullable<typeof encode>)(values);
  const width = bits / 8;
  for (let i = pixels.indexOf(ESCAPE), taken = 0; i >= 0; i = pixels.indexOf(ESCAPE, i + 1))
    bytes.set(escapes.subarray(taken, (taken += width)), width * i);
  return bytes;
}

/** About how many bits a value of this sample would take. */
export function estimateBits(sample: Floats, dtype: string, grid: Grid, exponents: Int8Array): number {
  const counts = new Uint32Array(256);
  const { pixels, fine } = placeOnGrid(sample, grid, exponents, LARGEST[dtype]);
  for (const pixel of pixels) counts[pixel]++;
  return entropyBits(counts) + (8 * fine.length + counts[ESCAPE] * dtypeOf({ dtype }).bits) / sample.length;
}
