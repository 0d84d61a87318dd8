/**
 * A named table's folder. Its record points at a database, and at a harvest for each source. An ingest writes new ones
 * beside them and replaces the record last, so the table is whole whenever that stops.
 */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readRecord, requireRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { refusal, toProblem, type Problem } from '../../system/errors.ts';
import { listFolder, remove, sha256, withdrawFolder } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { workspacePath } from '../../system/paths.ts';
import { abridge } from '../../system/units.ts';
import type { FileReport } from '../collect/gather.ts';
import type { Contents, Harvest } from '../collect/spool.ts';

const RECORD = 'table.json';
const fileId = z.string().regex(/^[\w-]+$/);

const sourceSchema = z.object({
  /** Null for the workspace's own runs. */
  path: z.string().nullable(),
  label: z.string(),
  machineLevel: z.int().nullable(),
  encoding: z.string().optional(),
  decimal: z.enum(['.', ',']).optional(),
  harvest: fileId,
  rows: z.int(),
  files: z.int(),
  problems: z.int(),
});
export type StoredSource = z.infer<typeof sourceSchema>;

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

/** A source's harvests, one from each thread that read it. */
type HarvestRecord = { harvests: Contents[]; files: FileReport[] };
const HARVEST_FORMAT: RecordFormat<HarvestRecord> = {
  version: 1,
  schema: z.looseObject({
    harvests: z.array(z.looseObject({ columns: z.array(z.string()) })),
  }) as unknown as z.ZodType<HarvestRecord>,
};

const tablesFolder = () => workspacePath('benchmarks', 'tables');

/** A name is any text, and its case does not matter. */
export const tableFolder = (name: string): string =>
  path.join(tablesFolder(), sha256([name.trim().normalize().toLowerCase()]).slice(0, 16));

export const databaseFile = (name: string, id: string): string =>
  path.join(tableFolder(name), `${id}.duckdb`);
export const harvestFile = (folder: string, id: string, share: number): string =>
  path.join(folder, `${id}.${share}.rows`);

export const readTable = (name: string): TableRecord | null =>
  readRecord(path.join(tableFolder(name), RECORD), TABLE_FORMAT);

export const writeTable = (record: TableRecord): void =>
  writeRecord(path.join(tableFolder(record.name), RECORD), TABLE_FORMAT, record);

export function requireTable(name: string): TableRecord {
  const record = readTable(name);
  if (record) return record;
  const names = listTables().tables.map((each) => each.name);
  throw refusal(
    'no-such-table',
    `There is no table "${name}".`,
    names.length > 0 ? `The tables are: ${abridge(names)}.` : 'Make one with `anneal ingest`.',
  );
}

/** The latest first. A damaged one hides no other. */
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

export interface Harvested {
  harvests: Harvest[];
  files: FileReport[];
}

export function saveHarvests(folder: string, id: string, { harvests, files }: Harvested): void {
  const contents = harvests.map(({ columns, workloads }) => ({ columns, workloads }));
  writeRecord(path.join(folder, `${id}.json`), HARVEST_FORMAT, { harvests: contents, files });
}

export function loadHarvests(folder: string, id: string): Harvested {
  const { harvests, files } = requireRecord(path.join(folder, `${id}.json`), HARVEST_FORMAT);
  return {
    harvests: harvests.map((each, share) => ({ ...each, file: harvestFile(folder, id, share) })),
    files,
  };
}

/** One change at a time. What the record does not point at afterwards is removed. */
export function changeTable<Result>(
  name: string,
  change: (folder: string) => Result | Promise<Result>,
): Promise<Result> {
  const folder = tableFolder(name);
  function tidy() {
    const record = readTable(name);
    const used = [RECORD, record?.database, ...(record?.sources ?? []).map(({ harvest }) => harvest)];
    for (const file of listFolder(folder)) {
      try {
        if (!used.includes(file) && !used.includes(file.replace(/(\.\d+)?\.\w+$/, '')))
          remove(path.join(folder, file));
      } catch {
        // On Windows a database that is open stays, until the next change.
      }
    }
    if (!record) remove(folder);
  }
  return withLock(`${folder}.lock`, async () => {
    tidy();
    fs.mkdirSync(folder, { recursive: true });
    try {
      return await change(folder);
    } finally {
      tidy();
    }
  });
}

/** The files that it was read from stay. */
export const deleteTable = (name: string): Promise<void> =>
  changeTable(requireTable(name).name, withdrawFolder);
