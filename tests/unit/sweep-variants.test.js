import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { sectionsOf } from '../../core/data/sections.ts';
import { selectText, selectTextLike } from '../../core/data/selection.ts';
import { designSweep } from '../../core/sweep/design/design.ts';
import { parseValues, sharesTrunk, typedValue, VARIABLE_KEYS } from '../../core/sweep/design/keys.ts';
import { runSettings, stageSettings } from '../../core/sweep/design/runs.ts';
import { readSweepFile } from '../../core/sweep/design/sweep-file.ts';
import { planTree } from '../../core/sweep/design/tree.ts';
import { stageValues } from '../../core/sweep/placeholders.ts';
import { planExternal } from '../../core/sweep/plan-external.ts';
import { withGridLists, withoutProposed } from '../../core/sweep/proposed-runs.ts';
import { needsFile, requestOf, sweepCommand, sweepFileText } from '../../core/sweep/reproduce.ts';
import { withVariantPaths } from '../../core/sweep/request-paths.ts';
import { repeatBlocks } from '../../core/sweep/results/settings-blocks.ts';
import { learningRateAt, makeSchedule } from '../../core/train/settings/schedule.ts';
import { scratch, scratchFile, thrownBy } from '../support/scratch.js';

const design = (request, existing = null) =>
  designSweep({ data: [], settings: {}, budgets: existing ? undefined : [2000], ...request }, existing);
const tagsOf = ({ wanted }) => wanted.map(({ tag }) => tag);
const change = (name, settings = {}, more = {}) => ({ name, settings, ...more });
const fromFile = (keys) =>
  readSweepFile(scratchFile('sweep.json', JSON.stringify({ budgets: 2000, ...keys })));

describe('varied keys', () => {
  test('fork the trunk only if the trunk feels them, and the tree has the cost', () => {
    const made = design({ vary: { 'weight-decay': ['0', '0.1'], decay_ratio: [0.1, 0.2] } });
    expect(tagsOf(made)).toEqual([
      'h128_d4_n4_st1800_d200_weight-decay0_decay-ratio0.1',
      'h128_d4_n4_st1600_d400_weight-decay0_decay-ratio0.2',
      'h128_d4_n4_st1800_d200_weight-decay0.1_decay-ratio0.1',
      'h128_d4_n4_st1600_d400_weight-decay0.1_decay-ratio0.2',
    ]);
    expect(planTree(made)).toMatchObject({
      trunks: { length: 2 },
      cost: 2 * (1800 + 600),
      costSeparate: 8000,
    });
  });

  test('that share a trunk leave every rate before the branch point alone', () => {
    const values = { min_lr: 1e-5, decay_type: 'linear', decay_ratio: 0.5, min_decay: 900 };
    expect(VARIABLE_KEYS.filter((key) => sharesTrunk(key))).toEqual(
      expect.arrayContaining(Object.keys(values)),
    );
    const { settings, trunks, wanted } = design({
      vary: Object.fromEntries(Object.entries(values).map(([key, value]) => [key, [value]])),
    });
    const varied = makeSchedule(runSettings(settings, trunks[0], wanted[0]), 0, 1);
    const plain = makeSchedule({ ...settings, steps: 2000 }, 0, 1);
    const rates = (schedule) => Array.from({ length: 1000 }, (_, step) => learningRateAt(schedule, step));
    expect([varied.decayStart, varied.floor, rates(varied)]).toEqual([1000, 1e-5, rates(plain)]);
  });

  test('of the size, the rate and the seed are the lists of old', () => {
    const { trunks, vary } = design({ sizes: ['32-2-2'], vary: { lr: ['1e-3', '2e-3'], n_layer: [1, 3] } });
    expect(trunks.map(({ name }) => name)).toEqual([
      'h32_d1_n2_lr1e-3',
      'h32_d3_n2_lr1e-3',
      'h32_d1_n2_lr2e-3',
      'h32_d3_n2_lr2e-3',
    ]);
    expect(vary).toEqual({ lr: [1e-3, 2e-3], n_layer: [1, 3] });
  });

  test('can be added to a sweep, whose own value is then the control', () => {
    const first = design({ seeds: [1, 2] });
    const grown = design({ vary: { beta2: [0.99, 0.95] } }, first);
    expect(grown.vary).toEqual({ beta2: [0.95, 0.99] });
    expect(grown.branches.slice(0, 2).map(({ tag }) => tag)).toEqual(tagsOf(first));
    expect([grown.branches.length, grown.wanted.length]).toEqual([4, 4]);
    expect(design({ settings: { beta2: 0.99 } }, grown).wanted).toHaveLength(2);
    expect(design({ budgets: [4000] }, grown).wanted).toHaveLength(4);
  });

  test('give a preset its own rate and decay, under the flags that are given', () => {
    const first = design({ vary: { preset: ['defaults', 'modern'] }, settings: { dropout: 0.2 } });
    const runs = ({ settings, trunks, wanted }) =>
      wanted.map((branch) =>
        runSettings(
          settings,
          trunks.find(({ name }) => name === branch.trunk),
          branch,
        ),
      );
    const expected = [
      { arch: 'gpt2', lr: 3e-4, decayRatio: 0.1, dropout: 0.2 },
      { arch: 'qwen3', lr: 7e-3, decayRatio: 0.7, dropout: 0.2, schedule: 'wsd' },
    ];
    expect(runs(first)).toMatchObject(expected);
    expect(runs(design({ sizes: ['64-2-2'] }, first))).toMatchObject(expected);
  });

  test.each([
    [
      'mix',
      '7:3, 1:0',
      false,
      [
        [7, 3],
        [1, 0],
      ],
    ],
    ['batch_size', '8 16;1k', false, [8, 16, 1000]],
    ['data', 'my text.txt, b', false, ['my text.txt', 'b']],
    ['python', '3.10,1e-4,007,0.5', true, ['3.10', 1e-4, '007', 0.5]],
  ])('read %s=%s', (key, text, external, values) => expect(parseValues(key, text, external)).toEqual(values));
});

test.each([
  [{ vary: { wieght_decay: [1] } }, /"wieght_decay" in .* is not a setting/],
  [{ vary: { constructor: [1] } }, /"constructor" in .* is not a setting/],
  [{ vary: { dropout: [0, 1.5] } }, /dropout cannot be 1.5/],
  [{ vary: { optimizer: ['sgd'] } }, /optimizer cannot be "sgd"/],
  [{ vary: { warmup: ['1', '000'] } }, /warmup cannot be "000"/],
  [{ vary: { dropout: [] } }, /dropout has no values/],
  [{ vary: { tokenizer: ['char', 'bpe'] } }, /tokenizer.*different tokenizers/],
  [{ vary: { preset: ['quick', 'modern'] } }, /recipe "quick".*different tokenizers/],
  [{ vary: { arch: ['gpt2', 'llama'] }, sizes: ['6-1-2'] }, /variant arch llama: .*even/],
  [{ vary: { min_lr: [0, 1] } }, /variant min_lr 1: .*above the peak/],
  [{ vary: { lr: [1e-3] }, rates: [2e-3] }, /has lr, and so has/],
  [
    { vary: { warmup: [1, 2, 3, 4, 5, 6], keep: [1, 2, 3, 4, 5, 6] }, seeds: [...Array(15).keys()] },
    /540 branches.*6 values of warmup × 15 seeds/,
  ],
  [{ decays: [change('a', { batchSize: 2 })] }, /decay "a".*cannot set batch_size/],
  [{ decays: [change('a', { tokenizer: 'bpe' })] }, /decay "a".*different tokenizers/],
  [{ decays: [change('a'), change('a')] }, /Two decays are called "a"/],
  [
    { decays: [change('a', { decayType: 'linear' })], vary: { decay_type: ['sqrt'] } },
    /has decay_type, and so has the decay "a"/,
  ],
  [{ decays: [change('a', { decayRatio: 0.5 })], branchFrom: 'x' }, /no length of its own/],
  [{ stages: [change('s', { nLayer: 2 }, { steps: 5 })] }, /stage "s".*cannot set n_layer/],
  [{ stages: [change('s', {}, { steps: 0 })] }, /stage "s".*out of range/],
  [{ stages: [change('s', {}, { steps: 5, command: ['x'] })] }, /for a trainer of your own/],
])('%j is refused by name', (request, message) => {
  expect(thrownBy(() => design(request))).toMatchObject({
    refused: true,
    message: expect.stringMatching(message),
  });
});

test('the plain branches of a sweep become its control when it gains decays', () => {
  const grown = design({ decays: [change('control'), change('b', { minLr: 0 })] }, design({}));
  expect(grown.branches.map(({ variant }) => variant)).toEqual(['control', 'b']);
});

test('a decay keeps its settings, and a stage the decay that it first inherited', () => {
  const first = design({ decays: [change('a')], stages: [change('s', {}, { steps: 50 })] });
  expect(thrownBy(() => design({ decays: [change('a', { minLr: 0 })] }, first)).code).toBe('sweep-mismatch');
  const { settings, trunks, stages } = design({ budgets: [2000], settings: { decayType: 'linear' } }, first);
  // The sweep's warmup of 100 steps does not fit.
  expect(stageSettings(settings, trunks[0], stages[0])).toMatchObject({
    decayType: 'sqrt',
    warmup: 4,
    newSchedule: true,
  });
});

const some = (...values) => fc.uniqueArray(fc.constantFrom(...values), { minLength: 1, maxLength: 2 });
const names = fc.uniqueArray(fc.constantFrom('a', 'A', 'ä', '../x', 'a b', 'to', '数'), {
  minLength: 1,
  maxLength: 3,
});
const requests = fc.record(
  {
    budgets: some(2000, 4000),
    seeds: some(1, 2),
    vary: fc.record(
      { dropout: some(0, 0.1, 0.2), decay_type: some('sqrt', 'linear'), lr: some(1e-3, 3e-4) },
      { requiredKeys: [] },
    ),
    decays: names.map((all) => all.map((name) => change(name, { minLr: name.length * 1e-6 }))),
    recipes: some('x', 'y').map((all) =>
      all.map((name) => change(name, name === 'x' ? { lr: 0.01, optimizer: 'muon' } : {})),
    ),
    stages: fc.constant([change('tune', { lr: 1e-4 }, { steps: 500, data: ['/chat'] })]),
  },
  { requiredKeys: ['budgets'] },
);

test('any requests in turn give safe and distinct names, rename nothing, and add nothing when repeated', () => {
  fc.assert(
    fc.property(fc.array(requests, { minLength: 1, maxLength: 2 }), (all) => {
      all.reduce((before, request) => {
        const after = design(request, before);
        const tags = after.branches.map(({ tag }) => tag);
        expect(tags.slice(0, before?.branches.length ?? 0)).toEqual(
          before?.branches.map(({ tag }) => tag) ?? [],
        );
        expect(new Set(tags.map((tag) => tag.toLowerCase())).size).toBe(tags.length);
        expect(tags.filter((tag) => !/^h[\w.-]+$/.test(tag))).toEqual([]);
        expect(design(request, after).branches).toEqual(after.branches);
        return after;
      }, null);
    }),
    { numRuns: 40 },
  );
});

test('the sweep file that a sweep is written to makes the same runs', () => {
  const runs = ({ settings, trunks, wanted, stages = [] }) =>
    wanted.map((branch) => {
      const trunk = trunks.find(({ name }) => name === branch.trunk);
      const later = stages.map((stage) => [stage.data, stageSettings(settings, trunk, stage)]);
      return [branch.variant, runSettings(settings, trunk, branch), later];
    });
  fc.assert(
    fc.property(requests, (request) => {
      const made = design(request);
      const text = sweepFileText(requestOf({ ...made, trainer: { own: { data: ['/text'] } } }));
      const again = designSweep(readSweepFile(scratchFile('sweep.json', text)), null);
      expect(new Set(runs(again))).toEqual(new Set(runs(made)));
    }),
    { numRuns: 25 },
  );
});

test('a proposed run is not crossed with what is added later', () => {
  const grid = design({ sizes: ['8-1-1', '16-1-1'], rates: [1e-3] });
  const run = { setting: '32-1-1', lr: 2e-3, seed: 1337, budget: 9000 };
  const grown = design({ sizes: [run.setting], rates: [run.lr], budgets: [run.budget] }, grid);
  const record = { ...grown, trainer: { own: { data: [] } } };
  const wanted = (request) =>
    design(withGridLists({ settings: {}, ...request }, record, [{ run }]), record).wanted;
  expect(
    [{}, { budgets: [3000] }, { vary: { lr: [5e-3] } }, { vary: { beta2: [0.9] } }].map(
      (each) => wanted(each).length,
    ),
  ).toEqual([3, 2, 2, 2]);
  expect(requestOf(withoutProposed(record, [{ run }]))).toMatchObject({ budgets: [2000], rates: [1e-3] });
});

test('a command has what flags can say', () => {
  const request = {
    data: ['a', 'b'],
    budgets: [20],
    settings: {},
    vary: {
      mix: [
        [7, 3],
        [1, 0],
      ],
      lr: [1e-3],
    },
    tasks: ['t'],
  };
  expect(sweepCommand(request)).toBe(
    'anneal sweep run --budgets 20 --vary mix=7:3,1:0 --vary lr=1e-3 --tasks t --data a b',
  );
  expect([needsFile(request), needsFile({ ...request, vary: { data: ['a,b'] } })]).toEqual([false, true]);
});

test('a varied value is written as a flag only if the flag reads back as that value', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b/', ' ', ',', ';', '\t', '=') });
  fc.assert(
    fc.property(fc.constantFrom('data', 'init_from', 'level'), text, (key, value) => {
      const readsBack = parseValues(key, value, key === 'level').join('|') === value && value !== '';
      expect(typedValue(key, value)).toBe(readsBack ? value : null);
    }),
  );
  fc.assert(
    fc.property(fc.double({ min: 1e-9, max: 1e9, noNaN: true }), (rate) => {
      expect(parseValues('lr', typedValue('lr', rate))).toEqual([rate]);
    }),
  );
  expect([typedValue('data', ['a']), typedValue('data', ['a', 'b'])]).toEqual(['a', null]);
});

test('the command that repeats a sweep names its servers, with a file and without', () => {
  const commandOf = (request, terms) => {
    const made = design({ sizes: ['8-1-1', '16-1-2'], ...request });
    const trunks = made.trunks.map((trunk, at) => ({ ...trunk, server: 'ab'[at] }));
    const remote = { servers: [...'ab'].map((name) => ({ name, data_ready: true })), terms };
    const record = { ...made, trunks, remote, trainer: { own: { data: ['text'] } } };
    return repeatBlocks({ request: requestOf(record) }).at(-1).code;
  };
  expect(commandOf({}, { upload: true })).toMatch(/--data text .*--on 8-1-1=a,16-1-2=b --upload$/);
  expect(commandOf({ decays: [change('rich')] }, { upload: false })).toBe(
    'anneal sweep run --file sweep.json --remote-data text --on 8-1-1=a,16-1-2=b',
  );
});

describe('a sweep file', () => {
  test('leaves the paths of its texts as typed when they are on a server, but not those of its tasks', () => {
    const keys = {
      ...{ budgets: 20, data: 'a', val_data: 'b', tasks: 't', vary: { data: ['a', '~/c'] } },
      ...{
        decays: [{ name: 'rich', data: 'd' }],
        stages: [{ name: 'tune', steps: 2, data: 'e', val_data: 'f' }],
      },
    };
    const file = scratchFile('sweep.json', JSON.stringify(keys));
    const request = { ...readSweepFile(file, undefined, true), where: { remoteData: ['a'] } };
    expect(withVariantPaths(request, null)).toMatchObject({
      ...{ data: ['a'], valData: ['b'], vary: keys.vary, tasks: [file.replace('sweep.json', 't')] },
      ...{ decays: [{ data: ['d'] }], stages: [{ data: ['e'], valData: ['f'] }] },
    });
  });

  test('has its variants read as its other keys are', () => {
    const { vary, decays, recipes, out } = fromFile({
      dropout: 0.3,
      vary: { weight_decay: '0, 0.1', data: ['a', ['a', 'b']] },
      decays: [{ name: 'rich', data: 'c', mix: '70%, 30%', min_decay: '1k' }],
      recipes: [{ name: 'new', preset: 'modern', lr: 0.01 }],
    });
    const beside = (name) => out.replace('sweep.out', name);
    expect(vary).toEqual({ weight_decay: ['0', '0.1'], data: [beside('a'), ['a', 'b'].map(beside)] });
    expect(decays).toEqual([
      { name: 'rich', data: [beside('c')], mix: [0.7, 0.3], settings: { minDecay: 1000 } },
    ]);
    expect(recipes[0].settings).toMatchObject({ optimizer: 'muon', lr: 0.01 });
    expect(recipes[0].settings.dropout).toBeUndefined();
  });

  test.each([
    [{ decays: [{ name: 'a' }, { name: 'b', mixx: 1 }] }, /"decays.mixx", in entry 2, is not a key/],
    [{ stages: [{ name: 'a' }] }, /"stages.steps", in entry 1, is missing/],
    [{ decays: [] }, /"decays" is empty/],
    [{ vary: { lr: {} } }, /"vary.lr" must be a list/],
  ])('with %j is refused', (keys, message) =>
    expect(thrownBy(() => fromFile(keys)).message).toMatch(message),
  );
});

describe("with the user's own trainer", () => {
  const trainer = {
    trunk: 'train {run} {branches} {data}',
    decay: 'decay {checkpoint} {data} {wd} {out}',
    checkpoint: '{run}/{branch}',
    variables: { data: 'web', wd: 0 },
  };
  function plan(keys) {
    process.env.ANNEAL_HOME = scratch();
    const request = fromFile({ trainer, ...keys });
    return planExternal(request, null, request.trainer);
  }

  test('a stage has none of the variables that its decay sets', () => {
    const keys = {
      decays: [{ name: 'code', data: 'code' }],
      stages: [{ name: 's', command: 'tune {data}' }],
    };
    const made = plan(keys);
    const { trainer: own } = fromFile({ trainer });
    expect(stageValues(made, own, made.trunks[0], made.wanted[0], made.stages[0]).data).toBe('web');
  });

  test('a variable forks the trunk if the trunk has it, unless a decay sets it', () => {
    const counts = ({ trunks, wanted }) => [trunks.length, wanted.length];
    expect(counts(plan({ vary: { data: ['a', 'b'], wd: [0, 1, 2] } }))).toEqual([2, 6]);
    expect(counts(plan({ decays: [{ name: 'usual' }, { name: 'code', data: 'code' }] }))).toEqual([1, 2]);
  });

  test.each([
    [{ decays: [{ name: 'a', dta: 'x' }] }, /decay "a".*"dta" is not in its command/],
    [{ vary: { checkpoint: ['x'] } }, /The sweep itself sets \{checkpoint\}/],
    [{ stages: [{ name: 's', steps: 1 }] }, /stage "s".*no command/],
    [{ stages: [{ name: 's', command: 'tune {chekpoint}' }] }, /stage "s".*\{chekpoint\} has no value/],
    [
      {
        budgets: [20, 40],
        trainer: { ...trainer, final_checkpoint: 'last.pt' },
        stages: [{ name: 's', command: 'tune {checkpoint}' }],
      },
      /the same \{checkpoint\}/,
    ],
    [{ tasks: 'a.jsonl' }, /runs another trainer/],
  ])('%j is refused', (keys, message) => expect(thrownBy(() => plan(keys)).message).toMatch(message));
});

test("a decay's own files never train on what the trunk holds out, and validate on just that", () => {
  const found = (paths, isMixed) => ({
    train: paths.map((path) => ({ path, bytes: 9, format: 'text', group: path[0] })),
    ...{ val: [], isValidationGiven: false, skipped: [], notes: [] },
    mixed: isMixed ? [...new Set(paths.map((path) => path[0]))] : null,
  });
  const text = fc.tuple(fc.subarray(['a1', 'a2', 'a3', 'b1', 'c1', 'c2'], { minLength: 1 }), fc.boolean());
  const parts = (files, wanted) =>
    sectionsOf(files).flatMap(({ part, isCut, files: own }) =>
      part === wanted ? own.map(({ path, group }) => ({ path, group, isCut })) : [],
    );
  fc.assert(
    fc.property(text, text, fc.nat(9), (ofTrunk, ofDecay, seed) => {
      const trunk = selectText(found(...ofTrunk), seed);
      let decay;
      try {
        decay = selectTextLike(found(...ofDecay), trunk);
      } catch (error) {
        expect(error.message).toMatch(/is the trunk's validation text/);
        return;
      }
      expect(new Set(parts(decay, 'val'))).toEqual(new Set(parts(trunk, 'val')));
      for (const { path, isCut } of parts(decay, 'train'))
        expect(isCut).toBe(parts(trunk, 'val').some((held) => held.path === path));
    }),
  );
});
