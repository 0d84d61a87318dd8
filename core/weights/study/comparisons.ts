/** The ways to store weights that the study's 18 conditions are compared with: fp16, GGUF's Q8_0 and Q4_0, and packs. */
import { sum } from 'd3-array';
import { BLOCK_TYPES, decodeBlocks, encodeBlocks } from '../../formats/tensors/block-types.ts';
import { dtypeOf } from '../../formats/tensors/dtypes.ts';
import { widenFloat16 } from '../../formats/tensors/floats.ts';
import { countOf, readHalves, readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { errorCode } from '../../system/errors.ts';
import { remove } from '../../system/files.ts';
import { forLossyPack } from '../model/as-safetensors.ts';
import type { Sensitivity } from '../model/sensitivity.ts';
import { tensorFinder, totalCount, type ValueReader, type WeightSource } from '../model/source.ts';
import { contentsOf } from '../pack/contents.ts';
import { packer } from '../pack/pack.ts';

const BLOCK = 32;

/** Blocks of 32 weights share an fp16 scale, and other tensors stay fp16. */
const FORMATS = { q8_0: 'Q8_0', q4_0: 'Q4_0' } as const;
export type BlockFormat = keyof typeof FORMATS;
export const BLOCK_FORMATS = Object.keys(FORMATS) as BlockFormat[];

const isBlocked = (tensor: StoredTensor) => tensor.shape.length > 1 && countOf(tensor) % BLOCK === 0;

/** Of the tensors' data alone. */
const blockBytes = (format: BlockFormat, tensors: StoredTensor[]): number =>
  sum(
    tensors,
    (tensor) => (countOf(tensor) * (isBlocked(tensor) ? dtypeOf({ dtype: FORMATS[format] }).bits : 16)) / 8,
  );

export function blockValues(format: BlockFormat): ValueReader {
  return (tensor, first, count) => {
    if (!isBlocked(tensor)) return widenFloat16(readHalves(tensor, first, count));
    const before = first % BLOCK;
    const values = readValues(tensor, first - before, BLOCK * Math.ceil((before + count) / BLOCK));
    const dtype = FORMATS[format];
    return decodeBlocks(BLOCK_TYPES[dtype], encodeBlocks(dtype, values)).subarray(before, before + count);
  };
}

const PACK_BITS = [4.5, 3.2, 2.5];
const packId = (bits?: number) => (bits ? `pack_${bits}_bits` : 'pack_lossless');
export const COMPARISON_IDS = ['fp16', ...BLOCK_FORMATS, packId(), ...PACK_BITS.map(packId)];

/** Packs are really written, so that their sizes count every byte. A budget that a model cannot meet is left out. */
export async function* comparisonsOf(
  source: WeightSource,
  tensors: StoredTensor[],
  fp16: ValueReader,
  scratch: string,
  sensitivity?: Sensitivity,
): AsyncGenerator<{ id: string; bytes: number; values: ValueReader }> {
  yield { id: 'fp16', bytes: 2 * totalCount(tensors), values: fp16 };
  for (const id of BLOCK_FORMATS) yield { id, bytes: blockBytes(id, tensors), values: blockValues(id) };

  const packed = forLossyPack(source, scratch);
  const find = tensorFinder(packed);
  const { write } = packer(contentsOf(packed, true), { scratch, tell() {} });
  for (const bits of [undefined, ...PACK_BITS]) {
    try {
      const { file, bytes, values } = await write(bits, sensitivity);
      remove(file);
      yield {
        id: packId(bits),
        bytes,
        values: (tensor, ...range) => values(find(tensor.name) ?? tensor, ...range),
      };
    } catch (error) {
      if (errorCode(error) !== 'too-few-bits') throw error;
    }
  }
}
