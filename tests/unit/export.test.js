/** Exports as GGUF. `record-export.js` recorded what llama.cpp makes of each seeded model's file. */
import fs from 'node:fs';
import path from 'node:path';
import { gguf, GGMLQuantizationType } from '@huggingface/gguf';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  bpeWith,
  CASES,
  idsOf,
  ourGreedy,
  PROMPT,
  sentencePiece,
  tensorsHash,
  TEXT,
  writeCase,
} from '../../bench/verify/gguf-cases.ts';
import { BYTE_LEVEL } from '../../core/data/tokenizers/byte-level.ts';
import { CharTokenizer } from '../../core/data/tokenizers/char.ts';
import { tokenizerFromJson } from '../../core/data/tokenizers/from-json.ts';
import { PORTABLE } from '../../core/engines/interface/choice.ts';
import { exportGguf, previewExport } from '../../core/export/output.ts';
import { exportTokenizer } from '../../core/export/tokenizer.ts';
import { BLOCK_TYPES, decodeBlocks, encodeBlocks } from '../../core/formats/tensors/block-types.ts';
import { listTensors } from '../../core/formats/tensors/safetensors.ts';
import { loadForInference } from '../../core/infer/loaded-model.ts';
import { openCheckpoint } from '../../core/models/checkpoint.ts';
import { readChunks, sha256 } from '../../core/system/files.ts';
import { fixture, readJson, scratch, scratchFile, thrownBy } from '../support/scratch.js';
import { gpt2Folder, gpt2With } from '../support/weights.js';

const RECORDED = readJson(fixture('export-recorded.json'));

const write = (checkpoint, type = 'f32', options = {}) =>
  exportGguf(
    { checkpoint, name: 'model', type, out: path.join(scratch(), 'm.gguf'), ...options },
    scratch(),
    () => {},
  );
const readBack = (file) => gguf(file, { allowLocalFile: true });

describe.each(Object.keys(CASES))('%s', (name) => {
  const { sha256: hash, ids, greedy, ...quantised } = RECORDED[name];

  test('is the file from which llama.cpp gave our token ids and our greedy tokens', async () => {
    const checkpoint = openCheckpoint(writeCase(scratch(), CASES[name]));
    const { file } = await write(checkpoint.folder, 'f32', { name });
    expect(sha256(readChunks(file)), 'If the file is meant to change, run record-export.js.').toBe(hash);
    expect(idsOf(checkpoint.tokenizer, TEXT)).toEqual(ids);
    const prompt = idsOf(checkpoint.tokenizer, PROMPT);
    expect((await ourGreedy(await loadForInference(PORTABLE), checkpoint, prompt, 16)).tokens).toEqual(
      greedy,
    );
  });

  test("has the bits of llama.cpp's quantiser, and the size that was foretold", async () => {
    const folder = writeCase(scratch(), CASES[name]);
    const preview = await previewExport(folder, 'model');
    for (const [type, expected] of Object.entries(quantised)) {
      const { file, bytes } = await write(folder, type);
      expect(tensorsHash(file), type).toBe(expected);
      expect([bytes, preview[type].bytes]).toEqual([fs.statSync(file).size, bytes]);
    }
  });
});

describe('another reader', () => {
  test('finds the chat template, and F16 where rows are no whole blocks', async () => {
    const folder = writeCase(scratch(), CASES['GPT-2, BPE, chat, width 48']);
    const { file, notes } = await write(folder, 'q4_0');
    const { metadata, tensorInfos } = await readBack(file);
    const { roles } = openCheckpoint(folder).tokenizer;
    expect(metadata).toMatchObject({
      'general.architecture': 'gpt2',
      'gpt2.embedding_length': 48,
      'tokenizer.chat_template': roles.chatTemplate,
      'tokenizer.ggml.eos_token_id': roles.endToken,
    });
    const types = Object.fromEntries(
      tensorInfos.map(({ name, dtype }) => [name, GGMLQuantizationType[dtype]]),
    );
    expect(types).toMatchObject({
      'blk.0.ffn_up.weight': 'F16',
      'blk.0.ffn_down.weight': 'Q4_0',
      'blk.0.ffn_up.bias': 'F32',
    });
    expect(notes).toEqual([expect.stringContaining('rows of 48 are F16')]);
  });

  test('finds an end token after the characters of a model that has none', async () => {
    const folder = writeCase(scratch(), CASES['GPT-2, characters']);
    const { vocabSize } = openCheckpoint(folder).tokenizer;
    const { file, notes } = await write(folder);
    const { metadata, tensorInfos } = await readBack(file);
    expect(metadata['tokenizer.ggml.tokens'].slice(vocabSize)).toEqual(['<|endoftext|>']);
    expect(metadata['tokenizer.ggml.eos_token_id']).toBe(vocabSize);
    expect(tensorInfos[0].shape).toEqual([64n, BigInt(vocabSize + 1)]);
    expect(notes).toContainEqual(expect.stringContaining('needs an end-of-text token'));
  });
});

test.each([
  ['Q8_0', 1 / 254],
  ['Q4_0', 1 / 8],
])('%s keeps each value of a block within a step', (type, step) => {
  const block = fc.float32Array({ minLength: 32, maxLength: 32, min: -1000, max: 1000, noNaN: true });
  fc.assert(
    fc.property(block, (values) => {
      const bound = Math.max(...values.map(Math.abs)) * (step + 2 ** -10) + 1e-5;
      return decodeBlocks(BLOCK_TYPES[type], encodeBlocks(type, values)).every(
        (value, i) => Math.abs(value - values[i]) <= bound,
      );
    }),
  );
});

describe('refusals', () => {
  const withoutLastMerge = () => {
    const { model } = sentencePiece().toJson();
    return sentencePiece({ model: { ...model, merges: model.merges.slice(0, -1) } });
  };
  test.each([
    ['Lowercase', () => bpeWith({ normalizer: { type: 'Lowercase' } })],
    ['with a prefix space', () => bpeWith({ pre_tokenizer: { ...BYTE_LEVEL, add_prefix_space: true } })],
    [
      'Punctuation',
      () =>
        bpeWith({
          pre_tokenizer: { type: 'Sequence', pretokenizers: [{ type: 'Punctuation' }, BYTE_LEVEL] },
        }),
    ],
    ['ignore_merges', () => bpeWith({}, { ignore_merges: true })],
    ['lstrip', () => bpeWith({ added_tokens: [{ id: 320, content: '<mask>', lstrip: true }] })],
    ['WordLevel', () => tokenizerFromJson({ model: { type: 'WordLevel', vocab: { a: 0 }, unk_token: 'a' } })],
    ['no merge of', withoutLastMerge],
    ['U+0000', () => new CharTokenizer(['\0', 'a'])],
  ])('a tokenizer that llama.cpp lacks is named: %s', (words, make) => {
    const tokenizer = make();
    expect(thrownBy(() => exportTokenizer(tokenizer, tokenizer.vocabSize))).toMatchObject({
      code: 'unsupported-tokenizer',
      message: expect.stringContaining(words),
    });
  });

  test('so is a model that it does not compute', async () => {
    await expect(write(gpt2With({ activation_function: 'relu' }))).rejects.toThrow('activation relu');
    const biased = writeCase(scratch(), [
      'qwen3',
      () => bpeWith({}),
      { biases: { qkv: true, output: true, mlp: false } },
    ]);
    await expect(write(biased)).rejects.toThrow('Qwen3 with biases');
  });

  test.each([
    [NaN, 'f32', 'not-finite'],
    [1e6, 'f16', 'beyond-fp16'],
  ])('a weight of %d stops an export as %s, and the earlier one stays', async (value, type, code) => {
    const folder = gpt2Folder();
    const { file: out } = await write(folder);
    const before = fs.readFileSync(out);
    const { file, position } = listTensors(path.join(folder, 'model.safetensors')).find(({ name }) =>
      name.endsWith('c_fc.weight'),
    );
    const bytes = fs.readFileSync(file);
    bytes.writeFloatLE(value, position);
    fs.writeFileSync(file, bytes);
    await expect(write(folder, type, { out })).rejects.toMatchObject({ code });
    expect(fs.readFileSync(out).equals(before)).toBe(true);
  });

  test("an export replaces an earlier one, but the user's file or an input only when told to", async () => {
    const folder = gpt2Folder();
    const { file: out } = await write(folder);
    await expect(write(folder, 'f16', { out, askFirst: true })).rejects.toMatchObject({ code: 'out-exists' });
    expect((await write(folder, 'f16', { out })).bytes).toBe(fs.statSync(out).size);

    const notes = scratchFile('notes', 'Mine.');
    await expect(write(folder, 'f32', { out: notes })).rejects.toThrow('is not a GGUF file');
    await expect(write(folder, 'f32', { out: path.join(folder, 'config.json') })).rejects.toThrow(
      'one of the inputs',
    );
    await expect(write(folder, 'f32', { out: folder, overwrite: true })).rejects.toThrow('is a folder');
    expect(fs.readFileSync(notes, 'utf8')).toBe('Mine.');
    expect((await write(folder, 'f32', { out: notes, overwrite: true })).bytes).toBe(fs.statSync(notes).size);
  });
});
