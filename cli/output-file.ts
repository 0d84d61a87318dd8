/** Writes a file that a flag names. */
import fs from 'node:fs';
import path from 'node:path';
import { Option } from 'commander';
import { refusal } from '../core/system/errors.ts';
import { replaceFile, statIfPresent, withOpenFile } from '../core/system/files.ts';
import { checkReplaceable, formatOfName } from '../core/system/output-rules.ts';
import { userPath } from '../core/system/paths.ts';
import { isStream, standardStreamAt } from '../core/system/streams.ts';
import { printResult, say, type JsonOption } from './terminal.ts';

export interface OverwriteOption {
  overwrite?: boolean;
}

export const overwriteOption = (): Option =>
  new Option('--overwrite', 'Let the output replace a file that it is made from.');

const FORMATS = {
  csv: 'a CSV file',
  html: 'an HTML file',
  md: 'a Markdown file',
  pdf: 'a PDF file',
  svg: 'an SVG file',
  tex: 'a LaTeX file',
};

/** Refuses a bad name at once, before any work, and returns the function that writes the file. */
export function outputFile(
  typed: string,
  format: keyof typeof FORMATS,
  inputs: string[],
  options: OverwriteOption,
): (content: string | Uint8Array | Generator<string>) => void {
  const file = userPath(typed);
  const stats = statIfPresent(file);
  if (stats?.isDirectory()) throw refusal('out-taken', `${file} is a folder.`, 'Give the name of a file.');
  formatOfName(file, [format], FORMATS[format]);
  checkReplaceable(file, inputs.map(userPath), options);
  return (content) => {
    const parts = typeof content === 'string' || content instanceof Uint8Array ? [content] : content;
    const standard = standardStreamAt(file);
    if (standard) for (const part of parts) standard.write(part);
    else if (isStream(file))
      withOpenFile(file, 'w', (descriptor) => {
        for (const part of parts) fs.writeFileSync(descriptor, part);
      });
    else {
      fs.mkdirSync(path.dirname(file), { recursive: true });
      replaceFile(stats ? fs.realpathSync(file) : file, parts);
    }
  };
}

/** Where one of the `outputs` has gone to standard output, the result goes to standard error. */
export function printBeside(
  outputs: (string | undefined)[],
  options: JsonOption,
  value: unknown,
  text: () => string,
): void {
  const isTaken = outputs.some((out) => out && standardStreamAt(userPath(out)) === process.stdout);
  if (isTaken) say(options.json ? JSON.stringify(value) : text());
  else printResult(options, value, text);
}
