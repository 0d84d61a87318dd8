/** Computes and measures each of the 18 conditions. What several of them share, such as the JPEG, is worked out once. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { readHalves, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { bytesOf, sha256 } from '../../system/files.ts';
import { diagnose, pairComparison } from '../analysis/diagnostics.ts';
import type { Fp16Histogram } from '../analysis/histogram.ts';
import { mapConcurrently } from '../model/map-concurrently.ts';
import { combineDigests, decodeRgb, digestOf, encodeJpeg, encodePng, type Digest } from './codecs.ts';
import { FlatWeights, type LayerReader } from './flat-weights.ts';
import { protectPlanes, type ProtectedRecord } from './protected-planes.ts';
import type { Condition } from './registry.ts';
import * as repairing from './repair.ts';

export interface ConditionValues {
  read: LayerReader;
  histograms: Fp16Histogram[];
  records?: { repair?: repairing.RepairRecord; clip?: repairing.ClipRecord; protected?: ProtectedRecord };
  /** For a JPEG that was repaired. */
  repairs?: repairing.LayerRepair[];
  /** Absent where the encoded form is a PNG of these values. */
  digest?: Digest;
}

/** With an `imageFolder`, every encoded image is also saved there. */
export async function openConditions(tensors: StoredTensor[], scratch: string, imageFolder?: string) {
  const flat = new FlatWeights(tensors);
  const names = tensors.map(({ name }) => name);
  const layerOf = new Map(names.map((name, layer) => [name, layer]));
  const counted = (read: LayerReader) => ({ read, histograms: flat.histograms(read) });
  const readSource: LayerReader = (layer, first, count) => readHalves(tensors[layer], first, count);
  const baseline = counted(
    await flat.store(
      path.join(scratch, 'baseline'),
      readSource,
      (tile) => Promise.resolve(tile),
      (tile) => tile,
    ),
  );
  if (imageFolder) fs.mkdirSync(imageFolder);

  const onImage = (id: string, extension: string) => (image: Buffer, tile: number) => {
    const name = `${id}-${String(tile).padStart(3, '0')}.${extension}`;
    if (imageFolder) fs.writeFileSync(path.join(imageFolder, name), image);
    return digestOf(image);
  };

  async function throughJpeg() {
    const digests: Digest[] = [];
    async function roundTrip(tile: Uint16Array) {
      const image = await encodeJpeg(tile, flat.width);
      return { image, halves: await decodeRgb(image, tile.length) };
    }
    const read = await flat.store(
      path.join(scratch, 'jpeg'),
      baseline.read,
      roundTrip,
      ({ image, halves }) => {
        digests.push(onImage('jpeg_q100_raw', 'jpg')(image, digests.length));
        return halves;
      },
    );
    return { ...counted(read), digest: combineDigests(digests) };
  }
  let jpegOnce: ReturnType<typeof throughJpeg> | undefined;
  const jpeg = () => (jpegOnce ??= throughJpeg());
  let repaired: ReturnType<typeof repairing.repairLayers> | undefined;

  async function compute({ condition_id: id, source, repair, clip }: Condition): Promise<ConditionValues> {
    if (source === 'canonical_png') return baseline;
    if (source === 'protected') {
      const result = await protectPlanes(flat, baseline.read, path.join(scratch, id), onImage(id, 'bin'));
      return { ...result, ...counted(result.read) };
    }
    const raw = await jpeg();
    if (!repair) return raw;
    if (repaired?.record.method !== repair) repaired = repairing.repairLayers(names, raw.histograms, repair);
    const clipped = clip ? repairing.clipLayers(names, repaired, clip) : undefined;
    const { repairs, histograms } = clipped ?? repaired;
    const read: LayerReader = (layer, ...range) =>
      repairing.applyRepair(raw.read(layer, ...range), repairs[layer]);
    const records = { repair: repaired.record, ...(clipped && { clip: clipped.record }) };
    return { read, histograms, repairs, records };
  }

  let jpegComparisons: ReturnType<typeof repairing.splitOutliers> | undefined;
  async function comparisonsFor({ source }: Condition, { read, repairs }: ConditionValues) {
    if (source !== 'jpeg_q100') return [pairComparison(flat.paired(baseline.read, read))];
    const raw = await jpeg();
    jpegComparisons ??= repairing.splitOutliers(flat.paired(baseline.read, raw.read), names, raw.histograms);
    return jpegComparisons(repairs);
  }

  /** By the hash of a tile's values. */
  const pngDigests = new Map<string, Digest>();
  async function hashAndEncode(id: string, { read, digest }: ConditionValues) {
    const hash = createHash('sha256');
    const digests: Digest[] = [];
    let tiles = 0;
    const encoded = mapConcurrently(flat.tiles(read), async (tile) => {
      hash.update(bytesOf(tile));
      if (digest) return digest;
      const [key, number] = [sha256([bytesOf(tile)]), tiles++];
      if (imageFolder || !pngDigests.has(key))
        pngDigests.set(key, onImage(id, 'png')(await encodePng(tile, flat.width), number));
      return pngDigests.get(key) as Digest;
    });
    for await (const each of encoded) digests.push(each);
    return { valuesSha256: hash.digest('hex'), digest: digest ?? combineDigests(digests) };
  }

  async function measure(condition: Condition) {
    const [id, values] = [condition.condition_id, await compute(condition)];
    const parts = await comparisonsFor(condition, values);
    const layers = flat.layers.map(({ count }, at) => {
      return { name: names[at], count, histograms: () => [baseline.histograms[at], values.histograms[at]] };
    });
    // PNGs are encoded on other threads while this one compares.
    const [encoded, diagnosis] = await Promise.all([hashAndEncode(id, values), diagnose(layers, parts)]);
    return { id, values, ...encoded, ...diagnosis };
  }

  /** Reads a condition's values by tensor. */
  function halvesOf({ read }: ConditionValues): typeof readHalves {
    return ({ name }, first, count) => read(layerOf.get(name) as number, first, count);
  }
  return { flat, baseline, jpeg, compute, measure, halvesOf };
}
