/** Measures a model's loss on a text, over consecutive windows of its context. The text is streamed. */
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { TextReader } from '../data/reader.ts';
import { collectSources, describeSkipped, type TextOptions } from '../data/sources.ts';
import { unknownCharacters, Alphabet } from '../data/tokenizers/char.ts';
import { encodeStream } from '../data/tokenizers/streaming.ts';
import { windowsLoss } from '../engines/interface/model.ts';
import type { CallContext } from '../rpc/protocol.ts';
import { cancellation, refusal } from '../system/errors.ts';
import { plural } from '../system/units.ts';
import type { LoadedModel } from './loaded-model.ts';

/** The text can be read more than once. Its notes are whole only after that. */
export function openText(paths: string[], options: TextOptions) {
  const { sources, skipped } = collectSources(paths, options);
  const reader = new TextReader();
  return {
    read: () => reader.read(sources),
    notes: () => [...(skipped.length ? [`Skipped ${describeSkipped(skipped, 20)}.`] : []), ...reader.notes],
  };
}

export function textTooShort(tokens: number, context: number): Error {
  const message = `The text is too short: it has ${plural(tokens, 'token')}, and one window needs ${context + 1}.`;
  return refusal('corpus-too-short', message, 'Give more text.');
}

export interface Evaluation {
  /** In nats/token. */
  loss: number;
  /** The tokens that were predicted: all but the first and those of an incomplete last window. */
  tokens: number;
  bits_per_byte: number;
  windows: number;
  tokens_in_text: number;
  notes: string[];
}

export async function evaluate(
  { model, checkpoint: { tokenizer, notes }, shape }: LoadedModel,
  options: TextOptions & { data: string[] },
  { signal, emit }: CallContext<number>,
): Promise<Evaluation> {
  const text = openText(options.data, options);
  const { length, sequences } = shape;
  const alphabet = new Alphabet();
  let totalBytes = 0;
  for (const piece of text.read()) {
    alphabet.add(piece);
    totalBytes += Buffer.byteLength(piece);
  }
  const unknown = tokenizer.unknownIn(alphabet.sorted().join(''));
  if (unknown.length > 0) throw unknownCharacters(unknown);

  const total = { loss: 0, windows: 0, bytes: 0, tokens: 0 };
  /** Tokens not yet used as inputs. A window's last target is the next one's first input. */
  let waiting = new Uint32Array(0);
  async function scoreWhile(atLeast: number): Promise<void> {
    for (let ready; (ready = Math.floor((waiting.length - 1) / length)) >= atLeast;) {
      const count = Math.min(ready, sequences);
      const windows = Array.from({ length: count }, (_, i) =>
        waiting.subarray(i * length, (i + 1) * length + 1),
      );
      total.loss += await windowsLoss(model, windows, shape);
      total.windows += count;
      for (const token of waiting.subarray(1, count * length + 1))
        total.bytes += tokenizer.bytesOf(token).length;
      waiting = waiting.subarray(count * length);
      emit(total.bytes / totalBytes);
      await yieldToEvents();
      if (signal.aborted) throw cancellation();
    }
  }
  for (const { tokens } of encodeStream(tokenizer, text.read())) {
    const joined = new Uint32Array(waiting.length + tokens.length);
    joined.set(waiting);
    joined.set(tokens, waiting.length);
    waiting = joined;
    total.tokens += tokens.length;
    await scoreWhile(sequences);
  }
  await scoreWhile(1);

  if (total.windows === 0) throw textTooShort(total.tokens, length);
  return {
    loss: total.loss / (total.windows * length),
    tokens: total.windows * length,
    bits_per_byte: total.loss / Math.LN2 / total.bytes,
    windows: total.windows,
    tokens_in_text: total.tokens,
    notes: [...notes, ...text.notes()],
  };
}
