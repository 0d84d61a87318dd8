/** What is dropped in a browser is copied to `uploads/DROP`, which lists the files that were put there. */
import fs from 'node:fs';
import path from 'node:path';
import { readTextIfPresent } from '../system/files.ts';
import { ALL_FILES, type OwnFiles } from '../system/own-files.ts';
import { workspacePath } from '../system/paths.ts';

/** Their paths from the drop's folder, each ended by a NUL. */
const LIST_FILE = '.uploaded';

/** Call it before a file is put at `parts` under a drop's folder. */
export function listUpload(drop: string, parts: string[]): void {
  fs.mkdirSync(workspacePath('uploads', drop), { recursive: true });
  fs.appendFileSync(workspacePath('uploads', drop, LIST_FILE), `${parts.join('/')}\0`);
}

function treeOf(paths: string[][]): OwnFiles {
  const inner = paths.filter((parts) => parts.length > 1);
  const folders = [...new Set(inner.map(([name]) => name))].map((name) => ({
    folder: name,
    holds: () => treeOf(inner.filter(([first]) => first === name).map((parts) => parts.slice(1))),
  }));
  return [...paths.filter((parts) => parts.length === 1).flat(), ...folders];
}

/** The first release kept no list, so there a drop is known only by the name that the window gave it. */
export function uploadedFiles(folder: string): OwnFiles | null {
  const list = readTextIfPresent(path.join(folder, LIST_FILE));
  if (list === null) return /^[0-9a-f]{8}$/.test(path.basename(folder)) ? ALL_FILES : null;
  return [LIST_FILE, ...treeOf(list.split('\0').map((name) => name.split('/')))];
}
