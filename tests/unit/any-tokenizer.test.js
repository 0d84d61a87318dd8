import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { trainBpe } from '../../core/data/tokenizers/bpe-training.ts';
import { CharTokenizer } from '../../core/data/tokenizers/char.ts';
import { trainableInFirstRelease, withEndToken } from '../../core/data/tokenizers/end-token.ts';
import { encodeStream } from '../../core/data/tokenizers/streaming.ts';
import { decode } from '../../core/data/tokenizers/tokenizer.ts';
import {
  readTokenizer,
  tokenizerFiles,
  tokenizerFromJson,
  wholeTokenizerJson,
} from '../../core/data/tokenizers/tokenizer-file.ts';
import { recordedTokenizer } from '../support/recorded-tokenizers.ts';
import { fixture, readJson, scratch, thrownBy } from '../support/scratch.js';

const BASE = readJson(fixture('gpt2/tokenizer.json'));
const recorded = readJson(fixture('tokenizers-recorded.json'));
const cases = recorded.cases.map((each) => ({ ...each, tokenizer: recordedTokenizer(recorded, each) }));

describe('every kind of model, normalizer and pre-tokenizer', () => {
  test('gives the ids of the Python library', () => {
    expect(cases.map(({ tokenizer, text }) => [...tokenizer.encode(text)])).toEqual(
      cases.map(({ ids }) => ids),
    );
  });

  test('gives the same ids when the text is streamed', () => {
    const characters = Array.from(cases.map(({ text }) => text).join(''));
    fc.assert(
      fc.property(fc.constantFrom(...cases), fc.integer({ min: 200, max: 3000 }), ({ tokenizer }, size) => {
        const pieces = Array.from({ length: Math.ceil(characters.length / size) }, (_, i) =>
          characters.slice(i * size, (i + 1) * size).join(''),
        );
        const ids = [...encodeStream(tokenizer, pieces)].flatMap(({ tokens }) => [...tokens]);
        return ids.join() === tokenizer.encode(characters.join('')).join();
      }),
      { numRuns: 25 },
    );
  });

  test.each([
    ['Llama 2', ['fallback', 1, 0]],
    ['Mistral', ['fallback', 0, 8]],
    ['Qwen', ['bytes', 2, 3]],
    ['T5', ['unigram', 8, 11]],
    ['BERT', ['wordpiece', 6, 14]],
  ])('a tokenizer like that of %s holds no more than a piece of a streamed text', (_, parts) => {
    const tokenizer = recordedTokenizer(recorded, { parts });
    for (const line of ['The steel cools, Über 🔥.\n', '鋼鉄🔥は冷える。鋼鉄、鋼鉄は冷える🔥鋼鉄鋼鉄']) {
      const pieces = Array(4).fill(line.repeat(150));
      const streamed = [...encodeStream(tokenizer, pieces)];
      expect(streamed.length).toBeGreaterThanOrEqual(pieces.length);
      expect(streamed.flatMap(({ tokens }) => [...tokens])).toEqual([...tokenizer.encode(pieces.join(''))]);
    }
  });

  test.each(recorded.decoded)('$parts is decoded as in Python', (each) => {
    expect(decode(recordedTokenizer(recorded, each), each.ids)).toBe(each.text);
  });
});

const added_tokens = ['<|endoftext|>', '<s>', '</s>', '<eot>'].map((content, i) => ({
  id: i && 289 + i,
  content,
  special: true,
}));
const single = [{ SpecialToken: { id: '<s>' } }, { Sequence: { id: 'A' } }];
const begins = { type: 'TemplateProcessing', single, special_tokens: { '<s>': { ids: [290] } } };
const folderOf = (files) =>
  scratch(
    Object.fromEntries(
      Object.entries({ 'tokenizer.json': { ...BASE, added_tokens }, ...files }).map(([name, value]) => [
        name,
        typeof value === 'string' ? value : JSON.stringify(value),
      ]),
    ),
  );

test.each([
  [{}, { endToken: 0, stopTokens: [0], beginToken: null, chatTemplate: null }],
  [{ 'tokenizer_config.json': { eos_token: '</s>', bos_token: '<s>' } }, { endToken: 291, beginToken: null }],
  [{ 'tokenizer_config.json': { bos_token: '<s>', add_bos_token: true } }, { beginToken: 290 }],
  [{ 'tokenizer_config.json': { bos_token: null } }, { named: { eos_token: '<|endoftext|>' } }],
  [{ 'special_tokens_map.json': { eos_token: { content: '<eot>' } } }, { stopTokens: [292] }],
  [{ 'config.json': { eos_token_id: 7 } }, { endToken: 7 }],
  [{ 'config.json': { eos_token_id: 50256 } }, { stopTokens: [0] }],
  [
    {
      'tokenizer_config.json': { eos_token: '<eot>' },
      'config.json': { eos_token_id: 0 },
      'generation_config.json': { eos_token_id: [291, 292] },
    },
    { endToken: 292, stopTokens: [292, 291] },
  ],
  [
    {
      'tokenizer.json': { ...BASE, added_tokens, post_processor: { type: 'Sequence', processors: [begins] } },
    },
    { beginToken: 290 },
  ],
  [
    { 'tokenizer_config.json': { chat_template: [{ name: 'default', template: 'a' }] } },
    { chatTemplate: 'a' },
  ],
  [
    { 'tokenizer_config.json': { chat_template: 'a' }, 'chat_template.jinja': '\uFEFFb\r\nc' },
    { chatTemplate: 'b\nc' },
  ],
])('the roles that %j states survive files and JSON', (files, roles) => {
  const folder = folderOf(files);
  const tokenizer = readTokenizer(folder);
  expect(tokenizer.roles).toMatchObject(roles);
  for (const copy of [
    readTokenizer(path.join(folder, 'tokenizer.json')),
    readTokenizer(scratch(tokenizerFiles(tokenizer))),
    tokenizerFromJson(JSON.parse(JSON.stringify(wholeTokenizerJson(tokenizer)))),
  ]) {
    expect(copy.roles).toEqual(tokenizer.roles);
    expect(tokenizerFiles(copy)).toEqual(tokenizerFiles(tokenizer));
  }
});

test('a tokenizer.json is written again as it was, since stored runs know it by its hash', () => {
  const { special, ...token } = BASE.added_tokens[0];
  const { type, ...options } = BASE.pre_tokenizer;
  const json = { ...BASE, added_tokens: [{ special, ...token }], pre_tokenizer: { ...options, type } };
  const config = { eos_token: '<|endoftext|>', add_prefix_space: false };
  const tokenizer = readTokenizer(folderOf({ 'tokenizer.json': json, 'tokenizer_config.json': config }));
  expect(JSON.stringify(tokenizer.toJson())).toBe(JSON.stringify(json));
});

test('a file of another name is read alone, and what is no tokenizer is refused', () => {
  const folder = folderOf({
    'mine.json': BASE,
    'tokenizer_config.json': { eos_token: '</s>' },
    'a.model': 'x',
  });
  expect(readTokenizer(path.join(folder, 'mine.json')).roles.endToken).toBe(0);
  expect(thrownBy(() => readTokenizer(path.join(folder, 'a.model'))).hint).toContain('SentencePiece');
  expect(thrownBy(() => readTokenizer(path.join(folder, 'absent'))).code).toBe('no-such-path');
});

test.each([
  ['char', new CharTokenizer([...'ab '])],
  ['bpe', trainBpe(['ab ab ab ba'], 258)],
  ['wordpiece', recordedTokenizer(recorded, { parts: ['wordpiece', 6, 14] })],
])('a %s tokenizer gains an end-of-text token, once, and keeps its ids', (_, plain) => {
  const tokenizer = readTokenizer(scratch(tokenizerFiles(withEndToken(plain))));
  expect([plain.roles.endToken, tokenizer.roles.endToken]).toEqual([null, plain.vocabSize]);
  expect([...tokenizer.encode('ab a<|endoftext|>')]).toEqual([...plain.encode('ab a'), plain.vocabSize]);
  expect([tokenizer.kind, withEndToken(tokenizer).vocabSize]).toEqual([plain.kind, plain.vocabSize + 1]);
});

test("the first release could train with plain characters and GPT-2's kind, and with no other", () => {
  const characters = new CharTokenizer([...'ab']);
  const like = (changes) => tokenizerFromJson({ ...BASE, ...changes });
  const could = [characters, trainBpe(['ab ab'], 257), like({})];
  const couldNot = [
    withEndToken(characters),
    like({ normalizer: { type: 'NFC' } }),
    like({ pre_tokenizer: { ...BASE.pre_tokenizer, add_prefix_space: true } }),
    like({ pre_tokenizer: { type: 'Sequence', pretokenizers: [{ type: 'Digits' }, BASE.pre_tokenizer] } }),
    like({ model: { ...BASE.model, ignore_merges: true } }),
    like({ model: recorded.models['some bytes'] }),
    like({ model: recorded.models.unigram }),
  ];
  expect(could.filter(trainableInFirstRelease)).toEqual(could);
  expect(couldNot.filter(trainableInFirstRelease)).toEqual([]);
});
