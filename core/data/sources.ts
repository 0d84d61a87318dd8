/** Finds the files that hold text among the paths that a user names, and says why others are skipped. */
import fs from 'node:fs';
import path from 'node:path';
import { group, sum } from 'd3-array';
import { checkEncodingName } from '../formats/encoding.ts';
import { errorCode, refusal } from '../system/errors.ts';
import { readSlice, statIfPresent } from '../system/files.ts';
import { userPath, workspacePath } from '../system/paths.ts';
import { formatList, formatInteger, plural } from '../system/units.ts';
import { describesDataSet, isNamedAsSplit, namedSplits } from './named-splits.ts';
import { DEFAULT_FIELD } from './records.ts';
import { inspectFile, isDataSetFile } from './source-file.ts';
import type { Source, TextOptions } from './source.ts';

const MAX_FILES = 200_000;
const MAX_LISTED = 200;
const [MAX_REMEMBERED, MIN_REMEMBERED_BYTES] = [20_000, 1 << 16];

export interface Skipped {
  path: string;
  reason: string;
  /** Whether a note says so already. */
  hasNote?: boolean;
}

interface Scan {
  sources: Source[];
  skipped: Skipped[];
  notes: string[];
  /** The fields that files with records offer. */
  fields: string[];
  /** Files with records in which no field is chosen, and whether the user named each outright. */
  withoutField: { path: string; named: boolean; fields: string[] }[];
}

/** A form scans again at every keystroke, and to inspect a shard is to unpack its start. */
const inspected = new Map<string, ReturnType<typeof inspectFile>>();

function scanFile(file: string, stats: fs.Stats, named: boolean, options: TextOptions, scan: Scan): void {
  const bytes = stats.size;
  const key = JSON.stringify([file, bytes, stats.ctimeMs, named, options.field, options.encoding]);
  const inspection = inspected.get(key) ?? inspectFile(file, bytes, named, options);
  const { source, fields = [], skipped } = inspection;
  if (inspected.size === MAX_REMEMBERED) inspected.clear();
  if (source?.field !== undefined && bytes > MIN_REMEMBERED_BYTES) inspected.set(key, inspection);
  scan.fields = [...new Set([...scan.fields, ...fields])].slice(0, MAX_LISTED);
  if (source) scan.sources.push(source);
  else if (skipped) scan.skipped.push({ path: file, reason: skipped });
  else scan.withoutField.push({ path: file, named, fields });
}

/** The last part of each path, and more of those that would otherwise share a name. */
export function sourceNames(paths: string[]): string[] {
  const parts = paths.map((each) => userPath(each).split(path.sep));
  const names = parts.map((own) => own.at(-1) || path.sep);
  for (const members of group(names.keys(), (at) => names[at]).values()) {
    const distinct = new Set(members.map((at) => parts[at].join())).size;
    for (let depth = 2; new Set(members.map((at) => names[at])).size < distinct; depth++)
      for (const at of members) names[at] = parts[at].slice(-depth).join('/');
  }
  return names;
}

/** Hugging Face's card of a data set starts with such keys. */
const hasCard = ({ path: file }: Source) =>
  /^\ufeff?---\s[^]*?^(dataset_info|task_categories|size_categories|configs|pretty_name|license):/m.test(
    readSlice(file, 0, 1 << 14)
      .toString()
      .replace(/\n---[^]*/, ''),
  );

/**
 * Of a folder that is a data set, the files that are not its data, with the reason. In a folder of notes or of code, a
 * README is text like any other. `unread` counts its files of records in which no field is chosen.
 */
function besidesData(folder: string, sources: Source[], unread: number): Map<Source, string> {
  const bytesOf = (files: { bytes: number }[]) => sum(files, ({ bytes }) => bytes);
  const because = (reason: string, files: Source[]) => new Map(files.map((file) => [file, reason]));
  const tokens = sources.filter(({ format }) => format === 'tokens');
  const texts = sources.filter(({ format }) => format !== 'tokens');
  const data = texts.filter((source) => !describesDataSet(source.path));
  const descriptions = texts.filter((source) => describesDataSet(source.path));
  // nanoGPT keeps the text, and the script that tokenized it, beside the tokens. A small `test.bin` among much text is a stray.
  if (bytesOf(tokens) > bytesOf(data) / 10) return because('beside token files', texts);
  const names = data.map((source) => path.relative(folder, source.path));
  const isDataSet =
    (data.length === 0 ? unread > 0 : bytesOf(data.filter(isDataSetFile)) > bytesOf(data) / 2) ||
    (data.length > 0 && names.every(isNamedAsSplit)) ||
    namedSplits(names) !== null ||
    descriptions.some((source) => path.dirname(source.path) === folder && hasCard(source));
  return new Map([
    ...because('binary', tokens),
    ...because('describes the data set', isDataSet ? descriptions : []),
  ]);
}

function isAnnealOutput(folder: string): boolean {
  return ['job.json', 'attempts'].every((name) => fs.existsSync(path.join(folder, name)));
}

/** Walks the paths, in sorted order. Nothing is left out without an entry in `skipped` or `withoutField`. */
function scanPaths(paths: string[], options: TextOptions): Scan {
  if (options.encoding) checkEncodingName(options.encoding);
  const scan: Scan = { sources: [], skipped: [], notes: [], fields: [], withoutField: [] };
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
    if (stats.isFile()) return scanFile(target, stats, named, options, scan);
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

  const names = sourceNames(paths);
  paths.map(userPath).forEach((target, at) => {
    const before = { sources: scan.sources.length, unread: scan.withoutField.length };
    visit(target, true);
    const found = scan.sources.splice(before.sources);
    const isFolder = found.length > 0 && found[0].path !== target;
    const left = besidesData(target, isFolder ? found : [], scan.withoutField.length - before.unread);
    for (const source of found) if (!left.has(source)) scan.sources.push({ ...source, group: names[at] });
    const skipped = Array.from(left, ([source, reason]) => ({
      path: source.path,
      reason,
      hasNote: reason !== 'binary',
    }));
    for (const each of skipped) scan.skipped.push(each);
    const files = formatList(
      skipped.flatMap((each) => (each.hasNote ? path.basename(each.path) : [])),
      3,
    );
    if (files) scan.notes.push(`${names[at]} is a data set, so only its data is read, and not ${files}.`);
  });
  // The split follows this order, so it must not depend on the random folder that an upload went into.
  const uploads = workspacePath('uploads') + path.sep;
  const place = ({ path: file }: Source) =>
    file.startsWith(uploads) ? file.slice(file.indexOf(path.sep, uploads.length)) : file;
  scan.sources.sort((a, b) => (place(a) < place(b) ? -1 : 1));
  return scan;
}

function describeSkipped(skipped: Skipped[], most?: number): string {
  return formatList(
    skipped.map((each) => `${path.basename(each.path)} (${each.reason})`),
    most,
  );
}

/** On the files that no other note speaks of. */
export function skippedNotes(all: Skipped[]): string[] {
  const skipped = all.filter(({ hasNote }) => !hasNote);
  return skipped.length > 0
    ? [`Skipped ${plural(skipped.length, 'file')}: ${describeSkipped(skipped, 20)}.`]
    : [];
}

/** The files to read and those left out, or a refusal that says why there is no text. */
export function collectSources(
  paths: string[],
  options: TextOptions,
): { sources: Source[]; skipped: Skipped[]; notes: string[] } {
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
      'Choose .txt, .md, .jsonl, .csv or .parquet files with text in them, or a folder of such files.',
    );
  }
  return { sources, skipped, notes: scan.notes };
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
