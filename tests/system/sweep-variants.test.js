/** Sweeps that compare: varied settings, decays with their own text, stages and tasks, with either trainer. */
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { openCorpus } from '../../core/data/corpus.ts';
import { PORTABLE } from '../../core/engines/interface/choice.ts';
import { openTrainable } from '../../core/engines/interface/model.ts';
import { loadEngine } from '../../core/engines/registry.ts';
import { openCheckpoint, readWeights } from '../../core/models/checkpoint.ts';
import { initialWeights, networkOf } from '../../core/models/registry.ts';
import { adamW } from '../../core/optim/adamw.ts';
import { runtimeRoot } from '../../core/system/paths.ts';
import { trainingBatches } from '../../core/train/worker/batches.ts';
import { TEXT, TINY, weightsOf, workspace } from '../support/anneal.js';
import { labWorkspace, lacksServers, preparedServer, userEnvironment } from '../support/lab.js';
import { repeats } from '../support/quick.js';
import { releasedWorkspace } from '../support/released.js';
import { readJson } from '../support/scratch.js';
import { startSlurm } from '../support/slurm.js';
import { OTHER_TRAINER } from '../support/sweeps.js';

const SUMS = Array.from({ length: 900 }, (_, i) => `${i % 29}+${i % 31}=${(i % 29) + (i % 31)}\n`).join('');
const QUESTION = { context: 'Smith 1 lets the', choices: ['iron', 'sssss'], answer: 0 };
const MODEL = { settings: '16-1-2', block_size: 16, batch_size: 4, warmup: 5, lr: 0.01, eval_iters: 4 };
const RUN = ['sweep', 'run', '--file', 'sweep.json'];

function describeSweep(anneal, keys) {
  const files = {
    'sums.txt': SUMS,
    'task.jsonl': JSON.stringify(QUESTION),
    'sweep.json': JSON.stringify(keys),
  };
  for (const [name, content] of Object.entries(files))
    if (name === 'sweep.json' || !fs.existsSync(anneal.at(name))) fs.writeFileSync(anneal.at(name), content);
  return anneal;
}
const jobOf = (checkpoint) => path.join(checkpoint, '../..');
const jobNames = async (anneal) => (await anneal.json('jobs')).map(({ name }) => name);

test('a decay with another mix, and its stage, are one run that changes its mix and its rate on the way', async () => {
  const anneal = describeSweep(workspace(), {
    ...{
      ...MODEL,
      engine: 'portable',
      data: ['text.txt', 'sums.txt'],
      mix: [1, 1],
      budgets: 40,
      decay_ratio: 0.5,
    },
    ...{ decay_type: 'linear', min_lr: 0 },
    decays: [
      { name: 'prose', mix: [9, 1] },
      { name: 'sums', mix: [1, 9] },
    ],
    stages: [{ name: 'tune', steps: 4, mix: [0, 1], lr: 0.002, warmup: 2 }],
  });
  const { branches } = await anneal.json(RUN);
  const [prose, sums] = branches;
  expect([prose.variant, sums.variant]).toEqual(['prose', 'sums']);
  expect(fs.readdirSync(anneal.at('sweep.out/trunks'))).toHaveLength(1);
  expect(prose.val_by_source['text.txt']).toBeLessThan(sums.val_by_source['text.txt']);
  expect(sums.val_by_source['sums.txt']).toBeLessThan(prose.val_by_source['sums.txt']);

  // The single run: one model in this process, which is never saved or loaded, with its rates written out.
  process.env.ANNEAL_HOME = anneal.home;
  const corpus = openCorpus(readJson(jobOf(sums.checkpoint), 'corpus.json').key);
  const { config } = openCheckpoint(sums.checkpoint);
  const { layout } = readJson(jobOf(sums.checkpoint), 'job.json').task;
  const shape = { sequences: 4, length: 16, dropout: 0.1, layout };
  const model = openTrainable(await loadEngine(PORTABLE), {
    network: networkOf(config),
    optimizer: adamW,
    shape,
  });
  await model.load(initialWeights(config, 1337));
  async function weightsAfter(first, last, mix, rateAt) {
    const batchAt = trainingBatches(corpus, mix, shape, 1337);
    for (let step = first; step < last; step++) {
      const update = { learningRate: rateAt(step - first), beta2: 0.95, momentum: 0.95, weightDecay: 0.1 };
      await model.step(batchAt(step), { seed: 1337, step }, update);
    }
    return (await model.snapshot()).weights;
  }
  const stored = (checkpoint) => readWeights(openCheckpoint(checkpoint));
  await weightsAfter(0, 20, [1, 1], (step) => (step < 5 ? (0.01 * (step + 1)) / 5 : 0.01));
  expect(await weightsAfter(20, 40, [1, 9], (step) => 0.01 * (1 - step / 20))).toEqual(
    stored(sums.checkpoint),
  );
  expect(await weightsAfter(40, 44, [0, 1], (step) => [0.001, 0.002, 0.002, 0.001][step])).toEqual(
    stored(sums.stages[0].checkpoint),
  );
  await model.dispose();
});

test('a decay with its own text validates as its trunk did, and a stored checkpoint can be the trunk', async () => {
  const anneal = describeSweep(workspace(), {
    ...{ ...MODEL, data: 'text.txt', unit: 'epochs', batch_size: 32, budgets: 2, decay_ratio: 0.5 },
    decays: [{ name: 'control' }, { name: 'both', data: ['text.txt', 'sums.txt'] }],
  });
  const { branches } = await anneal.json(RUN);
  const [control, both] = branches.map(({ checkpoint }) => readJson(jobOf(checkpoint), 'summary.json'));
  // The held-out tenth stays out, and an epoch stays the trunk's.
  expect(both.tokens_train_by_source).toEqual({ 'text.txt': control.tokens_train, 'sums.txt': SUMS.length });
  expect([both.tokens_val, both.total_steps]).toEqual([
    TEXT.length - control.tokens_train,
    control.total_steps,
  ]);
  expect([control, both].map((run) => run.vocab_size)).toEqual(Array(2).fill(new Set(TEXT + SUMS).size));
  fs.writeFileSync(anneal.at('other.txt'), 'QUIZ '.repeat(99));
  describeSweep(anneal, { budgets: 2, decays: [{ name: 'late', data: 'other.txt' }] });
  expect((await anneal.run(RUN)).stderr).toMatch(/decay "late" has characters that the trunk/);
  expect(Object.keys(both.val_by_source)).toEqual(['text.txt']);

  const run = await anneal.train(
    '--schedule',
    'wsd',
    '--steps',
    30,
    '--decay-ratio',
    0.5,
    '--save-interval',
    15,
  );
  const from = (checkpoint) => ['sweep', 'run', '--branch-from', checkpoint, '--budgets', 15];
  const stored = await anneal.json(from(path.join(run.out, 'checkpoints/step-15')));
  expect(weightsOf(stored.branches[0].checkpoint).equals(weightsOf(run.checkpoint))).toBe(true);
  expect(await anneal.run(from(run.out))).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/decayed already/),
  });
});

test('a rate that diverges is shown as such and stops no other, and bad variants start nothing', async () => {
  const anneal = describeSweep(workspace(), { ...MODEL, data: 'text.txt', budgets: 12, lr: undefined });
  for (const [flags, words] of [
    [['--vary', 'data=text.txt,sums.txt'], /text.txt and sums.txt give different tokenizers/],
    [['--vary', 'mix=1:1,1:2'], /--mix has 2 shares, and --data has 1 path/],
    [['--tasks', 'missing.jsonl'], /missing.jsonl/],
  ]) {
    expect(await anneal.run(RUN, flags)).toMatchObject({ status: 2, stderr: expect.stringMatching(words) });
    expect(fs.existsSync(anneal.at('sweep.out'))).toBe(false);
  }
  const { state, branches } = await anneal.json(RUN, '--vary', 'lr=1e30,30,0.01');
  expect(state).toBe('done');
  expect(branches.map(({ values, diverged }) => [values.lr, diverged])).toEqual([
    [1e30, true],
    [30, true],
    [0.01, false],
  ]);
});

test('a sweep of the first release gains a varied setting, a stage and a task, and trains nothing twice', async () => {
  const { root, at, sweep } = releasedWorkspace();
  const anneal = describeSweep(workspace({ ANNEAL_HOME: at() }), {
    budgets: 20,
    stages: [{ name: 'more', steps: 3 }],
  });
  // It was recorded in another folder.
  const { data } = readJson(sweep, 'anneal-sweep.json').trainer.own;
  for (const file of [path.join(sweep, 'anneal-sweep.json'), path.join(sweep, 'inputs/sources-1337.json')])
    fs.writeFileSync(
      file,
      fs.readFileSync(file, 'utf8').replaceAll(data[0], path.join(root, path.basename(data[0]))),
    );
  const before = await jobNames(anneal);
  const { state, branches } = await anneal.json(
    RUN,
    '--out',
    sweep,
    '--vary',
    'decay_type=sqrt,linear',
    '--tasks',
    'task.jsonl',
  );
  expect(state).toBe('done');
  expect((await jobNames(anneal)).filter((name) => !before.includes(name)).sort()).toEqual([
    'h8_d1_n2_st18_d2+1-more',
    'h8_d1_n2_st18_d2+scores',
    'h8_d1_n2_st18_d2_decay-type-linear',
    'h8_d1_n2_st18_d2_decay-type-linear+1-more',
  ]);
  const scored = { tasks: { task: expect.objectContaining({ items: 1 }) } };
  expect(branches).toMatchObject(
    ['sqrt', 'linear'].map((shape) => ({
      values: { decay_type: shape },
      ...scored,
      stages: [{ state: 'done', ...scored }],
    })),
  );

  describeSweep(anneal, { budgets: 20, stages: [{ name: 'more', steps: 4 }] });
  expect((await anneal.run(RUN, '--out', sweep)).stderr).toMatch(/has trained with other settings/);
  await anneal.json('sweep', 'delete', sweep, '--yes');
  expect(fs.existsSync(sweep)).toBe(false);
});

const TUNED = {
  ...{ budgets: 20, unit: 'epochs', settings: '8-1-1' },
  trainer: {
    ...OTHER_TRAINER,
    decay: '{node} {script} tune {checkpoint} {level} {out}',
    loss: { pattern: 'val_loss=(\\S+)' },
    val_by_source: { code: { pattern: 'code=(\\S+)' } },
    scores: { arc: { pattern: 'arc=(\\S+)' } },
    params: 5,
  },
  stages: [{ name: 'chat', steps: 3, command: '{node} {script} tune {checkpoint} {steps} {out}' }],
};

test("the user's own trainer has its variables varied, and its stages go on from each branch", async () => {
  const anneal = describeSweep(workspace(), TUNED);
  expect((await anneal.run(RUN, '--vary', 'levle=1,2')).stderr).toMatch(
    /"levle" in --vary is in none of the trainer's/,
  );
  const { branches } = await anneal.json(RUN, '--vary', 'level=4,nan');
  expect(branches).toMatchObject([
    {
      values: { level: 4 },
      val_loss: 4,
      val_by_source: { code: 2 },
      tasks: { arc: { acc: 0.4 } },
      diverged: false,
    },
    { values: { level: 'nan' }, val_loss: null, diverged: true },
  ]);
  expect(branches[0].stages).toMatchObject([{ name: 'chat', state: 'done', val_loss: 3 }]);
  expect(fs.readFileSync(branches[0].stages[0].checkpoint, 'utf8')).toBe('18 tuned tuned');
  // The branch that diverged has no stage.
  const calls = fs.readFileSync(anneal.at('calls.jsonl'), 'utf8');
  expect([calls.match(/"trunk"/g).length, calls.match(/"tune"/g).length]).toEqual([1, 3]);
});

describe.skipIf(lacksServers).each(['tmux', 'Slurm'].slice(0, repeats(1, 2)))(
  'on a server, through %s',
  (through) => {
    test('decays with their own text, stages and tasks give what they give here', async () => {
      const slurm = through === 'Slurm' && (await startSlurm());
      const server = await preparedServer(
        'a',
        slurm ? { cards: null, environment: slurm.environment } : { cards: [{}] },
      );
      const entry = { ...server.entry, ...(slurm && { slurm: { partition: 'gpu', cpus: 2 } }) };
      const anneal = describeSweep(
        labWorkspace([entry], { ...userEnvironment(), ANNEAL_RUNTIME: runtimeRoot() }),
        {
          ...{ ...MODEL, data: 'text.txt', budgets: 12, device: 'cpu', tasks: 'task.jsonl' },
          decays: [{ name: 'sums', data: ['text.txt', 'sums.txt'], mix: [1, 1] }],
          stages: [{ name: 'tune', steps: 3, data: 'sums.txt' }],
        },
      );
      const [there] = (await anneal.json(RUN, '--on', 'a', '--upload')).branches;
      expect(there).toMatchObject({
        server: 'a',
        tasks: { task: { items: 1 } },
        stages: [{ state: 'done' }],
      });
      const stage = [
        '--data',
        'sums.txt',
        ...TINY.slice(6),
        '--schedule',
        'wsd',
        '--warmup',
        0,
        '--steps',
        3,
      ];
      const here = await anneal.json('train', stage, '--init-from', there.checkpoint, '--new-schedule');
      expect(weightsOf(there.stages[0].checkpoint).equals(weightsOf(here.checkpoint))).toBe(true);

      if (!slurm) return;
      describeSweep(anneal, { ...TUNED, decays: [{ name: 'low', level: 1 }] });
      const { branches } = await anneal.json(RUN, '--out', 'other', '--on', 'a', '--dir', '~');
      expect(branches).toMatchObject([{ variant: 'low', val_loss: 1, stages: [{ val_loss: 3 }] }]);
    });
  },
);
