import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { addAttempt, attemptFiles, jobFiles, writeExit } from '../../core/jobs/store/folder.ts';
import { seriesOf } from '../../core/metrics/job-series.ts';
import { compilePatterns } from '../../core/metrics/patterns/compile.ts';
import { PAGE_BYTES } from '../../core/metrics/patterns/log-lines.ts';
import { jobPatterns, previewPatterns } from '../../core/metrics/patterns/preview.ts';
import { patternReader } from '../../core/metrics/patterns/reader.ts';
import { writePatterns } from '../../core/metrics/patterns/sources.ts';
import { suggestPatterns } from '../../core/metrics/patterns/suggest.ts';
import { DONE, makeJob } from '../support/job-folders.js';
import { scratch, scratchFile, thrownBy } from '../support/scratch.js';

const file = scratchFile('log.txt', '');

/** Reads a log that grows by these pieces, through a cursor that is stored as the store stores it. */
function read(patterns, pieces, { isFinished = true } = {}) {
  const [series, faults] = [new Map(), []];
  const sink = {
    add: (name, step, value) => series.set(name, [...(series.get(name) ?? []), [step, value]]),
    fault: (what, where) => faults.push(`${what} (${where})`),
  };
  let cursor = { offset: 0 };
  fs.writeFileSync(file, '');
  [pieces].flat().forEach((piece, at, all) => {
    fs.appendFileSync(file, piece);
    const reading = {
      file,
      option: JSON.stringify([patterns].flat()),
      isFinished: isFinished && at === all.length - 1,
    };
    cursor = JSON.parse(JSON.stringify(patternReader.read({ ...reading, ...cursor }, sink)));
  });
  return { series: Object.fromEntries(series), faults };
}

const valuesOf = (patterns, log) =>
  Object.fromEntries(
    Object.entries(read(patterns, log).series).map(([name, points]) => [
      name,
      points.map(([, value]) => value),
    ]),
  );

async function jobWith(logs, name = 'job') {
  const job = await makeJob(path.join(scratch(), 'job'), { kind: 'command', name, task: { argv: ['true'] } });
  for (const [at, log] of logs.entries()) {
    if (at > 0) await addAttempt(job.folder, { remote: {} });
    writeExit(job.folder, at + 1, DONE);
    fs.writeFileSync(attemptFiles(job.folder, at + 1).log, log);
  }
  return job;
}

describe('a pattern', () => {
  test.each([
    ['step {step} | loss {loss}', '[rank 0] step   12|loss 2.5 | lr 1', { loss: [2.5] }],
    ['loss {loss}', 'val_loss 1 train/loss 2 val-loss 3 loss 4', { loss: [4] }],
    ['loss {loss} * lr {lr}', 'lr 9 loss 1, took 3 s, lr 1e-3', { loss: [1], lr: [0.001] }],
    ['* loss={train/loss:.4f}', '\x1b[1;32mloss\x1b[0m=\x1b[31m-0.25\x1b[0m', { 'train/loss': [-0.25] }],
    ["{'loss': {loss}, 'lr': {lr}}", "{'loss': 2.0, 'lr': 5E-05}", { loss: [2], lr: [5e-5] }],
    ['{a} tok/s ({b}%)', '1,234,567.5 tok/s (12%)', { a: [1234567.5], b: [12] }],
    ['{a},{b},{c}', '100,234,0.5', { a: [100], b: [234], c: [0.5] }],
    ['tokens {a} in {b}ms, {c}M', 'tokens 1.5B in 30ms, 7M', { a: [1.5e9], b: [30], c: [7] }],
    [
      'loss {loss}',
      'loss nan\nloss -inf\nloss Infinity\nloss .5.',
      { loss: [NaN, -Infinity, Infinity, 0.5] },
    ],
    ['loss {loss}', 'loss info\nloss 2,5\nloss 1.2.3\n$ train --loss 3', {}],
    [
      'loss {loss} n {n}',
      "loss tensor(1.25, device='cuda:0', grad_fn=<Mean0>) n 1_000\nloss np.float64(2.0) n 3",
      { loss: [1.25, 2], n: [1000, 3] },
    ],
    ['loss ({loss})', 'loss (2)', { loss: [2] }],
    ['{a}x', '1.25y 1e5z', {}],
    ['损失：{损失}', '损失：0.5', { 损失: [0.5] }],
    [String.raw`loss (?P<loss>\S+) (?P<val/acc>\S+)`, 'loss 1,000, 93%]', { loss: [1000], 'val/acc': [93] }],
    [String.raw`(?i)\ALOSS\: (?<loss>[\d.]+)(?: lr (?<lr>\S+))?\Z`, 'loss: 3\r\n loss: 4', { loss: [3] }],
    [String.raw`(?P<a>\d)-(?P=a) [(?<b>]`, '1-2 b\n3-3 b', { a: [3] }],
    [String.raw`a=(?<x>\d)|b=(?<x>\d)`, 'a=1\nb=2', { x: [1, 2] }],
  ])('%s reads %j', (pattern, log, values) => {
    expect(valuesOf(pattern, log)).toEqual(values);
  });

  test('may name a series __proto__', () => {
    expect(Object.keys(read('x {__proto__} {constructor}', 'x 1 2').series)).toEqual([
      '__proto__',
      'constructor',
    ]);
  });

  test.each([
    [['loss'], 'The pattern names no value.', 'in braces'],
    [[String.raw`loss (\S+)`], 'The pattern names no value.', '(?<loss>'],
    [
      ['{a}', '(?P<loss>\\d+'],
      'Pattern 2 is not a valid regular expression: unterminated group.',
      'backslash',
    ],
    [['{a} {a}'], 'The pattern names "a" twice.', 'of its own'],
    [['step {step}'], 'Only the step is named, so there is no series.', 'in braces'],
    [['{a}'.padEnd(2001)], 'The pattern is over 2,000 characters long.', '*'],
    [Array(17).fill('{a}'), 'A job can have 16 patterns, and these are 17.', 'several values'],
  ])('is refused with its cause (%#)', (patterns, message, hint) => {
    expect(thrownBy(() => compilePatterns(patterns))).toMatchObject({
      code: 'bad-pattern',
      message,
      hint: expect.stringContaining(hint),
    });
  });

  test('of any text is refused or read', () => {
    const pieces = [...'{}()[]*\\|?. ,a1', '{x}', '{step}', '(?P<y>', '(?<z>.)', '\ud83d', 'é'];
    const text = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 8 });
    fc.assert(
      fc.property(text, text, (pattern, log) => {
        try {
          compilePatterns([pattern]);
        } catch (error) {
          return void expect(error.code).toBe('bad-pattern');
        }
        for (const value of Object.values(valuesOf(pattern, log)).flat()) expect(value).toBeTypeOf('number');
      }),
    );
  });

  test('reads any number exactly, between any words', () => {
    const word = fc.string({ unit: fc.constantFrom(...'xyz()[]|\\^$?=é"'), minLength: 1, maxLength: 6 });
    const number = fc.double().filter((value) => !Object.is(value, -0));
    fc.assert(
      fc.property(word, word, fc.nat(), number, (a, b, step, value) => {
        const { series } = read(`${a} {step} ${b} {v}`, `${a} ${step.toLocaleString('en')} ${b} ${value}\n`);
        expect(series).toEqual({ v: [[step, value]] });
      }),
    );
  });
});

describe('steps', () => {
  test('come from the last line that gave one', () => {
    const log = 'val 9\nstep 10 loss 3\nval 4\nstep 20 loss 2\nstep 30\nval 1\n';
    expect(read(['val {val}', 'loss {loss}', 'step {step}'], log).series).toEqual({
      val: [
        [0, 9],
        [10, 4],
        [30, 1],
      ],
      loss: [
        [10, 3],
        [20, 2],
      ],
    });
  });

  test('count the matches where no pattern has one', () => {
    expect(read(['a {a}', 'b {b}'], ['a 5\nb 1\n', 'a 5\n']).series).toEqual({
      a: [
        [1, 5],
        [2, 5],
      ],
      b: [[1, 1]],
    });
  });

  test("of a bar's states are read as it is redrawn, and a state that says nothing new is not", () => {
    const bar = (step, clock, loss) => `\r ${step}%|█ | ${step}/9 [00:0${clock}<00:09, loss=${loss}]`;
    const log = [bar(1, 1, 3), bar(1, 2, 3), bar(2, 3, 3), bar(3, 4, 2.5), bar(4, 5, 2)];
    expect(read('| {step}/* loss={loss}', log, { isFinished: false }).series.loss).toEqual([
      [1, 3],
      [2, 3],
      [3, 2.5],
    ]);
    expect(valuesOf('loss={loss}', log)).toEqual({ loss: [3, 2.5, 2] });
  });
});

describe('a log', () => {
  test('gives the same points however its bytes arrive', () => {
    const line = fc.tuple(
      fc.constantFrom('é step', '\x1b[32mstep', 'other'),
      fc.nat(3),
      fc.nat(200),
      fc.constantFrom('\n', '\r', '\r\n', '\n\n'),
    );
    const patterns = fc.constantFrom('step {step} loss {loss}', 'loss {loss}', String.raw`(?<loss>\d+)$`);
    fc.assert(
      fc.property(fc.array(line), fc.array(fc.nat(), { maxLength: 5 }), patterns, (lines, cuts, pattern) => {
        const log = Buffer.from(
          lines.map(([word, step, loss, end]) => `${word} ${step} loss ${loss}${end}`).join(''),
        );
        const ends = [0, ...cuts.map((cut) => cut % (log.length + 1)).sort((a, b) => a - b), log.length];
        const pieces = ends.slice(1).map((end, at) => log.subarray(ends[at], end));
        expect(read(pattern, pieces)).toEqual(read(pattern, [log]));
      }),
    );
  });

  test('has its half-written line waited for', () => {
    expect(read('loss {loss}', 'loss 3\nloss 2', { isFinished: false }).series.loss).toEqual([[1, 3]]);
    expect(valuesOf('loss {loss}', ['loss 3\nloss 2', '.75\n'])).toEqual({ loss: [3, 2.75] });
  });

  test('has what is no number and what is too long noted, and the rest kept', () => {
    const log = `1 3\n2 N/A\nx 4\n${'7'.repeat(2 * PAGE_BYTES)} 8\n${'9'.repeat(5000)} 1\n5 6\n`;
    expect(read(String.raw`^(?<step>\S+) (?<loss>\S+)`, log)).toEqual({
      series: {
        loss: [
          [1, 3],
          [5, 6],
        ],
      },
      faults: [
        'a value of "loss" is no number (line 2)',
        'a step is no number (line 3)',
        'a line is longer than 262,144 bytes (line 4)',
        'a regular expression passes over a line of more than 4,000 characters (line 5)',
      ],
    });
  });

  test('cannot make a template backtrack', () => {
    const log = `${'123,'.repeat(60_000)}\n${'a 1 '.repeat(30_000)}\n${'1'.repeat(100_000)}\na${' '.repeat(100_000)}x\n`;
    expect(read(['a {a} * a {b} * a {c} * a {d} * z', '{e} {f} z'], log)).toEqual({ series: {}, faults: [] });
  });

  test('on which an expression backtracks for ever is refused, or is read no further', async () => {
    const [pattern, bad] = [String.raw`^(?<loss>(\d+)+)$`, `${'1'.repeat(60)}x\n`];
    const { folder } = await jobWith([bad]);
    expect(thrownBy(() => previewPatterns(folder, [pattern])).code).toBe('slow-pattern');
    expect(read(pattern, ['3\n', bad, bad, '4\n'])).toEqual({
      series: { loss: [[1, 3]] },
      faults: [expect.stringMatching(/backtracks for too long.*line 2/)],
    });
  });
});

describe('a suggestion', () => {
  test.each([
    ['iter 10: loss 3.1234, time 35.20ms, mfu 3.20%', 'iter {step}: loss {loss}, time {time}ms, mfu {mfu}'],
    ['step 250: train loss 1.9, val loss 2.0', 'step {step}: train loss {train_loss}, val loss {val_loss}'],
    ['2026-01-02 10:11:12,345 INFO step:10/500 train_loss:3.2', 'step:{step}/* train_loss:{train_loss}'],
    ['Epoch [1/10], Step [100/600], Loss: 0.3', 'Epoch [{epoch}/* Step [{step}/* Loss: {loss}'],
    [
      "{'loss': 2.3, 'learning_rate': 5e-05, 'epoch': 0.1}",
      "loss': {loss}, 'learning_rate': {learning_rate}, 'epoch': {step}",
    ],
    ['Training:  10%|█    | 10/100 [00:01<00:09,  9.9it/s, loss=2.3]', '| {step}/* loss={loss}'],
    ['step    20 | loss tensor(4.5, grad_fn=<A>) | lr 1e-3', 'step {step} | loss tensor({loss} * lr {lr}'],
  ])('for %s', (line, template) => {
    expect(suggestPatterns(['Using 4 workers', line])).toEqual([template]);
  });

  test('matches the line that it was made from', () => {
    const parts = [
      'loss',
      'val ',
      'step',
      'lr',
      ' ',
      '  ',
      ': ',
      '=',
      ', ',
      ' | ',
      '/',
      '[',
      '*',
      '{',
      "'",
      '12',
      '0.5',
      '1e-3',
      'nan',
      'ms',
    ];
    fc.assert(
      fc.property(
        fc.array(fc.constantFrom(...parts), { maxLength: 12 }),
        fc.array(fc.constantFrom(...parts), { maxLength: 12 }),
        (before, after) => {
          const line = `${before.join('')} loss 2.5 ${after.join('')}`;
          for (const template of suggestPatterns([line]))
            expect(read(template, line).series, template).not.toEqual({});
        },
      ),
      { numRuns: 500 },
    );
  });
});

describe("a job's patterns", () => {
  const pointsOf = async (job, name) => {
    const { steps, values } = (await seriesOf(job)).points(name);
    return [[...steps], [...values]];
  };
  const LOGS = ['step 1 loss 9\nstep 2 loss 8\nstep 3 loss 7\n', 'step 3 loss 6\nstep 4 loss 5'];

  test('make series through its restarts, anew when they change', async () => {
    const job = await jobWith(LOGS);
    writePatterns(job.folder, ['step {step} loss {loss}']);
    expect(await pointsOf(job, 'loss')).toEqual([
      [1, 2, 3, 4],
      [9, 8, 6, 5],
    ]);
    writePatterns(job.folder, ['loss {loss}']);
    expect(await pointsOf(job, 'loss')).toEqual([
      [1, 2],
      [6, 5],
    ]);
    expect(await pointsOf(job, 'attempt 1/loss')).toEqual([
      [1, 2, 3],
      [9, 8, 7],
    ]);
    writePatterns(job.folder, []);
    expect((await seriesOf(job)).describe().series).toEqual([]);
  });

  test('that are damaged give a note, and its other series stay', async () => {
    const job = await jobWith(LOGS);
    fs.writeFileSync(attemptFiles(job.folder, 1).series, '{"step": 1, "a": 2}\n');
    fs.writeFileSync(jobFiles(job.folder).patterns, '{');
    expect((await seriesOf(job)).describe()).toMatchObject({
      series: [{ name: 'a' }],
      notes: [expect.stringContaining('log-patterns.json is damaged')],
    });
  });

  test('are previewed with their values marked', async () => {
    const { folder } = await jobWith([`step 1 loss 9\n${'other\n'.repeat(20)}`]);
    expect(previewPatterns(folder, ['step {step} loss {loss}', 'acc {acc}'])).toEqual({
      matches: [1, 0],
      series: [{ name: 'loss', count: 1, lastStep: 1, last: 9 }],
      isCounted: false,
      lines: [
        [{ text: 'step ' }, { text: '1', name: 'step' }, { text: ' loss ' }, { text: '9', name: 'loss' }],
        ...Array(6).fill([{ text: 'other' }]),
      ],
      sample: null,
      notes: [],
    });
  });

  test('are previewed on the start and the end of a long log', async () => {
    const log = Array.from({ length: 40_000 }, (_, step) => `step ${step} loss 1\n`).join('');
    const { series, sample } = previewPatterns((await jobWith([log])).folder, ['{step} loss {loss}'], 1000);
    expect(sample).toEqual({ bytes: 1000, of: log.length });
    expect(series[0].lastStep).toBe(39_999);
    expect(series[0].count).toBeLessThan(20_000);
  });

  test('are offered to a later job of the same name, and to one whose log they fit', async () => {
    const [first, namesake, alike, other] = await Promise.all([
      jobWith([''], 'a'),
      jobWith([''], 'a'),
      jobWith(['x 1\n'], 'b'),
      jobWith(['y 1\n'], 'c'),
    ]);
    writePatterns(first.folder, ['x {x}']);
    const offer = { name: 'a', patterns: [{ text: 'x {x}' }] };
    expect([namesake, alike, other].map(({ folder }) => jobPatterns(folder).offers)).toEqual([
      [offer],
      [offer],
      [],
    ]);
  });
});
