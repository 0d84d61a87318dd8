/** Writes one tensor for other programs: as a PNG with a pixel for each value, or as NumPy's .npy. */
import sharp from 'sharp';
import { dtypeOf } from '../../formats/tensors/dtypes.ts';
import { npyHeader } from '../../formats/tensors/npy.ts';
import { countOf, readBytes, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { refusal } from '../../system/errors.ts';
import { bytesOf } from '../../system/files.ts';
import { formatCompact } from '../../system/units.ts';
import { CHUNK_VALUES, chunksOf, chunkRanges } from '../model/source.ts';
import { drawPicture, colourScale, type Picture, type PictureSource } from './picture.ts';
import { pictureLayout } from './picture-layout.ts';

const MAX_PIXELS = 150e6;

/** In its own type, or as fp32 where NumPy lacks that. */
export function* npyParts(tensor: StoredTensor): Generator<Uint8Array> {
  const { npy } = dtypeOf(tensor);
  yield npyHeader(npy ?? '<f4', tensor.shape);
  if (!npy) for (const chunk of chunksOf(tensor)) yield bytesOf(chunk);
  else for (const range of chunkRanges(tensor.bytes)) yield readBytes(tensor, ...range);
}

export const picturePng = ({ width, height, pixels }: Omit<Picture, 'scale'>): Promise<Buffer> =>
  sharp(pixels, { raw: { width, height, channels: 4 }, limitInputPixels: false })
    .removeAlpha()
    .png()
    .toBuffer();

export function tensorPng(source: PictureSource): Promise<Buffer> {
  const count = countOf(source.tensor);
  if (count === 0 || count > MAX_PIXELS) {
    const message = `${source.tensor.name} has ${formatCompact(count)} values, and a PNG takes 1 to ${formatCompact(MAX_PIXELS)}.`;
    throw refusal('bad-export', message, 'Export it as .npy.');
  }
  const { columns: width, rows } = pictureLayout(source.tensor.shape, source.view);
  const [pixels, scale] = [new Uint8Array(4 * width * rows), colourScale(source)];
  for (const [y, height] of chunkRanges(rows, Math.ceil(CHUNK_VALUES / width))) {
    const band = { x: 0, y, width, height };
    pixels.set(drawPicture(source, band, band, scale).pixels, 4 * y * width);
  }
  return picturePng({ width, height: rows, pixels });
}
