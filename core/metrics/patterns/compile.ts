/** Turns what the user wrote, a template such as `step {step} | loss {loss}` or a regular expression, into a matcher of lines. */
import { parseLocalAmount } from '../../formats/numbers.ts';
import { refusal } from '../../system/errors.ts';
import { formatInteger } from '../../system/units.ts';

const MAX_PATTERNS = 16;
export const MAX_PATTERN_LENGTH = 2000;
/** The field that is a line's step, and no series. */
export const STEP = 'step';

export interface Pattern {
  isTemplate: boolean;
  /** They must match one after another. A template has one for each part between its stars, so it never backtracks over them. */
  parts: RegExp[];
  /** Of its groups `g0`, `g1`, … */
  names: string[];
}

export interface Capture {
  name: string;
  text: string;
  /** In the line, if the pattern has been through `withPlaces`. */
  start: number;
}

const WORDS = 'nan|NaN|NAN|inf(?:inity)?|Inf(?:inity)?|INF';

/** Where commas separate the values, 1,000 is two of them. */
export function numberSource(allowsGroups = true): string {
  const whole = allowsGroups ? String.raw`(?:[1-9]\d{0,2}(?:[,_]\d{3}){1,7}|\d+)` : String.raw`\d+`;
  const digits = String.raw`(?:${whole}(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+|[kKMGBT](?![a-zA-Z]))?`;
  // No part of a longer number may pass for a number, nor the 2 of a decimal comma's 2,5.
  const end = String.raw`(?!\d|\.\d|[eE][-+]?\d${allowsGroups ? String.raw`|(?<!\.\d{1,20}),\d` : ''})`;
  return String.raw`[-+−]?(?:(?<!\d|\d\.)${digits}${end}|(?<![a-zA-Z])(?:${WORDS})(?![a-zA-Z]))`;
}

/** A format of Python's, as in `{loss:.4f}`, is passed over, so that the text of a print statement is a template. */
const FIELD = /\{([\p{L}_][^{}'":,]*)(?::[^{}'"]{0,12})?\}/u;
/** What print() puts around a number: `tensor(1.25, device='cuda:0')` and `np.float64(1.25)`. */
const WRAPPER = String.raw`(?:(?:tensor|np\.[a-z]{3,5}\d\d)\()?`;
const WRAPPER_END = String.raw`(?:(?:, \w{1,20}=[^,()]{1,60}){0,4}\))?`;
/** So that `loss` is not found in `val_loss` or `train/loss`. */
const WORD_START = String.raw`(?<![\p{L}\p{N}_]|\p{L}[-./])`;

function literalSource(text: string): string {
  const words = text.split(/\s+/).filter(Boolean);
  return words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')).join(String.raw`\s*`);
}

function compileTemplate(template: string): Pattern {
  const names: string[] = [];
  const allowsGroups = !/\},\{/.test(template);
  const parts = template.split('*').flatMap((part) => {
    // The fields' names are at the odd places.
    const sources = part
      .split(FIELD)
      .map((piece, at) =>
        at % 2 === 0
          ? literalSource(piece)
          : `${WRAPPER}(?<g${names.push(piece.trim()) - 1}>${numberSource(allowsGroups)})${WRAPPER_END}`,
      );
    const source = sources.filter(Boolean).join(String.raw`\s*`);
    const isAtWord = /^\s+\p{L}/u.test(part) || (template.startsWith(part) && /^\p{L}/u.test(part));
    return source ? new RegExp((isAtWord ? WORD_START : '') + source, 'gu') : [];
  });
  return { isTemplate: true, parts, names };
}

const NAMED_GROUP = /\(\?P?<(?![=!])/;
/** An escape or a class is a token too, so that nothing inside it is taken for a group. */
const TOKEN = /\(\?P?<(?![=!])([^>]+)>|\(\?P=([^)]+)\)|\\k<([^>]+)>|\\.|\[(?:\\.|[^\]\\])*\]/gs;
const PYTHONS_ANCHORS = new Map([
  ['\\A', '^'],
  ['\\Z', '$'],
]);

/** Its groups are numbered, so that a name may be any text, such as `val/loss`. */
function compileExpression(written: string): Pattern {
  const names: string[] = [];
  const [prefix = '', flags = ''] = /^\(\?([ims]+)\)/.exec(written) ?? [];
  const source = written
    .slice(prefix.length)
    .replace(TOKEN, (token, name?: string, python?: string, reference = python) => {
      if (name !== undefined) return `(?<g${names.push(name) - 1}>`;
      if (reference !== undefined) return `\\k<g${names.indexOf(reference as string)}>`;
      return PYTHONS_ANCHORS.get(token) ?? token;
    });
  // Unicode mode refuses escapes that Python and people write, such as `\:`.
  const mode = /\\p\{/.test(source) ? 'u' : '';
  return { isTemplate: false, parts: [new RegExp(source, `g${mode}${flags}`)], names };
}

const HOW =
  'Copy a line of the log, and put a name in braces in the place of each number: step {step} | loss {loss}';

function compilePattern(written: string, subject: string): Pattern {
  const refuse = (what: string, hint: string) => refusal('bad-pattern', `${subject} ${what}.`, hint);
  if (written.length > MAX_PATTERN_LENGTH)
    throw refuse(
      `is over ${formatInteger(MAX_PATTERN_LENGTH)} characters long`,
      'Write * for the text that does not matter.',
    );
  if (/[\r\n]/.test(written)) throw refuse('has several lines', 'Give a pattern for each line.');
  let pattern: Pattern;
  try {
    pattern = NAMED_GROUP.test(written) ? compileExpression(written) : compileTemplate(written);
  } catch (error) {
    const reason = (error as Error).message.split(': ').at(-1)?.toLowerCase();
    throw refuse(
      `is not a valid regular expression: ${reason}`,
      'Put a backslash before a bracket that is meant as text.',
    );
  }
  if (pattern.names.length === 0) {
    const hint = /\(.*[\\[.].*\)/.test(written)
      ? String.raw`Name the expression's group: loss (?<loss>\S+)`
      : HOW;
    throw refuse('names no value', hint);
  }
  const twice = pattern.names.find((name, at) => pattern.names.indexOf(name) < at);
  if (pattern.isTemplate && twice !== undefined)
    throw refuse(
      `names "${twice}" twice`,
      'Give each value a name of its own, or write * for one that you do not want.',
    );
  return pattern;
}

export function compilePatterns(written: string[]): Pattern[] {
  if (written.length > MAX_PATTERNS)
    throw refusal(
      'bad-pattern',
      `A job can have ${MAX_PATTERNS} patterns, and these are ${written.length}.`,
      'One pattern can take several values from a line.',
    );
  const patterns = written.map((each, at) =>
    compilePattern(each, written.length > 1 ? `Pattern ${at + 1}` : 'The pattern'),
  );
  if (patterns.length > 0 && patterns.every(({ names }) => names.every((name) => name === STEP)))
    throw refusal('bad-pattern', 'Only the step is named, so there is no series.', HOW);
  return patterns;
}

export const hasStep = (patterns: Pattern[]): boolean => patterns.some(({ names }) => names.includes(STEP));

/** It also tells where its values are, which makes it slower. */
export const withPlaces = (pattern: Pattern): Pattern => ({
  ...pattern,
  parts: pattern.parts.map((part) => new RegExp(part, `d${part.flags}`)),
});

/** Of its first match in the line; null if it has none. */
export function matchLine({ parts, names }: Pattern, line: string): Capture[] | null {
  let captures: Capture[] | null = null;
  let from = 0;
  for (const part of parts) {
    part.lastIndex = from;
    const match = part.exec(line);
    if (!match) return null;
    from = part.lastIndex;
    captures ??= [];
    for (const group in match.groups) {
      const start = match.indices?.groups?.[group]?.[0] ?? 0;
      const text = match.groups[group];
      if (text) captures.push({ name: names[Number(group.slice(1))], text, start });
    }
  }
  return captures;
}

/** Null if it is no number. */
export function parseCapture(text: string): number | null {
  if (/^-?\d+(\.\d+)?(e[-+]?\d+)?$/.test(text)) return Number(text);
  // `\S+` also takes the comma, the bracket or the per cent sign that follows a number.
  const bare = /^[\s'"]*(.*[^\s,.;:%'")\]}|])?/.exec(text)?.[1]?.replace('−', '-').replaceAll('_', '') ?? '';
  if (/^[-+]?nan$/i.test(bare)) return NaN;
  if (/^[-+]?inf(inity)?$/i.test(bare)) return bare.startsWith('-') ? -Infinity : Infinity;
  // The m of "5m" is minutes as often as millions.
  return /[mbgt]$/.test(bare) ? null : parseLocalAmount(bare, '.');
}
