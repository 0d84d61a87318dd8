import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { crc32c } from '../../core/formats/crc32c.ts';
import { findLogs } from '../../core/metrics/readers/find.ts';
import { tensorboardReader } from '../../core/metrics/readers/tensorboard.ts';
import { readSeriesOnce } from '../../core/metrics/store/store.ts';
import {
  double,
  event,
  float,
  integer,
  message,
  plugin,
  record,
  scalarEvent,
  value,
  varint,
} from '../support/event-records.js';
import { collect, Collected, collectGrowing, compareWithRecorded } from '../support/log-readers.ts';
import { repeats } from '../support/quick.js';
import { fixture, scratchFile, thrownBy } from '../support/scratch.js';

const RUNS = { seed: 1, numRuns: repeats(60, 3000) };
const fileWith = (...records) => scratchFile('events.out.tfevents.1', Buffer.concat(records));
const read = (...records) => collect(fileWith(...records));
const loss = (step) => scalarEvent('loss', step, step / 2);
const stepsOf = (found) => (found.points.loss ?? []).map(([step]) => step);

function recordedRun(name) {
  return readSeriesOnce(findLogs(fixture(`logs/${name}`)), (store) => {
    const { series, settings, notes } = store.describe();
    const steps = Object.fromEntries(series.map((each) => [each.name, [...store.points(each.name).steps]]));
    return { steps, settings: Object.fromEntries(settings), notes };
  });
}

describe('logs that the real tools wrote', () => {
  test.each(['tensorflow', 'torch'])(
    "%s: each step, value and time is that of the tool's own reader",
    (tool) => {
      const files = compareWithRecorded(fixture('logs'), tool);
      expect(files.filter(({ differences }) => differences.length > 0)).toEqual([]);
      expect(files.reduce((sum, { points }) => sum + points, 0)).toBeGreaterThan(100);
    },
  );

  test('the hparams plugin gives settings, from TensorFlow, PyTorch and Lightning', () => {
    const settings = { lr: 3e-4, layers: 4, optimizer: 'adam' };
    expect(recordedRun('tf-summary').settings).toEqual({ ...settings, tied: true });
    // PyTorch writes a boolean as a number.
    expect(recordedRun('torch').settings).toEqual({ ...settings, tied: 0 });
    const lightning = recordedRun('lightning-tensorboard');
    expect(lightning.settings).toMatchObject({ lr: 1e-5, 'model.layers': 4, 'options.seed': 7 });
    expect(Object.keys(lightning.settings).filter((name) => name.includes('/'))).toEqual([]);
    expect(Object.keys(lightning.steps)).toEqual(['epoch', 'test_loss', 'train/loss', 'val_loss']);
    expect(lightning.notes).toEqual([]);
  });

  test("transformers' arguments are the same from its event file as from its checkpoint", () => {
    const [events, state] = ['tensorboard', 'trainer-state'].map(
      (format) =>
        collect(findLogs(fixture('logs/transformers')).find(({ reader }) => reader.format === format).file)
          .settings,
    );
    const some = {
      learning_rate: 2e-3,
      lr_scheduler_type: 'linear',
      report_to: '["tensorboard"]',
      'model_config.n_embd': 8,
    };
    expect(Object.fromEntries(events)).toMatchObject(some);
    expect(Object.fromEntries(state)).toMatchObject(some);
    expect([...events].filter(([name, setting]) => state.has(name) && state.get(name) !== setting)).toEqual(
      [],
    );
  });

  test('a restart supersedes what came after its step', () => {
    expect(recordedRun('torch-purge').steps).toEqual({ loss: [0, 1, 2, 3, 4] });
    expect(recordedRun('tf-v1').steps.loss).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8]);
  });

  test("Keras's and add_scalars' folders keep their curves apart", () => {
    expect(recordedRun('keras').steps).toMatchObject({
      'train/epoch_loss': [0, 1, 2],
      'validation/epoch_loss': [0, 1, 2],
    });
    expect(Object.keys(recordedRun('torch-scalars').steps)).toEqual(['loss_train/loss', 'loss_val/loss']);
  });

  test.each(['tf-summary', 'tf-dtypes', 'torch'])('%s reads the same wherever its writing pauses', (name) => {
    const { file } = findLogs(fixture(`logs/${name}`))[0];
    const [bytes, whole, growing] = [fs.readFileSync(file), collect(file), fileWith()];
    fc.assert(
      fc.property(fc.array(fc.nat(bytes.length), { maxLength: 6 }), (lengths) => {
        const { series, settings, faults } = collectGrowing(growing, tensorboardReader, bytes, lengths);
        expect({ series, settings, faults }).toEqual({
          series: whole.series,
          settings: whole.settings,
          faults: [],
        });
      }),
      { ...RUNS, numRuns: repeats(15, 1000) },
    );
  });
});

describe('values', () => {
  const tensor = (dtype, ...fields) => message(8, integer(1, dtype), ...fields);
  const shape = (...sizes) => message(2, ...sizes.map((size) => message(2, integer(1, size))));

  test.each([
    ['a float that is not packed', tensor(1, float(5, 0.5)), 0.5],
    ['a double that is not packed', tensor(2, double(6, 0.1)), 0.1],
    ['an integer that is not packed', tensor(3, integer(7, -7)), -7],
    ['a shape of 1 × 1', tensor(9, shape(1, 1), message(10, varint(2n ** 53n - 1n))), 2 ** 53 - 1],
    ['no value, which is zero', tensor(1), 0],
    ['a type that follows its value', message(8, float(5, 2), integer(1, 1)), 2],
    ['a field of a later version', tensor(1, float(5, 2), integer(99, 1)), 2],
  ])('a tensor with %s', (_, held, number) => {
    expect(read(event(1, value('a', held, plugin('scalars')))).points).toEqual({ a: [[1, number]] });
  });

  test.each([
    ['two numbers', tensor(1, shape(2), float(5, 1))],
    ['no elements', tensor(1, shape(0))],
    ['text', tensor(7, message(8, '1.5'))],
    ['too few bytes', tensor(2, message(4, 'abcd'))],
  ])('a scalar that holds %s is noted', (_, held) => {
    const { points, faults } = read(event(1, value('a', held, plugin('scalars')), value('b', float(2, 1))));
    expect({ points, faults }).toEqual({
      points: { b: [[1, 1]] },
      faults: ['byte 0: a value of "a" is no number'],
    });
  });

  test("a tag's plugin is remembered from its first record, also in a later reading", () => {
    const one = tensor(1, float(5, 1));
    const first = event(0, value('a', one, plugin('scalars')), value('b', one, plugin('mesh')));
    const bytes = Buffer.concat([first, event(1, value('a', one), value('b', one))]);
    const { series, faults } = collectGrowing(fileWith(), tensorboardReader, bytes, [first.length]);
    expect([[...series.keys()], series.get('a').length, faults]).toEqual([['a'], 2, []]);
  });

  test('any tags, steps and doubles come back', () => {
    const file = fileWith();
    const points = fc.array(fc.tuple(fc.string({ unit: 'binary' }), fc.maxSafeInteger(), fc.double()));
    fc.assert(
      fc.property(points, (all) => {
        const expected = new Collected();
        for (const [tag, step, number] of all) expected.add(tag, step, number, 100);
        const events = all.map(([tag, step, number]) =>
          event(step, value(tag, tensor(2, double(6, number)))),
        );
        fs.writeFileSync(file, Buffer.concat(events));
        expect(collect(file).series).toEqual(expected.series);
      }),
      RUNS,
    );
  });

  test("Lightning's hp_metric counts once it has a value", () => {
    expect(read(scalarEvent('hp_metric', 0, -1), scalarEvent('hp_metric', 5, 0.5)).points).toEqual({
      hp_metric: [[5, 0.5]],
    });
  });

  test('the checksum is CRC-32C', () => {
    expect(crc32c(new DataView(new TextEncoder().encode('123456789').buffer), 0, 9) >>> 0).toBe(0xe3069283);
  });
});

describe('damage', () => {
  const STEPS = [1, 2, 3, 4, 5];
  const { length } = loss(1);

  test('a changed byte, or a record that was cut short, loses that record alone', () => {
    const file = fileWith();
    fc.assert(
      fc.property(fc.nat(4), fc.nat(length - 1), fc.nat(255), fc.boolean(), (index, at, flip, isCut) => {
        const records = STEPS.map(loss);
        if (isCut) records[index] = records[index].subarray(0, at || 1);
        else records[index][at] ^= flip || 1;
        const found = collectGrowing(file, tensorboardReader, Buffer.concat(records), [at, 2 * at, 4 * at]);
        expect(stepsOf(found)).toEqual(STEPS.toSpliced(index, 1));
        expect(found.faults).toEqual([expect.stringMatching(`^byte ${index * length}: .*damaged`)]);
      }),
      RUNS,
    );
  });

  test('zeros at the end are waited for, since a network disk may still fill them in', () => {
    const file = fileWith(loss(1), Buffer.alloc(length));
    const found = new Collected().readOn(tensorboardReader, file, false);
    fs.writeFileSync(file, Buffer.concat([loss(1), loss(2)]));
    expect([stepsOf(found.readOn(tensorboardReader, file, false)), found.faults]).toEqual([[1, 2], []]);
  });

  test('a damaged last record is noted at once, and only once', () => {
    const file = fileWith(loss(1), loss(2).fill(9, 20, 21));
    const found = new Collected().readOn(tensorboardReader, file, false);
    expect(found.faults).toEqual([`byte ${length}: a record is damaged`]);
    fs.appendFileSync(file, loss(3));
    expect([stepsOf(found.readOn(tensorboardReader, file)), found.faults.length]).toEqual([[1, 3], 1]);
  });

  test('records are found beyond more zeros than are in memory at once', () => {
    const found = read(loss(1), Buffer.alloc(1_100_000), loss(2));
    expect([stepsOf(found), found.faults]).toEqual([[1, 2], [`byte ${length}: a record is damaged`]]);
  });

  test('a whole record that is no event is noted', () => {
    const found = read(record(Buffer.from('\xff\xff\xff', 'latin1')), loss(1));
    expect([stepsOf(found), found.faults]).toEqual([[1], ['byte 0: a record is not an event']]);
  });

  test('a file of headers that each claim the rest is refused, and not checked again and again', () => {
    const header = record(Buffer.alloc(200_000)).subarray(0, 12);
    expect(thrownBy(() => read(...Array(20_000).fill(header))).code).toBe('damaged-log');
  });
});

describe('large records', () => {
  const picture = value('picture', message(4, message(4, Buffer.alloc(3e6, 7))));

  test('pictures are passed over unread', () => {
    const file = fileWith(loss(1), event(1, picture), event(1, picture), event(1, picture), loss(2));
    const reads = vi.spyOn(fs, 'readSync');
    const found = collect(file);
    const bytes = reads.mock.results.reduce((sum, result) => sum + result.value, 0);
    reads.mockRestore();
    expect([stepsOf(found), found.faults]).toEqual([[1, 2], []]);
    expect(bytes).toBeLessThan(fs.statSync(file).size / 50);
  });

  test('a scalar in the record of a picture is read, if the record is intact', () => {
    const merged = (step) => event(step, picture, value('loss', float(2, 0.5)));
    const found = read(merged(1), merged(2).fill(0, 5000, 5001), merged(3));
    expect([found.series.get('loss'), found.faults.length]).toEqual([
      [
        [1, 0.5, 100],
        [3, 0.5, 100],
      ],
      1,
    ]);
  });

  test('one that was cut short does not take the later records with it', () => {
    const torn = event(1, picture).subarray(0, 3e6 - 100);
    const found = read(torn, ...[1, 2, 3, 4, 5, 6, 7, 8].map(loss));
    expect([stepsOf(found).length, found.faults]).toEqual([8, ['byte 0: a record is damaged']]);
  });
});

test('the metrics of add_hparams do not supersede a curve of the same name', () => {
  const file = fileWith(loss(1), loss(2));
  const folder = path.join(path.dirname(file), '1700000000.5');
  fs.mkdirSync(folder);
  fs.writeFileSync(path.join(folder, 'events.out.tfevents.2'), loss(0));
  const { series } = readSeriesOnce(findLogs(path.dirname(file)), (store) => store.describe());
  expect(series.map(({ name, count }) => [name, count])).toEqual([
    ['hparams/loss', 1],
    ['loss', 2],
  ]);
});
