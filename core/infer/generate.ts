/** Draws tokens from a model, one at a time, over its key-value cache. */
import type { Model } from '../engines/interface/model.ts';
import { STREAM, uniformStream } from '../nn/random.ts';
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
export async function* generate(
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
