import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DTYPES } from '../../core/formats/tensors/dtypes.ts';
import { narrowBfloat16, narrowFloat16 } from '../../core/formats/tensors/floats.ts';
import { listTensors, readFloats } from '../../core/formats/tensors/safetensors.ts';
import { writeZip, ZipReader } from '../../core/formats/zip.ts';
import { openWeights } from '../../core/weights/model/source.ts';
import { contentsOf } from '../../core/weights/pack/contents.ts';
import { pack, packer } from '../../core/weights/pack/pack.ts';
import { quantise, dequantise } from '../../core/weights/pack/quantise.ts';
import { manifestOf, unpackInto } from '../../core/weights/pack/read.ts';
import { LEAST_EXPONENT, MOST_EXPONENT } from '../../core/weights/pack/scales.ts';
import { repeats } from '../support/quick.js';
import { fixture, scratch, scratchFile } from '../support/scratch.js';
import { matrix, noise, safetensors } from '../support/weights.js';

const packOf = (model, bits) =>
  pack(openWeights(model), { bits, data: [], evalData: [] }, { scratch: scratch(), out: '', tell() {} });

async function unpack(file) {
  const folder = scratch();
  await unpackInto(file, folder);
  return folder;
}

const restoredFile = async (file) => path.join(await unpack(file), 'model.safetensors');

describe('lossless', () => {
  const anyTensor = fc.tuple(fc.constantFrom(...DTYPES.keys()), fc.nat(40)).chain(([dtype, rows]) => {
    const length = (rows * 4 * DTYPES.get(dtype).bits) / 8;
    return fc
      .uint8Array({ minLength: length, maxLength: length })
      .map((bytes) => ({ dtype, shape: [rows, 4], bytes }));
  });

  test('any file comes back byte for byte', async () => {
    await fc.assert(
      fc.asyncProperty(fc.array(anyTensor, { maxLength: 6 }), fc.nat(7), async (tensors, pad) => {
        const model = safetensors(
          tensors.map((tensor, i) => [`${9 - i}`, tensor]),
          { pad },
        );
        return fs.readFileSync(await restoredFile((await packOf(model)).file)).equals(fs.readFileSync(model));
      }),
      { numRuns: repeats(25, 60) },
    );
  });

  test.each([
    ['F32', (values) => values, 0.85],
    ['F16', narrowFloat16, 0.87],
    ['BF16', narrowBfloat16, 0.69],
  ])('%s weights of several tiles shrink, and come back', async (dtype, narrow, most) => {
    const model = safetensors([['w', { dtype, shape: [2200, 1000], bytes: narrow(noise(2.2e6)).buffer }]]);
    const { file, report } = await packOf(model);
    expect(report.ratio).toBeLessThan(most);
    expect(report.bytes).toBe(fs.statSync(file).size);
    expect(fs.readFileSync(await restoredFile(file)).equals(fs.readFileSync(model))).toBe(true);
  });
});

describe('within a budget', () => {
  test('a value moves by half a step at most, and one beyond the grid not at all', () => {
    const grid = fc.record({
      centre: fc.constantFrom(0, 1),
      step: fc.double({ min: 1e-4, max: 1, noNaN: true }),
      shift: fc.nat(8),
    });
    const value = fc.oneof(fc.double(), fc.double({ min: -2, max: 2 }));
    const exponent = fc.oneof(fc.constant(0), fc.integer({ min: LEAST_EXPONENT, max: MOST_EXPONENT }));
    fc.assert(
      fc.property(fc.array(fc.tuple(value, exponent), { minLength: 1 }), grid, (pairs, used) => {
        const bytes = new Uint8Array(Float64Array.from(pairs, ([each]) => each).buffer);
        const how = ['F64', used, Int8Array.from(pairs, ([, each]) => each)];
        const back = new Float64Array(dequantise(quantise(bytes, ...how), ...how).slice().buffer);
        return pairs.every(
          ([each, power], i) =>
            Object.is(back[i], each) || Math.abs(back[i] - each) <= 0.500001 * used.step * 2 ** (power / 4),
        );
      }),
    );
  });

  test('sensitive rows and columns get finer steps, in tiles that begin inside a row too', async () => {
    const [height, width] = [1100, 1000];
    const source = openWeights(
      safetensors([['w', { dtype: 'F32', shape: [height, width], bytes: noise(height * width).buffer }]]),
    );
    const lines = (count, sensitive) => new Float64Array(count).fill(1).fill(256, sensitive, sensitive + 1);
    const sensitivity = () => ({ mean: 1, rows: lines(height, 1090), columns: lines(width, 7) });
    const { write } = packer(contentsOf(source, true), { scratch: scratch(), tell() {} });
    const { file, bytes, values } = await write(3, sensitivity);
    expect([(await manifestOf(file)).version, 8 * bytes <= 3 * height * width]).toEqual([2, true]);

    const [before, after] = [source.tensors[0], listTensors(await restoredFile(file))[0]].map(readFloats);
    expect(
      Buffer.from(values(source.tensors[0], 0, after.length).buffer).equals(Buffer.from(after.buffer)),
    ).toBe(true);
    const worst = (first, stride) =>
      Math.max(
        ...Array.from({ length: 1000 }, (_, i) =>
          Math.abs(after[first + i * stride] - before[first + i * stride]),
        ),
      );
    expect(worst(8, width) / worst(7, width)).toBeCloseTo(16, 0);
    expect(worst(1089 * width, 1) / worst(1090 * width, 1)).toBeCloseTo(16, 0);
  });

  test('attention masks come back exactly, and earn no bits', async () => {
    const values = Array.from({ length: 200 * 200 }, (_, i) => Number(i % 200 <= i / 200));
    const model = safetensors([
      ['h.0.attn.bias', { dtype: 'F32', shape: [1, 1, 200, 200], values }],
      ['w', matrix(200, 200)],
    ]);
    const { file, report } = await packOf(model, 4);
    expect([report.weights, report.bytes <= 20_000, (await manifestOf(file)).version]).toEqual([
      40_000,
      true,
      1,
    ]);
    expect([...readFloats(listTensors(await restoredFile(file))[0])]).toEqual(values);
  });

  test('the file is within it, nearly fills it, and has the error that is reported', async () => {
    const outliers = matrix(100, 300, 2);
    outliers.values.set([NaN, Infinity, 0]);
    const model = safetensors([
      ['a', matrix(300, 300, 1)],
      ['b', outliers],
      ['ids', { dtype: 'I32', values: [1, 2, 3] }],
    ]);
    const errors = [];
    for (const bits of [2, 3.2, 6, 12]) {
      const { file, report } = await packOf(model, bits);
      const used = (8 * fs.statSync(file).size) / 120_000;
      expect(used).toBeLessThanOrEqual(bits);
      expect(used).toBeGreaterThan(0.97 * bits);
      const [before, after] = [model, await restoredFile(file)].map((each) =>
        listTensors(each)
          .slice(0, 2)
          .flatMap((tensor) => [...readFloats(tensor)]),
      );
      expect(after.slice(90_000, 90_003)).toEqual([NaN, Infinity, 0]);
      expect(report.max_abs_error).toBe(
        before.reduce((most, value, i) => Math.max(most, Math.abs(after[i] - value) || 0), 0),
      );
      errors.push(report.rms_error);
    }
    expect(errors).toEqual(errors.toSorted((a, b) => b - a));
  });

  test('one that cannot be met is refused, and one that lossless meets is lossless', async () => {
    const model = safetensors([['w', matrix(40, 40)]]);
    await expect(packOf(model, 0.5)).rejects.toMatchObject({ code: 'too-few-bits' });
    expect((await packOf(model, 40)).report.lossless).toBe(true);
  });
});

describe('a pack that cannot be trusted', () => {
  const model = () => safetensors([['w', matrix(30, 30)]]);

  async function withManifest(change) {
    const { file } = await packOf(model());
    const [manifest, zip] = [await manifestOf(file), await ZipReader.open(file, 100)];
    change(manifest);
    const names = [...zip.entries.keys()].filter((name) => name !== 'manifest.json');
    const entries = await Promise.all(
      names.map(async (name) => ({ name, content: await zip.read(name, 1e6) })),
    );
    zip.close();
    const changed = path.join(scratch(), 'changed.zip');
    await writeZip(changed, [
      ...entries,
      { name: 'manifest.json', content: Buffer.from(JSON.stringify(manifest)) },
    ]);
    return changed;
  }

  test('cut or changed anywhere, it is refused or restores the original', async () => {
    const original = model();
    const whole = fs.readFileSync((await packOf(original)).file);
    await fc.assert(
      fc.asyncProperty(fc.nat(whole.length - 1), fc.nat(7), fc.boolean(), async (at, bit, cut) => {
        const damaged = cut
          ? whole.subarray(0, at)
          : Buffer.from(whole).fill(whole[at] ^ (1 << bit), at, at + 1);
        await restoredFile(scratchFile('pack.zip', damaged)).then(
          (file) => expect(fs.readFileSync(file).equals(fs.readFileSync(original))).toBe(true),
          (error) => expect(error.code).toBe('bad-pack'),
        );
      }),
      { numRuns: repeats(100, 300) },
    );
  });

  test.each(['../out', 'a/../../out', '/out', 'a//b', ''])('the name %j writes nothing', async (name) => {
    const file = await withManifest(({ files }) => (files[0].name = name));
    const parent = scratch();
    await expect(unpackInto(file, path.join(parent, 'inner'))).rejects.toThrow('not inside its folder');
    expect(fs.readdirSync(parent)).toEqual([]);
  });

  test('it makes no folder outside, and sets no setuid or setgid bit', async () => {
    const outside = await withManifest((manifest) => (manifest.folders = [{ name: '../out' }]));
    await expect(unpack(outside)).rejects.toThrow('not inside its folder');
    const file = await restoredFile(await withManifest(({ files }) => (files[0].mode = 0o6755)));
    expect(fs.statSync(file).mode).toBe(0o100755);
  });

  test.each([
    [(manifest) => (manifest.folders = [{ name: 'model.safetensors/a' }]), 'names a file twice'],
    [(manifest) => (manifest.version = 3), 'newer Anneal'],
    [({ files }) => (files[0].tiles[1].sha256 = '0'), 'does not match its checksum'],
    [({ files }) => (files[0].tiles[1].spans[0][1] = 2 ** 40), 'too large'],
    [({ files }) => (files[0].bytes += 1), 'do not cover'],
  ])('a false manifest is named (%#)', async (change, words) => {
    await expect(unpack(await withManifest(change))).rejects.toThrow(words);
  });
});

test.each(['lossless', 'lossy'])('a %s pack of format 1 still opens', async (kind) => {
  const folder = await unpack(fixture(`packs/format-1-${kind}.anneal.zip`));
  const [theirs, ours] = [fixture('gpt2'), folder].map((each) =>
    openWeights(each).tensors.flatMap((tensor) => [...readFloats(tensor)]),
  );
  const largest = Math.max(...theirs.map((value, i) => Math.abs(value - ours[i])));
  expect(largest).toBeLessThanOrEqual(kind === 'lossy' ? 0.05 : 0);
});

test('a pack of format 2, with scales for rows and columns, still opens', async () => {
  const [tensor] = listTensors(await restoredFile(fixture('packs/format-2-scaled.anneal.zip')));
  const errors = readFloats(tensor).map((value, i) => Math.abs(value - Math.sin(i * i)));
  // The last row has the finest steps.
  expect(Math.max(...errors.subarray(-64))).toBeLessThan(0.1);
});
