/** Saves a model as one condition leaves it. It is made again from the source, so it needs no study. */
import fs from 'node:fs';
import path from 'node:path';
import { countOf, encodeHeader, readBytes, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { WEIGHTS_FILE } from '../../formats/tensors/shards.ts';
import { DESCRIPTION_FILES, requireOneModel } from '../../models/checkpoint.ts';
import { refusal } from '../../system/errors.ts';
import { bytesOf, listFolder, writeFlushed } from '../../system/files.ts';
import { chunkRanges, type WeightSource } from '../model/source.ts';
import { BLOCK_FORMATS, blockValues } from './comparisons.ts';
import { openConditions } from './conditions.ts';
import { buildRegistry } from './registry.ts';
import { studiedTensors } from './study.ts';

export const copiedFiles = ({ folder }: WeightSource): string[] =>
  listFolder(folder).filter((name) => DESCRIPTION_FILES.includes(name));

interface Stored {
  dtype: 'F16' | 'F32';
  read: (tensor: StoredTensor, first: number, count: number) => ArrayBufferView;
}

async function storedAs(id: string, tensors: StoredTensor[], scratch: string): Promise<Stored> {
  const format = BLOCK_FORMATS.find((each) => each === id);
  if (format) return { dtype: 'F32', read: (...range) => new Float32Array(blockValues(format)(...range)) };
  const registry = buildRegistry();
  const condition = id === 'fp16' ? registry[0] : registry.find(({ condition_id }) => condition_id === id);
  if (!condition) {
    const ids = [...registry.map(({ condition_id }) => condition_id), 'fp16', ...BLOCK_FORMATS];
    const hint = `The conditions are: ${ids.join(', ')}.`;
    throw refusal('no-such-condition', `There is no condition "${id}".`, hint);
  }
  const { compute, halvesOf } = await openConditions(tensors, scratch);
  return { dtype: 'F16', read: halvesOf(await compute(condition)) };
}

/** Into `folder`, as model.safetensors with the configuration and the tokenizer. Tensors that are not floats stay as they are. */
export async function saveCondition(source: WeightSource, id: string, folder: string, scratch: string) {
  requireOneModel(source.path, source);
  const changed = new Set(studiedTensors(source));
  const { dtype, read } = await storedAs(id, [...changed], scratch);
  function* parts() {
    const tensors = source.tensors.map((tensor) => (changed.has(tensor) ? { ...tensor, dtype } : tensor));
    yield encodeHeader(tensors, { format: 'pt', anneal_condition: id });
    for (const tensor of source.tensors) {
      if (changed.has(tensor))
        for (const range of chunkRanges(countOf(tensor))) yield bytesOf(read(tensor, ...range));
      else for (const range of chunkRanges(tensor.bytes)) yield readBytes(tensor, ...range);
    }
  }
  writeFlushed(path.join(folder, WEIGHTS_FILE), parts());
  for (const name of copiedFiles(source))
    writeFlushed(path.join(folder, name), [fs.readFileSync(path.join(source.folder, name))]);
}
