import fc from 'fast-check';
import Papa from 'papaparse';
import { describe, expect, test } from 'vitest';
import { documentHtml } from '../../core/report/document.ts';
import { cellText } from '../../core/report/table.ts';
import { fitLaw } from '../../core/scaling/fit.ts';
import { readPoints } from '../../core/scaling/points.ts';
import { designSweep } from '../../core/sweep/design/design.ts';
import { resultsCsv } from '../../core/sweep/results/branch-records.ts';
import { comparisonsOf } from '../../core/sweep/results/comparisons.ts';
import { figuresOf, sweepDocument, tablesOf } from '../../core/sweep/results/document.ts';
import { comparisonRecords, comparisonsCsv } from '../../core/sweep/results/finding-records.ts';
import { optimaOf } from '../../core/sweep/results/optima.ts';
import { criticalT, judge } from '../../core/sweep/results/paired.ts';
import { lawComparisons, resultSections } from '../../core/sweep/results/sections.ts';
import { fitPoints, pointsByRecipe, seedGroups } from '../../core/sweep/results/summary.ts';
import { scratchFile } from '../support/scratch.js';
import { reportWith, runWith } from '../support/sweep-report.js';

const named = (name, more) => ({ name, settings: {}, ...more });
const DECAYS = [named('usual'), named('rich', { data: ['text', 'sums'], mix: [7, 3] })];
const recordsOf = (report) => comparisonRecords(comparisonsOf(report));
const answerOf = (report, fits = []) =>
  resultSections(report, fits)[0]
    .blocks.map(({ text }) => text)
    .join('\n');
const rowsOf = (csv) => Papa.parse(csv.trim(), { header: true, dynamicTyping: true }).data;
const near = (value, digits = 9) => expect.closeTo(value, digits);

describe('a difference', () => {
  test('has the interval of Student’s t', () => {
    const printed = { 1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 9: 2.262, 30: 2.042, 120: 1.98 };
    for (const [df, value] of Object.entries(printed)) expect(criticalT(Number(df))).toBeCloseTo(value, 3);
    expect(judge([1, 2, 3], true).interval).toEqual([near(-0.484, 3), near(4.484, 3)]);
  });

  test.each([
    [[-1.0, -1.1, -0.9], true, 0, 'better'],
    [[-1.0, -1.1, -0.9], false, 0, 'worse'],
    [[-1, -2, -3], true, 0, 'uncertain'],
    [[-1, -2, 1], true, 0, 'within_spread'],
    [[0, 0], true, 0, 'within_spread'],
    [[0.01, 0.01], false, 0.05, 'uncertain'],
    [[-5], true, 0, 'one_seed'],
  ])(
    'of %j, with lower better %s and a resolution of %d, is %s',
    (differences, isLoss, resolution, verdict) => {
      expect(judge(differences, isLoss, resolution).verdict).toBe(verdict);
    },
  );

  test.each([2, 3, 5])(
    'between equal variants is called certain about one time in 20, with %i seeds',
    (seeds) => {
      let state = seeds;
      const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647;
      const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
      const verdicts = Array.from(
        { length: 4000 },
        () => judge(Array.from({ length: seeds }, normal), true).verdict,
      );
      const share =
        verdicts.filter((verdict) => ['better', 'worse'].includes(verdict)).length / verdicts.length;
      expect(Math.abs(share - 0.05)).toBeLessThan(0.01);
    },
  );
});

describe('variants', () => {
  test('are paired by seed, so that what a seed does to both cancels', () => {
    const report = reportWith({ decays: DECAYS, seeds: [1, 2, 3] }, ({ seed, variant }) =>
      variant === 'rich' ? seed - 0.1 - seed / 1000 : seed,
    );
    expect(recordsOf(report)).toMatchObject([
      {
        key: 'variant',
        value: 'rich',
        control: 'usual',
        control_std: 1,
        difference: near(-0.102),
        spread: near(0.001),
        verdict: 'better',
      },
    ]);
    expect(answerOf(report)).toBe(
      '“rich” is better than “usual”: its loss is lower by 0.1020 ± 0.0010 over 3 seeds (size 16-1-2, 1,000 steps).',
    );
  });

  test('are compared only with the control of the same size, budget and other values', () => {
    const request = {
      decays: DECAYS,
      sizes: ['16-1-2', '32-1-2'],
      budgets: [1000, 2000],
      rates: [0.01, 0.1],
      vary: { dropout: [0.2, 0] },
    };
    const report = reportWith(
      request,
      ({ variant, params, budget, lr, dropout }) =>
        9000 / params + 900 / budget + lr + dropout + (variant === 'rich' ? 0.5 : 0),
    );
    const expected = { variant: ['rich', 0.5], dropout: [0, -0.2], lr: [0.1, 0.09] };
    const records = recordsOf(report);
    expect(records).toHaveLength(3 * 16);
    for (const { key, value, difference } of records)
      expect([value, difference]).toEqual([expected[key][0], near(expected[key][1])]);
    expect(answerOf(report)).toContain(
      '“rich” has a higher loss than “usual”, by 0.5000, but with one seed the spread is unknown (size 32-1-2, 2,000 steps, dropout 0, lr 0.01).',
    );
  });

  test('match across what a recipe, a decay or a varied width brings with it', () => {
    const recipes = [named('plain'), named('wide', { settings: { lr: 0.02, nEmbd: 64 } })];
    const decays = [named('short'), named('long', { settings: { decayRatio: 0.5, decayType: 'linear' } })];
    const keysOf = (request) =>
      recordsOf(reportWith(request, () => 1)).map(({ key, value }) => `${key} ${value}`);
    expect(keysOf({ recipes, sizes: undefined })).toEqual(['recipe wide']);
    expect(keysOf({ recipes, rates: [0.01, 0.1] })).toEqual([
      'recipe wide',
      'recipe wide',
      'lr 0.1',
      'lr 0.1',
    ]);
    expect(keysOf({ decays })).toEqual(['variant long']);
    expect(keysOf({ sizes: undefined, vary: { n_embd: [16, 32], seed: [1, 2] } })).toEqual(['n_embd 32']);
  });

  test('are also compared each at its own best rate', () => {
    const report = reportWith(
      { rates: [0.01, 0.1], vary: { optimizer: ['adamw', 'muon'] } },
      ({ optimizer, lr }) => ({ adamw: [2, 3], muon: [2.5, 1] })[optimizer][Number(lr === 0.1)],
    );
    expect(answerOf(report)).toContain(
      'With each at its best lr, optimizer muon (lr 0.1) has a lower loss than optimizer adamw (lr 0.01), by 1.0000',
    );
  });

  const staged = reportWith({ decays: DECAYS, seeds: [1, 2] }, ({ seed, variant }) => {
    const gain = variant === 'rich' ? 0.2 + seed / 1000 : 0;
    const scores = { add: { acc: 0.5 + gain, acc_norm: 0.5, acc_stderr: 0.05, acc_norm_stderr: 0.05 } };
    const stages = [{ name: 'sft', ...runWith(1 + gain * (seed === 1 ? 0.01 : -0.011)) }];
    return { valLoss: 2 - gain, valBySource: { prose: 2 + gain, sums: 2 - 3 * gain }, scores, stages };
  });

  test('are judged on each source and score, and after each stage', () => {
    expect(recordsOf(staged).map(({ measure, verdict }) => `${measure} ${verdict}`)).toEqual([
      'val_loss better',
      'val_loss/prose worse',
      'val_loss/sums better',
      'acc/add better',
      'acc_norm/add within_spread',
      'sft/val_loss within_spread',
    ]);
    expect(answerOf(staged)).toMatch(
      /it is worse on prose \(\+0.2015\); better on sums .* After sft, the gain is gone/,
    );
    expect(rowsOf(comparisonsCsv(comparisonsOf(staged)))[2]).toMatchObject({
      value: 'rich',
      difference: near(-0.6045),
    });
  });

  test('do not lose their gain in a stage that is validated on other text', () => {
    const report = reportWith({ decays: DECAYS, seeds: [1, 2] }, ({ variant }) => {
      const gain = variant === 'rich' ? 0.5 : 0;
      const stages = [{ name: 'sft', ...runWith({ valLoss: 1 + gain, valBySource: { chats: 1 + gain } }) }];
      return { valLoss: 2 - gain, valBySource: { prose: 2 - gain }, stages };
    });
    expect(answerOf(report)).toContain('After sft, which is validated on chats, “rich” is worse');
  });

  test('say why a measure is lacking', () => {
    const [scores, failed] = [{ add: { acc: 0.5 } }, { job: { state: 'failed' } }];
    const ending = (last, more) => ({
      valLoss: 2,
      scores,
      stages: [{ name: 'sft', ...runWith(last) }],
      ...more,
    });
    const reasons = (usual, rich) => {
      const report = reportWith({ decays: DECAYS }, ({ variant }) => ({ usual, rich })[variant]);
      const { rows } = tablesOf(sweepDocument(report, [], [])).find(({ title }) =>
        /against the control/.test(title),
      );
      return rows.slice(1).map((row) => cellText(row.at(-1)));
    };
    expect(reasons(ending(1), ending(failed, { scores: {} }))).toEqual(['not measured', 'failed']);
    const scoring = { scores: {}, scoringJobs: [{ state: 'running' }] };
    expect(reasons(ending(failed), ending(1, scoring))).toEqual(['not finished', 'the control failed']);
  });

  test('are not fitted as one recipe in silence, as seeds are', () => {
    const notesOn = (request, choice = {}) => {
      const report = reportWith(
        { budgets: [500, 1000], seeds: [1, 2], ...request },
        ({ budget, seed }) => 900 / budget + seed,
      );
      return readPoints(scratchFile('sweep.csv', resultsCsv(report)), choice).notes.filter((note) =>
        /differ/.test(note),
      );
    };
    const mixed = { decays: DECAYS, rates: [0.01, 0.1] };
    expect(notesOn({})).toEqual([]);
    expect(notesOn(mixed)).toEqual([expect.stringMatching(/differ in "lr", "variant", .*setting:by/)]);
    const by = { column: 'variant' };
    expect(notesOn(mixed, { by })).toEqual([expect.stringMatching(/differ in "lr", and .*where}\.$/)]);
    expect(notesOn(mixed, { by, where: [{ column: 'lr', value: '0.1' }] })).toEqual([]);
  });

  test('have columns in the CSV file', () => {
    expect(rowsOf(resultsCsv(staged))[1]).toMatchObject({
      ...{ variant: 'rich', diverged: false, val_loss: near(1.799), 'val_loss/prose': near(2.201) },
      ...{ 'acc/add': near(0.701), 'sft/val_loss': near(1.00201), 'sft/state': 'done' },
    });
  });
});

describe('an optimum', () => {
  const optimumOf = (key, values, lossOf, more) =>
    optimaOf(reportWith({ vary: { [key]: values }, ...more }, (branch) => lossOf(branch[key], branch)))[0];

  test('is found exactly where the loss is a parabola in the logarithm of the rate', () => {
    fc.assert(
      fc.property(fc.double({ min: 6e-4, max: 0.015, noNaN: true }), (best) => {
        const report = reportWith(
          { rates: [0.01, 3e-4, 1e-3, 0.03, 3e-3] },
          ({ lr }) => 2 + Math.log(lr / best) ** 2,
        );
        expect(optimaOf(report)).toMatchObject([
          { key: 'lr', best: near(best), loss: near(2), atEdge: false },
        ]);
      }),
      { seed: 1, numRuns: 25 },
    );
  });

  test.each([
    ['dropout', [0, 0.1, 0.2, 0.3], 'linear', (x) => x, 0.13],
    ['weight_decay', [0, 0.01, 0.1, 1], 'shifted', (x) => Math.log(x + 0.01 / 9), 0.005],
    ['beta2', [0.9, 0.99, 0.999], 'complement', (x) => Math.log(1 - x), 0.98],
    ['batch_size', [8, 16, 32, 64], 'log', Math.log, 21],
  ])('of %s over %j is fitted on the %s scale', (key, values, scale, to, best) => {
    expect(optimumOf(key, values, (x) => 2 + (to(x) - to(best)) ** 2)).toMatchObject({
      scale,
      best: near(best),
    });
  });

  test.each([
    ['lr', [1e-3, 3e-3], 'up', 0.01],
    ['lr', [1e-3, 3e-3, 0.01], 'down', 3e-4],
    ['weight_decay', [0, 0.01, 0.1], 'up', 1],
    ['weight_decay', [0, 0.1], 'down', null],
    ['dropout', [0.05, 0.15, 0.25], 'down', 0],
    ['dropout', [0, 0.4, 0.8], 'up', 0.9],
    ['beta2', [0.9, 0.99], 'up', 0.999],
    ['batch_size', [16, 32], 'up', 64],
    ['batch_size', [1, 2], 'down', null],
    ['warmup', [50, 100], 'up', 200],
    // The branch would leave inside the warmup, and the decay would end above the peak.
    ['warmup', [300, 600], 'up', null],
    ['min_lr', [2e-5, 2e-4], 'up', null],
  ])('of %s at the edge of %j extends the grid %s to %s', (key, values, direction, next) => {
    expect(optimumOf(key, values, (x) => (direction === 'up' ? -x : x))).toMatchObject({
      best: direction === 'up' ? values.at(-1) : values[0],
      ...{ atEdge: true, position: next === null ? 'limit' : 'edge' },
      extension: next === null ? null : { vary: { [key]: [next] } },
    });
  });

  test('has an extension that adds its value at every size, budget and seed', () => {
    const report = reportWith(
      { rates: [1e-3, 3e-3], sizes: ['16-1-2', '32-1-2'], budgets: [500, 900], seeds: [1, 2] },
      ({ lr }) => 3 - lr,
    );
    const { extension } = resultSections(report, []).find(({ kind }) => kind === 'optimum');
    const { branches } = designSweep({ data: [], settings: {}, ...extension }, report.record);
    expect([extension, branches.length]).toEqual([{ vary: { lr: [0.01] } }, 24]);
  });

  test('is bounded by a neighbour that diverged, and waits for one that has not finished', () => {
    const beside = (result) => optimumOf('lr', [1e-3, 0.01, 0.1], (lr) => (lr === 0.1 ? result : 3 - lr));
    expect(beside('diverged')).toMatchObject({
      best: 0.01,
      atEdge: false,
      position: 'diverged',
      extension: null,
    });
    expect(beside({ valLoss: 0.5, diverged: true })).toMatchObject({ best: 0.01, position: 'diverged' });
    expect(beside(null)).toMatchObject({ best: 0.01, atEdge: true, position: 'unfinished', extension: null });
  });

  test('does not favour a value of which only the easy seed has finished', () => {
    const lossOf = (lr, { seed }) =>
      lr === 0.1 && seed === 2 ? null : 5 * seed + Math.log10(lr / 0.01) ** 2;
    expect(optimumOf('lr', [1e-3, 0.01, 0.1], lossOf, { seeds: [1, 2] })).toMatchObject({
      best: near(0.01),
      seeds: 1,
    });
  });

  test('is given for each choice, with other numbers at their best', () => {
    const vary = { optimizer: ['muon', 'adamw'], dropout: [0, 0.1] };
    const report = reportWith(
      { vary, rates: [1e-3, 0.01, 0.1], seeds: [1, 2] },
      ({ optimizer, dropout, lr, seed }) =>
        3 - dropout + Math.log(lr / (seed * (optimizer === 'muon' ? 0.01 : 0.004))) ** 2,
    );
    expect(optimaOf(report).filter(({ key }) => key === 'lr')).toMatchObject([
      {
        choices: { optimizer: 'muon' },
        isControl: true,
        held: { dropout: 0.1 },
        seedRange: [near(0.01), near(0.02)],
      },
      { choices: { optimizer: 'adamw' }, isControl: false, best: near(0.004 * Math.SQRT2) },
    ]);
  });
});

describe('means and laws', () => {
  test('group seeds only where all else agrees, and the fit takes the best rate', () => {
    const report = reportWith(
      { rates: [1e-3, 0.1], seeds: [1, 2, 3], decays: DECAYS },
      ({ lr, seed, variant }) =>
        variant === 'rich'
          ? 1
          : lr === 0.1
            ? [2.5, 'diverged', { valLoss: 9, diverged: true }][seed - 1]
            : [2, 4, null][seed - 1],
    );
    expect(seedGroups(report.branches)).toMatchObject([
      { label: '16-1-2, usual, lr 1e-3', seeds: 2, mean: 3, spread: Math.SQRT2 },
      { label: '16-1-2, rich, lr 1e-3', seeds: 3, mean: 1 },
      { label: '16-1-2, usual, lr 0.1', seeds: 1, mean: 2.5, spread: null },
      { label: '16-1-2, rich, lr 0.1', seeds: 3, mean: 1 },
    ]);
    expect(fitPoints(report).points).toEqual([{ params: 3072, tokens: 4096000, loss: 2.5 }]);
    expect(rowsOf(resultsCsv(report)).filter(({ diverged }) => diverged)).toMatchObject([
      { val_loss: null },
      { val_loss: null },
    ]);
  });

  test('give no fit without tokens', () => {
    expect(fitPoints(reportWith({}, () => ({ valLoss: 2, tokens: null })))).toBeNull();
  });

  test('keep choices and other data apart, but not the shapes of a decay', () => {
    const decays = [...DECAYS, named('linear', { settings: { decayType: 'linear' } })];
    const report = reportWith({ decays, vary: { arch: ['llama', 'gpt2'], dropout: [0, 0.1] } }, () => 2);
    expect(pointsByRecipe(report).map(({ name, branches }) => [name, branches.length])).toEqual([
      ['usual, arch llama', 4],
      ['usual, arch gpt2', 4],
      ['rich, arch llama', 2],
      ['rich, arch gpt2', 2],
    ]);
  });

  test('say how much compute a recipe saves', () => {
    const recipes = [named('plain'), named('fast', { settings: { optimizer: 'muon' } })];
    const report = reportWith(
      { recipes, budgets: [500, 1000, 2000, 4000, 8000] },
      ({ recipe, budget }) => 1 + 20 / Math.sqrt(budget * (recipe === 'fast' ? 2 : 1)),
    );
    const fits = pointsByRecipe(report).map(({ name, points }) => ({ name, points, fit: fitLaw(points) }));
    expect(lawComparisons(report, fits)).toMatchObject([
      { control: 'plain', other: 'fast', saved: near(0.5, 3) },
    ]);
    expect(answerOf(report, fits)).toContain('fast takes 50 % less compute than plain');
    expect(lawComparisons(report, fits.slice(1))).toEqual([]);
  });
});

test('the report of a sweep in any state has whole tables, finite figures and no missing word', () => {
  const request = {
    ...{ decays: [named('<b>usual'), DECAYS[1]], budgets: [500, 1000], seeds: [1, 2] },
    vary: { weight_decay: [0, 0.01, 0.1], arch: ['gpt2', 'llama'] },
  };
  const results = fc.oneof(fc.constantFrom(null, 'diverged', 2), fc.double({ min: 1, max: 5, noNaN: true }));
  fc.assert(
    fc.property(fc.array(results, { minLength: 1, maxLength: 13 }), (cycle) => {
      let at = 0;
      const next = () => cycle[at++ % cycle.length];
      const report = reportWith(request, () => ({
        ...runWith(next()),
        stages: [{ name: 'sft', ...runWith(next()) }],
      }));
      const document = sweepDocument(report, [], []);
      for (const { columns, rows } of tablesOf(document))
        expect(rows.filter((row) => row.map(cellText).length !== columns.length)).toEqual([]);
      const numbers = figuresOf(document).flatMap(({ lines }) => lines.flatMap(({ x, y }) => [...x, ...y]));
      expect(numbers.filter((number) => !Number.isFinite(number))).toEqual([]);
      expect(documentHtml(document)).not.toMatch(/NaN|undefined|Infinity|\bnull\b|<b>/);
    }),
    { seed: 1, numRuns: 12 },
  );
});
