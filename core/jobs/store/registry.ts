/** A workspace's lists of jobs and of sweeps: a folder each, or a link file for one that lives elsewhere. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { refusal } from '../../system/errors.ts';
import { listFolder, remove } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { workspacePath } from '../../system/paths.ts';
import { jobIdSchema, hasJob, readSpec } from './folder.ts';

export interface Entry {
  id: string;
  folder: string;
}

/** How to tell that a folder holds one of the things listed, and which. */
export interface Listed {
  holds(folder: string): boolean;
  idIn(folder: string): string;
}

const LINK_SUFFIX = '.link.json';
/** `jobId` is the id that the folder itself records. A copy of a folder is listed under another. */
const LINK_FORMAT: RecordFormat<{ folder: string; jobId: string }> = {
  version: 1,
  schema: z.object({ folder: z.string(), jobId: z.string() }),
};

export function newId(): string {
  return `${new Date().toISOString().slice(2, 10).replaceAll('-', '')}-${randomBytes(3).toString('hex')}`;
}

/** A link into the workspace is relative, so that the workspace can be moved. */
function linkTarget(folder: string): string {
  return folder.startsWith(workspacePath() + path.sep) ? path.relative(workspacePath(), folder) : folder;
}

export function folderRegistry(section: string, listed: Listed) {
  const home = (id: string) => workspacePath(section, id);
  const linkFile = (id: string) => home(id) + LINK_SUFFIX;

  /** A link is passed over while its folder is gone (deleted, or on a drive that is not mounted) or holds another. */
  function followLink(id: string): Entry | null {
    let folder = home(id);
    try {
      const link = readRecord(linkFile(id), LINK_FORMAT);
      if (!link || !listed.holds(workspacePath(link.folder))) return null;
      folder = workspacePath(link.folder);
      return listed.idIn(folder) === link.jobId ? { id, folder } : null;
    } catch {
      // Damaged: listed all the same, so that the user sees it and can delete it.
      return { id, folder };
    }
  }

  function byId(id: string): Entry | null {
    if (!jobIdSchema.safeParse(id).success) return null;
    return listed.holds(home(id)) ? { id, folder: home(id) } : followLink(id);
  }

  function list(): Entry[] {
    const ids = listFolder(workspacePath(section)).map((name) =>
      name.endsWith(LINK_SUFFIX) ? name.slice(0, -LINK_SUFFIX.length) : name,
    );
    return [...new Set(ids)].flatMap((id) => byId(id) ?? []);
  }

  /** The links that lead to no folder of this kind. */
  function missing(): Entry[] {
    const links = listFolder(workspacePath(section)).filter((name) => name.endsWith(LINK_SUFFIX));
    return links.flatMap((name) => {
      const id = name.slice(0, -LINK_SUFFIX.length);
      const link = byId(id) ? null : readRecord(linkFile(id), LINK_FORMAT);
      return link && !listed.holds(workspacePath(link.folder))
        ? { id, folder: workspacePath(link.folder) }
        : [];
    });
  }

  /** Reads the list once, and then tells the entry of any folder, by whatever path it is reached. */
  function locator(): (folder: string) => Entry | undefined {
    const present = list().filter(({ folder }) => listed.holds(folder));
    const entries = new Map(present.map((entry) => [fs.realpathSync.native(entry.folder), entry]));
    return (folder) => (listed.holds(folder) ? entries.get(fs.realpathSync.native(folder)) : undefined);
  }

  /** Lists the folders that are not listed yet. A copy of one that is gets an id of its own. */
  function register(folders: string[]): Promise<Entry[]> {
    return withLock(workspacePath(section, '.lock'), () => {
      const entryAt = locator();
      return folders.map((folder) => {
        const known = entryAt(folder);
        if (known) return known;
        const jobId = listed.idIn(folder);
        let id = jobId;
        for (let copy = 2; byId(id); copy++) id = `${jobId}-${copy}`;
        writeRecord(linkFile(id), LINK_FORMAT, { folder: linkTarget(folder), jobId });
        return { id, folder };
      });
    });
  }

  return { home, byId, list, missing, locator, register, unregister: (id: string) => remove(linkFile(id)) };
}

export type JobEntry = Entry;

export const jobRegistry = folderRegistry('jobs', { holds: hasJob, idIn: (folder) => readSpec(folder).id });

export const listJobs = jobRegistry.list;

export function noSuchJob(name: string): Error {
  return refusal(
    'no-such-job',
    `There is no job "${name}" in this workspace.`,
    '{terminal:`anneal jobs`}{window:The Runs screen} lists them.',
  );
}

export function requireJob(id: string): JobEntry {
  const entry = jobRegistry.byId(id);
  if (!entry) throw noSuchJob(id);
  return entry;
}
