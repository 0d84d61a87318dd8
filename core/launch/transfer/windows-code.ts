/** Gives code from Windows what it needs to run on a server: that system has no execute bit, and ends lines with CRLF. */
import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import { withAllowedCharacters } from '../../system/file-names.ts';
import { readSlice } from '../../system/files.ts';

const MAX_SCRIPT_BYTES = 1 << 20;
const EXECUTABLE = 0o755;

/** How the file goes up. `text` takes the place of its content. */
export function adaptedCode(name: string): { mode?: number; text?: string } {
  if (process.platform !== 'win32') return {};
  const file = withAllowedCharacters(name);
  const head = readSlice(file, 0, 4).toString('latin1');
  if (head === '\x7fELF') return { mode: EXECUTABLE };
  if (!head.startsWith('#!') && !/\.(sh|bash|sbatch|slurm)$/i.test(file)) return {};
  const bytes = fs.statSync(file).size <= MAX_SCRIPT_BYTES && fs.readFileSync(file);
  // A script may carry an archive after its text.
  return bytes && bytes.includes('\r\n') && isUtf8(bytes) && !bytes.includes(0)
    ? { mode: EXECUTABLE, text: bytes.toString().replaceAll('\r\n', '\n') }
    : { mode: EXECUTABLE };
}
