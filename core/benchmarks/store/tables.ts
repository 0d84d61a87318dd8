/**
 * Stores named tables. A table's folder has a record, which points at a database and at the spools of each source. An
 * ingest writes new ones beside them and replaces the record last, so the table is whole wherever that is interrupted.
 */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readRecord, requireRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { refusal, toProblem, type Problem } from '../../system/errors.ts';
import { listFolder, remove, sha256 } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { keptNotes, removeOwn, surveyOwn, type OwnFiles } from '../../system/own-files.ts';
import { dropOf, workspacePath } from '../../system/paths.ts';
import { formatList } from '../../system/units.ts';
import type { SpoolIndex, Spool } from './spool.ts';

const RECORD = 'table.json';
/** The names of databases, spools and their indexes start with a UUID. */
const DATA_FILE =
  /^([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\.(?:json|\d+\.rows|duckdb(?:\.wal|\.tmp|-rows\.csv|-files\.csv)?)$/;
const DATA_FILES: OwnFiles = [DATA_FILE, { folder: DATA_FILE, holds: [/^duckdb_temp/] }];
const fileId = z.string().regex(/^[\w-]+$/);

const sourceSchema = z.object({
  /** Null for the workspace's own runs. */
  path: z.string().nullable(),
  label: z.string(),
  machineLevel: z.int().nullable(),
  encoding: z.string().optional(),
  decimal: z.enum(['.', ',']).optional(),
  /** Parts of a browser's drop that were dropped again since, and where each belongs in it. */
  updates: z.array(z.object({ from: z.string(), place: z.array(z.string()) })).optional(),
  /** What the names of its spools, and of their index, start with. Sources that were read together share them. */
  harvest: fileId,
  rows: z.int(),
  files: z.int(),
  problems: z.int(),
});
export type StoredSource = z.infer<typeof sourceSchema>;

/** Whether a source's path is that of a copy, which was made when it was dropped in a browser. */
export const isUpload = (target: string | null): boolean => target !== null && dropOf(target) !== null;

const columnSchema = z.object({ name: z.string(), type: z.enum(['BIGINT', 'DOUBLE', 'VARCHAR']) });
export type Column = z.infer<typeof columnSchema>;

const recordSchema = z.object({
  name: z.string(),
  updatedAt: z.string(),
  sources: z.array(sourceSchema),
  database: fileId,
  rows: z.int(),
  columns: z.array(columnSchema),
});
export type TableRecord = z.infer<typeof recordSchema>;

const TABLE_FORMAT: RecordFormat<TableRecord> = { version: 1, schema: recordSchema };

export interface FileReport {
  /** As in `source_file`. */
  path: string;
  /** Its path on disk. */
  file: string;
  /** Null for a file that was not read. */
  format: string | null;
  rows: number;
  problem: string | null;
  /** The line of the first problem that has one. */
  line: number | null;
  notes: string[];
}

/** Those that an export must not replace. An earlier export is not among them, if it was skipped or is in a format that is not read. */
export const inputFiles = (files: Pick<FileReport, 'file' | 'format'>[]): string[] =>
  files.flatMap(({ file, format }) =>
    format === 'export' || (format === null && /\.parquet$/i.test(file)) ? [] : file,
  );

/** What was read from sources: a spool from each thread, and a report on each file. */
export interface SourceData {
  spools: Spool[];
  files: FileReport[];
}

/** It can list a million files, so only its outline is checked. */
const SOURCE_FORMAT = {
  version: 1,
  schema: z.looseObject({ harvests: z.array(z.looseObject({ columns: z.array(z.string()) })) }),
} as unknown as RecordFormat<{ harvests: SpoolIndex[]; files: FileReport[] }>;

const tablesFolder = () => workspacePath('benchmarks', 'tables');

/** A name is any text, and its case does not matter. */
export const tableFolder = (name: string): string =>
  path.join(tablesFolder(), sha256([name.trim().normalize().toLowerCase()]).slice(0, 16));

/** The window's filters and other choices for a table. They are apart from its folder, which an ingest locks. */
export const viewFile = (name: string): string =>
  workspacePath('benchmarks', 'views', `${path.basename(tableFolder(name))}.json`);

export const databaseFile = (name: string, id: string): string =>
  path.join(tableFolder(name), `${id}.duckdb`);
export const spoolFile = (folder: string, id: string, shard: number): string =>
  path.join(folder, `${id}.${shard}.rows`);

export const recordFile = (name: string): string => path.join(tableFolder(name), RECORD);

export const readTable = (name: string): TableRecord | null => readRecord(recordFile(name), TABLE_FORMAT);

export const writeTable = (record: TableRecord): void =>
  writeRecord(recordFile(record.name), TABLE_FORMAT, record);

export function requireTable(name: string): TableRecord {
  const record = readTable(name);
  if (record) return record;
  const names = listTables().tables.map((each) => each.name);
  throw refusal(
    'no-such-table',
    `There is no table "${name}".`,
    names.length > 0
      ? `The tables are: ${formatList(names)}.`
      : '{terminal:Make one with `anneal ingest`.}{window:Drop a folder of results to make one.}',
  );
}

/** The latest comes first. A damaged table is reported, and hides no other. */
export function listTables(): { tables: TableRecord[]; problems: Problem[] } {
  const [tables, problems]: [TableRecord[], Problem[]] = [[], []];
  for (const id of listFolder(tablesFolder()).filter((name) => /^\w+$/.test(name))) {
    try {
      tables.push(...[readRecord(path.join(tablesFolder(), id, RECORD), TABLE_FORMAT) ?? []].flat());
    } catch (error) {
      problems.push(toProblem(error));
    }
  }
  return { tables: tables.sort((a, b) => b.updatedAt.localeCompare(a.updatedAt)), problems };
}

export function saveSourceData(folder: string, id: string, { spools, files }: SourceData): void {
  const harvests = spools.map(({ columns, workloads }) => ({ columns, workloads }));
  writeRecord(path.join(folder, `${id}.json`), SOURCE_FORMAT, { harvests, files });
}

export function loadSourceData(folder: string, id: string): SourceData {
  const { harvests, files } = requireRecord(path.join(folder, `${id}.json`), SOURCE_FORMAT);
  return {
    spools: harvests.map((index, shard) => ({ ...index, file: spoolFile(folder, id, shard) })),
    files,
  };
}

/** Tells of the files in a table's folder that Anneal did not write. */
export function notesOnOthersFiles(name: string): string[] {
  const folder = tableFolder(name);
  return keptNotes(folder, surveyOwn(folder, [RECORD, ...DATA_FILES]).others);
}

/** Changes wait for one another. Afterwards Anneal's own files are removed, if the record does not point at them. */
export function changeTable<Result>(
  name: string,
  change: (folder: string) => Result | Promise<Result>,
): Promise<Result> {
  const folder = tableFolder(name);
  function removeUnused() {
    const record = readTable(name);
    const used = new Set([record?.database, ...(record?.sources ?? []).map(({ harvest }) => harvest)]);
    try {
      if (!record) return void removeOwn(folder, DATA_FILES);
      for (const file of surveyOwn(folder, DATA_FILES).own)
        if (!used.has(DATA_FILE.exec(path.basename(file))?.[1])) remove(file);
    } catch {
      // On Windows a database that is open stays, until the next change.
    }
  }
  return withLock(`${folder}.lock`, async () => {
    removeUnused();
    fs.mkdirSync(folder, { recursive: true });
    try {
      return await change(folder);
    } finally {
      removeUnused();
    }
  });
}

/** The files that the table was read from stay, and so does whatever else is in its folder. */
export const deleteTable = (name: string): Promise<{ notes: string[] }> =>
  changeTable(requireTable(name).name, () => {
    for (const file of [recordFile(name), viewFile(name)]) remove(file);
    return { notes: notesOnOthersFiles(name) };
  });
