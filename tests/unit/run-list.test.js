/** The Runs screen's columns, filter, groups and export, on plain data. */
import fc from 'fast-check';
import Papa from 'papaparse';
import { describe, expect, test } from 'vitest';
import { shellArguments } from '../../core/launch/spec/typed-line.ts';
import { joinWords } from '../../core/sweep/external/shell-words.ts';
import { withDefaults } from '../../core/train/settings/settings.ts';
import { argumentSettings } from '../../renderer/screens/runs/argument-settings.ts';
import { searchSections, seriesSections, settingSections } from '../../renderer/screens/runs/choices.ts';
import {
  columnOf,
  fitColumns,
  sortedBy,
  summarize,
  withColumn,
} from '../../renderer/screens/runs/columns.ts';
import { runFilter } from '../../renderer/screens/runs/filter.ts';
import { describeRuns, grouperFor, groupRuns, sortGroups } from '../../renderer/screens/runs/groups.ts';
import { differingSettings, listedRun, runLabels } from '../../renderer/screens/runs/listed-run.ts';
import { chartedOn, defaultSeries } from '../../renderer/screens/runs/overlay.ts';
import { runsCsv } from '../../renderer/screens/runs/runs-csv.ts';

const row = (name, fields) => ({
  ...{ id: `id-${name}`, name, kind: 'command', state: 'done', task: null, remote: null, progress: null },
  annotations: { tags: [], note: '' },
  ...fields,
});
function logged(name, settings, loss, fields = {}) {
  const finals = new Map(loss === undefined ? [] : [['eval/loss', { last: loss, min: loss - 1, max: 9 }]]);
  return listedRun(row(name, fields), { settings: new Map(Object.entries(settings)), finals, lastStep: 70 });
}
function own(name, settings = {}) {
  const task = { data: ['/a/text.txt'], engine: { name: 'native' }, settings: withDefaults(settings) };
  return listedRun(row(name, { kind: 'train', task, progress: { step: 5, bestVal: 3 } }));
}
const namesOf = (runs) => runs.map(({ name }) => name);

describe("a command's settings", () => {
  test.each([
    ['python train.py --lr 3e-4 --batch-size=8 --compile', { lr: 0.0003, batch_size: 8, compile: true }],
    ['python -u t.py --shift -1 --betas 0.9 0.95 --amp False', { shift: -1, betas: '0.9 0.95', amp: false }],
    ['torchrun --standalone train.py --config small.py', { standalone: true, config: 'small.py' }],
    ['python -m train --config small.py', { config: 'small.py' }],
    ['python t.py --multirun model.depth=4 +note="a b"', { multirun: true, 'model.depth': 4, note: 'a b' }],
    ['cd x && SEED=2 python t.py --lr 1 --fast 2>&1 | tee log', { SEED: 2, lr: 1, fast: true }],
    [
      't --id 12345678901234567890 --code 007 --sep "a;b" --lr 1 --lr 2',
      { id: '12345678901234567890', code: '007', sep: 'a;b', lr: 2 },
    ],
    ["t --name 'never closed", {}],
  ])('are read from %s', (line, settings) => {
    expect(Object.fromEntries(argumentSettings(shellArguments(line)))).toEqual(settings);
  });

  test('are the same whether or not a shell splits the line', () => {
    const word = fc.oneof(
      fc.string({ minLength: 1 }),
      fc.constantFrom('--lr', '--a-b=c d', 'x=1', '-1', '--__proto__'),
    );
    const holds = (words) => {
      const argv = ['train', ...words];
      expect(argumentSettings(shellArguments(joinWords(argv)))).toEqual(argumentSettings(argv));
    };
    fc.assert(fc.property(fc.array(word), holds), { seed: 1 });
  });

  test("meet a sweep's values, the trainer's settings and logged ones under one name", () => {
    const runs = [
      own('own', { batchSize: 1 }),
      listedRun(row('launched', { argv: ['t', '--batch-size', '2'] })),
      listedRun(row('swept', { variables: new Map([['batch_size', '3']]) })),
      logged('logs', { batch_size: 4 }, 1, { argv: ['t', '--batch-size', 'auto'] }),
    ];
    const column = columnOf('setting:batch_size', runs);
    expect([column.title, runs.map(column.of)]).toEqual(['batch_size', [1, 2, 3, 4]]);
    expect(columnOf('setting:batch_size', runs.slice(0, 1)).title).toBe('Batch size');
    expect(differingSettings(runs)).toEqual(['batch_size']);
  });
});

describe('columns', () => {
  test('show the step, the best loss and final values of any kind of job', () => {
    const runs = [own('a'), logged('b', {}, 2.5)];
    const values = (key) => runs.map(columnOf(key, runs).of);
    expect(['Step', 'Best loss', 'last:eval/loss', 'max:eval/loss'].map(values)).toEqual([
      [5, 70],
      [3, 1.5],
      [undefined, 2.5],
      [undefined, 9],
    ]);
    expect(['constructor', 'toString:x', ''].map((key) => columnOf(key, runs))).toEqual([null, null, null]);
  });

  test('sort what is missing or NaN last, in either direction', () => {
    const values = [undefined, 'b10', NaN, 2, 'b9', -Infinity, 10];
    expect(sortedBy(values, (value) => value, false)).toEqual([
      -Infinity,
      2,
      10,
      'b9',
      'b10',
      NaN,
      undefined,
    ]);
    expect(sortedBy(values, (value) => value, true)).toEqual([10, 2, -Infinity, 'b10', 'b9', NaN, undefined]);
  });

  test('are added near the name, and fill the width unless they need more', () => {
    const keys = ['setting:a', 'min:b', 'min:b'].reduce(withColumn, ['State', 'Text']);
    expect(keys).toEqual(['State', 'setting:a', 'min:b', 'Text']);
    const columns = ['Name', 'State', 'Text'].map((key) => columnOf(key, []));
    const widths = (room) => fitColumns(columns, room).map(({ width }) => width);
    expect([widths(926), widths(400), widths(100)]).toEqual([
      [580, 116, 230],
      [284, 116],
      [180, 116],
    ]);
  });

  test('are offered with the settings that differ first, and can be searched', () => {
    const runs = [1, 2].map((n) => logged('a', { seed: n, lr: n / 10, 'model.depth': 4, steps: 9 }));
    const { differing, others } = settingSections(runs);
    const all = [differing, ...seriesSections(['val/loss', 'train/loss']), ...others];
    const found = (query, most) => {
      const { sections, more } = searchSections(all, query, most);
      return [...sections.map(({ title, choices }) => `${title}: ${namesOf(choices).join()}`), more];
    };
    expect(found('', 3)).toEqual(['Settings that differ: lr,seed', 'Metrics: train: train/loss', 3]);
    expect(found('DEP', 3)).toEqual(['Settings: model: model.depth', 0]);
  });

  test('are exported after the usual ones, with text as text', () => {
    const run = logged('a', { lr: 0.5, name: '=x', depth: 4 }, 2, {
      annotations: { tags: ['t', 'u'], note: '+1' },
    });
    const columns = ['Name', 'setting:lr', 'setting:name', 'setting:depth', 'min:eval/loss'].map((key) =>
      columnOf(key, [run]),
    );
    const { data, meta } = Papa.parse(runsCsv([run, own('b', { lr: 0.25 })], columns), { header: true });
    expect(meta.fields.slice(-6)).toEqual([
      'folder',
      'tags',
      'note',
      'setting.name',
      'depth',
      'eval/loss (lowest)',
    ]);
    expect(data.slice(0, 2)).toMatchObject([
      {
        name: 'a',
        lr: '0.5',
        'setting.name': "'=x",
        tags: 't, u',
        note: "'+1",
        best_val: '1',
        'eval/loss (lowest)': '1',
      },
      { name: 'b', lr: '0.25', depth: '', step: '5' },
    ]);
  });
});

describe('the filter', () => {
  const runs = [
    logged('small', { lr: Math.fround(0.001), seed: 1, opt: 'Muon' }, 3, {
      annotations: { tags: ['base line'], note: '' },
    }),
    logged('seed=10', { lr: 0.0030000000000000005, seed: 10 }, 2, {
      annotations: { tags: [], note: 'Diverged (a.*b)' },
    }),
    logged('lr=0.003', {}, NaN, { state: 'failed' }),
  ];
  test.each([
    [{ search: 'BASE sm' }, ['small']],
    [{ search: '(a.*b)' }, ['seed=10']],
    [{ search: '-diverged' }, ['small', 'lr=0.003']],
    [{ search: 'lr = 1e-3' }, ['small']],
    [{ search: 'lr=0.003' }, ['seed=10', 'lr=0.003']],
    [{ search: 'lr<=0.001 opt=muon' }, ['small']],
    [{ search: 'seed=1' }, ['small']],
    [{ search: 'seed!=1' }, ['seed=10']],
    [{ search: 'eval/loss<2.5' }, ['seed=10']],
    [{ search: 'lr>x' }, []],
    [{ tag: 'base' }, []],
    [{ tag: 'base line' }, ['small']],
    [{ state: 'failed' }, ['lr=0.003']],
  ])('%j', (view, names) => {
    const filter = runFilter({ search: '', state: '', tag: '', ...view }, [columnOf('last:eval/loss', runs)]);
    expect(namesOf(runs.filter(filter))).toEqual(names);
  });
});

describe('groups', () => {
  const grouped = (runs, view) =>
    groupRuns(runs, grouperFor({ groupBy: [], overSeeds: false, ...view }, runs));
  const counts = (groups) => groups.map(({ label, runs }) => [label, runs.length]);
  const runs = [0.1, 0.2].flatMap((lr) =>
    [1, 2, 3].map((seed) =>
      logged('a', { lr, 'data.seed': seed, output_dir: `${lr}/${seed}`, depth: 4 }, seed + 1 / lr),
    ),
  );

  test('are by the chosen settings, and sort by their means', () => {
    expect(grouperFor({ groupBy: [], overSeeds: false }, runs)).toBeNull();
    const groups = grouped([...runs, own('b')], { groupBy: ['setting:depth', 'setting:lr'] });
    const column = columnOf('last:eval/loss', runs);
    expect(counts(sortGroups(groups, column, false))).toEqual([
      ['depth 4, lr 0.2', 3],
      ['depth 4, lr 0.1', 3],
      ['depth –, lr 0.0003', 1],
    ]);
    expect(summarize(column, groups[0].runs)).toEqual({ value: 12, spread: 1, count: 3 });
  });

  test('over seeds go by all that differs but the seed and where a run writes', () => {
    const more = [
      logged('a', { lr: 0.1, depth: 4, compile: true }),
      own('b', { seed: 1 }),
      own('c', { seed: 2 }),
    ];
    expect(counts(grouped([...runs, ...more], { overSeeds: true }))).toEqual([
      ['lr 0.1', 3],
      ['lr 0.2', 3],
      ['lr 0.1, compile true', 1],
      ['lr 0.0003', 2],
    ]);
  });

  test('over seeds go by name for logs without hyperparameters', () => {
    const paths = ['a/0', 'a/seed1', 'x/lr0.1-s0', 'x/lr0.1_seed=12', 'x/layers2', 'x/layers4', 'x/s1k'];
    const bare = paths.map((path) => logged('x', { 'import.path': path }));
    expect(counts(grouped(bare, { overSeeds: true }))).toEqual([
      ['a', 2],
      ['x/lr0.1', 2],
      ['x/layers2', 1],
      ['x/layers4', 1],
      ['x/s1k', 1],
    ]);
  });

  test('say if some of their runs have not finished', () => {
    const of = (...states) => describeRuns(states.map((state) => ({ state })));
    expect([of('done'), of('running', 'failed', 'done')]).toEqual(['1 run', '3 runs, 1 failed']);
  });

  test('have no mean if a run diverged, and count the runs that have a value', () => {
    const column = columnOf('last:eval/loss', []);
    const of = (...losses) =>
      summarize(
        column,
        losses.map((loss) => logged('a', {}, loss)),
      );
    expect([of(1, NaN), of(1, undefined), of(undefined)]).toEqual([
      { value: NaN, count: 2 },
      { value: 1, count: 1 },
      { count: 0 },
    ]);
  });
});

test('the first chart is of the loss that most runs have', () => {
  const of = (...runs) =>
    defaultSeries(
      runs.map((names) => new Set(names)),
      runs.flat(),
    );
  expect([
    of(['loss', 'val_loss']),
    of(['loss', 'val_loss'], ['loss']),
    of(['loss', 'eval/loss'], ['loss', 'val_loss']),
    of(['gpu/0/x', 'acc']),
    of([]),
  ]).toEqual(['val_loss', 'loss', 'val_loss', 'acc', undefined]);
});

test("a run is charted by its own trainer's name for a loss, and by no other series", () => {
  const runs = [['val_loss', 'eval/loss'], ['eval/loss'], ['loss', 'acc'], undefined];
  const subjects = runs.map((run) => ({ runs: [run] }));
  const on = (name) => chartedOn(name, subjects, (run, series) => run?.includes(series));
  expect(on('val_loss')).toMatchObject({
    charted: [{ series: 'val_loss' }, { series: 'eval/loss' }],
    lacking: [runs[2]],
  });
  expect(on('acc')).toMatchObject({ charted: [{ series: 'acc' }], lacking: runs.slice(0, 2) });
});

test('namesakes get different labels', () => {
  const runs = [row('a'), row('s0', { id: '1', place: 'x/s0' }), row('s0', { id: 'id-1234' })];
  expect([...runLabels(runs).values()]).toEqual(['a', 'x/s0', 's0 1234']);
});
