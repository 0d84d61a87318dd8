import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { ingest } from '../../core/benchmarks/ingest.ts';
import { ensureCorpus, openCorpus } from '../../core/data/corpus.ts';
import { collectSources } from '../../core/data/sources.ts';
import { storeBundle, workerScript } from '../../core/jobs/store/bundle.ts';
import { addAttempt, attemptFiles, writeExit, writeSpec } from '../../core/jobs/store/folder.ts';
import { jobStatus } from '../../core/jobs/store/state.ts';
import { openCheckpoint } from '../../core/models/checkpoint.ts';
import { sweepRegistry } from '../../core/sweep/record.ts';
import { sweepReport } from '../../core/sweep/results/report.ts';
import { workspacePath } from '../../core/system/paths.ts';
import { copyCheckpoint, verifiedState } from '../../core/train/run/checkpoints.ts';
import { parseTask } from '../../core/train/run/files.ts';
import { loadRunState, prepareRun } from '../../core/train/worker/prepare.ts';
import { TEXT } from '../support/anneal.js';
import { damage, plant, releasedWorkspace } from '../support/released.js';
import { readJson, scratch, scratchFile } from '../support/scratch.js';

describe('a checkpoint', () => {
  const released = () => path.join(releasedWorkspace().finished.folder, 'checkpoints', 'step-20');

  test.each(['model.safetensors', 'optimizer.safetensors'])(
    'with a changed %s starts no run',
    async (name) => {
      const [checkpoint, init] = [released(), path.join(scratch(), 'init')];
      const older = path.join(checkpoint, '../step-10');
      fs.cpSync(checkpoint, older, { recursive: true });
      damage(path.join(checkpoint, name));
      const refused = { code: 'damaged-checkpoint', message: expect.stringContaining(name) };
      await expect(copyCheckpoint(checkpoint, init)).rejects.toMatchObject({
        ...refused,
        hint: expect.stringContaining(`newest intact one is ${older}`),
      });
      expect(fs.readdirSync(path.dirname(init))).toEqual([]);
      const run = { task: { settings: {} }, init: openCheckpoint(checkpoint), setup: {} };
      expect(() => loadRunState(null, run, null)).toThrow(expect.objectContaining(refused));

      fs.rmSync(path.join(checkpoint, 'training.json'));
      await copyCheckpoint(checkpoint, init);
    },
  );

  test('without its optimizer is not damaged, but cannot be resumed from', async () => {
    const checkpoint = released();
    fs.rmSync(path.join(checkpoint, 'optimizer.safetensors'));
    await copyCheckpoint(checkpoint, path.join(scratch(), 'init'));
    expect(verifiedState(checkpoint)).toBeNull();
  });

  test('whose description was edited, or whose checksums are gone, opens with a note', () => {
    const checkpoint = released();
    expect(openCheckpoint(checkpoint).notes).toEqual([]);
    fs.appendFileSync(path.join(checkpoint, 'config.json'), '\n');
    expect(openCheckpoint(checkpoint).notes).toEqual([
      expect.stringContaining('config.json has been edited'),
    ]);
    plant(path.join(checkpoint, 'training.json'), '');
    expect(openCheckpoint(checkpoint).notes).toEqual([expect.stringContaining('cannot be checked')]);
  });

  test('is found from its run though the pointer to it was emptied', () => {
    const checkpoint = released();
    plant(path.join(checkpoint, '../latest'), '');
    plant(path.join(checkpoint, '../step-30/notes.txt'));
    expect(openCheckpoint(path.join(checkpoint, '../..')).folder).toBe(checkpoint);
  });

  test('whose state names another step than its folder is not intact', () => {
    const state = path.join(released(), 'training.json');
    plant(state, JSON.stringify({ ...readJson(state), step: 30 }));
    expect(verifiedState(path.dirname(state))).toBeNull();
  });
});

describe('a token cache', () => {
  test.each(['train.bin', 'val.bin', 'tokenizer.json', 'corpus.json'])(
    'with a changed %s is named and made again',
    async (name) => {
      const files = { train: collectSources([scratchFile('a.txt', TEXT)], {}).sources, val: [] };
      const notes = [];
      const open = () =>
        ensureCorpus(
          files,
          { kind: 'char' },
          { threads: 1, onProgress() {}, onDamage: (note) => notes.push(note) },
        );
      const file = workspacePath('cache', 'corpora', (await open()).facts.key, 'tokens', name);
      const content = fs.readFileSync(file);
      damage(file, 2);
      await open();
      await open();
      expect(notes).toEqual([expect.stringContaining(path.dirname(file))]);
      expect(fs.readFileSync(file).equals(content)).toBe(true);
    },
  );

  test("of the release is intact, and when it is damaged and its text gone, the run's refusal says both", async () => {
    const { at, stopped } = releasedWorkspace();
    const { key } = readJson(stopped.folder, 'corpus.json');
    expect(openCorpus(key)).not.toBeNull();
    damage(at('cache', 'corpora', key, 'tokens', 'train.bin'));
    await expect(prepareRun(stopped.folder, parseTask(stopped.folder), () => {})).rejects.toThrow(
      /token cache .* is damaged.*text\.txt/,
    );
  });
});

test("the worker's stored code is written again when it is damaged", async () => {
  const script = await workerScript(await storeBundle());
  const content = fs.readFileSync(script);
  damage(script);
  expect(await workerScript(await storeBundle())).toBe(script);
  expect(fs.readFileSync(script).equals(content)).toBe(true);
});

describe('an emptied record', () => {
  test.each(['name.json', 'attempts/1/exit.json', 'attempts/1/process.json'])(
    '%s leaves a released run finished, and is named',
    (name) => {
      const { finished } = releasedWorkspace();
      plant(path.join(finished.folder, name), '');
      expect(jobStatus(finished)).toMatchObject({
        ...{ state: 'done', kind: 'train', problem: null },
        damage: [expect.stringContaining(`${name} is damaged: it is empty`)],
      });
    },
  );

  test("of a summary leaves its sweep's other results, and its row in a table", async () => {
    const { finished } = releasedWorkspace();
    const [sweep] = sweepRegistry.list();
    const addRuns = () => ingest({ table: 't', paths: [], runs: true, remove: [] }, null, () => {});
    const [{ branches }, { rows }] = [sweepReport(sweep), await addRuns()];
    for (const { folder } of [finished, branches[0].job]) plant(path.join(folder, 'summary.json'), '');
    expect(sweepReport(sweep).branches).toMatchObject([
      { valLoss: null, notes: [expect.stringContaining('summary.json is damaged')] },
      ...branches.slice(1),
    ]);
    const after = await addRuns();
    expect([after.rows, after.files.filter(({ problem }) => problem).length]).toEqual([rows, 2]);
  });

  test.each([
    ['done', 'here', 'done'],
    ['failed', 'here', 'interrupted'],
    ['done', 'on a server', 'done'],
    ['failed', 'on a server', 'queued'],
  ])('of the end of a job that was %s %s reads as %s', async (state, where, expected) => {
    const folder = scratch({ 'summary.json': "the user's" });
    await addAttempt(folder, where === 'here' ? { node: '', script: '', environment: {} } : { remote: {} });
    writeSpec(folder, { id: 'a', kind: 'command', createdAt: '', bundle: '0', task: {} });
    writeExit(folder, 1, { state, exitCode: null, problem: null });
    plant(attemptFiles(folder, 1).exit, '');
    expect(jobStatus({ id: 'a', folder }).state).toBe(expected);
  });
});
