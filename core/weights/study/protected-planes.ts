/** The condition that keeps sign and exponent in a PNG, and gives only the low bytes to JPEG. */
import { createHash } from 'node:crypto';
import sharp from 'sharp';
import { readChunks } from '../../formats/png.ts';
import { combineDigests, digestOf, imageOf, JPEG, padded, type Digest } from './codecs.ts';
import type { FlatWeights, LayerReader } from './flat-weights.ts';

const PLANES = ['high', 'low'] as const;
const decodePlane = (image: Buffer) => sharp(image).toColourspace('b-w').raw().toBuffer();

/** Encodes a tile as a PNG of its high bytes with a JPEG of the low straight after it, and decodes that again. */
async function roundTrip(tile: Uint16Array, width: number) {
  const [highBytes, lowBytes] = PLANES.map(() => new Uint8Array(padded(tile, width)));
  for (let i = 0; i < tile.length; i++) {
    highBytes[i] = tile[i] >> 8;
    lowBytes[i] = tile[i];
  }
  const encoders = [imageOf(highBytes, width, 1).png(), imageOf(lowBytes, width, 1).jpeg(JPEG)];
  const encoded = Buffer.concat(await Promise.all(encoders.map((image) => image.toBuffer())));
  // The PNG's chunks, each checked, say where it ends.
  const { end } = readChunks(encoded);
  const images = { high: encoded.subarray(0, end), low: encoded.subarray(end) };
  const [high, low] = await Promise.all([images.high, images.low].map(decodePlane));
  const halves = new Uint16Array(tile.length);
  let changed = 0;
  for (let i = 0; i < halves.length; i++) halves[i] = (high[i] << 8) | low[i];
  for (let i = 0; i < low.length; i++) if (low[i] !== lowBytes[i]) changed++;
  return { encoded, images, decoded: { high, low }, halves, changed, highExact: high.equals(highBytes) };
}

/** Counts and hashes of the planes include their padding. `onImage` is given each tile's encoded form. */
export async function protectPlanes(
  flat: FlatWeights,
  baseline: LayerReader,
  file: string,
  onImage: (image: Buffer, tile: number) => Digest,
) {
  const digests: Record<'high' | 'low' | 'both', Digest[]> = { high: [], low: [], both: [] };
  const hashes = { high: createHash('sha256'), low: createHash('sha256') };
  let [changed, highExact, splitExact] = [0, true, true];
  const convert = (halves: Uint16Array) => roundTrip(halves, flat.width);
  const read = await flat.store(file, baseline, convert, (tile) => {
    digests.both.push(onImage(tile.encoded, digests.both.length));
    for (const plane of PLANES) {
      digests[plane].push(digestOf(tile.images[plane]));
      hashes[plane].update(tile.decoded[plane]);
    }
    changed += tile.changed;
    highExact &&= tile.highExact;
    splitExact &&= Buffer.concat([tile.images.high, tile.images.low]).equals(tile.encoded);
    return tile.halves;
  });
  const [high, low, both] = [digests.high, digests.low, digests.both].map(combineDigests);
  const dimensions = [flat.height, flat.width];
  const report = {
    dimensions,
    high_dimensions: dimensions,
    low_dimensions: dimensions,
    high_mode: 'L',
    low_mode: 'L',
    high_bytes: high.bytes,
    high_sha256: high.sha256,
    low_bytes: low.bytes,
    low_sha256: low.sha256,
    payload_size_bytes: both.bytes,
    payload_sha256: both.sha256,
    combined_payload_bytes: high.bytes + low.bytes,
    combined_payload_sha256: both.sha256,
    combined_payload_exact: splitExact,
    jpeg_options: { quality: JPEG.quality, subsampling: 0, optimize: JPEG.optimiseCoding },
    decoded_high_sha256: hashes.high.digest('hex'),
    decoded_low_sha256: hashes.low.digest('hex'),
    decoded_high_exact: highExact,
    decoded_low_changed_count: changed,
    decoded_low_changed_rate: changed / (flat.height * flat.width),
    sharp_version: sharp.versions.sharp,
    jpeg_codec_version: `mozjpeg ${sharp.versions.mozjpeg}`,
  };
  return { read, records: { protected: report }, digest: both };
}
export type ProtectedRecord = Awaited<ReturnType<typeof protectPlanes>>['records']['protected'];
