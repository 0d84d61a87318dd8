/** The hashes, the size and the diagnostics of a condition. What several conditions share is worked out once. */
import { createHash } from 'node:crypto';
import { bytesOf, sha256 } from '../../system/files.ts';
import { diagnose } from '../diagnostics.ts';
import { inOrder } from '../in-order.ts';
import { encodePng } from './codecs.ts';
import type { Realised } from './conditions.ts';
import { combine, digestOf, type Digest, type Keeper } from './payload.ts';
import type { Sheet } from './sheet.ts';

export class Measurer {
  private readonly sheet: Sheet;
  private readonly baseline: Realised;
  private readonly keep: Keeper | undefined;
  /** Both by the hash of the values. */
  private readonly images = new Map<string, Digest>();
  private readonly diagnoses = new Map<string, ReturnType<typeof diagnose>>();

  constructor(sheet: Sheet, baseline: Realised, keep?: Keeper) {
    this.sheet = sheet;
    this.baseline = baseline;
    this.keep = keep;
  }

  async measure(id: string, realised: Realised) {
    const hash = createHash('sha256');
    for (const tile of this.sheet.tiles(realised.read)) hash.update(bytesOf(tile));
    const values_sha256 = hash.digest('hex');
    // PNGs are encoded on other threads while this one compares.
    const encoding = realised.payload ?? this.materialise(id, realised);
    if (!this.diagnoses.has(values_sha256)) this.diagnoses.set(values_sha256, this.diagnose(realised));
    const [payload, diagnosis] = await Promise.all([
      encoding,
      this.diagnoses.get(values_sha256) as ReturnType<typeof diagnose>,
    ]);
    return { values_sha256, payload, ...diagnosis };
  }

  private diagnose({ read, censuses }: Realised): ReturnType<typeof diagnose> {
    const { baseline } = this;
    return diagnose(
      this.sheet.layers.map(({ name, count }, layer) => ({
        name,
        count,
        read: (...stretch) => [baseline.read(layer, ...stretch), read(layer, ...stretch)],
        censuses: () => [baseline.censuses[layer], censuses[layer]],
      })),
    );
  }

  private async materialise(id: string, { read }: Realised): Promise<Digest> {
    const digests: Digest[] = [];
    let tiles = 0;
    const encoded = inOrder(this.sheet.tiles(read), async (tile) => {
      const [key, number] = [sha256([bytesOf(tile)]), tiles++];
      if (this.keep || !this.images.has(key)) {
        const image = await encodePng(tile, this.sheet.width);
        this.keep?.(id, number, 'png', image);
        this.images.set(key, digestOf(image));
      }
      return this.images.get(key) as Digest;
    });
    for await (const digest of encoded) digests.push(digest);
    return combine(digests);
  }
}
