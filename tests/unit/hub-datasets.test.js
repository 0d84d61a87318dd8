/** Fetching data sets from a stand-in for Hugging Face. */
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { withinLimit } from '../../core/hub/dataset-files.ts';
import { fetchDataset } from '../../core/hub/datasets.ts';
import { readSizeLimit } from '../../core/hub/size-limit.ts';
import { localHub } from '../support/hub.js';
import { scratch } from '../support/scratch.js';

vi.mock('node:timers/promises', () => ({ setTimeout: async () => {} }));
afterEach(() => vi.unstubAllEnvs());

/** Each has 100 bytes. */
const filesNamed = (...names) => Object.fromEntries(names.map((name) => [name, name.padEnd(100, '.')]));
const train = (count) => Array.from({ length: count }, (_, i) => `data/train-${i}.parquet`);
const TALES = filesNamed(
  'README.md',
  'dataset_infos.json',
  'data/test-0.parquet',
  ...train(12),
  'data/validation-0.parquet',
  'train.txt',
);
const textIn = (folder) =>
  fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => /^[^.].*\./.test(name))
    .sort();

async function serving(files) {
  const hub = await localHub({ 'datasets/lab/tales': files });
  for (const pair of Object.entries({ ...hub.environment, ANNEAL_HOME: scratch() })) vi.stubEnv(...pair);
  const fetch = (request) =>
    fetchDataset({ name: 'lab/tales', ...request }, () => {}, new AbortController().signal);
  return { hub, fetch };
}

test('whole shards are fetched up to the limit, some of each split, and a higher limit adds to them', async () => {
  const { hub, fetch } = await serving(TALES);
  const { folder, bytes, notes } = await fetch({ maxSize: 599 });
  expect(textIn(folder)).toEqual(['data/test-0.parquet', ...train(3), 'data/validation-0.parquet']);
  expect(fs.readFileSync(path.join(folder, train(3)[2]), 'utf8')).toBe(TALES[train(3)[2]]);
  expect([bytes, notes]).toEqual([500, [expect.stringMatching(/500 B of 1.4 kB.*train 3 of 12 files/)]]);
  expect(hub.asked.slice(1).filter((request) => !request.includes(hub.commit))).toEqual([]);

  const asked = hub.asked.length;
  expect((await fetch({ maxSize: 300 })).notes.join()).toContain('An earlier fetch had a higher limit');
  expect(hub.asked).toHaveLength(asked);
  expect(await fetch({})).toMatchObject({ folder, bytes: 1400, notes: [] });
  expect(hub.served).toHaveLength(14);
});

test('a fetch that broke off leaves no folder, and goes on from its last byte', async () => {
  const { hub, fetch } = await serving(filesNamed('train.parquet'));
  hub.upTo = 40;
  await expect(fetch({})).rejects.toMatchObject({ code: 'download-failed' });
  expect(fs.readdirSync(path.join(process.env.ANNEAL_HOME, 'datasets'))).toEqual(['.partial']);
  hub.upTo = Infinity;
  expect((await fetch({})).bytes).toBe(100);
  expect(hub.served.at(-1).from).toBe(40);
});

const config = (config_name, data_files, more) => ({ config_name, data_files, ...more });
const TWO = filesNamed(
  'en/train.jsonl.gz',
  'en/dev.jsonl.gz',
  'de/a b.csv',
  'de/c.csv',
  'de/.hidden.csv',
  'de/../../out.csv',
);
const EN = config('english', 'en/*.gz');
const DE = config('german', [
  { split: 'train', path: 'de/a*' },
  { split: 'validation', path: ['de/c.csv'] },
]);

test.each([
  ['the only subset', [EN], undefined, ['en/dev.jsonl.gz', 'en/train.jsonl.gz']],
  ['the default subset', [DE, { ...EN, default: true }], undefined, ['en/dev.jsonl.gz', 'en/train.jsonl.gz']],
  ['splits that only the card names', [EN, DE], 'german', ['train/de/a b.csv', 'validation/de/c.csv']],
  ['a folder', undefined, 'de', ['de/a b.csv', 'de/c.csv']],
])('%s is fetched', async (_, configs, subset, expected) => {
  const { fetch } = await serving({ ...TWO, card: { configs } });
  expect(textIn((await fetch({ subset })).folder)).toEqual(expected);
});

test.each([
  [TALES, { maxSize: 299 }, /is 300 B, one file of each split .*The limit is 299 B/],
  [TALES, { name: 'lab/tails' }, /no data set lab\/tails/],
  [TALES, { name: 'lab/tales@v9' }, /no revision "v9"/],
  [TALES, { subset: 'fr' }, /no subset or folder "fr"/],
  [TALES, { subset: '../up' }, /not the name of a subset/],
  [{ ...TWO, card: { configs: [EN, DE] } }, {}, /several subsets: english.* german/],
  [filesNamed('tales.py', 'tales.tar.gz'), {}, /no file that Anneal can train on, only .py/],
])('what cannot be fetched is refused before any download (%#)', async (files, request, words) => {
  const { hub, fetch } = await serving(files);
  await expect(fetch(request)).rejects.toMatchObject({
    refused: true,
    message: expect.stringMatching(words),
  });
  expect(hub.asked.filter((each) => each.includes('/resolve/'))).toEqual([]);
});

test('the shards within a limit are the first of every split, and no further one would fit', () => {
  const shard = fc.record({
    split: fc.constantFrom('train', 'test', 'validation'),
    size: fc.integer({ min: 1, max: 50 }),
  });
  fc.assert(
    fc.property(
      fc.array(shard, { minLength: 1, maxLength: 30 }),
      fc.integer({ min: 150, max: 600 }),
      (shards, limit) => {
        const chosen = withinLimit('tales', shards, limit);
        const room = limit - chosen.reduce((total, { size }) => total + size, 0);
        expect(room).toBeGreaterThanOrEqual(0);
        for (const split of new Set(shards.map((each) => each.split))) {
          const [all, taken] = [shards, chosen].map((list) => list.filter((each) => each.split === split));
          expect(taken).toEqual(all.slice(0, Math.max(1, taken.length)));
          expect(all[taken.length]?.size ?? Infinity).toBeGreaterThan(room);
        }
      },
    ),
  );
});

test('a size is read as people type it', () => {
  const sizes = ['500MB', ' 1,5 gb', '2GiB', '10k', '4096', '1e9', '0', '-1GB', '5 GBs', '1,000 MB', 'GB'];
  expect(sizes.map((text) => readSizeLimit(text).value)).toEqual([
    5e8,
    1.5e9,
    2 ** 31,
    1e4,
    4096,
    1e9,
    ...Array(5).fill(undefined),
  ]);
});
