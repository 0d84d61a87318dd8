import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { detectDropKind } from '../../core/api/sidecars/drop-kind.ts';
import { readSweepFile } from '../../core/sweep/design/sweep-file.ts';
import { openSweepFile } from '../../core/sweep/dropped-file.ts';
import { findCheckpoints } from '../../core/sweep/external/find-files.ts';
import { joinWords, splitWords } from '../../core/sweep/external/shell-words.ts';
import { fillTemplate, fillArguments } from '../../core/sweep/external/template.ts';
import { designSweep } from '../../core/sweep/design/design.ts';
import { planSweep } from '../../core/sweep/plan.ts';
import { sweepFileText } from '../../core/sweep/reproduce.ts';
import { workspacePath } from '../../core/system/paths.ts';
import { attempt } from '../../renderer/lib/attempt.ts';
import {
  commandTexts,
  statedParameters,
  trainerFrom,
} from '../../renderer/screens/new-sweep/command-texts.ts';
import { scratch, scratchFile, thrownBy } from '../support/scratch.js';

const awkward = fc.string({ unit: fc.constantFrom(...'ab \n\t\'"\\$(){}*;|&<>~é') });
const read = (content) =>
  readSweepFile(
    scratchFile(
      'sweep.json',
      typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    ),
  );

test('a sweep file asks for a new schedule with true', () => {
  const request = read({ budgets: [10], new_schedule: true });
  expect(read(sweepFileText(request)).settings).toEqual({ newSchedule: true });
  expect(thrownBy(() => read({ budgets: [10], new_schedule: 1 })).message).toContain('must be true or false');
});

describe('a template', () => {
  test('pads, offsets, lists and leaves JSON alone', () => {
    const values = { branch: 18, branches: [9, 18] };
    expect(fillTemplate('{branch:03} {branch-1:02d} {branches} {{branch}} {"a": 1}', values)).toBe(
      '018 17 9,18 {branch} {"a": 1}',
    );
    expect(fillArguments(['--at', '{branches:02...}', '[{branches}]'], values)).toEqual([
      '--at',
      '09',
      '18',
      '[9,18]',
    ]);
  });

  test('makes one argument of any value, and never reads it again', () => {
    fc.assert(
      fc.property(
        awkward,
        (text) =>
          void expect(fillArguments(['-x={a}'], { a: `{b}${text}`, b: '' })).toEqual([`-x={b}${text}`]),
      ),
    );
  });

  test.each(['{nope}', '{constructor}'])('refuses %s, and lists what there is', (template) => {
    expect(thrownBy(() => fillTemplate(template, { tag: 'x' })).hint).toContain('{tag}');
  });
});

describe('a command line', () => {
  test('splits back into the words that it was joined from', () => {
    fc.assert(
      fc.property(fc.array(awkward), (words) => void expect(splitWords(joinWords(words))).toEqual(words)),
    );
  });

  test('follows quotes and joined lines, and expands nothing', () => {
    expect(splitWords('a "b \\"c\\" \\d" \\\n  e\\ f $HOME \'\' *')).toEqual([
      'a',
      'b "c" \\d',
      'e f',
      '$HOME',
      '',
      '*',
    ]);
  });

  test.each(['a | tee log', 'a && b', 'a > log', 'a 2>&1', 'a "b'])('refuses %s', (line) => {
    expect(thrownBy(() => splitWords(line)).code).toBe('bad-command');
  });
});

describe('checkpoints are found', () => {
  const found = (pattern, names, values = {}) => {
    const folder = scratch(Object.fromEntries(names.map((name) => [name, 'x'])));
    return [...findCheckpoints(pattern, values, folder).saved].map(([at, file]) => [
      at,
      path.relative(folder, file),
    ]);
  };

  test('only under the very name that the pattern gives', () => {
    const names = ['e_018.ckpt', 'e_1000.ckpt', 'e_36.ckpt', 'e_072.ckpt.tmp', 'e_090xckpt'];
    expect(found('e_{branch:03}.ckpt', names)).toEqual([
      [18, 'e_018.ckpt'],
      [1000, 'e_1000.ckpt'],
    ]);
  });

  test('with wildcards, offsets, and the number in a folder’s name', () => {
    expect(found('v*/epoch={branch-1}-step=*.ckpt', ['v0/epoch=17-step=900.ckpt'])).toEqual([
      [18, 'v0/epoch=17-step=900.ckpt'],
    ]);
    expect(found('s{branch}/m{branch}', ['s1/m1', 's2/m3'])).toEqual([[1, 's1/m1']]);
    expect(found('*{branch}', ['step120'])).toEqual([[120, 'step120']]);
  });

  test('with a value as text, whatever is in it', () => {
    expect(found('{root}/{branch}', ['a*(1)/5', 'ab(1)/6'], { root: 'a*(1)' })).toEqual([[5, 'a*(1)/5']]);
  });

  test('as the newest, where several fit', () => {
    const folder = scratch({ 'a/1': 'x', 'b/1': 'x', 'c/1': '' });
    fs.utimesSync(path.join(folder, 'b/1'), 1, 1);
    expect(findCheckpoints(`${folder}/*/{branch}`, {}, os.tmpdir()).saved.get(1)).toBe(
      path.join(folder, 'a/1'),
    );
  });

  test('only where a save has left more than a name', () => {
    const folder = scratch({
      1: '',
      '2/a/nothing.txt': '',
      '3/.DS_Store': 'x',
      '4/config.json': '{}',
      '4/model.safetensors': '',
      '6/shards/0.pt': 'x',
      '6/_SUCCESS': '',
    });
    fs.mkdirSync(path.join(folder, '5'));
    fs.symlinkSync('1', path.join(folder, '7'));
    fs.symlinkSync('6', path.join(folder, '8'));
    const { saved, empty } = findCheckpoints('{branch}', {}, folder);
    expect([...saved.keys()]).toEqual([6, 8]);
    expect([...empty.keys()]).toEqual([1, 2, 3, 4, 5, 7]);
  });
});

describe('a sweep file', () => {
  const TRAINER = { decay: 'train {checkpoint}', checkpoint: '{run}/{branch}' };

  test('may have comments, short numbers, single values and any encoding', () => {
    const text =
      '{ // mine\r\n "budgets": "1M, 2M", "settings": "8-1-1", "lr": "5e-4", "data": "café.txt", "batch_size": 4, }';
    for (const content of [text, iconv.encode(text, 'utf16'), iconv.encode(text, 'latin1')]) {
      const request = read(content);
      expect(request).toMatchObject({
        budgets: [1e6, 2e6],
        sizes: ['8-1-1'],
        settings: { lr: 5e-4, batchSize: 4 },
      });
      expect(path.relative(request.out, request.data[0])).toBe('../café.txt');
    }
  });

  test('reads back as it was saved, and as the form holds it', () => {
    const text = awkward.map((middle) => `a${middle}b`);
    const line = text.map((each) => each.replaceAll('\n', ''));
    const maybe = (value) => fc.option(value, { nil: undefined });
    const reading = fc.oneof(fc.record({ pattern: text }), fc.record({ csv: text, column: text }));
    const trainers = fc.record({
      dir: fc.constantFrom('/lab/my project', '~/project'),
      variables: fc.dictionary(fc.constantFrom('root', 'dataRoot'), line),
      decay: fc.array(awkward, { minLength: 1 }),
      trunk: maybe(fc.array(text, { minLength: 1 })),
      trunkResume: maybe(fc.array(text, { minLength: 1 })),
      checkpoint: text,
      finalCheckpoint: maybe(text),
      loss: maybe(reading),
      valBySource: maybe(fc.record({ web: reading, code: reading })),
      scores: maybe(fc.record({ 'a task': reading })),
      params: maybe(fc.oneof(reading, fc.constantFrom(5e6, { bySetting: { '8-1-1': 700 } }))),
      tokens: maybe(fc.oneof(reading, fc.constant({ perUnit: 1.5e6 }))),
    });
    fc.assert(
      fc.property(trainers, (trainer) => {
        const request = {
          data: [],
          out: '/out',
          budgets: [20],
          rates: [5e-4],
          settings: { minLr: 0, unit: 'epochs' },
          trainer,
        };
        expect(read(sweepFileText(request))).toEqual(request);
        expect(trainerFrom(commandTexts(trainer))).toEqual(trainer);
      }),
      { numRuns: 40 },
    );
  });

  test.each([
    ['{\n"budgets": [20],\n"lr": 1 2}', /line 3: this is not valid JSON/],
    ['{"budgets": [20],\n"budgets": [40]}', /line 2: "budgets" is given twice/],
    ['['.repeat(100_000), /not valid JSON/],
    ['[20]', /one JSON object/],
    [{ budget: [20] }, /"budget" is not a key/],
    [{ unit: 'epochs' }, /"budgets" is missing/],
    [{ budgets: [20], unit: 'days' }, /"unit" must be one of steps, epochs, tokens\.$/],
    [{ budgets: '10,000' }, /"budgets" must be a number, such as/],
    [{ budgets: [20], lr: '0,8' }, /"lr" must be a number/],
    [{ budgets: [] }, /"budgets" is empty/],
    [{ budgets: [20], out: '' }, /"out" is empty/],
    [{ budgets: [20], name: 'n'.repeat(201) }, /"name" must have at most 200 characters/],
    [{ budgets: [20], trainer: 'train.py' }, /"trainer" must be one JSON object/],
    [{ budgets: [20], trainer: { ...TRAINER, dekay: 'a' } }, /"trainer.dekay" is not a key/],
    [{ budgets: [20], trainer: { ...TRAINER, params: -1 } }, /"trainer.params" must be/],
    [{ budgets: [20], version: 2 }, /newer Anneal/],
    [{ budgets: [20], trainer: { decay: ['a'] } }, /has no "checkpoint"/],
    [{ budgets: [20], trainer: { ...TRAINER, loss: { csv: 'a' } } }, /"trainer.loss" must be \{"pattern"/],
  ])('is refused with the cause (%#)', (content, message) => {
    expect(thrownBy(() => read(content))).toMatchObject({
      refused: true,
      message: expect.stringMatching(message),
    });
  });

  test('with any value under any key is read, or refused in our own words', () => {
    const keys = fc.constantFrom('budgets', 'settings', 'lr', 'unit', 'data', 'name', 'out', 'version');
    const inner = fc.constantFrom('preset', 'dir', 'variables', 'decay', 'loss', 'params', 'tokens');
    const value = fc.jsonValue({ maxDepth: 2 });
    const lists = fc.constantFrom('recipes', 'decays', 'stages');
    const varied = fc.constantFrom('mix', 'data', 'lr', 'preset', 'n_head', 'steps', 'recipe', 'name');
    const files = fc.oneof(
      fc
        .tuple(fc.oneof(lists, fc.constant('vary')), value)
        .map(([key, each]) => ({ budgets: [20], [key]: each })),
      fc.tuple(varied, value).map(([key, each]) => ({ budgets: [20], vary: { [key]: each } })),
      fc
        .tuple(lists, varied, value)
        .map(([list, key, each]) => ({ budgets: [20], [list]: [{ name: 'a', [key]: each }] })),
      fc.tuple(keys, value).map(([key, each]) => ({ budgets: [20], [key]: each })),
      fc.tuple(inner, value).map(([key, each]) => ({ budgets: [20], trainer: { ...TRAINER, [key]: each } })),
    );
    fc.assert(
      fc.property(files, (content) => {
        const { problem } = attempt(() => designSweep(read(content), null));
        expect(problem?.refused).not.toBe(false);
        expect(problem?.message ?? '').not.toMatch(
          /Invalid (input|option|key)|Too (small|big)|expected|undefined/,
        );
      }),
    );
  });

  test.each([
    [{ decay: 'train {epochs}' }, {}, /"decay": \{epochs\} has no value/],
    [{ trunk: 'train {tag}' }, {}, /"trunk": \{tag\} has no value/],
    [{ checkpoint: 'last.ckpt' }, {}, /same for every branch/],
    [{ checkpoint: '{setting}/{branch}' }, { seeds: [1, 2] }, /same for two trunks/],
    [{ variables: { lr: 1 } }, {}, /sweep itself sets \{lr\}/],
    [{ loss: { pattern: 'loss=(' } }, {}, /not valid/],
    [{ loss: { pattern: 'loss=\\S+' } }, {}, /no group/],
    [{ params: 100 }, { settings: ['8-1-1', '9-1-1'] }, /no count of its own for 9-1-1/],
    [{}, { batch_size: 4 }, /{setting:batchSize} cannot apply/],
    [{}, { warmup: 19, unit: 'epochs' }, /epoch 18, inside the warmup of 19 epochs/],
  ])('with the trainer %j and %j is refused before anything runs', (trainer, keys, message) => {
    const request = read({ budgets: [20], ...keys, trainer: { ...TRAINER, ...trainer } });
    expect(thrownBy(() => planSweep(request, null)).message).toMatch(message);
  });
});

describe('a sweep file that a browser has uploaded', () => {
  const FILE = JSON.stringify({
    budgets: [20],
    data: ['text.txt', '../other.txt', '/data/web'],
    trainer: { decay: 'train', checkpoint: '{branch}' },
  });
  function upload(drop, files) {
    fs.cpSync(scratch(files), workspacePath('uploads', drop), { recursive: true });
    return (...names) => workspacePath('uploads', drop, ...names);
  }
  const lost = ({ relative }) => relative.filter(({ isFound }) => !isFound).map(({ typed }) => typed);

  test('alone has no folder, until the user names it', () => {
    const file = upload('alone', { 'mine.json': FILE })('mine.json');
    fs.writeFileSync(workspacePath('uploads', 'other.txt'), 'Not of this drop.');
    const opened = openSweepFile(file);
    expect(lost(opened)).toEqual(['./mine.out', 'text.txt', '../other.txt', '.']);
    expect(opened.request).toMatchObject({ out: undefined, name: 'mine' });
    expect(openSweepFile(file, '/lab/project')).toMatchObject({
      relative: [],
      request: {
        out: '/lab/project/mine.out',
        data: ['/lab/project/text.txt', '/lab/other.txt', '/data/web'],
        trainer: { dir: '/lab/project' },
      },
    });
  });

  test('in its folder is found there, with what came along, and its sweep stays out of the uploads', () => {
    const at = upload('whole', {
      'p/mine.json': FILE,
      'p/text.txt': 'a',
      'p/mine.out/anneal-sweep.json': '{}',
    });
    expect(detectDropKind([at('p')]).sweepFiles).toEqual([at('p/mine.json')]);
    const opened = openSweepFile(at('p/mine.json'));
    expect(lost(opened)).toEqual(['./mine.out', '../other.txt']);
    expect(opened.request).toMatchObject({
      out: undefined,
      data: { 0: at('p/text.txt') },
      trainer: { dir: at('p') },
    });
  });
});

test('the form reads counts of parameters with commas between them and inside them', () => {
  expect(statedParameters('812,000')).toBe(812_000);
  expect(statedParameters('8-1-1=1,000,16-1-1 = 3,2M; 32-1-1=5k,')).toEqual({
    bySetting: { '8-1-1': 1000, '16-1-1': 3.2e6, '32-1-1': 5000 },
  });
  expect(thrownBy(() => statedParameters('0,8')).hint).toBe('Type a whole number.');
});
