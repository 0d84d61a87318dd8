/** Decides which sources a table has after an ingest, and which of them are read again, so that no file is in it twice. */
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { workspacePath } from '../system/paths.ts';
import { formatList } from '../system/units.ts';
import { isNamedAsResults, listFiles } from './collect/files.ts';
import type { ReadOptions } from './collect/read-file.ts';
import { readTable, requireTable, type StoredSource } from './store/tables.ts';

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
  profile?: string;
}

const RUNS_LABEL = 'anneal-runs';
const EXAMPLES = 4;

/** A source without a `harvest` has no spools, and is to be read. */
export type PlannedSource = Pick<StoredSource, 'path' | 'label' | 'machineLevel' | 'encoding' | 'decimal'> &
  Partial<StoredSource> & {
    /** Parts that were dropped in a browser since the whole was, and where each belongs in it. */
    updates?: (readonly [from: string, to: string])[];
  };

const realPath = (target: string) => (fs.existsSync(target) ? fs.realpathSync(target) : target);
const isUpload = (target: string) => target.startsWith(workspacePath('uploads') + path.sep);

function haveSameContent(a: string, b: string): boolean {
  const [first, second] = [a, b].map(statIfPresent);
  return Boolean(
    first?.isFile() && first.size === second?.size && fs.readFileSync(a).equals(fs.readFileSync(b)),
  );
}

/** How many folders down `inner` lies in `outer`; null if it does not. */
function depthIn(outer: string, inner: string): number | null {
  const steps = path.relative(realPath(outer), realPath(inner)).split(path.sep).filter(Boolean);
  if (steps[0] !== '..' && !path.isAbsolute(steps.join(path.sep)))
    return steps.some((step) => step.startsWith('.')) ? null : steps.length;
  if (![outer, inner].some(isUpload) || ![outer, inner].every(fs.existsSync)) return null;
  // A browser's drop is a copy. It is known by its name, and by a file that has the same place and content in both.
  const own = new Map(
    listFiles(inner).map(({ folders, name, file }) => [[...folders, name].join('/'), file]),
  );
  for (const { folders, name, file } of listFiles(outer))
    for (let depth = 0; depth <= folders.length; depth++) {
      const twin = own.get([...folders.slice(depth), name].join('/'));
      if (twin && haveSameContent(twin, file)) return depth;
    }
  return null;
}

/** A source's label is its own name, with as many of its parents' names as make it distinct. */
function labelFor(target: string, others: PlannedSource[]): string {
  const parts = target.split(path.sep).filter(Boolean);
  const clashes = (label: string) =>
    label === RUNS_LABEL ||
    others.some((other) => `${other.label}/`.startsWith(`${label}/`) || label.startsWith(`${other.label}/`));
  const names = parts.map((_, count) => parts.slice(-1 - count).join('/'));
  const numbered = Array.from({ length: others.length + 1 }, (_, count) => `${names[0]} (${count + 2})`);
  // The parents of a browser's drop mean nothing.
  const candidates = [...(isUpload(target) ? names.slice(0, 1) : names), ...numbered];
  return candidates.find((label) => !clashes(label)) as string;
}

/** A path that lies within a source has that source read again. A path that contains sources replaces them. */
function withPath(sources: PlannedSource[], target: string, request: IngestRequest): PlannedSource[] {
  if (!fs.existsSync(target)) throw refusal('no-such-path', `${target} does not exist.`, 'Check the path.');
  const inner = sources.flatMap((source) => {
    const depth = source.path === null ? null : depthIn(target, source.path);
    return depth === null ? [] : { source, depth };
  });
  const outer =
    inner.length === 0 &&
    sources.find((source) => source.path !== null && depthIn(source.path, target) !== null);
  if (outer) {
    const place = isUpload(outer.path as string) && placeIn(outer.path as string, target);
    const updates = [...(outer.updates ?? []), ...(place ? [[target, place] as const] : [])];
    return sources.with(sources.indexOf(outer), { ...outer, harvest: undefined, updates });
  }
  const others = sources.filter((source) => !inner.some((each) => each.source === source));
  const replaced = inner.at(0)?.source;
  // The folders that named the machines go on doing so.
  const folder = inner.find(({ source }) => !statIfPresent(source.path as string)?.isFile());
  const level = !folder
    ? 1
    : folder.source.machineLevel === null
      ? null
      : folder.source.machineLevel + folder.depth;
  const { machineLevel = level, encoding = replaced?.encoding, decimal = replaced?.decimal } = request;
  const added = { path: target, label: labelFor(target, others), machineLevel, encoding, decimal };
  return others.toSpliced(replaced ? sources.indexOf(replaced) : others.length, 0, added);
}

/** The path in the upload `outer` that the upload `inner` is a newer copy of. */
function placeIn(outer: string, inner: string): string | undefined {
  const depth = depthIn(outer, inner) as number;
  const match = listFiles(outer).find(
    ({ folders, name }) => [...folders, name][depth] === path.basename(inner),
  );
  const place =
    match && path.join(path.dirname(outer), ...[...match.folders, match.name].slice(0, depth + 1));
  return place === inner ? undefined : place;
}

export function planSources(request: IngestRequest, notes: string[]): PlannedSource[] {
  const { paths, runs, remove, table } = request;
  const isUpdate = paths.length + remove.length === 0 && !runs;
  const before =
    (table === undefined ? null : (isUpdate || remove.length > 0 ? requireTable : readTable)(table))
      ?.sources ?? [];
  const unknown = remove.find((label) => !before.some((source) => source.label === label));
  if (unknown !== undefined)
    throw refusal(
      'no-such-source',
      `The table has no source "${unknown}".`,
      `Its sources are: ${formatList(before.map(({ label }) => label))}.`,
    );
  const kept = before
    .filter(({ label, path: target }) => !remove.includes(label) && !(runs && target === null))
    .map((source): PlannedSource => {
      const isGone = source.path !== null && !fs.existsSync(source.path);
      if (isUpdate && isGone) notes.push(`${source.path} is not there now, so its rows stay as they were.`);
      return isUpdate && !isGone ? { ...source, harvest: undefined } : source;
    });
  const sources = paths.reduce((planned, target) => withPath(planned, target, request), kept);
  return runs ? [...sources, { path: null, label: RUNS_LABEL, machineLevel: null }] : sources;
}

function previewOf({ path: target, label, machineLevel }: PlannedSource) {
  const files = listFiles(target as string).filter(
    ({ name, folders }) => isNamedAsResults(name) || folders.length === 0,
  );
  const levels: Set<string>[] = [];
  for (const { folders } of files) folders.forEach((name, level) => (levels[level] ??= new Set()).add(name));
  return {
    path: target as string,
    label,
    machineLevel,
    files: files.length,
    /** For each level of folders, a few of their names, and how many there are. */
    levels: levels.map((names) => ({ names: [...names].sort().slice(0, EXAMPLES), count: names.size })),
  };
}
export type SourcePreview = ReturnType<typeof previewOf>;

/** What an ingest would read, and the sources that it would replace. */
export function previewIngest(request: IngestRequest): { sources: SourcePreview[]; replaces: string[] } {
  const planned = planSources(request, []);
  const before = request.table === undefined ? [] : (readTable(request.table)?.sources ?? []);
  return {
    sources: planned.filter((source) => !source.harvest && source.path !== null).map(previewOf),
    replaces: before
      .filter(({ harvest }) => !planned.some((source) => source.harvest === harvest))
      .map(({ label }) => label),
  };
}
