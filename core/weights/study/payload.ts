/** A condition's encoded form, which is an image for each tile. */
import fs from 'node:fs';
import path from 'node:path';
import { sha256 } from '../../system/files.ts';

export interface Digest {
  bytes: number;
  sha256: string;
}

export const digestOf = (image: Buffer): Digest => ({ bytes: image.length, sha256: sha256([image]) });

/** The hash of several images is that of their hashes, written one after another. */
export function combine(digests: Digest[]): Digest {
  const hashes = digests.map((digest) => digest.sha256);
  return {
    bytes: digests.reduce((sum, { bytes }) => sum + bytes, 0),
    sha256: hashes.length === 1 ? hashes[0] : sha256(hashes),
  };
}

/** Is given each image of each condition. */
export type Keeper = (condition: string, tile: number, extension: string, image: Buffer) => void;

export function keepIn(folder: string): Keeper {
  fs.mkdirSync(folder, { recursive: true });
  return (condition, tile, extension, image) =>
    fs.writeFileSync(path.join(folder, `${condition}-${String(tile).padStart(3, '0')}.${extension}`), image);
}
