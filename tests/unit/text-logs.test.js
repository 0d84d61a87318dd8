import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { findLogs } from '../../core/metrics/readers/find.ts';
import { linesReader } from '../../core/metrics/readers/lines.ts';
import { MAX_LINE_BYTES } from '../../core/metrics/readers/reader.ts';
import { stepTableReader } from '../../core/metrics/readers/step-table.ts';
import { trainerStateReader } from '../../core/metrics/readers/trainer-state.ts';
import { updateStore } from '../../core/metrics/store/store.ts';
import { collect, Collected, collectGrowing } from '../support/log-readers.ts';
import { repeats } from '../support/quick.js';
import { fixture, scratch, scratchFile, thrownBy } from '../support/scratch.js';

const RUNS = { seed: 1, numRuns: repeats(40, 3000) };
/** Each series as "NAME STEP=VALUE …", and then the faults. */
const brief = ({ points, faults }) => [
  ...Object.entries(points).map(([name, all]) => `${name} ${all.map((point) => point.join('=')).join(' ')}`),
  ...faults,
];
const cuts = fc.array(fc.nat(1000), { maxLength: 5 });
const lengthsIn = (bytes, shares) => shares.map((share) => Math.floor((share * bytes.length) / 1000));
const written = (number) => (Object.is(number, -0) ? '-0.0' : String(number));

describe('JSON lines', () => {
  const read = (content) => collect(scratchFile('a', content), linesReader);
  const [ONE, TWO] = ['{"step": 1, "a": 0.5}', '{"step": 2, "a": 0.25}'];
  const BOTH = 'a 1=0.5 2=0.25';
  const NOT_JSON = 'line 1: a line is not a JSON object';

  test.each([
    ['a mark, CRLF and blank lines', `\ufeff${ONE}\r\n\r\n  \r\n${TWO}\r\n`, [BOTH]],
    ['UTF-16', Buffer.from(`\ufeff${ONE}\r\n${TWO}`, 'utf16le'), [BOTH]],
    ['iter as the step', '{"iter": 100, "a": 1}', ['a 100=1']],
    ['no line ends at all', ONE + TWO, [BOTH]],
    [
      'bare NaN and infinities',
      '{"step": 1, "NaN": NaN, "b": Infinity, "c": -Infinity, "d": -nan, "e": -inf}',
      ['NaN 1=NaN', 'b 1=Infinity', 'c 1=-Infinity', 'd 1=NaN', 'e 1=-Infinity'],
    ],
    ['nested objects', '{"step": 1, "val": {"a": 1, "b": {"step": 2}}}', ['val/a 1=1', 'val/b/step 1=2']],
    [
      'odd names',
      '{"step": 1, "__proto__": 1, "<b>": 2, "a \\" NaN": NaN}',
      ['__proto__ 1=1', '<b> 1=2', 'a " NaN 1=NaN'],
    ],
    ['no steps, which are counted', '{"a": 5}\n\n{"a": 6}\n', ['a 0=5 1=6']],
    ['a line without a step, which gets the last', `${TWO}\n{"test": 1}\n`, ['a 2=0.25', 'test 2=1']],
    ['other names of the step', '{"_step": 3, "a": 1}\n{"global_step": 4, "a": 2}', ['a 3=1 4=2']],
    [
      'a step that is no number',
      `{"step": "x", "a": 9}\n{"step": NaN, "a": 9}\n${ONE}`,
      ['a 1=0.5', 'line 1: a step is no number', 'line 2: a step is no number'],
    ],
    ['a torn line that the next has run into', `{"step": 0, "a": ${ONE}\n${TWO}\n`, [BOTH, NOT_JSON]],
    [
      'a torn line that ends in a nested object',
      `{"step": 0, "val": {"a": 9}\n${ONE}\n`,
      ['a 1=0.5', NOT_JSON],
    ],
    ['NULs', `${ONE}\0\0\0${TWO}\n`, [BOTH, NOT_JSON]],
    ['a list', `[1]\n${ONE}`, ['a 1=0.5', NOT_JSON]],
    [
      'a last line that is cut off',
      `${ONE}\n{"step": 2, "a": 0.2`,
      ['a 1=0.5', 'line 2: the last line is cut off'],
    ],
  ])('%s', (_, content, expected) => expect(brief(read(content))).toEqual(expected));

  test.each(['true', 'null', '"0.5"', '[1]'])('%s is noted, and the rest of its line is kept', (value) => {
    expect(brief(read(`{"step": 1, "b": ${value}, "a": 2}`))).toEqual([
      'a 1=2',
      'line 1: a value of "b" is no number',
    ]);
  });

  test('_timestamp is the time, and no series', () => {
    expect([...read('{"step": 1, "a": 2, "_timestamp": 9.5}').series]).toEqual([['a', [[1, 2, 9.5]]]]);
  });

  test('a last line without its end is waited for', () => {
    const found = new Collected().readOn(linesReader, scratchFile('a', `${ONE}\n${TWO}`), false);
    expect([brief(found), found.cursor.offset]).toEqual([['a 1=0.5'], ONE.length + 1]);
  });

  test('a line past the limit is noted before it ends, and the cursor keeps nothing of it', () => {
    const lineOf = (bytes) => `{"step": 0, "${'é'.repeat(1000)}": 1}`.padEnd(bytes - 1000);
    expect(read(`${lineOf(MAX_LINE_BYTES)}\n`).faults).toEqual([]);
    const file = scratchFile('a', `${ONE}\n${lineOf(MAX_LINE_BYTES + 1)}`);
    const found = new Collected().readOn(linesReader, file, false);
    const tooLong = 'line 2: a line is left out because it is longer than 1 MiB';
    expect([found.faults, JSON.stringify(found.cursor).length < 200]).toEqual([[tooLong], true]);
    for (const more of ['still the same', ` line\n${TWO}\nx\n`]) {
      fs.appendFileSync(file, more);
      found.readOn(linesReader, file, false);
    }
    expect(brief(found)).toEqual([BOTH, tooLong, 'line 4: a line is not a JSON object']);
  });

  test('any names and values come back, wherever the writing pauses', () => {
    const file = scratchFile('a', '');
    const points = fc.array(fc.tuple(fc.string({ unit: 'binary' }), fc.integer(), fc.double()));
    fc.assert(
      fc.property(points, cuts, (all, shares) => {
        const expected = new Collected();
        for (const [name, step, value] of all) expected.add(name, step, value, NaN);
        const lines = all.map(
          ([name, step, value]) => `{"step": ${step}, ${JSON.stringify(name)}: ${written(value)}}\r\n`,
        );
        const bytes = Buffer.from(lines.join(''));
        const { series, faults } = collectGrowing(file, linesReader, bytes, lengthsIn(bytes, shares));
        expect({ series, faults }).toEqual({ series: expected.series, faults: [] });
      }),
      RUNS,
    );
  });
});

describe('metrics.csv', () => {
  const read = (content) => collect(scratchFile('metrics.csv', content));
  const CLEAN = ['loss 0=2.5 1000=1.25', 'é 1000=0.001'];

  test.each([
    ['as Lightning writes it', 'loss,step,é\r\n2.5,0,\r\n1.25,1000,0.001\r\n'],
    [
      'with semicolons and decimal commas',
      Buffer.from('loss;step;é\r\n2,5;0;\r\n1,25;1.000;1,00E-03\r\n;;\r\n', 'latin1'),
    ],
    ['as UTF-16 with tabs', Buffer.from('\ufeffloss\tstep\té\r\n2.5\t0\t\r\n1.25\t1000\t0.001', 'utf16le')],
    ['under a title, with thousands', '\ufeffMy run,,\n,,\nloss,Step,é\n2.5,0,#N/A\n1.25,"1,000",0.001\n'],
    ['by pandas', ',Unnamed: 0,loss,step,é\n0,0,2.5,0.0,\n1,1,1.25,1000.0,0.001\n'],
    ['with epochs alone', 'epoch,loss,é\n0,2.5,\n1000,1.25,1e-3\n'],
    ['with a header that changes', 'step,loss\n0,2.5\né,loss,step\n0.001,1.25,1000\n'],
  ])('%s', (_, content) => {
    expect(brief(read(content))).toEqual(CLEAN);
    const bytes = Buffer.from(content);
    if (bytes[0] === 0xff || content.includes('My run')) return;
    const file = scratchFile('metrics.csv', '');
    expect(brief(collectGrowing(file, stepTableReader, bytes, [...bytes.keys()]))).toEqual(CLEAN);
  });

  test.each([
    ['nan and inf', 'step,a\n0,nan\n1,inf\n2,-inf\n', ['a 0=NaN 1=Infinity 2=-Infinity']],
    ['text', 'step,a,b\n0,1,2\n1,0x10,3\n', ['a 0=1', 'b 0=2 1=3', 'line 3: a value of "a" is no number']],
    ['a row without a step', 'step,a\n0,1\n,2\n2,3\n', ['a 0=1 2=3', 'line 3: a step is no number']],
    [
      'a torn row that the next has run into',
      'step,a,b\n0,1,2\n1,0.52,3,4\n3,5,6\n',
      ['a 0=1 3=5', 'b 0=2 3=6', 'line 3: a row does not fit the header'],
    ],
    [
      'a last row that is cut off',
      'step,a,b,c\n0,1,2,\n1,3,4.',
      ['a 0=1 1=3', 'b 0=2', 'line 3: a row does not fit the header'],
    ],
    [
      'a line past the limit',
      `step,a\n0,1\n1,${'1'.repeat(MAX_LINE_BYTES)}\n2,3\n`,
      ['a 0=1 2=3', 'line 3: a line is left out because it is longer than 1 MiB'],
    ],
  ])('%s', (_, content, expected) => expect(brief(read(content))).toEqual(expected));

  test('is followed through the rewrite with which Lightning adds a column', async () => {
    const [folder, cache] = [scratch(), scratch()];
    const [before, after] = ['loss,step\r\n2,0\r\n', 'loss,step,val\r\n2,0,\r\n1,1,\r\n,1,3\r\n'];
    let store;
    for (const content of [before, `${before}1,1`, '', after.slice(0, 20), after]) {
      fs.writeFileSync(path.join(folder, 'metrics.csv'), content);
      store = await updateStore(cache, findLogs(folder), { isFinished: false, isArchive: false });
    }
    expect(['loss', 'val'].map((name) => [...store.points(name).values])).toEqual([[2, 1], [3]]);
    expect(store.describe().notes).toEqual([]);
  });

  test('one without steps is refused with the remedy', () => {
    expect(thrownBy(() => read('model,accuracy\na,0.5\n'))).toMatchObject({ code: 'no-step-column' });
  });

  test('a fault in rows that came later is named by its line in the file', () => {
    const found = collectGrowing(
      scratchFile('a', ''),
      stepTableReader,
      Buffer.from('step,a\n0,1\n1,2\n2,x\n'),
      [11, 15],
    );
    expect(found.faults).toEqual(['line 4: a value of "a" is no number']);
  });

  test('any sparse rows come back, wherever the writing pauses', () => {
    const file = scratchFile('metrics.csv', '');
    const cell = fc.option(fc.oneof(fc.double(), fc.constantFrom(NaN, Infinity, 0, 1)), { freq: 2 });
    const python = (value) =>
      value === null ? '' : written(value).replace('NaN', 'nan').replace('Infinity', 'inf');
    fc.assert(
      fc.property(fc.array(fc.tuple(cell, cell, cell)), cuts, (rows, shares) => {
        const [names, expected] = [['a, "b"', 'val/損失', 'lr-AdamW'], new Collected()];
        rows.forEach((row, step) =>
          row.forEach((value, at) => value !== null && expected.add(names[at], step, value, NaN)),
        );
        const lines = rows.map((row, step) => `${row.map(python).toSpliced(1, 0, step).join()}\r\n`);
        const bytes = Buffer.from(`"a, ""b""",step,val/損失,lr-AdamW\r\n${lines.join('')}`);
        const { series, faults } = collectGrowing(file, stepTableReader, bytes, lengthsIn(bytes, shares));
        expect({ series, faults }).toEqual({ series: expected.series, faults: [] });
      }),
      RUNS,
    );
  });
});

describe('trainer_state.json', () => {
  const STATE =
    '{"log_history": [{"step": 1, "loss": 2, "grad_norm": null}, {"step": 2, "loss": NaN, "x": "y"}], "max_steps": 9}';

  test('has NaN, and passes over what was not measured', () => {
    const found = collect(scratchFile('trainer_state.json', STATE));
    expect(brief(found)).toEqual(['loss 1=2 2=NaN', 'entry 2 of log_history: a value of "x" is no number']);
    expect([...found.settings]).toEqual([['max_steps', 9]]);
  });

  test('is waited for while it is half written, and gives its whole entries once it is finished', () => {
    const file = scratchFile('trainer_state.json', STATE.slice(0, 75));
    expect(trainerStateReader.read({ file, offset: 0, isFinished: false }, new Collected())).toBe(null);
    expect(brief(collect(file))).toEqual(['loss 1=2', expect.stringContaining('cut off')]);
  });

  test('is not waited for if it is closed, though damaged', () => {
    const file = scratchFile('trainer_state.json', STATE.replace('9}', '9,}'));
    expect(brief(new Collected().readOn(trainerStateReader, file, false))[0]).toBe('loss 1=2 2=NaN');
  });

  test('a damaged file beside it costs only its own settings, and a token is never one', () => {
    const args = fs
      .readFileSync(fixture('logs/transformers/checkpoint-6/training_args.bin'))
      .subarray(0, 900);
    const config = '{"n_layer": 2, "hub_token": "hf_abc", "eos_token": "</s>"}';
    const folder = scratch({
      'trainer_state.json': '{"log_history": []}',
      'training_args.bin': args,
      'config.json': config,
    });
    const { settings, faults } = collect(path.join(folder, 'trainer_state.json'));
    expect([...settings.keys()]).toEqual(['model_config.n_layer', 'model_config.eos_token']);
    expect(faults).toEqual([expect.stringMatching(/^training_args.bin: /)]);
  });
});

test('a table with a row for each point has a series for each name', () => {
  const file = scratchFile('metrics.csv', 'step,metric,value\n1,loss,2\n1,acc,0.5\n2,loss,1\n');
  expect(brief(collect(file, stepTableReader))).toEqual(['loss 1=2 2=1', 'acc 1=0.5']);
});
