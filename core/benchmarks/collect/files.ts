/** Lists the files of a source, in the order in which they are read. */
import fs from 'node:fs';
import path from 'node:path';
import { errorCode, refusal } from '../../system/errors.ts';
import { formatInteger } from '../../system/units.ts';
import type { FileLocation } from '../labels/path-labels.ts';
import { LIMITS, limitExceeded } from '../reading/limits.ts';

export interface ListedFile {
  file: string;
  /** With its links resolved, if it is a file that can be read. */
  real?: string;
  /** From the given folder down. */
  folders: string[];
  name: string;
  /** Why it cannot be read. */
  problem?: string;
  /** The path under which a link's target is listed already. */
  sameAs?: string;
}

export function whyUnreadable(error: unknown): string {
  const code = errorCode(error);
  if (code === 'EACCES' || code === 'EPERM') return 'You may not read it. Change its permissions.';
  if (code === 'ENOENT' || code === 'ELOOP') return 'It is a link that leads nowhere. Repair or remove it.';
  return `It cannot be read (${code ?? String(error)}).`;
}

/** Hidden files and folders are skipped. Links are followed last, and nothing is listed twice. */
export function listFiles(root: string, most = LIMITS.files): ListedFile[] {
  const stats = fs.statSync(root, { throwIfNoEntry: false });
  if (!stats) throw refusal('no-such-path', `${root} does not exist.`, 'Check the path.');
  if (!stats.isDirectory())
    return [{ file: root, real: fs.realpathSync.native(root), folders: [], name: path.basename(root) }];
  const [found, links]: ListedFile[][] = [[], []];
  const visited = new Map<string, string>();

  function visit(item: ListedFile, real: string, kind: fs.Dirent | fs.Stats): void {
    const { file, folders, name } = item;
    const sameAs = visited.get(real);
    if (sameAs) return void found.push({ ...item, sameAs });
    visited.set(real, file);
    if (!kind.isDirectory())
      return void found.push(
        kind.isFile() ? { ...item, real } : { ...item, problem: 'It is not a regular file.' },
      );
    const inner = [...folders, name];
    for (const entry of fs.readdirSync(file, { withFileTypes: true })) {
      if (entry.name.startsWith('.') || entry.name === '__MACOSX' || found.length > most) continue;
      const child = { file: file + path.sep + entry.name, folders: inner, name: entry.name };
      if (entry.isSymbolicLink()) links.push(child);
      else attempt(child, () => visit(child, real + path.sep + entry.name, entry));
    }
  }

  function attempt(item: ListedFile, work: () => void): void {
    try {
      work();
    } catch (error) {
      found.push({ ...item, problem: whyUnreadable(error) });
    }
  }

  visit({ file: root, folders: [], name: path.basename(root) }, fs.realpathSync.native(root), stats);
  for (const link of links)
    attempt(link, () => visit(link, fs.realpathSync.native(link.file), fs.statSync(link.file)));
  if (found.length > LIMITS.files)
    throw limitExceeded(
      `${root} holds more than ${formatInteger(LIMITS.files)} files.`,
      'Give a folder further down.',
    );
  return found;
}

/** The kinds of files, in the order in which they are read. A log is read only if a known tool wrote it. */
export const [JSON_FILE, TABLE, LOG, OTHER] = [0, 1, 2, 3];
const ENDINGS = [/\.(json|jsonl|ndjson)$/i, /\.(csv|tsv|tab)$/i, /\.(txt|log|out)$/i, /$/];
const kindOf = (name: string): number => ENDINGS.findIndex((ending) => ending.test(name));
export const isNamedAsResults = (name: string): boolean => kindOf(name) <= TABLE;

/** `twin` is the table of the same name beside a JSON file, which is read with it. */
export type SourceFile = ListedFile & FileLocation & { kind: number; twin?: SourceFile };

export const withoutEnding = (file: string): string => file.slice(0, file.length - path.extname(file).length);

export function sourceFiles(
  source: { label: string; machineLevel: number | null },
  listed: ListedFile[],
): SourceFile[] {
  const files = listed.map(({ file, folders, name, problem, sameAs }): SourceFile => {
    // A file that is given by itself is read whatever its ending.
    const isAlone = folders.length === 0;
    const kind = isAlone ? Math.min(kindOf(name), TABLE) : kindOf(name);
    const label = isAlone ? source.label : [source.label, ...folders.slice(1), name].join('/');
    const stem = withoutEnding(name);
    return { file, folders, name, problem, sameAs, machineLevel: source.machineLevel, label, stem, kind };
  });
  return files.sort((a, b) => a.kind - b.kind || (a.label < b.label ? -1 : 1));
}

/** Takes each twin out of the list, and gives it to its JSON file. */
export function withTwins(files: SourceFile[]): SourceFile[] {
  const baseOf = ({ label, file, folders }: SourceFile) => withoutEnding(folders.length > 0 ? label : file);
  const tables = new Map(files.filter(({ kind }) => kind === TABLE).map((each) => [baseOf(each), each]));
  const twins = new Set<SourceFile | undefined>();
  for (const each of tables.size > 0 ? files.filter(({ kind }) => kind === JSON_FILE) : []) {
    twins.add((each.twin = tables.get(baseOf(each))));
    tables.delete(baseOf(each));
  }
  return files.filter((each) => !twins.has(each));
}
