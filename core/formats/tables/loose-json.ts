/**
 * JSON as tools leave it: one value or many, after log lines, with bare NaN. A number that a double would change, in
 * its value or its spelling, is returned as its text.
 */
import { parse } from '@humanwhocodes/momoa';
import { lineFinder, type Remarks } from './remarks.ts';

const STRING = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"`;
const FRAGILE_NUMBER = String.raw`-?(?:\d{16,}|\d+\.\d*0|Infinity|inf)|NaN|-?nan`;
/** How those end, which is far quicker to look for. */
const HAS_FRAGILE = /(?:\.\d*0|\d{16}|Infinity|inf|NaN|nan)\s*[,\]}]/;
const FRAGILE = new RegExp(String.raw`${STRING}|(?<![\w.+-])(?:${FRAGILE_NUMBER})(?![\w.])`, 'g');
const SPELLINGS: Partial<Record<string, string>> = {
  NaN: 'nan',
  '-nan': 'nan',
  Infinity: 'inf',
  '-Infinity': '-inf',
};

/** Each search for the end of a broken value may cross the whole text, so only so many are made. */
const MOST_SEARCHES = 20;
const MOST_DIAGNOSED = 1 << 22;

const guarded = (text: string) =>
  HAS_FRAGILE.test(text)
    ? text.replace(FRAGILE, (token) => (token[0] === '"' ? token : `"${SPELLINGS[token] ?? token}"`))
    : text;

function parsed(text: string): unknown {
  try {
    return JSON.parse(guarded(text));
  } catch {
    return undefined;
  }
}

/** Where the brackets that open at `start` close; -1 if they never do. */
function endOfValue(text: string, start: number): number {
  const marks = new RegExp(`${STRING}|[[\\]{}]`, 'g');
  marks.lastIndex = start;
  for (let depth = 0, mark = marks.exec(text); mark; mark = marks.exec(text)) {
    depth += '[{'.includes(mark[0]) ? 1 : ']}'.includes(mark[0]) ? -1 : 0;
    if (depth === 0) return marks.lastIndex;
  }
  return -1;
}

/** Counted from 0. The parser's own message is left out, since it quotes the text, which may hold a secret. */
function lineOfFault(text: string): number {
  try {
    if (text.length <= MOST_DIAGNOSED) parse(guarded(text));
  } catch (error) {
    return ((error as { line?: number }).line ?? 1) - 1;
  }
  return 0;
}

/** Where a value may start: an object, or an array of objects. A log line such as "[INFO] …" does not. */
const VALUE_START = /^[ \t]*(?=\{\s*["}']|\[\s*\{)/m;

export const holdsJson = (text: string): boolean =>
  VALUE_START.test(text) || /^\s*(\{|\[[^\n]*\]\s*$|\[\s*\n)/.test(text);

export function looseJson(text: string, remarks: Remarks): unknown[] {
  const whole = parsed(text);
  if (whole !== undefined) return [whole];

  const values: unknown[] = [];
  const lineAt = lineFinder(text);
  let searches = 0;
  for (let start = 0; start < text.length;) {
    const lineEnd = (text.indexOf('\n', start) + 1 || text.length + 1) - 1;
    const line = text.slice(start, lineEnd);
    const opensHere = /^\s*[[{]/.test(line) && text.slice(start, lineEnd + 200).search(VALUE_START) === 0;
    let end = lineEnd + 1;
    let value = opensHere ? parsed(line) : undefined;
    if (opensHere && value === undefined) {
      const closed = searches < MOST_SEARCHES ? endOfValue(text, start) : -1;
      value = closed < 0 ? undefined : parsed(text.slice(start, closed));
      // In JSON Lines the next line is a new value. Otherwise it belongs to this one, and must not be taken for one.
      const isOneLine = /^\s*\{.*:/.test(line) && /^\s*$|^\n*\{/.test(text.slice(end, end + 200));
      if (value !== undefined || !isOneLine) end = closed < 0 ? text.length : closed;
      if (value === undefined) {
        searches++;
        const isCut = closed < 0 && !isOneLine;
        const at = isCut
          ? lineAt(text.trimEnd().length)
          : lineAt(start) + lineOfFault(text.slice(start, end));
        remarks.problem(
          `This is not valid JSON${isCut ? ': it is cut off, or a bracket or a quote is missing' : ''}. Mend it, or copy the file again.`,
          at,
        );
      }
    } else if (!opensHere && /[^\s,]/.test(line)) {
      if (values.length === 0 && !/^\s*\{/.test(line))
        remarks.note('The lines before its JSON were passed over.');
      else remarks.problem('This line is not JSON, and was passed over.', lineAt(start));
    }
    if (value !== undefined) values.push(value);
    start = end;
  }
  if (values.length === 0 && remarks.problems.length === 0)
    remarks.problem('This is not valid JSON. Mend it, or copy the file again.', 1 + lineOfFault(text));
  return values;
}
