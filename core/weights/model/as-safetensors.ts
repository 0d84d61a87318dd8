/**
 * A lossy pack changes values where they lie in their file. PyTorch's and NumPy's files do not allow that, with their
 * checksums, compression and shared storage, so such a pack holds their weights as safetensors.
 */
import fs from 'node:fs';
import path from 'node:path';
import { OTHER_ENDINGS } from '../../formats/tensors/any-format.ts';
import { encodeHeader, readBytes } from '../../formats/tensors/safetensors.ts';
import { WEIGHTS_FILE } from '../../formats/tensors/shards.ts';
import { listFolder, statIfPresent, writeFlushed } from '../../system/files.ts';
import { chunkRanges, openWeights, type WeightSource } from './source.ts';

/** A configuration, a tokenizer and a model card, but no index of the files that are replaced. */
const DESCRIBES_MODEL = /(?<!\.index)\.(json|txt|md|model|jinja)$/;

/** The source itself where it is safetensors or GGUF, or else a copy in `scratch` whose tensors have the same names. */
export function forLossyPack(source: WeightSource, scratch: string, notes: string[] = []): WeightSource {
  if (source.format === 'safetensors' || source.format === 'GGUF') return source;
  const folder = fs.mkdtempSync(path.join(scratch, 'copy-'));
  const name =
    source.kind === 'file'
      ? `${path.basename(source.path).replace(OTHER_ENDINGS, '')}.safetensors`
      : WEIGHTS_FILE;
  const tensors = source.tensors.filter((tensor) => !source.trainingState.has(tensor));
  function* parts() {
    yield encodeHeader(tensors, { format: 'pt' });
    for (const tensor of tensors)
      for (const range of chunkRanges(tensor.bytes)) yield readBytes(tensor, ...range);
  }
  writeFlushed(path.join(folder, name), parts());
  for (const each of source.kind === 'folder' ? listFolder(source.folder) : [])
    if (DESCRIBES_MODEL.test(each) && statIfPresent(path.join(source.folder, each))?.isFile())
      fs.copyFileSync(path.join(source.folder, each), path.join(folder, each));
  notes.push(
    `A lossy pack of ${source.format}'s files holds the model's tensors as ${name}, and not the rest of those files.`,
  );
  return openWeights(source.kind === 'file' ? path.join(folder, name) : folder);
}
