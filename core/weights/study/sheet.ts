/** A model's float tensors laid end to end as fp16, as one tall image. It is kept on disk, and coded in tiles. */
import fs from 'node:fs';
import { countOf, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { bytesOf, readAt } from '../../system/files.ts';
import { Counter, type Census } from '../analysis/fp16-histogram.ts';
import type { Pair } from '../analysis/pairs.ts';
import { CODEC_WIDTH } from '../model/grid.ts';
import { stretches } from '../model/source.ts';

/** JPEG codes blocks of eight rows each by itself, so tiles decode to the very pixels that one image would. */
const TILE_ROWS = 1024;

/** Gives `count` values of a layer from `first` on. */
export type LayerReader = (layer: number, first: number, count: number) => Uint16Array;

export class Sheet {
  readonly layers: { tensor: StoredTensor; name: string; start: number; count: number }[];
  readonly count: number;
  readonly width: number;
  readonly height: number;

  constructor(tensors: StoredTensor[]) {
    let end = 0;
    this.layers = tensors.map((tensor) => {
      const count = countOf(tensor);
      return { tensor, name: tensor.name, count, start: (end += count) - count };
    });
    this.count = end;
    this.width = Math.min(end, CODEC_WIDTH);
    this.height = Math.ceil(end / this.width);
  }

  /** Without the padding of the last. */
  *tiles(read: LayerReader): Generator<Uint16Array> {
    let layer = 0;
    for (const [start, size] of stretches(this.count, TILE_ROWS * this.width)) {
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

  /** For each layer, a way to go through it in both. */
  paired(baseline: LayerReader, candidate: LayerReader): (() => Iterable<Pair>)[] {
    return this.layers.map(
      ({ count }, layer) =>
        function* () {
          for (const stretch of stretches(count))
            yield [baseline(layer, ...stretch), candidate(layer, ...stretch)];
        },
    );
  }

  censuses(read: LayerReader): Census[] {
    const counter = new Counter();
    return this.layers.map(({ count }, layer) => {
      for (const stretch of stretches(count)) counter.addAll(read(layer, ...stretch));
      return counter.take();
    });
  }

  /** Writes tiles to a file, and returns the reader of that. The file stays open for the life of the process. */
  async spool(file: string, tiles: AsyncIterable<Uint16Array> | Iterable<Uint16Array>): Promise<LayerReader> {
    const descriptor = fs.openSync(file, 'w+');
    for await (const tile of tiles) fs.writeFileSync(descriptor, bytesOf(tile));
    return (layer, first, count) =>
      new Uint16Array(readAt(descriptor, 2 * (this.layers[layer].start + first), 2 * count).buffer);
  }
}
