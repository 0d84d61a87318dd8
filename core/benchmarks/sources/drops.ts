/** A browser's drop is a copy with no path of its own. This tells, by names and rows, which source it is a newer copy of. */
import path from 'node:path';
import { group } from 'd3-array';
import { isNamedAsResults } from '../collect/files.ts';
import type { Profile } from '../labels/profile.ts';
import { isUpload } from '../store/tables.ts';
import { findSameResults, type Match } from './same-results.ts';
import { hasRows, inheritSettings, keyOf, presentFiles, replaceSources, type Source } from './source.ts';

/** A source that the new one may be a newer copy of. The user has the last word on that. */
export interface Lookalike {
  label: string;
  /** Its files that have rows, and how many of them the new one has too, as they were or grown. */
  files: number;
  shared: number;
  isReplaced: boolean;
}

const nameOf = (source: Source) => path.basename(source.path as string);

/** The folders above the file that only its stored path has, and those that only its new path has. */
function placesOf({ earlier, later }: Match): { inEarlier: string[]; inLater: string[] } | null {
  const [before, after] = [earlier.file.parts, later.file.parts];
  const common = Math.min(before.length, after.length);
  const [inEarlier, inLater] = [before, after].map((parts) => parts.slice(0, parts.length - common));
  const isAligned = before.slice(inEarlier.length).join('/') === after.slice(inLater.length).join('/');
  return isAligned ? { inEarlier, inLater } : null;
}

function under<File extends { parts: string[] }>(files: File[], place: string[]): File[] {
  return files
    .filter(({ parts }) => place.every((name, at) => parts[at] === name))
    .map((file) => ({ ...file, parts: file.parts.slice(place.length) }));
}

function compare(earlier: Source, later: Source, matches: Match[]) {
  const byPlaces = [...group(matches, (match) => JSON.stringify(placesOf(match)))];
  const [[, aligned = []] = []] = byPlaces
    .filter(([, [first]]) => placesOf(first))
    .sort((a, b) => b[1].length - a[1].length);
  const { inEarlier = [], inLater = [] } = (aligned.length > 0 && placesOf(aligned[0])) || {};
  const [before, after] = [under(earlier.stored, inEarlier), under(presentFiles(later), inLater)];
  const [had, has] = [new Set(before.map(keyOf)), new Set(after.map(keyOf))];
  const [results, withRows] = [after.filter(({ name }) => isNamedAsResults(name)), before.filter(hasRows)];
  const [shared, files] = [aligned.length, withRows.length];
  const hasSameName = (inEarlier.at(-1) ?? nameOf(earlier)) === (inLater.at(-1) ?? nameOf(later));
  // Two machines' folders may share files, but then each has others of its own.
  const bothHaveOwn =
    withRows.some((file) => !has.has(keyOf(file))) && results.some((file) => !had.has(keyOf(file)));
  const isCopy = shared > 0 && (shared === files || (hasSameName && shared > files / 2 && !bothHaveOwn));
  const addsNothing = shared > 0 && shared >= results.length;
  return { inEarlier, inLater, shared, files, hasSameName, isCopy, addsNothing };
}

/** Lets each new source replace or update those that it is a copy of. `choices` overrules that, by label. */
export function mergeCopies(
  sources: Source[],
  profile: Profile,
  choices: Partial<Record<string, boolean>>,
  notes: string[],
): Lookalike[] {
  const added = sources.filter(({ record, path: target }) => !record && target !== null);
  const hasUpload = added.some((source) => isUpload(source.path));
  const known = sources.filter(
    ({ record, path: target }) => record && target !== null && (hasUpload || isUpload(target)),
  );
  if (added.length === 0 || known.length === 0) return [];
  const matches = findSameResults(
    'copy',
    known.flatMap((source) => source.stored.map((file) => ({ source, file }))),
    added.flatMap((source) => presentFiles(source).map((file) => ({ source, file }))),
    profile,
  );
  const byPair = group(
    matches,
    ({ later }) => later.source,
    ({ earlier }) => earlier.source,
  );
  const byName = group(known, nameOf);
  const replaced = new Set<Source>();
  const lookalikes: Lookalike[] = [];

  for (const later of added) {
    const own = byPair.get(later);
    let holder: { source: Source; place: string[] } | undefined;
    let replacesAny = false;
    for (const earlier of new Set([...(own?.keys() ?? []), ...(byName.get(nameOf(later)) ?? [])])) {
      if (replaced.has(earlier) || !(isUpload(earlier.path) || isUpload(later.path))) continue;
      const found = compare(earlier, later, own?.get(earlier) ?? []);
      const { inEarlier, hasSameName, isCopy, shared, files } = found;
      const isPart = hasSameName && (isCopy || found.addsNothing);
      const label = earlier.label as string;
      const choice = Object.hasOwn(choices, label) ? choices[label] : undefined;
      if (isPart && choice === undefined) holder ??= { source: earlier, place: inEarlier };
      if (inEarlier.length > 0 || !(hasSameName || isCopy)) continue;
      const isReplaced = choice ?? isCopy;
      lookalikes.push({ label, files, shared, isReplaced });
      if (!isReplaced) continue;
      replacesAny = true;
      replaced.add(earlier);
      inheritSettings(later, earlier, found.inLater.length);
      replaceSources(sources, [earlier], later);
      notes.push(`${nameOf(later)} was taken as a newer copy of the source ${label}, and replaces it.`);
    }
    if (!holder || replacesAny) continue;
    const { source, place } = holder;
    sources.splice(sources.indexOf(later), 1);
    Object.assign(source, { isRead: true, listing: undefined });
    if (isUpload(source.path))
      source.updates = [...(source.updates ?? []), { from: later.path as string, place }];
    notes.push(`${nameOf(later)} is a part of the source ${source.label}, which was read again.`);
  }
  return lookalikes;
}
