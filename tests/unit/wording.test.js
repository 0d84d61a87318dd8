/** How the terminal and the window word Anneal's messages, and how they read typed numbers. */
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import ts from 'typescript';
import { describe, expect, test, vi } from 'vitest';
import { buildProgram } from '../../cli/main.ts';
import { parseNumber, parseWholeNumber, printResult } from '../../cli/terminal.ts';
import { readTypedNumber } from '../../core/formats/typed-number.ts';
import { flagOf, inTerminalWords, wordFor, wordResult } from '../../core/system/wording.ts';
import { SETTING_NAMES } from '../../core/train/settings/settings.ts';
import {
  inWindowWords,
  LABELLED_KEYS,
  labelsOf,
  storedInWindowWords,
} from '../../renderer/lib/words/in-window-words.ts';
import { ROOT } from '../support/anneal.js';

describe('a message', () => {
  test.each([
    ['Lower {setting:minLr}.', 'Lower --min-lr.', 'Lower “Final rate”.'],
    ['Use {setting:device=cpu}.', 'Use --device cpu.', 'Use “Device: cpu”.'],
    ['Use {setting:on=16-1-2=a}.', 'Use --on 16-1-2=a.', 'Use “Run on: 16-1-2=a”.'],
    ['3 heads ({setting:nHead}) fail.', '3 heads (--n-head) fail.', '3 heads fail.'],
    ['{terminal:Add {setting:force}}{window:Ask}.', 'Add --force.', 'Ask.'],
    ['{terminal:Stop a{1}}{window:Stop it}.', 'Stop a{1}.', 'Stop it.'],
    ['Give {out} and {"a":1}.', 'Give {out} and {"a":1}.', 'Give {out} and {"a":1}.'],
  ])('%s is worded for each host', (message, terminal, window) => {
    expect([inTerminalWords(message), inWindowWords(message)]).toEqual([terminal, window]);
  });

  test.each([
    [
      'Use a lower --lr than 0.1, or a longer --warmup.',
      'Use a lower “Learning rate” than 0.1, or a longer “Warmup”.',
    ],
    ['Start anew with --device cpu, or --on auto.', 'Start anew with “Device: cpu”, or “Run on: auto”.'],
    ['Go on with --init-from /a/--lr', 'Go on with “Continue” /a/--lr'],
    ['Skipped --seed.txt, --lrx, --mem and "a --lr b".', 'Skipped --seed.txt, --lrx, --mem and "a --lr b".'],
  ])('that was stored as %s is worded for the window', (stored, window) => {
    expect(storedInWindowWords(stored)).toBe(window);
  });

  test("is worded anywhere in a result, and the user's text is not", () => {
    const [own, users] = ['{setting:lr}', 'f({window:w}, {setting:x})'];
    const result = (text) => ({
      jobs: [{ name: users, problem: { hint: text }, samples: [{ text: users }] }],
      progress: { text, fraction: null },
      text: users,
      rows: [[users]],
      values: Float64Array.of(1),
    });
    expect(wordResult(result(own), inTerminalWords)).toEqual(result('--lr'));

    const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
    printResult({ json: true }, { name: users, notes: [own] }, () => '');
    printResult({}, { name: users }, () => `${users}: ${own}`);
    const [[json], [text]] = write.mock.calls;
    write.mockRestore();
    expect([JSON.parse(json), text]).toEqual([{ name: users, notes: ['--lr'] }, `${users}: --lr\n`]);
  });
});

describe('the source', () => {
  const filesIn = (folder) =>
    fs
      .readdirSync(path.join(ROOT, folder), { recursive: true })
      .filter((name) => /\.(ts|svelte)$/.test(name))
      .map((name) => ({
        file: path.join(folder, name),
        code: fs.readFileSync(path.join(ROOT, folder, name), 'utf8'),
      }));

  /** Its strings and templates, in which … stands for each computed part. */
  function textsOf({ file, code }) {
    const texts = [];
    (function visit(node) {
      if (ts.isStringLiteralLike(node)) texts.push({ file, text: node.text });
      if (ts.isTemplateExpression(node)) {
        const parts = [node.head, ...node.templateSpans.map(({ literal }) => literal)];
        texts.push({ file, text: parts.map(({ text }) => text).join('…') });
      }
      ts.forEachChild(node, visit);
    })(ts.createSourceFile(file, code, ts.ScriptTarget.Latest));
    return texts;
  }

  const flagsOf = (command) => [
    ...command.options.map(({ long }) => long),
    ...command.commands.flatMap(flagsOf),
  ];
  const flags = new Set(flagsOf(buildProgram()));
  const [core, cli, renderer] = ['core', 'cli', 'renderer'].map(filesIn);
  const inCore = core.flatMap(textsOf);
  const inWindow = renderer.map(({ file, code }) => ({ file, text: code }));
  const asTheWindowGets = (text) => wordFor('window', text, (key) => `{setting:${key}}`);
  const keysIn = (texts) =>
    texts.flatMap(({ file, text }) =>
      [...text.matchAll(/\{setting:(\w+)[=}]/g)].map(([, key]) => ({ file, key })),
    );

  test('names only settings that are flags', () => {
    const named = keysIn([...inCore, ...cli.flatMap(textsOf), ...inWindow]);
    expect(named.length).toBeGreaterThan(50);
    expect(named.filter(({ key }) => !flags.has(flagOf(key)))).toEqual([]);
    expect(LABELLED_KEYS.filter((key) => !flags.has(flagOf(key)))).toEqual([]);
  });

  test('names to the window only settings that have a label', () => {
    const texts = inCore.map(({ file, text }) => ({
      file,
      text: asTheWindowGets(text.replace(/ \(\{setting:\w+\}\)/g, '')),
    }));
    expect(keysIn([...texts, ...inWindow]).filter(({ key }) => labelsOf(key).length === 0)).toEqual([]);
  });

  test('has a field or a button for each label', () => {
    const screens = renderer
      .filter(({ file }) => /screens|components/.test(file))
      .map(({ code }) => code)
      .join();
    const shown = new Set(
      screens
        .split(/['"<>{}]|\n/)
        .concat(screens.split(/["<>{}\n]/))
        .map((text) => text.trim()),
    );
    const labels = LABELLED_KEYS.filter((key) => !SETTING_NAMES.includes(key)).flatMap(labelsOf);
    expect(labels.filter((label) => !shown.has(label))).toEqual([]);
  });

  test('of core has no sentence that gives the window a flag or a command', () => {
    const sentences = inCore.filter(({ text }) => /[a-z`…] .*[.?]$|^[A-Z][a-z]+ [a-z]/s.test(text));
    const namesOne = ({ text }) =>
      /`anneal\b/.test(asTheWindowGets(text)) ||
      asTheWindowGets(text)
        .match(/(?<![\w"-])--[a-z][a-z\d-]*/g)
        ?.some((flag) => flags.has(flag));
    expect(sentences.filter(namesOne)).toEqual([]);
  });
});

describe('a typed number', () => {
  test.each([
    ['0,8', false, 0.8],
    ['0,001', false, 0.001],
    ['1,5e-3', false, 0.0015],
    ['1.000', false, 1],
    ['1,234.5', false, 1234.5],
    ['1,000', true, 1000],
    ['1.000.000', true, 1e6],
    ['1 000', true, 1000],
    [' 2.5k', true, 2500],
    ['2.0', true, 2],
    ['1,000', false, /may mean 1000 or 1\./],
    ['2.000', true, /may mean 2 or 2000\./],
    ['0,1', true, /whole number/],
    ['1,2,3', false, /such as 0.8/],
  ])('%j, whole: %j, gives %s', (text, whole, expected) => {
    expect(readTypedNumber(text, { whole })).toEqual(
      expected instanceof RegExp ? { problem: expect.stringMatching(expected) } : { value: expected },
    );
  });

  test('is never misread, however a locale writes it', () => {
    const locale = fc.constantFrom('en-US', 'de-DE', 'fr-FR', 'de-CH');
    fc.assert(
      fc.property(fc.nat(1e9), fc.nat(4), locale, (digits, decimals, where) => {
        const [number, whole] = [digits / 10 ** decimals, decimals === 0];
        const text = number.toLocaleString(where, { maximumFractionDigits: decimals });
        // With one point and no comma, a number that may have decimals is read as a program would.
        fc.pre(whole || where !== 'de-DE' || text.includes(','));
        const { value, problem } = readTypedNumber(text, { whole });
        if (problem) expect(problem).toContain(`${number}`);
        else expect(value).toBe(number);
      }),
    );
  });

  test('is read in the terminal too, where a literal keeps its meaning', () => {
    expect(['1,000', '2k', '1.000', '0x10', '1_000'].map(parseWholeNumber)).toEqual([
      1000, 2000, 1, 16, 1000,
    ]);
    expect(parseNumber('0,8')).toBe(0.8);
    expect(() => parseNumber('1,000')).toThrow('may mean 1000 or 1');
    expect(() => parseWholeNumber('0,1')).toThrow('whole number');
    expect(() => parseNumber('')).toThrow('must be a number');
  });
});
