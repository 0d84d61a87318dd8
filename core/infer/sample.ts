/** Continues a prompt or a chat by drawing tokens from a model, one at a time, over its key-value cache. */
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { streamingDecoder } from '../data/tokenizers/tokenizer.ts';
import type { Model } from '../engines/interface/model.ts';
import type { Checkpoint } from '../models/checkpoint.ts';
import { STREAM, uniformStream } from '../nn/random.ts';
import type { CallContext } from '../rpc/protocol.ts';
import { cancellation } from '../system/errors.ts';
import { throttleText } from '../system/progress.ts';
import { withModel, type LoadedEngine, type LoadedModel } from './loaded-model.ts';
import { promptFor, type Prompt, type PromptRequest } from './prompt.ts';
import type { SamplingOptions, StopReason } from './sampling-options.ts';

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

/** A longer prompt is read in parts, since attention takes memory for each pair of tokens that it compares. */
const TOKENS_READ_AT_ONCE = 1024;

interface Limits {
  context: number;
  /** The tokenizer's, which a padded model may exceed. */
  vocabSize: number;
  /** The first of these that is drawn ends the sample, and is not a part of it. */
  stopTokens?: number[];
}

async function* generate(
  model: Model,
  { context, vocabSize, stopTokens = [] }: Limits,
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
        // The cache holds its tokens' positions, so it cannot slide. Starting again from the last three quarters of the
        // context costs one pass per quarter, where sliding by one token would cost one per token.
        window = window.slice(-Math.ceil(0.75 * context));
        unread = window.length;
        sequence.dispose();
        sequence = model.startSequence();
      }
      for (; unread > TOKENS_READ_AT_ONCE; unread -= TOKENS_READ_AT_ONCE)
        await sequence.extend(window.slice(-unread, TOKENS_READ_AT_ONCE - unread));
      const logits = (await sequence.extend(window.slice(-unread))).subarray(0, vocabSize);
      const token = pickToken(logits, temperature, topK, uniform());
      if (stopTokens.includes(token)) return;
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
  /** The prompt and what follows it. Of a chat, only the reply. */
  text: string;
  completion: string;
  /** Without the token that ended it. */
  tokens: number;
  stop_reason: StopReason;
  seed: number;
  tokens_per_second: number;
  notes: string[];
}

export function sample(
  engine: LoadedEngine,
  folder: string,
  request: PromptRequest & SamplingOptions & { ignoreEos: boolean },
  { signal, emit }: CallContext<string>,
): Promise<Sample> {
  let prompt: Prompt;
  const needs = (checkpoint: Checkpoint) => {
    const { context } = (prompt = promptFor(checkpoint, request));
    return { context, length: Math.min(context, TOKENS_READ_AT_ONCE) };
  };
  async function write({ model, checkpoint: { tokenizer, notes }, context }: LoadedModel): Promise<Sample> {
    const decoder = streamingDecoder(tokenizer);
    const began = performance.now();
    let [completion, tokens] = ['', 0];
    const stream = throttleText(emit);
    const append = (text: string) => {
      // SentencePiece's first word has a space before it, which is no part of a reply.
      const piece = request.messages && tokens === 0 ? text.replace(/^ /, '') : text;
      completion += piece;
      stream.write(piece);
    };
    const stopTokens = request.ignoreEos ? [] : prompt.stopTokens;
    for await (const token of generate(
      model,
      { context, vocabSize: tokenizer.vocabSize, stopTokens },
      prompt.tokens,
      request,
    )) {
      append(decoder.write(token));
      tokens++;
      await yieldToEvents();
      if (signal.aborted) throw cancellation();
    }
    append(decoder.end());
    stream.flush();
    return {
      text: (request.messages ? '' : request.prompt) + completion,
      completion,
      tokens,
      stop_reason: tokens < request.maxTokens ? 'end_of_text' : 'max_tokens',
      seed: request.seed,
      tokens_per_second: (1000 * tokens) / (performance.now() - began),
      notes: [...notes, ...prompt.notes],
    };
  }
  return withModel(engine, folder, write, needs);
}
