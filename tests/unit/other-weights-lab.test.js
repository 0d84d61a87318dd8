/** Packs, studies and saved conditions of weights as PyTorch, NumPy and gguf save them. */
import fs from 'node:fs';
import path from 'node:path';
import { beforeEach, expect, test, vi } from 'vitest';
import { encodeGguf } from '../../core/formats/tensors/gguf.ts';
import { npyHeader } from '../../core/formats/tensors/npy.ts';
import { countOf, readValues } from '../../core/formats/tensors/safetensors.ts';
import { writeZip } from '../../core/formats/zip.ts';
import { bytesOf } from '../../core/system/files.ts';
import { difference } from '../../core/weights/analysis/diff.ts';
import { findTensor, openWeights } from '../../core/weights/model/source.ts';
import { packTo, saveTo, studyTo, unpackTo } from '../../core/weights/outputs.ts';
import { fixture, onCleanUp, readJson, scratch, scratchFile } from '../support/scratch.js';
import { noise } from '../support/weights.js';

let here;
beforeEach(() => {
  here = scratch();
  vi.stubEnv('ANNEAL_HOME', path.join(here, 'home'));
  onCleanUp(() => vi.unstubAllEnvs());
});
const at = (name) => path.join(here, name);
const work = () => ({ folder: scratch(), scratch: scratch(), tell() {} });
const pack = (model, bits) => packTo(model, { out: at('a.zip'), data: [], evalData: [], bits }, work());
const unpack = (name) => unpackTo(at('a.zip'), { out: at(name) }, work());
const EXPECTED = readJson(fixture('weights/expected.json'));

const [shape, values] = [[128, 128], noise(128 * 128)];
const gguf = () =>
  scratchFile(
    'm.gguf',
    Buffer.concat([
      ...encodeGguf({ a: 'b' }, [{ name: 'w', dtype: 'F32', shape, parts: () => [bytesOf(values)] }]),
    ]),
  );
async function npz() {
  const content = Buffer.concat([npyHeader('<f4', shape), bytesOf(values)]);
  await writeZip(at('m.npz'), [{ name: 'w.npy', content, deflate: true }]);
  return at('m.npz');
}

test.each(Object.keys(EXPECTED).filter((name) => name !== 'sharded'))(
  'a lossless pack gives %s back',
  async (name) => {
    await pack(fixture(`weights/${name}`));
    await unpack(name);
    expect(fs.readFileSync(at(name))).toEqual(fs.readFileSync(fixture(`weights/${name}`)));
  },
);

test.each([
  [gguf, 'back.gguf', 'GGUF'],
  [npz, 'back.safetensors', 'safetensors'],
])('a lossy pack unpacks to the weights whose error it reports (%#)', async (make, name, format) => {
  const model = await make();
  const report = await pack(model, 6);
  await expect(unpack('back.pt')).rejects.toMatchObject({ code: 'bad-ending' });
  await unpack(name);
  const back = openWeights(at(name));
  expect(back.format).toBe(format);
  expect(report.relative_error).toBeLessThan(0.05);
  expect((await difference(openWeights(model), back, () => {})).rms_error).toBeCloseTo(report.rms_error, 9);
});

test("a study's packs of a compressed file are really quantised", async () => {
  const { comparisons } = await studyTo(
    await npz(),
    { out: at('study'), data: [], calibrationData: [], comparisons: true },
    work(),
  );
  const errors = comparisons.slice(-4).map((row) => row.relative_error);
  expect(errors[0]).toBe(0);
  for (let place = 1; place < 4; place++) expect(errors[place]).toBeGreaterThan(errors[place - 1]);
});

test.each([
  ['views.pt', 'permuted'],
  ['types.gguf', 'Q8_0'],
])('%s is saved as safetensors', async (file, name) => {
  await saveTo(fixture(`weights/${file}`), { out: at('m.safetensors'), condition: 'q8_0' }, work());
  const saved = openWeights(at('m.safetensors'));
  expect(saved.tensors.map((tensor) => tensor.name).sort()).toEqual(Object.keys(EXPECTED[file]).sort());
  const tensor = findTensor(saved, name);
  readValues(tensor, 0, countOf(tensor)).forEach((value, place) => {
    const expected = EXPECTED[file][name].values;
    expect(Math.abs(value - expected[place])).toBeLessThan(0.01 * Math.max(...expected.map(Math.abs)));
  });
});
