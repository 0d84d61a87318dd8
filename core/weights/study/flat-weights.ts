/** A model's float tensors laid end to end as fp16, as one tall image. It is kept on disk, and coded in tiles. */
import fs from 'node:fs';
import { countOf, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { bytesOf, readAt } from '../../system/files.ts';
import type { LayerPairs } from '../analysis/diagnostics.ts';
import { Fp16Counter, type Fp16Histogram } from '../analysis/histogram.ts';
import { STUDY_IMAGE_WIDTH } from '../analysis/picture-layout.ts';
import { mapConcurrently } from '../model/map-concurrently.ts';
import { chunkRanges } from '../model/source.ts';

/** JPEG codes blocks of eight rows each by itself, so tiles decode to the very pixels that one image would. */
const TILE_ROWS = 1024;

/** Gives `count` values of a layer from `first` on. */
export type LayerReader = (layer: number, first: number, count: number) => Uint16Array;

export class FlatWeights {
  readonly layers: { start: number; count: number }[];
  readonly count: number;
  readonly width: number;
  readonly height: number;

  constructor(tensors: StoredTensor[]) {
    let end = 0;
    this.layers = tensors.map(countOf).map((count) => ({ count, start: (end += count) - count }));
    this.count = end;
    this.width = Math.min(end, STUDY_IMAGE_WIDTH);
    this.height = Math.ceil(end / this.width);
  }

  /** Without the padding of the last. */
  *tiles(read: LayerReader): Generator<Uint16Array> {
    let layer = 0;
    for (const [start, size] of chunkRanges(this.count, TILE_ROWS * this.width)) {
      const tile = new Uint16Array(size);
      for (let filled = 0; filled < size;) {
        const first = start + filled - this.layers[layer].start;
        const count = Math.min(size - filled, this.layers[layer].count - first);
        tile.set(read(layer, first, count), filled);
        filled += count;
        if (first + count === this.layers[layer].count) layer++;
      }
      yield tile;
    }
  }

  paired(baseline: LayerReader, candidate: LayerReader): LayerPairs {
    return this.layers.map(
      ({ count }, layer) =>
        function* () {
          for (const range of chunkRanges(count))
            yield [baseline(layer, ...range), candidate(layer, ...range)];
        },
    );
  }

  histograms(read: LayerReader): Fp16Histogram[] {
    const counter = new Fp16Counter();
    return this.layers.map(({ count }, layer) => {
      for (const range of chunkRanges(count)) counter.addAll(read(layer, ...range));
      return counter.take();
    });
  }

  /**
   * Passes a few tiles at a time through `convert`, and its results in their order through `take`. What that gives is
   * written to a file, whose reader is returned. The file stays open for the life of the process.
   */
  async store<Result>(
    file: string,
    read: LayerReader,
    convert: (tile: Uint16Array) => Promise<Result>,
    take: (result: Result) => Uint16Array,
  ): Promise<LayerReader> {
    const descriptor = fs.openSync(file, 'w+');
    for await (const result of mapConcurrently(this.tiles(read), convert))
      fs.writeFileSync(descriptor, bytesOf(take(result)));
    return (layer, first, count) =>
      new Uint16Array(readAt(descriptor, 2 * (this.layers[layer].start + first), 2 * count).buffer);
  }
}
