/** Hands an export to the window as bytes, for it to save where the user says. */
import fs from 'node:fs';
import { refusal } from '../../system/errors.ts';
import { remove } from '../../system/files.ts';
import { workspacePath } from '../../system/paths.ts';
import { formatBytes } from '../../system/units.ts';

const MOST_BYTES = 200e6;

/** `command` is the terminal's, which has no such limit. Only the window makes these calls. */
export async function exportToWindow(
  command: string,
  write: (out: string) => Promise<unknown>,
): Promise<Uint8Array> {
  const out = workspacePath('cache', `export-${crypto.randomUUID()}`);
  try {
    await write(out);
    if (fs.statSync(out).size <= MOST_BYTES) return new Uint8Array(await fs.promises.readFile(out));
    const message = `The export is over the ${formatBytes(MOST_BYTES)} that the window can save.`;
    throw refusal('bad-export', message, `Export less, or use \`${command}\` in a terminal.`);
  } finally {
    remove(out);
  }
}
