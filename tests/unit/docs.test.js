/** Checks that the manual's links lead somewhere, that its tables are whole, and that its commands exist. */
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { buildProgram } from '../../cli/main.ts';

const ROOT = path.join(import.meta.dirname, '../..');
const DOCS = fs
  .readdirSync(path.join(ROOT, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const CODE_BLOCK = /^```(\w*)\n([^]*?)^```$/gm;
const INLINE_CODE = /`([^`]+)`/g;

const program = buildProgram();
const read = (page) => fs.readFileSync(path.join(ROOT, page), 'utf8').replaceAll('\r\n', '\n');
const proseOf = (page) => read(page).replace(CODE_BLOCK, '');
const firstGroups = (text, pattern) => [...text.matchAll(pattern)].map(([, group]) => group);
const subcommand = (command, name) => command.commands.find((each) => each.name() === name);

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = (page) =>
  firstGroups(proseOf(page), /^#+ (.*)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );

/** A page's links into the repository, each with the path of its file from the root. */
const linksOf = (page) =>
  firstGroups(proseOf(page).replace(INLINE_CODE, ''), /\]\(([^)]+)\)/g)
    .filter((link) => !/^[a-z]+:/.test(link))
    .map((link) => {
      const [file, anchor] = link.split('#');
      return { link, anchor, file: file ? path.posix.join(path.posix.dirname(page), file) : page };
    });

/** The words after `anneal` in each command that a page shows. In prose, the word `anneal` may be left out. */
function commandsOf(page) {
  const typed = [...read(page).matchAll(CODE_BLOCK)].flatMap(([, language, code]) => {
    const lines = code.replaceAll('\\\n', ' ');
    if (language === 'console') return firstGroups(lines, /^\$ (.*)$/gm);
    return language === 'sh' ? lines.split('\n') : [];
  });
  const quoted = firstGroups(proseOf(page), INLINE_CODE).map((code) =>
    subcommand(program, code.split(/\s/)[0]) ? `anneal ${code}` : code,
  );
  return [...typed, ...quoted]
    .flatMap((line) => line.replace(/"[^"]*"|'[^']*'| #.*| -- .*/g, '').split(/&&|[|;]/))
    .map((line) => line.trim().split(/\s+/))
    .filter(([first]) => first === 'anneal')
    .map((words) => words.slice(1));
}

/** The words that are neither a subcommand nor a flag of the command that they follow. */
function unknownWords(command, words) {
  const [first = '', ...rest] = words;
  if (command.commands.length > 0 && /^[a-z]/.test(first)) {
    const next = subcommand(command, first);
    return next ? unknownWords(next, rest) : [first];
  }
  const flags = ['--help', ...command.options.flatMap(({ long, short }) => [long, short])];
  return words.filter((word) => /^--?[a-z]/i.test(word) && !flags.includes(word.split('=')[0]));
}

describe.each(['README.md', ...DOCS])('%s', (page) => {
  test('links only to files and headings that exist', () => {
    const broken = linksOf(page).filter(
      ({ file, anchor }) =>
        !fs.existsSync(path.join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor)),
    );
    expect(broken.map(({ link }) => link)).toEqual([]);
  });

  test('has as many cells in each row of a table as in its header', () => {
    const width = (row) => row.split(/(?<!\\)\|/).length;
    const uneven = firstGroups(proseOf(page), /((?:^\|.*\n)+)/gm).flatMap((table) => {
      const [header, ...rows] = table.trimEnd().split('\n');
      return rows.filter((row) => width(row) !== width(header));
    });
    expect(uneven).toEqual([]);
  });

  test('shows only commands and flags that exist', () => {
    const unknown = commandsOf(page).flatMap((words) =>
      unknownWords(program, words).map((word) => `${word} in: anneal ${words.join(' ')}`),
    );
    expect(unknown).toEqual([]);
  });
});

test('the README links to every page', () => {
  const linked = linksOf('README.md').map(({ file }) => file);
  expect(DOCS.filter((page) => !linked.includes(page))).toEqual([]);
});

test('a wrong command or flag would be noticed', () => {
  expect(commandsOf('docs/tutorial.md')).toContainEqual(
    expect.arrayContaining(['sweep', 'run', '--dropout']),
  );
  expect(unknownWords(program, ['sweep', 'plan', '--budgets', '1', '--detach'])).toEqual(['--detach']);
  expect(unknownWords(program, ['sweep', 'start'])).toEqual(['start']);
});
