/**
 * A job's or a sweep's folder names processes, and folders on servers, and so does any copy of it. This tells the
 * folder that owns them, wherever it has been moved, from its copies.
 */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { failure, toProblem, type Problem } from '../../system/errors.ts';
import { linkOrCopy, remove, statIfPresent } from '../../system/files.ts';
import { workspacePath } from '../../system/paths.ts';
import { isThisMachine, machineName } from '../../system/processes.ts';
import { jobFiles, readSpec } from './folder.ts';
import { jobRegistry } from './registry.ts';

export const OWNER_FILE = '.owner.json';

/** `unknown` is for a folder without a record that may have been moved to another disk, or copied. */
export type Ownership = 'own' | 'copy' | 'unknown';

const ownerSchema = z.object({
  /** The same in a folder and in its copies. */
  token: z.string().regex(/^[0-9a-f]{16}$/),
  /** Where the owner was when it was last seen. */
  host: z.string(),
  folder: z.string(),
  device: z.string(),
  inode: z.string(),
  /** Its `owners/` has a hard link to the owner's record, whose count of links tells that the owner still exists. */
  workspace: z.string(),
  /** The attempts before this one came with a copy. */
  firstAttempt: z.int(),
});
type Owner = z.infer<typeof ownerSchema>;
const OWNER_FORMAT: RecordFormat<Owner> = { version: 1, schema: ownerSchema };

/** Between a spec's `createdAt` and its file's last change. */
const WRITING_MS = 2000;

const recordIn = (folder: string) => path.join(folder, OWNER_FILE);

/** If the recorded workspace does not have it, that has become this one by a move. */
function linkOf({ workspace, token }: Owner): string {
  const recorded = path.join(workspace, 'owners', token);
  return fs.existsSync(recorded) ? recorded : workspacePath('owners', token);
}

/** What cannot be read proves nothing. */
function orNull<T>(read: () => T): T | null {
  try {
    return read();
  } catch {
    return null;
  }
}

const readOwner = (file: string) => orNull(() => readRecord(file, OWNER_FORMAT));

function placeOf(folder: string) {
  const { dev, ino } = fs.statSync(folder, { bigint: true });
  return {
    host: machineName(),
    folder: fs.realpathSync.native(folder),
    device: String(dev),
    inode: String(ino),
  };
}
type Place = ReturnType<typeof placeOf>;

function writeOwner(folder: string, owner: Owner): void {
  writeRecord(recordIn(folder), OWNER_FORMAT, owner);
  const link = linkOf(owner);
  fs.mkdirSync(path.dirname(link), { recursive: true });
  remove(link);
  linkOrCopy(recordIn(folder), link);
}

/** Makes the folder the owner of all that it records from now on. A job owns its attempts from `firstAttempt`. */
export function markOwner(folder: string, firstAttempt = 0): void {
  const token = randomBytes(8).toString('hex');
  writeOwner(folder, { token, ...placeOf(folder), workspace: workspacePath(), firstAttempt });
}

export const hasOwnerRecord = (folder: string): boolean => readOwner(recordIn(folder)) !== null;

/** For a folder that is about to be deleted. */
export function unmarkOwner(folder: string): void {
  const owner = ownership(folder) === 'own' && readOwner(recordIn(folder));
  if (owner) orNull(() => remove(linkOf(owner)));
}

/** Whether the disk that the owner was on is there to be looked at. */
function isDiskThere({ folder, device }: Owner): boolean {
  let nearest = folder;
  while (!fs.existsSync(nearest) && nearest !== path.dirname(nearest)) nearest = path.dirname(nearest);
  return orNull(() => placeOf(nearest).device) === device;
}

/** For a folder that is not where its record says. A move to another disk is a copy whose original is gone. */
function hasOriginal(here: Place, owner: Owner): boolean {
  // An owner that was deleted has taken its processes and its folders on servers with it, so no copy inherits them.
  if (fs.existsSync(path.join(owner.workspace, 'owners')) && !fs.existsSync(linkOf(owner))) return true;
  // The owner itself may have moved since the copy was made.
  const latest = readOwner(linkOf(owner)) ?? owner;
  // Or with its workspace, which is then this one.
  const inMovedWorkspace = workspacePath(path.relative(latest.workspace, latest.folder));
  const candidates = fs.existsSync(latest.workspace) ? [latest.folder] : [latest.folder, inMovedWorkspace];
  const found = candidates.find((folder) => readOwner(recordIn(folder))?.token === owner.token);
  const there = found === undefined ? null : placeOf(found);
  const isElsewhere = there !== null && (there.device !== here.device || there.inode !== here.inode);
  if (here.inode === latest.inode) return isElsewhere && there.inode === latest.inode;
  if (isElsewhere || !isThisMachine(latest.host) || (!there && !isDiskThere(latest))) return true;
  const link = statIfPresent(linkOf(owner));
  if (link && link.nlink > 1 && link.ino !== fs.statSync(recordIn(here.folder)).ino) return true;
  // The copy of a sweep may hold a job that the original has deleted or replaced since.
  const sweep = path.resolve(here.folder, '../..');
  return hasOwnerRecord(sweep) && ownership(sweep) === 'copy';
}

/** A spec is written once, so a file that has changed since the job was made is not the file that was written. */
function withoutRecord(folder: string): Ownership {
  const spec = orNull(() => readSpec(folder));
  if (!spec) return 'unknown';
  const { ctimeMs } = fs.statSync(jobFiles(folder).spec);
  if (Math.abs(ctimeMs - Date.parse(spec.createdAt)) < WRITING_MS) return 'own';
  const listed = jobRegistry.byId(spec.id)?.folder;
  const original = listed && orNull(() => fs.realpathSync.native(listed));
  return original && original !== fs.realpathSync.native(folder) ? 'copy' : 'unknown';
}

/** With `attempt`, it is about what that attempt of a job records. A folder that has moved notes its new place. */
export function ownership(folder: string, attempt = Infinity): Ownership {
  const owner = readOwner(recordIn(folder));
  if (!owner) return withoutRecord(folder);
  if (attempt < owner.firstAttempt) return 'copy';
  const here = placeOf(folder);
  if (here.folder === owner.folder && here.inode === owner.inode) return 'own';
  if (hasOriginal(here, owner)) return 'copy';
  const workspace = path.resolve(linkOf(owner), '../..');
  // A folder that cannot be written is the owner all the same.
  orNull(() => writeOwner(folder, { ...owner, ...here, workspace }));
  return 'own';
}

/** Why an attempt that never ended is not under way in a copy. */
export const COPIED: Problem = toProblem(
  failure(
    'copied',
    'This is a copy, made while the job was under way. The job itself belongs to the original folder.',
    'Follow or stop it there. Resuming the copy starts a job of its own.',
  ),
);
