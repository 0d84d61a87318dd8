/** Decides which sources a table has after an ingest, and which of them are read again, so that no result is in it twice. */
import { refusal } from '../system/errors.ts';
import { formatList } from '../system/units.ts';
import { isNamedAsResults } from './collect/files.ts';
import type { ReadOptions } from './collect/read-file.ts';
import { loadProfile, type Profile } from './labels/profile.ts';
import { mergeCopies } from './sources/drops.ts';
import { dropMovedOriginals, followMoves, settleMissing } from './sources/missing.ts';
import { groupRepeats, markLinked } from './sources/overlaps.ts';
import { addPaths, labelSources, RUNS_LABEL } from './sources/paths.ts';
import { loadSources, presentFiles, type LabelledSource, type Source } from './sources/source.ts';
import { isUpload, readTable, requireTable, tableFolder, type StoredSource } from './store/tables.ts';

export interface IngestRequest extends ReadOptions {
  /** With none, and nothing else to add or remove, the table's sources are all read again. */
  paths: string[];
  /** Whether to add the workspace's own runs. */
  runs: boolean;
  /** The labels of the sources to remove. */
  remove: string[];
  table?: string;
  /** Which folder names the machine: 0 is the source itself, and 1 those in it. */
  machineLevel?: number | null;
  /** The same, but only for a source that takes the place of none. */
  defaultLevel?: number;
  /** By label, whether a browser's drop replaces a source that looks like it. */
  replace?: Record<string, boolean>;
  profile?: string;
}

const DEFAULT_LEVEL = 1;
const EXAMPLES = 4;

function recordsFor({ table, remove }: IngestRequest, isUpdate: boolean): StoredSource[] {
  if (table === undefined) return [];
  const records = (isUpdate || remove.length > 0 ? requireTable : readTable)(table)?.sources ?? [];
  const unknown = remove.find((label) => !records.some((source) => source.label === label));
  if (unknown === undefined) return records;
  throw refusal(
    'no-such-source',
    `The table has no source "${unknown}".`,
    `Its sources are: ${formatList(records.map(({ label }) => label))}.`,
  );
}

/** Nothing is written. A source's `machineLevel` is undefined where the default is to apply. */
function plan(request: IngestRequest, profile: Profile, notes: string[]) {
  const { paths, runs, remove, table } = request;
  const isUpdate = paths.length + remove.length === 0 && !runs;
  const records = recordsFor(request, isUpdate);
  const before = table === undefined ? [] : loadSources(tableFolder(table), records, remove);
  const removed = before.filter(({ label }) => remove.includes(label as string));
  let sources = before.filter((source) => !removed.includes(source));
  for (const source of sources) source.isRead ||= isUpdate || (runs && source.path === null);
  const copies = sources.flatMap(({ path, label }) => (isUpdate && isUpload(path) ? (label as string) : []));
  if (copies.length > 0)
    notes.push(
      `Read from the copy that was made when it was dropped in a browser: ${formatList(copies, 3)}. To bring in later changes, drop it again.`,
    );

  const given = addPaths(sources, paths);
  if (runs && sources.every(({ path }) => path !== null))
    sources.push({ path: null, label: RUNS_LABEL, machineLevel: null, stored: [], isRead: true });
  const lookalikes = mergeCopies(sources, profile, request.replace ?? {}, notes);
  sources = groupRepeats(sources, removed);
  followMoves(sources, profile, notes);
  dropMovedOriginals(sources, given, profile, notes);
  for (const source of sources) if (source.isRead && source.path !== null) settleMissing(source, notes);
  markLinked(sources);
  labelSources(sources);
  for (const source of given.filter(({ isRead }) => isRead)) {
    const {
      machineLevel = source.machineLevel,
      encoding = source.encoding,
      decimal = source.decimal,
    } = request;
    Object.assign(source, { machineLevel, encoding, decimal });
  }
  return { records, sources, lookalikes };
}

const withLevel = (source: Source, level: number) =>
  Object.assign(source, source.machineLevel === undefined && { machineLevel: level }) as LabelledSource;

export function planSources(request: IngestRequest, profile: Profile, notes: string[]): LabelledSource[] {
  const { sources } = plan(request, profile, notes);
  return sources.map((source) => withLevel(source, request.defaultLevel ?? DEFAULT_LEVEL));
}

function previewOf(source: LabelledSource) {
  const files = presentFiles(source).filter(
    ({ name, parts }) => isNamedAsResults(name) || parts.length === 0,
  );
  const levels: Set<string>[] = [];
  for (const { folders } of files) folders.forEach((name, level) => (levels[level] ??= new Set()).add(name));
  return {
    path: source.path as string,
    label: source.label,
    machineLevel: source.machineLevel,
    files: files.length,
    /** For each level of folders, a few of their names, and how many there are. */
    levels: levels.map((names) => ({ names: [...names].sort().slice(0, EXAMPLES), count: names.size })),
  };
}
export type SourcePreview = ReturnType<typeof previewOf>;

/** What an ingest would read, the sources that it would replace, and the `defaultLevel` that the window suggests. */
export function previewIngest(request: IngestRequest) {
  const { records, sources, lookalikes } = plan(request, loadProfile(request.profile), []);
  const read = sources.filter(({ isRead, path }) => isRead && path !== null);
  const areFolders = (files: { parts: string[] }[]) => files.some(({ parts }) => parts.length > 0);
  const others = sources.filter(({ isRead, path, stored }) => !isRead && path !== null && areFolders(stored));
  // Folders that come side by side are the machines, and so is one that joins such folders.
  const areMachines =
    read.filter((source) => areFolders(presentFiles(source))).length > 1 ||
    (others.length > 0 && others.every(({ machineLevel }) => machineLevel === 0));
  const defaultLevel = request.defaultLevel ?? (areMachines ? 0 : DEFAULT_LEVEL);
  const untouched = new Set(sources.flatMap(({ isRead, record }) => (isRead ? [] : record)));
  return {
    sources: read.map((source) => previewOf(withLevel(source, defaultLevel))),
    replaces: records.filter((record) => !untouched.has(record)).map(({ label }) => label),
    lookalikes,
    defaultLevel,
  };
}
