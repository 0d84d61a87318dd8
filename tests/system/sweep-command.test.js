import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { splitWords } from '../../core/sweep/external/shell-words.ts';
import { isAlive, standIns, until, workerPid, workspace } from '../support/anneal.js';
import { readJson } from '../support/scratch.js';
import { OTHER_TRAINER, supervisorPid } from '../support/sweeps.js';

const RUN = ['sweep', 'run', '--file', 'project/sweep.json'];

function project(keys = {}, trainer = {}, environment = {}) {
  const anneal = workspace(environment);
  const at = (...parts) => anneal.at('project', ...parts);
  const touch = (name, content = '') => {
    fs.mkdirSync(path.dirname(at(name)), { recursive: true });
    fs.writeFileSync(at(name), content);
  };
  const describe = (changes = {}) =>
    touch(
      'sweep.json',
      JSON.stringify({
        budgets: [20, 40],
        unit: 'epochs',
        settings: '8-1-1',
        ...keys,
        trainer: { ...OTHER_TRAINER, ...trainer, ...changes },
      }),
    );
  const calls = () =>
    fs.existsSync(at('calls.jsonl'))
      ? fs.readFileSync(at('calls.jsonl'), 'utf8').trim().split('\n').map(JSON.parse)
      : [];
  describe();
  return { anneal, at, touch, describe, calls };
}

test('the Lightning preset gives that trainer its arguments, and a dry run prints the same', async () => {
  const python = standIns({ python: 'printf "%s\\n" "$@" > "args-$5"' });
  const { anneal, at, touch } = project({}, {}, { PATH: `${python}:${process.env.PATH}` });
  const variables = {
    config: '/p/decay.yaml',
    data_root: '/p/era5',
    trunk_root: at('pre'),
    decay_root: '/p/decay',
  };
  touch(
    'sweep.json',
    JSON.stringify({
      budgets: [20, 100],
      settings: ['128-24-2'],
      trainer: { preset: 'lightning', variables },
    }),
  );
  const saved = (epoch) =>
    `pre/h128_d24_n2/pretrain_one_step_h128_d24_n2/checkpoints/interval_epoch_${epoch}.ckpt`;
  const expected = (epoch, decay, name) =>
    [
      ['train.py', '--config', '/p/decay.yaml', '--trainer.max_epochs', decay],
      ['--trainer.default_root_dir', `/p/decay/${name}`, '--trainer.logger.init_args.name', name],
      [
        '--model.max_epochs',
        decay,
        '--model.lr',
        '5e-4',
        '--model.eta_min',
        '1e-8',
        '--model.decay_type',
        'sqrt',
      ],
      ['--model.pretrained_path', at(saved(epoch))],
      ['--model.net.init_args.hidden_size', '128', '--model.net.init_args.depth', '24'],
      ['--model.net.init_args.num_heads', '2', '--model.net.patch_size', '4'],
      ['--data.root_dir', '/p/era5', '--data.steps', '1', '--data.batch_size', '1'],
    ].flat();
  const both = [
    expected('018', '2', 'decay_h128_d24_n2_ep18_d2'),
    expected('090', '10', 'decay_h128_d24_n2_ep90_d10'),
  ];
  expect((await anneal.json(...RUN, '--dry-run')).jobs.map(({ command }) => command)).toEqual(
    both.map((args) => ['python', ...args]),
  );

  ['018', '036'].forEach((epoch) => touch(saved(epoch), epoch));
  touch(saved('090'));
  const lacking =
    /no branch checkpoint interval_epoch_090.ckpt \(it is empty\)\. It has interval_epoch_018.ckpt, interval_epoch_036.ckpt/;
  expect(await anneal.run(...RUN, '--decay-only')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(lacking),
  });
  expect(fs.readdirSync(at())).toEqual(['pre', 'sweep.json']);

  touch(saved('090'), '90');
  expect(await anneal.json(...RUN)).toMatchObject({
    state: 'done',
    fit: null,
    branches: [{ val_loss: null }, { val_loss: null }],
  });
  expect(
    ['2', '10'].map((decay) =>
      fs
        .readFileSync(at(`args-${decay}`), 'utf8')
        .split('\n')
        .slice(0, -1),
    ),
  ).toEqual(both);
});

test("an external trainer's results are read and fitted, and a later budget resumes its trunk", async () => {
  const { anneal, at, calls } = project({ settings: ['8-1-1', '32-1-1', '128-1-1'] });
  await anneal.json(...RUN);
  const { branches, fit } = await anneal.json(...RUN, '--budgets', '30,80');
  expect(fit).toMatchObject({
    points: 12,
    E: expect.closeTo(2, 3),
    alpha: expect.closeTo(0.3, 3),
    beta: expect.closeTo(0.25, 3),
  });
  expect(branches[0]).toMatchObject({
    tag: 'h8_d1_n1_ep27_d3',
    params: 8000,
    tokens: 30e6,
    checkpoint: at('sweep.out/branches/h8_d1_n1_ep27_d3/output/last.ckpt'),
  });
  expect(
    calls()
      .map(({ args }) => args)
      .filter(([, run]) => run === 'h8_d1_n1'),
  ).toEqual([
    ['trunk', 'h8_d1_n1', '18', '36'],
    ['trunk', 'h8_d1_n1', '27', '72', '--from', at('saved/h8_d1_n1/epoch_018.ckpt')],
  ]);
  expect((await anneal.run('logs', branches[0].id)).stdout).toMatch(
    /^\$ .*\n8.0 K +Trainable params\n100%\| val_loss=5.\d+]\n$/,
  );
});

test('values reach the trainer as they are, with the environment of the shell that asked', async () => {
  const nasty = `a b "c" 'd' $(touch hacked) \`touch hacked\`; touch hacked\n{tag} *`;
  const trainer = {
    variables: { ...OTHER_TRAINER.variables, nasty },
    decay: `${OTHER_TRAINER.decay} {nasty} --x={nasty}`,
  };
  const { anneal, at, touch, calls } = project({ budgets: [20] }, trainer);
  // This one's supervisor is still there when the next shell asks.
  touch('hang-18');
  const first = await anneal.json(...RUN, '--detach');
  await until(() => fs.existsSync(at('pids')));
  await anneal.json('stop', first.id);
  fs.rmSync(at('hang-18'));
  anneal.env.TRAINER_KEY = 'secret-1234';
  await anneal.json(...RUN);

  expect(calls().at(-1)).toMatchObject({ key: 'secret-1234', args: { 5: nasty, 6: `--x=${nasty}` } });
  const files = fs.readdirSync(at(), { recursive: true }).filter((name) => fs.statSync(at(name)).isFile());
  expect(files.filter((name) => name.includes('hacked'))).toEqual([]);
  expect(files.filter((name) => fs.readFileSync(at(name), 'utf8').includes('secret-1234'))).toEqual([
    'calls.jsonl',
  ]);
  expect(fs.statSync(path.join(anneal.home, 'environments', `${first.id}.json`)).mode & 0o777).toBe(0o600);
});

test('one failed branch does not stop the others, nor a failed trunk the branches that it reached', async () => {
  const { anneal, at, touch, calls } = project({ budgets: [20, 40, 80] });
  ['fail-20', 'fail-72'].forEach((name) => touch(name));
  const { status, stdout } = await anneal.run(...RUN, '--json');
  expect(status).toBe(1);
  expect(JSON.parse(stdout).branches).toMatchObject([
    {
      state: 'failed',
      error: { message: expect.stringMatching(/status 3: RuntimeError: CUDA out of memory/) },
    },
    { state: 'done', val_loss: expect.any(Number) },
    { state: 'failed', error: { code: 'no-branch-checkpoint' } },
  ]);
  expect((await anneal.json('jobs'))[0]).toMatchObject({ name: 'h8_d1_n1_to_ep72', exit_code: 3 });

  // What is asked for no more fails neither the command nor the sweep.
  for (const flags of [
    ['--budgets', 40],
    ['--budgets', '20,40', '--trunk-only'],
  ]) {
    expect(await anneal.json(...RUN, flags)).toMatchObject({
      state: 'done',
      notes: expect.arrayContaining([
        expect.stringMatching(/last request: h8_d1_n1_ep18_d2, h8_d1_n1_ep72_d8/),
      ]),
    });
  }
  expect(await anneal.json('sweep', 'list')).toMatchObject([{ state: 'done', branches: 3, done: 1 }]);

  // A trunk that died while it saved is trained on from the checkpoint before.
  touch('saved/h8_d1_n1/epoch_072.ckpt');
  ['fail-20', 'fail-72', 'calls.jsonl'].forEach((name) => fs.rmSync(at(name)));
  expect((await anneal.json('sweep', 'resume', 'project/sweep.out')).state).toBe('done');
  expect(calls().map(({ args }) => args[2])).toEqual(['72', '2', '8']);
  expect(calls()[0].args.at(-1)).toBe(at('saved/h8_d1_n1/epoch_036.ckpt'));
});

test('a corrected command is run, and a corrected way to read the loss trains nothing again', async () => {
  const { anneal, at, describe, calls } = project(
    { budgets: [20] },
    { decay: 'no-such-trainer {checkpoint}' },
  );
  expect(await anneal.run(...RUN)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('"no-such-trainer" was not found'),
  });
  describe({ decay: OTHER_TRAINER.decay, loss: { pattern: 'test_loss=(\\S+)' } });
  const unread = await anneal.json(...RUN);
  expect(unread.branches[0]).toMatchObject({ state: 'done', val_loss: null });
  expect(unread.notes.join()).toMatch(/nothing in the log matches test_loss/);

  const before = calls().length;
  describe({ decay: OTHER_TRAINER.decay, loss: { pattern: 'val_loss=(\\S+)' } });
  expect((await anneal.json(...RUN)).branches[0].val_loss).toBe(5.37);
  expect(calls()).toHaveLength(before);

  // A table that results are read from is an input of the exports, like the sweep file under any name.
  describe();
  fs.renameSync(at('sweep.json'), at('sweep.txt'));
  await anneal.json('sweep', 'run', '--file', at('sweep.txt'));
  const show = (...flags) => anneal.run('sweep', 'show', at('sweep.out'), flags);
  const table = at('sweep.out/branches/h8_d1_n1_ep18_d2/output/version_0/metrics.csv');
  const refusals = await Promise.all([
    show('--csv', table),
    show('--svg', at('sweep.txt')),
    show('--svg', 'x.pdf'),
  ]);
  expect(
    refusals.map(({ status, stderr }) => [status, /one of the inputs|ends in .pdf/.exec(stderr)?.[0]]),
  ).toEqual([
    [2, 'one of the inputs'],
    [2, 'one of the inputs'],
    [2, 'ends in .pdf'],
  ]);
  expect((await show('--csv', table, '--overwrite')).status).toBe(0);
  expect(fs.readFileSync(table, 'utf8')).toMatch(/^\uFEFF?tag,hidden/);
  expect((await show('--svg', '/dev/stdout')).stdout).toMatch(/^<svg[^]*<\/svg>\s*$/);
});

test.each([
  ['a stop', (anneal) => anneal.json('sweep', 'stop', 'project/sweep.out')],
  ['a forced stop', (anneal) => anneal.json('sweep', 'stop', 'project/sweep.out', '--force')],
  ['the death of its worker', (_, worker) => process.kill(worker, 'SIGKILL')],
  [
    'the next attempt, if nobody saw the worker die',
    async (anneal, worker) => {
      for (const pid of [await supervisorPid(anneal), worker]) process.kill(pid, 'SIGKILL');
      await until(() => !isAlive(worker));
      await anneal.json(...RUN);
    },
  ],
])('a trainer and its children are ended by %s', async (_, end) => {
  const { anneal, at, touch, calls } = project({ budgets: [20] });
  touch('hang-20');
  await anneal.json(...RUN, '--detach');
  await until(() => fs.existsSync(at('pids')));
  fs.rmSync(at('hang-20'));
  const pids = readJson(at('pids'));
  expect(pids.map(isAlive)).toEqual([true, true]);
  await end(anneal, workerPid(at('sweep.out/branches/h8_d1_n1_ep18_d2'), 1));
  await until(() => !pids.some(isAlive));
  // It exits with 0 when told to stop, and has not finished for all that.
  await until(async () => (await anneal.run(...RUN)).status === 0);
  expect(calls().map(({ args }) => args[0])).toEqual(['trunk', 'decay', 'decay']);
});

test('next proposes a run whose command adds it to the sweep, where it is shown against the prediction', async () => {
  const { anneal } = project({ budgets: [10, 20, 30, 40] });
  const { out } = await anneal.json(...RUN);
  const next = await anneal.json('sweep', 'next', out, '--compute', 6 * 8000 * 160e6);
  const loss = expect.closeTo(2 + 30 / 8000 ** 0.3 + 90 / 160e6 ** 0.25, 4);
  expect(next).toMatchObject({ setting: '8-1-1', budget: 160, loss, interval: [loss, loss] });

  const { branches, predictions } = await anneal.json(...splitWords(next.command).slice(1));
  expect(branches).toMatchObject([{ budget: 160, val_loss: loss }]);
  expect(predictions).toMatchObject([
    { predicted_at: next.predicted_at, tag: branches[0].tag, measured: loss },
  ]);
  await anneal.json('sweep', 'delete', out, '--yes');
  expect(fs.existsSync(out)).toBe(false);
});
