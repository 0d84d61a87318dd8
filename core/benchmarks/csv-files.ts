/** Writes the full table as CSV, and one for each workload with only the columns that it uses. */
import fs from 'node:fs';
import path from 'node:path';
import type { Harvest } from './harvest.ts';
import { columnsOf, layOut, quoted, type Sink } from './layout.ts';
import { LIMITS } from './limits.ts';
import { isNumber } from './values.ts';

export const FULL_TABLE = 'full_raw.csv';
const BUFFERED_CHARACTERS = 1 << 18;

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
function forSpreadsheets(text: string): string {
  if (!/^[=+\-@\t]|[",\n\r]/.test(text)) return text;
  return quoted(/^[=+\-@\t\r]/.test(text) && !isNumber(text) && text !== '-' ? `'${text}` : text);
}

export function csvSink(file: string, columns: string[], header: string[]): Sink & { close: () => void } {
  const descriptor = fs.openSync(file, 'wx');
  let buffered = header.length > 0 ? header.join(',') + '\r\n' : '';
  function flush() {
    fs.writeFileSync(descriptor, buffered);
    buffered = '';
  }
  return {
    columns,
    write: (lines) => void ((buffered += lines).length > BUFFERED_CHARACTERS && flush()),
    close() {
      flush();
      fs.closeSync(descriptor);
    },
  };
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
  const files = [
    [null, FULL_TABLE] as const,
    ...fileNames(counts.size > LIMITS.workloads ? [] : [...counts.keys()].sort()),
  ];
  const sinks = new Map(
    files.map(([workload, name]) => {
      const columns = columnsOf(harvests, (each) => workload === null || each === workload);
      return [workload, csvSink(path.join(folder, name), columns, columns.map(forSpreadsheets))];
    }),
  );
  layOut(harvests, (workload) => [null, workload].flatMap((each) => sinks.get(each) ?? []), forSpreadsheets);
  for (const sink of sinks.values()) sink.close();
  return files.map(([workload, name]) => ({
    name,
    workload,
    rows: workload === null ? total : (counts.get(workload) as number),
    columns: sinks.get(workload)?.columns.length ?? 0,
  }));
}
