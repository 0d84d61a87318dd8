import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import sharp from 'sharp';
import { describe, expect, test } from 'vitest';
import { decodeGrey, encodeGrey } from '../../core/formats/png.ts';
import { DTYPES } from '../../core/formats/tensors/dtypes.ts';
import {
  halfTable,
  narrowBfloat16,
  narrowFloat16,
  widenBfloat16,
} from '../../core/formats/tensors/floats.ts';
import { countOf, listTensors, readValues } from '../../core/formats/tensors/safetensors.ts';
import { AnnealError } from '../../core/system/errors.ts';
import { npyParts } from '../../core/weights/analysis/export.ts';
import { openWeights } from '../../core/weights/model/source.ts';
import { scratch, scratchFile, thrownBy } from '../support/scratch.js';
import { matrix, safetensors, safetensorsBytes } from '../support/weights.js';

const valuesOf = (tensor) => [...readValues(tensor, 0, countOf(tensor))];

describe('floats', () => {
  test('every fp16 pattern survives widening and narrowing', () => {
    const back = narrowFloat16(halfTable());
    const changed = [...back.keys()].filter(
      (bits) => back[bits] !== bits && !Number.isNaN(halfTable()[bits]),
    );
    expect(changed).toEqual([]);
  });

  test('narrowing takes the nearest value, and the even one of two', () => {
    const table = halfTable();
    fc.assert(
      fc.property(
        fc.integer({ min: 0, max: 0x7bfe }),
        fc.constantFrom(Float32Array, Float64Array),
        (bits, Floats) => {
          const [middle, nudge] = [
            (table[bits] + table[bits + 1]) / 2,
            (table[bits + 1] - table[bits]) / 1024,
          ];
          const narrowed = narrowFloat16(Floats.of(middle - nudge, middle, middle + nudge, -middle));
          expect([...narrowed]).toEqual([bits, bits + (bits & 1), bits + 1, 0x8000 | (bits + (bits & 1))]);
        },
      ),
    );
    expect([...narrowFloat16(Float32Array.of(65519, 65520, -1e9, 1e-9))]).toEqual([
      0x7bff, 0x7c00, 0xfc00, 0,
    ]);
  });

  test('bf16 keeps eight bits of any fp32 value', () => {
    fc.assert(
      fc.property(fc.float({ min: 2 ** -100, max: 2 ** 100, noNaN: true }), (value) => {
        const [back] = widenBfloat16(narrowBfloat16(Float32Array.of(value)));
        expect(Math.abs(back - value)).toBeLessThanOrEqual(value / 256);
      }),
    );
  });

  // The largest and smallest values are those of the OCP's specifications of these types.
  test.each([
    ['F8_E4M3', [0x7e, 0x01, 0x7f, 0xb8], [448, 2 ** -9, NaN, -1]],
    ['F8_E5M2', [0x7b, 0x01, 0x7c, 0x7d], [57344, 2 ** -16, Infinity, NaN]],
    ['F8_E4M3FNUZ', [0x7f, 0x80], [240, NaN]],
    ['F8_E8M0', [127, 130, 255], [1, 8, NaN]],
    ['F4', [0x71, 0x0f], [0.5, 6, -6, 0]],
    ['F6_E2M3', [0x5f, 0, 0], [7.5, 0.125, 0, 0]],
    ['I8', [0xff, 5], [-1, 5]],
  ])('%s is decoded', (dtype, bytes, values) => {
    const [tensor] = listTensors(safetensors([['w', { dtype, values, bytes }]]));
    expect(valuesOf(tensor)).toEqual(values);
  });
});

describe('safetensors', () => {
  const anyTensor = fc.tuple(fc.constantFrom(...DTYPES.keys()), fc.nat(5)).chain(([dtype, rows]) => {
    const length = (rows * 4 * DTYPES.get(dtype).bits) / 8;
    return fc
      .uint8Array({ minLength: length, maxLength: length })
      .map((bytes) => ({ dtype, shape: [rows, 4], bytes }));
  });

  test('any range of a tensor of any type is that part of the whole, aligned or not', () => {
    fc.assert(
      fc.property(anyTensor, fc.nat(7), fc.nat(20), fc.nat(20), (written, pad, a, b) => {
        const tensor = listTensors(safetensors([['w', written]], { pad }))[0];
        const [first, end] = [a, b].map((at) => Math.min(at, countOf(tensor))).sort((x, y) => x - y);
        expect([...readValues(tensor, first, end - first)]).toEqual(valuesOf(tensor).slice(first, end));
      }),
    );
  });

  test('scalars, empty tensors, null metadata and names like numbers are read in the order of their data', () => {
    const one = { dtype: 'F32', shape: [], values: [7] };
    const file = safetensors(
      [
        ['10', one],
        ['2', one],
        ['none', { dtype: 'F32', shape: [0, 3], values: [] }],
        ['__proto__', one],
      ],
      { metadata: null },
    );
    expect(openWeights(file).tensors.map((each) => [each.name, valuesOf(each)])).toEqual([
      ['10', [7]],
      ['2', [7]],
      ['none', []],
      ['__proto__', [7]],
    ]);
  });

  test('a file that is cut or has a byte changed is read, or refused by name', () => {
    const whole = safetensorsBytes([
      ['a', matrix(2, 2)],
      ['b', matrix(1, 3)],
    ]);
    const file = scratchFile('model.safetensors', '');
    fc.assert(
      fc.property(fc.nat(whole.length - 1), fc.nat(255), fc.boolean(), (at, byte, cut) => {
        fs.writeFileSync(file, cut ? whole.subarray(0, at) : Buffer.from(whole).fill(byte, at, at + 1));
        let tensors;
        try {
          tensors = listTensors(file);
        } catch (error) {
          return error instanceof AnnealError && error.message.includes(file);
        }
        return !cut && tensors.flatMap(valuesOf).length === 7;
      }),
      { numRuns: 600 },
    );
  });

  test.each([
    ['version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n', 'Git LFS pointer'],
    [Buffer.from('PK\x03\x04\0\0\0\0\0\0archive/data.pkl', 'latin1'), 'it is cut off'],
    [Buffer.from([0x80, 2, 0x8a, 10, 0, 0, 0, 0, 0, 0, 0]), 'PyTorch pickle'],
    [Buffer.from('\0\0\0\0\0\0\0\x01{}', 'latin1'), 'its header claims'],
    ['', 'only 0 bytes'],
  ])('what is not weights is named (%#)', (content, words) => {
    expect(thrownBy(() => openWeights(scratchFile('model.safetensors', content))).message).toContain(words);
  });

  test('a 5 GB file opens from its header, and its last value can be read', () => {
    const count = 1.25e9;
    const header = Buffer.from(
      JSON.stringify({ w: { dtype: 'F32', shape: [count], data_offsets: [0, 4 * count] } }),
    );
    const file = scratchFile(
      'sparse.safetensors',
      Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer), header]),
    );
    fs.truncateSync(file, 8 + header.length + 4 * count - 4);
    fs.appendFileSync(file, Buffer.from(Float32Array.of(2.5).buffer));
    expect([...readValues(openWeights(file).tensors[0], count - 1, 1)]).toEqual([2.5]);
  });

  test('shards are one model, and their index cannot lead elsewhere', () => {
    const index = (weight_map) => ({ 'model.safetensors.index.json': JSON.stringify({ weight_map }) });
    const shards = {
      '1.safetensors': safetensorsBytes([['a', matrix(1, 2)]]),
      '2.safetensors': safetensorsBytes([['b', matrix(1, 2)]]),
    };
    const open = (places) => openWeights(scratch({ ...shards, ...index(places) }));
    expect(open({ b: '2.safetensors', a: '1.safetensors' }).tensors.map(({ name }) => name)).toEqual([
      'a',
      'b',
    ]);
    expect(thrownBy(() => open({ a: '3.safetensors' })).message).toContain('3.safetensors is missing');
    expect(thrownBy(() => open({ a: path.join('..', '1.safetensors') })).message).toContain(
      'not the name of a file beside it',
    );
  });
});

test("a pack's images are ordinary PNGs, which sharp reads as we do", async () => {
  const pixels = fc.oneof(
    fc.uint8Array({ minLength: 1, maxLength: 9000, size: 'max' }),
    fc.uint8Array({ minLength: 1, maxLength: 9000, max: 1, size: 'max' }),
  );
  await fc.assert(
    fc.asyncProperty(pixels, async (written) => {
      const png = await encodeGrey(written);
      const theirs = await sharp(png).toColourspace('b-w').raw().toBuffer();
      return (
        theirs.subarray(0, written.length).equals(written) &&
        Buffer.from(await decodeGrey(png, written.length)).equals(written)
      );
    }),
    { numRuns: 30 },
  );
});

test('.npy keeps a type that NumPy has, and widens one that it lacks', () => {
  const file = safetensors([
    ['i', { dtype: 'I32', values: [1, -2] }],
    ['b', { dtype: 'BF16', shape: [1, 1], values: [0x3fc0] }],
  ]);
  const [whole, brain] = listTensors(file).map((tensor) => Buffer.concat([...npyParts(tensor)]));
  expect(whole.toString('latin1', 10)).toMatch(
    /^\{'descr': '<i4', 'fortran_order': False, 'shape': \(2,\), \} *\n/,
  );
  expect([whole.length % 64, whole.readInt32LE(whole.length - 4)]).toEqual([8, -2]);
  expect(brain.toString('latin1')).toContain("'<f4'");
  expect(brain.readFloatLE(brain.length - 4)).toBe(1.5);
});
