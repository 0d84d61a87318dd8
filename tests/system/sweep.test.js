import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { exportInputs } from '../../core/sweep/results/export-inputs.ts';
import { sweepReport } from '../../core/sweep/results/report.ts';
import { attemptFile, pausedAfter, TEXT, TINY, until, weightsOf, workspace } from '../support/anneal.js';
import { isSoak, repeats } from '../support/quick.js';
import { grid, LENGTHS, lossAt, pointsCsv, SIZES, TRUTH } from '../support/scaling.js';
import { supervisorPid } from '../support/sweeps.js';

const SWEEP = ['sweep', 'run', '--data', 'text.txt', TINY, '--out', 'sweep'];
const AGAIN = ['sweep', 'run', '--out', 'sweep'];

const trunkJob = (anneal, end) => anneal.at('sweep/trunks', `h16_d1_n2_to_${end}`);
const attempts = async (anneal) =>
  Object.fromEntries((await anneal.json('jobs')).map((job) => [job.name, job.attempts]));

async function expectEqualToSingleRun(anneal, branch, ...flags) {
  const single = await anneal.train('--schedule', 'wsd', '--steps', branch.budget, ...flags);
  expect(weightsOf(branch.checkpoint).equals(weightsOf(single.checkpoint)), branch.tag).toBe(true);
  expect(branch.val_loss).toBe(single.last_val);
}

test('plan prints the branch points, and checks a warmup only if given one', async () => {
  const anneal = workspace();
  expect(await anneal.json('sweep', 'plan', '--budgets', '20,40,80,100,1')).toMatchObject({
    branches: [
      [20, 18, 2],
      [40, 36, 4],
      [80, 72, 8],
      [100, 90, 10],
    ].map(([budget, branch, decay]) => ({ budget, branch, decay })),
    skipped: [1],
    cost: 114,
    cost_separate: 240,
  });
  const plan = (...flags) => anneal.run('sweep', 'plan', '--budgets', 20, '--warmup', 19, ...flags);
  expect(await plan()).toMatchObject({ status: 2, stderr: expect.stringContaining('inside the warmup') });
  expect((await plan('--unit', 'epochs', '--steps-per-epoch', 2)).status).toBe(0);
  expect(fs.existsSync(anneal.home)).toBe(false);
});

// Budgets in steps are compared where they are added to a sweep, below.
describe('a branch has the weights of a single wsd run', () => {
  // Both branch within step 15.
  const inTokens = [
    'tokens',
    '1200,1250',
    ['--decay-type', 'cosine', '--min-decay', 300, '--engine', 'portable'],
  ];
  const inEpochs = [
    'epochs',
    '2,3',
    ['--decay-type', 'linear', '--batch-size', 64, '--tokenizer', 'bpe', '--vocab-size', 280],
  ];

  test.each(repeats([inTokens], [inTokens, inEpochs]))('in %s', async (unit, budgets, flags) => {
    const anneal = workspace();
    const { branches } = await anneal.json(...SWEEP, '--unit', unit, '--budgets', budgets, flags);
    expect(branches.map(({ setting, budget }) => [setting, budget])).toEqual(
      budgets.split(',').map((budget) => ['16-1-2', Number(budget)]),
    );
    for (const branch of branches) await expectEqualToSingleRun(anneal, branch, '--unit', unit, flags);
  });

  test('from a checkpoint that is deleted meanwhile', async () => {
    const anneal = workspace();
    const base = await anneal.train('--steps', 10, '--out', 'base');
    await anneal.json(
      'sweep',
      'run',
      '--data',
      'text.txt',
      TINY.slice(6),
      '--init-from',
      'base',
      '--new-schedule',
      '--budgets',
      20,
      '--out',
      'sweep',
    );
    fs.renameSync(base.checkpoint, anneal.at('moved'));
    const { branches } = await anneal.json(...AGAIN, '--budgets', 30);
    await expectEqualToSingleRun(anneal, branches[0], '--init-from', 'moved', '--new-schedule');
  });
});

test('budgets are added by replaying and extending the trunk, and nothing is trained twice', async () => {
  const anneal = workspace();
  await anneal.json(...SWEEP, '--budgets', '20,40');
  const before = await attempts(anneal);
  // What was tokenized stands for the text, wherever that has gone.
  fs.writeFileSync(anneal.at('text.txt'), 'Another text entirely.\n'.repeat(200));
  const { branches, fit } = await anneal.json(...AGAIN, '--budgets', '10,20,30,60');
  fs.writeFileSync(anneal.at('text.txt'), TEXT);

  expect(await attempts(anneal)).toMatchObject(before);
  const trained = (end) =>
    JSON.parse(fs.readFileSync(path.join(trunkJob(anneal, end), 'summary.json'))).steps_trained;
  expect(['st9', 'st27', 'st54'].map(trained)).toEqual([9, 9, 18]);
  for (const index of repeats([2, 3], [0, 2, 3])) await expectEqualToSingleRun(anneal, branches[index]);
  expect(fit).toMatchObject({ points: 5, A: null, beta: expect.any(Number) });

  await anneal.json('sweep', 'show', 'sweep', '--csv', 'results.csv', '--svg', 'figure.svg');
  expect(await anneal.json('fit', 'results.csv')).toMatchObject({ objective: fit.objective, beta: fit.beta });
  expect(fs.readFileSync(anneal.at('figure.svg'), 'utf8')).toMatch(
    /Training loss of trunks[^]*Final loss against FLOPs/,
  );
  const inputs = exportInputs(sweepReport({ id: 'any', folder: anneal.at('sweep') }));
  expect(inputs).toEqual(
    expect.arrayContaining([anneal.at('text.txt'), attemptFile(trunkJob(anneal, 'st9'), 1, 'log.txt')]),
  );
});

test('--decay-only branches from a trunk that exists, and reports what it lacks before anything starts', async () => {
  const anneal = workspace();
  expect(await anneal.run(...SWEEP, '--budgets', 20, '--decay-only')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('It has none'),
  });
  expect(fs.existsSync(anneal.at('sweep'))).toBe(false);
  const trunk = await anneal.json(...SWEEP, '--budgets', '20,40', '--trunk-only');
  expect(trunk.branches.map(({ state }) => state)).toEqual(['planned', 'planned']);

  const refused = await anneal.run(...SWEEP, '--budgets', '20,30', '--decay-only');
  expect(refused).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/at step 27\. It has step 18, step 36/),
  });
  expect(await anneal.json('jobs')).toHaveLength(2);

  const { branches } = await anneal.json(...SWEEP, '--budgets', 40, '--decay-only', '--decay-type', 'linear');
  expect(Object.keys(await attempts(anneal))).toEqual([
    'h16_d1_n2_to_st18',
    'h16_d1_n2_to_st36',
    'h16_d1_n2_st36_d4_linear',
  ]);
  await expectEqualToSingleRun(anneal, branches[0], '--decay-type', 'linear');
});

test('a sweep that is killed midway, with its client and its supervisor, is finished by running it again', async () => {
  const anneal = workspace();
  const flags = ['--budgets', '20,700', '--save-interval', 100];
  const client = anneal.start(...SWEEP, flags);
  const segment = trunkJob(anneal, 'st630');
  const worker = await pausedAfter(segment, 1, 110);
  client.child.kill('SIGKILL');
  for (const pid of [await supervisorPid(anneal), worker.pid]) process.kill(pid, 'SIGKILL');
  await until(async () => (await anneal.json('sweep', 'list'))[0].state === 'interrupted');

  const { branches } = await anneal.json(...SWEEP, flags);
  expect(await attempts(anneal)).toMatchObject({
    h16_d1_n2_to_st18: 1,
    h16_d1_n2_st18_d2: 1,
    h16_d1_n2_to_st630: 2,
  });
  expect(fs.readFileSync(attemptFile(segment, 2, 'log.txt'), 'utf8')).toMatch(/resuming from step \d{3,}/);
  await expectEqualToSingleRun(anneal, branches[1]);
});

test('Ctrl-C stops the whole sweep, and it resumes after its folder has moved', async () => {
  const anneal = workspace();
  const client = anneal.start(...SWEEP, '--budgets', '600,620', '--json');
  const worker = await pausedAfter(trunkJob(anneal, 'st540'), 1, 20);
  expect(await anneal.run('sweep', 'delete', 'sweep', '--yes')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('under way'),
  });
  client.child.kill('SIGINT');
  await worker.resumeToStop();
  const { status, stdout } = await client.ended;
  expect([status, JSON.parse(stdout).state]).toEqual([1, 'stopped']);
  expect((await anneal.json('jobs')).map(({ state }) => state)).toEqual(Array(4).fill('stopped'));

  fs.renameSync(anneal.at('sweep'), anneal.at('moved'));
  fs.writeFileSync(anneal.at('moved/notes.txt'), 'mine');
  expect(await anneal.json('sweep', 'resume', 'moved')).toMatchObject({
    state: 'done',
    out: anneal.at('moved'),
  });
  await anneal.json('sweep', 'delete', 'moved', '--yes');
  expect([
    fs.readdirSync(anneal.at('moved')),
    await anneal.json('jobs'),
    await anneal.json('sweep', 'list'),
  ]).toEqual([['notes.txt'], [], []]);
});

// `npm test` has a rate that diverges in sweep-variants.test.js, and seeds in sweeps.spec.js.
test.runIf(isSoak)(
  'a trunk that diverges stops only its own branches, and seeds give a mean and a spread',
  async () => {
    const anneal = workspace();
    const { status, stdout, stderr } = await anneal.run(
      ...SWEEP,
      '--budgets',
      20,
      '--lrs',
      '1e30,0.01',
      '--seeds',
      '1,2',
      '--json',
    );
    const { branches, over_seeds: overSeeds, fit } = JSON.parse(stdout);
    expect([status, fit]).toEqual([1, null]);
    expect(stderr).toMatch(/diverged[^]*too few points/);
    expect(branches.map(({ state, error }) => error?.code ?? state)).toEqual([
      'blocked',
      'done',
      'blocked',
      'done',
    ]);
    const [a, b] = [branches[1].val_loss, branches[3].val_loss];
    expect(overSeeds).toMatchObject([
      { lr: 0.01, seeds: 2, mean: (a + b) / 2, std: expect.closeTo(Math.abs(a - b) / Math.SQRT2, 9) },
    ]);

    const before = await attempts(anneal);
    expect(await anneal.json(...AGAIN, '--lrs', 0.01)).toMatchObject({ state: 'done' });
    const resumed = await anneal.run('sweep', 'resume', 'sweep', '--json');
    expect([resumed.status, JSON.parse(resumed.stdout).state]).toEqual([1, 'failed']);
    expect(await attempts(anneal)).toEqual(before);
  },
);

test('a trunk checkpoint that is damaged or deleted is never branched from, and is trained again', async () => {
  const anneal = workspace();
  await anneal.json(...SWEEP, '--budgets', '20,40', '--trunk-only');
  fs.rmSync(path.join(trunkJob(anneal, 'st36'), 'checkpoints'), { recursive: true });
  fs.appendFileSync(path.join(trunkJob(anneal, 'st18'), 'checkpoints/step-18/optimizer.safetensors'), 'x');
  expect(await anneal.run(...AGAIN)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/checksums[^]*anneal delete/),
  });
  await anneal.json('delete', trunkJob(anneal, 'st18'), '--yes');
  await expectEqualToSingleRun(anneal, (await anneal.json(...AGAIN)).branches[1]);
});

test.each([
  [['--budgets', 4], 'inside the warmup'],
  [['--budgets', 640, '--unit', 'tokens', '--decay-ratio', 0.01], 'within one step'],
  [['--budgets', 20, '--settings', '16-1-2,65536-900-2'], 'too large for memory'],
  [['--budgets', 20, '--data', 'absent.txt'], 'does not exist'],
  [[], 'No budget is given'],
])('%j is refused, and leaves nothing behind', async (flags, cause) => {
  const anneal = workspace();
  expect(await anneal.run(...SWEEP, flags)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(cause),
  });
  expect(fs.readdirSync(anneal.cwd)).toEqual(['text.txt']);
});

test('a dry run lists the jobs, warns of repeated text, and writes nothing', async () => {
  const anneal = workspace();
  const { jobs, notes } = await anneal.json(...SWEEP, '--budgets', '100,2000', '--dry-run');
  expect(jobs.map(({ name, after }) => [name.slice(10), after.join().slice(10)])).toEqual([
    ['to_st90', ''],
    ['st90_d10', 'to_st90'],
    ['to_st1800', 'to_st90'],
    ['st1800_d200', 'to_st1800'],
  ]);
  expect(notes).toEqual([expect.stringMatching(/^Budget 2,000 repeats the data 9\.\d+ times\./)]);
  expect(fs.readdirSync(anneal.cwd)).toEqual(['text.txt']);
});

test('fit gives the law of a table, or says that its points are too few', async () => {
  const anneal = workspace();
  fs.writeFileSync(anneal.at('runs.csv'), pointsCsv(grid(SIZES, LENGTHS)));
  const fit = await anneal.json('fit', 'runs.csv', '--compute', '1e21', '--predict', '124M,2.5B');
  for (const [name, value] of Object.entries(TRUTH))
    expect([fit[name], ...fit.intervals[name]]).toEqual(Array(3).fill(expect.closeTo(value, 3)));
  const loss = expect.closeTo(lossAt(124e6, 2.5e9), 4);
  expect(fit.prediction).toMatchObject({ loss, interval: [loss, loss] });
  expect((6 * fit.optimal.params * fit.optimal.tokens) / 1e21).toBeCloseTo(1);
  expect((await anneal.run('fit', 'runs.csv', '--svg', 'runs.csv')).status).toBe(2);

  const few = await anneal.run('fit', 'runs.csv', '--where', 'params=1e7', '--where', 'tokens=1e9', '--json');
  expect([few.status, JSON.parse(few.stdout)]).toEqual([
    2,
    { error: expect.objectContaining({ code: 'too-few-points' }) },
  ]);
});
