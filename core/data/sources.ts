/** Finds the files that hold text among the paths that a user names, and says why others are skipped. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { checkEncodingName, decodeFile, detectEncoding, isBinary } from '../formats/encoding.ts';
import { isLfsPointer, lfsRefusal, MAX_POINTER_BYTES } from '../formats/lfs-pointer.ts';
import { startsWithRecord } from '../formats/tables/json.ts';
import { StrictWarnings } from '../formats/tables/warnings.ts';
import { errorCode, refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { userPath, workspacePath } from '../system/paths.ts';
import { formatList, formatInteger } from '../system/units.ts';
import { DEFAULT_FIELD, findFields } from './records.ts';

const MAX_FILES = 200_000;
const MAX_LISTED = 200;
const HEAD_BYTES = 1 << 18;
const TEXT_EXTENSION = /\.(txt|text|md|raw|jsonl?|ndjson|csv|tsv)$/i;

export const sourceSchema = z.object({
  path: z.string(),
  bytes: z.number(),
  format: z.enum(['text', 'json', 'table']),
  /** The field that holds the text, for the formats with records. */
  field: z.string().optional(),
  /** What the user said the file is, if it is not Unicode. */
  encoding: z.string().optional(),
});
export type Source = z.infer<typeof sourceSchema>;

export interface TextOptions {
  field?: string;
  encoding?: string;
}

export interface Skipped {
  path: string;
  reason: string;
}

interface Scan {
  sources: Source[];
  skipped: Skipped[];
  /** The fields that files with records offer. */
  fields: string[];
  /** Files with records in which no field is chosen, and whether the user named each outright. */
  withoutField: { path: string; named: boolean; fields: string[] }[];
}

function formatOf(file: string, decoded: () => Iterable<string>): Source['format'] {
  if (/\.(csv|tsv)$/i.test(file)) return 'table';
  if (/\.(jsonl|ndjson)$/i.test(file)) return 'json';
  const [head = ''] = /\.json$/i.test(file) ? decoded() : [];
  return startsWithRecord(head) ? 'json' : 'text';
}

function scanFile(file: string, bytes: number, named: boolean, options: TextOptions, scan: Scan): void {
  const skip = (reason: string) => void scan.skipped.push({ path: file, reason });
  if (bytes === 0) return skip('empty');
  if (isBinary(file)) return skip('binary');
  if (bytes <= MAX_POINTER_BYTES && isLfsPointer(fs.readFileSync(file, 'utf8').trimStart())) {
    // In a folder, a missing picture does no harm, but missing text would leave only the README to train on.
    if (named || TEXT_EXTENSION.test(file)) throw lfsRefusal(file, 'text');
    return skip('a Git LFS pointer');
  }
  const decoded = () => decodeFile(file, detectEncoding(file, options.encoding, HEAD_BYTES).encoding);
  const format = formatOf(file, decoded);
  const source: Source = { path: file, bytes, format, encoding: options.encoding };
  if (format === 'text') return void scan.sources.push(source);
  const pieces = decoded();
  try {
    const records = { file, format, pieces, warnings: new StrictWarnings(file) };
    const { fields, match } = findFields(records, options.field ?? DEFAULT_FIELD);
    scan.fields = [...new Set([...scan.fields, ...fields])].slice(0, MAX_LISTED);
    // A stray table in a folder, such as a manifest, is not taken for text just because it has one field.
    const field =
      match ?? (named && options.field === undefined && fields.length === 1 ? fields[0] : undefined);
    if (field === undefined) scan.withoutField.push({ path: file, named, fields });
    else scan.sources.push({ ...source, field });
  } finally {
    pieces.return(undefined);
  }
}

function isAnnealOutput(folder: string): boolean {
  return ['job.json', 'attempts'].every((name) => fs.existsSync(path.join(folder, name)));
}

/** Walks the paths, in sorted order. Nothing is left out without an entry in `skipped` or `withoutField`. */
function scanPaths(paths: string[], options: TextOptions): Scan {
  if (options.encoding) checkEncodingName(options.encoding);
  const scan: Scan = { sources: [], skipped: [], fields: [], withoutField: [] };
  const visited = new Set<string>();

  function visit(target: string, named: boolean): void {
    const skip = (reason: string) => void scan.skipped.push({ path: target, reason });
    if (!named && path.basename(target).startsWith('.')) return skip('hidden');
    const stats = statIfPresent(target);
    if (!stats && named) throw refusal('no-such-path', `${target} does not exist.`, 'Check the path.');
    if (!stats) return skip(target.includes('\ufffd') ? 'its name is not UTF-8' : 'a broken link');
    const real = fs.realpathSync(target);
    if (visited.has(real)) return named ? undefined : skip('already included');
    if (visited.add(real).size > MAX_FILES) {
      const message = `The text is spread over more than ${formatInteger(MAX_FILES)} files.`;
      throw refusal('too-many-files', message, 'Join them into fewer files, or into one .jsonl.');
    }
    if (stats.isFile()) return scanFile(target, stats.size, named, options, scan);
    if (!stats.isDirectory()) return skip('not a regular file');
    if (!named && target === workspacePath()) return skip("Anneal's workspace");
    if (isAnnealOutput(target)) return skip("a run's folder");
    if (fs.existsSync(path.join(target, 'anneal-sweep.json'))) return skip("a sweep's folder");
    for (const name of fs.readdirSync(target).sort()) {
      const child = path.join(target, name);
      try {
        visit(child, false);
      } catch (error) {
        const code = errorCode(error);
        const strayJson = code === 'malformed-record' && path.extname(name).toLowerCase() === '.json';
        if (!strayJson && code !== 'EACCES' && code !== 'ELOOP') throw error;
        scan.skipped.push({ path: child, reason: strayJson ? 'not valid JSON' : 'unreadable' });
      }
    }
  }

  for (const target of paths) visit(userPath(target), true);
  // The split follows this order, so it must not depend on the random folder that an upload went into.
  const uploads = workspacePath('uploads') + path.sep;
  const place = ({ path: file }: Source) =>
    file.startsWith(uploads) ? file.slice(file.indexOf(path.sep, uploads.length)) : file;
  scan.sources.sort((a, b) => (place(a) < place(b) ? -1 : 1));
  return scan;
}

export function describeSkipped(skipped: Skipped[], most?: number): string {
  return formatList(
    skipped.map((each) => `${path.basename(each.path)} (${each.reason})`),
    most,
  );
}

/** The files to read and those left out, or a refusal that says why there is no text. */
export function collectSources(
  paths: string[],
  options: TextOptions,
): { sources: Source[]; skipped: Skipped[] } {
  const scan = scanPaths(paths, options);
  const { sources, withoutField } = scan;
  const blocking = withoutField.find((each) => each.named || sources.length === 0);
  if (blocking) {
    const problem = options.field
      ? `has no field "${options.field}"`
      : 'holds records, and no field of them is chosen';
    const hint = blocking.fields.length
      ? `Choose the one with the text, with {setting:field}: ${formatList(blocking.fields, 20)}.`
      : 'It has no field with text in it. Choose another file.';
    throw refusal('choose-field', `${blocking.path} ${problem}.`, hint);
  }
  const reason = `no field "${options.field ?? DEFAULT_FIELD}"`;
  const skipped = [...scan.skipped, ...withoutField.map((each) => ({ path: each.path, reason }))];
  if (sources.length === 0) {
    throw refusal(
      'empty-corpus',
      `There is no text to read: ${skipped.length ? describeSkipped(skipped) : 'the folder is empty'}.`,
      'Choose .txt, .md, .jsonl or .csv files with text in them, or a folder of such files.',
    );
  }
  return { sources, skipped };
}

/** What a form shows of the chosen files before anything is tokenized. */
export interface TextOverview {
  files: number;
  bytes: number;
  skippedCount: number;
  skipped: Skipped[];
  /** The fields that can be chosen, and the one that is read. */
  fields: string[];
  field: string | null;
}

export function describeSources(paths: string[], options: TextOptions): TextOverview {
  const { sources, skipped, fields, withoutField } = scanPaths(paths, options);
  const left = [...skipped, ...withoutField.map(({ path }) => ({ path, reason: 'no field chosen' }))];
  return {
    files: sources.length,
    bytes: sources.reduce((total, source) => total + source.bytes, 0),
    skippedCount: left.length,
    skipped: left.slice(0, MAX_LISTED),
    fields,
    field: sources.find((source) => source.field)?.field ?? null,
  };
}
