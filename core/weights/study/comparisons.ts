/** The ways to store weights that the 18 conditions are plotted against. */
import { readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { errorCode } from '../../system/errors.ts';
import { remove } from '../../system/files.ts';
import { floatTensors, totalCount, type Altered, type WeightSource } from '../model/source.ts';
import { packLossless, packWithin } from '../pack/fit.ts';
import { packingOf } from '../pack/pack.ts';
import { packedValues } from '../pack/write.ts';
import { BLOCK_FORMATS, blockBytes, blockValues } from './block-formats.ts';

const PACK_BITS = [4.5, 3.2, 2.5];
export const COMPARISONS = 2 + BLOCK_FORMATS.length + PACK_BITS.length;

export interface Comparison {
  id: string;
  bytes: number;
  values: Altered;
}

/** Packs are really written, so that their sizes count every byte. A budget that a model cannot meet is left out. */
export async function* comparisonsOf(
  source: WeightSource,
  fp16: Altered,
  scratch: string,
  sensitivityOf?: (tensor: StoredTensor) => number | undefined,
): AsyncGenerator<Comparison> {
  const tensors = floatTensors(source);
  yield { id: 'fp16', bytes: 2 * totalCount(tensors), values: fp16 };
  for (const id of BLOCK_FORMATS) yield { id, bytes: blockBytes(id, tensors), values: blockValues(id) };

  const packing = { ...packingOf(source, true, scratch, null, []), onProgress() {} };
  for (const bits of [undefined, ...PACK_BITS]) {
    try {
      const { file, bytes, treat } = await (bits
        ? packWithin(packing, bits, sensitivityOf)
        : packLossless(packing));
      remove(file);
      yield {
        id: bits ? `pack_${bits}_bits` : 'pack_lossless',
        bytes,
        values: treat ? packedValues(treat) : readValues,
      };
    } catch (error) {
      if (errorCode(error) !== 'too-few-bits') throw error;
    }
  }
}
