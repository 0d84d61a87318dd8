/** The options of sampling, their defaults and their limits. */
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

export type StopReason = 'end_of_text' | 'max_tokens';

export const STOP_REASONS: Record<StopReason, string> = {
  end_of_text: 'Stopped at the end-of-text token',
  max_tokens: 'Stopped at {setting:maxTokens}',
};

export const randomSeed = (): number => Math.floor(Math.random() * 1e6);

export function checkSampling({ maxTokens, temperature, topK, seed }: SamplingOptions): void {
  const refuse = (key: keyof SamplingOptions, range: string) =>
    refusal('bad-setting', `{setting:${key}} is out of range.`, `It must be ${range}.`);
  const within = (value: number, most: number) => Number.isInteger(value) && value >= 0 && value <= most;
  if (!within(maxTokens, 1e6)) throw refuse('maxTokens', 'a whole number from 0 to 1,000,000');
  if (!(temperature >= 0 && temperature < Infinity)) throw refuse('temperature', '0 or more');
  if (!within(topK, Infinity)) throw refuse('topK', 'a whole number, or 0 for no limit');
  if (!within(seed, 2 ** 32 - 1)) throw refuse('seed', 'a whole number from 0 to 4,294,967,295');
}
