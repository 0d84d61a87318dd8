/** Puts the export of a query where the user says, but never in the place of the table's own input. */
import fs from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { statIfPresent } from '../../system/files.ts';
import { checkReplaceable, formatOfName, type ReplaceOptions } from '../../system/output-rules.ts';
import { outputTaken, withStaging } from '../../system/outputs.ts';
import { workspacePath } from '../../system/paths.ts';
import {
  inputFiles,
  loadSourceData,
  recordFile,
  requireTable,
  tableFolder,
  type TableRecord,
} from '../store/tables.ts';
import type { ExportQuery } from './requests.ts';

export const isStandardOutput = (out: string): boolean => /^\/dev\/(stdout|fd\/1)$/.test(out);

/** Such as a pipe, which is written to and not replaced. */
export function isStream(out: string): boolean {
  const stats = statIfPresent(out);
  return isStandardOutput(out) || (stats !== null && !stats.isFile() && !stats.isDirectory());
}

function* inputsOf({ name, sources }: TableRecord): Generator<string> {
  const folder = tableFolder(name);
  yield recordFile(name);
  yield* sources.flatMap((source) => source.path ?? []);
  for (const id of new Set(sources.map(({ harvest }) => harvest)))
    yield* inputFiles(loadSourceData(folder, id).files);
}

/** `write` makes the export in the file that it is given. */
export async function exportFile(
  { what, format, out, ...options }: ExportQuery & ReplaceOptions & { out: string },
  write: (file: string) => Promise<{ rows: number }>,
): Promise<{ rows: number; notes: string[] }> {
  const record = requireTable(what.table);
  if (statIfPresent(out)?.isDirectory()) throw outputTaken(out, 'is a folder');
  formatOfName(out, [format], `a ${format} file`);
  if (isStream(out))
    return withStaging(workspacePath('cache', 'export'), async (staging) => {
      const file = path.join(staging, 'export');
      const { rows } = await write(file);
      // Standard output may be a socket, which cannot be opened by its name.
      if (isStandardOutput(out)) await pipeline(fs.createReadStream(file), process.stdout, { end: false });
      else await pipeline(fs.createReadStream(file), fs.createWriteStream(out));
      return { rows, notes: [] };
    });
  checkReplaceable(out, inputsOf(record), options);
  const target = fs.existsSync(out) ? fs.realpathSync(out) : out;
  const { rows } = await withStaging(target, async (staging) => {
    const result = await write(path.join(staging, 'export'));
    fs.renameSync(path.join(staging, 'export'), target);
    return result;
  });
  const holder = record.sources.find(
    (source) => source.path !== null && out.startsWith(source.path + path.sep),
  );
  const warning = `${out} lies in the source ${holder?.label}, so an update of the table may read it as results. Move it elsewhere.`;
  return { rows, notes: holder && format !== 'parquet' ? [warning] : [] };
}
