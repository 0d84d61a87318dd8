import { Tokenizer as TheirTokenizer } from '@huggingface/tokenizers';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { exampleText } from '../../core/data/example-text.ts';
import { trainBpe } from '../../core/data/tokenizers/bpe-training.ts';
import { BYTE_SYMBOLS, words } from '../../core/data/tokenizers/byte-level.ts';
import { CharTokenizer } from '../../core/data/tokenizers/char.ts';
import { encodeStream } from '../../core/data/tokenizers/streaming.ts';
import { decode } from '../../core/data/tokenizers/tokenizer.ts';
import { readTokenizer } from '../../core/data/tokenizers/tokenizer-file.ts';
import { fixture, readJson, scratch, thrownBy } from '../support/scratch.js';

const FABLES = exampleText(20_000);
const bpe = trainBpe([FABLES, '你好 🔥🔥 aaaaaaa    \n\n'.repeat(30)], 600);
const reloaded = (tokenizer) =>
  readTokenizer(scratch({ 'tokenizer.json': JSON.stringify(tokenizer.toJson()) }));
const prose = fc.string({
  unit: fc.constantFrom('the', ' fox', 'a', ' ', '\n', '\t', "'s", "'", '12', '.', '你好', '🔥', '\u00a0'),
  maxLength: 30,
});

describe('BPE', () => {
  test('round-trips any text', () => {
    fc.assert(
      fc.property(
        fc.oneof(fc.string({ unit: 'binary' }), prose),
        (text) => decode(bpe, bpe.encode(`\ufeff${text}`)) === `\ufeff${text}`,
      ),
    );
  });

  test("gives the ids that Hugging Face's tokenizer gives with our file, and so does the file read back", () => {
    const [theirs, ours] = [new TheirTokenizer(bpe.toJson(), {}), reloaded(bpe)];
    fc.assert(
      fc.property(prose, (text) => void expect([...ours.encode(text)]).toEqual(theirs.encode(text).ids)),
    );
  });

  test('reads their file, special token included', () => {
    const { text, tokens } = readJson(fixture('gpt2-recorded.json'));
    const tokenizer = readTokenizer(fixture('gpt2'));
    expect([...tokenizer.encode(text)]).toEqual(tokens);
    expect(decode(tokenizer, tokens)).toBe(text);
  });

  describe('as vocab.json and merges.txt', () => {
    const { vocab, merges } = readJson(fixture('gpt2/tokenizer.json')).model;
    const lines = merges.map((pair) => pair.join(' '));
    const folderWith = (text, more) =>
      scratch({ 'vocab.json': JSON.stringify(vocab), 'merges.txt': text, ...more });

    test.each([
      ['with its header', `#version: 0.2\n${lines.join('\n')}\n`],
      ['as Windows saves it', `\uFEFF#version: 0.2\r\n${lines.join('\r\n')}\r\n\r\n`],
      ['without a header or a last line end', lines.join('\n')],
    ])('is read %s, and written as a tokenizer.json that their library reads alike', (_, content) => {
      const { text, tokens } = readJson(fixture('gpt2-recorded.json'));
      const tokenizer = readTokenizer(folderWith(content));
      expect([...tokenizer.encode(text)]).toEqual(tokens);
      expect(new TheirTokenizer(tokenizer.toJson(), {}).encode(text).ids).toEqual(tokens);
    });

    test('takes the tokens that were added beside them', () => {
      const size = Object.keys(vocab).length;
      const tokenizer = readTokenizer(
        folderWith(lines.join('\n'), {
          'added_tokens.json': JSON.stringify({ '[PAD]': size }),
          'tokenizer_config.json': JSON.stringify({
            added_tokens_decoder: { [size + 1]: { content: '<sep>' } },
          }),
        }),
      );
      expect([...tokenizer.encode('<sep>[PAD]')]).toEqual([size + 1, size]);
    });

    test('refuses a file that is cut off, and names a line that is no merge', () => {
      expect(thrownBy(() => readTokenizer(folderWith(''))).message).toContain('merges.txt is cut off');
      expect(thrownBy(() => readTokenizer(folderWith('#version: 0.2\na b c'))).message).toContain(
        'line 2 of merges.txt',
      );
    });
  });

  test('encodes a stream as it does the whole', () => {
    fc.assert(
      fc.property(fc.array(prose), (pieces) => {
        expect([...encodeStream(bpe, pieces)].flatMap(({ tokens }) => [...tokens])).toEqual([
          ...bpe.encode(pieces.join('')),
        ]);
      }),
    );
  });

  test('always merges a most frequent pair, as counting afresh shows', () => {
    fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom(...'aab c'), minLength: 40, maxLength: 200 }), (text) => {
        let spelled = words(text).map((word) => [...Buffer.from(word)].map((byte) => BYTE_SYMBOLS[byte]));
        for (const [left, right] of trainBpe([text], 280).toJson().model.merges) {
          const counts = {};
          for (const word of spelled)
            for (let i = 1; i < word.length; i++)
              counts[[word[i - 1], word[i]]] = (counts[[word[i - 1], word[i]]] ?? 0) + 1;
          expect(counts[[left, right]]).toBe(Math.max(...Object.values(counts)));
          spelled = spelled.map((word) =>
            word.reduce(
              (out, symbol) =>
                out.at(-1) === left && symbol === right
                  ? [...out.slice(0, -1), left + right]
                  : [...out, symbol],
              [],
            ),
          );
        }
      }),
    );
  });

  test('encodes one very long word quickly', () => {
    const text = 'a'.repeat(300_000);
    const tokenizer = trainBpe([text], 300);
    expect(decode(tokenizer, tokenizer.encode(text))).toBe(text);
  });
});

describe('characters', () => {
  test('round-trip through the file, a token each', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'binary', minLength: 1 }), (text) => {
        const tokenizer = reloaded(new CharTokenizer([...new Set(text + '10')]));
        expect(tokenizer.encode(text)).toHaveLength([...text].length);
        expect(decode(tokenizer, tokenizer.encode(text))).toBe(text);
      }),
      { numRuns: 40 },
    );
  });

  test('that are unknown are named', () => {
    expect(thrownBy(() => new CharTokenizer(['a']).encode('aé\t')).message).toContain(
      '"é" (U+00E9), "\\t" (U+0009)',
    );
  });
});
