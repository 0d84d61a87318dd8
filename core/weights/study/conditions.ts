/** Makes the values of each of the 18 conditions. The JPEG is encoded once, and all 16 of its conditions start from it. */
import path from 'node:path';
import { widenFloat16 } from '../../formats/tensors/floats.ts';
import { readHalves, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import type { Census } from '../analysis/fp16-histogram.ts';
import { Pairs } from '../analysis/pairs.ts';
import { inOrder } from '../model/in-order.ts';
import type { Altered } from '../model/source.ts';
import { decodeRgb, encodeJpeg } from './codecs.ts';
import { splitFringe } from './outliers.ts';
import { combine, digestOf, type Digest, type Keeper } from './payload.ts';
import { protectPlanes, type ProtectedRecord } from './protected-planes.ts';
import type { Condition } from './registry.ts';
import {
  applyRemedy,
  clipLayers,
  repairLayers,
  safeBounds,
  type ClipRecord,
  type Remedy,
  type RepairRecord,
} from './repair.ts';
import { Sheet, type LayerReader } from './sheet.ts';

export interface Realised {
  read: LayerReader;
  censuses: Census[];
  records: { repair?: RepairRecord; clip?: ClipRecord; protected?: ProtectedRecord };
  /** For a JPEG that was repaired. */
  remedies?: Remedy[];
  /** Absent where the payload is a PNG of these values. */
  payload?: Digest;
}

export class Conditions {
  readonly sheet: Sheet;
  private readonly scratch: string;
  private readonly keep: Keeper | undefined;
  private baselineOnce?: Promise<Realised>;
  private jpegOnce?: Promise<Realised>;
  private jpegPairs?: ReturnType<typeof splitFringe>;
  private lastRepair?: ReturnType<typeof repairLayers>;

  constructor(tensors: StoredTensor[], scratch: string, keep?: Keeper) {
    this.sheet = new Sheet(tensors);
    this.scratch = scratch;
    this.keep = keep;
  }

  baseline(): Promise<Realised> {
    const { sheet } = this;
    const tiles = sheet.tiles((layer, first, count) => readHalves(sheet.layers[layer].tensor, first, count));
    return (this.baselineOnce ??= sheet
      .spool(path.join(this.scratch, 'baseline'), tiles)
      .then((read) => this.counted(read)));
  }

  jpeg(): Promise<Realised> {
    return (this.jpegOnce ??= this.throughJpeg());
  }

  async realise({ condition_id, source, repair, clip }: Condition): Promise<Realised> {
    if (source === 'canonical_png') return this.baseline();
    if (source === 'protected') {
      const keep = (tile: number, payload: Buffer) => this.keep?.(condition_id, tile, 'bin', payload);
      const file = path.join(this.scratch, 'protected');
      const { read, record, payload } = await protectPlanes(
        this.sheet,
        (await this.baseline()).read,
        file,
        keep,
      );
      return { ...this.counted(read), records: { protected: record }, payload };
    }
    const raw = await this.jpeg();
    if (!repair) return raw;
    const names = this.sheet.layers.map(({ name }) => name);
    if (this.lastRepair?.record.method !== repair)
      this.lastRepair = repairLayers(names, raw.censuses, repair);
    const clipped = clip ? clipLayers(names, this.lastRepair, clip) : undefined;
    const { remedies, censuses } = clipped ?? this.lastRepair;
    return {
      read: (layer, first, count) => applyRemedy(raw.read(layer, first, count), remedies[layer]),
      censuses,
      remedies,
      records: { repair: this.lastRepair.record, ...(clipped && { clip: clipped.record }) },
    };
  }

  /** Its values, beside those of the baseline. */
  async pairsOf({ source }: Condition, { read, remedies }: Realised): Promise<Pairs[]> {
    const { sheet } = this;
    const baseline = await this.baseline();
    if (source !== 'jpeg_q100') return [new Pairs(sheet.paired(baseline.read, read))];
    const raw = await this.jpeg();
    this.jpegPairs ??= splitFringe(
      sheet.paired(baseline.read, raw.read),
      safeBounds(
        sheet.layers.map(({ name }) => name),
        raw.censuses,
      ),
    );
    return this.jpegPairs(remedies);
  }

  /** The same values, by tensor. */
  halvesOf({ read }: Realised): (tensor: StoredTensor, first: number, count: number) => Uint16Array {
    const layers = new Map(this.sheet.layers.map(({ name }, layer) => [name, layer]));
    return ({ name }, first, count) => read(layers.get(name) as number, first, count);
  }

  valuesOf(realised: Realised): Altered {
    const halves = this.halvesOf(realised);
    return (...stretch) => widenFloat16(halves(...stretch));
  }

  private counted(read: LayerReader): Realised {
    return { read, censuses: this.sheet.censuses(read), records: {} };
  }

  private async throughJpeg(): Promise<Realised> {
    const { sheet, keep } = this;
    const digests: Digest[] = [];
    const coded = inOrder(sheet.tiles((await this.baseline()).read), async (tile) => {
      const image = await encodeJpeg(tile, sheet.width);
      return { image, halves: await decodeRgb(image, tile.length) };
    });
    async function* decodedTiles() {
      for await (const { image, halves } of coded) {
        keep?.('jpeg_q100_raw', digests.length, 'jpg', image);
        digests.push(digestOf(image));
        yield halves;
      }
    }
    const read = await sheet.spool(path.join(this.scratch, 'jpeg'), decodedTiles());
    return { ...this.counted(read), payload: combine(digests) };
  }
}
