/** Reads the commands out of the tutorial, for its test and for the script that makes its pictures. */
import fs from 'node:fs';
import path from 'node:path';

const PAGE = path.join(import.meta.dirname, '../../docs/tutorial.md');
const STEP = /^```sh\n([^`]*)\n```\n(?:\n```text\n([^`]*)\n```\n)?/gm;

/** Each `sh` block, with the `text` block after it if the page shows its output. */
export function tutorialSteps() {
  const blocks = fs.readFileSync(PAGE, 'utf8').replaceAll('\r\n', '\n').matchAll(STEP);
  return [...blocks].map(([, command, output]) => ({ command, output }));
}
