import fs from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CharTokenizer } from '../../core/data/tokenizers/char.ts';
import { encodeStream } from '../../core/data/tokenizers/streaming.ts';
import { decode } from '../../core/data/tokenizers/tokenizer.ts';
import { readTokenizer, tokenizerFromJson } from '../../core/data/tokenizers/tokenizer-file.ts';
import { descriptionFiles } from '../../core/models/checkpoint.ts';
import { freshConfig } from '../../core/models/registry.ts';
import { fixture, readJson, scratch, thrownBy } from '../support/scratch.js';

const BASE = readJson(fixture('gpt2/tokenizer.json'));
const { tokenizers, folders } = readJson(fixture('variants-recorded.json'));
const streamed = (tokenizer, pieces) => [...encodeStream(tokenizer, pieces)].map(({ tokens }) => [...tokens]);

describe('added tokens with any flags, under any normalizer and pre-tokenizer that Anneal runs', () => {
  const cases = tokenizers.map((each) => ({
    ...each,
    tokenizer: tokenizerFromJson({ ...BASE, ...each.changes }),
  }));

  test('give the ids of the Python library', () => {
    expect(cases.map(({ tokenizer, text }) => [...tokenizer.encode(text)])).toEqual(
      cases.map(({ ids }) => ids),
    );
  });

  test('give the same ids when the text is streamed', () => {
    const characters = Array.from(cases.map(({ text }) => text).join(''));
    fc.assert(
      fc.property(fc.constantFrom(...cases), fc.integer({ min: 1, max: 3000 }), ({ tokenizer }, size) => {
        const pieces = Array.from({ length: Math.ceil(characters.length / size) }, (_, i) =>
          characters.slice(i * size, (i + 1) * size).join(''),
        );
        const parts = streamed(tokenizer, pieces);
        return parts.length > 1 && parts.flat().join() === tokenizer.encode(characters.join('')).join();
      }),
      { numRuns: 60 },
    );
  });

  test('are streamed also where every word absorbs the space after it', () => {
    const tokenizer = tokenizerFromJson({
      ...BASE,
      added_tokens: [{ id: 290, content: 'C4', rstrip: true }],
    });
    const parts = streamed(tokenizer, Array(10).fill(' C4'.repeat(1000)));
    expect([parts.length > 5, parts.flat().length]).toEqual([true, 10_001]);
  });
});

test.each(folders)(
  '$base with $files gives the ids of transformers, also in a checkpoint made from it',
  ({ base, files, text, ids }) => {
    const { vocab, merges } = BASE.model;
    const json = { ...(base === 'merges.txt' ? { 'vocab.json': vocab } : { [base]: BASE }), ...files };
    const tokenizer = readTokenizer(
      scratch({
        'merges.txt': merges.map((pair) => pair.join(' ')).join('\n'),
        ...Object.fromEntries(Object.entries(json).map(([name, value]) => [name, JSON.stringify(value)])),
      }),
    );
    const config = freshConfig({ vocabSize: 300, blockSize: 4, nLayer: 1, nHead: 1, nEmbd: 4 });
    const saved = readTokenizer(scratch(descriptionFiles(config, 0, tokenizer)));
    for (const each of [tokenizer, saved, tokenizerFromJson(tokenizer.toJson())])
      expect([...each.encode(text)]).toEqual(ids);
  },
);

test('a token with lstrip and rstrip absorbs the spaces around it', () => {
  const at = (name) => fixture(`hugging-face/hf-added-token-flags/${name}`);
  expect(readTokenizer(at('model')).encode(fs.readFileSync(at('text.txt'), 'utf8'))).toHaveLength(172);
});

test('a character tokenizer keeps the tokens that were added to it', () => {
  const json = {
    ...new CharTokenizer([...'ab ']).toJson(),
    added_tokens: [{ id: 3, content: '<s>', lstrip: true }],
  };
  const tokenizer = tokenizerFromJson(tokenizerFromJson(json).toJson());
  expect([...tokenizer.encode('a <s> b')]).toEqual([0, 3, 2, 1]);
  expect(decode(tokenizer, [0, 3])).toBe('a<s>');
});

test('with ignore_merges, a word of the vocabulary is one token', () => {
  const model = { ...BASE.model, vocab: { ...BASE.model.vocab, Ġzinc: 290 }, ignore_merges: true };
  expect([...tokenizerFromJson({ ...BASE, model }).encode(' zinc')]).toEqual([290]);
});

test.each([
  [{ normalizer: { type: 'Soundex' } }, 'Soundex'],
  [{ normalizer: { type: 'Precompiled', precompiled_charsmap: '/////w==' } }, 'cut off'],
  [{ pre_tokenizer: { type: 'UnicodeScripts' } }, 'UnicodeScripts'],
  [{ pre_tokenizer: { type: 'Split', pattern: { Regex: '(' }, behavior: 'Isolated' } }, 'pattern'],
  [{ pre_tokenizer: { type: 'Metaspace' } }, 'replacement'],
  [{ model: { ...BASE.model, type: 'Morfessor' } }, 'none of BPE'],
  [{ model: { type: 'WordPiece', vocab: { a: 0 }, unk_token: '[UNK]' } }, '[UNK]'],
])('a tokenizer that Anneal cannot run is refused by name (%#)', (changes, name) => {
  const folder = scratch({ 'tokenizer.json': JSON.stringify({ ...BASE, ...changes }) });
  expect(thrownBy(() => readTokenizer(folder))).toMatchObject({
    code: 'unsupported-tokenizer',
    message: expect.stringContaining(name),
  });
});
