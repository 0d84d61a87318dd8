/** Which windows of the corpus a step trains on, and which an evaluation scores. */
import type { TokenFile } from '../../data/corpus.ts';
import type { Batch, BatchShape } from '../../engines/interface/engine.ts';
import { packWindows, windowsLoss, type Model } from '../../engines/interface/model.ts';
import { STREAM, uniformStream } from '../../nn/random.ts';

type Shape = Pick<BatchShape, 'sequences' | 'length'>;

/** It depends on the seed and the step alone, so a resumed run needs no memory of earlier batches. */
export function trainingBatch(tokens: TokenFile, shape: Shape, seed: number, step: number): Batch {
  const uniform = uniformStream([seed, STREAM.batches], step);
  const window = () => tokens.read(Math.floor(uniform() * (tokens.length - shape.length)), shape.length + 1);
  return packWindows(Array.from({ length: shape.sequences }, window), shape);
}

/** The starts of up to `most` non-overlapping windows, spread evenly. The same for every step and seed. */
export function validationWindows(tokenCount: number, length: number, most: number): number[] {
  const available = Math.floor(Math.max(0, tokenCount - 1) / length);
  const count = Math.min(most, available);
  return Array.from({ length: count }, (_, index) => Math.floor((index * available) / count) * length);
}

/** The mean loss over fixed windows; null if the text is too short for one. */
export async function validationLoss(
  model: Model,
  tokens: TokenFile,
  shape: Shape,
  batches: number,
): Promise<number | null> {
  const starts = validationWindows(tokens.length, shape.length, batches * shape.sequences);
  let total = 0;
  // Each batch is handed over before the one before it is waited for, so that a GPU is never idle.
  let earlier = Promise.resolve(0);
  for (let first = 0; first < starts.length; first += shape.sequences) {
    const windows = starts
      .slice(first, first + shape.sequences)
      .map((start) => tokens.read(start, shape.length + 1));
    const next = windowsLoss(model, windows, shape);
    next.catch(() => {});
    total += await earlier;
    earlier = next;
  }
  return starts.length > 0 ? (total + (await earlier)) / (starts.length * shape.length) : null;
}
