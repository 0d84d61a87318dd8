/** How a model's parameters become the tensors and keys that llama.cpp expects of its architecture. */
import type { GgufKeys } from '../formats/tensors/gguf.ts';
import { readValues, type StoredTensor } from '../formats/tensors/safetensors.ts';
import { refusal } from '../system/errors.ts';

const VALUES_AT_A_TIME = 1 << 20;

export interface ExportedTensor {
  name: string;
  /** Matrices are [out, in]. */
  shape: number[];
  /** Its values, some whole rows at a time. */
  rows: () => Iterable<Float32Array>;
}

export interface ExportedModel {
  /** llama.cpp's name for it. */
  architecture: string;
  /** Without the architecture's name before them. */
  keys: GgufKeys;
  tensors: ExportedTensor[];
}

export const EMBEDDING = 'token_embd.weight';
export const POSITIONS = 'position_embd.weight';
export const OWN_HEAD = 'output.weight';

export function readSingles(stored: StoredTensor, first: number, count: number): Float32Array {
  const values = readValues(stored, first, count);
  return values instanceof Float32Array ? values : new Float32Array(values);
}

/** A tensor as it is stored, in parts of `rowsAtATime` rows. */
export function copied(name: string, stored: StoredTensor, rowsAtATime?: number): ExportedTensor {
  const [height, width = 1] = stored.shape;
  const most = rowsAtATime ?? Math.ceil(VALUES_AT_A_TIME / width);
  function* rows() {
    for (let row = 0; row < height; row += most)
      yield readSingles(stored, row * width, Math.min(most, height - row) * width);
  }
  return { name, shape: stored.shape, rows };
}

export const inMemory = (name: string, shape: number[], values: () => Float32Array): ExportedTensor => ({
  name,
  shape,
  rows: () => [values()],
});

/** `what` completes "The model …". */
export const notInLlamaCpp = (what: string): Error =>
  refusal(
    'unsupported-export',
    `The model ${what}, which llama.cpp does not compute.`,
    'Run its folder in Anneal or in transformers.',
  );
