import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { modelFiles, openCheckpoint, readWeights } from '../../core/models/checkpoint.ts';
import { difference } from '../../core/weights/analysis/diff.ts';
import { openWeights } from '../../core/weights/model/source.ts';
import { pack } from '../../core/weights/pack/pack.ts';
import { unpackInto } from '../../core/weights/pack/read.ts';
import { filesOf } from '../support/hub.js';
import { fixture, scratch, thrownBy } from '../support/scratch.js';
import { gpt2Tensors, gpt2With, matrix, safetensorsBytes } from '../support/weights.js';

const holding = (...names) => safetensorsBytes(names.map((name, i) => [name, matrix(64, 64, i + 1)]));
const namesIn = (source) => source.tensors.map(({ name }) => name);
const { 'model.safetensors': WEIGHTS, ...DESCRIPTION } = filesOf(fixture('gpt2'));

async function packedAndRestored(folder, bits) {
  const place = { scratch: scratch(), out: '', tell() {} };
  const { file, report } = await pack(openWeights(folder), { bits, data: [], evalData: [] }, place);
  const restored = scratch();
  await unpackInto(file, restored);
  return { notes: report.notes, files: filesOf(restored) };
}

describe('config.json', () => {
  test("may have OpenAI's names for the context and the vocabulary, where the weights agree", () => {
    const { config } = openCheckpoint(
      gpt2With({ model_type: null, n_positions: null, vocab_size: null, n_ctx: 16, n_vocab: 290 }),
    );
    expect(config).toEqual(openCheckpoint(fixture('gpt2')).config);
  });

  test.each([
    ['activation_function', 'prelu'],
    ['is_causal', false],
    ['pruned_heads', { 0: [1] }],
    ['n_layer', 'two'],
  ])('is refused by the name of %s', (key, value) => {
    expect(thrownBy(() => openCheckpoint(gpt2With({ [key]: value })))).toMatchObject({
      code: 'unsupported-model',
      message: expect.stringContaining(`sets ${key} to ${JSON.stringify(value)}`),
    });
  });

  test('with no type is not taken for a GPT-2 beside other weights', () => {
    const folder = scratch({ 'config.json': '{"hidden_size": 64}', 'model.safetensors': holding('conv') });
    expect(thrownBy(() => openCheckpoint(folder)).message).toContain('of the type "unknown"');
  });
});

describe('shards without an index', () => {
  test('name the one that is missing, however they are numbered', () => {
    const numbering = fc.record({
      first: fc.nat(1),
      total: fc.integer({ min: 2, max: 12 }),
      width: fc.constantFrom(1, 5),
      of: fc.constantFrom('-of-', '_of_', 'of'),
      stem: fc.constantFrom('model-', 'gpt2.fp16-', ''),
      lost: fc.nat(),
    });
    fc.assert(
      fc.property(numbering, ({ first, total, width, of, stem, lost }) => {
        const padded = (number) => String(number).padStart(width, '0');
        const names = Array.from(
          { length: total },
          (_, i) => `${stem}${padded(first + i)}${of}${padded(total)}.safetensors`,
        );
        const folder = scratch(Object.fromEntries(names.map((name) => [name, holding(name)])));
        expect(openWeights(folder).notes).toEqual([]);
        // Without shard 0, the others look as if they counted from 1.
        const gone = names[first ? lost % total : 1 + (lost % (total - 1))];
        fs.rmSync(path.join(folder, gone));
        expect(openWeights(folder).notes).toEqual([expect.stringContaining(`${gone} is missing`)]);
      }),
      { numRuns: 30 },
    );
  });

  test('that have no total show a gap, but steps do not', () => {
    const notesOf = (a, b) =>
      openWeights(scratch({ [`${a}.safetensors`]: holding('a'), [`${b}.safetensors`]: holding('b') })).notes;
    expect(notesOf('part-01', 'part-03').join()).toContain('part-02.safetensors is missing');
    expect(notesOf('step-100', 'step-300')).toEqual([]);
  });

  test('are noted by inspect, diff and pack when one is alone', async () => {
    const name = 'model-00001-of-00002.safetensors';
    const folder = scratch({ [name]: holding('embed') });
    const [source, file] = [folder, path.join(folder, name)].map(openWeights);
    for (const { notes } of [
      source,
      file,
      await difference(source, source, () => {}),
      await packedAndRestored(folder),
    ])
      expect(notes.join()).toContain('model-00002-of-00002.safetensors is missing');
  });

  test('are a checkpoint when all are there, and are refused when one is not', () => {
    const [first, second] = [1, 2].map((number) => `model-0000${number}-of-00002.safetensors`);
    const tensors = gpt2Tensors();
    const folder = scratch({
      ...DESCRIPTION,
      [first]: safetensorsBytes(tensors.slice(0, 9)),
      [second]: safetensorsBytes(tensors.slice(9)),
    });
    expect(readWeights(openCheckpoint(path.join(folder, second)))).toEqual(
      readWeights(openCheckpoint(fixture('gpt2'))),
    );
    expect(modelFiles(folder).sort()).toEqual(fs.readdirSync(folder));
    fs.rmSync(path.join(folder, second));
    expect(thrownBy(() => openCheckpoint(folder))).toMatchObject({
      code: 'bad-shards',
      message: expect.stringContaining(`${second} is missing`),
    });
  });
});

describe('files that repeat tensor names', () => {
  const half = safetensorsBytes([['conv', { dtype: 'F16', values: [0x3c00, 0x4000] }]]);
  const index = JSON.stringify({
    weight_map: { a: 'one.safetensors', b: 'two.safetensors', tied: 'two.safetensors' },
  });

  test.each([
    [
      'two precisions',
      { 'unet.safetensors': holding('conv'), 'unet.fp16.safetensors': half },
      ['conv'],
      'not of unet.fp16.safetensors',
    ],
    [
      'one file and its shards',
      {
        'net.safetensors': holding('a', 'b'),
        'net-1-of-2.safetensors': holding('a'),
        'net-2-of-2.safetensors': holding('b'),
      },
      ['a', 'b'],
      'not of net-1-of-2',
    ],
    [
      'two models',
      { 'a.safetensors': holding('w'), 'b.safetensors': holding('w', 'x') },
      ['w', 'b.safetensors:w', 'x'],
      'each hold w',
    ],
    [
      'an index that says where each is',
      {
        'model.safetensors.index.json': index,
        'one.safetensors': holding('a', 'tied'),
        'two.safetensors': holding('b', 'tied'),
      },
      ['a', 'one.safetensors:tied', 'b', 'tied'],
      '',
    ],
  ])('as %s are read, and a pack returns them all', async (_, files, names, note) => {
    const folder = scratch(files);
    const source = openWeights(folder);
    expect(namesIn(source)).toEqual(names);
    expect(source.notes.join()).toContain(note);
    expect(await packedAndRestored(folder)).toEqual({ notes: [], files: filesOf(folder) });
    expect(namesIn(openWeights(scratch((await packedAndRestored(folder, 6)).files)))).toEqual(names);
  });

  test('are a checkpoint as two precisions, but not as two models', () => {
    const folderOf = (a, b) =>
      scratch({ ...DESCRIPTION, [`${a}.safetensors`]: WEIGHTS, [`${b}.safetensors`]: WEIGHTS });
    expect(openCheckpoint(folderOf('gpt', 'gpt.fp32')).notes.join()).toContain('those of gpt.safetensors');
    expect(thrownBy(() => openCheckpoint(folderOf('best', 'last'))).message).toContain(
      'not clear which is the model',
    );
  });
});
