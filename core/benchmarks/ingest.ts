/** `anneal ingest`: reads sources, and writes their rows as CSV files, as a named table, or both. */
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { checkEncodingName } from '../formats/encoding.ts';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { outputTaken } from '../system/outputs.ts';
import type { ReportProgress } from '../system/progress.ts';
import { formatList, formatInteger } from '../system/units.ts';
import { sourceFiles } from './collect/files.ts';
import { readShards, splitIntoShards } from './collect/shards.ts';
import { loadProfile } from './labels/profile.ts';
import { planSources, type IngestRequest, type PlannedSource } from './plan.ts';
import { LIMITS, limitExceeded } from './reading/limits.ts';
import { columnsOf } from './store/columns.ts';
import { publishCsvFiles, writeCsvFiles, type CsvFile } from './store/csv-files.ts';
import { buildDatabase } from './store/database.ts';
import * as tables from './store/tables.ts';

export interface IngestReport {
  rows: number;
  files: tables.FileReport[];
  table: string | null;
  written: CsvFile[];
  notes: string[];
}

const rowsIn = (reports: tables.FileReport[]) => reports.reduce((sum, report) => sum + report.rows, 0);

/** `csv` names the folder for the CSV files, and two empty ones on its disk to work in. */
export async function ingest(
  request: IngestRequest,
  csv: { out: string; folder: string; scratch: string } | null,
  tell: ReportProgress,
  threads = 1,
): Promise<IngestReport> {
  const { table, encoding } = request;
  if (encoding) checkEncodingName(encoding);
  if (table?.trim() === '') throw refusal('bad-name', 'The table has no name.', 'Give it one.');
  if (csv && statIfPresent(csv.out)?.isDirectory() === false) throw outputTaken(csv.out, 'is a file');
  const profile = loadProfile(request.profile);
  const durably = table !== undefined;

  async function readAnew(folder: string, id: string, { path, ...source }: PlannedSource) {
    const job = (shard: number) => ({ profile, durably, file: tables.spoolFile(folder, id, shard) });
    if (path === null) return [(await import('./collect/own-runs.ts')).readOwnRuns(source.label, job(0))];
    for (const [from, to] of source.updates ?? []) fs.cpSync(from, to, { recursive: true });
    const options = { encoding: source.encoding, decimal: source.decimal };
    const shards = splitIntoShards(sourceFiles({ ...source, path }), threads);
    return readShards(
      shards.map((files, shard) => ({ ...job(shard), files, options })),
      (fraction) => tell(`Reading ${source.label}`, fraction),
    );
  }

  async function read(folder: string, source: PlannedSource): Promise<tables.SourceData & { id: string }> {
    if (source.harvest) return { id: source.harvest, ...tables.loadSourceData(folder, source.harvest) };
    const id = randomUUID();
    const shards = await readAnew(folder, id, source);
    const data = { spools: shards.map(({ spool }) => spool), files: shards.flatMap(({ files }) => files) };
    if (durably) tables.saveSourceData(folder, id, data);
    return { id, ...data };
  }

  async function work(folder: string): Promise<IngestReport> {
    const notes: string[] = [];
    const results = [];
    for (const source of planSources(request, notes))
      results.push({ source, ...(await read(folder, source)) });
    const spools = results.flatMap((result) => result.spools);
    const files = results.flatMap((result) => result.files);
    const rows = rowsIn(files);
    if (files.length === 0 && request.paths.length > 0)
      throw refusal(
        'no-files',
        `There is no file in ${formatList(request.paths, 3)}.`,
        'Give a folder of CSV or JSON files.',
      );
    // Each thread has refused only the files that made its own shard too wide.
    if (columnsOf(spools).length > LIMITS.tableColumns)
      throw limitExceeded(
        `Together these files have more than ${formatInteger(LIMITS.tableColumns)} columns.`,
        'Put the sources into tables of their own.',
      );
    tell('Writing the table', null);
    const written = csv ? writeCsvFiles(spools, csv.folder, notes) : [];
    if (table !== undefined) {
      const database = randomUUID();
      const columns = await buildDatabase(tables.databaseFile(table, database), spools, files);
      const sources = results.map(({ source, id, files: own }) => ({
        ...source,
        updates: undefined,
        harvest: id,
        rows: rowsIn(own),
        files: own.length,
        problems: own.filter(({ problem }) => problem).length,
      }));
      const name = tables.readTable(table)?.name ?? table.trim();
      tables.writeTable({ name, updatedAt: new Date().toISOString(), sources, database, rows, columns });
    }
    if (csv) publishCsvFiles(csv.folder, csv.out, notes);
    return { rows, files, table: table ?? null, written, notes };
  }

  return table === undefined
    ? work((csv as NonNullable<typeof csv>).scratch)
    : tables.changeTable(table, work);
}
