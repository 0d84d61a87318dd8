/**
 * Turns each choice of a question into the tokens that are scored, as lm-evaluation-harness 0.4.13 does in
 * `TemplateLM.loglikelihood`, `_encode_pair` and `HFLM._loglikelihood_tokens`.
 */
import { nameCharacters } from '../../data/tokenizers/char.ts';
import type { Tokenizer } from '../../data/tokenizers/tokenizer.ts';
import { AnnealError, refusal } from '../../system/errors.ts';
import { formatInteger, plural } from '../../system/units.ts';
import type { Task, TaskItem } from './task.ts';

const DEFAULT_DELIMITER = ' ';
/** What Python's `rstrip` removes, which is not quite JavaScript's `\s`. */
// eslint-disable-next-line no-control-regex
const PYTHON_SPACE = /[\p{White_Space}\x1c-\x1f]/u;

export interface EncodedChoice {
  /** The end of the context, and then the choice. At most one more than the model looks at. */
  tokens: Uint32Array;
  /** How many of the last tokens are the choice's. */
  scored: number;
  /** The start of the context did not fit. */
  isCut: boolean;
}

function withoutTrailingSpace(text: string): string {
  let end = text.length;
  while (end > 0 && PYTHON_SPACE.test(text[end - 1])) end--;
  return text.slice(0, end);
}

/** What stands for an empty context. The harness needs a begin or an end token; sampling here takes a line end for one. */
function startToken(tokenizer: Tokenizer): number | undefined {
  const { named, beginToken, endToken } = tokenizer.roles;
  const stated = tokenizer.added.find(({ content }) => content === named.bos_token)?.id;
  const lineEnd = () => (tokenizer.unknownIn('\n').length === 0 ? tokenizer.encode('\n').at(-1) : undefined);
  return stated ?? beginToken ?? endToken ?? lineEnd();
}

function encodeWithBegin(tokenizer: Tokenizer, text: string): number[] {
  const { beginToken } = tokenizer.roles;
  const tokens = [...tokenizer.encode(text)];
  return beginToken === null || tokens[0] === beginToken ? tokens : [beginToken, ...tokens];
}

function encodeItem(tokenizer: Tokenizer, length: number, item: TaskItem, where: string): EncodedChoice[] {
  const { context, choices, delimiter = DEFAULT_DELIMITER } = item;
  // Trailing spaces are scored with the choice, since a token mostly begins with its space.
  const own = context === '' ? [] : encodeWithBegin(tokenizer, withoutTrailingSpace(context));
  const start = own.length > 0 ? own[0] : startToken(tokenizer);
  if (start === undefined)
    throw refusal(
      'empty-context',
      `${where}: the context is empty, and the model has no end-of-text token or line end to start from.`,
      'Give the question a context.',
    );
  const before = own.length > 0 ? own.slice(-length) : [start];
  return choices.map((choice, index) => {
    const text = context + delimiter + choice;
    // The whole is encoded and then cut at the context's length, even where a token spans the two.
    const whole = own.length > 0 ? encodeWithBegin(tokenizer, text) : [...tokenizer.encode(text)];
    const scored = whole.slice(own.length > 0 ? own.length : Number(whole[0] === start));
    if (scored.length === 0)
      throw refusal(
        'empty-choice',
        `${where}: choice ${index} has no token of its own, so it has no likelihood.`,
        'Make it longer, or put a space between it and the context.',
      );
    if (scored.length > length)
      throw refusal(
        'choice-too-long',
        `${where}: choice ${index} has ${plural(scored.length, 'token')}, and the model looks at only ${formatInteger(length)}.`,
        'Shorten the choice, or use a longer {setting:blockSize} if the model allows it.',
      );
    return {
      tokens: Uint32Array.from([...before, ...scored].slice(-length - 1)),
      scored: scored.length,
      isCut: own.length + scored.length > length + 1,
    };
  });
}

function unknownIn(tokenizer: Tokenizer, { context, choices, delimiter }: TaskItem, where: string): Error {
  const unknown = tokenizer.unknownIn(context + (delimiter ?? '') + choices.join(''));
  if (unknown.length === 0)
    return refusal(
      'unknown-characters',
      `${where}: the model has no token for the space that goes before each choice.`,
      'Add "target_delimiter": "" to each question.',
    );
  return refusal(
    'unknown-characters',
    `${where}: the model has no token for ${nameCharacters(unknown)}, since its training text had none.`,
    'Leave out the questions with those characters, or train with {setting:tokenizer=bpe}.',
  );
}

/** The choices of each question in turn, for a model that looks at `length` tokens. */
export function* encodeTask(tokenizer: Tokenizer, length: number, task: Task): Generator<EncodedChoice[]> {
  for (const [at, item] of task.items.entries()) {
    const where = `Task ${task.name}, question ${at + 1}${item.line && item.line !== at + 1 ? ` (line ${item.line})` : ''}`;
    try {
      yield encodeItem(tokenizer, length, item, where);
    } catch (error) {
      const isUnknown = error instanceof AnnealError && error.code === 'unknown-characters';
      throw isUnknown ? unknownIn(tokenizer, item, where) : error;
    }
  }
}
