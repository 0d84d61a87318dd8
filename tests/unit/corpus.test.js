import fs from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { openCorpus, rangesBySource } from '../../core/data/corpus.ts';
import { exampleText } from '../../core/data/example-text.ts';
import { previewCorpus } from '../../core/data/preview.ts';
import { collectSources } from '../../core/data/sources.ts';
import { decode } from '../../core/data/tokenizers/tokenizer.ts';
import { tokenizerFromJson } from '../../core/data/tokenizers/tokenizer-file.ts';
import { IGNORED } from '../../core/engines/interface/engine.ts';
import { workspacePath } from '../../core/system/paths.ts';
import { sequencesBySource, tokensDrawn } from '../../core/train/run/mixture.ts';
import { parseShares } from '../../core/train/settings/shares.ts';
import { trainingBatches, validate } from '../../core/train/worker/batches.ts';
import { jsonLines, select, textOf, tokenized, tokensOf } from '../support/corpus.js';
import { damage } from '../support/released.js';
import { scratch, scratchFile, thrownBy } from '../support/scratch.js';

const FABLES = exampleText(20_000);
const CHAR = { kind: 'char' };
const END = '<|endoftext|>';

describe('the corpus cache', () => {
  const filesOf = (file) => ({ train: collectSources([file], {}).sources, val: [] });

  test.each([{ kind: 'char' }, { kind: 'bpe', vocabSize: 400 }])(
    'holds out the last tenth of one file with %j, as the preview says',
    async (choice) => {
      const text = exampleText(700_000).slice(0, 700_000);
      const files = filesOf(scratchFile('a.txt', text));
      const corpus = await tokenized(files, choice);
      expect(textOf(corpus, 'train') === text.slice(0, 630_000)).toBe(true);
      expect(textOf(corpus, 'val') === text.slice(630_000)).toBe(true);
      expect(previewCorpus(files, choice)).toMatchObject({
        exact: true,
        tokensTrain: corpus.train.length,
        tokensVal: corpus.val.length,
      });
    },
  );

  test('tokenizes once, and again when the file changes', async () => {
    const file = scratchFile('a.txt', FABLES);
    const isRead = async () => {
      let read = false;
      await tokenized(filesOf(file), { kind: 'char' }, { onProgress: () => (read = true) });
      return read;
    };
    expect([await isRead(), await isRead()]).toEqual([true, false]);
    fs.appendFileSync(file, '!');
    expect(await isRead()).toBe(true);
  });

  test.each([{ kind: 'char' }, { kind: 'bpe', vocabSize: 300 }])(
    'serves a continued run from the tokens of %j',
    async (choice) => {
      const files = filesOf(scratchFile('a.txt', FABLES));
      const first = await tokenized(files, choice);
      const again = await tokenized(files, {
        kind: 'given',
        tokenizer: tokenizerFromJson(first.tokenizer.toJson()),
      });
      expect(again.facts.key).toBe(first.facts.key);
    },
  );

  test('learns merges from the training text alone, and characters from all of it', async () => {
    const files = select({
      data: [scratchFile('a.txt', FABLES)],
      valData: [scratchFile('b.txt', 'zzzz🔥 '.repeat(10_000))],
    });
    const { tokenizer } = await tokenized(files, { kind: 'bpe', vocabSize: 300 });
    expect(tokenizer.encode('zzzz')).toHaveLength(4);
    expect(tokenizer.encode(' the')).toHaveLength(1);
    expect((await tokenized(files, { kind: 'char' })).tokenizer.alphabet).toEqual(
      [...new Set(FABLES + 'z🔥')].sort(),
    );
  });

  test('keeps ids beyond 16 bits', async () => {
    const text = Array.from({ length: 80_000 }, (_, i) => String.fromCodePoint(0x20000 + i)).join('');
    const corpus = await tokenized(filesOf(scratchFile('a.txt', text)), { kind: 'char' });
    expect(textOf(corpus, 'train') + textOf(corpus, 'val') === text).toBe(true);
  });

  test('estimates a large corpus from a sample', () => {
    const preview = previewCorpus(filesOf(scratchFile('a.txt', 'abcdefghi\n'.repeat(1_000_000))), {
      kind: 'char',
    });
    expect(preview.exact).toBe(false);
    expect(preview.tokensTrain / 9e6).toBeCloseTo(1, 2);
  });
});

describe('shards and blocks', () => {
  const sizes = { shard: 40, block: 200 };

  test('give the tokens of the files joined, wherever a word is cut between two', async () => {
    const { tokenizer } = await tokenized(select({ data: [scratchFile('a.txt', FABLES)] }), {
      kind: 'bpe',
      vocabSize: 400,
    });
    const valData = [scratchFile('v.txt', 'The end.')];
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.integer({ min: 30, max: 300 }), { minLength: 2, maxLength: 8 }),
        async (lengths) => {
          let end = 0;
          const texts = lengths.map((length) => FABLES.slice(end, (end += length)));
          const data = [scratch(Object.fromEntries(texts.map((text, at) => [`${at}.txt`, text])))];
          const corpus = await tokenized(select({ data, valData }), { kind: 'given', tokenizer }, { sizes });
          expect(tokensOf(corpus.train)).toEqual([...tokenizer.encode(texts.join(''))]);
        },
      ),
      { numRuns: 15 },
    );
  });

  test('that an attempt has finished are not encoded again, and the next one ends with the same tokens', async () => {
    const content = jsonLines(
      FABLES.split('\n')
        .slice(0, 60)
        .filter(Boolean)
        .map((text) => ({ text })),
    );
    const [files, same] = [1, 2].map(() =>
      select({ data: [scratch({ 'a.jsonl': content, 'b.jsonl': content, 'c.jsonl': content })] }),
    );
    const choice = { kind: 'bpe', vocabSize: 300, eos: true };
    const stopLate = (fraction) => fraction > 0.9 && expect.fail('stopped');
    await expect(tokenized(files, choice, { sizes, onProgress: stopLate })).rejects.toThrow('stopped');
    const fractions = [];
    const resumed = await tokenized(files, choice, {
      sizes,
      onProgress: (fraction) => fractions.push(fraction),
    });
    expect(fractions[0]).toBeGreaterThan(0.9);
    expect(resumed.facts.digest).toBe((await tokenized(same, choice)).facts.digest);
    expect(fs.readdirSync(workspacePath('cache', 'corpora', resumed.facts.key)).sort()).toEqual([
      'lock',
      'tokens',
    ]);
  });

  test('with flags are damaged when those are', async () => {
    const chat = {
      messages: [
        { role: 'user', content: 'Hi' },
        { role: 'assistant', content: 'Hello' },
      ],
    };
    const { facts } = await tokenized(
      select({ data: [scratchFile('a.jsonl', jsonLines(Array(20).fill(chat)))] }),
      CHAR,
    );
    expect(openCorpus(facts.key)).not.toBeNull();
    damage(workspacePath('cache', 'corpora', facts.key, 'tokens', 'train.flags'));
    expect(openCorpus(facts.key)).toBeNull();
  });
});

describe('the end-of-text token', () => {
  test.each([CHAR, { kind: 'bpe', vocabSize: 260 }])(
    'ends each record and each file of plain text, with %j',
    async (choice) => {
      const folder = scratch({
        'a.jsonl': jsonLines([{ text: 'one one' }, {}, { text: 'two\n' }]),
        'b.txt': 'one one\nthree',
        'c.csv': 'text\nfour\n',
      });
      const files = select({ data: [folder], valData: [scratchFile('v.txt', 'five')] });
      const corpus = await tokenized(files, { ...choice, eos: true });
      expect(textOf(corpus, 'train')).toBe(`one one${END}two\n${END}one one\nthree${END}four${END}`);
      expect(textOf(corpus, 'val')).toBe(`five${END}`);
      expect(
        tokensOf(corpus.train).filter((token) => token === corpus.tokenizer.roles.endToken),
      ).toHaveLength(4);
      expect(corpus.tokenizer.vocabSize).toBe(
        choice.vocabSize ?? new Set('one two\nthree four five').size + 1,
      );
      expect(previewCorpus(files, { ...choice, eos: true })).toMatchObject({
        exact: true,
        tokensTrain: corpus.train.length,
      });
      expect(textOf(await tokenized(files, choice), 'train')).toBe('one one\ntwo\none one\nthreefour\n');
    },
  );
});

describe('a mixture', () => {
  const shape = { sequences: 10, length: 8 };
  const sources = () =>
    ['a', 'b', 'c'].map((letter, at) => scratchFile(`${letter}.txt`, letter.repeat(100 * (at + 1))));

  test('keeps its sources apart, holds out a tenth of each, and draws by its shares', async () => {
    const mix = [0.75, 0, 0.25];
    const files = select({ data: sources().reverse(), mix });
    const corpus = await tokenized(files, CHAR);
    const lengths = (part) =>
      rangesBySource(corpus, part).map(({ name, tokens }) => `${name} ${tokens.length}`);
    expect(lengths('train')).toEqual(['c.txt 270', 'b.txt 180', 'a.txt 90']);
    expect(lengths('val')).toEqual(['c.txt 30', 'b.txt 20', 'a.txt 10']);
    expect(previewCorpus(files, CHAR).sources.train).toEqual(
      corpus.facts.train.sources.map(({ name, tokens }) => ({ name, tokens })),
    );

    const batchAt = trainingBatches(corpus, mix, shape, 1);
    const drawn = { 'a.txt': 0, 'b.txt': 0, 'c.txt': 0 };
    for (let step = 0; step < 20; step++)
      for (const window of decode(corpus.tokenizer, batchAt(step).targets).match(/.{8}/g)) {
        expect(window).toMatch(/^(.)\1+$/);
        drawn[`${window[0]}.txt`] += 8;
      }
    expect(drawn).toEqual({ 'a.txt': 400, 'b.txt': 0, 'c.txt': 1200 });
    expect(tokensDrawn(corpus.facts.train.sources, mix, shape, { first: 0, last: 20 })).toEqual(drawn);
  });

  test('fills every batch, and gives each source its share to within a sequence', () => {
    const mixes = fc.array(fc.nat(1000), { minLength: 1, maxLength: 6 }).filter((mix) => mix.some(Boolean));
    fc.assert(
      fc.property(mixes, fc.integer({ min: 1, max: 64 }), fc.nat(2 ** 31 - 2), (mix, sequences, step) => {
        const [counts, all] = [sequencesBySource(mix, sequences, step), mix.reduce((a, b) => a + b)];
        expect(counts.reduce((a, b) => a + b)).toBe(sequences);
        counts.forEach((count, at) =>
          expect(Math.abs(count - (sequences * mix[at]) / all)).toBeLessThan(mix[at] ? 1 : 1e-9),
        );
      }),
    );
  });

  test.each([[[1]], [[1, 1, 1, 1]], [[0, 0, 0]], [[1, -1, 1]], [[1, NaN, 1]]])(
    'of three paths cannot have the shares %j',
    (mix) => {
      expect(thrownBy(() => select({ data: sources(), mix }))).toMatchObject({
        code: 'bad-mix',
        setting: 'mix',
      });
    },
  );

  test.each(['0.7,0.3', ' .7, .3 ', '70%,30%', '70 % 30 %', '0.7 0.3', '0.7:0.3', '0.700;0.300'])(
    'is typed as "%s"',
    (text) => {
      expect(parseShares(text)).toEqual([0.7, 0.3]);
    },
  );

  test('has a validation loss for each source, and one of all that weighs them by size', async () => {
    const corpus = await tokenized(
      select({ data: [scratchFile('t.txt', 'abc'.repeat(9))], valData: sources() }),
      CHAR,
    );
    const model = { losses: async ({ targets }) => Float32Array.from(targets, (target) => target + 1) };
    const { loss, bySource } = await validate(model, corpus, shape, 1);
    expect(bySource).toEqual({ 'a.txt': 1, 'b.txt': 2, 'c.txt': 3 });
    expect(loss).toBeCloseTo((1 * 100 + 2 * 200 + 3 * 300) / 600, 10);
  });
});

describe('chats', () => {
  const chat = (question, answer) => [
    { role: 'user', content: question },
    { role: 'assistant', content: answer },
  ];
  const filesOf = (records, request) =>
    select({ data: [scratchFile('a.jsonl', jsonLines(records))], ...request });
  const targetsOf = ({ tokenizer }, { targets }) =>
    decode(
      tokenizer,
      targets.filter((target) => target !== IGNORED),
    );

  test("count only the assistant's tokens, in windows that start where a chat does", async () => {
    const corpus = await tokenized(filesOf(Array(30).fill({ messages: chat('qq', '777') })), CHAR);
    expect(textOf(corpus, 'val')).toBe(`User:\nqq\nAssistant:\n777${END}\n`.repeat(3));
    const batch = trainingBatches(corpus, undefined, { sequences: 50, length: 30 }, 1)(0);
    expect(targetsOf(corpus, batch)).toBe(`777${END}`.repeat(50));
    for (let row = 0; row < 50; row++)
      expect(decode(corpus.tokenizer, batch.tokens.subarray(30 * row, 30 * row + 5))).toBe('User:');
  });

  test('give every window something to learn, however long the prompts are', async () => {
    const corpus = await tokenized(filesOf(Array(10).fill({ messages: chat('q'.repeat(9000), '7') })), CHAR);
    const shape = { sequences: 1, length: 16 };
    const batchAt = trainingBatches(corpus, undefined, shape, 1);
    for (let step = 0; step < 30; step++)
      expect(targetsOf(corpus, batchAt(step))).toMatch(/^7?(<\|endoftext\|>)?$(?<=.)/);
    const model = {
      losses: async ({ targets }) => Float32Array.from(targets, (target) => (target === IGNORED ? 0 : 2)),
    };
    expect((await validate(model, corpus, shape, 4)).loss).toBe(2);
  });

  test("are the same in ShareGPT's form, and with contents in parts", async () => {
    const digest = async (record) => (await tokenized(filesOf(Array(10).fill(record)), CHAR)).facts.digest;
    const plain = await digest({ messages: chat('Hi\n', 'Hello') });
    expect(
      await digest({
        id: 'x',
        conversations: [
          { from: 'human', value: 'Hi\r\n' },
          { from: 'GPT ', value: 'Hello' },
        ],
      }),
    ).toBe(plain);
    expect(
      await digest({ messages: chat([{ type: 'image' }, { type: 'text', text: 'Hi\n' }], 'Hello') }),
    ).toBe(plain);
    const asText = chat('Hi\n', 'Hello').map(({ role, content }) => ({ role, text: content }));
    expect(await digest({ messages: asText })).toBe(plain);
  });

  test('are refused if their words are under an unknown key, but not for a call of a tool', () => {
    const preview = (reply) =>
      previewCorpus(
        filesOf(Array(10).fill({ messages: [chat('q', 'a')[0], { role: 'assistant', ...reply }] })),
        CHAR,
      );
    expect(thrownBy(() => preview({ reply: 'a' })).message).toContain(
      'no text as the "content" of its message 2',
    );
    expect(preview({ tool_calls: [] }).tokensTrain).toBeGreaterThan(0);
  });

  test('stay plain text if a field inside them is chosen, or if the records have a text', async () => {
    const records = Array(10).fill({ messages: chat('q', 'a') });
    expect(textOf(await tokenized(filesOf(records, { field: 'messages.content' }), CHAR), 'val')).toBe(
      'q\na\n',
    );
    expect(
      textOf(await tokenized(filesOf(records.map((each) => ({ ...each, text: 't' }))), CHAR), 'val'),
    ).toBe('t\n');
  });

  test('with no assistant turn are refused by their line', () => {
    const files = filesOf([{ messages: chat('q', 'a') }, { messages: chat('q', 'a').slice(0, 1) }]);
    const { code, message } = thrownBy(() => previewCorpus(files, CHAR));
    expect([code, message]).toEqual([
      'no-assistant-turn',
      expect.stringContaining(`line 2 of ${files.train[0].path}`),
    ]);
  });
});
