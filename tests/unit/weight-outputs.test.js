/** What the weight lab's outputs may replace and be called, and that its results follow their inputs. */
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { listTensors, readValues } from '../../core/formats/tensors/safetensors.ts';
import { sha256 } from '../../core/system/files.ts';
import { difference } from '../../core/weights/analysis/diff.ts';
import { inventory, valueAt } from '../../core/weights/analysis/inspect.ts';
import { exactText } from '../../core/weights/analysis/value-text.ts';
import { findTensor, openWeights } from '../../core/weights/model/source.ts';
import { exportTo, packTo, saveTo, studyTo, unpackTo } from '../../core/weights/outputs.ts';
import { openModel } from '../../core/weights/pack/cache.ts';
import { nameCauses } from '../../core/weights/study/cause.ts';
import { listStudies, openStudy } from '../../core/weights/study/catalog.ts';
import { identifyText, isSameText } from '../../core/weights/study/inputs.ts';
import { fixture, onCleanUp, readJson, scratch, scratchFile } from '../support/scratch.js';
import { matrix, safetensors, safetensorsBytes } from '../support/weights.js';

let here;
beforeEach(() => {
  here = scratch();
  vi.stubEnv('ANNEAL_HOME', path.join(here, 'home'));
  onCleanUp(() => vi.unstubAllEnvs());
});
const at = (...parts) => path.join(here, ...parts);

const weights = (seed) => safetensorsBytes([['w', matrix(8, 8, seed)]]);
const modelFolder = (files) => scratch({ 'model.safetensors': weights(1), ...files });
const work = (tell = () => {}) => ({ folder: scratch(), scratch: scratch(), tell });
const pack = (model, out, options, tell) =>
  packTo(model, { out, data: [], evalData: [], ...options }, work(tell));
const unpack = (file, out, options) => unpackTo(file, { out, ...options }, work());
const save = (model, out, options) => saveTo(model, { out, condition: 'q8_0', ...options }, work());
const study = (model, out, options) =>
  studyTo(model, { out, data: [], calibrationData: [], comparisons: false, ...options }, work());
async function exportPng(model, out, options) {
  const source = await openModel(model);
  const picture = { tensor: findTensor(source, 'w'), view: 'values', read: readValues };
  return exportTo(picture, [source], { out, format: 'png', ...options }, scratch());
}
const codeOf = (promise) =>
  promise.then(
    () => 'done',
    ({ code }) => code,
  );

/** Every entry's permissions and content, by its name's bytes. */
function snapshot(folder, name = '') {
  const target = Buffer.concat([Buffer.from(folder), Buffer.from(name, 'latin1')]);
  const stats = fs.statSync(target);
  if (stats.isFile()) return [[name, stats.mode, fs.readFileSync(target, 'hex')]];
  const inner = fs.readdirSync(target, 'latin1').sort();
  return [[name, stats.mode], ...inner.flatMap((each) => snapshot(folder, `${name}/${each}`))];
}

describe('a lossless pack of a folder', () => {
  const odd = [
    'a:b.txt',
    'C:',
    '..\\up',
    '\\',
    'two\nlines',
    'Case',
    'case',
    '\u00e9',
    'e\u0301',
    '\ufffd',
    '😀',
    '.staging-notes',
    'x'.repeat(255),
  ];
  const name = fc
    .oneof(
      fc.constantFrom(...odd).map((text) => Buffer.from(text).toString('latin1')),
      fc.constantFrom('\xe9', '\xff.safetensors', '\xed\xb2\x80'),
      fc.string({
        unit: fc.integer({ min: 1, max: 255 }).map(String.fromCharCode),
        minLength: 1,
        maxLength: 8,
      }),
    )
    .filter((text) => !/\/|^\.\.?$/.test(text));
  // Whoever runs the test must be able to read it, and to remove it.
  const file = fc.record({ mode: fc.nat(0o777).map((bits) => bits | 0o400), content: fc.uint8Array() });
  const folderOf = (entry) =>
    fc.record({
      mode: fc.nat(0o1777).map((bits) => bits | (process.getuid() === 0 ? 0 : 0o700)),
      entries: fc.uniqueArray(fc.tuple(name, entry), { maxLength: 5, selector: ([key]) => key }),
    });

  function plant(target, { mode, content, entries }) {
    if (content) fs.writeFileSync(target, content);
    else fs.mkdirSync(target, { recursive: true });
    for (const [key, entry] of entries ?? [])
      plant(Buffer.concat([target, Buffer.from(`/${key}`, 'latin1')]), entry);
    fs.chmodSync(target, mode);
  }

  test('gives back any names, permissions and empty folders', async () => {
    const tree = folderOf(fc.oneof(file, folderOf(fc.oneof(file, folderOf(file)))));
    await fc.assert(
      fc.asyncProperty(tree, fc.boolean(), async (planted, intoEmptyFolder) => {
        const [model, out] = [modelFolder(), path.join(scratch(), 'back')];
        plant(Buffer.from(model), planted);
        if (intoEmptyFolder) plant(Buffer.from(out), { mode: planted.mode });
        await pack(model, at('m.zip'));
        await unpack(at('m.zip'), out);
        expect(snapshot(out)).toEqual(snapshot(model));
      }),
      { numRuns: 15 },
    );
  });

  test('follows links to files, names those that it leaves out, and drops setuid', async () => {
    const [model, blob] = [modelFolder({ tool: 'run' }), scratchFile('blob', 'linked')];
    fs.chmodSync(blob, 0o640);
    fs.chmodSync(path.join(model, 'tool'), 0o6755);
    for (const [link, target] of Object.entries({ link: blob, broken: 'gone', loop: 'loop' }))
      fs.symlinkSync(target, path.join(model, link));
    expect((await pack(model, at('m.zip'))).notes).toEqual(['Left out: broken, loop.']);
    await unpack(at('m.zip'), at('back'));
    expect(['link', 'tool'].map((each) => fs.lstatSync(at('back', each)).mode)).toEqual([0o100640, 0o100755]);
  });

  test('that the first release wrote opens, whatever its names', async () => {
    await unpack(fixture('packs/format-1-odd-names.anneal.zip'), at('back'));
    expect(['a:b.txt', '..\\c.txt'].map((each) => fs.readFileSync(at('back', each), 'utf8'))).toEqual([
      'colon',
      'backslash',
    ]);
    expect(fs.statSync(at('back/a:b.txt')).mode).toBe(fs.statSync(scratchFile('new', '')).mode);
  });

  test('that cannot be read back is not saved, and the earlier one stays', async () => {
    const model = modelFolder();
    await pack(model, at('m.zip'));
    const [before, place] = [fs.readFileSync(at('m.zip')), work()];
    place.tell = (text, fraction) => {
      if (text !== 'Reading the pack back' || fraction !== 0) return;
      const written = path.join(place.scratch, fs.readdirSync(place.scratch)[0]);
      fs.writeFileSync(written, fs.readFileSync(written).fill(1, 60, 70));
    };
    const packing = packTo(model, { out: at('m.zip'), data: [], evalData: [] }, place);
    expect(await codeOf(packing)).toBe('pack-unreadable');
    expect(fs.readFileSync(at('m.zip'))).toEqual(before);
  });

  test('is refused if the weights change meanwhile, and names any other file that does', async () => {
    const model = modelFolder({ 'train.log': 'step 1' });
    const growing = (name) => (text) => text === 'Packing' && fs.appendFileSync(path.join(model, name), '.');
    expect((await pack(model, at('m.zip'), {}, growing('train.log'))).notes.join()).toMatch(
      /Changed.*train\.log/,
    );
    expect(await codeOf(pack(model, at('n.zip'), {}, growing('model.safetensors')))).toBe('file-changed');
    expect(fs.existsSync(at('n.zip'))).toBe(false);
  });
});

describe('an output', () => {
  const packOfFile = async () => (await pack(safetensors([['w', matrix(8, 8)]]), at('file.zip'))).out;
  const packOfFolder = async (files) => (await pack(modelFolder(files), at('folder.zip'))).out;

  test('whose ending names another format is refused', async () => {
    const [model, file, folder] = [modelFolder(), await packOfFile(), await packOfFolder()];
    const refused = [
      [save, model, 'm.gguf'],
      [pack, model, 'm.safetensors'],
      [pack, model, 'm.tar.gz'],
      [study, model, 'study.pdf'],
      [unpack, file, 'm.pt'],
      [unpack, folder, 'm.safetensors'],
      [exportPng, model, 'w.npy'],
    ];
    for (const [write, input, name] of refused)
      expect(await codeOf(write(input, at(name))), name).toBe('bad-ending');
    expect(fs.readdirSync(here).sort()).toEqual(['file.zip', 'folder.zip']);

    await save(model, at('M.SAFETENSORS'));
    await save(model, at('model.v2'));
    expect([at('M.SAFETENSORS'), at('model.v2/model.safetensors')].flatMap(listTensors)).toHaveLength(2);
  });

  test('replaces an earlier export, unless the window is to ask first', async () => {
    for (const [write, name] of [
      [pack, 'm.zip'],
      [exportPng, 'w.png'],
      [study, 'study'],
    ]) {
      await write(modelFolder(), at(name));
      const [before, other] = [snapshot(at(name)), modelFolder({ 'model.safetensors': weights(2) })];
      expect(await codeOf(write(other, at(name), { askFirst: true }))).toBe('out-exists');
      expect(snapshot(at(name))).toEqual(before);
      await write(other, at(name));
      expect(snapshot(at(name))).not.toEqual(before);
    }
  });

  test("replaces an input, or what may be the user's, only when told to", async () => {
    const [model, file] = [safetensors([['w', matrix(8, 8)]]), await packOfFile()];
    fs.symlinkSync(model, at('link.png'));
    const cases = [
      [save, model, model, 'one of the inputs'],
      [pack, file, file, 'one of the inputs'],
      [pack, model, scratchFile('thesis.zip', 'mine'), 'is not a pack'],
      [unpack, file, scratchFile('mine.safetensors', 'mine'), 'exists already'],
      [study, model, scratch({ 'report.json': 'mine' }), 'would overwrite'],
      [exportPng, model, at('link.png'), 'one of the inputs'],
    ];
    for (const [write, input, out, words] of cases) {
      const before = snapshot(out);
      await expect(write(input, out)).rejects.toMatchObject({
        code: 'out-taken',
        message: expect.stringContaining(words),
      });
      expect(await codeOf(write(input, out, { askFirst: true }))).toBe('out-exists');
      expect(snapshot(out)).toEqual(before);
      const { ino } = fs.statSync(before.length > 1 ? path.join(out, 'report.json') : out);
      await write(input, out, { overwrite: true });
      expect(fs.statSync(before.length > 1 ? path.join(out, 'report.json') : out).ino).not.toBe(ino);
    }
  });

  test('that goes into a used folder keeps the rest, says so, and follows no link out of it', async () => {
    const file = await packOfFolder({ 'notes/a.md': 'packed' });
    const out = scratch({ 'notes/a.md': 'old', 'notes/b.md': 'mine', 'plot.png': 'mine' });
    await expect(unpack(file, out)).rejects.toThrow('notes/a.md in it would be replaced');
    expect((await unpack(file, out, { overwrite: true })).notes.join()).toMatch(
      /Kept.*notes\/b\.md, plot\.png/,
    );
    const contents = ['notes/a.md', 'notes/b.md', 'plot.png'].map((name) =>
      fs.readFileSync(path.join(out, name), 'utf8'),
    );
    expect(contents).toEqual(['packed', 'mine', 'mine']);

    const [linked, outside] = [scratch(), scratch()];
    fs.symlinkSync(outside, path.join(linked, 'notes'));
    await expect(unpack(file, linked, { overwrite: true })).rejects.toThrow('in the way of a folder');
    expect([fs.readdirSync(linked), fs.readdirSync(outside)]).toEqual([['notes'], []]);
  });

  test("of a study removes the earlier study's images, and none of the user's files", async () => {
    const [model, mine] = [modelFolder(), ['notes.md', 'payloads/mine-001.png', 'previews/best-values.png']];
    await study(model, at('study'), { keepPayloads: true, comparisons: true });
    for (const name of mine) fs.writeFileSync(at('study', name), 'mine');
    const { notes } = await study(model, at('study'));
    expect(notes).toEqual([expect.stringContaining(mine.join(', '))]);
    expect(['payloads', 'previews'].map((name) => fs.readdirSync(at('study', name)).length)).toEqual([
      1,
      2 * 18 + 1,
    ]);
    expect(mine.map((name) => fs.readFileSync(at('study', name), 'utf8'))).toEqual(['mine', 'mine', 'mine']);
  });
});

/** As `cp -p` might leave it: other content, of the same size and date. */
function overwriteQuietly(file, content) {
  const { atime, mtime } = fs.statSync(file);
  fs.writeFileSync(file, content);
  fs.utimesSync(file, atime, mtime);
}

describe('a result follows its inputs', () => {
  test('the unpacked copy of a pack is not used once it or the pack has changed', async () => {
    const { out } = await pack(modelFolder(), at('m.zip'));
    const opened = await openModel(out);
    expect(inventory(opened).path).toBe(out);
    const { ino } = fs.statSync(opened.files[0]);
    expect(fs.statSync((await openModel(out)).files[0]).ino).toBe(ino);
    overwriteQuietly(opened.files[0], weights(2));
    expect(fs.readFileSync((await openModel(out)).files[0])).toEqual(weights(1));
    overwriteQuietly(out, fs.readFileSync(out).fill(1, 60, 70));
    expect(await codeOf(openModel(out))).toBe('bad-pack');
  });

  test.each(['this', 'the first'])(
    'a study of %s release is listed, and knows whether its model is the same',
    async (release) => {
      const [model, folder] = [modelFolder(), at('home/studies/a')];
      fs.mkdirSync(path.dirname(folder), { recursive: true });
      await study(model, folder);
      if (release === 'the first') {
        const report = readJson(folder, 'report.json');
        const source = { ...report.source, stamp: undefined, description_sha256: undefined };
        fs.writeFileSync(
          path.join(folder, 'report.json'),
          JSON.stringify({ ...report, source, text: undefined }),
        );
      }
      fs.mkdirSync(at('home/studies/b'));
      fs.writeFileSync(at('home/studies/b/report.json'), '{');
      expect(listStudies()).toMatchObject({
        studies: [{ folder, model, text: null }],
        notes: [expect.stringContaining('damaged')],
      });

      const file = path.join(model, 'model.safetensors');
      const stateAfter = async (change) => (change(), (await openStudy(folder)).modelState);
      expect(await stateAfter(() => fs.utimesSync(file, 1, 1))).toBe('same');
      expect(await stateAfter(() => overwriteQuietly(file, weights(2)))).toBe('changed');
      expect(await stateAfter(() => fs.rmSync(model, { recursive: true }))).toBe('absent');
    },
  );

  test('a study knows whether its text is the same', () => {
    const file = scratchFile('a.txt', 'one');
    const text = identifyText({ data: [path.dirname(file)], calibrationData: [] });
    fs.chmodSync(file, 0o600);
    expect(isSameText(text)).toBe(true);
    fs.appendFileSync(file, ' two');
    expect(isSameText(text)).toBe(false);
    fs.rmSync(file);
    expect(isSameText(text)).toBe(false);
  });
});

test('a damaged checkpoint is shown and packed losslessly with a note, and not studied, saved or quantised', async () => {
  const state = { version: 1, sha256: { 'model.safetensors': sha256([weights(1)]) } };
  const model = modelFolder({ 'training.json': JSON.stringify(state) });
  expect(inventory(openWeights(model)).notes).toEqual([]);
  fs.writeFileSync(path.join(model, 'model.safetensors'), weights(2));
  const shown = [
    inventory(openWeights(model)),
    await difference(openWeights(model), openWeights(modelFolder()), () => {}),
    await exportPng(model, at('w.png')),
    await pack(model, at('m.zip')),
    inventory(await openModel(at('m.zip'))),
  ];
  for (const { notes } of shown)
    expect(notes).toEqual([expect.stringContaining('damaged: model.safetensors')]);
  for (const write of [study, save, pack])
    expect(await codeOf(write(model, at('out'), { bits: 8 }))).toBe('damaged-checkpoint');
});

describe('the value under the pointer', () => {
  test.each([
    ['I64', BigInt64Array.of(-(2n ** 63n) + 1n), '-9223372036854775807'],
    ['U64', BigUint64Array.of(2n ** 64n - 1n), '18446744073709551615'],
    ['I32', Int32Array.of(123_456_789), '123456789'],
    ['F32', Float32Array.of(16_777_216), '16777216'],
    ['F32', Float32Array.of(0.1), '0.1'],
    ['F32', Float32Array.of(1e20), '1e+20'],
    ['F64', Float64Array.of(0.1 + 0.2), '0.30000000000000004'],
  ])('is exact as %s', (dtype, values, text) => {
    const [tensor] = openWeights(safetensors([['w', { dtype, shape: [1], bytes: values.buffer }]])).tensors;
    expect(valueAt(tensor, 0).text).toBe(text);
  });

  test('reads back as the same float', () => {
    fc.assert(
      fc.property(fc.float(), (value) => Object.is(Math.fround(Number(exactText(value, false))), value)),
    );
    fc.assert(fc.property(fc.double(), (value) => Object.is(Number(exactText(value, true)), value)));
  });
});

describe('the cause of a ruined loss', () => {
  const row = (loss, counts) => ({
    loss,
    yields_nan: loss === null,
    relative_error: 0.5,
    diagnostics: {
      nan_count: 0,
      posinf_count: 0,
      neginf_count: 0,
      finite_extreme_outlier_count: 0,
      max_abs_weight: 512,
      ...counts,
    },
  });
  function causesOf(loss, ...conditions) {
    const report = {
      original: { loss, yields_nan: loss === null },
      source: { beyond_fp16_count: 0 },
      conditions,
      comparisons: [],
    };
    nameCauses(report);
    return [report.original, ...conditions].map(({ cause }) => cause);
  }

  test('counts the weights that became NaN, infinite or huge', () => {
    const [lost, huge] = [{ nan_count: 1200, neginf_count: 2 }, { finite_extreme_outlier_count: 1 }];
    expect(causesOf(3, row(3), row(null, lost), row(9, huge), row(3.1, huge), row(4))).toEqual([
      null,
      null,
      '1,200 weights became NaN and 2 infinite',
      '1 weight became huge (up to 512)',
      null,
      'the weights are off by 50 %',
    ]);
  });

  test('does not blame a codec for what the original had', () => {
    expect(causesOf(null, row(null, { nan_count: 2 }))).toEqual(['2 weights are NaN', '2 weights are NaN']);
  });
});
