/** The knobs of sampling, their defaults and their limits. Pure, so the playground shares them. */
import { refusal } from '../system/errors.ts';

export interface SamplingOptions {
  maxTokens: number;
  /** 0 always takes the likeliest token. */
  temperature: number;
  /** 0 allows every token. */
  topK: number;
  seed: number;
}

export const SAMPLING_DEFAULTS = { maxTokens: 400, temperature: 0.8, topK: 40 };

export function randomSeed(): number {
  return Math.floor(Math.random() * 1e6);
}

export function checkSampling({ maxTokens, temperature, topK, seed }: SamplingOptions): void {
  const refuse = (what: string, range: string) =>
    refusal('bad-setting', `${what} is out of range.`, `It must be ${range}.`);
  const within = (value: number, most: number) => Number.isInteger(value) && value >= 0 && value <= most;
  if (!within(maxTokens, 1e6))
    throw refuse('The length ({setting:maxTokens})', 'a whole number from 0 to 1,000,000');
  if (!(temperature >= 0 && temperature < Infinity))
    throw refuse('The temperature ({setting:temperature})', '0 or more');
  if (!within(topK, Infinity)) throw refuse('Top-k ({setting:topK})', 'a whole number, or 0 for no limit');
  if (!within(seed, 2 ** 32 - 1))
    throw refuse('The seed ({setting:seed})', 'a whole number from 0 to 4,294,967,295');
}
