/** The playground's prompt and sampling options as they are typed. */
import { readTypedNumber } from '../../../core/formats/typed-number.ts';
import { randomSeed, SAMPLING_DEFAULTS, type SamplingOptions } from '../../../core/infer/sampling-options.ts';
import { stored } from './stored.svelte.ts';

export const samplingForm = stored('playground.form', {
  /** Whether a model that has a chat template chats, or continues a text. */
  chat: true,
  prompt: '',
  message: '',
  maxTokens: String(SAMPLING_DEFAULTS.maxTokens),
  temperature: String(SAMPLING_DEFAULTS.temperature),
  topK: String(SAMPLING_DEFAULTS.topK),
  seed: '',
  ignoreEos: false,
});

export const typedOptions = () => ({
  maxTokens: readTypedNumber(samplingForm.maxTokens, { whole: true }),
  temperature: readTypedNumber(samplingForm.temperature),
  topK: readTypedNumber(samplingForm.topK, { whole: true }),
  seed: readTypedNumber(samplingForm.seed, { whole: true }),
});

export const optionsAreValid = (): boolean => Object.values(typedOptions()).every(({ problem }) => !problem);

/** Without the fields that are blank. */
export const givenOptions = (): [string, number][] =>
  Object.entries(typedOptions()).flatMap(([key, { value }]) => (value === undefined ? [] : [[key, value]]));

export const samplingOptions = (): SamplingOptions => ({
  ...SAMPLING_DEFAULTS,
  seed: randomSeed(),
  ...Object.fromEntries(givenOptions()),
});
