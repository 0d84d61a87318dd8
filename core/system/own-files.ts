/** Removes what Anneal wrote into a folder, and nothing else. It never follows a symbolic link. */
import fs from 'node:fs';
import path from 'node:path';
import { folderEntries, lstatIfPresent, onDisk, readableName, type FolderEntry } from './file-names.ts';
import { isStaged, removeFolderAtomically } from './files.ts';
import { formatList } from './units.ts';

type Name = string | RegExp;

/**
 * What Anneal writes into a folder. A name or a pattern stands for plain files, so a link or a folder of that name
 * is the user's. A subfolder says what it `holds` in turn, if need be by looking at it. A function judges any file
 * or link by its path. What `stagingPath` has named is Anneal's wherever it lies.
 */
export type OwnFiles = readonly (
  | Name
  | { folder: Name; holds: OwnFiles | ((folder: string) => OwnFiles) }
  | ((file: string) => boolean)
)[];

/** For a folder whose whole content Anneal has copied from elsewhere, under names that it did not choose. */
export const ALL_FILES: OwnFiles = [/./s, { folder: /./s, holds: () => ALL_FILES }];

/** Paths of files, and of folders that are wholly the one or the other. */
export interface Survey {
  own: string[];
  others: string[];
}

const matches = (name: Name, found: string) => (typeof name === 'string' ? name === found : name.test(found));

/** Whether the entry is Anneal's; for a folder that is described, what it holds. */
function judge({ path: file, name, type }: FolderEntry, own: OwnFiles): boolean | OwnFiles {
  if (isStaged(name)) return true;
  for (const each of own) {
    if (typeof each === 'function') {
      if (type !== 'folder' && each(file)) return true;
    } else if (typeof each === 'string' || each instanceof RegExp) {
      if (type === 'file' && matches(each, name)) return true;
    } else if (type === 'folder' && matches(each.folder, name)) {
      return typeof each.holds === 'function' ? each.holds(file) : each.holds;
    }
  }
  return false;
}

/** For a plain file that need not be there, by the names that lead to it from `folder`. */
export function isOwnFile(folder: string, [name, ...rest]: string[], own: OwnFiles): boolean {
  const next = path.join(folder, name);
  const verdict = judge({ path: next, name, type: rest.length > 0 ? 'folder' : 'file' }, own);
  return typeof verdict === 'boolean' ? verdict : isOwnFile(next, rest, verdict);
}

/** What `removeOwn` would remove, and what it would leave. */
export function surveyOwn(folder: string, own: OwnFiles): Survey {
  const stats = lstatIfPresent(folder);
  if (!stats?.isDirectory()) return { own: [], others: stats ? [folder] : [] };
  const parts = folderEntries(folder).map((entry): Survey => {
    const verdict = judge(entry, own);
    if (typeof verdict !== 'boolean') return surveyOwn(entry.path, verdict);
    return verdict ? { own: [entry.path], others: [] } : { own: [], others: [entry.path] };
  });
  const others = parts.flatMap((part) => part.others);
  return { own: others.length > 0 ? parts.flatMap((part) => part.own) : [folder], others };
}

/**
 * Returns the paths that stay. A folder that holds nothing else, `folder` itself too, goes in one step, so that a
 * kill never leaves half of it under its name.
 */
export function removeOwn(folder: string, own: OwnFiles): string[] {
  const survey = surveyOwn(folder, own);
  for (const target of survey.own) {
    if (target.isWellFormed() && lstatIfPresent(target)?.isDirectory()) removeFolderAtomically(target);
    else fs.rmSync(onDisk(target), { recursive: true, force: true });
  }
  return survey.others;
}

/** The first few of the paths, as they are named from `folder`. */
export const namesFrom = (folder: string, paths: string[]): string =>
  formatList(paths.map((target) => readableName(path.relative(folder, target)) || '.'));

/** For the user, about the paths under `folder` that stayed. No note if there are none. */
export function keptNotes(folder: string, kept: string[]): string[] {
  if (kept.length === 0) return [];
  const them = kept.length > 1 ? 'them' : 'it';
  return [`Kept in ${folder}, since Anneal did not write ${them}: ${namesFrom(folder, kept)}.`];
}
