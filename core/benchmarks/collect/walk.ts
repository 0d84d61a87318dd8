/** Lists the files under a folder. Links are followed, but nothing is visited twice. */
import fs from 'node:fs';
import path from 'node:path';
import { errorCode, refusal } from '../../system/errors.ts';
import { formatInteger } from '../../system/units.ts';
import { LIMITS, pastLimit } from '../reading/limits.ts';

export interface Found {
  file: string;
  /** From the given folder down. */
  folders: string[];
  name: string;
  /** Why it cannot be read, or what it is a second way to. */
  problem?: string;
  sameAs?: string;
}

export function whyUnreadable(error: unknown): string {
  const code = errorCode(error);
  if (code === 'EACCES' || code === 'EPERM') return 'You may not read it. Change its permissions.';
  if (code === 'ENOENT' || code === 'ELOOP') return 'It is a link that leads nowhere. Mend or remove it.';
  return `It cannot be read (${code ?? String(error)}).`;
}

/** Hidden files and folders are passed over. Links come last, so that a file is known by its own path. */
export function walk(root: string, most = LIMITS.files): Found[] {
  const stats = fs.statSync(root, { throwIfNoEntry: false });
  if (!stats) throw refusal('no-such-path', `${root} does not exist.`, 'Check the path.');
  if (!stats.isDirectory()) return [{ file: root, folders: [], name: path.basename(root) }];
  const [found, links]: Found[][] = [[], []];
  const visited = new Map<string, string>();

  function visit(item: Found, real: string, kind: fs.Dirent | fs.Stats): void {
    const { file, folders, name } = item;
    const sameAs = visited.get(real);
    if (sameAs) return void found.push({ ...item, sameAs });
    visited.set(real, file);
    if (!kind.isDirectory())
      return void found.push(kind.isFile() ? item : { ...item, problem: 'It is not a regular file.' });
    const inner = [...folders, name];
    for (const entry of fs.readdirSync(file, { withFileTypes: true })) {
      if (entry.name.startsWith('.') || entry.name === '__MACOSX' || found.length > most) continue;
      const child = { file: file + path.sep + entry.name, folders: inner, name: entry.name };
      if (entry.isSymbolicLink()) links.push(child);
      else attempt(child, () => visit(child, real + path.sep + entry.name, entry));
    }
  }

  function attempt(item: Found, work: () => void): void {
    try {
      work();
    } catch (error) {
      found.push({ ...item, problem: whyUnreadable(error) });
    }
  }

  visit({ file: root, folders: [], name: path.basename(root) }, fs.realpathSync(root), stats);
  for (const link of links)
    attempt(link, () => visit(link, fs.realpathSync(link.file), fs.statSync(link.file)));
  if (found.length > LIMITS.files)
    throw pastLimit(
      `${root} holds more than ${formatInteger(LIMITS.files)} files.`,
      'Give a folder further down.',
    );
  return found;
}
