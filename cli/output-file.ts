/** Writes a file that a flag names. */
import fs from 'node:fs';
import path from 'node:path';
import { Option } from 'commander';
import { refusal } from '../core/system/errors.ts';
import { replaceFile, statIfPresent } from '../core/system/files.ts';
import { checkReplaceable, formatOfName } from '../core/system/output-rules.ts';
import { userPath } from '../core/system/paths.ts';

export interface OverwriteOption {
  overwrite?: boolean;
}

export const overwriteOption = (): Option =>
  new Option('--overwrite', 'Let the output replace a file that it is made from.');

const FORMATS = { csv: 'a CSV file', svg: 'an SVG file' };

/** Refuses a bad name at once, before any work, and returns the function that writes the file. */
export function outputFile(
  typed: string,
  format: keyof typeof FORMATS,
  inputs: string[],
  options: OverwriteOption,
): (content: string) => void {
  const file = userPath(typed);
  const stats = statIfPresent(file);
  if (stats?.isDirectory()) throw refusal('out-taken', `${file} is a folder.`, 'Give the name of a file.');
  formatOfName(file, [format], FORMATS[format]);
  checkReplaceable(file, inputs.map(userPath), options);
  return (content) => {
    // Such as /dev/stdout, which must be written to and not replaced.
    if (stats && !stats.isFile()) return fs.writeFileSync(file, content);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    replaceFile(stats ? fs.realpathSync(file) : file, content);
  };
}
