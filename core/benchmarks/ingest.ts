/** `anneal ingest`: reads sources, and writes their rows as CSV files, as a named table, or both. */
import { randomUUID } from 'node:crypto';
import { checkEncodingName } from '../formats/encoding.ts';
import { refusal } from '../system/errors.ts';
import type { ReplaceOptions } from '../system/output-rules.ts';
import type { ReportProgress } from '../system/progress.ts';
import { formatList, formatInteger } from '../system/units.ts';
import { loadProfile } from './labels/profile.ts';
import { planSources, type IngestRequest } from './plan.ts';
import { LIMITS, limitExceeded } from './reading/limits.ts';
import { rowsOfSources, type Batch } from './sources/rows.ts';
import { bySource } from './sources/source.ts';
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

function sourceRecords({ id, sources, files }: Batch): tables.StoredSource[] {
  const reports = bySource(
    sources.map(({ label }) => label),
    files,
  );
  return sources.map(({ path, label, machineLevel, encoding, decimal, updates }) => {
    const own = reports.get(label) ?? [];
    const counts = {
      rows: rowsIn(own),
      files: own.length,
      problems: own.filter(({ problem }) => problem).length,
    };
    return { path, label, machineLevel, encoding, decimal, updates, harvest: id, ...counts };
  });
}

/** `csv` names the folder for the CSV files, and two empty ones on its disk to work in. */
export async function ingest(
  request: IngestRequest,
  csv: ({ out: string; folder: string; scratch: string } & ReplaceOptions) | null,
  tell: ReportProgress,
  threads = 1,
): Promise<IngestReport> {
  const { table, encoding } = request;
  if (encoding) checkEncodingName(encoding);
  if (table?.trim() === '') throw refusal('bad-name', 'The table has no name.', 'Give it one.');
  const profile = loadProfile(request.profile);

  async function work(folder: string): Promise<IngestReport> {
    const notes: string[] = [];
    const before = table === undefined ? null : tables.readTable(table);
    const reading = { folder, durably: table !== undefined, profile, threads, tell, notes };
    const batches = await rowsOfSources(planSources(request, profile, notes), before?.sources ?? [], reading);
    const spools = batches.flatMap((batch) => batch.spools);
    const files = batches.flatMap((batch) => batch.files);
    const rows = rowsIn(files);
    if (files.length === 0 && request.paths.length > 0)
      throw refusal(
        'no-files',
        `There is no file in ${formatList(request.paths, 3)}.`,
        'Give a folder of CSV or JSON files.',
      );
    // Each source has refused only the files that made it too wide by itself.
    if (columnsOf(spools).length > LIMITS.tableColumns)
      throw limitExceeded(
        `Together these files have more than ${formatInteger(LIMITS.tableColumns)} columns.`,
        'Put the sources into tables of their own.',
      );
    tell('Writing the table', null);
    const written = csv ? writeCsvFiles(spools, csv.folder, notes) : [];
    const database = randomUUID();
    const columns =
      table === undefined ? [] : await buildDatabase(tables.databaseFile(table, database), spools, files);
    // This may still be refused, so the table's record is replaced after it.
    if (csv) publishCsvFiles(csv, tables.inputFiles(files), notes);
    if (table !== undefined) {
      const [name, sources] = [before?.name ?? table.trim(), batches.flatMap(sourceRecords)];
      tables.writeTable({ name, updatedAt: new Date().toISOString(), sources, database, rows, columns });
      if (request.remove.length > 0) notes.push(...tables.notesOnOthersFiles(table));
    }
    return { rows, files, table: table ?? null, written, notes };
  }

  return table === undefined
    ? work((csv as NonNullable<typeof csv>).scratch)
    : tables.changeTable(table, work);
}
