/** The workspace's list of jobs: a folder each under `jobs/`, or a link file for one that lives elsewhere. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { z } from 'zod';
import { readRecord, writeRecord, type RecordFormat } from '../formats/json-file.ts';
import { refusal } from '../system/errors.ts';
import { listFolder, remove } from '../system/files.ts';
import { withLock } from '../system/lock.ts';
import { workspacePath } from '../system/paths.ts';
import { hasJob, jobIdSchema, readSpec } from './folder.ts';

export interface JobEntry {
  id: string;
  folder: string;
}

const LINK_SUFFIX = '.link.json';
const LINK_FORMAT: RecordFormat<{ folder: string; jobId: string }> = {
  version: 1,
  schema: z.object({ folder: z.string(), jobId: z.string() }),
};

export const workspaceJobFolder = (id: string): string => workspacePath('jobs', id);
const linkFile = (id: string) => workspacePath('jobs', id + LINK_SUFFIX);

export function newJobId(): string {
  return `${new Date().toISOString().slice(2, 10).replaceAll('-', '')}-${randomBytes(3).toString('hex')}`;
}

/** A link is passed over while its folder is gone (deleted, or on a drive that is not mounted) or holds another job. */
function followLink(id: string): JobEntry | null {
  let folder = workspaceJobFolder(id);
  try {
    const link = readRecord(linkFile(id), LINK_FORMAT);
    if (!link || !hasJob(link.folder)) return null;
    folder = link.folder;
    return readSpec(folder).id === link.jobId ? { id, folder } : null;
  } catch {
    // Damaged: listed all the same, so that the user sees it and can delete it.
    return { id, folder };
  }
}

function entryById(id: string): JobEntry | null {
  if (!jobIdSchema.safeParse(id).success) return null;
  const folder = workspaceJobFolder(id);
  return hasJob(folder) ? { id, folder } : followLink(id);
}

export function listJobs(): JobEntry[] {
  const ids = listFolder(workspacePath('jobs')).map((name) =>
    name.endsWith(LINK_SUFFIX) ? name.slice(0, -LINK_SUFFIX.length) : name,
  );
  return [...new Set(ids)].flatMap((id) => entryById(id) ?? []);
}

export function entryAt(folder: string): JobEntry | undefined {
  if (!hasJob(folder)) return undefined;
  const real = fs.realpathSync(folder);
  return listJobs().find((entry) => hasJob(entry.folder) && fs.realpathSync(entry.folder) === real);
}

export function noSuchJob(name: string): Error {
  return refusal('no-such-job', `There is no job "${name}" in this workspace.`, '`anneal jobs` lists them.');
}

export function requireJob(id: string): JobEntry {
  const entry = entryById(id);
  if (!entry) throw noSuchJob(id);
  return entry;
}

/** Adds a job's folder to the workspace. A copy of a job that is listed already gets an id of its own. */
export function register(folder: string): Promise<JobEntry> {
  return withLock(workspacePath('jobs', '.lock'), () => {
    const known = entryAt(folder);
    if (known) return known;
    const jobId = readSpec(folder).id;
    let id = jobId;
    for (let copy = 2; entryById(id); copy++) id = `${jobId}-${copy}`;
    writeRecord(linkFile(id), LINK_FORMAT, { folder, jobId });
    return { id, folder };
  });
}

export function unregister(id: string): void {
  remove(linkFile(id));
}
