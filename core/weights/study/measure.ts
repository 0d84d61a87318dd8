/** The hashes, the size and the diagnostics of a condition. What several conditions share is worked out once. */
import { createHash } from 'node:crypto';
import { bytesOf, sha256 } from '../../system/files.ts';
import { diagnose } from '../analysis/diagnostics.ts';
import type { Pairs } from '../analysis/pairs.ts';
import { inOrder } from '../model/in-order.ts';
import { encodePng } from './codecs.ts';
import type { Realised } from './conditions.ts';
import { combine, digestOf, type Digest, type Keeper } from './payload.ts';
import type { Sheet } from './sheet.ts';

export class Measurer {
  private readonly sheet: Sheet;
  private readonly baseline: Realised;
  private readonly keep: Keeper | undefined;
  /** By the hash of a tile's values. */
  private readonly images = new Map<string, Digest>();

  constructor(sheet: Sheet, baseline: Realised, keep?: Keeper) {
    this.sheet = sheet;
    this.baseline = baseline;
    this.keep = keep;
  }

  async measure(id: string, realised: Realised, pairs: Pairs[]) {
    const layers = this.sheet.layers.map(({ name, count }, layer) => ({
      name,
      count,
      censuses: () => [this.baseline.censuses[layer], realised.censuses[layer]],
    }));
    // PNGs are encoded on other threads while this one compares.
    const [stored, diagnosis] = await Promise.all([this.store(id, realised), diagnose(layers, pairs)]);
    return { ...stored, ...diagnosis };
  }

  private async store(id: string, { read, payload }: Realised) {
    const hash = createHash('sha256');
    const digests: Digest[] = [];
    let tiles = 0;
    const encoded = inOrder(this.sheet.tiles(read), async (tile) => {
      hash.update(bytesOf(tile));
      if (payload) return payload;
      const [key, number] = [sha256([bytesOf(tile)]), tiles++];
      if (this.keep || !this.images.has(key)) {
        const image = await encodePng(tile, this.sheet.width);
        this.keep?.(id, number, 'png', image);
        this.images.set(key, digestOf(image));
      }
      return this.images.get(key) as Digest;
    });
    for await (const digest of encoded) digests.push(digest);
    return { values_sha256: hash.digest('hex'), payload: payload ?? combine(digests) };
  }
}
