/** Data sets through the built command: their formats, threads, mixtures, validation text and chats. */
import fs from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { exampleText } from '../../core/data/example-text.ts';
import { readRows, TEXT, TINY, weightsOf, workspace } from '../support/anneal.js';
import { jsonLines, parquetOf, select, tokenized } from '../support/corpus.js';
import { fixture, readJson } from '../support/scratch.js';

test('threads give the tokens that one does, from shards of any format, and a cut-off shard stops the run before its first step', async () => {
  const anneal = workspace();
  const texts = exampleText(5_000_000).match(/[^]{1,2000}/g);
  const lines = jsonLines(texts.map((text) => ({ text })));
  fs.mkdirSync(anneal.at('set'));
  const shards = {
    'train-0.jsonl': lines,
    'train-1.jsonl.gz': gzipSync(lines, { level: 1 }),
    'validation.parquet': parquetOf(texts.slice(0, 9)),
  };
  for (const [name, content] of Object.entries(shards)) fs.writeFileSync(anneal.at('set', name), content);
  const flags = ['train', '--data', 'set', TINY, '--steps', 1];
  const { out, notes } = await anneal.json(...flags);
  const alone = await tokenized(select({ data: [anneal.at('set')] }), { kind: 'char' });
  expect(readJson(out, 'corpus.json').digest).toBe(alone.facts.digest);
  expect(notes).toEqual([expect.stringContaining('validates on validation.parquet')]);

  fs.truncateSync(anneal.at('set/train-1.jsonl.gz'), shards['train-1.jsonl.gz'].length - 5);
  const { status, stderr } = await anneal.run(...flags, '--out', 'cut');
  expect([status, stderr]).toEqual([2, expect.stringContaining('train-1.jsonl.gz is cut off')]);
  expect(fs.existsSync(anneal.at('cut/checkpoints'))).toBe(false);
});

test('a mixture with chats has a loss for each validation source, as eval has, and a sweep file trains the same model', async () => {
  const anneal = workspace();
  fs.copyFileSync(fixture('data-sets/chats.jsonl'), anneal.at('chats.jsonl'));
  fs.writeFileSync(anneal.at('near.txt'), TEXT.slice(0, 100));
  fs.writeFileSync(anneal.at('far.txt'), 'ZQ'.repeat(50));
  const text = [
    '--data',
    'text.txt',
    'chats.jsonl',
    '--mix',
    '0.75,0.25',
    '--val-data',
    'near.txt',
    'far.txt',
  ];
  const { stdout, stderr } = await anneal.run(
    'train',
    text,
    TINY,
    '--schedule',
    'wsd',
    '--steps',
    20,
    '--eos',
    'on',
    '--json',
  );
  const summary = JSON.parse(stdout);
  expect(stderr).toMatch(
    /source: chats\.jsonl has \d+ tokens and gives 25 % of the sequences: 320 tokens, or [\d.]+ epochs[^]*step +1\//,
  );
  expect(summary.tokens_by_source).toEqual({ 'text.txt': 960, 'chats.jsonl': 320 });
  expect(summary.tokens_train_by_source['text.txt']).toBe(TEXT.length + 1);
  expect(readRows(`${summary.out}/metrics.jsonl`).at(-1).val_by_source).toEqual(summary.val_by_source);

  const { by_source } = await anneal.json(
    'eval',
    summary.out,
    '--data',
    'near.txt',
    'far.txt',
    '--eos',
    'on',
  );
  expect(by_source['near.txt']).toBeCloseTo(summary.val_by_source['near.txt'], 5);
  expect(by_source['far.txt']).toBeCloseTo(summary.val_by_source['far.txt'], 5);
  expect(by_source['far.txt']).toBeGreaterThan(by_source['near.txt']);
  // Each reply is one digit, the last two, and the end-of-text token.
  expect((await anneal.json('eval', summary.out, '--data', 'chats.jsonl')).tokens).toBe(21);

  const file = {
    data: ['text.txt', 'chats.jsonl'],
    mix: [3, 1],
    val_data: ['near.txt', 'far.txt'],
    tokenizer: summary.checkpoint,
    budgets: [20],
  };
  fs.writeFileSync(anneal.at('sweep.json'), JSON.stringify(file));
  const [branch] = (await anneal.json('sweep', 'run', '--file', 'sweep.json', TINY)).branches;
  expect(weightsOf(branch.checkpoint).equals(weightsOf(summary.checkpoint))).toBe(true);
  expect(branch.val_by_source).toEqual(summary.val_by_source);

  fs.writeFileSync(anneal.at('far.txt'), 'Short.');
  const refused = await anneal.run('train', text, TINY);
  expect([refused.status, refused.stderr]).toEqual([
    2,
    expect.stringContaining('The source far.txt of --val-data is too short'),
  ]);
});
