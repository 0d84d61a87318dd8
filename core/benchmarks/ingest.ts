/** `anneal ingest`: reads sources, and writes them as CSV files, as a named table, or both. */
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { checkEncodingName } from '../formats/encoding.ts';
import { refusal } from '../system/errors.ts';
import { listFolder, readSlice, statIfPresent } from '../system/files.ts';
import { moveFolder, taken } from '../system/outputs.ts';
import type { Tell } from '../system/progress.ts';
import { abridge, formatInteger } from '../system/units.ts';
import type { FileReport } from './collect/gather.ts';
import { itemsOf, sharesOf } from './collect/items.ts';
import type { ReadOptions } from './collect/read-file.ts';
import { HarvestWriter } from './collect/spool.ts';
import { gatherAll } from './collect/threads.ts';
import { LIMITS, pastLimit } from './reading/limits.ts';
import { FULL_TABLE, writeCsvFiles, type CsvFile } from './store/csv-files.ts';
import { buildDatabase } from './store/database.ts';
import { columnsOf } from './store/layout.ts';
import { loadProfile } from './store/profile-file.ts';
import {
  changeTable,
  databaseFile,
  harvestFile,
  loadHarvests,
  readTable,
  requireTable,
  saveHarvests,
  writeTable,
  type Harvested,
  type StoredSource,
} from './store/record.ts';
import { previewOf, RUNS_LABEL, withPaths, type PlannedSource, type SourcePreview } from './store/sources.ts';

export interface IngestRequest extends ReadOptions {
  /** With none, and nothing else to add or remove, the table's sources are all read again. */
  paths: string[];
  runs: boolean;
  /** The labels of sources. */
  remove: string[];
  table?: string;
  machineLevel?: number | null;
  profile?: string;
}

export interface IngestReport {
  rows: number;
  files: FileReport[];
  table: string | null;
  written: CsvFile[];
  notes: string[];
}

function plan(
  { paths, runs, remove, table, machineLevel, encoding, decimal }: IngestRequest,
  notes: string[],
): PlannedSource[] {
  const isUpdate = paths.length + remove.length === 0 && !runs;
  const before =
    (table === undefined ? null : (isUpdate || remove.length > 0 ? requireTable : readTable)(table))
      ?.sources ?? [];
  const unknown = remove.find((label) => !before.some((source) => source.label === label));
  if (unknown !== undefined)
    throw refusal(
      'no-such-source',
      `The table has no source "${unknown}".`,
      `Its sources are: ${abridge(before.map(({ label }) => label))}.`,
    );
  const kept = before
    .filter(({ label, path: target }) => !remove.includes(label) && !(runs && target === null))
    .map((source): PlannedSource => {
      const isGone = source.path !== null && !fs.existsSync(source.path);
      if (isUpdate && isGone) notes.push(`${source.path} is not there now, so its rows stay as they were.`);
      return isUpdate && !isGone ? { ...source, harvest: undefined } : source;
    });
  const sources = withPaths(kept, paths, { machineLevel, encoding, decimal });
  return runs ? [...sources, { path: null, label: RUNS_LABEL, machineLevel: null }] : sources;
}

/** What an ingest would read, and the sources that it would replace. */
export function preview(request: IngestRequest): { sources: SourcePreview[]; replaces: string[] } {
  const planned = plan(request, []);
  const before = request.table === undefined ? [] : (readTable(request.table)?.sources ?? []);
  return {
    sources: planned.filter((source) => !source.harvest && source.path !== null).map(previewOf),
    replaces: before
      .filter(({ harvest }) => !planned.some((source) => source.harvest === harvest))
      .map(({ label }) => label),
  };
}

const isOurs = (file: string) =>
  /^(\ufeff?source_file,source_format,|\r\n$)/.test(readSlice(file, 0, 32).toString());

function publish(made: string, out: string, notes: string[]): void {
  const names = listFolder(made);
  const clash = listFolder(out).find((name) => names.includes(name) && !isOurs(path.join(out, name)));
  if (clash) throw taken(path.join(out, clash), 'is not an earlier export, and would be overwritten');
  const stale = listFolder(out).filter(
    (name) => /^(raw_.*|full_raw_serving)\.csv$/.test(name) && !names.includes(name),
  );
  if (stale.length > 0)
    notes.push(`${out} also holds ${abridge(stale, 4)}, which this ingest did not write.`);
  moveFolder(made, out, FULL_TABLE);
}

/** `csv` has the folder for the CSV files, and two empty ones beside it. */
export async function ingest(
  request: IngestRequest,
  csv: { out: string; folder: string; scratch: string } | null,
  tell: Tell,
  threads = 1,
): Promise<IngestReport> {
  const { table, encoding } = request;
  if (encoding) checkEncodingName(encoding);
  if (table?.trim() === '') throw refusal('bad-name', 'The table has no name.', 'Give it one.');
  if (csv && statIfPresent(csv.out)?.isDirectory() === false) throw taken(csv.out, 'is a file');
  const profile = loadProfile(request.profile);
  const notes: string[] = [];

  async function readSource(folder: string, id: string, { path: target, ...source }: PlannedSource) {
    const durably = table !== undefined;
    if (target === null) {
      const { gatherRuns } = await import('./collect/own-runs.ts');
      const writer = new HarvestWriter(harvestFile(folder, id, 0));
      return [{ files: gatherRuns(source.label, profile, writer), harvest: writer.finish(durably) }];
    }
    for (const [from, to] of source.updates ?? []) fs.cpSync(from, to, { recursive: true });
    const options = { encoding: source.encoding, decimal: source.decimal };
    const shares = sharesOf(itemsOf({ ...source, path: target }), threads).map((items, share) => ({
      items,
      options,
      profile,
      durably,
      file: harvestFile(folder, id, share),
    }));
    return gatherAll(shares, (fraction) => tell(`Reading ${source.label}`, fraction));
  }

  async function read(folder: string, source: PlannedSource): Promise<Harvested & { id: string }> {
    if (source.harvest) return { id: source.harvest, ...loadHarvests(folder, source.harvest) };
    const id = randomUUID();
    const shares = await readSource(folder, id, source);
    const harvested = {
      harvests: shares.map(({ harvest }) => harvest),
      files: shares.flatMap(({ files }) => files),
    };
    if (table !== undefined) saveHarvests(folder, id, harvested);
    return { id, ...harvested };
  }

  async function work(folder: string): Promise<IngestReport> {
    const planned = plan(request, notes);
    const results: Awaited<ReturnType<typeof read>>[] = [];
    for (const source of planned) results.push(await read(folder, source));
    const [harvests, files] = [
      results.flatMap((result) => result.harvests),
      results.flatMap((result) => result.files),
    ];
    const rowsIn = (reports: FileReport[]) => reports.reduce((sum, report) => sum + report.rows, 0);
    if (files.length === 0 && request.paths.length > 0)
      throw refusal(
        'no-files',
        `There is no file in ${abridge(request.paths, 3)}.`,
        'Give a folder of CSV or JSON files.',
      );
    // Each thread has refused the files that made its own share too wide.
    if (columnsOf(harvests).length > LIMITS.tableColumns)
      throw pastLimit(
        `Together these files have more than ${formatInteger(LIMITS.tableColumns)} columns.`,
        'Put the sources into tables of their own.',
      );
    tell('Writing the table', null);
    const written = csv ? writeCsvFiles(harvests, csv.folder, notes) : [];
    if (table !== undefined) {
      const database = randomUUID();
      const columns = await buildDatabase(databaseFile(table, database), harvests, files);
      const sources = planned.map(
        ({ path: target, label, machineLevel, encoding, decimal }, at): StoredSource => {
          const { id, files: own } = results[at];
          const counts = {
            rows: rowsIn(own),
            files: own.length,
            problems: own.filter(({ problem }) => problem).length,
          };
          return { path: target, label, machineLevel, encoding, decimal, harvest: id, ...counts };
        },
      );
      const name = readTable(table)?.name ?? table.trim();
      writeTable({
        name,
        updatedAt: new Date().toISOString(),
        sources,
        database,
        rows: rowsIn(files),
        columns,
      });
    }
    if (csv) publish(csv.folder, csv.out, notes);
    return { rows: rowsIn(files), files, table: table ?? null, written, notes };
  }

  return table === undefined ? work((csv as NonNullable<typeof csv>).scratch) : changeTable(table, work);
}
