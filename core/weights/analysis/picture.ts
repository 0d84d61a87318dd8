/** Draws part of a tensor. It reads only the rows that the picture shows. */
import { narrowFloat16, type Floats } from '../../formats/tensors/floats.ts';
import { countOf, readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { chunkRanges, type ValueReader } from '../model/source.ts';
import { COLOURS, pictureLayout, type Region, type View } from './picture-layout.ts';

/** Up to this many values are read for a picture, so that a lone NaN shows. Beyond it, rows are skipped. */
const MAX_READ = 1 << 23;
const SAMPLES = 64;

export interface Picture {
  width: number;
  height: number;
  /** RGBA. */
  pixels: Uint8Array;
  /** The magnitude at which the colours are at their fullest. */
  scale: number;
}

export interface PictureSource {
  tensor: StoredTensor;
  view: View;
  /** The values that are shown, and for a difference the ones that are subtracted from them. */
  read: ValueReader;
  original?: ValueReader;
}

function valuesOf(source: PictureSource, first: number, count: number): Floats {
  const { tensor, view, read, original = readValues } = source;
  const values = read(tensor, first, count);
  if (view !== 'difference') return values;
  const before = original(tensor, first, count);
  const gaps = new Float64Array(count);
  for (let i = 0; i < count; i++) gaps[i] = Object.is(values[i], before[i]) ? 0 : values[i] - before[i];
  return gaps;
}

/** The 99th percentile of the magnitudes in a sample. It does not depend on the region, so zooming keeps the colours. */
export function colourScale(source: PictureSource): number {
  const count = countOf(source.tensor);
  const sample = [...chunkRanges(count, Math.max(256, Math.ceil(count / SAMPLES)))]
    .flatMap(([first, most]) => [...valuesOf(source, first, Math.min(most, 256))])
    .filter((value) => Number.isFinite(value) && value !== 0);
  return Float64Array.from(sample, Math.abs).sort()[Math.floor(0.99 * sample.length)] ?? Number.MIN_VALUE;
}

/** A cell shows its first value, but a NaN or an infinity wins, and in a difference so does the largest. */
function sampleCells(source: PictureSource, region: Region, width: number, height: number) {
  const { x, y, width: columnsShown, height: rowsShown } = region;
  const { tensor, view } = source;
  const { columns } = pictureLayout(tensor.shape, view);
  const total = countOf(tensor);
  const [cells, filled] = [new Float64Array(width * height), new Uint8Array(width * height)];
  const stride = Math.ceil((columnsShown * rowsShown) / MAX_READ);
  const largestWins = view === 'difference';
  const rowsAtOnce =
    stride === 1 && columns < 4 * columnsShown ? Math.max(1, Math.floor((1 << 18) / columns)) : 1;
  let block: Floats = new Float32Array(0);
  let blockStart = 0;
  for (let line = 0; line < height; line++) {
    const end = Math.floor(((line + 1) * rowsShown) / height);
    for (let row = Math.floor((line * rowsShown) / height); row < end; row += stride) {
      const first = (y + row) * columns + x;
      const count = Math.min(columnsShown, total - first);
      if (count <= 0) continue;
      if (first + count > blockStart + block.length) {
        blockStart = first;
        block = valuesOf(source, first, Math.min((rowsAtOnce - 1) * columns + count, total - first));
      }
      for (let column = 0; column < count; column++) {
        const value = block[first - blockStart + column];
        const cell = line * width + Math.floor((column * width) / columnsShown);
        if (filled[cell] && value - value === 0 && !(largestWins && Math.abs(value) > Math.abs(cells[cell])))
          continue;
        cells[cell] = value;
        filled[cell] = 1;
      }
    }
  }
  return { cells, filled };
}

function paint(cells: Float64Array, filled: Uint8Array, view: View, scale: number): Uint8Array {
  const pixels = new Uint8Array(4 * cells.length);
  const halves = view === 'values' || view === 'difference' ? null : narrowFloat16(cells);
  for (let cell = 0; cell < cells.length; cell++) {
    if (!filled[cell]) continue;
    const [value, at] = [cells[cell], 4 * cell];
    pixels[at + 3] = 255;
    if (halves) {
      const [high, low] = [halves[cell] >> 8, halves[cell] & 255];
      if (view === 'codec') [pixels[at], pixels[at + 1]] = [high, low];
      else pixels[at] = pixels[at + 1] = pixels[at + 2] = view === 'high' ? high : low;
    } else if (Number.isFinite(value)) {
      const full = value < 0 ? COLOURS.negative : COLOURS.positive;
      const share = Math.min(1, Math.abs(value) / scale);
      for (let c = 0; c < 3; c++)
        pixels[at + c] = COLOURS.zero[c] + share * (full[c] - COLOURS.zero[c]) + 0.5;
    } else pixels.set(Number.isNaN(value) ? COLOURS.nan : COLOURS.infinite, at);
  }
  return pixels;
}

/** The region is of whole values within the grid. The picture has a pixel for each, or `maxSize` if that is smaller. */
export function drawPicture(
  source: PictureSource,
  region: Region,
  maxSize: { width: number; height: number },
  scale = colourScale(source),
): Picture {
  const [width, height] = [Math.min(region.width, maxSize.width), Math.min(region.height, maxSize.height)];
  const { cells, filled } = sampleCells(source, region, width, height);
  return { width, height, pixels: paint(cells, filled, source.view, scale), scale };
}
