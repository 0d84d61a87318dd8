/** The text of a log that is written anew at each save, and so is read whole. */
import fs from 'node:fs';
import { readText } from '../../formats/encoding.ts';
import { refusal } from '../../system/errors.ts';
import { formatBytes } from '../../system/units.ts';

export const MAX_SETTINGS_FILE_BYTES = 1e6;

export function readWholeFile(
  file: string,
  mostBytes: number,
  remedy = '',
): { text: string; offset: number } {
  if (fs.statSync(file).size > mostBytes)
    throw refusal('past-limit', `${file} is larger than ${formatBytes(mostBytes)}.`, remedy);
  const bytes = fs.readFileSync(file);
  return { text: readText(file, 'windows-1252', bytes)?.text ?? bytes.toString(), offset: bytes.length };
}
