/** Reading files of multiple-choice questions, as data sets and people write them. */
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { detectDropKind } from '../../core/api/sidecars/drop-kind.ts';
import { exampleText } from '../../core/data/example-text.ts';
import { exampleQuestions } from '../../core/infer/tasks/example.ts';
import { MAX_QUESTIONS, MAX_TASKS, readTasks, taskNames } from '../../core/infer/tasks/read.ts';
import { scratch, scratchFile, thrownBy } from '../support/scratch.js';

const jsonl = (...records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
const read = (content, name = 'a.jsonl') => readTasks([scratchFile(name, content)]);
const withoutLines = ({ tasks }) =>
  tasks[0].items.map(({ context, choices, answer }) => ({ context, choices, answer }));
const answersOf = (...pairs) =>
  withoutLines(read(jsonl(...pairs.map(([choices, answer]) => ({ context: 'x', choices, answer }))))).map(
    ({ answer }) => answer,
  );

const [context, choices] = ['The café is', ['shut', 'open']];
const QUESTION = { context, choices, answer: 1 };
const LABELLED = choices.map((text, at) => ({ text, label: 'AB'[at] }));

test.each([
  ['HellaSwag', { ind: 4, ctx: context, ctx_a: 'The', endings: choices, label: '1' }],
  ["the harness's own", { query: context, choices, gold: 1 }],
  ['MMLU-Pro', { question: context, options: choices, answer: 'B', answer_index: 1 }],
  ['ARC', { question: context, choices: { text: choices, label: ['A', 'B'] }, answerKey: 'B' }],
  ['ARC with digits', { question: context, choices: { text: choices, label: ['1', '2'] }, answerKey: '2' }],
  ["ARC's first release", { question: { stem: context, choices: LABELLED }, answerKey: 'B' }],
  ['PIQA', { goal: context, sol1: 'shut', sol2: 'open', label: 1 }],
  ['choices by letter', { Question: context, Options: { A: 'shut', B: 'open', C: null }, Answer: '(b)' }],
  ['a field for each letter', { prompt: context, A: 'shut', B: 'open', answer: 'B' }],
  ["the choice's text", { context, choices, answer: 'open' }],
  ['a null beside the field', { context, question: null, choices, answer: null, label: 1 }],
])('the fields of %s', (_, record) => {
  expect(withoutLines(read(jsonl(record, record)))).toEqual([QUESTION, QUESTION]);
});

const TWO = jsonl(QUESTION, QUESTION);
test.each([
  ['a list', JSON.stringify([QUESTION, QUESTION], null, 2)],
  ['a list in an object', JSON.stringify({ name: 'cafés', examples: [QUESTION, QUESTION] })],
  [
    "pandas' columns",
    JSON.stringify({
      context: { 0: context, 1: context },
      choices: { 0: choices, 1: choices },
      answer: { 0: 1, 1: 1 },
    }),
  ],
  ['an index with decimals', TWO.replaceAll(':1}', ':1.0}')],
  ['Windows', `\ufeff${TWO.replaceAll('\n', '\r\n\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${TWO}`, 'utf16le')],
  ['Latin-1', Buffer.from(TWO, 'latin1')],
  ['gzip', gzipSync(TWO), 'a.jsonl.gz'],
])('saved as %s', (_, content, name) => {
  const result = read(content, name);
  expect([result.tasks[0].name, withoutLines(result)]).toEqual(['a', [QUESTION, QUESTION]]);
});

test('any questions come back as they were written', () => {
  const text = fc.string({ unit: 'binary', maxLength: 12 });
  const question = fc
    .tuple(text, fc.array(text, { minLength: 2, maxLength: 5 }), fc.nat())
    .map(([context, choices, at]) => ({ context, choices, answer: at % choices.length }));
  fc.assert(
    fc.property(fc.array(question, { minLength: 1, maxLength: 4 }), (questions) => {
      expect(withoutLines(read(jsonl(...questions)))).toEqual(questions);
    }),
    { seed: 1, numRuns: 25 },
  );
});

describe('answers', () => {
  test('a number is an index, even where it is also a choice', () => {
    expect(answersOf([[1, 2, 3], 1], [['2', '1', '0'], 2])).toEqual([1, 2]);
  });

  test("the file's other answers tell a text from an index or a letter", () => {
    expect(answersOf([['1', '2'], '1'], [['7', '12'], '12'])).toEqual([0, 1]);
    expect(answersOf([['1', '2'], '1'], [['7', '12'], '0'])).toEqual([1, 0]);
    expect(answersOf([['The', 'A'], 'A'], [['in', 'on'], 'in'])).toEqual([1, 0]);
    expect(answersOf([[1, 2], 1], [[7, 12], 12])).toEqual([0, 1]);
  });

  test('files that were joined may differ in their way', () => {
    expect(answersOf([choices, 1], [choices, '0'], [choices, 'B'], [choices, 'shut'])).toEqual([1, 0, 1, 0]);
  });

  test('a number as a choice keeps its spelling', () => {
    const [item] = withoutLines(
      read('{"context": "Pay", "choices": [1.50, 12345678901234567890], "answer": 0}'),
    );
    expect(item.choices).toEqual(['1.50', '12345678901234567890']);
  });

  test.each([
    [[[['1', '2'], '1']], /line 1: the answer "1" may mean choice 1 by its place, or choice 0 by its text/],
    [
      [
        [['7', '9'], '9'],
        [['4', '8'], '8'],
        [['5', '6'], '1'],
      ],
      /line 3: the answer "1" is none of its 2/,
    ],
    [
      [
        [choices, 1],
        [choices, 2],
      ],
      /line 2: the answer 2 is none.*count from 0/,
    ],
    [[[choices, 'C']], /from 0 to 1, its letter or its text/],
    [[[choices, 0.5]], /the answer 0.5 is none/],
    [[[choices, -1]], /validation split/],
    [[[choices, [0, 1]]], /not one index, letter or text/],
  ])('%j is refused', (pairs, expected) => {
    const { message, hint } = thrownBy(() => answersOf(...pairs));
    expect(`${message} ${hint}`).toMatch(expected);
  });
});

test.each([
  ['', /is empty/],
  ['[]', /has no questions/],
  ['context,choices,answer\na,b,0\n', /is not JSON/],
  [Buffer.alloc(100, 1), /is not text/],
  [`${TWO}{"context": "a", "choi`, /line 3: this is not valid JSON/],
  [`[${JSON.stringify(QUESTION)},`, /cannot be read to its end/],
  [jsonl(QUESTION, { text: 'a', choices }), /line 2: it has no "context", only "text", "choices"/],
  [JSON.stringify([QUESTION, { context, choices }]), /line 1, question 2: it has no "answer"/],
  [jsonl({ ...QUESTION, choices: 'shut, open' }), /not a list of texts/],
  [jsonl({ ...QUESTION, choices: ['shut', null] }), /not a list of texts/],
  [jsonl({ ...QUESTION, choices: ['open'] }), /fewer than two choices/],
  [jsonl({ ...QUESTION, question: 'Is it?' }), /both "context" and "question"/],
  [jsonl({ ...QUESTION, passage: 'It is noon.' }), /both "context" and "passage"/],
])('%j is refused, by file and line', (content, message) => {
  const error = thrownBy(() => read(content));
  expect(error).toMatchObject({ refused: true, message: expect.stringMatching(message) });
  expect(error.message).toContain('a.jsonl');
});

test('what is past a limit, missing or a folder is refused', () => {
  expect(thrownBy(() => read('{"a":0}\n'.repeat(MAX_QUESTIONS + 1))).code).toBe('task-too-large');
  const many = Array.from({ length: MAX_TASKS + 1 }, (_, at) => `/${at}.jsonl`);
  expect(thrownBy(() => readTasks(many)).code).toBe('too-many-tasks');
  expect(thrownBy(() => readTasks([path.join(scratch(), 'a')])).code).toBe('no-such-path');
  expect(thrownBy(() => readTasks([scratch()])).message).toMatch(/is a folder/);
});

test('what is seldom meant gets a note', () => {
  const odd = [
    { ...QUESTION, context: 'It is ' },
    { ...QUESTION, choices: ['', ''] },
  ];
  expect(read(jsonl(...Array(50).fill(QUESTION), ...odd)).notes).toEqual([
    expect.stringMatching(/^Task a: In 1 question \(line 51\), the model reads two spaces/),
    expect.stringContaining('(line 52), a choice is empty'),
    expect.stringContaining('(line 52), two choices are the same'),
    expect.stringContaining('count from 0'),
  ]);
  const joined = read(jsonl({ ...odd[0], target_delimiter: '' }));
  expect([joined.notes, joined.tasks[0].items[0].delimiter]).toEqual([[], '']);
});

test('files of one name are told apart by their folders or endings, and one file counts once', () => {
  const files = [
    '/d/arc/test.jsonl',
    '/d/piqa/test.jsonl.gz',
    '/e/arc/test.json',
    '/d/v1.2.json',
    '/d/v1.2.jsonl',
  ];
  expect(taskNames(files)).toEqual(['d/arc/test', 'piqa/test', 'e/arc/test', 'v1.2.json', 'v1.2.jsonl']);
  const file = scratchFile('a.jsonl', TWO);
  expect(readTasks([file, file])).toMatchObject({
    tasks: [{ name: 'a' }],
    notes: [expect.stringContaining('twice')],
  });
});

test('a drop finds the task files among others', () => {
  const reply = jsonl({ id: 'x', choices: [{ text: 'Hello' }] });
  const folder = scratch({
    'a.jsonl': TWO,
    'b.jsonl': jsonl({ text: 'Hello' }),
    'c.jsonl': reply,
    'd.json': '',
  });
  expect(detectDropKind([folder]).taskFiles).toEqual([path.join(folder, 'a.jsonl')]);
});

test("the example's right choice, and no other, is the name in its context", () => {
  const questions = exampleQuestions();
  expect(questions).toHaveLength(200);
  for (const { context, choices, answer } of questions) {
    expect(choices).toHaveLength(4);
    expect(choices.filter((name) => context.split(/\W/).includes(name))).toEqual([choices[answer]]);
  }
  expect([...new Set(exampleText(50_000))]).toEqual(
    expect.arrayContaining([...new Set(questions.flatMap((each) => [...each.context]))]),
  );
});
