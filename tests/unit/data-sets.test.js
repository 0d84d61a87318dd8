/** The files that data sets come in, and the splits that their names tell. */
import fs from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { exampleText } from '../../core/data/example-text.ts';
import { namedSplits } from '../../core/data/named-splits.ts';
import { previewCorpus } from '../../core/data/preview.ts';
import { TextReader } from '../../core/data/reader.ts';
import { collectSources, skippedNotes, sourceNames } from '../../core/data/sources.ts';
import { CharTokenizer } from '../../core/data/tokenizers/char.ts';
import {
  jsonLines,
  llmcFile,
  nanoGptFile,
  parquetOf,
  select,
  textOf,
  tokenized,
  tokensOf,
} from '../support/corpus.js';
import { fixture, scratch, scratchFile, thrownBy } from '../support/scratch.js';

const CHAR = { kind: 'char' };
const recorded = (name) => fs.readFileSync(fixture(`data-sets/${name}`));
const read = (name, content, options = {}) =>
  [...new TextReader().read(collectSources([scratchFile(name, content)], options).sources)].join('');
const digestOf = async (name, content, choice) =>
  (await tokenized(select({ data: [scratchFile(name, content)] }), choice)).facts.digest;

describe('a data set', () => {
  test.each([
    'records.jsonl.zst',
    ...['snappy', 'zstd', 'gzip', 'brotli', 'lz4', 'pages'].map((name) => `${name}.parquet`),
  ])('gives the same tokens as %s', async (name) => {
    for (const choice of [CHAR, { kind: 'bpe', vocabSize: 280, eos: true }])
      expect(await digestOf(name, recorded(name), choice)).toBe(
        await digestOf('a.jsonl', recorded('records.jsonl'), choice),
      );
  });

  test('of chats gives the same tokens as Parquet, and the same text of a field inside them', async () => {
    const [json, parquet] = ['chats.jsonl', 'chats.parquet'].map((name) => [name, recorded(name)]);
    expect(await digestOf(...parquet, CHAR)).toBe(await digestOf(...json, CHAR));
    expect(read(...parquet, { field: 'messages.1.content' })).toBe('1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n');
  });

  test('has the same text as JSONL, gzip and Parquet, whatever its records hold', () => {
    const texts = fc.array(fc.string({ unit: 'binary', minLength: 1 }), { minLength: 1, maxLength: 30 });
    fc.assert(
      fc.property(texts, fc.integer({ min: 1, max: 9 }), (each, rowGroupSize) => {
        const lines = jsonLines(each.map((text) => ({ text })));
        expect(read('a.jsonl.gz', gzipSync(lines))).toBe(read('a.jsonl', lines));
        expect(read('a.parquet', parquetOf(each, { rowGroupSize }))).toBe(read('a.jsonl', lines));
      }),
      { numRuns: 25 },
    );
  });

  test('may be gzip of text or CSV, of several members, in another encoding, or unpacked under its old name', () => {
    const long = exampleText(700_000);
    expect(read('a.txt.gz', Buffer.concat([gzipSync(long), gzipSync('More.')])) === long + 'More.').toBe(
      true,
    );
    expect(read('a.CSV.GZ', gzipSync('id;text\r\n1;Grüße\r\n'))).toBe('Grüße\n');
    expect(read('a.gz', gzipSync(iconv.encode('Café für Müller', 'latin1')))).toBe('Café für Müller');
    expect(read('a.json.gz', '{"text": "one"}\n{"text": "two"}\n')).toBe('one\ntwo\n');
  });

  test.each([
    ['a.jsonl.gz', gzipSync(recorded('records.jsonl'))],
    ['a.jsonl.zst', recorded('records.jsonl.zst')],
    ['a.parquet', recorded('snappy.parquet')],
  ])('that is cut off anywhere is refused, as %s', (name, content) => {
    // Where one of zstd's frames ends, the file is whole, and only its last record is not.
    const frameEnd = content.indexOf('28b52ffd', 4, 'hex');
    fc.assert(
      fc.property(fc.integer({ min: 0, max: content.length - 1 }), (length) => {
        fc.pre(length !== frameEnd);
        const { message, refused } = thrownBy(() => read(name, content.subarray(0, length)));
        expect([message, refused]).toEqual([expect.stringContaining(`${name} is cut off`), true]);
      }),
      { numRuns: 60, examples: [0, 1, 3, content.length - 1].map((length) => [length]) },
    );
  });

  test('that is damaged inside is refused', () => {
    const changed = (content, at) => Buffer.from(content).fill(255, at, at + 20);
    expect(thrownBy(() => read('a.txt.gz', changed(gzipSync(exampleText(9000)), 500))).code).toBe(
      'damaged-archive',
    );
    expect(thrownBy(() => read('a.parquet', changed(parquetOf(['one', 'two']), 4))).code).toBe(
      'damaged-archive',
    );
    expect(thrownBy(() => read('a.tar.gz', gzipSync('text'))).message).toContain('must be unpacked');
  });

  test('is refused if its zstd window is too long, or if it turns out not to be UTF-8', () => {
    expect(thrownBy(() => read('a.txt.zst', Buffer.from('28b52ffd00a809000078', 'hex'))).code).toBe(
      'unsupported-archive',
    );
    expect(read('a.txt.zst', Buffer.from('28b52ffd005809000078', 'hex'))).toBe('x');
    const late = gzipSync(Buffer.from(`${'plain '.repeat(800_000)}café`, 'latin1'));
    expect(thrownBy(() => read('a.txt.gz', late)).code).toBe('ambiguous-encoding');
    expect(read('a.txt.gz', late, { encoding: 'latin1' }).slice(-4)).toBe('café');
  });

  test('of many shards, each named by itself, is estimated from the first', () => {
    const folder = scratch(
      Object.fromEntries(
        Array.from({ length: 60 }, (_, at) => [`${at + 10}.txt`, (at < 50 ? 'a' : 'b').repeat(300_000)]),
      ),
    );
    const data = fs.readdirSync(folder).map((name) => path.join(folder, name));
    const { exact, vocabSize, tokensTrain } = previewCorpus(
      select({ data, valData: [scratchFile('v.txt', 'a')] }),
      CHAR,
    );
    expect([exact, vocabSize, tokensTrain]).toEqual([false, 1, 18_000_000]);
  });

  test('is estimated from a sample of its compressed bytes', () => {
    const text = exampleText(9_000_000);
    const { exact, tokensTrain, tokensVal } = previewCorpus(
      select({ data: [scratchFile('a.txt.gz', gzipSync(text, { level: 1 }))] }),
      CHAR,
    );
    expect(exact).toBe(false);
    expect((tokensTrain + tokensVal) / text.length).toBeCloseTo(1, 1);
  });
});

describe('token files', () => {
  const ids = Array.from({ length: 200 }, (_, i) => (i * 7) % 50);
  const given = (size) => ({
    kind: 'given',
    eos: true,
    tokenizer: new CharTokenizer(Array.from({ length: size }, (_, i) => String.fromCharCode(65 + i))),
  });

  test.each([
    ["nanoGPT's", nanoGptFile(ids)],
    ['bare 32-bit', Buffer.from(Uint32Array.from(ids).buffer)],
    ["llm.c's", llmcFile(ids)],
    ["llm.c's 32-bit", llmcFile(ids, Uint32Array)],
  ])('are taken as they are, if their ids are in the vocabulary: %s', async (_, content) => {
    const files = select({ data: [scratchFile('tokens.bin', content)] });
    const corpus = await tokenized(files, given(50));
    expect([tokensOf(corpus.train), tokensOf(corpus.val)]).toEqual([ids.slice(0, 180), ids.slice(180)]);
    expect(corpus.tokenizer.vocabSize).toBe(50);
    await expect(tokenized(files, given(49))).rejects.toThrow(
      /tokens\.bin holds the token id 49, .* vocabulary of 49/,
    );
    expect(thrownBy(() => previewCorpus(files, CHAR)).code).toBe('no-tokenizer');
  });

  test.each([
    nanoGptFile(ids).subarray(0, 99),
    llmcFile(ids).subarray(0, 1100),
    llmcFile(ids).subarray(0, 100),
  ])('that are cut off are refused (%#)', (content) => {
    const files = select({ data: [scratchFile('train.bin', content)] });
    expect(thrownBy(() => previewCorpus(files, given(50))).message).toContain('train.bin is cut off');
  });

  test("in nanoGPT's folder bring their characters, and the text beside them is not read twice", async () => {
    const folder = scratch({
      'train.bin': nanoGptFile([2, 3, 1, 4]),
      'val.bin': nanoGptFile([4, 0]),
      'meta.pkl': recorded('meta.pkl'),
      'input.txt': 'ab éé\n',
    });
    const files = select({ data: [folder] });
    const corpus = await tokenized(files, CHAR);
    expect([textOf(corpus, 'train'), textOf(corpus, 'val')]).toEqual(['ab é', 'é\n']);
    expect(thrownBy(() => previewCorpus(files, given(50))).code).toBe('other-tokenizer');
  });
});

describe('splits', () => {
  test.each([
    ['train.txt val.txt test.txt all.txt', 'train validation test -'],
    ['data/train-00000-of-00002-ae5dead.parquet data/validation-00000-of-00001.parquet', 'train validation'],
    ['Train/a.txt Train/the_test.txt Dev/b.txt', 'train train validation'],
    ['en/c4-train.00000-of-01024.json.gz en/c4-validation.00000-of-00008.json.gz', 'train validation'],
    ['wiki.train.raw wiki.valid.raw wiki.test.raw', 'train validation test'],
    ['fineweb_train_000001.bin fineweb_val_000000.bin', 'train validation'],
    ['ptb.train ptb.valid', 'train validation'],
    ['train_sft.jsonl test_sft.jsonl', 'train test'],
    ['part-1.jsonl part-2.jsonl validation.jsonl', 'train train validation'],
    ['night_train.txt the_test.txt a.txt b.txt c.txt', null],
    ['train.py test.py test/parser.c', null],
    ['a.txt b.txt test.txt', null],
    ['restrain.txt contest.txt interval.txt', null],
  ])('of %s are %s', (files, splits) => {
    expect(
      namedSplits(files.split(' '))
        ?.map((split) => split ?? '-')
        .join(' ') ?? null,
    ).toBe(splits);
  });

  const folderOf = (...names) =>
    scratch(Object.fromEntries(names.map((name) => [name, /jsonl$/.test(name) ? '{"text": "x"}\n' : 'x'])));
  const namesIn = ({ train, val }) =>
    [train, val].map((files) => files.map((file) => path.basename(file.path)).join(' '));

  test('of a folder are kept whatever the seed, and its README is not trained on', () => {
    const folder = folderOf('README.md', 'train.txt', 'validation.txt', 'test.txt');
    for (const seed of [1, 2, 3])
      expect(namesIn(select({ data: [folder] }, seed))).toEqual(['train.txt', 'validation.txt']);
    expect(select({ data: [folder] }).notes.join(' ')).toMatch(
      /not README\.md.*validates on validation\.txt.*leaves out test\.txt/,
    );
    expect(
      namesIn(select({ data: ['validation.txt', 'train.txt'].map((name) => path.join(folder, name)) })),
    ).toEqual(['train.txt', 'validation.txt']);
  });

  test('are not told of twice, beside other files that are skipped', () => {
    const folder = folderOf('README.md', 'train.txt', 'test.txt', '.hidden');
    expect(skippedNotes(select({ data: [folder] }).skipped)).toEqual(['Skipped 1 file: .hidden (hidden).']);
  });

  test("are kept among the files of a shell's pattern, unless others are named with them", () => {
    const names = ['README.md', 'train/a.txt', 'train/b.txt', 'val/c.txt'];
    const folder = folderOf(...names, 'other.txt');
    const selected = (...more) =>
      select({ data: [...names, ...more].map((name) => path.join(folder, name)) });
    expect(namesIn(selected())).toEqual(['a.txt b.txt', 'c.txt']);
    expect(selected('other.txt')).toMatchObject({ isSplitBySeed: true, skipped: [] });
  });

  test('without one for validation hold out a tenth of the training text, and never the test split', () => {
    expect(select({ data: [folderOf('train.jsonl', 'test.jsonl')] })).toMatchObject({
      train: [{ endValidates: true }],
      val: [],
    });
  });

  test('yield to validation text that is given, which is then not trained on', () => {
    const [folder, other] = [folderOf('train.txt', 'val.txt'), folderOf('a.txt', 'b.txt')];
    expect(
      namesIn(select({ data: [folder, other], valData: [path.join(other, 'b.txt')] })).map((names) =>
        names.split(' ').sort(),
      ),
    ).toEqual([['a.txt', 'train.txt'], ['b.txt']]);
    expect(namesIn(select({ data: [other], valData: [folder] }))).toEqual(['a.txt b.txt', 'val.txt']);
  });

  test('leave the README of a folder of notes, and not that of records, or a card', () => {
    const namesOf = (folder) => collectSources([folder], {}).sources.map((file) => path.basename(file.path));
    expect(namesOf(folderOf('README.md', 'a.md'))).toEqual(['README.md', 'a.md']);
    expect(
      namesOf(scratch({ 'README.md': 'x', 'a.js': 'x', 'package.json': '{"name": "a", "main": "a.js"}' })),
    ).toEqual(['README.md', 'a.js']);
    expect(namesOf(folderOf('README.md', 'train.txt'))).toEqual(['train.txt']);
    expect(namesOf(folderOf('README.md', 'LICENSE', 'a.jsonl'))).toEqual(['a.jsonl']);
    expect(namesOf(scratch({ 'README.md': '---\npretty_name: A\n---\n# A', 'a.txt': 'x' }))).toEqual([
      'a.txt',
    ]);
    expect(
      thrownBy(() => namesOf(scratch({ 'README.md': 'x', 'a.jsonl': '{"q": "a", "r": "b"}' }))).code,
    ).toBe('choose-field');
  });

  test('name their sources by as much of a path as tells them apart', () => {
    expect(sourceNames(['/a/wiki/', '/a/x/val.txt', '/b/y/val.txt', '/c/y/val.txt'])).toEqual([
      'wiki',
      'a/x/val.txt',
      'b/y/val.txt',
      'c/y/val.txt',
    ]);
  });
});
