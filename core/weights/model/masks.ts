/** Older files hold each block's causal mask as a float tensor. In GPT-2's those are a tenth of the values, and no weights. */
import { readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { formatCompact, plural } from '../../system/units.ts';
import { totalCount } from './source.ts';

/** By its shape, [1, 1, n, n], and its first and last rows. */
function isCausalMask(tensor: StoredTensor): boolean {
  const side = tensor.shape[2];
  if (tensor.shape.join() !== [1, 1, side, side].join() || side < 2) return false;
  return [0, side - 1].every((row) =>
    readValues(tensor, row * side, side).every((value, column) => value === Number(column <= row)),
  );
}

export const withoutMasks = (tensors: StoredTensor[]): StoredTensor[] =>
  tensors.filter((tensor) => !isCausalMask(tensor));

export function maskNotes(tensors: StoredTensor[]): string[] {
  const masks = tensors.filter(isCausalMask);
  if (masks.length === 0) return [];
  const values = formatCompact(totalCount(masks));
  return [`The ${values} values of ${plural(masks.length, 'attention mask')} do not count as weights.`];
}
