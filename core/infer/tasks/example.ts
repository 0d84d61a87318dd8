/** A task that needs no network: to say again who a fable of the example text is about. */
import fs from 'node:fs';
import path from 'node:path';
import { exampleText } from '../../data/example-text.ts';
import { replaceFile } from '../../system/files.ts';
import { workspacePath } from '../../system/paths.ts';
import type { TaskItem } from './task.ts';

const [QUESTIONS, CHOICES] = [200, 4];
/** A tale's first sentence, and its second up to the name. */
const OPENING = /^(?:(\w+) was a .*?|Near the .*? called (\w+))\. .*?(?= (?:\1\2) )/gm;

export function exampleQuestions(): TaskItem[] {
  // These tales come after those that a model of the example has read.
  const known = exampleText().length;
  const unread = exampleText(known + 1000 * QUESTIONS).slice(known);
  const tales = Array.from(unread.matchAll(OPENING), ([context, first = '', second = '']) => ({
    context,
    name: first + second,
  }));
  return tales.slice(0, QUESTIONS).map(({ context }, at) => {
    const [right, ...wrong] = new Set(tales.slice(at).map(({ name }) => name));
    const answer = at % CHOICES;
    return { context, choices: wrong.slice(0, CHOICES - 1).toSpliced(answer, 0, right), answer };
  });
}

export function saveExampleTask(): string {
  const file = workspacePath('examples', 'fable-names.jsonl');
  if (fs.existsSync(file)) return file;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  replaceFile(
    file,
    exampleQuestions().map((question) => `${JSON.stringify(question)}\n`),
  );
  return file;
}
