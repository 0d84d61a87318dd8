/** The condition that keeps sign and exponent in a PNG, and gives only the low bytes to JPEG. */
import { createHash } from 'node:crypto';
import { inOrder } from '../model/in-order.ts';
import {
  CODEC_VERSIONS,
  decodePlane,
  encodeProtected,
  JPEG_OPTIONS,
  planesOf,
  splitProtected,
} from './codecs.ts';
import { combine, digestOf, type Digest } from './payload.ts';
import type { LayerReader, Sheet } from './sheet.ts';

async function roundTrip(tile: Uint16Array, width: number) {
  const planes = planesOf(tile, width);
  const payload = await encodeProtected(planes, width);
  const images = splitProtected(payload);
  const [high, low] = await Promise.all([images.high, images.low].map(decodePlane));
  const halves = new Uint16Array(tile.length);
  let changed = 0;
  for (let i = 0; i < halves.length; i++) halves[i] = (high[i] << 8) | low[i];
  for (let i = 0; i < low.length; i++) if (low[i] !== planes.low[i]) changed++;
  return { payload, images, decoded: { high, low }, halves, changed, highExact: high.equals(planes.high) };
}

/** Counts and hashes of the planes include their padding. */
export async function protectPlanes(
  sheet: Sheet,
  baseline: LayerReader,
  file: string,
  keep?: (tile: number, payload: Buffer) => void,
) {
  const digests: Record<'high' | 'low' | 'payload', Digest[]> = { high: [], low: [], payload: [] };
  const hashes = { high: createHash('sha256'), low: createHash('sha256') };
  let [changed, highExact, splitExact] = [0, true, true];
  async function* decodedTiles() {
    for await (const tile of inOrder(sheet.tiles(baseline), (halves) => roundTrip(halves, sheet.width))) {
      keep?.(digests.payload.length, tile.payload);
      digests.payload.push(digestOf(tile.payload));
      for (const plane of ['high', 'low'] as const) {
        digests[plane].push(digestOf(tile.images[plane]));
        hashes[plane].update(tile.decoded[plane]);
      }
      changed += tile.changed;
      highExact &&= tile.highExact;
      splitExact &&= Buffer.concat([tile.images.high, tile.images.low]).equals(tile.payload);
      yield tile.halves;
    }
  }
  const read = await sheet.spool(file, decodedTiles());
  const [high, low, payload] = [digests.high, digests.low, digests.payload].map(combine);
  const dimensions = [sheet.height, sheet.width];
  const record = {
    dimensions,
    high_dimensions: dimensions,
    low_dimensions: dimensions,
    high_mode: 'L',
    low_mode: 'L',
    high_bytes: high.bytes,
    high_sha256: high.sha256,
    low_bytes: low.bytes,
    low_sha256: low.sha256,
    payload_size_bytes: payload.bytes,
    payload_sha256: payload.sha256,
    combined_payload_bytes: high.bytes + low.bytes,
    combined_payload_sha256: payload.sha256,
    combined_payload_exact: splitExact,
    jpeg_options: JPEG_OPTIONS,
    decoded_high_sha256: hashes.high.digest('hex'),
    decoded_low_sha256: hashes.low.digest('hex'),
    decoded_high_exact: highExact,
    decoded_low_changed_count: changed,
    decoded_low_changed_rate: changed / (sheet.height * sheet.width),
    ...CODEC_VERSIONS,
  };
  return { read, record, payload };
}
export type ProtectedRecord = Awaited<ReturnType<typeof protectPlanes>>['record'];
