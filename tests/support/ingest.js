import fs from 'node:fs';
import path from 'node:path';
import Papa from 'papaparse';
import { ingest } from '../../core/benchmarks/ingest.ts';
import { scratch } from './scratch.js';

export const readCsv = (file) =>
  Papa.parse(fs.readFileSync(file, 'utf8'), { header: true, delimiter: ',', skipEmptyLines: true });

/** Ingests a folder, or these files in a folder named "raw". `column` gives the values of one in full_raw.csv. */
export async function ingested(files, options = {}) {
  const root =
    typeof files === 'string'
      ? files
      : path.join(
          scratch(
            Object.fromEntries(Object.entries(files).map(([name, content]) => [`raw/${name}`, content])),
          ),
          'raw',
        );
  const out = path.join(scratch(), 'out');
  const report = await ingest(
    { paths: [root], runs: false, remove: [], ...options },
    { out, folder: scratch(), scratch: scratch() },
    () => {},
  );
  const { data } = readCsv(path.join(out, 'full_raw.csv'));
  return {
    ...report,
    out,
    table: data,
    column: (name) => data.map((row) => row[name] ?? ''),
    file: (name) => report.files.find((each) => each.path === `raw/${name}`),
  };
}
