/** The text on which a model is calibrated or scored, cut as `anneal eval` cuts it. */
import { TextReader } from '../../data/reader.ts';
import { collectSources, describeSkipped, type TextOptions } from '../../data/sources.ts';
import { encodeStream } from '../../data/tokenizers/streaming.ts';
import { openCheckpoint, type Checkpoint } from '../../models/checkpoint.ts';
import { parameterCount } from '../../models/registry.ts';
import { AnnealError, refusal } from '../../system/errors.ts';
import { formatCompact, plural } from '../../system/units.ts';
import { counterparts, type WeightSource } from './source.ts';

const MOST_TOKENS = 4e6;

/** A context's worth of tokens, and the one that follows. */
export type Window = Uint32Array;

/** Its tensors are the source's own, which is how the changes to a tensor are looked up. */
export function checkpointOf(source: WeightSource): Checkpoint {
  try {
    const checkpoint = openCheckpoint(source.path);
    const outside = [...checkpoint.tensors.values()].find(({ file }) => !source.files.includes(file));
    if (outside)
      throw refusal(
        'not-a-checkpoint',
        `The model in ${source.folder} has weights in ${outside.file}, outside ${source.path}.`,
        '',
      );
    const own = counterparts(source);
    const tensors = [...checkpoint.tensors].map(
      ([name, stored]) => [name, own(stored.name) ?? stored] as const,
    );
    return { ...checkpoint, tensors: new Map(tensors) };
  } catch (error) {
    if (!(error instanceof AnnealError)) throw error;
    const hint = 'Give a GPT-2 folder with its configuration and tokenizer, or leave {setting:data} out.';
    throw refusal(error.code, `Text needs a model that Anneal can run. ${error.message}`, hint);
  }
}

export function readWindows(
  { config, tokenizer }: Checkpoint,
  data: string[],
  options: TextOptions,
  notes: string[],
): Window[] {
  const { sources, skipped } = collectSources(data, options);
  const reader = new TextReader();
  const tokens = new Uint32Array(MOST_TOKENS);
  let count = 0;
  for (const piece of encodeStream(tokenizer, reader.read(sources))) {
    tokens.set(piece.tokens.slice(0, MOST_TOKENS - count), count);
    if ((count += piece.tokens.length) < MOST_TOKENS) continue;
    notes.push(`Only the first ${formatCompact((count = MOST_TOKENS))} tokens of the text are used.`);
    break;
  }
  notes.push(...(skipped.length ? [`Skipped ${describeSkipped(skipped, 20)}.`] : []), ...reader.notes);
  const length = config.blockSize;
  if (count <= length) {
    const message = `The text is too short: it has ${plural(count, 'token')}, and one window needs ${length + 1}.`;
    throw refusal('corpus-too-short', message, 'Give more text.');
  }
  return Array.from({ length: Math.floor((count - 1) / length) }, (_, at) =>
    tokens.subarray(at * length, (at + 1) * length + 1),
  );
}

/** Up to `most` of the items, at even distances. */
export function spreadOut<T>(items: T[], most: number): T[] {
  const count = Math.min(items.length, most);
  return Array.from({ length: count }, (_, index) => items[Math.floor((index * items.length) / count)]);
}

/** As many as can be scored in a few seconds, unless the user has said how many tokens. */
export function affordable(
  windows: Window[],
  { config }: Checkpoint,
  maxTokens: number | undefined,
  notes: string[],
): Window[] {
  const tokens = maxTokens ?? Math.max(4096, 1e11 / parameterCount(config));
  const chosen = spreadOut(windows, Math.max(1, Math.floor(tokens / config.blockSize)));
  if (chosen.length < windows.length)
    notes.push(
      `Losses are over ${plural(chosen.length, 'window')} of ${windows.length}, spread over the text. {setting:maxTokens} sets how much.`,
    );
  return chosen;
}
