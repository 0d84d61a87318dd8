/** Encodes a tile's bytes as entries of the zip, and decodes them. */
import { webcrypto } from 'node:crypto';
import { range, sum } from 'd3-array';
import { decodeGrey, encodeGrey } from '../../formats/png.ts';
import { dtypeOf } from '../../formats/tensors/dtypes.ts';
import type { ZipEntry } from '../../formats/zip.ts';
import { bytesOf } from '../../system/files.ts';
import { joinPlanes, splitPlanes } from './byte-planes.ts';
import { bytesIn, type Grid, type Tile } from './manifest.ts';
import { escapeCount, fineBytes, quantise, dequantise, type Quantised } from './quantise.ts';
import { exponentsOf, rowsTouched, type Scales } from './scales.ts';

/** A tile before it is written. */
export type TileLayout = Tile extends infer Each ? (Each extends Tile ? Omit<Each, 'sha256'> : never) : never;

const PLAIN = 'bytes.bin';
const planeName = (place: number) => `byte${place}.png`;
const [PIXELS, FINE, ESCAPES, SCALES] = ['steps.png', 'fine.png', 'escapes.bin', 'scales.bin'];

export const digest = async (bytes: Uint8Array): Promise<string> =>
  Buffer.from(await webcrypto.subtle.digest('SHA-256', bytes)).toString('hex');

const image = async (name: string, pixels: Uint8Array) => ({ name, content: await encodeGrey(pixels) });

/** `spans` has the bytes of each span. What is `restored` is what unpacking will give for them. */
export async function encodeTile(
  tile: TileLayout,
  spans: Uint8Array[],
  scales: (Scales | undefined)[] = [],
): Promise<{ entries: ZipEntry[]; restored: Uint8Array[] }> {
  if (tile.codec === 'deflate')
    return { entries: [{ name: PLAIN, content: Buffer.concat(spans), deflate: true }], restored: spans };
  if (tile.codec === 'planes') {
    const planes = splitPlanes(joinTileParts(spans), tile.width);
    const entries = await Promise.all(planes.map((plane, place) => image(planeName(place), plane)));
    return { entries, restored: spans };
  }
  const width = dtypeOf(tile).bits / 8;
  const exponents = spans.map((bytes, index) => exponentsOf(scales[index], bytes.length / width));
  const parts = spans.map((bytes, index) => quantise(bytes, tile.dtype, tile.grids[index], exponents[index]));
  const [pixels, fine, escapes] = (['pixels', 'fine', 'escapes'] as const).map((key) =>
    Buffer.concat(parts.map((part) => part[key])),
  );
  const images = Promise.all([image(PIXELS, pixels), ...(fine.length > 0 ? [image(FINE, fine)] : [])]);
  const restored = parts.map((part, index) =>
    dequantise(part, tile.dtype, tile.grids[index], exponents[index]),
  );
  const lines = scales.flatMap((each) => (each ? [each.columns, each.rows].map(bytesOf) : []));
  const kept = [
    { name: ESCAPES, content: escapes, deflate: true },
    { name: SCALES, content: Buffer.concat(lines), deflate: true },
  ].filter(({ content }) => content.length > 0);
  return { entries: [...(await images), ...kept], restored };
}

export const joinTileParts = (parts: Uint8Array[]): Uint8Array =>
  parts.length === 1 ? parts[0] : Buffer.concat(parts);

/** Of each span's values. `content` has, for each span with scales, those of its columns and then those of its rows. */
function decodeExponents(grids: Grid[], counts: number[], content: Uint8Array): Int8Array[] {
  let taken = 0;
  function take(length: number): Int8Array {
    if (taken + length > content.length) throw new RangeError('the scales of a tile are cut off');
    return new Int8Array(content.subarray(taken, (taken += length)));
  }
  return grids.map(({ scaled }, index) => {
    if (!scaled) return exponentsOf(undefined, counts[index]);
    const columns = take(scaled.columns);
    const rows = take(rowsTouched(scaled.columns, scaled.first, counts[index]));
    return exponentsOf({ rows, columns, first: scaled.first }, counts[index]);
  });
}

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
  const none = new Uint8Array(0);
  const counts = tile.spans.map(([, bytes]) => bytes / width);
  const scales = tile.grids.some(({ scaled }) => scaled) ? await read(SCALES) : none;
  const exponents = decodeExponents(tile.grids, counts, scales);
  const fineSizes = tile.grids.map((grid, index) => fineBytes(grid, exponents[index]));
  const fineTotal = sum(fineSizes);
  const pixels = await pixelsOf(PIXELS, count);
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
  const spans = tile.grids.map((grid, index) => {
    const own = take('pixels', counts[index]);
    const escapes = take('escapes', whole.escapes.length && width * escapeCount(own));
    const fine = take('fine', fineSizes[index]);
    return dequantise({ pixels: own, fine, escapes }, tile.dtype, grid, exponents[index]);
  });
  return joinTileParts(spans);
}
