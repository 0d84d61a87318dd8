/** How new folders and files join a table's sources, so that no file is in it twice. */
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { workspacePath } from '../../system/paths.ts';
import { mayHoldResults } from '../collect/items.ts';
import { walk } from '../collect/walk.ts';
import type { StoredSource } from './record.ts';

export const RUNS_LABEL = 'anneal-runs';
const EXAMPLES = 4;

/** With no `harvest`, it has yet to be read. */
export type PlannedSource = Pick<StoredSource, 'path' | 'label' | 'machineLevel' | 'encoding' | 'decimal'> &
  Partial<StoredSource> & {
    /** Parts that were dropped in a browser since the whole was, and where each belongs in it. */
    updates?: (readonly [from: string, to: string])[];
  };

const realPath = (target: string) => (fs.existsSync(target) ? fs.realpathSync(target) : target);
const isUpload = (target: string) => target.startsWith(workspacePath('uploads') + path.sep);

function haveSameContent(a: string, b: string): boolean {
  const [first, second] = [a, b].map(statIfPresent);
  return Boolean(
    first?.isFile() && first.size === second?.size && fs.readFileSync(a).equals(fs.readFileSync(b)),
  );
}

/** How many folders down `inner` lies in `outer`; null if it does not. */
function depthIn(outer: string, inner: string): number | null {
  const steps = path.relative(realPath(outer), realPath(inner)).split(path.sep).filter(Boolean);
  if (steps[0] !== '..' && !path.isAbsolute(steps.join(path.sep)))
    return steps.some((step) => step.startsWith('.')) ? null : steps.length;
  if (![outer, inner].some(isUpload) || ![outer, inner].every(fs.existsSync)) return null;
  // A browser's drop is a copy. It is known by its name, and by a file that has the same place and content in both.
  const own = new Map(walk(inner).map(({ folders, name, file }) => [[...folders, name].join('/'), file]));
  for (const { folders, name, file } of walk(outer))
    for (let depth = 0; depth <= folders.length; depth++) {
      const twin = own.get([...folders.slice(depth), name].join('/'));
      if (twin && haveSameContent(twin, file)) return depth;
    }
  return null;
}

/** Its own name, with as many of its parents' as make it distinct. */
function labelFor(target: string, others: PlannedSource[]): string {
  const parts = target.split(path.sep).filter(Boolean);
  const clashes = (label: string) =>
    label === RUNS_LABEL ||
    others.some((other) =>
      [`${other.label}/`.startsWith(`${label}/`), label.startsWith(`${other.label}/`)].includes(true),
    );
  const names = parts.map((_, count) => parts.slice(-1 - count).join('/'));
  const numbered = Array.from({ length: others.length + 1 }, (_, count) => `${names[0]} (${count + 2})`);
  // The parents of a browser's drop mean nothing.
  return [...(isUpload(target) ? names.slice(0, 1) : names), ...numbered].find(
    (label) => !clashes(label),
  ) as string;
}

/** A path that is within a source has that read again, and one that holds sources takes their place. */
export function withPaths(
  existing: PlannedSource[],
  paths: string[],
  settings: Partial<Pick<PlannedSource, 'machineLevel' | 'encoding' | 'decimal'>>,
): PlannedSource[] {
  const given = Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
  return paths.reduce((sources, target) => {
    if (!fs.existsSync(target)) throw refusal('no-such-path', `${target} does not exist.`, 'Check the path.');
    const held = sources.flatMap((source) => {
      const depth = source.path === null ? null : depthIn(target, source.path);
      return depth === null ? [] : { source, depth };
    });
    const holder =
      held.length === 0 &&
      sources.find((source) => source.path !== null && depthIn(source.path, target) !== null);
    if (holder) {
      const place = isUpload(holder.path as string) && placeIn(holder.path as string, target);
      const updates = [...(holder.updates ?? []), ...(place ? [[target, place] as const] : [])];
      return sources.map((source) =>
        source === holder ? { ...source, harvest: undefined, updates } : source,
      );
    }
    const others = sources.filter((source) => !held.some((each) => each.source === source));
    const [first] = held.filter(({ source }) => statIfPresent(source.path as string)?.isFile() !== true);
    // The folder that named the machine goes on doing so.
    const machineLevel = first
      ? first.source.machineLevel === null
        ? null
        : first.source.machineLevel + first.depth
      : 1;
    const { encoding, decimal } = held.at(0)?.source ?? {};
    const fresh = {
      path: target,
      label: labelFor(target, others),
      machineLevel,
      encoding,
      decimal,
      ...given,
    };
    return others.toSpliced(held.length > 0 ? sources.indexOf(held[0].source) : others.length, 0, fresh);
  }, existing);
}

/** Where in `outer` the namesake of `inner` lies. */
function placeIn(outer: string, inner: string): string | undefined {
  const depth = depthIn(outer, inner) as number;
  const match = walk(outer).find(({ folders, name }) => [...folders, name][depth] === path.basename(inner));
  const place =
    match && path.join(path.dirname(outer), ...[...match.folders, match.name].slice(0, depth + 1));
  return place === inner ? undefined : place;
}

export interface SourcePreview {
  path: string;
  label: string;
  machineLevel: number | null;
  /** Those that are named as CSV or JSON. */
  files: number;
  /** For each level, some of its folders' names, and how many there are. */
  levels: { names: string[]; count: number }[];
}

export function previewOf({ path: target, label, machineLevel }: PlannedSource): SourcePreview {
  const files = walk(target as string).filter(
    ({ name, folders }) => mayHoldResults(name) || folders.length === 0,
  );
  const levels: Set<string>[] = [];
  for (const { folders } of files) folders.forEach((name, level) => (levels[level] ??= new Set()).add(name));
  return {
    path: target as string,
    label,
    machineLevel,
    files: files.length,
    levels: levels.map((names) => ({ names: [...names].sort().slice(0, EXAMPLES), count: names.size })),
  };
}
