/** Sweeps of an external trainer, on real folders. Their jobs are written here as they would end, and none is run. */
import fs from 'node:fs';
import path from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { addAttempt, attemptFiles, writeExit, writeName, writeSpec } from '../../core/jobs/store/folder.ts';
import { THIS_MACHINE } from '../../core/servers/config/server.ts';
import { askedJobs } from '../../core/sweep/asked.ts';
import { commandGraph } from '../../core/sweep/command-graph.ts';
import { branchesByTrunk } from '../../core/sweep/design/design.ts';
import { readSweepFile } from '../../core/sweep/design/sweep-file.ts';
import { collectResult, refreshResult } from '../../core/sweep/external/result.ts';
import { fillTemplate } from '../../core/sweep/external/template.ts';
import { sweepCandidates } from '../../core/sweep/on-servers.ts';
import { planSweep } from '../../core/sweep/plan.ts';
import { readSweep, sweepRegistry, writeSweep } from '../../core/sweep/record.ts';
import { sweepReport } from '../../core/sweep/results/report.ts';
import { rememberTrunks } from '../../core/sweep/trainer-files.ts';
import { readJson, scratch, thrownBy } from '../support/scratch.js';

const TRAINER = {
  variables: { corpus: 'web', noise: '0' },
  trunk: 'train {run} {corpus} {branches}',
  decay: 'decay {checkpoint} {noise} {tag}',
  checkpoint: 'saved/{run}/{branch}',
  final_checkpoint: 'final/{tag}',
  loss: { csv: '{out}/log.csv', column: 'loss' },
  params: { pattern: 'params=(\\d+)' },
  tokens: { per_unit: 100 },
};

let project;
beforeEach(() => {
  process.env.ANNEAL_HOME = scratch();
  project = scratch();
});
const at = (...names) => path.join(project, ...names);

function write(file, content) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
}

function plan(out, { trainer, ...keys } = {}, more = {}) {
  const content = { out, budgets: [20], settings: '8-1-1', ...keys, trainer: { ...TRAINER, ...trainer } };
  write(at('sweep.json'), JSON.stringify(content));
  return planSweep({ ...readSweepFile(at('sweep.json')), ...more }, null);
}

async function finish({ folder, kind, name, task }, fails) {
  fs.mkdirSync(folder, { recursive: true });
  writeName(folder, name);
  await addAttempt(folder, { node: 'node', environment: {}, script: 'worker.mjs' });
  writeSpec(folder, { id: 'job', kind, createdAt: new Date().toISOString(), bundle: '0'.repeat(16), task });
  writeExit(folder, 1, { state: fails ? 'failed' : 'done', exitCode: 0, problem: null });
  if (fails) return;
  if (task.phase === 'trunk') {
    for (const branch of task.points)
      write(at(fillTemplate(task.trainer.checkpoint, { ...task.values, branch })), 'x');
    return;
  }
  write(attemptFiles(folder, 1).log, 'params=800 other=900\n');
  for (const table of [path.join(folder, 'output/log.csv'), at('shared.csv')])
    write(table, `loss,ema\n${100 / task.values.budget},1.5\n`);
  write(at('final', name), 'x');
  collectResult(folder, task);
}

/** Does what a start does, and ends the jobs. The one that is named `failing` fails. */
async function run(out, keys, { failing, ...more } = {}) {
  const { settings, trainer, trunks, branches, wanted, existing } = plan(out, keys, more);
  const record = { ...existing, id: out, name: out, createdAt: '', settings, trainer, trunks, branches };
  const order = { folder: at(out), record, wanted, only: more.only };
  const jobs = branchesByTrunk(trunks, wanted).flatMap(
    (each) => commandGraph(order, trainer.command, ...each).jobs,
  );
  fs.mkdirSync(at(out), { recursive: true });
  writeSweep(at(out), { ...record, asked: askedJobs(order, jobs, [], more.adds) });
  const [entry] = await sweepRegistry.register([at(out)]);
  rememberTrunks(record, jobs);
  for (const job of jobs) await finish(job, job.name === failing);
  return sweepReport(entry);
}

describe('after an edit of how results are read', () => {
  const job = (...names) => at('a/branches/h8_d1_n1_st18_d2', ...names);
  const after = async (trainer) => (await run('a', { trainer })).branches[0];

  test('only that key is read again', async () => {
    await run('a');
    write(job('output/log.csv'), 'loss\n99\n');
    fs.rmSync(at('final'), { recursive: true });
    const kept = { valLoss: 5, checkpoint: at('final/h8_d1_n1_st18_d2'), notes: [] };
    expect(await after({ params: { pattern: 'other=(\\d+)' } })).toMatchObject({
      ...kept,
      params: 900,
      tokens: 2000,
    });
    fs.rmSync(job('output'), { recursive: true });
    expect(await after({ params: '2k', tokens: { per_unit: 5 } })).toMatchObject({
      ...kept,
      params: 2000,
      tokens: 100,
    });
  });

  test('a read that fails keeps the value, says so, and is tried again', async () => {
    await run('a');
    const edit = { loss: { csv: '{out}/later.csv', column: 'loss' } };
    expect(await after(edit)).toMatchObject({
      valLoss: 5,
      notes: [expect.stringMatching(/loss could not be read: there is no file.*earlier value is kept/)],
    });
    write(job('output/later.csv'), 'loss\n4\n');
    refreshResult(job(), readSweep(at('a')).trainer.command);
    expect(await after(edit)).toMatchObject({ valLoss: 4, notes: [] });
    // The first key has its first value, though its file is gone.
    fs.rmSync(job('output'), { recursive: true });
    expect(await after({})).toMatchObject({ valLoss: 5, notes: [] });
  });

  test('a key that is taken out takes a stated number along, and no measured one', async () => {
    await run('a');
    expect(await after({ loss: undefined, tokens: undefined })).toMatchObject({ valLoss: 5, tokens: null });
  });

  test("a table that a later branch has written over does not give that one's loss", async () => {
    await run('a', { budgets: [20, 40] });
    fs.utimesSync(job('result.json'), 1, 1);
    const { branches } = await run('a', { trainer: { loss: { csv: 'shared.csv', column: 'loss' } } });
    expect(branches).toMatchObject([
      { valLoss: 5, notes: [expect.stringMatching(/several branches share/)] },
      { valLoss: 2.5, notes: [] },
    ]);
  });

  test('an emptied result gives way to the other that is stored, and else is named beside its branch', async () => {
    await run('a');
    await after({ params: 7 });
    write(job('reread.json'), '');
    expect(await after({ params: 7 })).toMatchObject({ valLoss: 5, params: 7, notes: [] });
    write(job('result.json'), '');
    expect(await after({ params: 7 })).toMatchObject({ valLoss: 5, params: 7, notes: [] });
    fs.rmSync(job('reread.json'));
    refreshResult(job(), readSweep(at('a')).trainer.command);
    expect(await after({})).toMatchObject({ valLoss: null, notes: [expect.stringMatching(/is damaged/)] });
  });

  test('a result of the first release is treated alike', async () => {
    await run('a');
    write(job('result.json'), JSON.stringify({ ...readJson(job('result.json')), readBy: undefined }));
    fs.rmSync(job('output'), { recursive: true });
    expect(await after({ params: 7 })).toMatchObject({ valLoss: 5, params: 7, notes: [] });
  });
});

describe('a second sweep in the same project', () => {
  const names = (...input) => plan(...input).wanted.flatMap(({ trunk, tag }) => [trunk, tag]);
  const variables = (changes) => ({ trainer: { variables: { ...TRAINER.variables, ...changes } } });

  test.each([
    [{ lr: 1e-3 }, 'h8_d1_n1_lr1e-3', 'h8_d1_n1_st18_d2_lr1e-3'],
    [{ seed: 2 }, 'h8_d1_n1_s2', 'h8_d1_n1_st18_d2_s2'],
    [{ unit: 'epochs' }, 'h8_d1_n1_2', 'h8_d1_n1_ep18_d2_2'],
    [variables({ corpus: 'books' }), 'h8_d1_n1_2', 'h8_d1_n1_st18_d2_2'],
    [{ trainer: { trunk: 'train {run} --fast' } }, 'h8_d1_n1_2', 'h8_d1_n1_st18_d2_2'],
    [variables({ noise: '1' }), 'h8_d1_n1', 'h8_d1_n1_st18_d2_2'],
    [{ decay_type: 'linear' }, 'h8_d1_n1', 'h8_d1_n1_st18_d2_2'],
    [{ budgets: [40] }, 'h8_d1_n1', 'h8_d1_n1_st36_d4'],
    [
      { lr: 1e-3, trainer: { checkpoint: 'b/{run}/{branch}', final_checkpoint: 'b/{tag}' } },
      'h8_d1_n1',
      'h8_d1_n1_st18_d2',
    ],
  ])('with %j has the trunk %s and the branch %s', async (keys, trunk, tag) => {
    await run('a');
    expect(names('b', keys)).toEqual([trunk, tag]);
  });

  test('trains its own trunk, which a third with its values shares', async () => {
    await run('a');
    const { trunks } = await run('b', { lr: 1e-3 });
    expect(trunks[0].jobs).toMatchObject([{ name: 'h8_d1_n1_lr1e-3_to_st18' }]);
    expect((await run('c', { lr: 1e-3 })).trunks).toMatchObject([{ name: 'h8_d1_n1_lr1e-3', jobs: [] }]);
    expect(plan('a').notes).toEqual([]);
    expect(plan('d').notes).toEqual([expect.stringMatching(/used as they are: h8_d1_n1\.$/)]);
  });

  test.each([
    ['is deleted', () => at('a')],
    ['is of the first release', () => path.join(process.env.ANNEAL_HOME, 'trained-trunks')],
  ])('knows the trunk of a first that %s', async (_, gone) => {
    await run('a');
    fs.rmSync(gone(), { recursive: true });
    expect(names('b', { lr: 1e-3 })[0]).toBe('h8_d1_n1_lr1e-3');
  });

  test('is refused while no name can set its checkpoints apart, and those of the first are there', async () => {
    const trainer = { checkpoint: 'saved/{branch}' };
    await run('a', { trainer });
    expect(thrownBy(() => plan('b', { lr: 1e-3, trainer }))).toMatchObject({
      code: 'checkpoints-taken',
      message: expect.stringMatching(/“a”, with the learning rate 3e-4, has the checkpoints .*saved\/\*/),
    });
    expect(plan('b', { lr: 1e-3, trainer: { ...trainer, trunk: undefined } }).notes.join()).toMatch(
      /decays alone/,
    );
    fs.rmSync(at('saved'), { recursive: true });
    expect((await run('b', { lr: 1e-3, trainer })).trunks[0].jobs).toHaveLength(1);
    expect(plan('a', { trainer }).notes.join()).toMatch(
      /other commands or values stays as it is: h8_d1_n1\./,
    );
  });

  test("is told if it writes over the first's models", async () => {
    const trainer = { final_checkpoint: 'final/{budget}' };
    await run('a', { trainer });
    expect(plan('b', { decay_type: 'linear', trainer }).notes.join()).toMatch(
      /“a”, with a sqrt decay, .* write over/,
    );
  });
});

test('an edit of the commands is told what stays as it was trained', async () => {
  await run('a');
  const { notes } = plan('a', { trainer: { variables: { corpus: 'books', noise: '1' } } });
  expect(notes.join()).toMatch(/stays as it is: h8_d1_n1, h8_d1_n1_st18_d2\./);
});

test('a sweep on a server takes a new folder, though its server is not named again', () => {
  const existing = {
    remote: { servers: [THIS_MACHINE], terms: { serversFile: null, dir: 'old', sync: null } },
  };
  expect(sweepCandidates({ where: { dir: 'new' } }, existing).launchOptions).toMatchObject({
    dir: 'new',
    sync: null,
  });
});

test("a sweep's state is that of the last request, which Edit and Clone start from", async () => {
  const failing = 'h8_d1_n1_st27_d3';
  expect(await run('a', { budgets: [10, 30] }, { failing })).toMatchObject({
    state: 'failed',
    unfinished: [failing],
  });
  expect(await run('a', { budgets: [40] }, { adds: true })).toMatchObject({ state: 'failed', leftOut: [] });
  expect(await run('a', { budgets: [10, 20] })).toMatchObject({
    state: 'done',
    leftOut: [failing],
    request: { budgets: [10, 20, 40] },
  });
  const trunk = { only: 'trunk', failing: 'h8_d1_n1_to_st72' };
  expect(await run('a', { budgets: [80] }, trunk)).toMatchObject({
    state: 'failed',
    unfinished: [trunk.failing],
  });
  expect(await run('a', { budgets: [30] }, trunk)).toMatchObject({
    state: 'done',
    request: { budgets: [10, 20, 30, 40] },
  });
});
