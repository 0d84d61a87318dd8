/** The study's images. A tile of fp16 values is laid out in rows, padded with zeros: red is the high byte, and green the low. */
import sharp, { type Sharp } from 'sharp';
import { readChunks } from '../../formats/png.ts';

// Tiles are coded side by side, and none is seen twice.
sharp.concurrency(1);
sharp.cache(false);

/** These decode to exactly the pixels of Pillow's quality 100 without subsampling. */
const JPEG = { quality: 100, chromaSubsampling: '4:4:4', optimiseCoding: false };
/** Weights have no repeats to search for: higher levels only take longer. */
const PNG = { compressionLevel: 2 };
export const JPEG_OPTIONS = { quality: 100, subsampling: 0, optimize: false };
export const CODEC_VERSIONS = {
  sharp_version: sharp.versions.sharp,
  jpeg_codec_version: `mozjpeg ${sharp.versions.mozjpeg}`,
};

const padded = (halves: Uint16Array, width: number) => Math.ceil(halves.length / width) * width;

function imageOf(pixels: Uint8Array, width: number, channels: 1 | 3): Sharp {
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

export type Planes = Record<'high' | 'low', Uint8Array>;

export function planesOf(halves: Uint16Array, width: number): Planes {
  const [high, low] = [0, 1].map(() => new Uint8Array(padded(halves, width)));
  for (let i = 0; i < halves.length; i++) {
    high[i] = halves[i] >> 8;
    low[i] = halves[i];
  }
  return { high, low };
}

/** A PNG of the high bytes, and straight after it a JPEG of the low. */
export async function encodeProtected({ high, low }: Planes, width: number): Promise<Buffer> {
  return Buffer.concat(
    await Promise.all([
      imageOf(high, width, 1).png().toBuffer(),
      imageOf(low, width, 1).jpeg(JPEG).toBuffer(),
    ]),
  );
}

/** The PNG's chunks, each checked, say where it ends. */
export function splitProtected(payload: Buffer): Record<keyof Planes, Buffer> {
  const { end } = readChunks(payload);
  return { high: payload.subarray(0, end), low: payload.subarray(end) };
}

export const decodePlane = (image: Buffer): Promise<Buffer> =>
  sharp(image).toColourspace('b-w').raw().toBuffer();
