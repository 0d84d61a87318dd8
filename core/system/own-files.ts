/** Removes what Anneal wrote into a folder, and nothing else. It never follows a symbolic link. */
import fs from 'node:fs';
import path from 'node:path';
import { isStaged, orIfMissing, remove, removeFolderAtomically } from './files.ts';
import { formatList } from './units.ts';

type Name = string | RegExp;

/**
 * What Anneal writes into a folder. A name or a pattern stands for plain files, so a link or a folder of that name
 * is the user's. A subfolder says what it `holds` in turn, if need be by looking at it.
 */
export type OwnFiles = readonly (Name | { folder: Name; holds: OwnFiles | ((folder: string) => OwnFiles) })[];

/** For a folder whose whole content Anneal has copied from elsewhere, under names that it did not choose. */
export const ALL_FILES: OwnFiles = [/./s, { folder: /./s, holds: () => ALL_FILES }];

/** Paths of files, and of folders that are wholly the one or the other. */
export interface Ownership {
  own: string[];
  others: string[];
}

const matches = (name: Name, found: string) => (typeof name === 'string' ? name === found : name.test(found));

function surveyEntry(folder: string, entry: fs.Dirent, own: OwnFiles): Ownership {
  const target = path.join(folder, entry.name);
  if (isStaged(entry.name)) return { own: [target], others: [] };
  for (const each of own) {
    if (typeof each === 'string' || each instanceof RegExp) {
      if (entry.isFile() && matches(each, entry.name)) return { own: [target], others: [] };
    } else if (entry.isDirectory() && matches(each.folder, entry.name)) {
      return surveyOwn(target, typeof each.holds === 'function' ? each.holds(target) : each.holds);
    }
  }
  return { own: [], others: [target] };
}

/** What `removeOwn` would remove, and what it would leave. */
export function surveyOwn(folder: string, own: OwnFiles): Ownership {
  const stats = orIfMissing(() => fs.lstatSync(folder), null);
  if (!stats?.isDirectory()) return { own: [], others: stats ? [folder] : [] };
  const entries = orIfMissing(() => fs.readdirSync(folder, { withFileTypes: true }), []);
  const parts = entries.map((entry) => surveyEntry(folder, entry, own));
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
    if (orIfMissing(() => fs.lstatSync(target).isDirectory(), false)) removeFolderAtomically(target);
    else remove(target);
  }
  return survey.others;
}

/** For the user, about the paths under `folder` that stayed. No note if there are none. */
export function keptNotes(folder: string, kept: string[]): string[] {
  if (kept.length === 0) return [];
  const names = kept.map((target) => path.relative(folder, target) || '.');
  return [
    `Kept in ${folder}, since Anneal did not write ${kept.length > 1 ? 'them' : 'it'}: ${formatList(names)}.`,
  ];
}
