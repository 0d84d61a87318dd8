import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { freshConfig, parameterCount } from '../../core/models/registry.ts';
import { cellText } from '../../core/report/table.ts';
import { computeOptimal } from '../../core/scaling/law.ts';
import { parseSize, sizeText } from '../../core/sweep/design/axes.ts';
import { sizesNear } from '../../core/sweep/next/family.ts';
import { proposeAndStore, proposeRun } from '../../core/sweep/next/propose.ts';
import { predictionRecords, predictionTable } from '../../core/sweep/results/predictions.ts';
import { readPredictions } from '../../core/sweep/stored-predictions.ts';
import { settingProblems, withDefaults } from '../../core/train/settings/settings.ts';
import { lossAt } from '../support/scaling.js';
import { scratchFile, thrownBy } from '../support/scratch.js';
import { reportWith } from '../support/sweep-report.js';

const LAW = { E: 1, A: 30, B: 90, alpha: 0.35, beta: 0.33, floors: [] };
const SIZES = ['32-2-2', '64-3-4', '128-4-8'];
const BATCH = { batchSize: 16, blockSize: 64 };
const shapeOf = ({ hidden, depth, heads }) => ({ nEmbd: hidden, nLayer: depth, nHead: heads });

function countOf(setting, settings = BATCH) {
  const all = withDefaults({ ...settings, ...shapeOf(parseSize(setting)) });
  return parameterCount(freshConfig({ ...all, vocabSize: 65 }, all.arch));
}

/** A sweep that follows the law, on a text of 10M tokens. `penalty` is added to a branch's loss. */
function sweep(given = {}, penalty = () => 0) {
  const request = {
    sizes: SIZES,
    budgets: [500, 1000, 2000, 4000],
    ...given,
    settings: { ...BATCH, ...given.settings },
  };
  const perUnit = { tokens: 1, epochs: 1e7 }[request.settings.unit] ?? 1024;
  const report = reportWith(request, (branch) => {
    const [params, tokens] = [countOf(branch.setting), branch.budget * perUnit];
    const extra = penalty({ ...branch, params, tokens });
    return typeof extra === 'number'
      ? { params, tokens, valLoss: lossAt(params, tokens, LAW) + extra }
      : extra;
  });
  for (const trunk of report.record.trunks) trunk.model = { tokensTrain: 1e7 };
  return report;
}

const PLAIN = sweep();
const spent = ({ params, tokens }) => 6 * params * tokens;

describe('the next run', () => {
  test('is a real model near the best size, spends the compute, and has the loss of exactly that', () => {
    const { prediction, command, notes } = proposeRun(PLAIN, 1e14);
    const { run, params, tokens, loss } = prediction;
    expect([params, tokens]).toEqual([countOf(run.setting), run.budget * 1024]);
    expect(Math.abs(Math.log(params / computeOptimal(LAW, 1e14).params))).toBeLessThan(0.2);
    expect(spent(prediction) / 1e14).toBeCloseTo(1, 2);
    expect(loss).toBeCloseTo(lossAt(params, tokens, LAW), 5);
    expect(command).toBe(
      `anneal sweep run --out /sweep --settings ${run.setting} --budgets ${run.budget} --lrs 3e-4 --seeds 1337`,
    );
    expect(notes).toContainEqual(expect.stringMatching(/^The rate is the sweep's own/));
  });

  test('counts tokens in whole steps, and warns of repeated text and far extrapolation', () => {
    const report = sweep({ budgets: [512e3, 1024e3, 2048e3], settings: { unit: 'tokens' } });
    const { prediction, notes } = proposeRun(report, 1e17);
    expect(prediction.tokens).toBe(1024 * Math.ceil(prediction.run.budget / 1024));
    expect(notes.join()).toMatch(/far outside the data.*repeats the data/);
  });

  test('says how near whole epochs come', () => {
    const report = sweep({ sizes: ['32-2-2'], budgets: [2, 3, 4, 6], settings: { unit: 'epochs' } });
    const { prediction, notes } = proposeRun(report, 6 * countOf('32-2-2') * 7.45e7);
    expect([prediction.run.budget, notes.at(-1)]).toEqual([
      7,
      expect.stringMatching(/as near as .* whole epochs/),
    ]);
  });

  test.each([[['64-3-4']], [['32-2-2', '64-3-4']]])('of the sizes %j keeps to them', (sizes) => {
    const { run, params, tokens, loss } = proposeRun(sweep({ sizes })).prediction;
    expect([run.setting, run.budget]).toEqual(['64-3-4', 16_000]);
    expect(loss).toBeCloseTo(lossAt(params, tokens, LAW), 5);
  });

  test('of one length keeps to it, and grows the model', () => {
    const { prediction } = proposeRun(sweep({ sizes: ['16-2-1', ...SIZES], budgets: [1000] }));
    expect(prediction.run.budget).toBe(1000);
    expect(prediction.params / countOf('128-4-8')).toBeCloseTo(4, 0);
  });

  test('follows the best rate over size and length', () => {
    const bestAt = ({ params, tokens }) => 2e-3 * (params / 1e5) ** -0.2 * (tokens / 1e6) ** -0.1;
    const report = sweep(
      { rates: [3e-4, 1e-3, 3e-3, 1e-2] },
      (branch) => 1e-4 * Math.log(branch.lr / bestAt(branch)) ** 2,
    );
    const { prediction } = proposeRun(report, 1e15);
    expect(Math.abs(Math.log(prediction.run.lr / bestAt(prediction)))).toBeLessThan(0.1);
  });

  test('takes the best recipe and the best of each varied number, and leaves out what diverged', () => {
    const vary = { optimizer: ['adamw', 'muon'], weight_decay: [0, 0.1, 1] };
    const report = sweep({ sizes: ['64-3-4'], vary }, ({ optimizer, weight_decay: decay }) =>
      decay === 1 ? 'diverged' : (optimizer === 'muon' ? 0 : 0.1) + (decay === 0 ? 0.01 : 0),
    );
    const { command, notes } = proposeRun(report);
    expect(command).toMatch(/ --vary optimizer=muon --vary weight_decay=0.1$/);
    expect(notes[0]).toMatch(/^The run is of optimizer muon/);
  });

  test('has the noise of one seed in its interval, where the points are means', () => {
    const report = sweep({ sizes: ['64-3-4'], seeds: [1, 2] }, ({ seed }) => (seed === 1 ? 0.02 : -0.02));
    const { loss, interval, lawInterval } = proposeRun(report).prediction;
    expect(lawInterval[1] - loss).toBeLessThan(1e-4);
    expect(interval[1] - loss).toBeGreaterThan(0.02);
  });

  test.each([
    [
      'too few runs',
      () => proposeRun(sweep({ sizes: ['64-3-4'], budgets: [500, 1000] })),
      'no-law',
      /too few points/,
    ],
    ['no results', () => proposeRun(sweep({}, () => null)), 'no-law', /too few points/],
    ['no counts', () => proposeRun(sweep({}, () => ({ valLoss: 2, params: null }))), 'no-law', /parameters/],
    [
      'too little compute',
      () => proposeRun(sweep({ sizes: ['64-3-4'] }), 5e10),
      'no-next-run',
      /inside the warmup/,
    ],
    ['too much compute', () => proposeRun(PLAIN, 1e300), 'no-next-run', /No run of this sweep spends 1e300/],
  ])('is refused for %s', (_, propose, code, message) => {
    expect(thrownBy(propose)).toMatchObject({ code, refused: true, message: expect.stringMatching(message) });
  });
});

test.each([
  [['32-2-2', '64-3-4', '128-4-8'], {}, ({ hidden, heads }) => hidden / heads === 16],
  [
    ['32-2-4', '64-2-4', '128-2-4'],
    { arch: 'llama', nKvHead: 2 },
    ({ depth, heads }) => depth === 2 && heads === 4,
  ],
  [
    ['64-2-2', '128-4-4', '192-6-6'],
    { arch: 'qwen3', nKvHead: 2 },
    ({ hidden, heads }) => hidden / heads === 32,
  ],
  [['64-2-4', '64-4-4', '64-8-4'], {}, ({ hidden }) => hidden === 64],
])('new sizes keep the shape of %j, are valid, and are counted exactly', (sizes, own, isAlike) => {
  const settings = withDefaults({ ...BATCH, ...own });
  const known = sizes.map((size) => ({ size: parseSize(size), params: countOf(size, settings) }));
  fc.assert(
    fc.property(fc.integer({ min: 2, max: 50 }), (factor) => {
      const target = factor * known[2].params;
      const found = sizesNear(target, known, settings);
      expect(Math.min(...found.map(({ params }) => Math.abs(Math.log(params / target))))).toBeLessThan(0.4);
      for (const { size, params } of found) {
        expect([isAlike(size), settingProblems({ ...settings, ...shapeOf(size) })]).toEqual([true, []]);
        expect(params).toBe(countOf(sizeText(size), settings));
      }
    }),
    { numRuns: 5 },
  );
});

test('a prediction is stored before its run and never after, and a damaged one costs no other', () => {
  const folder = path.dirname(scratchFile('notes.txt', ''));
  const before = { ...sweep({ sizes: ['64-3-4'] }), folder };
  const { prediction } = proposeAndStore(before);
  proposeAndStore(before, 1e13);
  const stored = readPredictions(folder);
  expect([stored.made[0], predictionTable({ ...before, predictions: stored })]).toEqual([prediction, null]);

  const grown = sweep({ sizes: ['64-3-4'], budgets: [500, 1000, 2000, 4000, 16_000] }, ({ budget }) =>
    budget === 16_000 ? 0.01 * prediction.loss : 0,
  );
  expect(proposeAndStore({ ...grown, folder }, prediction.compute).notes.at(-1)).toMatch(
    /has this run already/,
  );
  const after = { ...grown, predictions: readPredictions(folder) };
  expect(predictionRecords(after)).toMatchObject([
    { loss: prediction.loss, state: 'done', relative_error: expect.closeTo(0.01, 5), inside_interval: false },
    { state: 'proposed', measured: null },
  ]);
  expect(predictionTable(after).rows.map((row) => row.slice(-2).map(cellText))).toEqual([['+1.00 %', 'no']]);

  const files = path.join(folder, 'anneal-predictions');
  fs.writeFileSync(path.join(files, fs.readdirSync(files)[0]), '{"version": 1, "run"');
  expect(readPredictions(folder)).toEqual({
    made: [prediction],
    notes: [expect.stringMatching(/left out.*damaged/)],
  });
});
