/** Reads what is new in a run's sources into its store. */
import fs from 'node:fs';
import path from 'node:path';
import { toProblem } from '../../system/errors.ts';
import { listFolder, remove, withOpenFile, hashOfEnds } from '../../system/files.ts';
import type { Source } from '../readers/reader.ts';
import {
  COLUMN_FILE,
  columnsOf,
  countPoint,
  noStatistics,
  writeCatalog,
  type Catalog,
  type StoredSource,
} from './catalog.ts';
import { columnFile, POINT_WIDTH, readPages } from './column-file.ts';
import { layOut } from './layout.ts';
import { SourceWriter, type Update } from './source-writer.ts';

const FINGERPRINT_BYTES = 1024;

export interface UpdateOptions {
  /** Nothing more will be written to the sources. */
  isFinished: boolean;
  /** The store is the only copy: it is flushed to the disk, and keeps the points of sources that are gone or emptied. */
  isArchive: boolean;
}

/** A source whose file is there. */
export interface Stamped extends Source {
  size: number;
  stamp: string;
}

export function stamped(sources: Source[], { isFinished }: UpdateOptions): Stamped[] {
  return sources.flatMap((source) => {
    try {
      const stat = fs.statSync(source.file, { throwIfNoEntry: false });
      if (!stat?.isFile()) return [];
      return {
        ...source,
        size: stat.size,
        stamp: [stat.size, stat.mtimeMs, stat.ctimeMs, isFinished].join(),
      };
    } catch {
      // Reading it will say why.
      return { ...source, size: 0, stamp: 'unreadable' };
    }
  });
}

const identity = (key: string, format: string) => `${format} ${key}`;
const identityOf = (source: Source) => identity(source.key, source.reader.format);
const byIdentity = (sources: StoredSource[]) =>
  new Map(sources.map((source) => [identity(source.key, source.format), source]));

const isUnchanged = (source: Stamped, stored?: StoredSource) =>
  stored?.stamp === source.stamp && stored.option === source.option && stored.group === source.group;

export function isUpToDate(catalog: Catalog, sources: Stamped[], { isArchive }: UpdateOptions): boolean {
  const stored = byIdentity(catalog.sources);
  const areUnchanged = sources.every((source) => isUnchanged(source, stored.get(identityOf(source))));
  return areUnchanged && (isArchive || sources.length === stored.size);
}

const fingerprintOf = (file: string, offset: number) =>
  hashOfEnds(file, offset, FINGERPRINT_BYTES).slice(0, 16);

/** A file that was written to and has kept its size was edited, wherever that may be. */
function hasOnlyGrown(source: Stamped, stored: StoredSource): boolean {
  const [[size, modified], [oldSize, oldModified]] = [source, stored].map(({ stamp }) => stamp.split(','));
  if (source.reader.isRewritten || stored.option !== source.option) return false;
  if (stored.offset > source.size || (size === oldSize && modified !== oldModified)) return false;
  return stored.fingerprint === fingerprintOf(source.file, stored.offset);
}

const unread = ({ key, reader, group, option }: Source): StoredSource => ({
  ...{ key, format: reader.format, group, option, isRewritten: reader.isRewritten ?? false },
  ...{ stamp: '', fingerprint: '', offset: 0, settings: [], faults: [] },
  segments: [{ from: null, columns: [] }],
});

const isEmpty = (source: StoredSource) => columnsOf(source).length + source.settings.length === 0;

function readSource(
  update: Update,
  source: Stamped,
  stored: StoredSource | undefined,
  options: UpdateOptions,
) {
  const { file, reader, option, stamp, group } = source;
  if (stored?.stamp === stamp && stored.option === option) return { ...stored, group };
  let next = unread(source);
  let writer: SourceWriter | undefined;
  let goesOn = false;
  try {
    goesOn = stored !== undefined && hasOnlyGrown(source, stored);
    if (stored && goesOn) next = { ...structuredClone(stored), group, problem: undefined };
    writer = new SourceWriter(update, next);
    const { offset, state } = next;
    const cursor = reader.read({ file, offset, state, option, isFinished: options.isFinished }, writer);
    if (cursor === null) return stored ?? unread(source);
    writer.flush();
    Object.assign(next, { state: undefined }, cursor, { fingerprint: fingerprintOf(file, cursor.offset) });
    if (stored && options.isArchive && isEmpty(next)) next = { ...stored, group, option, fingerprint: '' };
  } catch (error) {
    if (writer?.isWriting) throw error;
    writer?.flush();
    // The cursor does not say where it failed, so the next reading starts from the beginning.
    next = stored && !goesOn && stored.problem === undefined ? { ...stored, group, option } : next;
    const { message, hint } = toProblem(error);
    [next.fingerprint, next.problem] = ['', `${message} ${hint}`.trim()];
  }
  return { ...next, stamp };
}

/** Each goes back behind the one of its format and group that it followed. */
function withMissing(present: StoredSource[], earlier: StoredSource[]): StoredSource[] {
  const all = [...present];
  const current = byIdentity(present);
  const lastOfKind = new Map<string, StoredSource>();
  for (const source of earlier) {
    const kind = identity(source.group, source.format);
    const now = current.get(identity(source.key, source.format));
    if (!now) all.splice(all.indexOf(lastOfKind.get(kind) as StoredSource) + 1, 0, source);
    lastOfKind.set(kind, now ?? source);
  }
  return all;
}

/** So that listing a run's series reads no points. */
function countKeptPoints(folder: string, sources: StoredSource[]): void {
  for (const { column, before } of layOut(sources).flatMap(({ pieces }) => pieces)) {
    if (before === Infinity || (column.kept?.before === before && column.kept.of === column.all.count))
      continue;
    const kept = noStatistics();
    readPages(folder, column, (points) => {
      for (let at = 0; at < points.length; at += POINT_WIDTH)
        if (points[at] < before) countPoint(kept, points[at], points[at + 1], points[at + 2]);
    });
    column.kept = { ...kept, before, of: column.all.count };
  }
}

/** The caller holds the store's lock. */
export function readSources(
  folder: string,
  catalog: Catalog,
  sources: Stamped[],
  options: UpdateOptions,
): Catalog {
  const stored = byIdentity(catalog.sources);
  let { nextNumber } = catalog;
  const names = new Set(catalog.sources.flatMap(columnsOf).map(({ name }) => name));
  const update = { folder, names, newNumber: () => nextNumber++, written: new Set<string>() };
  const present = sources.map((source) =>
    readSource(update, source, stored.get(identityOf(source)), options),
  );
  const next = {
    ...catalog,
    nextNumber,
    sources: options.isArchive ? withMissing(present, catalog.sources) : present,
  };
  countKeptPoints(folder, next.sources);
  if (options.isArchive) for (const file of update.written) withOpenFile(file, 'r+', fs.fsyncSync);
  writeCatalog(folder, next, options.isArchive);

  const used = new Set(next.sources.flatMap(columnsOf).map((column) => columnFile(folder, column)));
  for (const name of listFolder(folder))
    if (COLUMN_FILE.test(name) && !used.has(path.join(folder, name))) remove(path.join(folder, name));
  return next;
}
