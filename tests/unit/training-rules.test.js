import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { formatTicks } from '../../core/charts/ticks.ts';
import { chooseLayout } from '../../core/engines/choose-layout.ts';
import { divideBatch } from '../../core/engines/interface/layout.ts';
import { toCsv } from '../../core/formats/tables/csv-export.ts';
import { pickToken } from '../../core/infer/sample.ts';
import { MetricColumns } from '../../core/metrics/columns.ts';
import { MetricsReader } from '../../core/metrics/log.ts';
import { toSeries } from '../../core/metrics/series.ts';
import { freshConfig, initialWeights, networkOf, parameterCount } from '../../core/models/registry.ts';
import { philox } from '../../core/nn/random.ts';
import { shellQuote, trainCommand } from '../../core/train/settings/command-line.ts';
import { PRESETS } from '../../core/train/settings/presets.ts';
import { decayLength, learningRateAt, makeSchedule } from '../../core/train/settings/schedule.ts';
import { settingProblems, withDefaults } from '../../core/train/settings/settings.ts';
import { trainingBatches, validationWindows } from '../../core/train/worker/batches.ts';
import { scratch, thrownBy } from '../support/scratch.js';

const scheduleOf = (settings, startStep = 0, tokens = 1e6) =>
  makeSchedule(withDefaults(settings), startStep, tokens);

describe('the schedule', () => {
  test('warms up, then follows a cosine down to a tenth', () => {
    const rates = [0, 99, 100, 1050, 2000].map((step) => learningRateAt(scheduleOf({}), step) / 3e-4);
    [0.01, 1, 1, 0.55, 0.1].forEach((expected, i) => expect(rates[i]).toBeCloseTo(expected, 12));
  });

  test('goes on from a saved step', () => {
    const schedule = scheduleOf({ steps: 950 }, 1050);
    expect(schedule.totalSteps).toBe(2000);
    expect(learningRateAt(schedule, 1050)).toBeCloseTo(0.55 * 3e-4, 12);
  });

  test("that is new gives a checkpoint's run the rates of a run from scratch", () => {
    const given = fc.record({
      steps: fc.integer({ min: 40, max: 90 }),
      warmup: fc.nat(30),
      schedule: fc.constantFrom('cosine', 'wsd'),
    });
    const rates = (schedule) =>
      Array.from({ length: schedule.totalSteps - schedule.startStep }, (_, step) =>
        learningRateAt(schedule, schedule.startStep + step),
      );
    const compare = (settings, start) =>
      void expect(rates(scheduleOf({ ...settings, newSchedule: true }, start))).toEqual(
        rates(scheduleOf(settings)),
      );
    fc.assert(fc.property(given, fc.nat(1e6), compare));
    const short = { schedule: 'wsd', steps: 100 };
    expect(scheduleOf(short, 1000).decayStart).toBe(1090);
    expect(thrownBy(() => scheduleOf({ ...short, newSchedule: true }, 1000)).hint).toContain('90 or less');
  });

  test.each([
    ['linear', 0.75],
    ['sqrt', 0.5],
    ['cosine', (1 + Math.SQRT1_2) / 2],
  ])('holds, then decays as %s for wsd', (decayType, quarter) => {
    const schedule = scheduleOf({ schedule: 'wsd', decayType, lr: 1, minLr: 0 });
    expect([1799, 1800].map((step) => learningRateAt(schedule, step))).toEqual([1, 1]);
    expect(learningRateAt(schedule, 1850)).toBeCloseTo(quarter, 12);
  });

  test('rounds the decay in its own unit', () => {
    expect(decayLength(100, 0.07, 1)).toBe(7);
    expect(scheduleOf({ schedule: 'wsd', unit: 'epochs', steps: 15 })).toMatchObject({
      totalSteps: 15 * 245,
      decayStart: 13 * 245,
    });
    expect(scheduleOf({ unit: 'tokens', steps: 4097 }).totalSteps).toBe(2);
  });

  test('refuses a decay that leaves no stable part, or starts in the warmup', () => {
    expect(thrownBy(() => scheduleOf({ schedule: 'wsd', steps: 1 })).code).toBe('no-stable-part');
    expect(thrownBy(() => scheduleOf({ schedule: 'wsd', steps: 100 })).code).toBe('decay-in-warmup');
  });
});

describe('settings', () => {
  test.each([
    { steps: 0 },
    { steps: 1.5 },
    { lr: 0 },
    { lr: NaN },
    { dropout: 1 },
    { vocabSize: 255 },
    { seed: -1 },
    { minLr: 1 },
    { nHead: 3 },
  ])('%j is refused', (given) =>
    expect(settingProblems(given).map(({ name }) => name)).toEqual(Object.keys(given)),
  );

  test("of the presets are valid, and nanoGPT's large one has its 10.65M weights besides positions", () => {
    expect(PRESETS.flatMap(({ settings }) => settingProblems(settings))).toEqual([]);
    const config = freshConfig({
      ...withDefaults(PRESETS.find(({ id }) => id === 'nanogpt-gpu').settings),
      vocabSize: 65,
    });
    expect(((parameterCount(config) - 256 * 384) / 1e6).toFixed(2)).toBe('10.65');
  });

  test('become a command without their defaults', () => {
    expect(trainCommand({ data: ['my text.txt'], settings: withDefaults({ lr: 0.001 }) })).toBe(
      "anneal train --data 'my text.txt' --lr 0.001",
    );
    const fineTune = (newSchedule) => trainCommand({ data: ['a'], initFrom: 'b', settings: { newSchedule } });
    expect([true, false].map(fineTune)).toEqual([
      'anneal train --data a --init-from b --new-schedule',
      'anneal train --data a --init-from b',
    ]);
  });

  test('stay text in a shell', () => {
    const given = ['$(echo no)', "it's", 'a\nb', '*', '', '`x`', '~', '"\\'];
    expect(
      execFileSync('sh', ['-c', `printf '%s|' ${given.map(shellQuote).join(' ')}`], { encoding: 'utf8' }),
    ).toBe(given.join('|') + '|');
  });
});

describe('randomness', () => {
  test("matches Philox's published test vector", () => {
    const words = philox(
      [0xa4093822, 0x299f31d0],
      [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
      new Uint32Array(4),
    );
    expect([...words]).toEqual([0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]);
  });

  test("gives GPT-2's initial deviations", () => {
    const weights = initialWeights(
      freshConfig({ vocabSize: 65, blockSize: 8, nLayer: 2, nHead: 1, nEmbd: 128 }),
      1,
    );
    const deviation = (values) =>
      Math.sqrt(values.reduce((sum, value) => sum + value * value, 0) / values.length);
    expect(deviation(weights['h.0.mlp.c_fc.weight'])).toBeCloseTo(0.02, 3);
    expect(deviation(weights['h.0.mlp.c_proj.weight'])).toBeCloseTo(0.01, 3);
    expect(weights['h.0.mlp.c_fc.weight'][0]).not.toBe(weights['h.1.mlp.c_fc.weight'][0]);
  });

  test('draws batches from every start, each target a token ahead', () => {
    const train = {
      length: 8,
      windowStart: (position) => position,
      counts: () => null,
      read: (start, count) => Uint16Array.from({ length: count }, (_, i) => start + i),
    };
    const batch = trainingBatches({ train }, undefined, { sequences: 64, length: 4 }, 1);
    expect(batch(0).targets).toEqual(batch(0).tokens.map((token) => token + 1));
    expect(new Set(batch(0).tokens.filter((_, i) => i % 4 === 0))).toEqual(new Set([0, 1, 2, 3]));
    expect(batch(1)).not.toEqual(batch(0));
  });

  test('picks tokens by temperature and top-k', () => {
    const logits = Float32Array.from([1, 3, 6], Math.log);
    const counts = (temperature, topK) => {
      const picks = Array.from({ length: 900 }, (_, i) =>
        pickToken(logits, temperature, topK, (i + 0.5) / 900),
      );
      return [0, 1, 2].map((token) => picks.filter((pick) => pick === token).length);
    };
    expect([counts(1, 0), counts(1, 2), counts(0, 0), counts(0.5, 2)]).toEqual([
      [90, 270, 540],
      [0, 300, 600],
      [0, 0, 900],
      [0, 180, 720],
    ]);
  });
});

test('validation windows are spread over the text, and never overlap', () => {
  expect([validationWindows(101, 10, 5), validationWindows(30, 10, 5), validationWindows(10, 10, 5)]).toEqual(
    [[0, 20, 40, 60, 80], [0, 10], []],
  );
});

test('any layout covers its batch once, on no more cores than there are', () => {
  const config = freshConfig({ vocabSize: 65, blockSize: 128, nLayer: 4, nHead: 4, nEmbd: 128 });
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 200 }),
      fc.integer({ min: 1, max: 64 }),
      fc.constantFrom('cpu', 'gpu'),
      fc.constantFrom(1e9, 1e11),
      (sequences, cores, device, memoryBytes) => {
        const layout = chooseLayout(
          { network: networkOf(config), sequences, length: 128 },
          { engine: 'native', device, cores, memoryBytes },
        );
        const covered = divideBatch(sequences, layout)
          .flat()
          .flatMap((part) => Array.from({ length: part.sequences }, (_, i) => part.first + i));
        expect(covered).toEqual([...Array(sequences).keys()]);
        expect(layout.lanes * layout.threads).toBeLessThanOrEqual(cores);
      },
    ),
  );
});

describe('metrics', () => {
  const lines = (...rows) => rows.map((row) => JSON.stringify(row) + '\n').join('');

  const runWith = (text) => scratch({ 'attempts/1/metrics.jsonl': text });
  const columnsOf = (text) => new MetricColumns(runWith(text)).catchUp();

  test('are the same as columns as they are as rows, whatever their numbers and whatever lies between', () => {
    const number = fc.oneof(
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.nat(),
      fc.float({ min: 0, max: 9, noNaN: true }),
    );
    const plain = {
      step: fc.nat(50),
      loss: number,
      lr: number,
      grad_norm: number,
      step_ms: number,
      elapsed: number,
    };
    const line = fc.oneof(
      { weight: 6, arbitrary: fc.record(plain).map(lines) },
      fc.record({ ...plain, val_loss: number, sample: fc.string() }).map(lines),
      fc.record({ version: fc.constant(1), from_step: fc.nat(50) }).map(lines),
      fc.tuple(fc.record(plain), fc.nat(60)).map(([row, cut]) => lines(row).slice(0, cut) + '\n'),
    );
    const compare = (written) => {
      const run = runWith(written.join(''));
      const [{ rows }, columns] = [new MetricsReader(run).catchUp(), new MetricColumns(run).catchUp()];
      expect(columns.length).toBe(rows.length);
      for (const name of Object.keys(plain))
        rows.forEach((row, at) =>
          expect(Math.abs(columns.column(name)(at) - row[name])).toBeLessThanOrEqual(
            1e-15 * Math.abs(row[name]),
          ),
        );
    };
    fc.assert(fc.property(fc.array(line), compare));
  });

  test('of a later attempt supersede those past its first step, and a torn line waits', () => {
    const run = scratch({
      'attempts/1/metrics.jsonl':
        lines({ version: 1, from_step: 0 }, ...[1, 2, 3, 4].map((step) => ({ step, loss: 1 }))) +
        '{"step":5,',
      'attempts/2/metrics.jsonl': lines({ version: 1, from_step: 2 }) + '{"step":3,',
    });
    const reader = new MetricsReader(run);
    expect(reader.catchUp().rows.map(({ step }) => step)).toEqual([1, 2]);
    fs.appendFileSync(path.join(run, 'attempts/2/metrics.jsonl'), '"loss":2}\n');
    expect(reader.catchUp().rows.map(({ loss }) => loss)).toEqual([1, 1, 2]);
  });

  test('are downsampled to means, but keep a spike of the gradient norm', () => {
    const rows = Array.from({ length: 1000 }, (_, i) => ({
      step: i + 1,
      loss: i % 2,
      lr: 1,
      grad_norm: i === 500 ? 9 : 1,
      step_ms: 10,
      elapsed: i,
    }));
    const { loss, gradientNorm, tokensPerSecond } = toSeries(columnsOf(lines(...rows)), 64, 100);
    expect(loss.step.length).toBeLessThanOrEqual(100);
    expect([
      loss.step.at(-1),
      loss.value[0],
      Math.max(...gradientNorm.value),
      tokensPerSecond.value[0],
    ]).toEqual([1000, 0, 9, 6400]);
    expect(loss.eachPoint).toBe('the lowest or the highest of up to 32 steps');
    expect(toSeries(columnsOf(lines(...rows)), 64, 1000).loss.eachPoint).toBeUndefined();
  });

  test('of a short continuation get ticks that differ', () => {
    expect(formatTicks([1_000_000, 1_000_200])).toEqual(['1000000', '1000200']);
    expect(formatTicks([3e-5, 3.001e-5])).toEqual(['3e-5', '3.001e-5']);
    expect(formatTicks([1e6, 2e6])).toEqual(['1M', '2M']);
  });

  test('export with formulas as text and negative numbers as numbers', () => {
    expect(toCsv(['a', 'b', 'c'], [['=1+1\nx', -2, null]])).toBe('a,b,c\r\n"\'=1+1\nx",-2,\r\n');
  });
});
