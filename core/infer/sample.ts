/** Continues a prompt, streaming the text as it comes. */
import { setImmediate as breathe } from 'node:timers/promises';
import { streamingDecoder } from '../data/tokenizers/tokenizer.ts';
import type { CallContext } from '../rpc/protocol.ts';
import { cancellation } from '../system/errors.ts';
import { generate } from './generate.ts';
import type { LoadedModel } from './loaded-model.ts';
import type { SamplingOptions } from './sampling-options.ts';

export interface Sample {
  /** The prompt and what follows it. */
  text: string;
  completion: string;
  tokens: number;
  seed: number;
  tokens_per_second: number;
}

export async function sample(
  { model, checkpoint }: LoadedModel,
  prompt: string,
  options: SamplingOptions,
  { signal, emit }: CallContext<string>,
): Promise<Sample> {
  const { tokenizer, config } = checkpoint;
  // With no prompt, the model starts as if after a line end.
  const opening = prompt.replace(/\r\n?/g, '\n') || (tokenizer.unknownIn('\n').length ? '' : '\n');
  const tokens = opening ? [...tokenizer.encode(opening)] : [0];
  const decoder = streamingDecoder(tokenizer);
  const began = performance.now();
  let completion = '';
  const write = (piece: string) => {
    completion += piece;
    if (piece) emit(piece);
  };
  for await (const token of generate(
    model,
    { context: config.blockSize, vocabSize: tokenizer.vocabSize },
    tokens,
    options,
  )) {
    write(decoder.write(token));
    await breathe();
    if (signal.aborted) throw cancellation();
  }
  write(decoder.end());
  const speed = (1000 * options.maxTokens) / (performance.now() - began);
  return {
    text: prompt + completion,
    completion,
    tokens: options.maxTokens,
    seed: options.seed,
    tokens_per_second: speed,
  };
}
