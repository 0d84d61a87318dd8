/** Adds the paths that a user gives to a table's sources, and labels them. */
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../../system/errors.ts';
import { isNamedAsResults } from '../collect/files.ts';
import { isUpload } from '../store/tables.ts';
import { inheritSettings, replaceSources, type Source } from './source.ts';

export const RUNS_LABEL = 'anneal-runs';

interface Place {
  /** With its links resolved. */
  real: string;
  isFolder: boolean;
}

const placeOf = (target: string): Place | null =>
  fs.existsSync(target)
    ? { real: fs.realpathSync.native(target), isFolder: fs.statSync(target).isDirectory() }
    : null;

/** The path of `inner` within the folder `outer`; null unless reading the folder would read it. */
function partsIn(outer: Place, inner: Place): string[] | null {
  const prefix = outer.real.endsWith(path.sep) ? outer.real : outer.real + path.sep;
  if (!inner.real.startsWith(prefix) || !(inner.isFolder || isNamedAsResults(inner.real))) return null;
  const parts = inner.real.slice(prefix.length).split(path.sep);
  return parts.some((part) => part.startsWith('.')) ? null : parts;
}

/**
 * A path that lies within a source has that source read again, and one that contains sources replaces them. Returns the
 * sources that the paths themselves name.
 */
export function addPaths(sources: Source[], paths: string[]): Source[] {
  const places = new Map(
    sources.map((source) => [source, source.path === null ? null : placeOf(source.path)]),
  );
  const byPath = new Map([...places].flatMap(([source, place]) => (place ? [[place.real, source]] : [])));

  function holderOf(place: Place): Source | undefined {
    for (let real = place.real; real !== path.dirname(real);) {
      real = path.dirname(real);
      if (byPath.has(real) && partsIn({ real, isFolder: true }, place)) return byPath.get(real);
    }
  }

  return paths.flatMap((target) => {
    const place = placeOf(target);
    if (!place) throw refusal('no-such-path', `${target} does not exist.`, 'Check the path.');
    const same = byPath.get(place.real);
    const known = same ?? holderOf(place);
    if (known) known.isRead = true;
    if (known) return same ?? [];
    const added: Source = { path: target, stored: [], isRead: true };
    const inner = (place.isFolder ? sources : []).filter((source) => {
      const own = places.get(source);
      const at = own && partsIn(place, own);
      if (!at) return false;
      byPath.delete(own.real);
      inheritSettings(added, source, at.length);
      for (const file of source.stored) added.stored.push({ ...file, parts: [...at, ...file.parts] });
      return true;
    });
    if (inner.length > 0) replaceSources(sources, inner, added);
    else sources.push(added);
    places.set(added, place);
    byPath.set(place.real, added);
    return added;
  });
}

/** A new source's label is its own name, with as many of its parents' names as make it distinct. */
export function labelSources(sources: Source[]): void {
  const [labels, starts] = [new Set<string>(), new Set<string>()];
  const startsOf = (label: string) =>
    label.split('/').map((_, at, parts) => parts.slice(0, at + 1).join('/'));
  const isFree = (label: string) => !starts.has(label) && !startsOf(label).some((start) => labels.has(start));
  function take(label: string): string {
    labels.add(label);
    for (const start of startsOf(label)) starts.add(start);
    return label;
  }
  for (const { label = RUNS_LABEL } of [{ label: RUNS_LABEL }, ...sources]) take(label);
  for (const source of sources.filter(({ label }) => label === undefined)) {
    const parts = (source.path as string).split(path.sep).filter(Boolean);
    // The parents of a browser's drop mean nothing.
    const names = (isUpload(source.path) ? [0] : [...parts.keys()]).map((up) =>
      parts.slice(-1 - up).join('/'),
    );
    let label = names.find(isFree);
    for (let count = 2; label === undefined; count++) label = [`${names[0]} (${count})`].find(isFree);
    source.label = take(label);
  }
}
