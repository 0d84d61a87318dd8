/** A model's loss on any text, over consecutive windows of its context. The text is streamed. */
import { setImmediate as breathe } from 'node:timers/promises';
import { TextReader } from '../data/reader.ts';
import { collectSources, describeSkipped, type TextOptions } from '../data/sources.ts';
import { unknownCharacters, Alphabet } from '../data/tokenizers/char.ts';
import { encodeStream } from '../data/tokenizers/streaming.ts';
import { windowsLoss } from '../engines/interface/model.ts';
import type { CallContext } from '../rpc/protocol.ts';
import { cancellation, refusal } from '../system/errors.ts';
import { plural } from '../system/units.ts';
import type { LoadedModel } from './loaded-model.ts';

export interface Evaluation {
  /** Nats a token. */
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
  text: TextOptions & { data: string[] },
  { signal, emit }: CallContext<number>,
): Promise<Evaluation> {
  const { sources, skipped } = collectSources(text.data, text);
  const { length, sequences } = shape;
  const reader = new TextReader();
  const alphabet = new Alphabet();
  let totalBytes = 0;
  for (const piece of reader.read(sources)) {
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
      await breathe();
      if (signal.aborted) throw cancellation();
    }
  }
  for (const { tokens } of encodeStream(tokenizer, reader.read(sources))) {
    const joined = new Uint32Array(waiting.length + tokens.length);
    joined.set(waiting);
    joined.set(tokens, waiting.length);
    waiting = joined;
    total.tokens += tokens.length;
    await scoreWhile(sequences);
  }
  await scoreWhile(1);

  if (total.windows === 0) {
    const message = `The text is too short: it has ${plural(total.tokens, 'token')}, and one window needs ${length + 1}.`;
    throw refusal('corpus-too-short', message, 'Evaluate on more text.');
  }
  return {
    loss: total.loss / (total.windows * length),
    tokens: total.windows * length,
    bits_per_byte: total.loss / Math.LN2 / total.bytes,
    windows: total.windows,
    tokens_in_text: total.tokens,
    notes: [
      ...notes,
      ...(skipped.length ? [`Skipped ${describeSkipped(skipped, 20)}.`] : []),
      ...reader.notes,
    ],
  };
}
