/** Scoring multiple-choice tasks: against what lm-evaluation-harness computed, and where it has no answer. */
import { describe, expect, test } from 'vitest';
import { CharTokenizer } from '../../core/data/tokenizers/char.ts';
import { decode } from '../../core/data/tokenizers/tokenizer.ts';
import { PORTABLE } from '../../core/engines/interface/choice.ts';
import { evaluateModel } from '../../core/infer/tasks/evaluate-model.ts';
import { loadForInference, openForInference } from '../../core/infer/loaded-model.ts';
import { encodeTask } from '../../core/infer/tasks/encode.ts';
import { groupByLength } from '../../core/infer/tasks/lengths.ts';
import { readTasks } from '../../core/infer/tasks/read.ts';
import { checkTask, scoreOf, scoreTask } from '../../core/infer/tasks/score.ts';
import { openCheckpoint, readWeights } from '../../core/models/checkpoint.ts';
import { beginTokenModel } from '../support/begin-token-model.js';
import { fixture, readJson, thrownBy } from '../support/scratch.js';

const RECORDED = readJson(fixture('tasks/recorded.json'));
const FILES = ['awkward', 'joined'].map((name) => fixture(`tasks/${name}.jsonl`));
const engine = await loadForInference(PORTABLE);

function expectScores(score, recorded) {
  for (const key of ['acc', 'acc_stderr', 'acc_norm', 'acc_norm_stderr'])
    expect(score[key], key).toBeCloseTo(recorded[key], 4);
}

test.each([
  ['plain', () => fixture('gpt2')],
  ['begin', beginTokenModel],
])("every choice has the harness's log-likelihood, with a %s tokenizer", async (name, folder) => {
  const progress = [];
  const context = { signal: new AbortController().signal, emit: (done) => progress.push(done) };
  const result = await evaluateModel(engine, folder(), { data: [], tasks: FILES, logSamples: true }, context);
  expect(Object.keys(result.tasks)).toEqual(Object.keys(RECORDED[name].tasks));
  for (const [task, recorded] of Object.entries(RECORDED[name].tasks)) {
    expect(result.samples[task].map((each) => each.log_likelihoods)).toEqual(
      recorded.log_likelihoods.map((choices) => choices.map((each) => expect.closeTo(each, 3))),
    );
    expectScores(result.tasks[task], recorded);
  }
  expect(result.notes).toContainEqual(expect.stringContaining('saw only the last 16 tokens'));
  expect([progress[0], progress.at(-1)]).toEqual([0, 1]);
});

test("a model that is open at a trainer's shape gives the same scores", async () => {
  const checkpoint = openCheckpoint(fixture('gpt2'));
  const { model, shape } = openForInference(engine, checkpoint.config, 7);
  await model.write(readWeights(checkpoint));
  const [task] = readTasks(FILES).tasks;
  expectScores(await scoreTask(model, checkpoint.tokenizer, shape, task), RECORDED.plain.tasks.awkward);
  await model.dispose();
});

test('scoring stops when it is cancelled', async () => {
  const controller = new AbortController();
  const context = { signal: controller.signal, emit: () => controller.abort() };
  const scoring = evaluateModel(engine, fixture('gpt2'), { data: [], tasks: FILES }, context);
  await expect(scoring).rejects.toMatchObject({ code: 'cancelled' });
});

describe('a model of characters', () => {
  const tokenizerOf = (text) => new CharTokenizer([...text]);
  const taskOf = (item) => ({
    name: 'a',
    items: [{ context: 'a', choices: ['b', 'a'], answer: 0, ...item }],
  });
  const seen = (tokenizer, length, item) => {
    const [[{ tokens, scored }]] = encodeTask(tokenizer, length, taskOf(item));
    return [tokens.slice(0, -scored), tokens.slice(-scored)].map((part) => decode(tokenizer, part));
  };

  test('starts after a line end where the context is empty, or only spaces', () => {
    expect(seen(tokenizerOf('ab \n'), 8, { context: '' })).toEqual(['\n', ' b']);
    expect(seen(tokenizerOf('ab \n'), 8, { context: ' ' })).toEqual(['\n', '  b']);
  });

  test('keeps one token of the context before a choice that fills the window', () => {
    const item = { context: 'aab', choices: ['aaa', 'b'] };
    expect(seen(tokenizerOf('ab '), 4, item)).toEqual(['b', ' aaa']);
    expect(checkTask(tokenizerOf('ab '), 4, taskOf(item))).toEqual([
      expect.stringContaining('last 4 tokens'),
    ]);
  });

  test.each([
    ['ab ', { context: '' }, /no end-of-text token or line end/],
    ['ab ', { choices: ['a', 'é'], line: 7 }, /Task a, question 1 \(line 7\).*"é" \(U\+00E9\)/],
    ['ab', {}, /the space that goes before each choice.*target_delimiter/],
    ['ab ', { choices: ['a', 'bbbb'] }, /choice 1 has 5 tokens, and the model looks at only 4/],
    ['ab', { choices: ['a', ''], delimiter: '' }, /choice 1 has no token of its own/],
  ])('of %j refuses %j', (alphabet, item, expected) => {
    const { message, hint } = thrownBy(() => checkTask(tokenizerOf(alphabet), 4, taskOf(item)));
    expect(`${message} ${hint}`).toMatch(expected);
  });

  test('gives no score if it gives NaN', async () => {
    const model = { losses: async ({ tokens }) => new Float32Array(tokens.length).fill(NaN) };
    const scoring = scoreTask(model, tokenizerOf('ab '), { sequences: 2, length: 4 }, taskOf({}));
    await expect(scoring).rejects.toMatchObject({ code: 'nan-loss' });
  });
});

test('a single question has no standard error', () => {
  const items = [{ context: '', choices: ['a', 'long', 'b', 'c'], answer: 1 }];
  expect(scoreOf({ items }, [[-2, -4, -9, -9]])).toEqual({
    ...{ acc: 0, acc_stderr: null, acc_norm: 1, acc_norm_stderr: null },
    ...{ items: 1, chance: 0.25 },
  });
});

test('many short choices are not padded to a few long ones, but a few are', () => {
  const choices = (count, length) =>
    Array.from({ length: count }, () => ({ tokens: { length: length + 1 } }));
  const groups = groupByLength(
    [...choices(900, 32), ...choices(2, 990), ...choices(3, 200), ...choices(9, 5)],
    1000,
  );
  expect(groups.map(({ length, choices }) => [length, choices.length])).toEqual([
    [992, 5],
    [32, 909],
  ]);
});
