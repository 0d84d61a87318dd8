/**
 * Gets the rows of planned sources: from their files, or from the table. Neighbours share their spools, so that many
 * small sources cost no more than their folder would.
 */
import { randomUUID } from 'node:crypto';
import type { ReportProgress } from '../../system/progress.ts';
import { plural } from '../../system/units.ts';
import { sourceFiles, withoutEnding, withTwins } from '../collect/files.ts';
import { readShards, splitIntoShards } from '../collect/shards.ts';
import type { Profile } from '../labels/profile.ts';
import { LIMITS } from '../reading/limits.ts';
import { columnsOf } from '../store/columns.ts';
import { blocksOfFiles } from '../store/spool-blocks.ts';
import { SpoolWriter } from '../store/spool.ts';
import {
  saveSourceData,
  spoolFile,
  type FileReport,
  type SourceData,
  type StoredSource,
} from '../store/tables.ts';
import { hasRows, presentFiles, type LabelledSource, type StoredFile } from './source.ts';

export interface Reading {
  /** Where the spools go. */
  folder: string;
  /** Whether they are a stored table's. */
  durably: boolean;
  profile: Profile;
  threads: number;
  tell: ReportProgress;
  notes: string[];
}

export type Batch = SourceData & { id: string; sources: LabelledSource[] };

const KEPT = 'Its rows are those of an earlier reading.';

function batchesOf(sources: LabelledSource[]): LabelledSource[][] {
  const kindOf = ({ isRead, record, path, encoding, decimal }: LabelledSource) =>
    isRead ? [path === null, encoding, decimal].join() : record?.harvest;
  const batches: LabelledSource[][] = [];
  sources.forEach((source, at) => {
    if (at === 0 || kindOf(source) !== kindOf(sources[at - 1])) batches.push([]);
    batches[batches.length - 1].push(source);
  });
  return batches;
}

/** Null if the files have too many columns, and which of them are refused would depend on how they were divided. */
async function readFiles(
  sources: LabelledSource[],
  id: string,
  reading: Reading,
): Promise<SourceData | null> {
  const { folder, profile, durably, threads, tell } = reading;
  const job = (shard: number) => ({ profile, durably, file: spoolFile(folder, id, shard) });
  const [{ path, label, encoding, decimal }] = sources;
  if (path === null) {
    const { readOwnRuns, isRunAbsent } = await import('../collect/own-runs.ts');
    const { spool, files } = readOwnRuns(label, job(0));
    const unread = new Set(files.flatMap((report) => (report.problem ? report.path : [])));
    const absent = sources[0].stored.filter(({ parts }) => isRunAbsent(parts[0]));
    sources[0].stored = [...absent, ...sources[0].stored.filter(({ report }) => unread.has(report.path))];
    if (absent.length > 0)
      reading.notes.push(
        `The table keeps the rows of ${plural(absent.length, 'run')} whose folder is not there now.`,
      );
    return { spools: [spool], files };
  }
  const listed = withTwins(sources.flatMap((source) => sourceFiles(source, presentFiles(source))));
  const shards = await readShards(
    splitIntoShards(listed, threads).map((files, at) => ({
      ...job(at),
      files,
      options: { encoding, decimal },
    })),
    (fraction) => tell(`Reading ${sources.length > 1 ? plural(sources.length, 'source') : label}`, fraction),
  );
  const spools = shards.map(({ spool }) => spool);
  const isTooWide = shards.some(({ isFull }) => isFull) || columnsOf(spools).length > LIMITS.tableColumns;
  if (isTooWide && (shards.length > 1 || sources.length > 1)) return null;
  return { spools, files: shards.flatMap(({ files }) => files) };
}

/** Adds the stored rows of the files that were not read, or could not be. */
function withKeptRows(sources: LabelledSource[], read: SourceData, id: string, reading: Reading): SourceData {
  if (sources.every(({ stored }) => stored.length === 0)) return read;
  const reports = new Map(read.files.map((report) => [report.path, report]));
  const gaveRows = new Set(read.files.flatMap(({ rows, file }) => (rows > 0 ? withoutEnding(file) : [])));
  const kept: { file: StoredFile; label: string }[] = [];
  for (const source of sources)
    for (const file of source.stored) {
      const label = [source.label, ...file.parts].join('/');
      const fresh = reports.get(label);
      const hasFailed = fresh ? fresh.format === null && fresh.problem !== null : true;
      // The CSV beside one of the lab's files stands in for it.
      const hasStandIn = file.report.format === 'lab' && gaveRows.has(withoutEnding(file.report.file));
      if (source.isRead && (!hasRows(file) || !hasFailed || hasStandIn)) continue;
      const report: FileReport = { ...file.report, path: label };
      if (fresh) Object.assign(report, { problem: fresh.problem, line: fresh.line });
      if (source.isRead) report.notes = [...new Set([...report.notes, KEPT])];
      reports.set(label, report);
      if (hasRows(file)) kept.push({ file, label });
    }
  const files = [...reports.values()];
  if (kept.length === 0) return { spools: read.spools, files };
  const writer = new SpoolWriter(spoolFile(reading.folder, id, read.spools.length));
  for (const { owner, shared, rows } of blocksOfFiles(kept, ({ file }) => file))
    writer.add(shared.set('source_file', owner.label), rows);
  return { spools: [...read.spools, writer.finish(reading.durably)], files };
}

/** The stored batch, if these sources are all of it and have lost no file. */
function unchangedBatch(sources: LabelledSource[], records: StoredSource[]): Batch | null {
  const id = sources[0].record?.harvest;
  const stored = sources.flatMap((source) => source.stored);
  const isWhole =
    sources.every(({ isRead, record, stored: own }) => !isRead && own.length === record?.files) &&
    records.filter(({ harvest }) => harvest === id).length === sources.length;
  if (!id || !isWhole) return null;
  return { id, sources, spools: stored.at(0)?.spools ?? [], files: stored.map(({ report }) => report) };
}

async function makeBatches(sources: LabelledSource[], reading: Reading): Promise<Batch[]> {
  const id = randomUUID();
  const read = sources[0].isRead ? await readFiles(sources, id, reading) : { spools: [], files: [] };
  if (read) {
    const data = withKeptRows(sources, read, id, reading);
    if (reading.durably) saveSourceData(reading.folder, id, data);
    return [{ id, sources, ...data }];
  }
  const batches: Batch[] = [];
  for (const source of sources) batches.push(...(await makeBatches([source], { ...reading, threads: 1 })));
  return batches;
}

/** `records` are the table's sources before this ingest. */
export async function rowsOfSources(
  sources: LabelledSource[],
  records: StoredSource[],
  reading: Reading,
): Promise<Batch[]> {
  const batches: Batch[][] = [];
  for (const batch of batchesOf(sources)) {
    const unchanged = unchangedBatch(batch, records);
    batches.push(unchanged ? [unchanged] : await makeBatches(batch, reading));
  }
  return batches.flat();
}
