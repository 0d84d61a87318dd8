import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { budgetText, parseNumbers, parseSize } from '../../core/sweep/design/axes.ts';
import { checkWarmup, planBudgets, repetitionNotes } from '../../core/sweep/design/budgets.ts';
import { designSweep } from '../../core/sweep/design/design.ts';
import { runSettings } from '../../core/sweep/design/runs.ts';
import { sweepCommand } from '../../core/sweep/reproduce.ts';
import { sweepCurves } from '../../core/sweep/results/curves.ts';
import { planFigure } from '../../core/sweep/results/figures.ts';
import { timeLeft } from '../../core/sweep/results/time-left.ts';
import { learningRateAt, makeSchedule } from '../../core/train/settings/schedule.ts';
import { BUDGETS, RATES, readTypedList, SEEDS } from '../../renderer/screens/new-sweep/typed-lists.ts';
import { thrownBy } from '../support/scratch.js';

const RULE = { decayRatio: 0.1, minDecay: 1 };
const design = (request, existing = null) => designSweep({ data: [], settings: {}, ...request }, existing);
const tagsOf = ({ wanted }) => wanted.map(({ tag }) => tag);

describe('the plan', () => {
  test('of 20, 40, 80 and 100 costs 114 against 240', () => {
    const plan = planBudgets([100, 20, 80, 40, 20], RULE);
    expect(plan.branches.map(({ branch }) => branch)).toEqual([18, 36, 72, 90]);
    expect(plan).toMatchObject({ cost: 114, costSeparate: 240, skipped: [] });
  });

  test('rounds each decay as exact arithmetic would', () => {
    fc.assert(
      fc.property(
        fc.integer({ min: 1, max: 1e6 }),
        fc.integer({ min: 1, max: 99 }),
        fc.nat(20),
        (budget, percent, minDecay) => {
          const decay = Math.max(minDecay, Math.floor((percent * budget + 99) / 100));
          const { branches, skipped } = planBudgets([budget], { decayRatio: percent / 100, minDecay });
          expect(branches).toEqual(decay < budget ? [{ budget, branch: budget - decay, decay }] : []);
          expect(skipped).toHaveLength(1 - branches.length);
        },
      ),
      { examples: [[100, 7, 1]] },
    );
  });

  test('leaves a skipped budget out of both costs, and says why', () => {
    const plan = planBudgets([3, 40], { decayRatio: 0.1, minDecay: 5 });
    expect(plan).toMatchObject({
      cost: 40,
      costSeparate: 40,
      skipped: [{ budget: 3, reason: expect.stringMatching(/no stable part/) }],
    });
  });

  test('may branch at the end of the warmup, and not before', () => {
    const { branches } = planBudgets([20, 40], RULE);
    expect(() => checkWarmup(branches, 18, Number)).not.toThrow();
    expect(thrownBy(() => checkWarmup(branches, 19, Number)).message).toMatch(
      /Budget 20 .* step 18, inside the warmup of 19/,
    );
  });

  test('warns only of budgets that repeat the data many times', () => {
    expect(repetitionNotes(new Map([[10, 4]]))).toEqual([]);
    expect(
      repetitionNotes(
        new Map([
          [1, 3],
          [2, 6],
          [4, 12],
        ]),
      )[0],
    ).toMatch(/Budget 4 repeats the data 12 times, and every budget from 2 up/);
  });

  test.each(['linear', 'cosine', 'sqrt'])('is drawn with the rates that a %s run has', (decayType) => {
    const { budgets, settings, trunks, wanted } = design({ budgets: [5760], settings: { decayType } });
    const schedule = makeSchedule(runSettings(settings, trunks[0], wanted[0]), 0, 1e6);
    const { x, y } = planFigure(budgets.branches, settings, settings.warmup).lines[1];
    expect([x[0], x.at(-1)]).toEqual([schedule.decayStart, schedule.totalSteps]);
    expect(y).toEqual(x.map((step) => learningRateAt(schedule, step)));
  });
});

describe('lists', () => {
  test('of budgets read back as they are written', () => {
    const budget = fc
      .tuple(fc.integer({ min: 1, max: 999 }), fc.nat(12))
      .map(([digits, zeros]) => digits * 10 ** zeros);
    fc.assert(
      fc.property(
        fc.array(budget, { minLength: 1 }),
        fc.constantFrom(',', ', ', ' ', ';'),
        (budgets, between) => {
          expect(parseNumbers(budgets.map(budgetText).join(between), '--budgets')).toEqual(budgets);
        },
      ),
    );
    expect(parseNumbers('4.1M,2e3,', '--budgets')).toEqual([4_100_000, 2000]);
  });

  test.each(['', '20,abc', '1,000, 2,000', '1e999', '0x10'])('such as "%s" are refused', (text) => {
    expect(thrownBy(() => parseNumbers(text, '--budgets')).code).toBe('bad-list');
  });

  test.each(['128-4', '128x4x4', '0-1-1', '../1-1-1'])('have no size "%s"', (text) => {
    expect(thrownBy(() => parseSize(text)).code).toBe('bad-size');
  });
});

describe('a list that is typed into the form', () => {
  test.each([
    ['1,000', BUDGETS, [1000]],
    ['1,000, 2,000; 1,500,000', BUDGETS, [1000, 2000, 1_500_000]],
    ['20,40,80,100,', BUDGETS, [20, 40, 80, 100]],
    ['250,500 1k,2k', BUDGETS, [250, 500, 1000, 2000]],
    ['0,5M', BUDGETS, [500_000]],
    ['0,8', RATES, [0.8]],
    ['0,001; 0,003', RATES, [0.001, 0.003]],
    ['1e-3,3e-3,0.01', RATES, [0.001, 0.003, 0.01]],
    ['0,8', SEEDS, [0, 8]],
    ['1,000', SEEDS, [1000]],
  ])('reads %s for %j', (text, rule, values) => {
    expect(readTypedList(text, rule)).toEqual(values);
  });

  test.each([
    ['1,500', BUDGETS, /may be one number or several\. Type 1500 for one/],
    ['1,5M', BUDGETS, /Type 1500000 for one/],
    ['0,8', BUDGETS, /Type a whole number/],
    ['1 000', BUDGETS, /without spaces/],
    ['1,000,2,000', BUDGETS, /Type a number/],
    ['0', BUDGETS, /above 0/],
    ['1,000', RATES, /may mean 1000 or 1/],
    ['2,5e-3', RATES, /Type 0.0025 for one/],
    ['-1', SEEDS, /at least 0/],
  ])('says what is wrong with %s for %j', (text, rule, words) => {
    const { message, hint, setting } = thrownBy(() => readTypedList(text, rule));
    expect([setting, `${message} ${hint}`]).toEqual([rule.key, expect.stringMatching(words)]);
  });

  test('reads back as it is written, with or without commas between thousands', () => {
    const written = fc.constantFrom(String, budgetText, (value) => value.toLocaleString('en-US'));
    const round = fc.array(fc.integer({ min: 1, max: 1e6 }).map((value) => 1000 * value));
    fc.assert(
      fc.property(round, written, fc.constantFrom(', ', ' ', ';'), (budgets, write, between) => {
        expect(readTypedList(budgets.map((each) => write(each)).join(between), BUDGETS)).toEqual(budgets);
      }),
    );
  });
});

describe('a design', () => {
  test('names the unit always, and the rate and seed where they vary', () => {
    const base = { budgets: [20], sizes: ['128-24-2'] };
    expect(tagsOf(design({ ...base, settings: { unit: 'epochs' }, seeds: [7] }))).toEqual([
      'h128_d24_n2_ep18_d2',
    ]);
    expect(tagsOf(design({ ...base, settings: { unit: 'tokens' } }))).toEqual(['h128_d24_n2_tok18_d2']);
    expect(tagsOf(design({ ...base, rates: [5e-4, 0.01], seeds: [1, 2] }))).toEqual(
      ['lr5e-4_s1', 'lr0.01_s1', 'lr5e-4_s2', 'lr0.01_s2'].map((end) => `h128_d24_n2_st18_d2_${end}`),
    );
  });

  test('takes what a later request leaves out from the sweep that exists', () => {
    const first = design({
      budgets: [20],
      sizes: ['8-1-1', '16-1-1'],
      settings: { lr: 0.01, decayRatio: 0.2 },
    });
    expect(tagsOf(design({ budgets: [40] }, first))).toEqual(['h8_d1_n1_st32_d8', 'h16_d1_n1_st32_d8']);
    expect(tagsOf(design({ sizes: ['4-1-1'] }, first))).toEqual(['h4_d1_n1_st16_d4']);
    expect(design({}, first).wanted).toEqual(first.wanted);
    const linear = design({ budgets: [20], sizes: ['8-1-1'], settings: { decayType: 'linear' } }, first);
    expect(tagsOf(linear)).toEqual(['h8_d1_n1_st16_d4_linear']);
    expect(linear.trunks).toEqual(first.trunks);
  });

  test('never renames, never gives a name twice, and adds nothing when repeated', () => {
    const some = (...values) => fc.option(fc.subarray(values, { minLength: 1 }), { nil: undefined });
    const request = fc.record({
      budgets: fc.subarray([20, 21, 40], { minLength: 1 }),
      sizes: some('8-1-1', '8-1-2'),
      rates: some(1e-3, 3e-4),
      seeds: some(1, 1337),
      settings: fc.record({
        decayType: fc.constantFrom('sqrt', 'linear'),
        decayRatio: fc.constantFrom(0.1, 0.2),
      }),
    });
    fc.assert(
      fc.property(fc.array(request, { minLength: 1, maxLength: 4 }), (requests) => {
        requests.reduce((before, each) => {
          const after = design(each, before);
          expect(after.branches.slice(0, before?.branches.length ?? 0)).toEqual(before?.branches ?? []);
          expect(new Set(after.branches.map(({ tag }) => tag)).size).toBe(after.branches.length);
          expect(new Set(after.trunks.map(({ name }) => name)).size).toBe(after.trunks.length);
          expect(design(each, after).branches).toEqual(after.branches);
          return after;
        }, null);
      }),
    );
  });

  test.each([
    [{ budgets: [1] }, /No budget is left/],
    [{ budgets: [2.5] }, /2.5 cannot be a budget/],
    [{ budgets: [20], sizes: ['10-1-4'] }, /4 heads .* do not divide the width 10/],
    [{ budgets: [20], rates: [0] }, /Learning rate/],
    [{ budgets: [20], settings: { decayRatio: 0, minDecay: 0 } }, /no decay/],
    [{ budgets: [20], settings: { schedule: 'cosine' } }, /constant rate/],
    [
      { budgets: [20, 30], seeds: Array.from({ length: 300 }, (_, i) => i) },
      /600 branches, and the limit is 500/,
    ],
  ])('is refused for %j', (request, message) => {
    expect(thrownBy(() => design(request))).toMatchObject({
      refused: true,
      message: expect.stringMatching(message),
    });
  });

  test('refuses to change what the trunks share', () => {
    const first = design({ budgets: [20] });
    expect(thrownBy(() => design({ settings: { batchSize: 8 } }, first)).message).toMatch(
      /{setting:batchSize} 32, not 8/,
    );
  });
});

describe('results', () => {
  test('draw a replayed segment of the trunk once, and start each branch on it', () => {
    const rows = (first, last) =>
      Array.from({ length: last - first + 1 }, (_, i) => ({
        step: first + i,
        loss: 1 / (first + i),
        ...(first + i === last && { val_loss: last }),
      }));
    const metrics = { a: rows(1, 18), b: rows(19, 27), c: rows(19, 36), decay: rows(28, 30) };
    const report = {
      trunks: [{ name: 't', jobs: ['a', 'b', 'c'].map((folder) => ({ folder })) }],
      branches: [{ trunk: 't', tag: 'x', budget: 30, values: {}, job: { folder: 'decay' } }],
    };
    const [{ stable, branches }] = sweepCurves(report, (folder) => metrics[folder]);
    expect(stable.training.step).toEqual(rows(1, 36).map(({ step }) => step));
    expect(branches[0].validation).toEqual({ step: [27, 30], loss: [27, 30] });
    expect([branches[0].training.step[0], branches[0].training.loss[0]]).toEqual([27, 1 / 27]);
  });

  test('give the time left by the speed so far, scaled by size for a trunk that has not begun', () => {
    const queued = { state: 'queued', fraction: null, seconds: null, until: 100 };
    const trunks = [
      {
        name: 'small',
        model: { parameters: 1 },
        jobs: [{ state: 'running', fraction: 0.5, seconds: 5, until: 100 }],
      },
      { name: 'large', model: { parameters: 3 }, jobs: [queued] },
    ];
    expect(timeLeft(trunks, [{ trunk: 'small', job: queued, decay: 10 }])).toBeCloseTo(6 + 30);
    expect(timeLeft(trunks.slice(1), [])).toBeNull();
  });
});

test("the form's command has the lists, and only the flags that differ from a sweep's defaults", () => {
  const settings = { keep: 1, minLr: 1e-8, batchSize: 8, unit: 'epochs' };
  expect(
    sweepCommand({
      data: ['my text.txt'],
      budgets: [2, 4],
      sizes: ['8-1-1'],
      rates: [5e-4],
      settings,
      only: 'trunk',
    }),
  ).toBe(
    "anneal sweep run --budgets 2,4 --settings 8-1-1 --lrs 5e-4 --data 'my text.txt' --unit epochs --batch-size 8 --trunk-only",
  );
});
