/**
 * The lossy codec. A value becomes the nearest point of its tensor's grid, and a pixel says which. One that lies
 * beyond the grid, or is no number, gets a black pixel and is kept exactly: nothing is clipped.
 */
import { entropyBits } from '../../formats/png.ts';
import { decodeBytes, dtypeOf } from '../../formats/tensors/dtypes.ts';
import type { Floats } from '../../formats/tensors/floats.ts';
import type { Grid } from './manifest.ts';

const ESCAPE = 0;
const MIDDLE = 128;
const LARGEST: Record<string, number> = { F16: 65504, BF16: 3.38e38, F32: 3.4e38, F64: 1e308 };

/** Of one span. `fine` has the lowest bits of each grid point, packed, and `escapes` the values that are kept. */
export interface Quantised {
  pixels: Uint8Array;
  fine: Uint8Array;
  escapes: Uint8Array;
}

export const fineBytes = (count: number, { shift }: Pick<Grid, 'shift'>): number =>
  Math.ceil((count * shift) / 8);
export const escapeCount = (pixels: Uint8Array): number =>
  pixels.reduce((count, pixel) => count + Number(pixel === ESCAPE), 0);

/** The index of the point that is the centre. */
const originOf = (shift: number) => (MIDDLE << shift) + ((1 << shift) >> 1);

function placeOnGrid(values: Floats, { centre, step, shift }: Grid, largest: number) {
  const pixels = new Uint8Array(values.length);
  const fine = new Uint8Array(fineBytes(values.length, { shift }) + 1);
  const escaped: number[] = [];
  const [origin, mask, scale] = [originOf(shift), (1 << shift) - 1, 1 / step];
  for (let i = 0; i < values.length; i++) {
    const point = Math.floor((values[i] - centre) * scale + 0.5) + origin;
    if (point > mask && point < 256 << shift && Math.abs(values[i]) + step < largest) {
      pixels[i] = point >> shift;
      if (shift === 0) continue;
      const bits = (point & mask) << ((i * shift) & 7);
      fine[(i * shift) >> 3] |= bits;
      fine[((i * shift) >> 3) + 1] |= bits >> 8;
    } else escaped.push(i);
  }
  return { pixels, fine: fine.subarray(0, -1), escaped };
}

export function quantise(bytes: Uint8Array, dtype: string, grid: Grid): Quantised {
  const type = dtypeOf({ dtype });
  const width = type.bits / 8;
  const { pixels, fine, escaped } = placeOnGrid(decodeBytes(type, bytes), grid, LARGEST[dtype]);
  const escapes = new Uint8Array(width * escaped.length);
  escaped.forEach((at, index) => escapes.set(bytes.subarray(width * at, width * (at + 1)), width * index));
  return { pixels, fine, escapes };
}

/** Only additions, multiplications and roundings, which give the same bits on every machine. */
export function dequantise({ pixels, fine, escapes }: Quantised, dtype: string, grid: Grid): Uint8Array {
  const { centre, step, shift } = grid;
  const { bits, encode } = dtypeOf({ dtype });
  const values = dtype === 'F64' ? new Float64Array(pixels.length) : new Float32Array(pixels.length);
  const [origin, mask] = [originOf(shift), (1 << shift) - 1];
  for (let i = 0; i < pixels.length; i++) {
    const at = (i * shift) >> 3;
    const low = shift && ((fine[at] | ((fine[at + 1] ?? 0) << 8)) >> ((i * shift) & 7)) & mask;
    values[i] = centre + (((pixels[i] << shift) | low) - origin) * step;
  }
  const bytes = (encode as NonNullable<typeof encode>)(values);
  const width = bits / 8;
  for (let i = pixels.indexOf(ESCAPE), taken = 0; i >= 0; i = pixels.indexOf(ESCAPE, i + 1))
    bytes.set(escapes.subarray(taken, (taken += width)), width * i);
  return bytes;
}

/** About how many bits a value of this sample would take. */
export function estimateBits(sample: Floats, dtype: string, grid: Grid): number {
  const counts = new Uint32Array(256);
  for (const pixel of placeOnGrid(sample, grid, LARGEST[dtype]).pixels) counts[pixel]++;
  return grid.shift + entropyBits(counts) + (counts[ESCAPE] * dtypeOf({ dtype }).bits) / sample.length;
}
