/** A sweep's values and curves from the series of an external trainer. The jobs' files are written here, and none is run. */
import fs from 'node:fs';
import path from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { figureSvg } from '../../core/charts/svg.ts';
import { addAttempt, writeExit, writeName, writeSpec } from '../../core/jobs/store/folder.ts';
import { allocationOf, checkAllocation } from '../../core/sweep/allocation.ts';
import { commandGraph } from '../../core/sweep/command-graph.ts';
import { branchesByTrunk } from '../../core/sweep/design/design.ts';
import { readSweepFile } from '../../core/sweep/design/sweep-file.ts';
import { saveEnvironment } from '../../core/sweep/external/environment.ts';
import { recordLogFolder } from '../../core/sweep/external/log-folder.ts';
import { collectResult } from '../../core/sweep/external/result.ts';
import { resolveTask } from '../../core/sweep/external/task.ts';
import { planSweep } from '../../core/sweep/plan.ts';
import { sweepRegistry, writeSweep } from '../../core/sweep/record.ts';
import { sweepFileCommand, sweepFileText } from '../../core/sweep/reproduce.ts';
import { curveFigures } from '../../core/sweep/results/figures.ts';
import { loggedCurves } from '../../core/sweep/results/job-logs.ts';
import { sweepReport } from '../../core/sweep/results/report.ts';
import { commandTexts, trainerFrom } from '../../renderer/screens/new-sweep/command-texts.ts';
import { plant } from '../support/job-folders.js';
import { fixture, readJson, scratch, thrownBy } from '../support/scratch.js';

const TRAINER = {
  trunk: 'train {branches} {out}',
  decay: 'decay {checkpoint} {out}',
  checkpoint: '{out}/checkpoint-{branch}',
  loss: { series: 'val' },
};
const [LINES, LOG] = ['attempts/1/series.jsonl', 'attempts/1/log.txt'];

let project;
beforeEach(() => {
  process.env.ANNEAL_HOME = scratch();
  project = scratch();
});
const at = (...names) => path.join(project, ...names);

/** Rows are [step, val, train]. */
const entries = (rows) => rows.map(([step, val, train]) => ({ step, val, train }));
const lines = (...rows) =>
  entries(rows)
    .map((row) => `${JSON.stringify(row)}\n`)
    .join('');
const state = (...rows) => JSON.stringify({ global_step: rows.at(-1)[0], log_history: entries(rows) });
const table = (...rows) =>
  `step,val,train\n${rows.map(([step, val, train]) => `${[step, val, train]}\n`).join('')}`;

function request({ trainer, ...keys } = {}) {
  const content = { budgets: [20], settings: '8-1-1', ...keys, trainer: { ...TRAINER, ...trainer } };
  plant(project, { 'sweep.json': JSON.stringify(content) });
  return readSweepFile(at('sweep.json'));
}

/**
 * Does what a start does, and ends the jobs. `files` gives those of each job from its values, by their paths from its
 * folder or from `{out}`. The jobs in `open` have not ended.
 */
async function run(keys, files = {}, open = []) {
  const asked = request(keys);
  const { settings, trainer, trunks, branches, wanted, stages, existing } = planSweep(asked, null);
  const record = { id: 'a', name: 'a', createdAt: '', settings, trainer, trunks, branches, stages };
  const order = { folder: asked.out, record: { ...record, ...allocationOf(asked, existing) }, wanted };
  const graphs = branchesByTrunk(trunks, wanted).map((each) => commandGraph(order, trainer.command, ...each));
  fs.mkdirSync(asked.out, { recursive: true });
  writeSweep(asked.out, order.record);
  for (const { folder, kind, name, task, stage } of graphs.flatMap(({ jobs }) => jobs)) {
    fs.mkdirSync(folder, { recursive: true });
    writeName(folder, name);
    await addAttempt(folder, { node: 'node', environment: {}, script: 'worker.mjs' });
    writeSpec(folder, { id: name.replace('+', '-'), kind, createdAt: '', bundle: '0', task });
    const resolved = resolveTask(folder, task);
    recordLogFolder(folder, task, resolved);
    const { out } = resolved.values;
    if (stage === 'trunk')
      for (const point of task.points) plant(out, { [`checkpoint-${point}/model`]: 'x' });
    const own = typeof files[stage] === 'function' ? files[stage](resolved.values) : (files[stage] ?? {});
    for (const [file, content] of Object.entries(own))
      plant('/', { [path.resolve(folder, file.replace('{out}', out))]: content });
    if (open.includes(stage)) continue;
    if (stage !== 'trunk') collectResult(folder, task);
    writeExit(folder, 1, { state: 'done', exitCode: 0, problem: null });
  }
  return sweepReport((await sweepRegistry.register([asked.out]))[0]);
}

const branchOf = async (trainer, files) => (await run({ trainer }, files)).branches[0];
const noLoss = (note) => ({ valLoss: null, diverged: false, notes: [expect.stringMatching(note)] });

describe('the loss of a branch', () => {
  const OWN = [
    [19, 2.5],
    [20, 3],
    [20, undefined, 1],
  ];

  test.each([
    ['$ANNEAL_METRICS', { [LINES]: lines(...OWN) }],
    ['metrics.csv', { '{out}/lightning_logs/version_0/metrics.csv': table(...OWN) }],
    ['trainer_state.json', { '{out}/checkpoint-20/trainer_state.json': state(...OWN) }],
  ])('is the last value in %s, or the lowest once that is asked for', async (_, decay) => {
    expect(await branchOf({}, { decay })).toMatchObject({ valLoss: 3, notes: [] });
    expect(await branchOf({ loss: { series: 'val', take: 'lowest' } })).toMatchObject({
      valLoss: 2.5,
      notes: [],
    });
  });

  test('is the one that was logged last, where steps count from 0 in each epoch', async () => {
    const decay = { [LINES]: lines([0, 3], [4, 2.6], [0, 2], [2, 1.8]) };
    expect((await branchOf({}, { decay })).valLoss).toBe(1.8);
  });

  test('is in the event file of transformers what it is in its state', async () => {
    const recorded = fixture('logs/transformers');
    const { log_history: history } = readJson(recorded, 'checkpoint-6/trainer_state.json');
    const { valLoss } = await branchOf({ logs: recorded, loss: { series: 'train/loss' } });
    expect(valLoss).toBe(Math.fround(history.findLast(({ loss }) => loss).loss));
  });

  test('is the lowest or the highest of a pattern or a column too', async () => {
    const decay = {
      [LOG]: '$ decay loss=0\nstep 1 loss=4,\nstep 2 loss=2\nstep 3 loss=3\n',
      '{out}/a.csv': table([1, 7], [2, 9], [3, 8]),
    };
    const pattern = 'step (?<step>\\d+) loss=(\\S+)';
    const trainer = {
      loss: { pattern, take: 'lowest' },
      params: { csv: '{out}/a.csv', column: 'val', take: 'highest' },
      tokens: { pattern: 'step (?<step>\\d+)' },
    };
    expect(await branchOf(trainer, { decay })).toMatchObject({ valLoss: 2, params: 9, tokens: 3 });
  });

  test.each(['last', 'lowest'])('has diverged if it ends in NaN, with the %s', async (take) => {
    const decay = { [LINES]: '{"step": 19, "val": 2}\n{"step": 20, "val": NaN}\n' };
    expect(await branchOf({ loss: { series: 'val', take } }, { decay })).toMatchObject({
      valLoss: null,
      diverged: true,
      notes: [],
    });
  });

  test('names the series that exist if it is missing, and is read once the name is corrected', async () => {
    const decay = { [LINES]: lines([20, 3, 1]) };
    expect(await branchOf({ loss: { series: 'eval' } }, { decay })).toMatchObject(
      noLoss(/no series "eval". Its series are train, val\./),
    );
    expect(await branchOf({})).toMatchObject({ valLoss: 3, notes: [] });
  });

  test('is read again from another folder of logs', async () => {
    const decay = ({ tag }) => ({
      [LOG]: '',
      '{out}/metrics.csv': table([20, 3]),
      [at('runs', tag, 'metrics.csv')]: table([20, 4]),
    });
    expect((await branchOf({}, { decay })).valLoss).toBe(3);
    expect((await branchOf({ logs: 'runs/{tag}' })).valLoss).toBe(4);
    expect((await branchOf({ logs: 'gone/{tag}' })).notes).toEqual([
      expect.stringMatching(/logged none.*gone.*earlier value is kept/),
    ]);
  });

  test('and its other values, and a stage’s, are series as well', async () => {
    const trainer = {
      params: { series: 'train' },
      tokens: { series: 'train' },
      scores: { arc: { series: 'val', take: 'highest' } },
    };
    const keys = { trainer, stages: [{ name: 'chat', command: 'tune {checkpoint} {out}' }] };
    const decay = { '{out}/trainer_state.json': state([19, 0.5, 7], [20, 0.25, 8]) };
    const stage = { '{out}/trainer_state.json': state([19, 0.5, 7], [20, 0.25, 8], [21, 0.375]) };
    expect((await run(keys, { decay, stage })).branches[0]).toMatchObject({
      ...{ valLoss: 0.25, params: 8, tokens: 8, scores: { arc: { acc: 0.5 } }, notes: [] },
      stages: [{ valLoss: 0.375, scores: { arc: { acc: 0.375 } } }],
    });
  });
});

describe('what a branch inherits from its trunk', () => {
  const HISTORY = [
    [9, 1, 5],
    [18, 4, 5],
  ];
  const [LATER, LATEST] = [
    [...HISTORY, [27, 2, 5]],
    [...HISTORY, [27, 2, 5], [36, 3, 5]],
  ];
  const trunk = {
    '{out}/checkpoint-18/trainer_state.json': state(...HISTORY),
    '{out}/checkpoint-27/trainer_state.json': state(...LATER),
    '{out}/checkpoint-36/trainer_state.json': state(...LATEST),
    '{out}/metrics.csv': table(...LATEST),
  };
  const lowest = { loss: { series: 'val', take: 'lowest' } };

  test.each([
    [
      'a repeated history',
      (...own) => ({ '{out}/checkpoint-20/trainer_state.json': state(...HISTORY, ...own) }),
      20,
    ],
    ['a copied table that it appends to', (...own) => ({ '{out}/metrics.csv': table(...LATEST, ...own) }), 2],
    [
      'a copy in a folder of its own',
      (...own) => ({ '{out}/init/metrics.csv': table(...LATEST), '{out}/new/metrics.csv': table(...own) }),
      2,
    ],
    [
      'a copy of all the trunk’s files',
      (...own) => ({ ...trunk, '{out}/checkpoint-2/trainer_state.json': state(...own) }),
      2,
    ],
  ])('does not count: %s', async (_, files, step) => {
    expect(await branchOf(lowest, { trunk, decay: files([step, 3.5, 6]) })).toMatchObject({
      valLoss: 3.5,
      notes: [],
    });
    fs.rmSync(at('sweep.out'), { recursive: true });
    expect(await branchOf({}, { trunk, decay: files([step, undefined, 6]) })).toMatchObject(
      noLoss(/no "val" of its own/),
    );
  });

  test('gives it its parameters, and a later value of the trunk’s may be its own too', async () => {
    const decay = { '{out}/trainer_state.json': state(...LATER.slice(0, 2), [27, 2]) };
    expect(await branchOf({ params: { series: 'train' } }, { trunk, decay })).toMatchObject({
      valLoss: 2,
      params: 5,
    });
  });

  test('is known by the folder of its checkpoints, where the sweep is not told of the trunk’s logs', async () => {
    const files = {
      trunk: { [at('runs/h8_d1_n1/metrics.csv')]: table(...LATEST), [at('runs/h8_d1_n1/18.pt')]: 'x' },
      decay: { '{out}/metrics.csv': table(...HISTORY) },
    };
    expect(await branchOf({ checkpoint: 'runs/{run}/{branch}.pt' }, files)).toMatchObject(
      noLoss(/of its own/),
    );
  });
});

describe('the curves', () => {
  const curvesOf = async (keys, files, { open, series } = {}) => {
    const report = await run({ budgets: [20, 40], ...keys }, files, open);
    return loggedCurves(report, report.record.trainer.command, series);
  };
  const xs = ({ trunks: [{ stable, branches }] }) =>
    [stable, ...branches.map(({ curve }) => curve)].map(({ x }) => x);
  const rows = (steps, value) => steps.map((step) => [step, value + step]);
  const trunk = (rate) => ({
    [LINES]: lines(
      ...rows(
        [9, 18, 27, 36].map((at) => at * rate),
        0,
      ),
    ),
  });

  describe.each([
    ['steps', 1, 'Step'],
    ['epochs', 50, 'Step, as the trainer counts'],
  ])('of budgets in %s', (unit, rate, xLabel) => {
    const own = (from, decay) =>
      rows(
        [from + decay / 2, from + decay].map((at) => at * rate),
        0.5,
      );
    const history = (branch) =>
      rows(
        [9, 18, 27, 36].filter((at) => at <= branch).map((at) => at * rate),
        0,
      );
    test.each([
      ['count on', ({ branch, decay }) => ({ [LINES]: lines(...own(branch, decay)) }), false],
      ['count from 0', ({ decay }) => ({ [LINES]: lines(...own(0, decay)) }), true],
      [
        'repeat the history',
        ({ branch, decay }) => ({
          '{out}/trainer_state.json': state(...history(branch), ...own(branch, decay)),
        }),
        false,
      ],
    ])('leave the trunk at their branch points if they %s', async (_, decay, isMoved) => {
      for (const open of [['decay'], []]) {
        fs.rmSync(at('sweep.out'), { recursive: true, force: true });
        const curves = await curvesOf({ unit }, { trunk: trunk(rate), decay }, { open });
        const expected = [
          [9, 18, 27, 36],
          [18, 19, 20],
          [36, 38, 40],
        ];
        expect(xs(curves)).toEqual(expected.map((line) => line.map((at) => at * rate)));
        expect([curves.xLabel, curves.note !== null]).toEqual([xLabel, isMoved]);
      }
    });
  });

  test('are of the loss unless another series is chosen, and keep a spike', async () => {
    const long = Array.from({ length: 3600 }, (_, at) => [at + 1, 1, at === 1234 ? 99 : 2]);
    const files = { trunk: { '{out}/metrics.csv': table(...long) } };
    expect(await curvesOf({ unit: 'epochs' }, files)).toMatchObject({ names: ['train', 'val'], name: 'val' });
    const curves = await curvesOf({ unit: 'epochs' }, files, { series: 'train' });
    const { x, y } = curves.trunks[0].stable;
    expect([x.length <= 600, x[y.indexOf(99)]]).toEqual([true, 1235]);
    expect(figureSvg(curveFigures(curves))).toContain('Trunks and branches: train');
  });

  test('of a trunk that was trained beforehand come from its folder of logs', async () => {
    plant(project, { 'pre/18': 'x', 'pre/36': 'x', 'pre/metrics.csv': table(...rows([180, 360, 1000], 0)) });
    const trainer = { trunk: undefined, checkpoint: 'pre/{branch}', trunk_logs: 'pre' };
    const decay = ({ decay }) => ({ [LINES]: lines(...rows([1, 10 * decay], 0.5)) });
    expect(xs(await curvesOf({ unit: 'epochs', trainer }, { decay }))).toEqual([
      [180, 360, 1000],
      [180, 181, 200],
      [360, 361, 400],
    ]);
  });

  test('go on through the trunk’s later jobs', async () => {
    const keys = { trainer: { trunk_resume: '--from {checkpoint}' } };
    await run(keys, { trunk: { [LINES]: lines(...rows([9, 18], 0)) } });
    expect(xs(await curvesOf(keys, { trunk: { [LINES]: lines(...rows([9, 18], 0.5)) } }))).toEqual([
      [9, 18, 27, 36],
    ]);
  });

  test.each([
    [
      '(?<step>\\d+): loss=(\\S+)',
      'Step',
      [
        [10, 36],
        [19, 20],
        [36, 38, 40],
      ],
    ],
    [
      'loss=(\\S+)',
      'Steps, estimated',
      [
        [18, 36],
        [18, 19, 20],
        [36, 38, 40],
      ],
    ],
    [
      '{step}: loss={loss}',
      'Step',
      [
        [10, 36],
        [19, 20],
        [36, 38, 40],
      ],
    ],
  ])('come from the pattern %s', async (pattern, xLabel, expected) => {
    const log = (...steps) => ({
      [LOG]: `$ train 0: loss=0\n${steps.map((step) => `${step}: loss=${1 / step}\n`).join('')}`,
    });
    const files = { trunk: log(10, 36), decay: ({ decay }) => log(decay / 2, decay) };
    const curves = await curvesOf({ trainer: { loss: { pattern } } }, files);
    expect([curves.xLabel, xs(curves)]).toEqual([xLabel, expected]);
  });
});

describe('a sweep file', () => {
  test('comes back from its sweep, and from the form, with its series, its logs and its GPUs', async () => {
    const trainer = { loss: { series: 'a/b', take: 'lowest' }, logs: 'runs/{tag}', trunk_logs: 'runs/{run}' };
    const asked = request({ trainer, gpus: 2, nodes: '3' });
    plant(project, { 'again.json': sweepFileText((await run({ trainer, gpus: 2, nodes: 3 })).request) });
    expect(readSweepFile(at('again.json'))).toMatchObject({ trainer: asked.trainer, gpus: 2, nodes: 3 });
    expect(sweepFileCommand(asked)).toBe('anneal sweep run --file sweep.json --gpus 2 --nodes 3');
    expect(trainerFrom(commandTexts(asked.trainer))).toEqual(asked.trainer);
  });

  test.each([
    [{ trainer: { loss: { series: 'a', take: 'mean' } } }, /"trainer.loss.*lowest/],
    [{ trainer: { logs: 'runs/{run}' }, budgets: [20, 40] }, /"logs" is the same for two jobs/],
    [{ trainer: { logs: 'runs/{run}', trunk_logs: 'runs/{run}' } }, /"logs" is the same for two jobs/],
    [{ trainer: { logs: 'runs/{tag}/*' } }, /has a \*/],
    [{ trainer: { trunk_logs: '{tag}' } }, /"trunk_logs": \{tag\} has no value/],
    [{ gpus: 1.5 }, /"gpus" must be a whole number above 0/],
    [{ gpus: 0 }, /"gpus" must be a whole number above 0/],
  ])('is refused with %j', (keys, message) => {
    expect(thrownBy(() => planSweep(request(keys), null)).message).toMatch(message);
  });
});

describe('the GPUs of each job', () => {
  const ON_SERVER = { launchOptions: { gpu: null } };
  const check = (keys, candidates, changes) => {
    const asked = request(keys);
    return checkAllocation(asked, { ...planSweep(asked, null), ...changes }, candidates);
  };

  test('are noted on this machine, and refused where no server could give them', () => {
    expect(check({ gpus: 2 }, ON_SERVER)).toEqual([]);
    expect(check({ gpus: 2 }, null)).toEqual([expect.stringContaining('applies on a server')]);
    const refused = (...given) => thrownBy(() => check(...given)).message;
    expect(refused({ gpus: 2 }, ON_SERVER, { trainer: { own: {} } })).toContain('a trainer of your own');
    expect(refused({ gpus: 65 }, ON_SERVER)).toContain('from 1 to 64');
    expect(refused({ gpus: 2 }, ON_SERVER, { existing: { remote: { needs: null } } })).toContain(
      'take no GPU',
    );
    expect(refused({ gpus: 2 }, { launchOptions: { gpu: 0 } })).toContain('names one GPU');
    expect(refused({ nodes: 2, trainer: { decay: 'torchrun a.py {checkpoint}' } }, ON_SERVER)).toContain(
      'only the first of 2',
    );
    expect(check({ nodes: 2, trainer: { decay: 'srun torchrun a.py {checkpoint}' } }, ON_SERVER)).toEqual([]);
  });

  test('stay as the sweep has them until a request changes them, and retrain nothing', async () => {
    await run({ gpus: 2 }, { decay: { [LINES]: lines([20, 3]) } });
    const other = { decay: { [LINES]: lines([20, 9]) } };
    const outcome = ({ record, branches }) => [record.gpus, branches[0].valLoss];
    expect(outcome(await run({}, other))).toEqual([2, 3]);
    expect(outcome(await run({ gpus: 1 }, other))).toEqual([undefined, 3]);
  });
});

test('a sweep that is started from within a job does not store that job’s $ANNEAL_METRICS', () => {
  process.env.ANNEAL_METRICS = at('series.jsonl');
  saveEnvironment(at('stored/environment.json'));
  delete process.env.ANNEAL_METRICS;
  const { variables } = readJson(project, 'stored/environment.json');
  expect([variables.ANNEAL_HOME, variables.ANNEAL_METRICS]).toEqual([process.env.ANNEAL_HOME, undefined]);
});
