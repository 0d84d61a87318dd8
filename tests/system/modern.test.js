import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { STATE_FILE } from '../../core/models/checksums.ts';
import { TINY, weightsOf, workspace } from '../support/anneal.js';
import { readJson } from '../support/scratch.js';

const anneal = workspace();
const MODERN = ['--preset', 'modern', '--n-kv-head', 1, '--dropout', 0.1, '--eval-interval', 20];

test('Qwen3 with Muon learns, resumes exactly, equals its branch of a sweep, and hands on its optimizer', async () => {
  const straight = await anneal.train(MODERN, '--steps', 60, '--out', 'run');
  expect(straight.args).toMatchObject({ arch: 'qwen3', optimizer: 'muon', schedule: 'wsd', lr: 0.01 });
  expect(straight.last_val).toBeLessThan(2);
  expect(readJson(straight.checkpoint, 'config.json')).toMatchObject({
    model_type: 'qwen3',
    num_key_value_heads: 1,
  });
  const expected = weightsOf(straight.checkpoint);

  const sweep = await anneal.json('sweep', 'run', '--data', 'text.txt', TINY, MODERN, '--budgets', 60);
  expect(weightsOf(sweep.branches[0].checkpoint).equals(expected)).toBe(true);

  // As a kill before the last save leaves it.
  for (const lost of ['checkpoints/step-60', 'summary.json', 'attempts/1/exit.json'])
    fs.rmSync(path.join(straight.out, lost), { recursive: true });
  expect(weightsOf((await anneal.json('train', '--resume', 'run')).checkpoint).equals(expected)).toBe(true);

  const goOn = (...flags) =>
    anneal.json('train', '--data', 'text.txt', '--init-from', 'run', '--steps', 2, ...flags);
  const updatesOf = ({ checkpoint }) => readJson(checkpoint, STATE_FILE).updates;
  const [same, other] = [await goOn(), await goOn('--optimizer', 'adamw')];
  expect([same.args.optimizer, updatesOf(same)]).toEqual(['muon', 62]);
  expect([other.notes, updatesOf(other)]).toEqual([
    [expect.stringContaining('adamw starts with no state')],
    2,
  ]);
});
