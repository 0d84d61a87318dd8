/** GGUF's Q8_0 and Q4_0, for comparison: blocks of 32 weights that share an fp16 scale. Other tensors stay fp16. */
import { halfTable, toHalf, widenFloat16, type Floats } from '../../formats/tensors/floats.ts';
import { countOf, readHalves, readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import type { Altered } from '../model/source.ts';

const BLOCK = 32;
const { fround } = Math;

/** Each replaces the block that starts at `at` with what it decodes to. */
const FORMATS = {
  q8_0: {
    bits: 8.5,
    round(values: Floats, at: number, extreme: number): void {
      const scale = fround(Math.abs(extreme) / 127);
      const [inverse, stored] = [scale ? fround(1 / scale) : 0, halfTable()[toHalf(scale)]];
      for (let i = at; i < at + BLOCK; i++)
        values[i] = stored * Math.sign(values[i]) * Math.round(Math.abs(fround(values[i] * inverse)));
    },
  },
  q4_0: {
    bits: 4.5,
    round(values: Floats, at: number, extreme: number): void {
      const scale = fround(extreme / -8);
      const [inverse, stored] = [scale ? fround(1 / scale) : 0, halfTable()[toHalf(scale)]];
      for (let i = at; i < at + BLOCK; i++)
        values[i] = stored * (Math.min(15, Math.trunc(fround(fround(values[i] * inverse) + 8.5))) - 8);
    },
  },
};
export type BlockFormat = keyof typeof FORMATS;
export const BLOCK_FORMATS = Object.keys(FORMATS) as BlockFormat[];

const isBlocked = (tensor: StoredTensor) => tensor.shape.length > 1 && countOf(tensor) % BLOCK === 0;

/** Of the tensors' data alone. */
export const blockBytes = (format: BlockFormat, tensors: StoredTensor[]): number =>
  tensors.reduce(
    (sum, tensor) => sum + (countOf(tensor) * (isBlocked(tensor) ? FORMATS[format].bits : 16)) / 8,
    0,
  );

export function blockValues(format: BlockFormat): Altered {
  return (tensor, first, count) => {
    if (!isBlocked(tensor)) return widenFloat16(readHalves(tensor, first, count));
    const before = first % BLOCK;
    const values = readValues(tensor, first - before, BLOCK * Math.ceil((before + count) / BLOCK));
    for (let at = 0; at < values.length; at += BLOCK) {
      let extreme = 0;
      for (let i = at; i < at + BLOCK; i++) if (Math.abs(values[i]) > Math.abs(extreme)) extreme = values[i];
      FORMATS[format].round(values, at, extreme);
    }
    return values.subarray(before, before + count);
  };
}
