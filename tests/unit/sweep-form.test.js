import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { exampleSums, exampleSumsTask } from '../../core/data/example-sums.ts';
import { readTasks } from '../../core/infer/tasks/read.ts';
import { designSweep } from '../../core/sweep/design/design.ts';
import { candidateMixes, QUESTION_IDS, QUESTIONS } from '../../core/sweep/design/questions.ts';
import { readSweepFile } from '../../core/sweep/design/sweep-file.ts';
import { planTree } from '../../core/sweep/design/tree.ts';
import { saveExample, writeExample } from '../../core/sweep/examples.ts';
import { sweepCommand } from '../../core/sweep/reproduce.ts';
import { alikeTrunks, scheduleFigure } from '../../renderer/screens/new-sweep/plan-view.ts';
import { readSavedDraft, savedParts } from '../../renderer/screens/new-sweep/saved-draft.ts';
import { readVariants, variantTexts } from '../../renderer/screens/new-sweep/variant-texts.ts';
import { scratch, scratchFile, thrownBy } from '../support/scratch.js';

const TRUNK = ['/text/a.txt', '/text/b, c.txt'];
const TRAINER = { dir: '/', variables: {}, decay: ['go', '{size}', '{note}'], checkpoint: '{run}/{branch}' };
const BASE = { data: TRUNK, budgets: [1000], settings: {} };

function throughForm(request, edit = () => {}, listed = {}) {
  const texts = variantTexts({ ...BASE, ...request }, TRUNK);
  edit(texts);
  return readVariants(texts, { external: 'trainer' in request, trunkPaths: TRUNK, listed });
}

describe('the form’s variants', () => {
  const some = (model, requiredKeys = []) => fc.record(model, { requiredKeys, noNullPrototype: true });
  const word = fc
    .string({ unit: fc.constantFrom(...'ab ,\'"=é{}'), maxLength: 6 })
    .map((text) => `x${text}y`);
  const share = fc.double({ min: 1e-9, max: 0.999, noNaN: true });
  const values = (value) => fc.uniqueArray(value, { minLength: 1, maxLength: 3, selector: String });
  const paths = values(word.map((name) => `/${name}`));
  const named = (change) =>
    fc.uniqueArray(change, { minLength: 1, maxLength: 3, selector: ({ name }) => name });
  const change = (model, required = []) => some({ name: word, ...model }, ['name', 'settings', ...required]);
  const ofDecay = { decayRatio: share, decayType: fc.constantFrom('linear', 'sqrt'), minLr: share };
  const steps = fc.integer({ min: 1, max: 1e9 });

  const withText = (changes) =>
    fc
      .tuple(changes, fc.array(share, { minLength: 3, maxLength: 3 }), fc.boolean())
      .map(([each, shares, isMixed]) => {
        const { length } = each.data ?? TRUNK;
        return isMixed && length > 1 ? { ...each, mix: shares.slice(0, length) } : each;
      });
  const text = { data: paths, field: word, encoding: word };
  const own = some({
    vary: some(
      {
        weight_decay: values(share),
        batch_size: values(fc.integer({ min: 1, max: 4096 })),
        new_schedule: values(fc.boolean()),
        mix: values(fc.tuple(share, share)),
        data: values(paths.map((each) => (each.length > 1 ? each : each[0]))),
        init_from: paths,
      },
      ['weight_decay'],
    ),
    recipes: named(
      change({
        settings: some({ lr: share, nEmbd: steps.map((n) => 1 + (n % 999)), newSchedule: fc.boolean() }),
      }),
    ),
    decays: named(withText(change({ settings: some(ofDecay), ...text }))),
    stages: named(withText(change({ settings: some(ofDecay), steps, valData: paths, ...text }, ['steps']))),
  });

  const variables = fc.dictionary(fc.constantFrom('size', 'note'), word, {
    minKeys: 1,
    noNullPrototype: true,
  });
  const command = fc.array(word, { minLength: 1, maxLength: 3 });
  const loss = fc.oneof(
    some({ pattern: word }, ['pattern']),
    some({ csv: word, column: word }, ['csv', 'column']),
  );
  const settings = some(ofDecay);
  const external = some(
    {
      trainer: fc.constant(TRAINER),
      vary: some({ size: values(steps), note: values(word) }, ['size']),
      recipes: named(change({ settings, variables })),
      decays: named(change({ settings, variables, command })),
      stages: named(
        change({ settings, variables, command, steps, loss, finalCheckpoint: word }, ['steps', 'command']),
      ),
    },
    ['trainer'],
  );

  test('come back as they went in, also after a reload', () => {
    fc.assert(
      fc.property(fc.oneof(own, external), (request) => {
        const { variants, problem } = throughForm(request);
        expect(problem).toBeUndefined();
        expect(variants).toEqual({ ...request, trainer: undefined });
        const draft = { variants: variantTexts({ ...BASE, ...request }, TRUNK) };
        expect(readSavedDraft(JSON.stringify(savedParts(draft)))).toEqual(draft);
      }),
    );
  });

  test.each([
    ['varied presets', { vary: { preset: ['modern', 'defaults'] }, settings: { dropout: 0.2 } }],
    [
      'a recipe whose rate a list overrules',
      { rates: [0.1], recipes: [{ name: 'a', settings: { lr: 0.2 } }] },
    ],
    [
      'some of the recipes',
      {
        vary: { recipe: ['c', 'a'] },
        recipes: [...'abc'].map((name, warmup) => ({ name, settings: { warmup } })),
      },
    ],
  ])('train the same models for %s', (_, request) => {
    const models = (each) => designSweep(each, null).trunks.map(({ lr, settings }) => ({ lr, settings }));
    const { variants } = throughForm(request);
    // The form leaves its list of one rate out where a recipe has its own.
    const rates = variants.recipes.some(({ settings }) => settings.lr) ? undefined : request.rates;
    expect(models({ ...BASE, ...request, ...variants, rates })).toEqual(models({ ...BASE, ...request }));
  });

  test('give a stage the decay that it had, where the sweep’s has changed since', () => {
    const inherited = { decayRatio: 0.3, minDecay: 1, decayType: 'sqrt' };
    const stages = [{ name: 's', steps: 5, settings: {}, inherited }];
    expect(throughForm({ stages }).variants.stages).toEqual([
      { name: 's', steps: 5, settings: { decayRatio: 0.3 } },
    ]);
  });

  test('have each fault at its own field, all at once', () => {
    const request = {
      vary: { dropout: [0], warmup: [1] },
      recipes: [{ name: 'r', settings: { lr: 1 } }],
      decays: ['a', 'b'].map((name) => ({ name, settings: { decayRatio: 0.1 } })),
      stages: [{ name: 's', steps: 5, settings: {} }],
    };
    const read = throughForm(
      request,
      ({ vary, decay, stage }) => {
        vary[0].text = '0, 2';
        decay[0].shares[TRUNK[0]] = '0.7';
        decay[1].name = ' a ';
        decay[1].settings[0].text = '1';
        stage[0].steps = '2.5';
      },
      { lr: 'Learning rates' },
    );
    const hints = (list) =>
      list.map((each) => Object.entries(each).map(([key, { hint }]) => `${key}: ${hint}`));
    expect(read.vary.map((problem) => problem?.hint)).toEqual([
      expect.stringContaining('below 1'),
      undefined,
    ]);
    expect(hints(read.recipe)).toEqual([[expect.stringMatching(/^setting 0: “Learning rates” has several/)]]);
    expect(hints(read.decay)).toEqual([
      [expect.stringMatching(/^shares: Give each path a share/)],
      ['name: Give each a name of its own.', expect.stringMatching(/^setting 0: .*below 1/)],
    ]);
    expect(hints(read.stage)).toEqual([['steps: Type a whole number.']]);
    expect(read.problem).toBe(read.vary[0]);
  });
});

test('a saved draft of another version, or a damaged one, opens with the parts that fit', () => {
  const saved = {
    name: 'mine',
    texts: { warmup: '5', gone: '1' },
    variants: { vary: 3 },
    asked: 'why',
    later: 1,
  };
  expect(readSavedDraft(JSON.stringify(saved))).toEqual({ name: 'mine', texts: { warmup: '5' } });
  expect([null, '{"name"', 'null'].map(readSavedDraft)).toEqual([{}, {}, {}]);
});

test('the command keeps a typed default, where a checkpoint’s run would give another value', () => {
  const request = { ...BASE, settings: { batchSize: 32, optimizer: 'adamw' } };
  expect(sweepCommand({ ...request, branchFrom: '/c' })).toMatch(/--batch-size 32 --optimizer adamw$/);
  expect(sweepCommand(request)).not.toContain('--batch-size');
});

test('the plan draws alike trunks once, and a line for each decay whose rates differ', () => {
  const decays = [{}, { weightDecay: 0 }, { decayRatio: 0.5, decayType: 'linear' }].map((settings, at) => ({
    name: `d${at}`,
    settings,
  }));
  const recipes = [{}, { decayRatio: 0.2 }].map((settings, at) => ({ name: `r${at}`, settings }));
  const design = designSweep({ ...BASE, seeds: [1, 2], rates: [1], decays, recipes }, null);
  const tree = planTree(design);
  expect(alikeTrunks(tree).map((alike) => alike.map(({ length }) => length))).toEqual([
    [900, 900],
    [800, 800],
  ]);
  const { lines } = scheduleFigure(design, tree, (steps) => steps, 0);
  expect(lines.map(({ label, x }) => [label, x[0], x.at(-1)])).toEqual([
    ['Trunk', 0, 900],
    ['budget 1,000, d2', 500, 1000],
    ['budget 1,000, d0', 900, 1000],
  ]);
  lines[1].x.forEach((step, at) => expect(lines[1].y[at]).toBeCloseTo((1000 - step) / 500, 2));
});

describe('a question', () => {
  test.each(QUESTION_IDS)('%s has seeds, and a design for a checkpoint and for another trainer', (id) => {
    const { design, around } = QUESTIONS[id];
    const requests = [
      design,
      { ...around({ lr: 1e-3, external: false }), branchFrom: '/checkpoint' },
      { ...around({ lr: 1e-3, external: true }), trainer: TRAINER },
    ];
    for (const request of requests) {
      const { trunks, notes } = designSweep({ ...BASE, ...request }, null);
      expect(new Set(trunks.map(({ seed }) => seed)).size).toBeGreaterThan(1);
      expect(notes).toEqual([]);
    }
  });

  test('gives the candidate none of the trunk and 30 % of the decay', () => {
    expect(candidateMixes([3, 99, 1], 1)).toEqual({ trunk: [0.75, 0, 0.25], decay: [0.525, 0.3, 0.175] });
    expect(candidateMixes([0, 0], 0)).toEqual({ trunk: [0, 1], decay: [0.3, 0.7] });
  });

  test.each(QUESTION_IDS)('%s has the same example in a folder as in the window', (id) => {
    const [file, ...texts] = writeExample(id, path.join(scratch(), 'new'));
    const inWindow = saveExample(id);
    const byName = (request) => JSON.parse(JSON.stringify(request).replace(/"\/[^"]*\//g, '"'));
    expect(byName({ ...readSweepFile(file), out: undefined })).toEqual(byName(inWindow));
    const saved = [...inWindow.data, ...(inWindow.tasks ?? [])];
    expect(texts.map((each) => fs.readFileSync(each, 'utf8'))).toEqual(
      saved.map((each) => fs.readFileSync(each, 'utf8')),
    );
  });

  test('writes its example twice, and over nothing else', () => {
    const folder = scratch();
    const [file, text] = writeExample('rate', folder);
    expect(writeExample('rate', folder)).toEqual([file, text]);
    fs.rmSync(file);
    fs.writeFileSync(text, 'mine');
    expect(thrownBy(() => writeExample('rate', folder)).message).toContain(text);
    expect(fs.readdirSync(folder)).toEqual(['fables.txt']);
    expect(fs.readFileSync(text, 'utf8')).toBe('mine');
  });
});

test('the generated sums are right, and so is one choice of each question', () => {
  const isRight = (line) => {
    const [a, b, sum] = /^(\d) \+ (\d) = (\d+)$/.exec(line).slice(1).map(Number);
    return a + b === sum;
  };
  const lines = new Set(exampleSums(20_000).trim().split('\n'));
  expect([...lines].filter(isRight)).toHaveLength(100);
  expect(lines.size).toBe(100);
  expect(readTasks([scratchFile('addition.jsonl', exampleSumsTask())]).notes).toEqual([]);
  for (const line of exampleSumsTask().trim().split('\n')) {
    const { context, choices, answer } = JSON.parse(line);
    expect(choices.map((choice) => isRight(`${context} ${choice}`))).toEqual(
      [0, 1, 2, 3].map((at) => at === answer),
    );
  }
});
