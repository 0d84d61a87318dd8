/**
 * GGUF's quantised types. Each stores a block of values as small whole numbers, with fp16 scales that they share.
 * A product of a scale and such numbers is exact in fp32, so each value is rounded once, as it is in llama.cpp.
 */
import { halfTable, toHalf, type Floats } from './floats.ts';

export interface BlockType {
  values: number;
  bytes: number;
  /** From the block at `at` in `bytes`, to `out` from `to` on. */
  decode: (bytes: Uint8Array, at: number, out: Float32Array, to: number) => void;
}

const half = (bytes: Uint8Array, at: number) => halfTable()[bytes[at] | (bytes[at + 1] << 8)];
const signed = (byte: number) => (byte << 24) >> 24;

/** Item `i` of a field of `bits` wide items, in which each `run` of bytes gives its lowest bits first, and then the next. */
function item(bytes: Uint8Array, field: number, bits: number, run: number, i: number): number {
  const perRun = (8 * run) / bits;
  const byte = bytes[field + run * ((i / perRun) | 0) + (i % run)];
  return (byte >> (bits * (((i % perRun) / run) | 0))) & ((1 << bits) - 1);
}

/** Q4_0, Q4_1, Q5_0 and Q5_1: a scale, perhaps a minimum, perhaps each value's fifth bit, and then its lower four. */
function simple(bits: 4 | 5, hasMinimum: boolean): BlockType {
  const high = hasMinimum ? 4 : 2;
  const low = high + (bits === 5 ? 4 : 0);
  const zero = hasMinimum ? 0 : 2 ** (bits - 1);
  return {
    values: 32,
    bytes: low + 16,
    decode(bytes, at, out, to) {
      const [scale, minimum] = [half(bytes, at), hasMinimum ? half(bytes, at + 2) : -0];
      for (let i = 0; i < 32; i++) {
        const fifth = bits === 5 ? (bytes[at + high + (i >> 3)] >> (i & 7)) & 1 : 0;
        const lower = (bytes[at + low + (i & 15)] >> (4 * (i >> 4))) & 15;
        out[to + i] = scale * (((fifth << 4) | lower) - zero) + minimum;
      }
    },
  };
}

/** Q4_K and Q5_K: eight groups of 32, each with a scale and a minimum of six bits. */
function withSixBitScales(bits: 4 | 5): BlockType {
  const low = bits === 5 ? 48 : 16;
  return {
    values: 256,
    bytes: low + 128,
    decode(bytes, at, out, to) {
      for (let group = 0; group < 8; group++) {
        const [scale, minimum] = [0, 1].map((which) => {
          const own = bytes[at + 4 + 4 * which + (group & 3)];
          const rest = (bytes[at + 12 + (group & 3)] >> (4 * which)) & 15;
          return half(bytes, at + 2 * which) * (group < 4 ? own & 63 : ((own >> 6) << 4) | rest);
        });
        for (let i = 32 * group; i < 32 * group + 32; i++) {
          const fifth = bits === 5 ? item(bytes, at + 16, 1, 32, i) : 0;
          out[to + i] = scale * ((fifth << 4) | item(bytes, at + low, 4, 32, i)) - minimum;
        }
      }
    },
  };
}

/** What the four bits of the IQ4 types stand for. */
const IQ4_LEVELS = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
const FP4_LEVELS = [0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6];

export const BLOCK_TYPES = {
  Q4_0: simple(4, false),
  Q4_1: simple(4, true),
  Q5_0: simple(5, false),
  Q5_1: simple(5, true),
  Q8_0: {
    values: 32,
    bytes: 34,
    decode(bytes, at, out, to) {
      const scale = half(bytes, at);
      for (let i = 0; i < 32; i++) out[to + i] = scale * signed(bytes[at + 2 + i]);
    },
  },
  Q2_K: {
    values: 256,
    bytes: 84,
    decode(bytes, at, out, to) {
      const [scale, minimum] = [half(bytes, at + 80), half(bytes, at + 82)];
      for (let i = 0; i < 256; i++) {
        const group = bytes[at + (i >> 4)];
        out[to + i] = scale * (group & 15) * item(bytes, at + 16, 2, 32, i) - minimum * (group >> 4);
      }
    },
  },
  Q3_K: {
    values: 256,
    bytes: 110,
    decode(bytes, at, out, to) {
      for (let group = 0; group < 16; group++) {
        const own = (item(bytes, at + 104, 2, 4, group) << 4) | item(bytes, at + 96, 4, 8, group);
        const scale = half(bytes, at + 108) * (own - 32);
        for (let i = 16 * group; i < 16 * group + 16; i++)
          out[to + i] = scale * (((item(bytes, at, 1, 32, i) << 2) | item(bytes, at + 32, 2, 32, i)) - 4);
      }
    },
  },
  Q4_K: withSixBitScales(4),
  Q5_K: withSixBitScales(5),
  Q6_K: {
    values: 256,
    bytes: 210,
    decode(bytes, at, out, to) {
      const scale = half(bytes, at + 208);
      for (let i = 0; i < 256; i++) {
        const level = ((item(bytes, at + 128, 2, 32, i) << 4) | item(bytes, at, 4, 64, i)) - 32;
        out[to + i] = scale * signed(bytes[at + 192 + (i >> 4)]) * level;
      }
    },
  },
  IQ4_NL: {
    values: 32,
    bytes: 18,
    decode(bytes, at, out, to) {
      const scale = half(bytes, at);
      for (let i = 0; i < 32; i++) out[to + i] = scale * IQ4_LEVELS[item(bytes, at + 2, 4, 16, i)];
    },
  },
  IQ4_XS: {
    values: 256,
    bytes: 136,
    decode(bytes, at, out, to) {
      for (let group = 0; group < 8; group++) {
        const own = (item(bytes, at + 2, 2, 1, group) << 4) | item(bytes, at + 4, 4, 1, group);
        const scale = half(bytes, at) * (own - 32);
        for (let i = 32 * group; i < 32 * group + 32; i++)
          out[to + i] = scale * IQ4_LEVELS[item(bytes, at + 8, 4, 16, i)];
      }
    },
  },
  MXFP4: {
    values: 32,
    bytes: 17,
    decode(bytes, at, out, to) {
      const scale = 2 ** (bytes[at] - 127);
      for (let i = 0; i < 32; i++) out[to + i] = scale * FP4_LEVELS[item(bytes, at + 1, 4, 16, i)];
    },
  },
} satisfies Record<string, BlockType>;

/** `bytes` holds whole blocks. */
export function decodeBlocks(type: BlockType, bytes: Uint8Array): Float32Array {
  const blocks = bytes.length / type.bytes;
  const out = new Float32Array(blocks * type.values);
  for (let block = 0; block < blocks; block++)
    type.decode(bytes, block * type.bytes, out, block * type.values);
  return out;
}

const { fround } = Math;

/** The types that Anneal also writes. Every step rounds to fp32, as llama.cpp's quantiser does. */
export type WrittenBlockType = 'Q8_0' | 'Q4_0';

/** `values` holds whole blocks. */
export function encodeBlocks(name: WrittenBlockType, values: Floats): Uint8Array {
  const size = BLOCK_TYPES[name].bytes;
  const bytes = new Uint8Array((values.length / 32) * size);
  for (let from = 0, at = 0; from < values.length; from += 32, at += size) {
    let extreme = 0;
    for (let i = from; i < from + 32; i++) if (Math.abs(values[i]) > Math.abs(extreme)) extreme = values[i];
    const scale = fround(name === 'Q8_0' ? Math.abs(extreme) / 127 : extreme / -8);
    const [inverse, stored] = [scale ? fround(1 / scale) : 0, toHalf(scale)];
    bytes[at] = stored;
    bytes[at + 1] = stored >> 8;
    for (let i = 0; i < 32; i++) {
      const scaled = fround(values[from + i] * inverse);
      if (name === 'Q8_0') bytes[at + 2 + i] = scaled < 0 ? -Math.round(-scaled) : Math.round(scaled);
      else bytes[at + 2 + (i & 15)] |= Math.min(15, fround(scaled + 8.5) | 0) << (4 * (i >> 4));
    }
  }
  return bytes;
}
