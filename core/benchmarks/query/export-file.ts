/** Puts the export of a query where the user says, but never in the place of the table's own input. */
import path from 'node:path';
import { rename } from '../../system/busy-files.ts';
import { statIfPresent } from '../../system/files.ts';
import { checkReplaceable, formatOfName, type ReplaceOptions } from '../../system/output-rules.ts';
import { outputTaken, throughLink, withStaging } from '../../system/outputs.ts';
import { workspacePath } from '../../system/paths.ts';
import { copyToStream, isStream } from '../../system/streams.ts';
import {
  inputFiles,
  loadSourceData,
  recordFile,
  requireTable,
  tableFolder,
  type TableRecord,
} from '../store/tables.ts';
import type { ExportQuery } from './requests.ts';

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
  const streamed = isStream(out);
  if (!streamed) checkReplaceable(out, inputsOf(record), options);
  const { rows } = await withStaging(streamed ? workspacePath('cache', 'export') : out, async (staging) => {
    const file = path.join(staging, 'export');
    const result = await write(file);
    if (streamed) await copyToStream(file, out);
    else rename(file, throughLink(out));
    return result;
  });
  const holder = record.sources.find(
    (source) => source.path !== null && out.startsWith(source.path + path.sep),
  );
  const warning = `${out} lies in the source ${holder?.label}, so an update of the table may read it as results. Move it elsewhere.`;
  return { rows, notes: holder && format !== 'parquet' ? [warning] : [] };
}
