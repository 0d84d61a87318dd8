/** From the paths that a user names to the files that hold their text. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { checkEncodingName, decodeFile, detectEncoding, isBinary } from '../formats/encoding.ts';
import { jsonFields } from '../formats/tables/json-records.ts';
import { findHeader, sameField } from '../formats/tables/table-records.ts';
import { errorCode, refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { userPath, workspacePath } from '../system/paths.ts';
import { abridge, formatInteger } from '../system/units.ts';

const MAX_FILES = 200_000;
export const DEFAULT_FIELD = 'text';
const HEAD_BYTES = 1 << 18;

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

export interface Survey {
  sources: Source[];
  skipped: Skipped[];
  /** The fields that files with records offer. */
  fields: string[];
  /** Files with records in which no field is chosen, and whether the user named each outright. */
  undecided: { path: string; named: boolean; fields: string[] }[];
}

export function headOf(file: string, encoding: string): string {
  const [head] = decodeFile(file, encoding);
  return head;
}

function formatOf(file: string, head: () => string): Source['format'] {
  const extension = path.extname(file).toLowerCase();
  if (extension === '.csv' || extension === '.tsv') return 'table';
  if (extension === '.jsonl' || extension === '.ndjson') return 'json';
  return extension === '.json' && /^\s*(\[\s*)?\{/.test(head()) ? 'json' : 'text';
}

/** The user's field; else one called "text"; else the only one. */
function chooseField(fields: string[], wanted: string | undefined): string | undefined {
  const name = wanted ?? DEFAULT_FIELD;
  const match = fields.find((field) => field === name) ?? fields.find((field) => sameField(field, name));
  return match ?? (wanted === undefined && fields.length === 1 ? fields[0] : undefined);
}

function examine(file: string, bytes: number, named: boolean, options: TextOptions, survey: Survey): void {
  if (bytes === 0) return void survey.skipped.push({ path: file, reason: 'empty' });
  if (isBinary(file)) return void survey.skipped.push({ path: file, reason: 'binary' });
  const encoding = () => detectEncoding(file, options.encoding, HEAD_BYTES).encoding;
  const format = formatOf(file, () => headOf(file, encoding()));
  const source: Source = { path: file, bytes, format, encoding: options.encoding };
  if (format !== 'text') {
    const fields =
      format === 'json'
        ? jsonFields(file, decodeFile(file, encoding()))
        : findHeader(headOf(file, encoding()), options.field ?? DEFAULT_FIELD).fields.filter(Boolean);
    survey.fields = [...new Set([...survey.fields, ...fields])].slice(0, 200);
    // A stray table in a folder, such as a manifest, is not taken for text just because it has one field.
    source.field = chooseField(fields, options.field ?? (named ? undefined : DEFAULT_FIELD));
    if (source.field === undefined) return void survey.undecided.push({ path: file, named, fields });
  }
  survey.sources.push(source);
}

function isAnnealOutput(folder: string): boolean {
  return ['job.json', 'attempts'].every((name) => fs.existsSync(path.join(folder, name)));
}

/** Walks the paths, in sorted order. Nothing is left out without an entry in `skipped` or `undecided`. */
export function surveyPaths(paths: string[], options: TextOptions): Survey {
  if (options.encoding) checkEncodingName(options.encoding);
  const survey: Survey = { sources: [], skipped: [], fields: [], undecided: [] };
  const visited = new Set<string>();

  function visit(target: string, named: boolean): void {
    const skip = (reason: string) => void survey.skipped.push({ path: target, reason });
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
    if (stats.isFile()) return examine(target, stats.size, named, options, survey);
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
        survey.skipped.push({ path: child, reason: strayJson ? 'not valid JSON' : 'unreadable' });
      }
    }
  }

  for (const target of paths) visit(userPath(target), true);
  // The split follows this order, so it must not depend on the random folder that an upload went into.
  const uploads = workspacePath('uploads') + path.sep;
  const place = ({ path: file }: Source) =>
    file.startsWith(uploads) ? file.slice(file.indexOf(path.sep, uploads.length)) : file;
  survey.sources.sort((a, b) => (place(a) < place(b) ? -1 : 1));
  return survey;
}

export function describeSkipped(skipped: Skipped[], most?: number): string {
  return abridge(
    skipped.map((each) => `${path.basename(each.path)} (${each.reason})`),
    most,
  );
}

/** The files to read and those left out, or a refusal that says why there is no text. */
function settleSurvey(survey: Survey, options: TextOptions): { sources: Source[]; skipped: Skipped[] } {
  const { sources, undecided } = survey;
  const blocking = undecided.find((each) => each.named || sources.length === 0);
  if (blocking) {
    const problem = options.field
      ? `has no field "${options.field}"`
      : 'holds records, and no field of them is chosen';
    const hint = blocking.fields.length
      ? `Choose the one with the text, with {setting:field}: ${abridge(blocking.fields, 20)}.`
      : 'It has no field with text in it. Choose another file.';
    throw refusal('choose-field', `${blocking.path} ${problem}.`, hint);
  }
  const reason = `no field "${options.field ?? DEFAULT_FIELD}"`;
  const skipped = [...survey.skipped, ...undecided.map((each) => ({ path: each.path, reason }))];
  if (sources.length === 0) {
    throw refusal(
      'empty-corpus',
      `There is no text to read: ${skipped.length ? describeSkipped(skipped) : 'the folder is empty'}.`,
      'Choose .txt, .md, .jsonl or .csv files with text in them, or a folder of such files.',
    );
  }
  return { sources, skipped };
}

export function collectSources(
  paths: string[],
  options: TextOptions,
): { sources: Source[]; skipped: Skipped[] } {
  return settleSurvey(surveyPaths(paths, options), options);
}
