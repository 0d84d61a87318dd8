/** What is read from a run's folder. The runs here are as 0.1.0 wrote them, with no count of tokens or tokenizer's hash. */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { metricsCsv } from '../../core/metrics/series.ts';
import { sha256 } from '../../core/system/files.ts';
import { runDetail } from '../../core/train/catalog.ts';
import { pointedCheckpoint } from '../../core/train/run/checkpoints.ts';
import { isHeld, withHeldCheckpoint } from '../../core/train/run/hold.ts';
import { checkpointTokens, tokenCountOf, tokenizerHashOf } from '../../core/train/run/tokens.ts';
import { fixture, readJson, scratch } from '../support/scratch.js';

function releasedRun() {
  const root = scratch();
  execFileSync('tar', ['-xzf', fixture('workspaces/0.1.0.tar.gz'), '-C', root]);
  const { id } = readJson(root, 'expected.json').jobs.find(({ name }) => name === 'finished');
  const folder = path.join(root, 'workspace', 'jobs', id);
  const spec = readJson(folder, 'job.json');
  const { steps, batchSize, blockSize } = spec.task.settings;
  const checkpoint = pointedCheckpoint(folder, 'latest');
  return { folder, spec, checkpoint, steps, blockSize, tokens: steps * batchSize * blockSize };
}

function continuation({ spec }, day, initFrom, startStep, batchSize) {
  const task = { ...spec.task, initFrom, startStep, settings: { ...spec.task.settings, batchSize } };
  const createdAt = new Date(Date.parse(spec.createdAt) + day * 86_400_000).toISOString();
  return scratch({ 'job.json': JSON.stringify({ ...spec, createdAt, task }) });
}

test('a chain of continuations counts each run at its own batch size, though its checkpoints are gone', () => {
  const base = releasedRun();
  const { steps, tokens, blockSize } = base;
  expect(checkpointTokens(base.checkpoint)).toBe(tokens);
  const second = continuation(base, 1, base.checkpoint, steps, 100);
  const third = continuation(base, 2, path.join(second, 'checkpoints', `step-${steps + 5}`), steps + 5, 1);
  const clone = continuation(base, 3, path.join(third, 'init'), steps + 5, 7);
  fs.rmSync(base.checkpoint, { recursive: true });
  expect([base.folder, second, third, clone].map((run) => tokenCountOf(run).startTokens)).toEqual([
    0,
    tokens,
    tokens + 500 * blockSize,
    tokens + 500 * blockSize,
  ]);
});

test('a count that cannot be known is left blank, and is not taken from a later run in the same folder', () => {
  const base = releasedRun();
  const orphan = continuation(base, 1, path.join(scratch(), 'checkpoints', 'step-9'), 9, 2);
  expect(tokenCountOf(continuation(base, -1, base.checkpoint, base.steps, 2)).startTokens).toBeNull();
  const csv = metricsCsv([{ id: 'a', name: 'b', count: tokenCountOf(orphan), rows: [{ step: 10 }] }]);
  expect(csv.split('\r\n')[1]).toBe(`a,b,,10,,,,,,,${2 * base.blockSize}`);
});

test("a run's tokenizer is known by its checkpoint", () => {
  const { folder, checkpoint } = releasedRun();
  expect(tokenizerHashOf(folder)).toBe(sha256([fs.readFileSync(path.join(checkpoint, 'tokenizer.json'))]));
});

test('a run whose summary was emptied says so, and still lists its checkpoints', () => {
  const { folder, checkpoint } = releasedRun();
  for (const name of ['summary.json', 'corpus.json']) fs.writeFileSync(path.join(folder, name), '');
  const { summary, notes, checkpoints } = runDetail({ folder });
  expect([summary, checkpoints[0].folder]).toEqual([null, checkpoint]);
  expect(notes.join()).toMatch(/summary\.json.*empty.*corpus\.json.*empty/);
});

test('a checkpoint is held until the last who needs it is done', async () => {
  const { folder, checkpoint } = releasedRun();
  await withHeldCheckpoint(folder, async (held) => {
    await expect(withHeldCheckpoint(checkpoint, () => Promise.reject(new Error('no')))).rejects.toThrow('no');
    expect([held, isHeld(checkpoint)]).toEqual([checkpoint, true]);
  });
  expect(isHeld(checkpoint)).toBe(false);
});
