/** Finds the tensors that a path holds: a file of weights, a sharded index, a folder, or a run. Only headers are read. */
import { sum } from 'd3-array';
import path from 'node:path';
import type { TensorFormat } from '../../formats/tensors/any-format.ts';
import { dtypeOf } from '../../formats/tensors/dtypes.ts';
import type { Floats } from '../../formats/tensors/floats.ts';
import {
  openFiles,
  openFolderFiles,
  openIndex,
  type OpenedFiles,
} from '../../formats/tensors/other-files.ts';
import { countOf, readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import {
  describeMissing,
  expectedShards,
  weightFileNotes,
  type WeightFiles,
} from '../../formats/tensors/shards.ts';
import { bareName, followRun } from '../../models/checkpoint.ts';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { formatList } from '../../system/units.ts';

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
  format: TensorFormat;
  /** Those of its tensors that belong to an optimizer or the like, which a trainer has saved in the model's file. */
  trainingState: Set<StoredTensor>;
  notes: string[];
}

/** The keys under which trainers save what is not the model, and those under which they save the model. */
const TRAINING_KEY = /^(optim\w*|(lr_)?schedul\w+|\w*scaler|callbacks|loops)\./;
const MODEL_KEYS = /^((model|(model_)?state_dict|module|_orig_mod)\.)+/;

type Place = Pick<WeightSource, 'path' | 'kind' | 'folder'>;

function sourceOf(
  place: Place,
  { contentNotes, ...found }: OpenedFiles,
  fileNotes = weightFileNotes(found),
): WeightSource {
  const state = found.format === 'PyTorch' ? found.tensors.filter(({ name }) => TRAINING_KEY.test(name)) : [];
  const trainingState = new Set(state.length < found.tensors.length ? state : []);
  const keys = formatList([...new Set(state.map(({ name }) => name.split('.')[0]))]);
  const stateNotes =
    trainingState.size > 0
      ? [`What is under ${keys} is the state of training, and does not count as weights.`]
      : [];
  return {
    ...place,
    origin: place.path,
    ...found,
    trainingState,
    notes: [...fileNotes, ...contentNotes, ...stateNotes],
  };
}

function openFolder(folder: string): WeightSource {
  const found = openFolderFiles(folder);
  if (found.index ?? found.files.length > 0) return sourceOf({ path: folder, kind: 'folder', folder }, found);
  if (found.unread.length > 0)
    throw refusal('no-weights', `The name of ${found.unread[0]} in ${folder} is not UTF-8.`, 'Rename it.');
  throw refusal(
    'no-weights',
    `${folder} holds no safetensors file, and no weights as GGUF, PyTorch or NumPy save them.`,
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
  const place = { path: target, folder: path.dirname(target) };
  if (/\.index(\.\w+)?\.json$/.test(target)) return sourceOf({ ...place, kind: 'shards' }, openIndex(target));
  const name = path.basename(target);
  const others = expectedShards([name]).filter((each) => each !== name);
  const absent = others.filter((each) => !statIfPresent(path.join(place.folder, each)));
  const remedy = absent.length > 0 ? describeMissing(absent) : 'open its folder to read them all';
  const notes = others.length > 0 ? [`${name} is only one shard of a model: ${remedy}.`] : [];
  return sourceOf({ ...place, kind: 'file' }, { ...openFiles([target]), missing: [] }, notes);
}

/** The tensors that count as weights: floats, not empty, and not the state of training. */
export const floatTensors = (source: Pick<WeightSource, 'tensors'> & Partial<WeightSource>): StoredTensor[] =>
  source.tensors.filter(
    (tensor) => dtypeOf(tensor).isFloat && tensor.bytes > 0 && !source.trainingState?.has(tensor),
  );

export const totalCount = (tensors: StoredTensor[]): number => sum(tensors, countOf);

/** Looks a tensor up by its name, with or without a prefix such as `transformer.` or `state_dict.`. */
export function tensorFinder({ tensors }: WeightSource): (name: string) => StoredTensor | undefined {
  const unwrapped = (name: string) => bareName(name.replace(MODEL_KEYS, ''));
  const [exact, bare] = [(name: string) => name, unwrapped].map(
    (key) => new Map(tensors.map((each) => [key(each.name), each])),
  );
  return (name) => exact.get(name) ?? bare.get(unwrapped(name));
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
