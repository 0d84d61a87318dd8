/** Measures a model's loss on text, over consecutive windows of its context. The text is streamed. */
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { groups, sum } from 'd3-array';
import { COUNTS, segmentEncoder, segmentsOf, type Encoded } from '../data/encode.ts';
import { lengthOf } from '../data/pieces.ts';
import { TextReader } from '../data/reader.ts';
import { nameOf } from '../data/sections.ts';
import { findHeldOutText } from '../data/selection.ts';
import type { Source, TextOptions } from '../data/source.ts';
import { skippedNotes } from '../data/sources.ts';
import { addToAlphabet, choiceForFiles } from '../data/tokenize.ts';
import { unknownCharacters, Alphabet } from '../data/tokenizers/char.ts';
import { withChatTemplate } from '../data/tokenizers/chat.ts';
import type { Tokenizer } from '../data/tokenizers/tokenizer.ts';
import { IGNORED } from '../engines/interface/engine.ts';
import type { Checkpoint } from '../models/checkpoint.ts';
import type { CallContext } from '../rpc/protocol.ts';
import { cancellation, refusal } from '../system/errors.ts';
import { formatInteger, formatList, plural } from '../system/units.ts';
import type { LoadedModel } from './loaded-model.ts';
import { defaultContext, defaultContextNotes, packCounted, type CountedWindow } from './windows.ts';

/** The text can be read more than once. Its notes are whole only after that. */
export function openText(paths: string[], options: TextOptions) {
  const { sources, skipped, notes } = findHeldOutText(paths, options);
  const reader = new TextReader();
  return {
    sources,
    reader,
    read: () => reader.read(sources),
    notes: () => [...notes, ...skippedNotes(skipped), ...reader.notes],
  };
}

export function textTooShort(tokens: number, context: number): Error {
  const message = `The text is too short: it has ${plural(tokens, 'token')}, and one window needs ${context + 1}.`;
  return refusal('corpus-too-short', message, 'Give more text.');
}

export interface EvaluationRequest extends TextOptions {
  data: string[];
  eos?: 'on' | 'off';
  blockSize?: number;
}

export interface Evaluation {
  /** In nats/token. */
  loss: number;
  /** The loss on each path, by its last part. */
  by_source: Record<string, number>;
  /** The tokens that were predicted: all but the first and those of an incomplete last window, or of chats the assistant's. */
  tokens: number;
  bits_per_byte: number;
  windows: number;
  /** The length of a window. */
  block_size: number;
  tokens_in_text: number;
  notes: string[];
}

export function evaluationContext({ config, folder }: Checkpoint, { blockSize }: EvaluationRequest): number {
  if (blockSize === undefined) return defaultContext(config);
  if (Number.isInteger(blockSize) && blockSize >= 1 && blockSize <= config.blockSize) return blockSize;
  throw refusal(
    'bad-setting',
    `{setting:blockSize} ${blockSize} does not fit the model in ${folder}.`,
    `It must be a whole number from 1 to ${formatInteger(config.blockSize)}.`,
  );
}

/** A window's last target is the next one's first input. Each chat has windows of its own, so that it sees no other. */
function* windowsOf(encoded: Iterable<Encoded>, length: number): Generator<CountedWindow> {
  let waiting = new Uint32Array(0);
  for (const { tokens, flags } of encoded) {
    if (flags) {
      for (let start = 0; start < tokens.length - 1; start += length) {
        const counts = flags.subarray(start, start + length + 1).map((each) => each & COUNTS);
        if (counts.includes(1, 1)) yield { tokens: tokens.subarray(start, start + length + 1), counts };
      }
      continue;
    }
    const joined = new Uint32Array(waiting.length + tokens.length);
    joined.set(waiting);
    joined.set(tokens, waiting.length);
    for (waiting = joined; waiting.length > length; waiting = waiting.subarray(length))
      yield { tokens: waiting.subarray(0, length + 1), counts: null };
  }
}

/** A model cannot gain a token here, as it does in training. */
function tokenizerFor({ tokenizer }: Checkpoint, files: Source[], eos: boolean): Tokenizer {
  choiceForFiles({ kind: 'given', tokenizer }, files);
  const hasChats = files.some(({ chats }) => chats);
  if (tokenizer.roles.endToken !== null || !(eos || (hasChats && tokenizer.roles.chatTemplate === null)))
    return hasChats ? withChatTemplate(tokenizer) : tokenizer;
  throw refusal(
    'no-end-token',
    `The model has no end-of-text token, which ${eos ? '{setting:eos=on}' : 'a chat'} needs.`,
    eos
      ? 'Leave {setting:eos} out.'
      : 'For the text of the chats alone, use {setting:field=messages.content}.',
  );
}

export async function evaluate(
  { model, checkpoint, shape }: LoadedModel,
  options: EvaluationRequest,
  { signal, emit }: CallContext<number>,
): Promise<Evaluation> {
  const { sources, reader, notes } = openText(options.data, options);
  const eos = options.eos === 'on';
  const tokenizer = tokenizerFor(checkpoint, sources, eos);
  const pause = async () => {
    await yieldToEvents();
    if (signal.aborted) throw cancellation();
  };

  // A first reading finds what is wrong with the text, before the time to score it is spent.
  const alphabet = new Alphabet();
  let totalLength = 0;
  for (const { items } of reader.pieces(sources, false)) {
    if (tokenizer.kind === 'char') addToAlphabet(alphabet, items, tokenizer);
    totalLength += sum(items, lengthOf);
    await pause();
  }
  const unknown = tokenizer.unknownIn(alphabet.sorted().join(''));
  if (unknown.length > 0) throw unknownCharacters(unknown);

  const encode = segmentEncoder(tokenizer, eos);
  let doneLength = 0;
  async function score(files: Source[]) {
    const total = { loss: 0, windows: 0, bytes: 0, counted: 0, tokens: 0 };
    /** Of the segment that is being scored. */
    let lengthPerToken = 0;
    function* encoded() {
      for (const segment of segmentsOf(tokenizer, reader.pieces(files, eos))) {
        const each = encode(segment);
        total.tokens += each.tokens.length;
        lengthPerToken = lengthOf(segment.item) / (each.tokens.length || 1) || lengthPerToken;
        yield each;
      }
    }
    async function add(windows: CountedWindow[]) {
      const batch = packCounted(windows, shape);
      total.loss += (await model.losses(batch)).reduce((all, loss) => all + loss, 0);
      total.windows += windows.length;
      for (const target of batch.targets.filter((each) => each !== IGNORED)) {
        total.counted++;
        total.bytes += eos && target === tokenizer.roles.endToken ? 0 : tokenizer.bytesOf(target).length;
      }
      doneLength += lengthPerToken * sum(windows, ({ tokens }) => tokens.length - 1);
      emit(Math.min(1, doneLength / totalLength));
      await pause();
    }
    const windows: CountedWindow[] = [];
    for (const window of windowsOf(encoded(), shape.length))
      if (windows.push(window) === shape.sequences) await add(windows.splice(0));
    if (windows.length > 0) await add(windows);
    return total;
  }

  // The loss of the whole is that of the files joined, whose windows are not those of each path alone.
  const bySource = groups(sources, nameOf);
  if (bySource.length > 1) totalLength *= 2;
  const all = await score(sources);
  if (all.windows === 0) throw textTooShort(all.tokens, shape.length);
  const scored = [];
  for (const [name, files] of bySource)
    scored.push({ name, ...(bySource.length > 1 ? await score(files) : all) });
  const short = scored.filter(({ windows }) => windows === 0);
  return {
    loss: all.loss / all.counted,
    by_source: Object.fromEntries(
      scored.flatMap(({ name, loss, counted }) => (counted ? [[name, loss / counted]] : [])),
    ),
    tokens: all.counted,
    bits_per_byte: all.loss / Math.LN2 / all.bytes,
    windows: all.windows,
    block_size: shape.length,
    tokens_in_text: all.tokens,
    notes: [
      ...checkpoint.notes,
      ...(options.blockSize === undefined ? defaultContextNotes(checkpoint.config) : []),
      ...notes(),
      ...(short.length > 0
        ? [`Too short for a loss of their own: ${formatList(short.map(({ name }) => name))}.`]
        : []),
    ],
  };
}
