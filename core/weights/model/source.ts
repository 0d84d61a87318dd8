/** From a path to the tensors that it holds: a safetensors file, a sharded index, a folder, or a run. Only headers are read. */
import fs from 'node:fs';
import path from 'node:path';
import { dtypeOf } from '../../formats/tensors/dtypes.ts';
import type { Floats } from '../../formats/tensors/floats.ts';
import { countOf, listTensors, readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { INDEX_SUFFIX, listShards } from '../../formats/tensors/shards.ts';
import { bareName, followPointer, WEIGHTS_FILE } from '../../models/checkpoint.ts';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { abridge } from '../../system/units.ts';

/** How many values are held at a time. */
export const CHUNK = 1 << 20;

export interface WeightSource {
  /** A file or a folder. For a run it is its checkpoint. */
  path: string;
  kind: 'file' | 'shards' | 'folder';
  /** Where a configuration and a tokenizer would lie. */
  folder: string;
  /** The safetensors files, and their index if there is one. */
  files: string[];
  index: string | null;
  /** In the order of their data. */
  tensors: StoredTensor[];
  notes: string[];
}

const isSafetensors = (name: string) => name.toLowerCase().endsWith('.safetensors');
export const isOtherWeights = (name: string): boolean =>
  /\.(bin|pt|pth|ckpt|h5|msgpack|onnx|ot|tflite|gguf)$/i.test(name);

function inFolder(folder: string): Pick<WeightSource, 'files' | 'index' | 'tensors' | 'notes'> {
  const names = fs
    .readdirSync(folder)
    .filter((name) => !name.startsWith('.'))
    .sort();
  const at = (name: string) => path.join(folder, name);
  const indexName = names.includes(WEIGHTS_FILE)
    ? undefined
    : names.find((name) => name.endsWith(INDEX_SUFFIX));
  if (indexName) return { ...listShards(at(indexName)), index: at(indexName), notes: [] };
  const all = names.filter(isSafetensors);
  const files = (all.includes(WEIGHTS_FILE) ? [WEIGHTS_FILE] : all).map(at);
  if (files.length === 0) {
    // This names a pickle for what it is.
    for (const name of names.filter((each) => /\.(bin|pt|pth|ckpt)$/.test(each))) listTensors(at(name));
    throw refusal(
      'no-weights',
      `${folder} holds no safetensors file.`,
      'Give a checkpoint folder, a run, or a file.',
    );
  }
  const others = all.filter((name) => !files.includes(at(name)) && name !== 'optimizer.safetensors');
  const notes =
    others.length > 0 ? [`The weights are those of ${WEIGHTS_FILE}, and not of ${abridge(others, 3)}.`] : [];
  return { files, index: null, tensors: files.flatMap(listTensors), notes };
}

function open(given: string): WeightSource {
  const pointers = [path.join(given, 'checkpoints', 'latest'), path.join(given, 'latest')];
  if (['best', 'latest'].includes(path.basename(given))) pointers.push(given);
  const target = pointers.map(followPointer).find(Boolean) ?? given;
  const stats = statIfPresent(target);
  if (!stats) throw refusal('no-such-path', `${target} does not exist.`, 'Check the path.');
  if (stats.isDirectory()) return { path: target, kind: 'folder', folder: target, ...inFolder(target) };
  if (!stats.isFile())
    throw refusal('no-weights', `${target} is not a regular file.`, 'Save the weights to a file first.');
  const place = { path: target, folder: path.dirname(target), notes: [] };
  if (target.endsWith('.index.json'))
    return { ...place, kind: 'shards', index: target, ...listShards(target) };
  return { ...place, kind: 'file', index: null, files: [target], tensors: listTensors(target) };
}

export function openWeights(given: string): WeightSource {
  const source = open(given);
  const seen = new Map<string, string>();
  for (const { name, file } of source.tensors) {
    if (seen.has(name))
      throw refusal(
        'bad-shards',
        `${seen.get(name)} and ${file} both hold ${name}.`,
        'Open one of the files by itself.',
      );
    seen.set(name, file);
  }
  return source;
}

/** The tensors that count as weights: floats, and not empty. */
export const floatTensors = ({ tensors }: Pick<WeightSource, 'tensors'>): StoredTensor[] =>
  tensors.filter((tensor) => dtypeOf(tensor).isFloat && tensor.bytes > 0);

export const totalCount = (tensors: StoredTensor[]): number =>
  tensors.reduce((sum, tensor) => sum + countOf(tensor), 0);

/** GPT-2's names come with and without a prefix. */
export function counterparts({ tensors }: WeightSource): (name: string) => StoredTensor | undefined {
  const [exact, bare] = [(name: string) => name, bareName].map(
    (key) => new Map(tensors.map((each) => [key(each.name), each])),
  );
  return (name) => exact.get(name) ?? bare.get(bareName(name));
}

export function findTensor(source: WeightSource, name: string): StoredTensor {
  const tensor = counterparts(source)(name);
  if (tensor) return tensor;
  throw refusal(
    'no-such-tensor',
    `${source.path} has no tensor "${name}".`,
    '`anneal weights inspect` lists its tensors.',
  );
}

/** Cuts `count` values into stretches of at most `size`. */
export function* stretches(count: number, size = CHUNK): Generator<[first: number, count: number]> {
  for (let first = 0; first < count; first += size) yield [first, Math.min(size, count - first)];
}

export function* chunksOf(tensor: StoredTensor): Generator<Floats> {
  for (const [first, count] of stretches(countOf(tensor))) yield readValues(tensor, first, count);
}

/** A model's weights after some change, a stretch of a tensor at a time. */
export type Altered = (tensor: StoredTensor, first: number, count: number) => Floats;
