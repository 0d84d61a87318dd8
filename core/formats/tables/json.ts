/** The reader of JSON records: one value or many, in a list or one after the other, after log lines, with bare NaN. */
import { parse } from '@humanwhocodes/momoa';
import { tryParse } from '../python-json.ts';
import { isFields, listOf, recordsOf } from './json-layouts.ts';
import { TextBuffer, type TextSource } from './text-buffer.ts';
import type { ReadWarnings } from './warnings.ts';

const STRING = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"`;
/** A number that is no JSON, or whose value or spelling a double would change. */
const INEXACT = new RegExp(
  String.raw`${STRING}|(?<![\w.+-])(?:-?(?:\d{16,}|\d+\.\d*0|Infinity|inf)|NaN|-?nan)(?![\w.])`,
  'g',
);
/** How those end, which is far quicker to look for. */
const HAS_INEXACT = /[,\]}](?<=(?:\.\d*0|\d{16}|Infinity|inf|NaN|nan)\s*.)/;
const SPELLINGS: Partial<Record<string, string>> = {
  NaN: 'nan',
  '-nan': 'nan',
  Infinity: 'inf',
  '-Infinity': '-inf',
};

/** Where a record may start: an object, or a list of objects. A log line such as "[INFO] …" does not. */
const RECORD_START = /^[ \t]*(?=\{\s*["}']|\[\s*\{)/m;
/** How a file of strings, or of rows that are lists, starts. */
const OTHER_START = /^\s*(?:"|\[\s*(?:["[\]]|null|-?[\d.]+\s*,))/;
const LOOKAHEAD = 200;
/** Each search for the end of a broken value may cross the whole text, so only so many are made. */
const MAX_SEARCHES = 20;
const MAX_DIAGNOSED = 1 << 22;
const REMEDY = 'Correct it, or copy the file again.';

/** Without a comment or a code fence at its start. */
const body = (text: string) => text.replace(/^(?:\s*(?:\/\/|#|```).*\n){1,20}/, '');

/** Whether a text starts with an object or a string, perhaps inside lists. */
export const startsWithRecord = (text: string): boolean => /^[\s[]*[{"]/.test(body(text));

export const holdsJson = (text: string): boolean =>
  RECORD_START.test(text) || /^\s*(\{|\[[^\n]*\]\s*$|\[\s*\n)/.test(text);

/** Whether its first line is a record, and another follows. */
export const isJsonLines = (text: string): boolean => /^.*\}\n\{/.test(text);

export interface JsonRecord {
  value: unknown;
  line: number;
  /** It is the whole file. */
  isAlone?: boolean;
}

const numbersAsText = (text: string) =>
  HAS_INEXACT.test(text)
    ? text.replace(INEXACT, (token) => (token[0] === '"' ? token : `"${SPELLINGS[token] ?? token}"`))
    : text;

const parseExactly = (text: string) => tryParse(numbersAsText(text));

/** The bare NaN and Infinity that Python writes become null. */
function parseQuickly(text: string): unknown {
  const value = tryParse(text);
  if (value !== undefined || !HAS_INEXACT.test(text)) return value;
  return tryParse(text.replace(INEXACT, (token) => (/^-?[a-z]/i.test(token) ? 'null' : token)));
}

/** Where the value that starts at `start` ends; -1 if it does not end in this text. */
function endOfValue(text: string, start: number): number {
  const isBare = !'"[{'.includes(text[start]);
  const marks = isBare ? /[,\]\n]/g : /["[\]{}\n]|\\./g;
  marks.lastIndex = start + Number(isBare);
  for (let depth = 0, inString = false, mark; (mark = marks.exec(text)?.[0]);) {
    if (isBare) return marks.lastIndex - 1;
    // No string spans lines, so a lost quote spoils only its own.
    if (mark === '"' || mark === '\n') inString = mark === '"' && !inString;
    else if (!inString) depth += '[{'.includes(mark) ? 1 : ']}'.includes(mark) ? -1 : 0;
    if (depth === 0 && !inString) return marks.lastIndex;
  }
  return -1;
}

/** Counted from 0. The parser's own message is left out, since it quotes the text, which may hold a secret. */
function lineOfFault(text: string): number {
  try {
    if (text.length <= MAX_DIAGNOSED) parse(numbersAsText(text));
  } catch (error) {
    return ((error as { line?: number }).line ?? 1) - 1;
  }
  return 0;
}

/** The values of a text, and those of a list at its top level one by one, so that a list may be of any size. */
function* parseValues(
  buffer: TextBuffer,
  parseValue: (text: string) => unknown,
  warnings: ReadWarnings,
  longest: number,
): Generator<JsonRecord & { inList: boolean }> {
  const takesAny = OTHER_START.test(body(buffer.text));
  const gap = /[\s,]*/y;
  let [inList, hasStarted, count, searches, sharedLine] = [false, false, 0, 0, 0];

  for (;;) {
    gap.lastIndex = buffer.at;
    gap.test(buffer.text);
    buffer.advance(gap.lastIndex);
    const { text, at, line, lineEnd } = buffer;
    if (text.length - at < LOOKAHEAD && buffer.readMore()) continue;
    if (at === text.length) break;
    const first = text[at];
    const opens =
      inList ||
      (first === '{' && (hasStarted || /^\{\s*["}']/.test(text.slice(at, at + LOOKAHEAD)))) ||
      (takesAny ? '"[{'.includes(first) : /^\[\s*[{\]]/.test(text.slice(at, at + LOOKAHEAD)));
    if (!opens) {
      if (lineEnd === text.length && buffer.readMore()) continue;
      if (!hasStarted && first !== '{') warnings.note('The lines before its JSON were skipped.');
      // A code fence comes along when JSON is copied from Markdown.
      else if (!text.startsWith('```', at))
        warnings.malformed(line, 'this line is not JSON', REMEDY, 'it was skipped');
      buffer.advance(lineEnd);
      continue;
    }
    hasStarted = true;
    if (first === (inList ? ']' : '[')) {
      inList = !inList;
      buffer.advance(at + 1);
      continue;
    }

    // In JSON Lines, the line is the value. That is tried once a line, since a line may hold many.
    let end = lineEnd;
    const isWholeLine = !inList && text[end - 1] === '}' && line !== sharedLine && end - at <= longest;
    let value = isWholeLine ? parseValue(text.slice(at, end)) : undefined;
    if (value === undefined) {
      end = searches < MAX_SEARCHES ? endOfValue(text, at) : -1;
      if (end < 0 && buffer.readMore()) continue;
      if (end - at > longest) {
        const reason = `this record is longer than ${longest / 1e6} million characters`;
        warnings.malformed(line, reason, 'Split it, or leave out its longest lists.', 'it was skipped');
        sharedLine = line;
        buffer.advance(end);
        continue;
      }
      // In brackets, a bare NaN is found as it is inside a record.
      if (end >= 0 && first !== '{') value = listOf(parseValue(`[${text.slice(at, end)}]`))[0];
      else if (end >= 0) value = parseValue(text.slice(at, end));
      sharedLine = line;
    }
    if (value !== undefined)
      yield { value, line, inList, isAlone: count++ === 0 && !/\S/.test(text.slice(end)) };
    else {
      searches++;
      // In JSON Lines the next line is a new value. Otherwise it belongs to this one, and must not be taken for one.
      const isOneLine =
        /^\{.*:/.test(text.slice(at, Math.min(lineEnd, at + LOOKAHEAD))) &&
        /^\s*$|^\n*\{/.test(text.slice(lineEnd, lineEnd + LOOKAHEAD));
      if (end < 0 && !(isOneLine && lineEnd < text.length)) {
        buffer.advance(text.trimEnd().length);
        return warnings.malformed(
          buffer.line,
          'this is not valid JSON: it is cut off, or a bracket or a quote is missing',
          REMEDY,
        );
      }
      if (end < 0 || (isOneLine && !inList)) end = lineEnd;
      warnings.malformed(line + lineOfFault(text.slice(at, end)), 'this is not valid JSON', REMEDY);
    }
    buffer.advance(end);
  }
  if (inList)
    warnings.problem('Its list is not closed, so it may be cut off. Copy the file again.', buffer.line);
  else if (!hasStarted && warnings.problems.length === 0)
    warnings.malformed(1, 'this is not valid JSON', REMEDY);
}

export interface JsonOptions {
  /** Gives a number as its text if a double would change its value or its spelling. */
  exactNumbers?: boolean;
  /** Tells the names of columns from those of rows, in an object of objects. */
  isColumn?: (name: string) => boolean;
  /** A record of more characters is taken as damaged, and is not parsed. */
  longestRecord?: number;
}

/** The records of a JSON text, in any of the layouts of `recordsOf`. A record may also be a bare string or number. */
export function* readJson(
  source: TextSource,
  warnings: ReadWarnings,
  options: JsonOptions = {},
): Generator<JsonRecord> {
  const parseValue = options.exactNumbers ? parseExactly : parseQuickly;
  // Most files are one sound value, which is quickest to parse at once.
  const { longestRecord = Infinity } = options;
  const mayBeOne = typeof source === 'string' && source.length <= longestRecord && !isJsonLines(source);
  const whole = mayBeOne ? parseValue(source) : undefined;
  const buffer = whole === undefined ? new TextBuffer(source, warnings) : null;
  const inList = Array.isArray(whole);
  const values = buffer
    ? parseValues(buffer, parseValue, warnings, longestRecord)
    : (inList ? (whole as unknown[]) : [whole]).map((value) => ({
        value,
        line: 1,
        inList,
        isAlone: !inList,
      }));
  // Rows that are lists take their names from the first, if it has only strings and the second has not.
  let names: string[] | undefined;
  let held: JsonRecord | undefined;
  const named = ({ value, line }: JsonRecord) => ({
    value: Object.fromEntries(
      (value as unknown[]).map((cell, at) => [names?.[at] ?? `column_${at + 1}`, cell]),
    ),
    line,
  });
  const isText = (cell: unknown) => typeof cell === 'string' && Number.isNaN(Number(cell));
  try {
    for (const record of values) {
      const { value, line } = record;
      if (isFields(value) && !record.inList)
        for (const each of recordsOf(value, record.isAlone ? options.isColumn : undefined))
          yield { value: each, line, isAlone: record.isAlone && each === value };
      else if (!Array.isArray(value)) yield record;
      else if (value.every(isFields)) for (const each of value) yield { value: each, line };
      else if (!names && !held && value.every(isText)) held = record;
      else {
        const first = held?.value as string[] | undefined;
        const isHeader = first && (!value.every(isText) || first.some((name) => options.isColumn?.(name)));
        names ??= isHeader ? first : [];
        if (held && !isHeader) yield named(held);
        held = undefined;
        yield named(record);
      }
    }
    if (held) yield named(held);
  } finally {
    buffer?.close();
  }
}
