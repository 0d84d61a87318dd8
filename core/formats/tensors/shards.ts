/** Which safetensors files of a folder make up its model: one file, the shards that an index lists, or files side by side. */
import fs from 'node:fs';
import path from 'node:path';
import { groups, range, sum } from 'd3-array';
import { z } from 'zod';
import { refusal } from '../../system/errors.ts';
import { formatList } from '../../system/units.ts';
import { readJson } from '../json-file.ts';
import { listTensors, type StoredTensor } from './safetensors.ts';

export const WEIGHTS_FILE = 'model.safetensors';
export const INDEX_FILE = `${WEIGHTS_FILE}.index.json`;

/** `model-00001-of-00002.safetensors`, with any padding and separators. */
const SHARD = /^(.*?)(\d+)([-_. ]?of[-_. ]?)(\d+)(.*)$/i;
/** What marks another copy of the same weights, as in `unet.fp16.safetensors`. */
const PRECISION = /[-_.](b?fp?|b?float)(8|16|32|64)(?![a-z\d])/gi;
const MAX_SHARDS = 100_000;

export interface WeightFiles {
  files: string[];
  index: string | null;
  /** File by file, in the order of their data. A name that another file has too is given as `FILE:NAME`. */
  tensors: StoredTensor[];
  /** The names of safetensors files beside these that are not read, since they hold the model again or another one. */
  unread: string[];
  /** The names of shards that are not there, although the numbers of the others call for them. */
  missing: string[];
  /** The first name that two of the files share, and those files. */
  repeated: { name: string; files: string[] } | null;
}

export const isSafetensors = (name: string): boolean => name.toLowerCase().endsWith('.safetensors');

export const describeMissing = (names: string[]): string =>
  `${formatList(names, 4)} ${names.length > 1 ? 'are' : 'is'} missing`;

export function brokenShardsError(model: string, reason: string): Error {
  return refusal(
    'bad-shards',
    `The shards of ${model} are not whole: ${reason}.`,
    'Copy or download the model again.',
  );
}

/** The names of all shards of the set that `names` belong to, which count from 0 or from 1. */
export function expectedShards(names: string[]): string[] {
  const matches = names.map((name) => SHARD.exec(name)).filter((match) => match !== null);
  if (matches.length === 0) return names;
  const [, before, digits, of, total, after] = matches[0];
  const numbers = new Map(matches.map((match) => [Number(match[2]), match[0]]));
  if (Number(total) > MAX_SHARDS || Number(digits) > Number(total)) return names;
  // Counting from 0, the last is one less than the total, or for some writers the total itself.
  const [first, end] = numbers.has(0) ? [0, Number(total)] : [1, Number(total) + 1];
  const width = Math.min(...matches.map((match) => match[2].length));
  const nameOf = (number: number) => before + String(number).padStart(width, '0') + of + total + after;
  return range(first, end).map((number) => numbers.get(number) ?? nameOf(number));
}

export const shardSets = (names: string[]) =>
  groups(names, (name) => name.replace(SHARD, '$1/$4/$5')).map(([, set]) => set);
const absentFrom = (set: string[]) => expectedShards(set).filter((name) => !set.includes(name));

/** Shards that are numbered without a total, such as `model-00003.safetensors`, can show only a gap before the last. */
function numberingGaps(names: string[]): string[] {
  const matches = names
    .flatMap((name) => (SHARD.test(name) ? [] : [/^(.*?)(\d+)(\.\w+)$/.exec(name)]))
    .filter((match) => match !== null);
  return groups(matches, (match) => match[1]).flatMap(([before, set]) => {
    const numbers = set.map((match) => Number(match[2]));
    const [[, , digits, ending], last] = [set[0], Math.max(...numbers)];
    // Other numbers are steps, sizes or versions.
    if (last > 2 * set.length + 1 || (set.length === 1 && !digits.startsWith('00'))) return [];
    return range(1, last).flatMap((at) =>
      numbers.includes(at) ? [] : before + String(at).padStart(digits.length, '0') + ending,
    );
  });
}

/** Where files share a name, it stays with the file that `owners` gives, or else with the first. */
export function joinFiles(
  files: string[],
  index: string | null,
  owners: Record<string, string> = {},
  list = listTensors,
): WeightFiles {
  const tensors = files.flatMap((file) => list(file));
  let repeated: WeightFiles['repeated'] = null;
  for (const [name, holders] of groups(tensors, (tensor) => tensor.name)) {
    if (holders.length === 1) continue;
    const owner = holders.find(({ file }) => path.basename(file) === owners[name]);
    if (!owner) repeated ??= { name, files: holders.map(({ file }) => path.basename(file)) };
    for (const each of holders)
      if (each !== (owner ?? holders[0])) each.name = `${path.basename(each.file)}:${name}`;
  }
  const names = files.map((file) => path.basename(file));
  const missing = [
    ...shardSets(names).flatMap(absentFrom),
    ...(index || repeated ? [] : numberingGaps(names)),
  ];
  return { files, index, tensors, unread: [], missing, repeated };
}

const indexSchema = z.object({ weight_map: z.record(z.string(), z.string()) });
const readWeightMap = (index: string) => readJson(index, indexSchema)?.weight_map ?? {};

/** Sorted. Each is the name of a file beside the index. */
export function shardNames(index: string, weightMap = readWeightMap(index)): string[] {
  const names = [...new Set(Object.values(weightMap))].sort();
  const stray = names.find((name) => name !== path.basename(name) || /^\.*$|\\/.test(name));
  if (stray !== undefined) throw brokenShardsError(index, `"${stray}" is not the name of a file beside it`);
  return names;
}

/** Refuses an index whose shards or tensors are not all there. */
export function readIndex(index: string, list = listTensors): WeightFiles {
  const weightMap = readWeightMap(index);
  const files = shardNames(index, weightMap).map((name) => path.join(path.dirname(index), name));
  const absent = files.filter((file) => !fs.existsSync(file)).map((file) => path.basename(file));
  if (absent.length > 0) throw brokenShardsError(index, describeMissing(absent));
  const found = joinFiles(files, index, weightMap, list);
  const names = new Set(found.tensors.map(({ name }) => name));
  const lacking = Object.keys(weightMap).filter((name) => !names.has(name));
  if (lacking.length > 0) throw brokenShardsError(index, `none holds ${formatList(lacking, 4)}`);
  return found;
}

/** Of the copies of one model, as in two precisions or both whole and in shards, only the best is kept. */
function withoutCopies(folder: string, names: string[]): string[] {
  const sets = shardSets(names).map((set) => {
    const tensors = set.flatMap((name) => listTensors(path.join(folder, name)));
    const model = set[0]
      .replace(SHARD, '$1$5')
      .replace(/[-_.]+(?=[-_.])/g, '')
      .replace(PRECISION, '');
    const rank = { absent: absentFrom(set).length, bytes: sum(tensors, ({ bytes }) => bytes) };
    return { set, model, names: new Set(tensors.map(({ name }) => name)), ...rank };
  });
  sets.sort((a, b) => a.absent - b.absent || b.bytes - a.bytes || a.set[0].length - b.set[0].length);
  const isCopy = (each: (typeof sets)[number], at: number) =>
    sets
      .slice(0, at)
      .some(
        (better) => better.model === each.model && [...each.names].every((name) => better.names.has(name)),
      );
  return sets.flatMap((each, at) => (isCopy(each, at) ? [] : each.set)).sort();
}

/** As in transformers, `model.safetensors` comes first, and then an index. `files` is empty for a folder with no weights. */
export function findWeightFiles(folder: string): WeightFiles {
  const names = fs
    .readdirSync(folder)
    .filter((name) => !name.startsWith('.'))
    .sort();
  const at = (name: string) => path.join(folder, name);
  const all = names.filter(isSafetensors);
  // A name that is not UTF-8 is listed with U+FFFD in it, and no file has that name.
  const openable = all.filter((name) => !name.includes('\ufffd') || fs.existsSync(at(name)));
  const indexes = names.filter((name) => name.endsWith('.safetensors.index.json'));
  const index = indexes.includes(INDEX_FILE) ? INDEX_FILE : indexes.at(0);
  let found: WeightFiles;
  if (all.includes(WEIGHTS_FILE)) found = joinFiles([at(WEIGHTS_FILE)], null);
  else found = index ? readIndex(at(index)) : joinFiles(withoutCopies(folder, openable).map(at), null);
  return {
    ...found,
    unread: all.filter((name) => name !== 'optimizer.safetensors' && !found.files.includes(at(name))),
  };
}

/** What a reader of these weights should know of the files. */
export function weightFileNotes({ files, unread, missing, repeated }: WeightFiles): string[] {
  const read = formatList(
    files.map((file) => path.basename(file)),
    3,
  );
  return [
    missing.length > 0 &&
      `The model is incomplete: the shard${missing.length > 1 ? 's' : ''} ${describeMissing(missing)}.`,
    unread.length > 0 && `The weights are those of ${read}, and not of ${formatList(unread, 3)}.`,
    repeated &&
      `${formatList(repeated.files, 3)} each hold ${repeated.name}. A repeated tensor is named FILE:NAME.`,
  ].filter((note) => typeof note === 'string');
}
