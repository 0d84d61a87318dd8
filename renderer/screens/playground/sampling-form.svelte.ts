/** The playground's prompt and sampling options as they are typed, which outlive the screen. */
import { SAMPLING_DEFAULTS } from '../../../core/infer/sampling-options.ts';

export const samplingForm = $state({
  prompt: '',
  maxTokens: String(SAMPLING_DEFAULTS.maxTokens),
  temperature: String(SAMPLING_DEFAULTS.temperature),
  topK: String(SAMPLING_DEFAULTS.topK),
  seed: '',
});
