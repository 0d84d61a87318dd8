/** Reads files of multiple-choice questions. */
import path from 'node:path';
import { readContentStart, uncompressedName } from '../../formats/compressed.ts';
import {
  checkEncodingName,
  decodeFile,
  detectEncoding,
  HEAD_BYTES,
  startsAsBinary,
} from '../../formats/encoding.ts';
import { refuseLfsPointer } from '../../formats/lfs-pointer.ts';
import { holdsJson, readJson, type JsonRecord } from '../../formats/tables/json.ts';
import { fieldsOf, listOf } from '../../formats/tables/json-layouts.ts';
import { StrictWarnings, ReadWarnings } from '../../formats/tables/warnings.ts';
import { AnnealError, refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { userPath } from '../../system/paths.ts';
import { formatInteger, plural } from '../../system/units.ts';
import { resolveAnswers } from './answers.ts';
import { EXAMPLE, hasChoices, isQuestion, questionOf } from './fields.ts';
import type { Task, TaskItem } from './task.ts';

export const MAX_TASKS = 100;
export const MAX_QUESTIONS = 100_000;
const MAX_CHARACTERS = 64_000_000;
/** Among so many questions, the first choice is all but sure to be right once. */
const MANY_QUESTIONS = 50;

const notTask = (file: string, reason: string) =>
  refusal('bad-task', `${file} ${reason}.`, `Give a JSON Lines file with a question a line: ${EXAMPLE}.`);

const tooLarge = (file: string, limit: string) =>
  refusal('task-too-large', `${file} has more than ${limit}.`, 'Split it, or score a sample of it.');

function requireTextFile(file: string): void {
  const stats = statIfPresent(file);
  if (!stats) throw refusal('no-such-path', `The task file ${file} does not exist.`, 'Check the path.');
  if (!stats.isFile()) throw notTask(file, stats.isDirectory() ? 'is a folder' : 'is not a plain file');
  refuseLfsPointer(file, 'task');
  if (startsAsBinary(readContentStart(file, HEAD_BYTES))) throw notTask(file, 'is not text');
}

function piecesOf(file: string, fallback: string | undefined, warnings: ReadWarnings): string[] {
  const { encoding, invalidBytes } = detectEncoding(file, fallback, 4 * MAX_CHARACTERS);
  if (invalidBytes > 0) warnings.note(`It has ${plural(invalidBytes, 'byte')} that UTF-8 does not allow.`);
  const pieces: string[] = [];
  let length = 0;
  for (const piece of decodeFile(file, encoding)) {
    if ((length += piece.length) > MAX_CHARACTERS)
      throw tooLarge(file, `${MAX_CHARACTERS / 1e6} million characters`);
    pieces.push(piece);
  }
  return pieces;
}

/** A file of one object may hold its questions in a list, as {"examples": […]} does. */
function* recordsIn(pieces: Iterable<string>, warnings: ReadWarnings): Generator<JsonRecord> {
  for (const record of readJson(pieces, warnings, { exactNumbers: true })) {
    const inside = record.isAlone && !hasChoices(record.value) ? Object.values(fieldsOf(record.value)) : [];
    const lists = inside.map(listOf).filter(([first]) => hasChoices(first));
    if (lists.length === 1) for (const value of lists[0]) yield { value, line: record.line };
    else yield record;
  }
}

/** What is scored as it stands, but is seldom meant. */
function noteOddities(items: TaskItem[], warnings: ReadWarnings): void {
  const note = (has: (item: TaskItem) => boolean, what: string) => {
    const found = items.filter(has);
    const where = `${found.length > 1 ? 'from ' : ''}line ${found[0]?.line}`;
    if (found.length > 0) warnings.note(`In ${plural(found.length, 'question')} (${where}), ${what}`);
  };
  note(
    ({ context, choices, delimiter }) =>
      delimiter === undefined && (context.endsWith(' ') || choices.some((each) => each.startsWith(' '))),
    'the model reads two spaces before a choice, since one is added. "target_delimiter": "" in a record adds none.',
  );
  note(({ choices }) => choices.includes(''), 'a choice is empty.');
  note(({ choices }) => new Set(choices).size < choices.length, 'two choices are the same. The first wins.');
  if (items.length >= MANY_QUESTIONS && items.every(({ answer }) => answer > 0))
    warnings.note('The first choice is never the right one. Check that the answers count from 0.');
}

function readItems(file: string, encoding: string | undefined, warnings: StrictWarnings): TaskItem[] {
  requireTextFile(file);
  const pieces = piecesOf(file, encoding, warnings);
  if (pieces.every((piece) => piece.trim() === '')) throw notTask(file, 'is empty');
  if (!pieces.some(holdsJson)) throw notTask(file, 'is not JSON');

  const records: JsonRecord[] = [];
  for (const record of recordsIn(pieces, warnings))
    if (records.push(record) > MAX_QUESTIONS)
      throw tooLarge(file, `${formatInteger(MAX_QUESTIONS)} questions`);
  // A score on part of a task would pass for one on the whole.
  if (warnings.problems.length > 0)
    throw refusal('bad-task', `${file} cannot be read to its end.`, warnings.problems[0].text);
  if (records.length === 0) throw notTask(file, 'has no questions');

  const lines = records.map(({ line }) => line);
  const refuse = (at: number, reason: string, remedy: string): never => {
    const sharesLine = lines[at] === lines[at - 1] || lines[at] === lines[at + 1];
    const place = `line ${lines[at]}${sharesLine ? `, question ${at + 1}` : ''}`;
    throw refusal('bad-task', `${file}, ${place}: ${reason}.`, remedy);
  };
  const questions = records.map(({ value }, at) =>
    questionOf(value, refuse.bind(null, at), (text) => warnings.note(text)),
  );
  const answers = resolveAnswers(questions, refuse);
  const items = questions.map(({ context, choices, delimiter }, at) => ({
    context,
    choices,
    answer: answers[at],
    ...(delimiter === undefined ? {} : { delimiter }),
    line: lines[at],
  }));
  noteOddities(items, warnings);
  return items;
}

/** Whether a file begins with a question. It is quick whatever the size. */
export function isTaskFile(file: string): boolean {
  if (!/\.(jsonl?|ndjson)$/i.test(uncompressedName(file)) || !statIfPresent(file)?.isFile()) return false;
  try {
    const [start] = decodeFile(file, detectEncoding(file, undefined, HEAD_BYTES).encoding);
    const [first] = recordsIn([start], new ReadWarnings()) as Iterable<JsonRecord | undefined>;
    return isQuestion(first?.value);
  } catch (error) {
    if (error instanceof AnnealError) return false;
    throw error;
  }
}

/** Each file's name without its ending, after as many of its folders as tell it from the others. */
export function taskNames(files: string[]): string[] {
  const stems = files.map((file) => uncompressedName(file).replace(/(?<=[^\\/])\.[^.\\/]*$/, ''));
  const isTwin = (stem: string) => stems.indexOf(stem) !== stems.lastIndexOf(stem);
  const parts = stems.map((stem, at) => (isTwin(stem) ? files[at] : stem).split(path.sep));
  return parts.map((own) => {
    const name = (depth: number, of = own) => of.slice(-depth).join('/');
    let depth = 1;
    while (depth < own.length && parts.some((other) => other !== own && name(depth, other) === name(depth)))
      depth++;
    return name(depth);
  });
}

/** `encoding` is for files that are not Unicode. */
export function readTasks(given: string[], encoding?: string): { tasks: Task[]; notes: string[] } {
  if (encoding !== undefined) checkEncodingName(encoding);
  const files = [...new Set(given.map(userPath))];
  if (files.length > MAX_TASKS)
    throw refusal(
      'too-many-tasks',
      `There are ${formatInteger(files.length)} task files, and the limit is ${MAX_TASKS}.`,
      'Score fewer at a time.',
    );
  const notes = files.length < given.length ? ['A task file that is named twice is scored once.'] : [];
  const tasks = taskNames(files).map((name, at) => {
    const warnings = new StrictWarnings(files[at]);
    const items = readItems(files[at], encoding, warnings);
    notes.push(...[...warnings.notes].map((note) => `Task ${name}: ${note}`));
    return { name, items };
  });
  return { tasks, notes };
}
