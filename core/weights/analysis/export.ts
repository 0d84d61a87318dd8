/** Writes one tensor for other programs: as a PNG with a pixel for each value, or as NumPy's .npy. */
import sharp from 'sharp';
import { dtypeOf } from '../../formats/tensors/dtypes.ts';
import { npyHeader } from '../../formats/tensors/npy.ts';
import { countOf, readBytes, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { refusal } from '../../system/errors.ts';
import { bytesOf } from '../../system/files.ts';
import { formatCompact } from '../../system/units.ts';
import { gridOf } from '../model/grid.ts';
import { CHUNK, chunksOf, stretches } from '../model/source.ts';
import { drawPicture, scaleOf, type Picture, type Subject } from './picture.ts';

const MOST_PIXELS = 150e6;

/** In its own type, or as fp32 where NumPy lacks that. */
export function* npyParts(tensor: StoredTensor): Generator<Uint8Array> {
  const { npy } = dtypeOf(tensor);
  yield npyHeader(npy ?? '<f4', tensor.shape);
  if (!npy) for (const chunk of chunksOf(tensor)) yield bytesOf(chunk);
  else for (const stretch of stretches(tensor.bytes)) yield readBytes(tensor, ...stretch);
}

export const pngOf = ({ width, height, pixels }: Omit<Picture, 'scale'>): Promise<Buffer> =>
  sharp(pixels, { raw: { width, height, channels: 4 }, limitInputPixels: false })
    .removeAlpha()
    .png()
    .toBuffer();

export function tensorPng(subject: Subject): Promise<Buffer> {
  const count = countOf(subject.tensor);
  if (count === 0 || count > MOST_PIXELS) {
    const message = `${subject.tensor.name} has ${formatCompact(count)} values, and a PNG takes 1 to ${formatCompact(MOST_PIXELS)}.`;
    throw refusal('bad-export', message, 'Export it as .npy.');
  }
  const { columns: width, rows } = gridOf(subject.tensor.shape, subject.view);
  const [pixels, scale] = [new Uint8Array(4 * width * rows), scaleOf(subject)];
  for (const [y, height] of stretches(rows, Math.ceil(CHUNK / width)))
    pixels.set(
      drawPicture(subject, { x: 0, y, width, height }, { width, height }, scale).pixels,
      4 * y * width,
    );
  return pngOf({ width, height: rows, pixels });
}
