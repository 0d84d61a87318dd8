/** A job's files on this machine, as a download finds them: which are its own, and which the user has made or changed. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import {
  addWritten,
  isUntouched,
  linkContent,
  readLink,
  readWritten,
  type Stamp,
} from '../../jobs/store/written.ts';
import { rename } from '../../system/busy-files.ts';
import { lstatIfPresent, onDisk } from '../../system/file-names.ts';

/** Null where there is nothing, and empty for what is neither a file nor a link. */
export async function localContent(file: string, stamp?: Stamp): Promise<string | null> {
  const stats = lstatIfPresent(file);
  if (!stats) return null;
  if (stats.isSymbolicLink()) return linkContent(readLink(file));
  if (!stats.isFile()) return '';
  if (stamp?.content && isUntouched(stats, stamp)) return stamp.content;
  const hash = createHash('sha256');
  for await (const chunk of fs.createReadStream(onDisk(file))) hash.update(chunk as Buffer);
  return hash.digest('hex');
}

/** How a path here stands to the server's file. `outdated` is as it was downloaded, and the server has another. */
export type Standing = 'same' | 'absent' | 'outdated' | 'edited' | 'foreign';

export class LocalFiles {
  private readonly folder: string;
  private readonly written: Map<string, Stamp>;
  private readonly added = new Map<string, string>();

  constructor(folder: string) {
    this.folder = folder;
    this.written = readWritten(folder);
  }

  /** What it held when it was downloaded, whatever has become of it since. */
  downloaded(name: string): string | undefined {
    return this.added.get(name) ?? this.written.get(name)?.content ?? undefined;
  }

  /** The name itself, or the first part of its path that is there and is no folder. So nothing is written through a link. */
  private occupant(name: string): string {
    const parts = name.split('/');
    const parents = parts.slice(1).map((_, at) => parts.slice(0, at + 1).join('/'));
    const isInTheWay = (parent: string) =>
      lstatIfPresent(path.join(this.folder, parent))?.isDirectory() === false;
    return parents.find(isInTheWay) ?? name;
  }

  /** A file that equals the server's counts as downloaded from then on. */
  async compare(name: string, content: string): Promise<Standing> {
    const occupant = this.occupant(name);
    const here = await localContent(path.join(this.folder, occupant), this.written.get(occupant));
    if (here === null) return 'absent';
    if (occupant === name && here === content) {
      if (this.downloaded(name) !== content) this.added.set(name, content);
      return 'same';
    }
    const before = this.downloaded(occupant);
    return before === undefined ? 'foreign' : before === here ? 'outdated' : 'edited';
  }

  /** Moves a staged file or link to its place, which the caller has found free to take. */
  place(name: string, content: string, staged: string): void {
    const [file, occupant] = [path.join(this.folder, name), this.occupant(name)];
    if (occupant !== name) fs.unlinkSync(onDisk(path.join(this.folder, occupant)));
    fs.mkdirSync(onDisk(path.dirname(file)), { recursive: true });
    rename(onDisk(staged), onDisk(file));
    this.added.set(name, content);
  }

  save(): void {
    addWritten(this.folder, this.added);
  }
}
