/** The files of a source in the order in which they are read, and how threads share them. */
import path from 'node:path';
import type { Place } from '../labels/path-facts.ts';
import type { ReadOptions } from './read-file.ts';
import { walk, type Found } from './walk.ts';

export interface Source extends ReadOptions {
  path: string;
  /** What its files' labels start with. */
  label: string;
  /** The folder that names the machine: 0 is the source itself, and 1 those in it. */
  machineLevel: number | null;
}

/** In the order in which they are read. A log is read only if a tool's reader knows it. */
const KINDS = [/\.(json|jsonl|ndjson)$/i, /\.(csv|tsv|tab)$/i, /\.(txt|log|out)$/i];
export const [JSON_FILE, TABLE, LOG, OTHER] = [0, 1, 2, 3];
const kindOf = (name: string): number => (KINDS.findIndex((kind) => kind.test(name)) + 4) % 4;
export const mayHoldResults = (name: string): boolean => kindOf(name) <= TABLE;

/** `twin` is the table of the same name beside a JSON file, which is read with it. */
export type Item = Found & Place & { kind: number; twin?: Item };

export function itemsOf({ path: root, label, machineLevel }: Source): Item[] {
  const items = walk(root).map(({ file, folders, name, problem, sameAs }): Item => {
    const isAlone = folders.length === 0;
    const kind = kindOf(name);
    return {
      file,
      folders,
      name,
      problem,
      sameAs,
      machineLevel,
      label: isAlone ? label : [label, ...folders.slice(1), name].join('/'),
      stem: name.slice(0, name.length - path.extname(name).length),
      kind: isAlone ? Math.min(kind, TABLE) : kind,
    };
  });
  items.sort((a, b) => a.kind - b.kind || (a.label < b.label ? -1 : 1));
  const baseOf = ({ label: own, name, stem }: Item) => own.slice(0, own.length - name.length) + stem;
  const tables = new Map(items.filter(({ kind }) => kind === TABLE).map((item) => [baseOf(item), item]));
  const twins = new Set<Item | undefined>();
  for (const item of tables.size > 0 ? items.filter(({ kind }) => kind === JSON_FILE) : []) {
    twins.add((item.twin = tables.get(baseOf(item))));
    tables.delete(baseOf(item));
  }
  return items.filter((item) => !twins.has(item));
}

/** With fewer files than this, a thread takes longer to start than it saves. */
const LEAST_SHARE = 1000;
/** The first thread reads about this many while the others start. */
const HEAD_START = 400;

export const isSweepRun = (stem: string): boolean => /^run=\d+$/.test(stem);

/** At most that many stretches. A sweep's runs and its summaries stay in one, which notices their repeats. */
export function sharesOf(items: Item[], threads: number): Item[][] {
  const count = Math.max(1, Math.min(threads, Math.floor(items.length / LEAST_SHARE)));
  const first = items.findIndex(({ stem }) => isSweepRun(stem));
  const last = first < 0 ? -1 : items.findLastIndex(({ stem }) => stem === 'summary');
  const cuts = Array.from(
    { length: count },
    (_, share) => share && HEAD_START + Math.floor((share * (items.length - HEAD_START)) / count),
  ).filter((cut) => cut <= first || cut > last);
  return cuts.map((cut, share) => items.slice(cut, cuts.at(share + 1)));
}
