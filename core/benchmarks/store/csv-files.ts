/** Writes the full table as CSV, and one for each workload with only the columns that it uses. */
import fs from 'node:fs';
import path from 'node:path';
import { FORMULA } from '../../formats/tables/csv-export.ts';
import type { Harvest } from '../collect/spool.ts';
import { LIMITS } from '../reading/limits.ts';
import { isNumber } from '../reading/values.ts';
import { columnsOf, layOut, quoted } from './layout.ts';
import { Sink } from './sink.ts';

export const FULL_TABLE = 'full_raw.csv';

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
function forSpreadsheets(text: string): string {
  return quoted(FORMULA.test(text) && !isNumber(text) && text !== '-' ? `'${text}` : text);
}

/** A workload is a user's text, so it is made safe for a file's name, and distinct on disks that ignore case. */
function fileNames(workloads: string[]): Map<string, string> {
  const taken = new Set<string>();
  return new Map(
    workloads.map((workload) => {
      const stem = `raw_${workload.replace(/[^\p{L}\p{N}_.-]+/gu, '-').slice(0, 60)}`;
      let name = workload === 'serving' ? 'full_raw_serving' : stem;
      for (let count = 2; taken.has(name.toLowerCase()); count++) name = `${stem}-${count}`;
      taken.add(name.toLowerCase());
      return [workload, `${name}.csv`];
    }),
  );
}

export interface CsvFile {
  name: string;
  /** Null for the full table. */
  workload: string | null;
  rows: number;
  columns: number;
}

export function writeCsvFiles(harvests: Harvest[], folder: string, notes: string[]): CsvFile[] {
  const counts = new Map<string, number>();
  for (const { name, rows } of harvests.flatMap(({ workloads }) => workloads))
    counts.set(name, (counts.get(name) ?? 0) + rows);
  const total = [...counts.values()].reduce((sum, rows) => sum + rows, 0);
  if (counts.size > LIMITS.workloads)
    notes.push(`There are more than ${LIMITS.workloads} workloads, so only the full table was written.`);
  const names = fileNames(counts.size > LIMITS.workloads ? [] : [...counts.keys()].sort());
  const files = [
    { name: FULL_TABLE, workload: null, rows: total, columns: columnsOf(harvests) },
    ...[...names].map(([workload, name]) => ({
      name,
      workload,
      rows: counts.get(workload) as number,
      columns: columnsOf(harvests, (each) => each === workload),
    })),
  ];
  // The table of a lone workload is the full one again.
  const copies = files.length === 2 ? files.slice(1) : [];
  const targets = new Map(
    files
      .filter((file) => !copies.includes(file))
      .map(({ workload, name, columns }) => [workload, { columns, sink: new Sink(path.join(folder, name)) }]),
  );
  for (const { columns, sink } of targets.values()) sink.writeLine(columns.map(forSpreadsheets));
  layOut(harvests, (workload) => [null, workload].flatMap((each) => targets.get(each) ?? []), {
    of: forSpreadsheets,
  });
  for (const { sink } of targets.values()) sink.close();
  for (const { name } of copies)
    fs.copyFileSync(path.join(folder, FULL_TABLE), path.join(folder, name), fs.constants.COPYFILE_FICLONE);
  return files.map((file) => ({ ...file, columns: file.columns.length }));
}
