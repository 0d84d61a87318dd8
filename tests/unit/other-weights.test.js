/** Weights as PyTorch, NumPy and gguf save them. `record_weights.py` wrote the files, and what those libraries read back. */
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { detectDropKind } from '../../core/api/sidecars/drop-kind.ts';
import { encodeGguf } from '../../core/formats/tensors/gguf.ts';
import { countOf, readValues } from '../../core/formats/tensors/safetensors.ts';
import { writeZip } from '../../core/formats/zip.ts';
import { difference } from '../../core/weights/analysis/diff.ts';
import { inventory } from '../../core/weights/analysis/inspect.ts';
import { findTensor, openWeights } from '../../core/weights/model/source.ts';
import { fixture, readJson, scratch, scratchFile, thrownBy } from '../support/scratch.js';
import { safetensors } from '../support/weights.js';

const recorded = (name) => fixture(`weights/${name}`);
const bytesOf = (name) => fs.readFileSync(recorded(name));
const EXPECTED = readJson(recorded('expected.json'));
const FILES = Object.keys(EXPECTED).filter((name) => name !== 'sharded');

const valuesOf = (tensor) => [...readValues(tensor, 0, countOf(tensor))];
const contentOf = ({ tensors }) =>
  Object.fromEntries(tensors.map((each) => [each.name, { shape: each.shape, values: valuesOf(each) }]));

describe('reading', () => {
  test.each(Object.keys(EXPECTED))('%s has the values that its library reads', (name) => {
    expect(contentOf(openWeights(recorded(name)))).toEqual(EXPECTED[name]);
  });

  test('any range of a quantised or strided tensor is that part of the whole', () => {
    const tensors = ['types.gguf', 'deflated.pt', 'stored.npz'].flatMap(
      (name) => openWeights(recorded(name)).tensors,
    );
    fc.assert(
      fc.property(fc.constantFrom(...tensors), fc.nat(), fc.nat(), (tensor, a, b) => {
        const [first, end] = [a, b].map((each) => each % (countOf(tensor) + 1)).sort((x, y) => x - y);
        const part = readValues(tensor, first, end - first);
        expect([...part]).toEqual(valuesOf(tensor).slice(first, end));
        // What a reader does with its values does not reach the next.
        part.fill(7);
      }),
      { numRuns: 300 },
    );
    expect(contentOf({ tensors })).toMatchObject(EXPECTED['stored.npz']);
  });

  test('the content decides the format, and not the name', () => {
    for (const name of ['views.pt', 'views-legacy.pt', 'types.gguf', 'stored.npz'])
      expect(contentOf(openWeights(scratchFile('model.safetensors', bytesOf(name))))).toEqual(EXPECTED[name]);
  });

  test('a pickle is not run, and what is not read is named', () => {
    const { notes } = openWeights(recorded('mixed.pt'));
    expect(notes).toEqual([expect.stringContaining('and not sparse, array.')]);
    expect(fs.existsSync('ran.txt')).toBe(false);
    expect(openWeights(recorded('stored.npz')).notes[0]).toContain('and not words, objects, records.');
    expect(openWeights(recorded('views.pt')).notes[0]).toContain('base, tied share their values');
  });

  test.each(['nanogpt.pt', 'lightning.ckpt'])(
    "%s's model is found by its own names, and its optimizer is no weights",
    async (name) => {
      const source = openWeights(recorded(name));
      expect(inventory(source).weights).toBe(6 + 2 + 4 * 2);
      expect(source.notes.join()).toMatch(/under optimizer\w* is the state of training/);
      const own = safetensors([['0.weight', { dtype: 'F32', ...EXPECTED['module.pt']['0.weight'] }]]);
      expect(valuesOf(findTensor(source, '0.weight'))).toEqual(EXPECTED['module.pt']['0.weight'].values);
      expect(await difference(openWeights(own), source, () => {})).toMatchObject({
        max_abs_error: 0,
        only_in_a: [],
      });
    },
  );

  test('a 5 GB GGUF file opens from its header, and its last value can be read', () => {
    const shape = [40_000, 32_768];
    const file = scratchFile(
      'large.gguf',
      Buffer.concat([...encodeGguf({}, [{ name: 'w', dtype: 'F32', shape, parts: () => [] }])]),
    );
    fs.truncateSync(file, fs.statSync(file).size + 4 * countOf({ shape }) - 4);
    fs.appendFileSync(file, Float32Array.of(1.5));
    expect([...readValues(openWeights(file).tensors[0], countOf({ shape }) - 2, 2)]).toEqual([0, 1.5]);
  });
});

describe('folders', () => {
  const open = (files) =>
    openWeights(
      scratch(Object.fromEntries(Object.entries(files).map(([name, from]) => [name, bytesOf(from)]))),
    );

  test("a Trainer's checkpoint and nanoGPT's folder give their model", () => {
    expect(contentOf(open({ 'pytorch_model.bin': 'views.pt', 'other.pt': 'module.pt' }))).toEqual(
      EXPECTED['views.pt'],
    );
    expect(
      contentOf(open({ 'ckpt.pt': 'views.pt', 'optimizer.pt': 'module.pt', 'train.bin': 'expected.json' })),
    ).toEqual(EXPECTED['views.pt']);
  });

  test('several models are not guessed among, and an absent shard is named', () => {
    expect(thrownBy(() => open({ 'a.gguf': 'types.gguf', 'b.pt': 'views.pt' })).message).toContain(
      'a.gguf, b.pt',
    );
    const [index, first] = ['pytorch_model.bin.index.json', 'pytorch_model-00001-of-00002.bin'];
    expect(
      thrownBy(() => open({ [index]: `sharded/${index}`, [first]: `sharded/${first}` })).message,
    ).toContain('00002-of-00002.bin is missing');
    expect(open({ 'm-00001-of-00002.gguf': 'types.gguf' }).notes[0]).toContain(
      'm-00002-of-00002.gguf is missing',
    );
  });
});

describe('refusals', () => {
  test.each(FILES)('%s, cut off anywhere, says so', (name) => {
    const whole = bytesOf(name);
    const file = scratchFile(name, '');
    // Only padding follows the last tensor of a GGUF file.
    const end = whole.length - (name.endsWith('.gguf') ? 64 : 1);
    fc.assert(
      fc.property(fc.nat(end), (length) => {
        fs.writeFileSync(file, whole.subarray(0, length));
        expect(thrownBy(() => openWeights(file))).toMatchObject({
          code: 'bad-weights',
          message: expect.stringContaining('cut off'),
        });
      }),
      { numRuns: 60 },
    );
  });

  test('a changed byte of a deflated array is found', () => {
    const bytes = bytesOf('deflated.npz');
    const { entry } = findTensor(openWeights(recorded('deflated.npz')), 'c').layout;
    bytes[entry.position + entry.storedBytes - 8] ^= 1;
    expect(thrownBy(() => contentOf(openWeights(scratchFile('a.npz', bytes)))).code).toBe('bad-weights');
  });

  test.each([
    ['a.gguf', bytesOf('iq2.gguf'), 'as IQ2_XXS, which Anneal does not read'],
    ['a.gguf', 'GGUF\0\0\0\x03'.padEnd(40), 'big-endian'],
    ['a.pt', 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n', 'Git LFS pointer'],
    ['a.ckpt', '<!DOCTYPE html><html><body>Sign in</body></html>', 'a web page'],
    ['train.bin', Buffer.alloc(64, '\x80\x02', 'latin1'), 'is not weights'],
  ])('%s is named for what it is (%#)', (name, content, words) => {
    expect(thrownBy(() => openWeights(scratchFile(name, content))).message).toContain(words);
  });

  test.each([
    ['a/data.pkl', 'holds no tensors'],
    ['notes.txt', "neither PyTorch's nor NumPy's"],
  ])('a zip of %s is no model', async (name, words) => {
    const file = path.join(scratch(), 'a.pt');
    await writeZip(file, [{ name, content: Buffer.from('\x80\x02}.', 'latin1') }]);
    expect(thrownBy(() => openWeights(file)).message).toContain(words);
  });
});

test('dropped weights are a model, and token files and folders of text are not', () => {
  const kindOf = (target) => detectDropKind([target]).kind;
  for (const name of Object.keys(EXPECTED)) expect(kindOf(recorded(name)), name).toBe('model');
  expect(kindOf(scratchFile('weights.bin', bytesOf('views-legacy.pt')))).toBe('model');
  expect(kindOf(scratch({ 'ckpt.pt': bytesOf('nanogpt.pt') }))).toBe('model');
  expect(kindOf(scratchFile('notes.txt', 'GGUF is a format.'))).toBe('text');
  expect(kindOf(scratchFile('train.bin', Buffer.alloc(64, '\x80\x02', 'latin1')))).toBe('text');
  expect(kindOf(scratch({ 'ckpt.pt': bytesOf('nanogpt.pt'), 'input.txt': 'Some text.' }))).toBe('text');
});
