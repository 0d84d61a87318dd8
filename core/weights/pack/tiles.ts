/** Encodes a tile's bytes as entries of the zip, and decodes them. */
import { webcrypto } from 'node:crypto';
import { range, sum } from 'd3-array';
import { decodeGrey, encodeGrey } from '../../formats/png.ts';
import { dtypeOf } from '../../formats/tensors/dtypes.ts';
import type { ZipEntry } from '../../formats/zip.ts';
import { joinPlanes, splitPlanes } from './byte-planes.ts';
import { bytesIn, type Tile } from './manifest.ts';
import { escapeCount, fineBytes, quantise, dequantise, type Quantised } from './quantise.ts';

/** A tile before it is written. */
export type TileLayout = Tile extends infer Each ? (Each extends Tile ? Omit<Each, 'sha256'> : never) : never;

const PLAIN = 'bytes.bin';
const planeName = (place: number) => `byte${place}.png`;
const [PIXELS, FINE, ESCAPES] = ['steps.png', 'fine.png', 'escapes.bin'];

export const digest = async (bytes: Uint8Array): Promise<string> =>
  Buffer.from(await webcrypto.subtle.digest('SHA-256', bytes)).toString('hex');

const image = async (name: string, pixels: Uint8Array) => ({ name, content: await encodeGrey(pixels) });

/** `spans` has the bytes of each span. What is `restored` is what unpacking will give for them. */
export async function encodeTile(
  tile: TileLayout,
  spans: Uint8Array[],
): Promise<{ entries: ZipEntry[]; restored: Uint8Array[] }> {
  if (tile.codec === 'deflate')
    return { entries: [{ name: PLAIN, content: Buffer.concat(spans), deflate: true }], restored: spans };
  if (tile.codec === 'planes') {
    const planes = splitPlanes(joinTileParts(spans), tile.width);
    const entries = await Promise.all(planes.map((plane, place) => image(planeName(place), plane)));
    return { entries, restored: spans };
  }
  const parts = spans.map((bytes, index) => quantise(bytes, tile.dtype, tile.grids[index]));
  const [pixels, fine, escapes] = (['pixels', 'fine', 'escapes'] as const).map((key) =>
    Buffer.concat(parts.map((part) => part[key])),
  );
  const images = Promise.all([image(PIXELS, pixels), ...(fine.length > 0 ? [image(FINE, fine)] : [])]);
  const restored = parts.map((part, index) => dequantise(part, tile.dtype, tile.grids[index]));
  const kept = escapes.length > 0 ? [{ name: ESCAPES, content: escapes, deflate: true }] : [];
  return { entries: [...(await images), ...kept], restored };
}

export const joinTileParts = (parts: Uint8Array[]): Uint8Array =>
  parts.length === 1 ? parts[0] : Buffer.concat(parts);

/** `read` gives the tile's entry of that name. A fault is a RangeError. */
export async function decodeTile(tile: Tile, read: (name: string) => Promise<Buffer>): Promise<Uint8Array> {
  if (tile.codec === 'deflate') return read(PLAIN);
  const width = tile.codec === 'planes' ? tile.width : dtypeOf(tile).bits / 8;
  if (tile.spans.some(([, bytes]) => bytes % width !== 0))
    throw new RangeError('its manifest cuts a value in two');
  const count = bytesIn(tile) / width;
  const pixelsOf = async (name: string, length: number) => decodeGrey(await read(name), length);
  if (tile.codec === 'planes')
    return joinPlanes(await Promise.all(range(width).map((place) => pixelsOf(planeName(place), count))));

  if (tile.grids.length !== tile.spans.length) throw new RangeError('its manifest lacks a grid');
  const fineSizes = tile.spans.map(([, bytes], index) => fineBytes(bytes / width, tile.grids[index]));
  const fineTotal = sum(fineSizes);
  const pixels = await pixelsOf(PIXELS, count);
  const none = new Uint8Array(0);
  const whole: Quantised = {
    pixels,
    fine: fineTotal ? await pixelsOf(FINE, fineTotal) : none,
    escapes: pixels.includes(0) ? await read(ESCAPES) : none,
  };
  const take = (key: keyof typeof whole, length: number) => {
    const part = whole[key].subarray(0, length);
    whole[key] = whole[key].subarray(length);
    return part;
  };
  const spans = tile.spans.map(([, bytes], index) => {
    const own = take('pixels', bytes / width);
    const escapes = take('escapes', whole.escapes.length && width * escapeCount(own));
    const fine = take('fine', fineSizes[index]);
    return dequantise({ pixels: own, fine, escapes }, tile.dtype, tile.grids[index]);
  });
  return joinTileParts(spans);
}
