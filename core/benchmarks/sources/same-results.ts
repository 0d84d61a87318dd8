/**
 * Finds stored files again among other files. It compares rows and not bytes, since the table's rows are all that is left
 * of a file that has gone, and since a JSON file that has grown does not start with its earlier bytes.
 */
import path from 'node:path';
import { ReadWarnings } from '../../formats/tables/warnings.ts';
import { FileReader } from '../collect/read-file.ts';
import { LABEL_CELLS, RESERVED_COLUMNS } from '../labels/labels.ts';
import type { Profile } from '../labels/profile.ts';
import { blocksOfFiles } from '../store/spool-blocks.ts';
import { hasRows, type PresentFile, type Source, type StoredFile } from './source.ts';

type Row = Map<string, string>;

/** Of each file. */
const MOST_COMPARED_ROWS = 1000;
const MOST_CANDIDATES = 200;
/** The table may have their values under other names. */
const RENAMED = new Set([...LABEL_CELLS, ...RESERVED_COLUMNS]);

export interface Located<File> {
  source: Source;
  file: File;
}

export interface Match {
  earlier: Located<StoredFile>;
  later: Located<PresentFile>;
}

function isStoredAs(read: Row | undefined, stored: Row): boolean {
  for (const [name, value] of read ?? [])
    if (stored.get(name) !== value && !(RENAMED.has(name) && [...stored.values()].includes(value)))
      return false;
  return Boolean(read?.size);
}

/** Null if it has fewer than `count` rows. */
function firstRows(reader: FileReader, file: string, count: number): Row[] | null {
  const rows: Row[] = [];
  let seen = 0;
  try {
    for (const { meta, entries } of reader.read(file, new ReadWarnings())?.parts ?? [])
      for (const { cells } of entries) {
        if (seen < MOST_COMPARED_ROWS) rows.push(new Map([...(meta ?? []), ...cells]));
        if (++seen === count) return rows;
      }
  } catch {
    // The ingest reports what is wrong with it.
  }
  return null;
}

/** The first rows of each, one file at a time. */
function* storedRows(files: Located<StoredFile>[]): Generator<[Located<StoredFile>, Row[]]> {
  let current: [Located<StoredFile>, Row[]] | undefined;
  for (const { owner, shared, rows } of blocksOfFiles(files, ({ file }) => file)) {
    if (current && current[0] !== owner) yield current;
    if (current?.[0] !== owner) current = [owner, []];
    for (const row of rows.slice(0, MOST_COMPARED_ROWS - current[1].length))
      current[1].push(new Map([...shared, ...row]));
  }
  if (current) yield current;
}

/** The ends of its path, from the longest to its name alone, and then the empty one. */
function endsOf({ source, file }: Located<{ parts: string[] }>): string[] {
  const parts = [path.basename(source.path as string), ...file.parts];
  return [...parts.map((_, at) => parts.slice(at).join('/')), ''];
}

/**
 * For each stored file, one of the `present` files that starts with its rows. Those with the most similar paths are tried
 * first. After a `move` it may have any name, and stands for one stored file only; a `copy` has the stored file's name.
 */
export function findSameResults(
  kind: 'move' | 'copy',
  stored: Located<StoredFile>[],
  present: Located<PresentFile>[],
  profile: Profile,
): Match[] {
  if (stored.length === 0) return [];
  const byEnd = new Map<string, Set<Located<PresentFile>>>();
  for (const each of present.filter(({ file }) => !file.problem && !file.sameAs))
    for (const end of endsOf(each).filter((end) => end || kind === 'move'))
      byEnd.set(end, (byEnd.get(end) ?? new Set()).add(each));
  function candidatesFor(earlier: Located<StoredFile>) {
    const found = new Set<Located<PresentFile>>();
    for (const end of endsOf(earlier))
      for (const each of byEnd.get(end) ?? [])
        if (found.add(each).size === MOST_CANDIDATES) return [...found];
    return [...found];
  }

  /** The first rows of the files that were no match, by which they are quickly passed over again. */
  const passedOver = new Map<PresentFile, Row | undefined>();
  const matches: Match[] = [];
  const sought = stored.filter((each) => hasRows(each.file) && endsOf(each).some((end) => byEnd.has(end)));
  for (const [earlier, rows] of storedRows(sought)) {
    const reader = new FileReader(profile, earlier.source);
    const later = candidatesFor(earlier).find(({ file }) => {
      if (passedOver.has(file) && !isStoredAs(passedOver.get(file), rows[0])) return false;
      const read = firstRows(reader, file.file, earlier.file.report.rows);
      if (read && rows.every((row, at) => isStoredAs(read[at], row))) return true;
      passedOver.set(file, (read ?? firstRows(reader, file.file, 1))?.[0]);
      return false;
    });
    if (later) matches.push({ earlier, later });
    if (later && kind === 'move') for (const end of endsOf(later)) byEnd.get(end)?.delete(later);
  }
  return matches;
}
