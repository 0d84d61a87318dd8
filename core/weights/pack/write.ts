/** Writes a pack, a few tiles at a time. */
import fs from 'node:fs';
import { sum } from 'd3-array';
import { decodeBytes, dtypeOf } from '../../formats/tensors/dtypes.ts';
import { changedWhileRead, readBytes, readValues } from '../../formats/tensors/safetensors.ts';
import { writeZip, type ZipEntry } from '../../formats/zip.ts';
import { ErrorAccumulator, type ErrorSummary } from '../analysis/statistics.ts';
import { mapConcurrently } from '../model/map-concurrently.ts';
import type { ValueReader } from '../model/source.ts';
import { roundMantissas } from './byte-planes.ts';
import { planTiles, type EncodingChoice, type PackContents } from './contents.ts';
import {
  bytesIn,
  entryName,
  MANIFEST,
  PACK_FORMAT,
  PACK_VERSION,
  type Manifest,
  type Tile,
} from './manifest.ts';
import { quantise, dequantise } from './quantise.ts';
import { exponentsOf, scalesOfRange } from './scales.ts';
import { digest, encodeTile, joinTileParts } from './tiles.ts';

export interface WrittenPack {
  file: string;
  bytes: number;
  /** Over the tensors that are not kept exactly. */
  errors: ErrorSummary;
  lossless: boolean;
  /** The weights as unpacking will give them. */
  values: ValueReader;
}

/** On another thread, since this one is what limits the speed. */
async function readSpans(file: Buffer, spans: Tile['spans']): Promise<Buffer[]> {
  const input = await fs.promises.open(file);
  try {
    const parts: Buffer[] = [];
    for (const [position, length] of spans) {
      const { buffer, bytesRead } = await input.read(Buffer.allocUnsafeSlow(length), 0, length, position);
      if (bytesRead < length) throw changedWhileRead(file.toString());
      parts.push(buffer);
    }
    return parts;
  } finally {
    await input.close();
  }
}

/** Without `encodingOf`, the pack is lossless. */
export async function writePack(
  file: string,
  { members, ...layout }: PackContents,
  encodingOf: EncodingChoice | null,
  onProgress: (fraction: number) => void,
): Promise<WrittenPack> {
  const files: Manifest['files'] = members.map(({ name, mode, bytes }) => ({ name, mode, bytes, tiles: [] }));
  const [lossless, choice] = [encodingOf === null, encodingOf ?? (() => 'exact' as const)];
  const planned = members.flatMap((member, index) =>
    planTiles(member, choice).map((tile) => ({ tile, member, listed: files[index].tiles })),
  );
  const total = sum(members, ({ bytes }) => bytes);
  const errors = new ErrorAccumulator();

  async function encode({ tile: { rounded, scales, ...tile }, member, listed }: (typeof planned)[number]) {
    const spans = await readSpans(member.file, tile.spans);
    const input = rounded ? spans.map((span) => roundMantissas(new Uint8Array(span))) : spans;
    const { entries, restored } = await encodeTile(tile, input, scales);
    const type = tile.codec === 'steps' ? dtypeOf(tile) : rounded && dtypeOf({ dtype: 'F32' });
    if (type)
      spans.forEach((span, at) => errors.add(decodeBytes(type, span), decodeBytes(type, restored[at])));
    return { entries, listed, tile: { ...tile, sha256: await digest(joinTileParts(restored)) } };
  }

  async function* everyEntry(): AsyncGenerator<ZipEntry> {
    let [number, done] = [0, 0];
    for await (const { entries, listed, tile } of mapConcurrently(planned, encode)) {
      yield* entries.map((entry) => ({ ...entry, name: entryName(number, entry.name) }));
      listed.push(tile);
      number++;
      onProgress((done += bytesIn(tile)) / total);
    }
    const version = planned.some(({ tile }) => tile.scales?.some(Boolean)) ? PACK_VERSION : 1;
    const manifest: Manifest = { format: PACK_FORMAT, version, ...layout, lossless, files };
    yield { name: MANIFEST, content: Buffer.from(JSON.stringify(manifest)), deflate: true };
  }

  await writeZip(file, everyEntry());
  return {
    file,
    bytes: fs.statSync(file).size,
    errors: errors.result(),
    lossless,
    values: packedValues(choice),
  };
}

function packedValues(encodingOf: EncodingChoice): ValueReader {
  return (tensor, first, count) => {
    const [type, encoding] = [dtypeOf(tensor), encodingOf(tensor)];
    if (encoding === 'exact') return readValues(tensor, first, count);
    const bytes = readBytes(tensor, (first * type.bits) / 8, (count * type.bits) / 8);
    if (encoding === 'rounded') return decodeBytes(type, roundMantissas(bytes));
    const { grid, scales } = encoding;
    const exponents = exponentsOf(scales && scalesOfRange(scales, first, count), count);
    const quantised = quantise(bytes, tensor.dtype, grid, exponents);
    return decodeBytes(type, dequantise(quantised, tensor.dtype, grid, exponents));
  };
}
