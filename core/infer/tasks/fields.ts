/** Finds a question's context, choices and answer in a record, under the names that the usual data sets give them. */
import { fieldsOf, isFields, type Fields } from '../../formats/tables/json-layouts.ts';
import { formatList } from '../../system/units.ts';

/** In the order of preference. Case, spaces and underscores do not matter. */
const NAMES = {
  context: ['context', 'query', 'ctx', 'question', 'questionstem', 'stem', 'prompt', 'goal', 'input'],
  /** Text that a question is about. Leaving it out would make another task. */
  passage: ['passage', 'article', 'paragraph', 'premise'],
  choices: ['choices', 'endings', 'options', 'candidates', 'continuations'],
  answer: ['answer', 'gold', 'answerkey', 'answerindex', 'answeridx', 'label', 'target', 'correct'],
  delimiter: ['targetdelimiter', 'delimiter'],
};
export const MAX_CHOICES = 1000;
export const EXAMPLE = '{"context": "The sky is", "choices": ["blue", "loud"], "answer": 0}';

/** Refuses the record. */
export type Refuse = (reason: string, remedy: string) => never;

export interface Question {
  context: string;
  choices: string[];
  /** What the record itself calls its choices, such as A to D. */
  labels: string[] | null;
  /** As it is written. */
  answer: string | number;
  delimiter?: string;
}

const plain = (name: string) => name.toLowerCase().replace(/[\s_-]/g, '');

/** The keys that have a value, of those names. */
function keysOf(record: Fields, names: string[]): string[] {
  const keys = Object.keys(record).filter((key) => record[key] !== null && names.includes(plain(key)));
  return keys.sort((a, b) => names.indexOf(plain(a)) - names.indexOf(plain(b)));
}

const isText = (value: unknown) => typeof value === 'string' || typeof value === 'number';
const textOf = (value: unknown) => String(value).toWellFormed();

/** The first releases of ARC and CommonsenseQA keep the stem and the choices inside "question". */
const unnested = ({ question, ...rest }: Fields): Fields =>
  isFields(question)
    ? { ...question, ...rest }
    : { ...(question === undefined ? {} : { question }), ...rest };

/** Choices with a field each: PIQA's "sol1" and "sol2", or "A", "B" and so on. */
function spreadChoices(record: Fields): unknown {
  if ('sol1' in record && 'sol2' in record) return [record.sol1, record.sol2];
  const letters = Object.entries(record).filter(([key]) => /^[A-Z]$/.test(key));
  return letters.length > 1 && 'A' in record ? Object.fromEntries(letters) : undefined;
}

export function hasChoices(value: unknown): boolean {
  const record = unnested(fieldsOf(value));
  return keysOf(record, NAMES.choices).length > 0 || spreadChoices(record) !== undefined;
}

/** A chat API's replies have "choices" too, and no context. */
export const isQuestion = (value: unknown): boolean =>
  hasChoices(value) && keysOf(unnested(fieldsOf(value)), NAMES.context).length > 0;

/** From a list of texts, a list of {text, label}, ARC's {text: […], label: […]}, or texts by their labels. */
function textsAndLabels(choices: unknown): { texts: unknown; labels: unknown } {
  if (Array.isArray(choices) && choices.length > 0 && choices.every(isFields))
    return { texts: choices.map(({ text }) => text), labels: choices.map(({ label }) => label) };
  if (!isFields(choices)) return { texts: choices, labels: null };
  if ('text' in choices) return { texts: choices.text, labels: choices.label };
  const given = Object.entries(choices).filter(([, text]) => text !== null);
  return { texts: given.map(([, text]) => text), labels: given.map(([label]) => label) };
}

function choicesOf(value: unknown, refuse: Refuse): Pick<Question, 'choices' | 'labels'> {
  const { texts, labels } = textsAndLabels(value);
  if (!Array.isArray(texts) || !texts.every(isText))
    refuse('its choices are not a list of texts', 'Write them as ["blue", "loud"].');
  if (texts.length < 2) refuse('it has fewer than two choices', 'Add a choice, or remove the question.');
  if (texts.length > MAX_CHOICES) refuse(`it has more than ${MAX_CHOICES} choices`, 'Give it fewer.');
  const choices = texts.map(textOf);
  if (!Array.isArray(labels) || !labels.every(isText)) return { choices, labels: null };
  if (labels.length !== texts.length || new Set(labels.map(textOf)).size < labels.length)
    refuse('its choices do not each have a label of their own', 'Give each choice one label.');
  return { choices, labels: labels.map(textOf) };
}

function contextOf(record: Fields, key: string, refuse: Refuse): string {
  if (!isText(record[key])) refuse(`its "${key}" is not text`, `Write each question as ${EXAMPLE}.`);
  const context = textOf(record[key]);
  for (const other of keysOf(record, [...NAMES.context, ...NAMES.passage])) {
    const text = record[other];
    if (typeof text === 'string' && !context.includes(text.toWellFormed().trim()))
      refuse(
        `it has both "${key}" and "${other}", so what the model should read is unclear`,
        'Put all that comes before the choices into "context", and remove the other field.',
      );
  }
  return context;
}

export function questionOf(value: unknown, refuse: Refuse, note: (text: string) => void): Question {
  const remedy = `Write each question as ${EXAMPLE}.`;
  if (!isFields(value)) refuse('this is not a record with a context, choices and an answer', remedy);
  const record = unnested(value);
  const find = (role: 'context' | 'choices' | 'answer') => {
    const [key, ...others] = keysOf(record, NAMES[role]);
    if (others.length > 0) note(`"${key}" is taken as the ${role}, and not "${others.join('" or "')}".`);
    if (key !== undefined) return key;
    const present = Object.keys(record).filter((each) => record[each] !== null);
    const fields = formatList(present.map((each) => JSON.stringify(each.slice(0, 40))));
    return refuse(`it has no "${role}"${fields ? `, only ${fields}` : ''}`, remedy);
  };

  const context = contextOf(record, find('context'), refuse);
  const spread = keysOf(record, NAMES.choices).length === 0 ? spreadChoices(record) : undefined;
  const choices = choicesOf(spread ?? record[find('choices')], refuse);
  const answer = record[find('answer')];
  if (typeof answer !== 'string' && typeof answer !== 'number')
    refuse('its answer is not one index, letter or text', 'Give the index of the right choice, from 0.');
  const [delimiterKey] = keysOf(record, NAMES.delimiter);
  if (delimiterKey === undefined) return { context, ...choices, answer };
  const delimiter = record[delimiterKey];
  if (typeof delimiter !== 'string') refuse(`its "${delimiterKey}" is not text`, 'Give "" for none.');
  return { context, ...choices, answer, delimiter: textOf(delimiter) };
}
