/** Writes a pack, a few tiles at a time. */
import fs from 'node:fs';
import { decodeBytes, dtypeOf } from '../../formats/tensors/dtypes.ts';
import { readBytes } from '../../formats/tensors/safetensors.ts';
import { writeZip, type ZipEntry } from '../../formats/zip.ts';
import { Distance, type Errors } from '../analysis/statistics.ts';
import { inOrder } from '../model/in-order.ts';
import type { Altered } from '../model/source.ts';
import { planTiles, type Member, type Treat } from './contents.ts';
import {
  bytesIn,
  entryName,
  MANIFEST,
  PACK_FORMAT,
  PACK_VERSION,
  type Manifest,
  type Tile,
} from './manifest.ts';
import { roundMantissas } from './planes.ts';
import { quantise, restore } from './steps.ts';
import { digest, encodeTile, joined } from './tiles.ts';

export interface Written {
  file: string;
  bytes: number;
  /** Over the tensors that are not kept exactly. */
  errors: Errors;
}

/** On another thread, since this one is what limits the speed. */
async function readSpans(file: string, spans: Tile['spans']): Promise<Buffer[]> {
  const input = await fs.promises.open(file);
  try {
    const parts: Buffer[] = [];
    for (const [position, length] of spans) {
      const { buffer, bytesRead } = await input.read(Buffer.allocUnsafeSlow(length), 0, length, position);
      parts.push(bytesRead === length ? buffer : readBytes({ file, position }, 0, length));
    }
    return parts;
  } finally {
    await input.close();
  }
}

/** Without `treat`, the pack is lossless. */
export async function writePack(
  file: string,
  kind: Manifest['kind'],
  members: Member[],
  treat: Treat | null,
  onProgress: (fraction: number) => void,
): Promise<Written> {
  const files: Manifest['files'] = members.map(({ name, bytes }) => ({ name, bytes, tiles: [] }));
  const planned = members.flatMap((member, index) =>
    planTiles(member, treat ?? (() => 'exact')).map((tile) => ({ tile, member, listed: files[index].tiles })),
  );
  const total = members.reduce((sum, { bytes }) => sum + bytes, 0);
  const distance = new Distance();

  async function encode({ tile: { rounded, ...tile }, member, listed }: (typeof planned)[number]) {
    const spans = await readSpans(member.file, tile.spans);
    const { entries, restored } = await encodeTile(
      tile,
      rounded ? spans.map((span) => roundMantissas(new Uint8Array(span))) : spans,
    );
    const type = tile.codec === 'steps' ? dtypeOf(tile) : rounded && dtypeOf({ dtype: 'F32' });
    if (type)
      spans.forEach((span, index) =>
        distance.add(decodeBytes(type, span), decodeBytes(type, restored[index])),
      );
    return { entries, listed, tile: { ...tile, sha256: await digest(joined(restored)) } };
  }

  async function* everyEntry(): AsyncGenerator<ZipEntry> {
    let [number, done] = [0, 0];
    for await (const { entries, listed, tile } of inOrder(planned, encode)) {
      yield* entries.map((entry) => ({ ...entry, name: entryName(number, entry.name) }));
      listed.push(tile);
      number++;
      onProgress((done += bytesIn(tile)) / total);
    }
    const manifest: Manifest = {
      format: PACK_FORMAT,
      version: PACK_VERSION,
      kind,
      lossless: treat === null,
      files,
    };
    yield { name: MANIFEST, content: Buffer.from(JSON.stringify(manifest)), deflate: true };
  }

  await writeZip(file, everyEntry());
  return { file, bytes: fs.statSync(file).size, errors: distance.result() };
}

/** The weights as unpacking will give them. */
export function packedValues(treat: Treat): Altered {
  return (tensor, first, count) => {
    const [type, treatment] = [dtypeOf(tensor), treat(tensor)];
    const bytes = readBytes(tensor, (first * type.bits) / 8, (count * type.bits) / 8);
    if (typeof treatment === 'string')
      return decodeBytes(type, treatment === 'exact' ? bytes : roundMantissas(bytes));
    return decodeBytes(type, restore(quantise(bytes, tensor.dtype, treatment), tensor.dtype, treatment));
  };
}
