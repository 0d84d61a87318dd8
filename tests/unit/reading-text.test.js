import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import Papa from 'papaparse';
import { describe, expect, test } from 'vitest';
import { slicePieces } from '../../core/data/pieces.ts';
import { TextReader } from '../../core/data/reader.ts';
import { readField } from '../../core/data/records.ts';
import { collectSources } from '../../core/data/sources.ts';
import { splitFiles } from '../../core/data/split.ts';
import { StrictWarnings } from '../../core/formats/tables/warnings.ts';
import { scratch, scratchFile, thrownBy } from '../support/scratch.js';

function readPaths(paths, options = {}) {
  const { sources, skipped } = collectSources(paths, options);
  const reader = new TextReader();
  return { text: [...reader.read(sources)].join(''), notes: reader.notes, skipped };
}
const read = (name, content, options) => readPaths([scratchFile(name, content)], options);
const refusalOf = (name, content, options) => thrownBy(() => read(name, content, options));
const inPieces = (text, size) => text.match(new RegExp(`[^]{1,${size}}`, 'gu')) ?? [];

const WORLD = 'Grüße aus Köln, привет, 你好世界, مرحبا 👩‍🔬\nsecond line\n';
const WESTERN = 'Café “déjà vu” – 5 € für Müller\n';

describe('plain text', () => {
  test.each(['utf-8', 'utf-16le', 'utf-16be', 'utf-32le', 'utf-32be'])(
    '%s with a byte-order mark',
    (encoding) => {
      expect(read('a.txt', iconv.encode(WORLD, encoding, { addBOM: true }))).toMatchObject({
        text: WORLD,
        notes: [],
      });
    },
  );

  test.each(['utf-8', 'utf-16le', 'utf-16be'])('%s without one', (encoding) => {
    for (const text of [WORLD, WESTERN, '吾輩は猫である。名前はまだ無い。\n'])
      expect(read('a.md', iconv.encode(text, encoding)).text).toBe(text);
  });

  test.each(['\r\n', '\r'])('line ends of %j', (end) => {
    expect(read('a.txt', WORLD.replaceAll('\n', end)).text).toBe(WORLD);
  });

  test('Latin-1, also when its first accent comes late or last', () => {
    for (const text of [WESTERN, 'plain\n'.repeat(100_000) + WESTERN, 'un café']) {
      expect(read('a.txt', iconv.encode(text, 'windows-1252'))).toMatchObject({
        text,
        notes: ['a.txt is not UTF-8, and is read as Latin-1.'],
      });
    }
  });

  test('characters and line ends that straddle a chunk', () => {
    for (const encoding of ['utf-8', 'utf-16le']) {
      for (let shift = 0; shift < 6; shift++) {
        const text = ' '.repeat(shift) + '🔥\r\n'.repeat(70_000);
        expect(read('a.txt', iconv.encode(text, encoding)).text === text.replaceAll('\r', '')).toBe(true);
      }
    }
  });

  test('UTF-8 with a stray byte stays UTF-8, and says so', () => {
    const { text, notes } = read(
      'a.txt',
      Buffer.concat([Buffer.from(WORLD), Buffer.of(0xff), Buffer.from(WORLD)]),
    );
    expect(text).toBe(`${WORLD}\ufffd${WORLD}`);
    expect(notes).toEqual(['a.txt has 1 byte outside UTF-8, read as U+FFFD.']);
  });

  test.each([
    ['windows-1251', 'Сталь остывает медленно, и становится мягкой.\n'],
    ['shift_jis', '鋼はゆっくり冷える。吾輩は猫である。\n'],
    ['gbk', '钢铁慢慢冷却，就会变软。\n'],
  ])('%s is not taken for Latin-1, and is read once it is named', (encoding, text) => {
    expect(refusalOf('a.txt', iconv.encode(text, encoding))).toMatchObject({
      code: 'ambiguous-encoding',
      hint: expect.stringContaining('{setting:encoding}'),
    });
    expect(read('a.txt', iconv.encode(text, encoding), { encoding }).text).toBe(text);
  });
});

describe('records', () => {
  const TEXT = 'One, "two"\nthree\n007\n';

  test.each([
    ['a.csv', 'id,text\n1,"One, ""two""\nthree"\n2,007\n'],
    ['a.csv', '\ufeffid;Text\r\n1;"One, ""two""\r\nthree"\r\n\r\n;\r\n2;007'],
    ['a.csv', 'Exported, today\n\nid,text,label\n1,"One, ""two""\nthree",x\n2,007,y\n'],
    ['a.csv', 'Details,,Values\nid,text,label\n1,"One, ""two""\nthree",x\n2,007,y\n'],
    ['a.csv', 'sep=;\nid;text\n1;"One, ""two""\nthree"\n2;007\n'],
    ['a.csv', 'body\nOne, "two"\nthree\n007\n'],
    ['a.TSV', 'id\ttext\n1\tOne, "two"\n2\tthree\n3\t007\n'],
    ['a.jsonl', '{"text":"One, \\"two\\"\\r\\nthree","score":NaN}\r\n\r\n{"text":"007"}'],
    ['a.json', '[\n {"id": {"a": "}"},\n  "text": "One, \\"two\\"\\nthree"},\n {"text": "007"}\n]\n'],
  ])('%s as %j', (name, content) => {
    expect(read(name, content).text).toBe(TEXT);
    expect(read(name, iconv.encode(content.replace('\ufeff', ''), 'utf-16')).text).toBe(TEXT);
  });

  test('a chosen field, a nested one, and records that lack it', () => {
    expect(read('a.csv', 'title,body\na,b\n', { field: 'body' }).text).toBe('b\n');
    expect(read('a.jsonl', '{"m":{"body":"x"}}\n{"m":null}\n', { field: 'm.body' })).toMatchObject({
      text: 'x\n',
      notes: ['a.jsonl: It has 1 record with no "m.body".'],
    });
  });

  test('a cell of data that says "text" is not taken for the header', () => {
    const chat = 'id,type,content\n1,text,Hello\n2,image,A cat\n';
    expect(refusalOf('a.csv', chat).hint).toContain('id, type, content');
    expect(refusalOf('a.csv', chat.replace('id', '')).hint).toContain('type, content');
    expect(read('a.csv', chat, { field: 'content' }).text).toBe('Hello\nA cat\n');
  });

  test('a single column with another name says what it took for the header', () => {
    expect(read('a.csv', ',body\n0,one\n').text).toBe('one\n');
    expect(read('a.csv', 'one\ntwo\n').notes).toEqual([
      'a.csv: Its first row, "one", is taken as its header.',
    ]);
  });

  test('an unquoted tab-separated cell may start with a quote', () => {
    expect(read('a.tsv', 'id\ttext\n1\t"Yes," she said\n2\tno\n').text).toBe('"Yes," she said\nno\n');
  });

  test('a field that is not chosen, or not there, is refused with those that are', () => {
    for (const options of [{}, { field: 'nope' }]) {
      expect(refusalOf('a.csv', 'title,body\na,b\n', options)).toMatchObject({
        code: 'choose-field',
        hint: expect.stringContaining('title, body'),
      });
    }
  });

  test.each([
    ['a.jsonl', '{"text":"a"}\n\n{"text":oops}\n', 'line 3'],
    ['a.jsonl', '{"text":"a"}\n{"text":"cut', 'line 2'],
    ['a.jsonl', '{"text":"a"}\n{"text":{"b":"c"}}\n', 'line 2'],
    ['a.csv', 'id,text\n1,fine\n2,"open\n3,more\n', 'line 3'],
    ['a.csv', 'id,text\n1,fine\n2,not, quoted\n3,fine\n', 'line 3'],
  ])('%s as %j is refused at its %s', (name, content, place) => {
    expect(refusalOf(name, content)).toMatchObject({
      code: 'malformed-record',
      message: expect.stringContaining(place),
    });
  });

  const cell = fc
    .string({ unit: fc.constantFrom(...'ab ,;"\n\\{}[]é🔥'), minLength: 1 })
    .map((text) => `x${text}`);

  test('any cells survive CSV and JSON Lines, wherever the stream is cut', () => {
    fc.assert(
      fc.property(
        fc.array(cell, { minLength: 1 }),
        fc.integer({ min: 1, max: 30 }),
        fc.constantFrom(',', ';', '\t'),
        (cells, size, delimiter) => {
          const csv = Papa.unparse([['text', 'id'], ...cells.map((text, id) => [text, id])], {
            delimiter,
            newline: '\n',
          });
          const textOf = (format, text) =>
            [
              ...readField(
                {
                  file: 'f',
                  format,
                  pieces: [text.slice(0, 8), ...inPieces(text.slice(8), size)],
                  warnings: new StrictWarnings('f'),
                },
                'text',
              ),
            ].join('');
          const expected = cells.map((text) => text.replace(/\n?$/, '\n')).join('');
          expect(textOf('table', csv)).toBe(expected);
          const jsonl = cells.map((text) => JSON.stringify({ other: { text: 1 }, text })).join('\n');
          expect(textOf('json', jsonl)).toBe(expected);
          expect(textOf('json', JSON.stringify(cells, null, size % 3))).toBe(expected);
        },
      ),
    );
  });
});

describe('folders', () => {
  test('give their text in order, and list all that is left out', () => {
    const folder = scratch({
      'b.md': 'two\n',
      'a.txt': 'one\n',
      'deep/c.jsonl': '{"text":"three"}\n',
      'empty.txt': '',
      'labels.csv': 'file,label\na,1\n',
      'photo.txt': Buffer.from(Array.from({ length: 4000 }, (_, i) => (i * i * 31) % 251)),
      'paper.pdf': '%PDF-1.7\nlooks like text\n',
      '.git/config': 'secret\n',
    });
    fs.symlinkSync(folder, path.join(folder, 'loop'));
    fs.symlinkSync('nowhere', path.join(folder, 'broken'));
    const { text, skipped } = readPaths([folder, path.join(folder, 'a.txt')]);
    expect(text).toBe('one\ntwo\nthree\n');
    expect(Object.fromEntries(skipped.map((each) => [path.basename(each.path), each.reason]))).toEqual({
      '.git': 'hidden',
      broken: 'a broken link',
      'empty.txt': 'empty',
      'labels.csv': 'no field "text"',
      loop: 'already included',
      'paper.pdf': 'binary',
      'photo.txt': 'binary',
    });
  });

  test('with no text are refused', () => {
    expect(thrownBy(() => readPaths([scratch()]))).toMatchObject({ code: 'empty-corpus', refused: true });
    expect(thrownBy(() => readPaths([path.join(scratch(), 'absent')])).code).toBe('no-such-path');
  });
});

describe('the split', () => {
  // From Python: random.Random(seed).shuffle(files), then the first max(1, round(0.1 n)).
  test.each([
    [1, 1337, []],
    [10, 1337, [0]],
    [25, 7, [13, 19]],
    [35, 0, [7, 0, 27, 20]],
    [15, 4294967295, [0, 6]],
  ])('of %d files with seed %d holds out %j', (count, seed, held) => {
    const files = [...Array(count).keys()];
    const { train, val } = splitFiles(files, seed);
    expect(val).toEqual(held);
    expect([...train, ...val].sort((a, b) => a - b)).toEqual(files);
  });

  test('of one text falls between characters, wherever the stream is cut', () => {
    fc.assert(
      fc.property(
        fc.string({ unit: 'binary' }),
        fc.nat(12),
        fc.integer({ min: 1, max: 5 }),
        (text, at, size) => {
          const pieces = inPieces(text, size).map((piece) => ({ items: [piece] }));
          const part = (start, end) =>
            [...slicePieces(pieces, start, end)].flatMap(({ items }) => items).join('');
          expect(part(0, at)).toBe([...text].slice(0, at).join(''));
          expect(part(0, at) + part(at, Infinity)).toBe(text);
        },
      ),
    );
  });
});
