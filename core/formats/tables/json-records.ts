/** Streams one field out of JSON Lines or a JSON array. */
import { abridge } from '../../system/units.ts';
import { normalizeText } from '../encoding.ts';
import { checkLength, malformed, type Cell } from './records.ts';

/**
 * Splits text into top-level JSON objects, with the line of each. Going by braces rather than lines reads JSON
 * Lines, pretty-printed records and one large array alike.
 */
export function* jsonValues(file: string, pieces: Iterable<string>): Generator<[unknown, number]> {
  const structure = /["{}]|\\[^]?/g;
  const invalid = (line: number, reason: string) =>
    malformed(file, `line ${line}`, reason, 'Mend or remove that record. Each must be a JSON object.');
  const newlines = (text: string) => text.split('\n').length - 1;
  let [pending, scanned, depth, inString, line] = ['', 0, 0, false, 1];
  for (const piece of pieces) {
    pending += piece;
    let start = 0;
    for (;;) {
      if (depth === 0) {
        const between = /[\s,[\]]*/y;
        between.lastIndex = start;
        line += newlines(between.exec(pending)?.[0] ?? '');
        scanned = start = between.lastIndex;
        if (start === pending.length) break;
        if (pending[start] !== '{') throw invalid(line, 'this is not a JSON object');
      }
      structure.lastIndex = scanned;
      const mark = structure.exec(pending)?.[0];
      // A backslash at the very end waits for the character that it escapes.
      if (!mark || mark === '\\') {
        scanned = pending.length - (mark ? 1 : 0);
        break;
      }
      scanned = structure.lastIndex;
      if (mark === '"') inString = !inString;
      else if (!inString && mark === '{') depth++;
      else if (!inString && mark === '}' && --depth === 0) {
        const source = pending.slice(start, scanned);
        const value = parseLeniently(source);
        if (value === undefined) throw invalid(line, 'this is not valid JSON');
        yield [value, line];
        line += newlines(source);
        start = scanned;
      }
    }
    pending = pending.slice(start);
    scanned -= start;
    checkLength(file, `line ${line}`, pending);
  }
  if (depth > 0) throw invalid(line, 'this record never ends');
}

/** JSON, and the bare NaN and Infinity that Python writes, which become null. */
function parseLeniently(source: string): unknown {
  try {
    return JSON.parse(source);
  } catch {
    try {
      return JSON.parse(
        source.replace(/("[^"\\]*(?:\\[^][^"\\]*)*")|-?Infinity|NaN/g, (_, text?: string) => text ?? 'null'),
      );
    } catch {
      return undefined;
    }
  }
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

/** A key as it stands, else a path such as `message.content`. */
function valueAt(record: unknown, field: string): unknown {
  if (isObject(record) && Object.hasOwn(record, field)) return record[field];
  return field
    .split('.')
    .reduce((at, key) => (isObject(at) && Object.hasOwn(at, key) ? at[key] : undefined), record);
}

function textPaths(value: unknown, prefix: string, depth: number): string[] {
  if (typeof value === 'string') return [prefix];
  if (!isObject(value) || depth === 0) return [];
  const entries = Object.entries(value).slice(0, Array.isArray(value) ? 4 : 200);
  return entries.flatMap(([key, inner]) => textPaths(inner, prefix ? `${prefix}.${key}` : key, depth - 1));
}

/** The fields that hold text in the first hundred records. */
export function jsonFields(file: string, pieces: Iterable<string>): string[] {
  const fields = new Set<string>();
  let records = 0;
  for (const [value] of jsonValues(file, pieces)) {
    for (const field of textPaths(value, '', 3)) fields.add(field);
    if (++records === 100) break;
  }
  return [...fields];
}

export function* jsonCells(file: string, pieces: Iterable<string>, field: string): Generator<Cell> {
  for (const [record, line] of jsonValues(file, pieces)) {
    const value = valueAt(record, field);
    if (typeof value === 'string') yield normalizeText(value) || null;
    else if (typeof value === 'number' || typeof value === 'boolean') yield String(value);
    else if (value == null) yield null;
    else {
      const inner = abridge(textPaths(value, field, 2));
      const hint = inner
        ? `Choose a field inside it with {setting:field}: ${inner}.`
        : 'Choose another {setting:field}.';
      throw malformed(file, `line ${line}`, `"${field}" holds a list or an object, not text`, hint);
    }
  }
}
