/** Writes the full table as a CSV file, and one more for each workload with only the columns that it uses. */
import fs from 'node:fs';
import path from 'node:path';
import { FORMULA } from '../../formats/tables/csv-export.ts';
import { refusal } from '../../system/errors.ts';
import { listFolder, readSlice, statIfPresent } from '../../system/files.ts';
import { checkReplaceable, type ReplaceOptions } from '../../system/output-rules.ts';
import { moveFolder, outputTaken } from '../../system/outputs.ts';
import { formatList } from '../../system/units.ts';
import { isNumber } from '../reading/cell-values.ts';
import { LIMITS } from '../reading/limits.ts';
import { columnsOf } from './columns.ts';
import { appendAsCsv, quoted, type Spool } from './spool.ts';

const FULL_TABLE = 'full_raw.csv';

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
const encode = (text: string) =>
  quoted(FORMULA.test(text) && !isNumber(text) && text !== '-' ? `'${text}` : text);

/** A workload is a user's text, so it is made safe for a file's name, and distinct on disks that ignore case. */
function fileName(workload: string | null, used: Set<string>): string {
  if (workload === null) return FULL_TABLE;
  const stem = `raw_${workload.replace(/[^\p{L}\p{N}_.-]+/gu, '-').slice(0, 60)}`;
  let name = workload === 'serving' ? 'full_raw_serving' : stem;
  for (let count = 2; used.has(name.toLowerCase()); count++) name = `${stem}-${count}`;
  used.add(name.toLowerCase());
  return `${name}.csv`;
}

export interface CsvFile {
  name: string;
  /** Null for the full table. */
  workload: string | null;
  rows: number;
  columns: number;
}

export function writeCsvFiles(spools: Spool[], folder: string, notes: string[]): CsvFile[] {
  const counts = new Map<string | null, number>([[null, 0]]);
  for (const { name, rows } of spools.flatMap(({ workloads }) => workloads))
    for (const key of [null, name]) counts.set(key, (counts.get(key) ?? 0) + rows);
  const workloads = [...counts.keys()].slice(1).sort();
  const hasTooMany = workloads.length > LIMITS.workloads;
  if (hasTooMany)
    notes.push(`There are more than ${LIMITS.workloads} workloads, so only the full table was written.`);
  const used = new Set<string>();
  const files = [null, ...(hasTooMany ? [] : workloads)].map((workload) => ({
    name: fileName(workload, used),
    workload,
    rows: counts.get(workload) as number,
    columns: columnsOf(spools, workload),
  }));
  const outputs = files.map((each) => ({ ...each, file: path.join(folder, each.name) }));
  // The table of a lone workload is the full one again.
  const copies = outputs.length === 2 ? outputs.splice(1) : [];
  for (const { file, columns } of outputs) fs.writeFileSync(file, `${columns.map(encode).join()}\r\n`);
  appendAsCsv(spools, outputs, { encode });
  for (const { file } of copies) fs.copyFileSync(outputs[0].file, file, fs.constants.COPYFILE_FICLONE);
  return files.map((each) => ({ ...each, columns: each.columns.length }));
}

const isEarlierExport = (file: string) =>
  /^(\ufeff?source_file,source_format,|\r\n$)/.test(readSlice(file, 0, 32).toString());

/** Moves the written files into the user's folder. Unless they may `overwrite`, they replace only an earlier export that is none of the `inputs`. */
export function publishCsvFiles(
  { folder, out, ...options }: { folder: string; out: string } & ReplaceOptions,
  inputs: string[],
  notes: string[],
): void {
  const [names, present] = [folder, out].map(listFolder);
  for (const file of names.map((name) => path.join(out, name))) {
    const there = statIfPresent(file);
    if (there && !there.isFile()) throw outputTaken(file, 'is not a file');
    checkReplaceable(file, inputs, options);
    if (there && !options.overwrite && !isEarlierExport(file))
      throw refusal(
        'out-taken',
        `${file} is not an earlier export, and would be overwritten.`,
        'Choose another {setting:out}{terminal:, or add {setting:overwrite} to replace it}.',
      );
  }
  const stale = present.filter(
    (name) => /^(raw_.*|full_raw_serving)\.csv$/.test(name) && !names.includes(name),
  );
  if (stale.length > 0)
    notes.push(`${out} also holds ${formatList(stale, 4)}, which this ingest did not write.`);
  moveFolder(folder, out, FULL_TABLE);
}
