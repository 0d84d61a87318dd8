/** Continues a prompt by drawing tokens from a model, one at a time, over its key-value cache. */
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { streamingDecoder } from '../data/tokenizers/tokenizer.ts';
import type { Model } from '../engines/interface/model.ts';
import { STREAM, uniformStream } from '../nn/random.ts';
import type { CallContext } from '../rpc/protocol.ts';
import { cancellation } from '../system/errors.ts';
import type { LoadedModel } from './loaded-model.ts';
import type { SamplingOptions } from './sampling-options.ts';

/** Picks a token, given a uniform number in [0, 1). */
export function pickToken(logits: Float32Array, temperature: number, topK: number, uniform: number): number {
  let likeliest = 0;
  for (let token = 1; token < logits.length; token++)
    if (logits[token] > logits[likeliest]) likeliest = token;
  if (temperature === 0 || topK === 1) return likeliest;

  const cutoff = topK > 0 && topK < logits.length ? logits.slice().sort()[logits.length - topK] : -Infinity;
  const cumulative = new Float64Array(logits.length);
  let total = 0;
  logits.forEach((logit, token) => {
    if (logit >= cutoff) total += Math.exp((logit - logits[likeliest]) / temperature);
    cumulative[token] = total;
  });
  const picked = cumulative.findIndex((sum) => sum > uniform * total);
  return picked < 0 ? likeliest : picked;
}

/** `vocabSize` is the tokenizer's, which a padded model may exceed. */
async function* generate(
  model: Model,
  { context, vocabSize }: { context: number; vocabSize: number },
  prompt: number[],
  { maxTokens, temperature, topK, seed }: SamplingOptions,
): AsyncGenerator<number> {
  const uniform = uniformStream([seed, STREAM.sampling]);
  let window = prompt.slice(-context);
  let unread = window.length;
  let sequence = model.startSequence();
  try {
    for (let count = 0; count < maxTokens; count++) {
      if (window.length > context) {
        // Positions are absolute, so the cache cannot slide. Starting again from the last three quarters of the
        // context costs one pass per quarter, where sliding by one token would cost one per token.
        window = window.slice(-Math.ceil(0.75 * context));
        unread = window.length;
        sequence.dispose();
        sequence = model.startSequence();
      }
      const logits = (await sequence.extend(window.slice(-unread))).subarray(0, vocabSize);
      const token = pickToken(logits, temperature, topK, uniform());
      window.push(token);
      unread = 1;
      yield token;
    }
  } finally {
    sequence.dispose();
  }
}

export async function generateAll(...request: Parameters<typeof generate>): Promise<number[]> {
  const tokens: number[] = [];
  for await (const token of generate(...request)) tokens.push(token);
  return tokens;
}

export interface Sample {
  /** The prompt and what follows it. */
  text: string;
  completion: string;
  tokens: number;
  seed: number;
  tokens_per_second: number;
  notes: string[];
}

export async function sample(
  { model, checkpoint }: LoadedModel,
  prompt: string,
  options: SamplingOptions,
  { signal, emit }: CallContext<string>,
): Promise<Sample> {
  const { tokenizer, config, notes } = checkpoint;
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
  const limits = { context: config.blockSize, vocabSize: tokenizer.vocabSize };
  for await (const token of generate(model, limits, tokens, options)) {
    write(decoder.write(token));
    await yieldToEvents();
    if (signal.aborted) throw cancellation();
  }
  write(decoder.end());
  const { maxTokens, seed } = options;
  const tokens_per_second = (1000 * maxTokens) / (performance.now() - began);
  return { text: prompt + completion, completion, tokens: maxTokens, seed, tokens_per_second, notes };
}
