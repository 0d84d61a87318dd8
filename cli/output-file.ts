/** Writes a file that a flag names. */
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../core/system/errors.ts';
import { replaceFile, statIfPresent } from '../core/system/files.ts';
import { userPath } from '../core/system/paths.ts';

/** It replaces an earlier export, but never one of the command's `inputs`. */
export function writeOutput(typed: string, content: string, inputs: string[] = []): void {
  const file = userPath(typed);
  const stats = statIfPresent(file);
  if (stats?.isDirectory()) throw refusal('out-taken', `${file} is a folder.`, 'Give the name of a file.');
  if (stats && inputs.some((input) => fs.realpathSync(userPath(input)) === fs.realpathSync(file)))
    throw refusal('out-taken', `${file} is the input itself.`, 'Give another name.');
  // Such as /dev/stdout, which must be written to and not replaced.
  if (stats && !stats.isFile()) return fs.writeFileSync(file, content);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  replaceFile(stats ? fs.realpathSync(file) : file, content);
}
