import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compareLaws, lawsFigure, savingText } from '../../core/scaling/compare.ts';
import { fitLaw } from '../../core/scaling/fit.ts';
import { fitGroups } from '../../core/scaling/groups.ts';
import { allocate } from '../../core/scaling/law.ts';
import { readPoints } from '../../core/scaling/points.ts';
import { allocationNotes, parseTarget, predict } from '../../core/scaling/predict.ts';
import { grid, LENGTHS, lossAt, SIZES, TRUTH } from '../support/scaling.js';
import { scratchFile, thrownBy } from '../support/scratch.js';

const holds = ([low, high], value) => low <= value && value <= high;
const named = (name, points) => ({ name, points, fit: fitLaw(points) });
const EXACT = named('old', grid(SIZES, LENGTHS));
const ONE_SIZE = named('old', grid([124_439_808], LENGTHS));
const predictAt = ({ fit, points }, params, tokens) => predict(fit, points, { params, tokens });

describe('a prediction', () => {
  test('is the law’s value, with no warning near the runs', () => {
    const loss = expect.closeTo(lossAt(2e9, 3e11), 5);
    expect(predictAt(EXACT, 2e9, 3e11)).toEqual({
      prediction: { params: 2e9, tokens: 3e11, loss, interval: [loss, loss], runInterval: [loss, loss] },
      notes: [],
    });
    expect(EXACT.fit.notes).toEqual([]);
  });

  test.each([
    [1e11, 1e11, /far outside the data: it has 100 times the parameters of the largest run\./],
    [1e8, 1e7, /100 times fewer tokens than the shortest run/],
    [4.9e9, 4.9e11, /24 times the compute of the largest run/],
  ])('for %d parameters and %d tokens has a warning', (params, tokens, warning) => {
    expect(predictAt(EXACT, params, tokens).notes).toEqual([expect.stringMatching(warning)]);
  });

  test('of the best size has that warning too', () => {
    const notesAt = (flops) => allocationNotes(EXACT.points, allocate(EXACT.fit, flops), flops);
    expect([notesAt(1e20), notesAt(1e26)]).toEqual([
      [],
      [expect.stringMatching(/1e26 FLOPs .* far outside/)],
    ]);
  });

  test('from one size is made for that size, as people round it, and for no other', () => {
    expect(predictAt(ONE_SIZE, 124e6, 2e11).prediction.loss).toBeCloseTo(lossAt(124_439_808, 2e11), 5);
    expect(predictAt(ONE_SIZE, 350e6, 2e11)).toEqual({
      prediction: null,
      notes: [expect.stringMatching(/cannot determine the exponent α/)],
    });
  });

  test('reads any two counts, and nothing else', () => {
    const count = fc.integer({ min: 1, max: 999 });
    fc.assert(
      fc.property(count, count, fc.constantFrom(',', ', ', ';'), (millions, billions, comma) => {
        expect(parseTarget(`${millions}M${comma}${billions}e9`)).toEqual({
          params: millions * 1e6,
          tokens: billions * 1e9,
        });
      }),
    );
    for (const text of ['', '124M', '124M,', '0,1e9', '-1,5', '1,000,2,000', '1e99,1', 'a,b'])
      expect(parseTarget(text), text).toBeNull();
  });
});

describe('the intervals', () => {
  // `npm run verify -- intervals` measures this to the percent, on more designs.
  test('of a small design hold the law, and a new run, in most trials, and are not wider than they need be', () => {
    const lengths = [1e9, 2e9, 4e9, 8e9, 16e9, 32e9, 64e9];
    const trials = Array.from({ length: 24 }, (_, seed) => {
      const points = grid([1e8], lengths, { noise: 0.005, seed });
      const { loss: measured } = points.pop();
      const { loss, interval, runInterval } = predictAt(named('', points), 1e8, 64e9).prediction;
      const narrowed = interval.map((bound) => loss + (bound - loss) / 4);
      return [
        holds(interval, lossAt(1e8, 64e9)),
        holds(runInterval, measured),
        holds(narrowed, lossAt(1e8, 64e9)),
      ];
    });
    const [ofLaw, ofRun, ofQuarter] = [0, 1, 2].map((i) => trials.filter((trial) => trial[i]).length);
    expect(Math.min(ofLaw, ofRun)).toBeGreaterThanOrEqual(21);
    expect(ofQuarter).toBeLessThan(18);
  });

  test('are not widened by a run that diverged', () => {
    const points = grid(SIZES, LENGTHS, { noise: 0.002 });
    points[5].loss *= 3;
    expect(fitLaw(points).scatter).toBeLessThan(0.01);
  });
});

test.each([
  [
    'sizes that are nearly one',
    grid([1e8, 1.1e8, 1.2e8], LENGTHS),
    /exponent α: the model sizes span a factor of only 1.2/,
  ],
  [
    'noise that hides a term',
    grid([1e8], [1e11, 2e11, 3e11, 4e11, 5e11], { noise: 0.01 }),
    /exponent β: it may be anything/,
  ],
  [
    'tokens that nearly follow the size',
    [1, 2, 4, 8, 16, 32, 64].flatMap((size, i) => grid([size * 1e7], [size * (2e8 + (i % 2) * 8e7)])),
    /hardly determine the two exponents/,
  ],
])('a fit warns of %s', (_, points, warning) => {
  expect(fitLaw(points).notes.join()).toMatch(warning);
});

describe('two laws', () => {
  /** A recipe that needs `factor` times the tokens for any loss. */
  const needing = (factor) => ({ ...TRUTH, B: TRUTH.B * factor ** TRUTH.beta });

  test.each([
    ['one size', [1e8]],
    ['two sizes', [1e8, 2e8]],
    ['the whole law', SIZES],
  ])('of %s give the compute that is saved', (_, sizes) => {
    const comparison = compareLaws(
      named('old', grid(sizes, LENGTHS)),
      named('new', grid(sizes, LENGTHS, { law: needing(0.7) })),
    );
    const saved = expect.closeTo(0.3, 4);
    expect(comparison).toMatchObject({ saved, interval: [saved, saved], overlap: true, notes: [] });
    expect(savingText(comparison)).toMatch(/new takes 30 % less compute than old/);
  });

  test('of the same noisy runs have an interval around no saving', () => {
    const noisy = named('old', grid([1e8], [...LENGTHS, 2e9, 1e10, 5e10], { noise: 0.003 }));
    const comparison = compareLaws(noisy, { ...noisy, name: 'new' });
    expect(comparison.interval[0]).toBeLessThan(-0.05);
    expect(comparison.interval[1]).toBeGreaterThan(0.05);
    expect(savingText(comparison)).toMatch(/do not show a difference/);
  });

  test('say when their losses do not overlap', () => {
    const worse = named('new', grid([124_439_808], LENGTHS, { law: needing(1000) }));
    const comparison = compareLaws(ONE_SIZE, worse);
    expect(comparison).toMatchObject({
      overlap: false,
      notes: [expect.stringMatching(/every run of old is better/)],
    });
    expect(savingText(comparison)).toMatch(/new takes 1000 times as much compute as old/);
  });

  test('are drawn under their runs', () => {
    const [curve, runs] = lawsFigure([EXACT]).lines;
    for (const [i, flops] of runs.x.entries())
      expect(curve.y[curve.x.findIndex((x) => x >= flops)]).toBeLessThanOrEqual(runs.y[i]);
  });

  test('come from a table by a column, with the control first', () => {
    const rows = (name, points) =>
      points.map(({ params, tokens, loss }) => `${name},${params},${tokens},${loss}`);
    const lines = [
      ...['Muon', 'muon ', 'MUON', 'Muon'].flatMap((name, i) =>
        rows(name, grid([1e8], [LENGTHS[i]], { law: needing(0.5) })),
      ),
      ...rows('adamw', grid([1e8], LENGTHS)),
      'sgd,1e8,1e9,5',
      'lion,1e8,1e9,',
    ];
    const file = scratchFile('runs.csv', ['optimizer,params,tokens,loss', ...lines].join('\n'));
    const { points, groups } = readPoints(file, { by: { column: 'optimizer', control: 'AdamW' } });
    expect(fitGroups(points, groups)).toMatchObject({
      comparisons: [{ control: 'adamw', other: 'Muon', saved: expect.closeTo(0.5, 4) }],
      notes: [expect.stringMatching(/^"sgd" has no law/)],
    });
    expect(
      thrownBy(() => readPoints(file, { by: { column: 'optimizer', control: 'lion' } })).message,
    ).toMatch(/It has Muon, adamw/);
    expect(thrownBy(() => fitGroups(points, points.map(String))).message).toMatch(/takes two laws/);
    expect(
      thrownBy(() =>
        fitGroups(
          points,
          points.map(({ loss }) => `${loss}`),
        ),
      ).code,
    ).toBe('too-many-groups');
  });
});
