/** Lists the files under a folder that may be logs, the nearest first. */
import fs from 'node:fs';
import path from 'node:path';
import { hasJob, readSpec } from '../../jobs/store/folder.ts';
import { toProblem } from '../../system/errors.ts';
import { workspacePath } from '../../system/paths.ts';
import { SKIPPED_FOLDERS } from '../readers/find.ts';
import { readerOf } from '../readers/names.ts';

export interface Walk {
  /** It is called for each file and folder that is looked at, and ends the walk by returning false. */
  goesOn: (name: string) => boolean;
  note: (text: string) => void;
  /** The real paths of the folders that have been listed, so that no link leads to one again. */
  visited: Set<string>;
}

/** Another tool may keep a job.json too. */
export function isAnnealJob(folder: string): boolean {
  try {
    return hasJob(folder) && !!readSpec(folder);
  } catch {
    return false;
  }
}

export const isCsv = (file: string): boolean => /\.csv$/i.test(file);

/** One at a time, so that a folder of millions of files is given up before it has been read. */
function* entriesOf(folder: string): Generator<fs.Dirent> {
  const listing = fs.opendirSync(folder, { bufferSize: 256 });
  try {
    for (let entry; (entry = listing.readSync());) yield entry;
  } finally {
    listing.closeSync();
  }
}

/** Links are followed, as people gather runs for TensorBoard by links. A folder that is reached both ways goes by its own path. */
export function* candidatesUnder(root: string, { goesOn, note, visited }: Walk): Generator<string> {
  const [folders, links] = [[root], [] as string[]];
  const workspace = fs.existsSync(workspacePath()) ? fs.realpathSync.native(workspacePath()) : null;
  for (let next = 0; next < folders.length || links.length > 0;) {
    const folder = next < folders.length ? folders[next++] : (links.pop() as string);
    try {
      const real = fs.realpathSync.native(folder);
      if (visited.has(real) || real === workspace) continue;
      visited.add(real);
      if (isAnnealJob(folder)) {
        note(`${folder} was passed over, since it is the folder of one of Anneal's own jobs.`);
        continue;
      }
      for (const entry of entriesOf(folder)) {
        if (!goesOn(entry.name)) return;
        if (entry.name.startsWith('.') || SKIPPED_FOLDERS.includes(entry.name)) continue;
        const target = path.join(folder, entry.name);
        const isLink = entry.isSymbolicLink();
        const kind = isLink ? statOfLink(target) : entry;
        if (kind?.isDirectory()) (isLink ? links : folders).push(target);
        else if (kind?.isFile() && (readerOf(entry.name) || isCsv(entry.name))) yield target;
      }
    } catch (error) {
      const why = folder.includes('\ufffd') ? 'Its name is not UTF-8. Rename it.' : toProblem(error).message;
      note(`${folder} was passed over. ${why}`);
    }
  }
}

/** Null for one that leads nowhere, or to itself. */
function statOfLink(link: string): fs.Stats | null {
  try {
    return fs.statSync(link);
  } catch {
    return null;
  }
}
