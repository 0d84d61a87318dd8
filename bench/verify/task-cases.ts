/** Task files whose questions are awkward to score: each kind of context is crossed with each kind of choices. */
import fs from 'node:fs';
import path from 'node:path';
import { cross } from 'd3-array';
import { exampleText } from '../../core/data/example-text.ts';
import { exampleQuestions } from '../../core/infer/tasks/example.ts';
import type { TaskItem } from '../../core/infer/tasks/task.ts';

const CONTEXTS = [
  'The capital of France is',
  'The smith put the iron in the ',
  'Three spaces follow   ',
  'Question: What melts in the sun?\nAnswer:\n',
  'A tab\t',
  // Python strips these three from the end of a context, and JavaScript only the first.
  'No break\u00a0',
  'Next line\u0085',
  'Unit separator\u001f',
  // And this one JavaScript alone.
  'A mark\ufeff',
  '  Café in 東京 🙂, naïve',
  'Windows\r\nline ends',
  '<|endoftext|>A new text begins',
  '',
];

const CHOICES = [
  ['Paris', 'fire', 'ice', 'here'],
  ['a', 'a place where nobody had ever thought to look for it before'],
  // Bytes, UTF-16 units and characters each give another length.
  ['🙂🙂🙂🙂', 'éééé', '東京都', 'snow'],
  [' water', 'water ', '\nwater'],
  ['same', 'same', 'zqxj'],
  ['', 'nothing'],
  ['<|endoftext|>', '12', '.'],
];

/** Without a delimiter, a token may span the context and the choice. */
const JOINED = cross(
  ['The black', '12+3', 'She was walk', 'Ends in a space ', ''],
  [
    ['smith at work', 'ing home now', ' bird sang'],
    ['ing it', 'e or', ' a b'],
    ['4=46, no more', '<|endoftext|>It began'],
  ],
);

const withAnswers = (pairs: [string, string[]][]): TaskItem[] =>
  pairs.map(([context, choices], at) => ({ context, choices, answer: at % choices.length }));

/**
 * Writes the files, and gives their paths. For a model with a short context, `fits` chooses the choices that it has room
 * for. Two contexts have `longest` characters or so, which should be more than it has room for.
 */
export function writeTaskCases(
  folder: string,
  { longest, plain, fits }: { longest: number; plain: number; fits: (choice: string) => boolean },
): string[] {
  const long = [0, 1].map((extra) => exampleText(longest + 1000 * extra).slice(1000 * extra, -2 - extra));
  const tasks = {
    awkward: withAnswers([...cross(CONTEXTS, CHOICES), ...cross(long, CHOICES.slice(1, 2))]),
    joined: withAnswers(JOINED).map((item) => ({ ...item, target_delimiter: '' })),
    plain: exampleQuestions().slice(0, plain),
  };
  return Object.entries(tasks).flatMap(([name, items]) => {
    const lines = items
      .filter(({ choices }) => choices.every(fits))
      .map((item) => `${JSON.stringify(item)}\n`);
    if (lines.length === 0) return [];
    fs.writeFileSync(path.join(folder, `${name}.jsonl`), lines.join(''));
    return path.join(folder, `${name}.jsonl`);
  });
}
