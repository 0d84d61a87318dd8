/** Which windows of the corpus a step trains on, and which an evaluation scores. */
import { sum } from 'd3-array';
import { rangesBySource, type Corpus } from '../../data/corpus.ts';
import type { TokenRange } from '../../data/token-range.ts';
import { countedTokens, type Batch, type BatchShape } from '../../engines/interface/engine.ts';
import type { Model } from '../../engines/interface/model.ts';
import { packCounted, type CountedWindow } from '../../infer/windows.ts';
import { STREAM, uniformStream } from '../../nn/random.ts';
import { sequencesBySource } from '../run/mixture.ts';

type Shape = Pick<BatchShape, 'sequences' | 'length'>;

/** A window with none of the assistant's tokens is drawn again so often, before the next reply is taken. */
const MAX_DRAWS = 8;

/** The window that the token at `position` is an input of. */
function windowAt(tokens: TokenRange, position: number, length: number): CountedWindow & { start: number } {
  const start = tokens.windowStart(position, length);
  return { start, tokens: tokens.read(start, length + 1), counts: tokens.counts(start, length + 1) };
}

const hasTarget = ({ counts }: CountedWindow) => !counts || counts.includes(1, 1);

function windowFrom(tokens: TokenRange, position: number, length: number) {
  const window = windowAt(tokens, position, length);
  if (hasTarget(window)) return window;
  const target = tokens.nextCounted(position + 1) ?? tokens.nextCounted(1);
  return target === null ? window : windowAt(tokens, target - 1, length);
}

function drawWindow(tokens: TokenRange, length: number, uniform: () => number): CountedWindow {
  // A window of chats may run past the end, so that the last chats are drawn as often as any.
  const places = tokens.length - (tokens.hasChats ? 1 : length);
  for (let draws = 1; draws < MAX_DRAWS; draws++) {
    const window = windowAt(tokens, Math.floor(uniform() * places), length);
    if (hasTarget(window)) return window;
  }
  return windowFrom(tokens, Math.floor(uniform() * places), length);
}

/** A batch depends on the seed and the step alone, so a resumed run needs no memory of earlier ones. */
export function trainingBatches(
  corpus: Corpus,
  mix: number[] | undefined,
  shape: Shape,
  seed: number,
): (step: number) => Batch {
  const sources = mix ? rangesBySource(corpus, 'train').map(({ tokens }) => tokens) : [corpus.train];
  return (step) => {
    const uniform = uniformStream([seed, STREAM.batches], step);
    const windows = sequencesBySource(mix ?? [1], shape.sequences, step).flatMap((length, source) =>
      Array.from({ length }, () => drawWindow(sources[source], shape.length, uniform)),
    );
    return packCounted(windows, shape);
  };
}

/** The starts of up to `most` non-overlapping windows, spread evenly. The same for every step and seed. */
export function validationWindows(tokenCount: number, length: number, most: number): number[] {
  const available = Math.floor(Math.max(0, tokenCount - 1) / length);
  const count = Math.min(most, available);
  return Array.from({ length: count }, (_, index) => Math.floor((index * available) / count) * length);
}

/** The mean loss over fixed windows, and how many tokens of all the text count; null if it is too short for a window. */
async function sourceLoss(model: Model, tokens: TokenRange, shape: Shape, batches: number) {
  const { sequences, length } = shape;
  const positions = validationWindows(tokens.length, length, batches * sequences);
  const starts = tokens.hasChats
    ? [...new Set(positions.map((position) => windowFrom(tokens, position, length).start))]
    : positions;
  let [total, counted] = [0, 0];
  // Each batch is handed over before the one before it is waited for, so that a GPU is never idle.
  let earlier = Promise.resolve(0);
  for (let first = 0; first < starts.length; first += sequences) {
    const windows = starts.slice(first, first + sequences).map((start) => windowAt(tokens, start, length));
    const batch = packCounted(windows, shape);
    const next = model.losses(batch).then((losses) => losses.reduce((all, loss) => all + loss, 0));
    next.catch(() => {});
    counted += countedTokens(batch);
    total += await earlier;
    earlier = next;
  }
  total += await earlier;
  return counted > 0 ? { loss: total / counted, weight: (tokens.length * counted) / starts.length } : null;
}

export interface Validation {
  /** Of all the validation text: each source weighs as its tokens that count do. */
  loss: number;
  bySource: Record<string, number>;
}

/** Each source gets up to `batches`. Null if none has a window. */
export async function validate(
  model: Model,
  corpus: Corpus,
  shape: Shape,
  batches: number,
): Promise<Validation | null> {
  const scored = [];
  for (const { name, tokens } of rangesBySource(corpus, 'val')) {
    const score = await sourceLoss(model, tokens, shape, batches);
    if (score) scored.push({ name, ...score });
  }
  if (scored.length === 0) return null;
  const all = sum(scored, ({ weight }) => weight);
  return {
    // Not d3's sum, which would pass over a loss of NaN.
    loss: scored.reduce((mean, { loss, weight }) => mean + loss * (weight / all), 0),
    bySource: Object.fromEntries(scored.map(({ name, loss }) => [name, loss])),
  };
}
