/**
 * Grey PNGs without row filters, deflated in the way that suits their bytes. sharp offers no choice of that, and its
 * search for repeats makes weights larger and is three times slower.
 */
import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { sum } from 'd3-array';

const SIGNATURE = Buffer.from('\x89PNG\r\n\x1a\n', 'latin1');
const MAX_WIDTH = 4096;
const SAMPLES = 1 << 15;

const deflate = promisify(zlib.deflate);
const inflate = promisify(zlib.inflate);

export interface Chunk {
  type: string;
  data: Buffer;
}

/** The chunks of the PNG that `bytes` starts with, and where it ends. A fault is a RangeError. */
export function readChunks(bytes: Buffer): { chunks: Chunk[]; end: number } {
  if (!bytes.subarray(0, 8).equals(SIGNATURE)) throw new RangeError('it does not start as a PNG does');
  const chunks: Chunk[] = [];
  for (let start = 8; ;) {
    const end = start + 12 + (start + 4 <= bytes.length ? bytes.readUInt32BE(start) : 0);
    if (end > bytes.length) throw new RangeError('its PNG is cut off');
    if (zlib.crc32(bytes.subarray(start + 4, end - 4)) !== bytes.readUInt32BE(end - 4))
      throw new RangeError('a chunk of its PNG does not match its checksum');
    const [type, data] = [bytes.toString('latin1', start + 4, start + 8), bytes.subarray(start + 8, end - 4)];
    if (type === 'IEND' && data.length > 0) throw new RangeError("its PNG's last chunk is not empty");
    if (type === 'IEND') return { chunks, end };
    chunks.push({ type, data });
    start = end;
  }
}

function chunkParts(type: string, data: Buffer): Buffer[] {
  const [head, tail] = [Buffer.alloc(8), Buffer.alloc(4)];
  head.writeUInt32BE(data.length);
  head.write(type, 4, 'latin1');
  const typeCrc = zlib.crc32(head.subarray(4));
  tail.writeUInt32BE(data.length > 0 ? zlib.crc32(data, typeCrc) : typeCrc);
  return [head, data, tail];
}

/** Per symbol, for symbols that occur this often. */
export function entropyBits(counts: Uint32Array): number {
  const total = sum(counts);
  return sum(counts, (count) => count && -(count / total) * Math.log2(count / total));
}

/** Noise is stored. Otherwise only the bytes' frequencies matter, unless they come in runs. */
function deflateOptions(pixels: Uint8Array): zlib.ZlibOptions {
  const counts = new Uint32Array(256);
  const stride = Math.ceil(pixels.length / SAMPLES) | 1;
  let [total, runs] = [0, 0];
  for (let i = 0; i < pixels.length; i += stride, total++) {
    counts[pixels[i]]++;
    if (pixels[i] === pixels[i + 1] && pixels[i] === pixels[i + 2] && pixels[i] === pixels[i + 3]) runs++;
  }
  if (entropyBits(counts) > 7.95) return { level: 0 };
  return { memLevel: 9, strategy: runs > 0.3 * total ? zlib.constants.Z_RLE : zlib.constants.Z_HUFFMAN_ONLY };
}

/** So that less than one pixel a row is padding. */
function sizeFor(count: number): [width: number, height: number] {
  const height = Math.ceil(count / MAX_WIDTH);
  return [Math.ceil(count / height), height];
}

function header(width: number, height: number): Buffer {
  const data = Buffer.alloc(13);
  data.writeUInt32BE(width);
  data.writeUInt32BE(height, 4);
  data[8] = 8;
  return data;
}

/** At least one pixel. */
export async function encodeGrey(pixels: Uint8Array): Promise<Buffer> {
  const [width, height] = sizeFor(pixels.length);
  const rows = Buffer.alloc(height * (width + 1));
  for (let row = 0; row < height; row++)
    rows.set(pixels.subarray(row * width, (row + 1) * width), row * (width + 1) + 1);
  const data = await deflate(rows, { ...deflateOptions(pixels), chunkSize: rows.length + 4096 });
  const chunks = { IHDR: header(width, height), IDAT: data, IEND: Buffer.alloc(0) };
  return Buffer.concat([SIGNATURE, ...Object.entries(chunks).flatMap((chunk) => chunkParts(...chunk))]);
}

/** Reads what `encodeGrey` wrote for `count` pixels, and never inflates more than that. A fault is a RangeError. */
export async function decodeGrey(png: Buffer, count: number): Promise<Uint8Array> {
  const [width, height] = sizeFor(count);
  const [first, ...rest] = readChunks(png).chunks;
  if (!first?.data.equals(header(width, height)))
    throw new RangeError('it is not the image that was written');
  const size = height * (width + 1);
  const data = Buffer.concat(rest.flatMap((chunk) => (chunk.type === 'IDAT' ? chunk.data : [])));
  const rows = await inflate(data, { maxOutputLength: size, chunkSize: size + 64 }).catch(() => null);
  if (rows?.length !== size) throw new RangeError('its pixels are damaged');
  const pixels = new Uint8Array(width * height);
  for (let row = 0, start = 0; row < height; row++, start += width + 1) {
    if (rows[start] !== 0) throw new RangeError('another program has saved it again');
    pixels.set(rows.subarray(start + 1, start + 1 + width), row * width);
  }
  return pixels.subarray(0, count);
}
