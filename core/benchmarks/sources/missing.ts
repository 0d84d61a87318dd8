/** Decides what becomes of the rows of files that are not where they were: they have moved, are absent, or were deleted. */
import fs from 'node:fs';
import path from 'node:path';
import { group, sum } from 'd3-array';
import { formatList, plural } from '../../system/units.ts';
import { isNamedAsResults } from '../collect/files.ts';
import type { Profile } from '../labels/profile.ts';
import { findSameResults, type Match } from './same-results.ts';
import {
  hasRows,
  inheritSettings,
  keyOf,
  presentFiles,
  replaceSources,
  type Source,
  type StoredFile,
} from './source.ts';

function isThere(target: string): boolean {
  try {
    return Boolean(fs.lstatSync(target));
  } catch {
    return false;
  }
}

/**
 * A file was deleted if the nearest folder above it that is still there holds other results. A folder without any may be
 * a mount point, a link that leads nowhere, or closed to the user, so its files are only absent.
 */
function missingFiles(source: Source): { absent: StoredFile[]; deleted: StoredFile[] } {
  const present = presentFiles(source);
  const [keys, gaveRows] = [present, source.stored.filter(hasRows)].map((files) => new Set(files.map(keyOf)));
  const missing = source.stored.filter((file) => !keys.has(keyOf(file)));
  const inUse = new Set<string>();
  for (const file of missing.length > 0 ? present : [])
    if (!file.problem && (isNamedAsResults(file.name) || gaveRows.has(keyOf(file))))
      file.parts.forEach((_, depth) => inUse.add(file.parts.slice(0, depth).join('/')));
  const byFate = group(missing, ({ parts }) => {
    const folders = parts.slice(0, -1);
    while (folders.length > 0 && !isThere(path.join(source.path as string, ...folders))) folders.pop();
    return inUse.has(folders.join('/')) ? 'deleted' : 'absent';
  });
  return { absent: byFate.get('absent') ?? [], deleted: byFate.get('deleted') ?? [] };
}

function forget(source: Source, files: StoredFile[]): void {
  const gone = new Set(files);
  source.stored = source.stored.filter((file) => !gone.has(file));
}

const movedNote = (from: Source, to: Source) =>
  `Results have moved from ${from.path} to ${to.path}, and are counted once.`;

/** Looks for missing files among those that are new to the table. A source that has moved gives way to its new path. */
export function followMoves(sources: Source[], profile: Profile, notes: string[]): void {
  const onDisk = sources.filter((source) => source.path !== null);
  const newFiles = onDisk.flatMap((source) => {
    const had = new Set(source.stored.map(keyOf));
    const files = source.isRead ? presentFiles(source).filter((file) => !had.has(keyOf(file))) : [];
    return files.map((file) => ({ source, file }));
  });
  if (newFiles.length === 0) return;
  const missing = new Map(onDisk.map((source) => [source, missingFiles(source)]));
  // What was deleted from a source that is read again leaves the table in any case.
  const sought = [...missing].flatMap(([source, { absent, deleted }]) =>
    [...absent, ...(source.isRead ? [] : deleted)].map((file) => ({ source, file })),
  );
  const matches = findSameResults('move', sought, newFiles, profile);

  for (const [source, own] of group(matches, ({ earlier }) => earlier.source)) {
    const absent = new Set(missing.get(source)?.absent.filter(hasRows));
    const byHeir = group(own, ({ later }) => later.source);
    // An absent source may share a file with another machine's folder, and has not moved for that.
    const isMove = ([heir, found]: [Source, Match[]]) =>
      heir === source ||
      own.length > absent.size / 2 ||
      found.every(({ earlier }) => !absent.has(earlier.file)) ||
      found.length >= presentFiles(heir).filter(({ name }) => isNamedAsResults(name)).length;
    const moves = [...byHeir].filter(isMove);
    for (const [heir, [{ earlier, later }]] of moves) {
      if (!heir.record) inheritSettings(heir, source, later.file.parts.length - earlier.file.parts.length);
      if (heir !== source) notes.push(movedNote(source, heir));
    }
    forget(
      source,
      moves.flatMap(([, found]) => found.map(({ earlier }) => earlier.file)),
    );
    const [heir] = moves.at(0) ?? [source];
    const isEmptied =
      !source.stored.some(hasRows) && !presentFiles(source).some(({ name }) => isNamedAsResults(name));
    if (heir !== source && isEmptied && (!heir.record || !isThere(source.path as string)))
      replaceSources(sources, [source], heir);
  }
}

/** A copy that was added beside its original turns out to be a move, if it is `given` again and the original has gone. */
export function dropMovedOriginals(
  sources: Source[],
  given: Source[],
  profile: Profile,
  notes: string[],
): void {
  const copies = given.filter(({ record }) => record);
  if (copies.length === 0) return;
  const gone = sources.filter(({ path: target }) => target !== null && !isThere(target));
  const matches = findSameResults(
    'move',
    gone.flatMap((source) => source.stored.map((file) => ({ source, file }))),
    copies.flatMap((source) => presentFiles(source).map((file) => ({ source, file }))),
    profile,
  );
  for (const [source, own] of group(matches, ({ earlier }) => earlier.source)) {
    if (own.length < source.stored.filter(hasRows).length) continue;
    sources.splice(sources.indexOf(source), 1);
    notes.push(movedNote(source, own[0].later.source));
  }
}

/** For a source that is to be read: it keeps the rows of absent files, and loses those of deleted ones. */
export function settleMissing(source: Source, notes: string[]): void {
  const { absent, deleted } = missingFiles(source);
  const named = (files: StoredFile[]) =>
    `${plural(
      sum(files, ({ report }) => report.rows),
      'row',
    )} of ${formatList(files.map(keyOf), 3)}`;
  const [kept, lost] = [absent.filter(hasRows), deleted.filter(hasRows)];
  forget(source, deleted);
  if (lost.length > 0)
    notes.push(`Files were deleted from ${source.path}, so the table loses ${named(lost)}.`);
  if (presentFiles(source).length === 0 && (kept.length > 0 || !fs.existsSync(source.path as string))) {
    const state = fs.existsSync(source.path as string) ? 'is empty or cannot be read' : 'is not there now';
    notes.push(`${source.path} ${state}, so its rows stay as they were.`);
    source.isRead = false;
  } else if (kept.length > 0)
    notes.push(
      `A folder in ${source.path} is empty or cannot be read, so the table keeps ${named(kept)}. If they were deleted, remove that folder too.`,
    );
}
