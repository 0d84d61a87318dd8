/** Encodes the study's images. A tile of fp16 values is laid out in rows, padded with zeros: red is the high byte, and green the low. */
import sharp, { type Sharp } from 'sharp';
import { sum } from 'd3-array';
import { sha256 } from '../../system/files.ts';

// Tiles are coded side by side, and none is seen twice.
sharp.concurrency(1);
sharp.cache(false);

/** These decode to exactly the pixels of Pillow's quality 100 without subsampling. */
export const JPEG = { quality: 100, chromaSubsampling: '4:4:4', optimiseCoding: false };
/** Weights have no repeats to search for: higher levels only take longer. */
const PNG = { compressionLevel: 2 };

export const padded = (halves: Uint16Array, width: number) => Math.ceil(halves.length / width) * width;

export function imageOf(pixels: Uint8Array, width: number, channels: 1 | 3): Sharp {
  const image = sharp(pixels, { raw: { width, height: pixels.length / width / channels, channels } });
  return channels === 1 ? image.toColourspace('b-w') : image;
}

function rgbImage(halves: Uint16Array, width: number): Sharp {
  const pixels = new Uint8Array(3 * padded(halves, width));
  for (let i = 0; i < halves.length; i++) {
    pixels[3 * i] = halves[i] >> 8;
    pixels[3 * i + 1] = halves[i];
  }
  return imageOf(pixels, width, 3);
}

export const encodePng = (halves: Uint16Array, width: number): Promise<Buffer> =>
  rgbImage(halves, width).png(PNG).toBuffer();
export const encodeJpeg = (halves: Uint16Array, width: number): Promise<Buffer> =>
  rgbImage(halves, width).jpeg(JPEG).toBuffer();

/** The first `count` values of a PNG or a JPEG. */
export async function decodeRgb(image: Buffer, count: number): Promise<Uint16Array> {
  const pixels = await sharp(image).raw().toBuffer();
  const halves = new Uint16Array(count);
  for (let i = 0; i < count; i++) halves[i] = (pixels[3 * i] << 8) | pixels[3 * i + 1];
  return halves;
}

/** Of a condition's encoded form, which is an image for each tile, or of one such image. */
export interface Digest {
  bytes: number;
  sha256: string;
}

export const digestOf = (image: Buffer): Digest => ({ bytes: image.length, sha256: sha256([image]) });

/** The hash of several images is that of their hashes, written one after another. */
export function combineDigests(digests: Digest[]): Digest {
  const hashes = digests.map((digest) => digest.sha256);
  const bytes = sum(digests, (digest) => digest.bytes);
  return { bytes, sha256: hashes.length === 1 ? hashes[0] : sha256(hashes) };
}
