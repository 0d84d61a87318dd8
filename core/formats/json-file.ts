/** Reads and writes JSON files: Anneal's own records, which carry a format version, and other programs' files. */
import type { z } from 'zod';
import { errorCode, refusal } from '../system/errors.ts';
import { readTextIfPresent, replaceFile } from '../system/files.ts';
import { plainIssue } from '../system/schema-issues.ts';

type Fields = Record<string, unknown>;

/**
 * A kind of file that Anneal writes. A field that is added needs only a default in `schema`. Any other change raises
 * `version`, and gives the version before it a migration.
 */
export interface RecordFormat<T> {
  version: number;
  schema: z.ZodType<T>;
  /** By the version that each reads; it returns the next one's fields. The file itself is left as it is. */
  migrations?: Record<number, (record: Fields) => Fields>;
}

function damaged(file: string, reason: string): Error {
  return refusal('damaged-file', `${file} is damaged: ${reason}.`, 'Restore it from a copy.');
}

function parseFile(file: string): unknown {
  const text = readTextIfPresent(file);
  if (text === null) return undefined;
  try {
    return JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch {
    throw damaged(file, text === '' ? 'it is empty' : 'it is not valid JSON');
  }
}

function validate<T>(file: string, value: unknown, schema: z.ZodType<T>): T {
  const result = schema.safeParse(value, { error: plainIssue });
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues;
  throw damaged(file, `${path.length > 0 ? `"${path.join('.')}"` : 'its content'} ${message}`);
}

/** Reads and validates a JSON file; null if it is absent. */
export function readJson<T>(file: string, schema: z.ZodType<T>): T | null {
  const value = parseFile(file);
  return value === undefined ? null : validate(file, value, schema);
}

function migrate(file: string, record: Fields, from: number, format: RecordFormat<unknown>): Fields {
  for (let version = from; version < format.version; version++) {
    const migration = format.migrations?.[version];
    if (!migration) throw damaged(file, `no Anneal has written its format version, ${from}`);
    try {
      record = { ...migration(record), version: version + 1 };
    } catch {
      throw damaged(file, `it does not hold what format version ${version} does`);
    }
  }
  return record;
}

/** Reads one of Anneal's own files; null if it is absent. */
export function readRecord<T>(file: string, format: RecordFormat<T>): T | null {
  const value = parseFile(file);
  if (value === undefined) return null;
  const { version } = Object(value) as { version?: unknown };
  if (typeof version !== 'number') throw damaged(file, 'it has no format version');
  if (version > format.version) {
    throw refusal(
      'newer-format',
      `${file} was written by a newer Anneal (format ${version}; this one reads up to ${format.version}).`,
      'Update Anneal to open it.',
    );
  }
  return validate(file, migrate(file, value as Fields, version, format), format.schema);
}

/** For a record that one can do without. A damaged one reads as absent, and `onDamage` gets the sentence that says so. */
export function readIfIntact<T>(
  file: string,
  format: RecordFormat<T>,
  onDamage?: (damage: string) => void,
): T | null {
  try {
    return readRecord(file, format);
  } catch (error) {
    if (errorCode(error) !== 'damaged-file') throw error;
    onDamage?.((error as Error).message);
    return null;
  }
}

export function requireRecord<T>(file: string, format: RecordFormat<T>): T {
  const record = readRecord(file, format);
  if (record === null) throw damaged(file, 'it is missing');
  return record;
}

export function jsonText(value: unknown): string {
  return JSON.stringify(value, null, 2) + '\n';
}

export function writeRecord<T extends object>(file: string, format: RecordFormat<T>, record: T): void {
  replaceFile(file, jsonText({ version: format.version, ...record }));
}
