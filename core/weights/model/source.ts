/** Finds the tensors that a path holds: a safetensors file, a sharded index, a folder, or a run. Only headers are read. */
import { sum } from 'd3-array';
import path from 'node:path';
import { dtypeOf } from '../../formats/tensors/dtypes.ts';
import type { Floats } from '../../formats/tensors/floats.ts';
import { countOf, listTensors, readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import {
  describeMissing,
  expectedShards,
  findWeightFiles,
  readIndex,
  weightFileNotes,
  type WeightFiles,
} from '../../formats/tensors/shards.ts';
import { bareName, followRun } from '../../models/checkpoint.ts';
import { refusal } from '../../system/errors.ts';
import { listFolder, statIfPresent } from '../../system/files.ts';

/** How many values are held at a time. */
export const CHUNK_VALUES = 1 << 20;

export interface WeightSource extends WeightFiles {
  /** A file or a folder. For a run it is its checkpoint. */
  path: string;
  /** What the user knows it as: `path`, or the pack from which that was unpacked. */
  origin: string;
  kind: 'file' | 'shards' | 'folder';
  /** Where a configuration and a tokenizer would lie. */
  folder: string;
  notes: string[];
}

function openFolder(folder: string): WeightSource {
  const found = findWeightFiles(folder);
  if (found.index ?? found.files.length > 0)
    return { path: folder, origin: folder, kind: 'folder', folder, ...found, notes: weightFileNotes(found) };
  if (found.unread.length > 0)
    throw refusal('no-weights', `The name of ${found.unread[0]} in ${folder} is not UTF-8.`, 'Rename it.');
  // This names a pickle for what it is.
  for (const name of listFolder(folder))
    if (/\.(bin|pt|pth|ckpt)$/.test(name)) listTensors(path.join(folder, name));
  throw refusal(
    'no-weights',
    `${folder} holds no safetensors file.`,
    'Give a checkpoint folder, a run, or a file.',
  );
}

export function openWeights(given: string): WeightSource {
  const target = followRun(given);
  const stats = statIfPresent(target);
  if (!stats) throw refusal('no-such-path', `${target} does not exist.`, 'Check the path.');
  if (stats.isDirectory()) return openFolder(target);
  if (!stats.isFile())
    throw refusal('no-weights', `${target} is not a regular file.`, 'Save the weights to a file first.');
  const place = { path: target, origin: target, folder: path.dirname(target) };
  if (/\.index(\.\w+)?\.json$/.test(target)) {
    const found = readIndex(target);
    return { ...place, kind: 'shards', ...found, notes: weightFileNotes(found) };
  }
  const name = path.basename(target);
  const others = expectedShards([name]).filter((each) => each !== name);
  const absent = others.filter((each) => !statIfPresent(path.join(place.folder, each)));
  const remedy = absent.length > 0 ? describeMissing(absent) : 'open its folder to read them all';
  const notes = others.length > 0 ? [`${name} is only one shard of a model: ${remedy}.`] : [];
  const found = { files: [target], index: null, unread: [], missing: [], repeated: null };
  return { ...place, kind: 'file', ...found, tensors: listTensors(target), notes };
}

/** The tensors that count as weights: floats, and not empty. */
export const floatTensors = ({ tensors }: Pick<WeightSource, 'tensors'>): StoredTensor[] =>
  tensors.filter((tensor) => dtypeOf(tensor).isFloat && tensor.bytes > 0);

export const totalCount = (tensors: StoredTensor[]): number => sum(tensors, countOf);

/** Looks a tensor up by its name, with or without a prefix such as `transformer.`. */
export function tensorFinder({ tensors }: WeightSource): (name: string) => StoredTensor | undefined {
  const [exact, bare] = [(name: string) => name, bareName].map(
    (key) => new Map(tensors.map((each) => [key(each.name), each])),
  );
  return (name) => exact.get(name) ?? bare.get(bareName(name));
}

export function findTensor(source: WeightSource, name: string): StoredTensor {
  const tensor = tensorFinder(source)(name);
  if (tensor) return tensor;
  throw refusal(
    'no-such-tensor',
    `${source.origin} has no tensor "${name}".`,
    '{terminal:`anneal weights inspect` lists its tensors.}{window:Open the model again.}',
  );
}

/** Cuts `count` values into ranges of at most `size`. */
export function* chunkRanges(count: number, size = CHUNK_VALUES): Generator<[first: number, count: number]> {
  for (let first = 0; first < count; first += size) yield [first, Math.min(size, count - first)];
}

export function* chunksOf(tensor: StoredTensor): Generator<Floats> {
  for (const [first, count] of chunkRanges(countOf(tensor))) yield readValues(tensor, first, count);
}

/** A model's weights after some change, a chunk of a tensor at a time. */
export type ValueReader = (tensor: StoredTensor, first: number, count: number) => Floats;
