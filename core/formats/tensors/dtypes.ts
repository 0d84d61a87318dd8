/** The types that a file of tensors can hold, and how their bytes become numbers. */
import { bytesOf } from '../../system/files.ts';
import { BLOCK_TYPES, decodeBlocks } from './block-types.ts';
import {
  decodeByTable,
  minifloatTable,
  narrowBfloat16,
  narrowFloat16,
  widenBfloat16,
  widenFloat16,
  type Floats,
} from './floats.ts';

export interface Dtype {
  bits: number;
  isFloat: boolean;
  /** For a quantised type, how many values are stored together. `bits` is then their average. */
  block?: number;
  /** NumPy's name for it, where it has one. */
  npy?: string;
  /** The buffer holds whole values, and nothing else. */
  decode: (buffer: ArrayBuffer) => Floats;
  /** For the floats that are wide enough to be worth quantising. */
  encode?: (values: Floats) => Uint8Array;
}

/** Values of under a byte are packed from the lowest bit up. */
function unpack(bytes: Uint8Array, bits: number): Uint8Array {
  if (bits === 8) return bytes;
  const codes = new Uint8Array(Math.floor((8 * bytes.length) / bits));
  for (let i = 0, bit = 0; i < codes.length; i++, bit += bits)
    codes[i] = ((bytes[bit >> 3] | ((bytes[(bit >> 3) + 1] ?? 0) << 8)) >> (bit & 7)) & ((1 << bits) - 1);
  return codes;
}

function tabled(table: Float32Array): Dtype {
  const bits = Math.log2(table.length);
  return {
    bits,
    isFloat: true,
    decode: (buffer) => decodeByTable(table, unpack(new Uint8Array(buffer), bits)),
  };
}

const small = (
  exponentBits: number,
  mantissaBits: number,
  bias: number,
  special: Parameters<typeof minifloatTable>[0]['special'],
) => tabled(minifloatTable({ exponentBits, mantissaBits, bias, special }));

function whole(npy: string, Values: new (buffer: ArrayBuffer) => ArrayLike<number | bigint>): Dtype {
  const bits = 8 * Number(npy.at(-1));
  const decode = (buffer: ArrayBuffer) =>
    bits === 64
      ? Float64Array.from(new Values(buffer), Number)
      : new Float64Array(new Values(buffer) as ArrayLike<number>);
  return { bits, isFloat: false, npy, decode };
}

const single = (values: Floats) => (values instanceof Float32Array ? values : new Float32Array(values));

function magnitudes(buffer: ArrayBuffer): Floats {
  const parts = new Float32Array(buffer);
  return Float64Array.from({ length: parts.length / 2 }, (_, i) =>
    Math.hypot(parts[2 * i], parts[2 * i + 1]),
  );
}

/** Those of safetensors. */
// prettier-ignore
export const DTYPES = new Map(Object.entries<Dtype>({
  F64: { bits: 64, isFloat: true, npy: '<f8', decode: (buffer) => new Float64Array(buffer), encode: (values) => bytesOf(new Float64Array(values)) },
  F32: { bits: 32, isFloat: true, npy: '<f4', decode: (buffer) => new Float32Array(buffer), encode: (values) => bytesOf(single(values)) },
  F16: { bits: 16, isFloat: true, npy: '<f2', decode: (buffer) => widenFloat16(new Uint16Array(buffer)), encode: (values) => bytesOf(narrowFloat16(values)) },
  BF16: { bits: 16, isFloat: true, decode: (buffer) => widenBfloat16(new Uint16Array(buffer)), encode: (values) => bytesOf(narrowBfloat16(single(values))) },
  F8_E5M2: small(5, 2, 15, 'ieee'),
  F8_E4M3: small(4, 3, 7, 'ones'),
  F8_E5M2FNUZ: small(5, 2, 16, 'negative-zero'),
  F8_E4M3FNUZ: small(4, 3, 8, 'negative-zero'),
  F8_E8M0: tabled(Float32Array.from({ length: 256 }, (_, bits) => (bits === 255 ? NaN : 2 ** (bits - 127)))),
  F6_E3M2: small(3, 2, 3, 'none'),
  F6_E2M3: small(2, 3, 1, 'none'),
  F4: small(2, 1, 1, 'none'),
  C64: { bits: 64, isFloat: false, npy: '<c8', decode: magnitudes },
  BOOL: whole('|b1', Uint8Array),
  U8: whole('|u1', Uint8Array), I8: whole('|i1', Int8Array),
  U16: whole('<u2', Uint16Array), I16: whole('<i2', Int16Array),
  U32: whole('<u4', Uint32Array), I32: whole('<i4', Int32Array),
  U64: whole('<u8', BigUint64Array), I64: whole('<i8', BigInt64Array),
}));

const QUANTISED = new Map(
  Object.entries(BLOCK_TYPES).map(([name, type]): [string, Dtype] => {
    const decode = (buffer: ArrayBuffer) => decodeBlocks(type, new Uint8Array(buffer));
    return [name, { bits: (8 * type.bytes) / type.values, isFloat: true, block: type.values, decode }];
  }),
);

/** For a name that has been checked. */
export const dtypeOf = ({ dtype }: { dtype: string }): Dtype =>
  (DTYPES.get(dtype) ?? QUANTISED.get(dtype)) as Dtype;

export function decodeBytes(type: Dtype, bytes: Uint8Array): Floats {
  const isOwnBuffer = bytes.byteOffset === 0 && bytes.byteLength === bytes.buffer.byteLength;
  return type.decode((isOwnBuffer ? bytes : new Uint8Array(bytes)).buffer as ArrayBuffer);
}
