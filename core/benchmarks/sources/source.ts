/** A source while an ingest is planned: the files that the table has from it, and those that it holds at present. */
import fs from 'node:fs';
import path from 'node:path';
import { errorCode } from '../../system/errors.ts';
import { listFiles, type ListedFile } from '../collect/files.ts';
import type { Spool } from '../store/spool.ts';
import { loadSourceData, type FileReport, type StoredSource } from '../store/tables.ts';

export interface StoredFile {
  report: FileReport;
  /** Its path within its source, which is empty if it is a source by itself. */
  parts: string[];
  /** They hold its rows, among others. */
  spools: Spool[];
}

export type PresentFile = ListedFile & { parts: string[] };

export interface Source extends Partial<
  Pick<StoredSource, 'label' | 'machineLevel' | 'encoding' | 'decimal'>
> {
  /** Null for the workspace's own runs. */
  path: string | null;
  updates?: StoredSource['updates'];
  /** Its entry in the table's record, unless it is new. */
  record?: StoredSource;
  stored: StoredFile[];
  isRead: boolean;
  /** Filled by `presentFiles`. */
  listing?: PresentFile[];
}

export type LabelledSource = Source & Pick<StoredSource, 'label' | 'machineLevel'>;

export const keyOf = ({ parts }: { parts: string[] }): string => parts.join('/');
export const hasRows = ({ report }: StoredFile): boolean => report.rows > 0;

/** Sorts reports by their sources. No source's label is the start of another's. */
export function bySource(labels: string[], reports: FileReport[]): Map<string, FileReport[]> {
  const found = new Map(labels.map((label) => [label, [] as FileReport[]]));
  for (const report of reports) {
    let label = report.path;
    while (!found.has(label) && label.includes('/')) label = label.slice(0, label.lastIndexOf('/'));
    found.get(label)?.push(report);
  }
  return found;
}

/** A source whose stored rows are damaged is read again, if it is there. One that is to be `removed` need not be. */
export function loadSources(folder: string, records: StoredSource[], removed: string[]): Source[] {
  const harvests = new Map<string, { spools: Spool[]; reports: Map<string, FileReport[]> }>();
  function storedFiles({ harvest, label }: StoredSource): StoredFile[] {
    let data = harvests.get(harvest);
    if (!data) {
      const { spools, files } = loadSourceData(folder, harvest);
      const labels = records.flatMap((each) => (each.harvest === harvest ? each.label : []));
      harvests.set(harvest, (data = { spools, reports: bySource(labels, files) }));
    }
    const { spools, reports } = data;
    const partsOf = (report: FileReport) => report.path.slice(label.length).split('/').slice(1);
    return (reports.get(label) ?? []).map((report) => ({ report, spools, parts: partsOf(report) }));
  }
  return records.map((record) => {
    const { path: target, label, machineLevel, encoding, decimal, updates } = record;
    const source = { path: target, label, machineLevel, encoding, decimal, updates, record };
    try {
      return { ...source, stored: storedFiles(record), isRead: false };
    } catch (error) {
      const isNeeded = target !== null && !fs.existsSync(target) && !removed.includes(label);
      if (errorCode(error) !== 'damaged-file' || isNeeded) throw error;
      return { ...source, stored: [], isRead: true };
    }
  });
}

function list({ path: root, updates = [] }: Source): PresentFile[] {
  if (root === null) return [];
  const files = new Map<string, PresentFile>();
  for (const { from, place } of [{ from: root, place: [] }, ...updates])
    for (const file of listFiles(from)) {
      const parts = [...place, ...[...file.folders, file.name].slice(1)];
      const folders = from === root ? file.folders : [path.basename(root), ...parts].slice(0, -1);
      files.set(keyOf({ parts }), { ...file, folders, parts });
    }
  return [...files.values()];
}

/** None if the table has the source already, and it is gone or cannot be read. */
export function presentFiles(source: Source): PresentFile[] {
  try {
    return (source.listing ??= list(source));
  } catch (error) {
    if (!source.record || (source.isRead && errorCode(error) === 'past-limit')) throw error;
    return (source.listing = []);
  }
}

/** `heir` is read as `earlier` was. Its files lie `deeper` folders further down, and the same folders name the machines. */
export function inheritSettings(heir: Source, earlier: Source, deeper: number): void {
  heir.encoding ??= earlier.encoding;
  heir.decimal ??= earlier.decimal;
  const { machineLevel: level, stored } = earlier;
  if (heir.machineLevel !== undefined || level === undefined || stored[0]?.parts.length === 0) return;
  heir.machineLevel = level === null || level + deeper < 0 ? null : level + deeper;
}

/** `heir` takes the first place that any of them has in the table's order. */
export function replaceSources(sources: Source[], replaced: Source[], heir: Source): void {
  const gone = new Set([...replaced, heir]);
  const place = sources.findIndex((source) => gone.has(source));
  const others = sources.splice(0).filter((source) => !gone.has(source));
  for (const source of others.toSpliced(place < 0 ? others.length : place, 0, heir)) sources.push(source);
}
