/**
 * Decides which choice each answer means. "2" may be an index or a choice's text, and "A" a letter or a word, so one
 * reading must fit all the answers of a file, or else all those that look alike.
 */
import { greatest, groups } from 'd3-array';
import type { Question } from './fields.ts';

/** Each gives an index, or -1 if it does not fit. */
type Reading = (question: Question) => number;
type RefuseAt = (position: number, reason: string, remedy: string) => never;

const DIGITS = /^\d+(?:\.0+)?$/;
const LETTER = /^\(?([a-z])[).]?$/i;

const written = ({ answer }: Question) => String(answer).toWellFormed().trim();
const within = (index: number, { choices }: Question) => (index < choices.length ? index : -1);

const byIndex: Reading = (question) =>
  DIGITS.test(written(question)) ? within(Number(written(question)), question) : -1;

function byLetter(question: Question): number {
  const letter = LETTER.exec(written(question))?.[1];
  return letter ? within(letter.toUpperCase().charCodeAt(0) - 65, question) : -1;
}

function byText(question: Question): number {
  const exact = question.choices.indexOf(String(question.answer));
  return exact >= 0 ? exact : question.choices.findIndex((choice) => choice.trim() === written(question));
}

/** Where the choices have labels, those take the place of letters, and of indices if they are numbers. */
function byPlace(question: Question): number {
  const { labels } = question;
  const label = (LETTER.exec(written(question))?.[1] ?? written(question)).toUpperCase();
  const labelled = labels?.findIndex((each) => each.trim().toUpperCase() === label) ?? -1;
  if (labelled >= 0 || labels?.some((each) => DIGITS.test(each))) return labelled;
  return Math.max(byIndex(question), labels ? -1 : byLetter(question));
}

const lookOf = (question: Question) =>
  typeof question.answer === 'number'
    ? 'number'
    : [DIGITS, LETTER].findIndex((pattern) => pattern.test(written(question)));

const shown = ({ answer }: Question) =>
  JSON.stringify(typeof answer === 'string' && answer.length > 60 ? `${answer.slice(0, 60)}…` : answer);

function remedyFor(misfit: Question, all: Question[]): string {
  if (['', '-1'].includes(written(misfit)))
    return 'The test split of a data set often has no answers. Use its validation split.';
  const fromOne = (each: Question) => Number(each.answer) >= 1 && Number(each.answer) <= each.choices.length;
  if (all.every(fromOne)) return 'Answers count from 0. If these count from 1, subtract 1 from each.';
  return `Give the index of the right choice, from 0 to ${misfit.choices.length - 1}, its letter or its text.`;
}

/** The index of each question's right choice. */
export function resolveAnswers(questions: Question[], refuse: RefuseAt): number[] {
  const [places, texts] = [questions.map(byPlace), questions.map(byText)];

  /** The reading that fits all these questions, if one does. */
  function readingOf(positions: number[]): number[] | undefined {
    const fitting = [places, texts].filter((reading) => positions.every((at) => reading[at] >= 0));
    // A number is an index, and a label is the record's own word for a choice.
    const isOpen = (at: number) => typeof questions[at].answer === 'string' && !questions[at].labels;
    const differs = (at: number) => questions[at].choices[places[at]] !== questions[at].choices[texts[at]];
    const unclear = fitting.length > 1 ? positions.find((at) => isOpen(at) && differs(at)) : undefined;
    if (unclear === undefined) return fitting[0];
    return refuse(
      unclear,
      `the answer ${shown(questions[unclear])} may mean choice ${places[unclear]} by its place, or choice ${texts[unclear]} by its text`,
      'Give each answer as the index of its choice, from 0 and without quotes.',
    );
  }

  const all = [...questions.keys()];
  const whole = readingOf(all);
  if (whole) return whole;
  const answers: number[] = [];
  for (const [, positions] of groups(all, (at) => lookOf(questions[at]))) {
    const reading = readingOf(positions);
    if (!reading) {
      const fits = (each: number[]) => positions.filter((at) => each[at] >= 0).length;
      const likeliest = greatest([places, texts], fits) as number[];
      const at = positions.find((each) => likeliest[each] < 0) as number;
      const reason = `the answer ${shown(questions[at])} is none of its ${questions[at].choices.length} choices`;
      refuse(at, reason, remedyFor(questions[at], questions));
    }
    for (const at of positions) answers[at] = reading[at];
  }
  return answers;
}
