/** The floats that JavaScript has no arrays for. Narrowing rounds to nearest, and ties to even. */

export type Floats = Float32Array | Float64Array;

/** The smallest magnitude that fp16 rounds to infinity. */
export const FP16_OVERFLOW = 65520;

interface Minifloat {
  exponentBits: number;
  mantissaBits: number;
  bias: number;
  /** Which patterns are no numbers: the top exponent as in IEEE 754, all ones, the negative zero, or none. */
  special: 'ieee' | 'ones' | 'negative-zero' | 'none';
}

/** The value of every bit pattern. */
export function minifloatTable({ exponentBits, mantissaBits, bias, special }: Minifloat): Float32Array {
  const signBit = 1 << (exponentBits + mantissaBits);
  return Float32Array.from({ length: 2 * signBit }, (_, bits) => {
    const sign = bits & signBit ? -1 : 1;
    const exponent = (bits & (signBit - 1)) >> mantissaBits;
    const fraction = (bits & ((1 << mantissaBits) - 1)) / (1 << mantissaBits);
    if (special === 'ieee' && exponent === (1 << exponentBits) - 1) return fraction ? NaN : sign * Infinity;
    if (special === 'ones' && (bits | signBit) === 2 * signBit - 1) return NaN;
    if (special === 'negative-zero' && bits === signBit) return NaN;
    return exponent === 0
      ? sign * fraction * 2 ** (1 - bias)
      : sign * (1 + fraction) * 2 ** (exponent - bias);
  });
}

let halves: Float32Array | undefined;

export const halfTable = (): Float32Array =>
  (halves ??= minifloatTable({ exponentBits: 5, mantissaBits: 10, bias: 15, special: 'ieee' }));

export const isFiniteHalf = (bits: number): boolean => (bits & 0x7c00) !== 0x7c00;

export function decodeByTable(table: Float32Array, bits: Uint8Array | Uint16Array): Float32Array {
  const values = new Float32Array(bits.length);
  for (let i = 0; i < bits.length; i++) values[i] = table[bits[i]];
  return values;
}

export const widenFloat16 = (bits: Uint16Array): Float32Array => decodeByTable(halfTable(), bits);

export function widenBfloat16(bits: Uint16Array): Float32Array {
  const wide = new Uint32Array(bits.length);
  for (let i = 0; i < bits.length; i++) wide[i] = bits[i] << 16;
  return new Float32Array(wide.buffer);
}

/** Beyond 2⁵², doubles are whole numbers, so the addition does the rounding. */
const roundToEven = (magnitude: number) => magnitude + 2 ** 52 - 2 ** 52;

/** In one step: going through fp32 would round twice. */
export function toHalf(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  const magnitude = Math.abs(value);
  if (magnitude >= FP16_OVERFLOW) return sign | 0x7c00;
  const binade = Math.max(0, 31 - Math.clz32(magnitude * 2 ** 14));
  return sign | ((binade << 10) + roundToEven((magnitude * 2 ** 24) / (1 << binade)));
}

const bitsOf = (values: Float32Array) => new Int32Array(values.buffer, values.byteOffset, values.length);

export function narrowFloat16(values: Floats): Uint16Array {
  const narrow = new Uint16Array(values.length);
  if (values instanceof Float64Array) return narrow.map((_, i) => toHalf(values[i]));
  const bits = bitsOf(values);
  for (let i = 0; i < bits.length; i++) {
    const magnitude = bits[i] & 0x7fffffff;
    narrow[i] =
      magnitude >= 0x38800000 && magnitude < 0x47800000
        ? ((bits[i] >> 16) & 0x8000) | ((magnitude - 0x38000000 + 0xfff + ((magnitude >> 13) & 1)) >> 13)
        : toHalf(values[i]);
  }
  return narrow;
}

export function narrowBfloat16(values: Float32Array): Uint16Array {
  const narrow = new Uint16Array(values.length);
  const bits = bitsOf(values);
  for (let i = 0; i < bits.length; i++)
    narrow[i] = Number.isNaN(values[i]) ? 0x7fc0 : (bits[i] + 0x7fff + ((bits[i] >> 16) & 1)) >>> 16;
  return narrow;
}
