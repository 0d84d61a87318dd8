/** The playground's prompt and knobs, which outlive the screen. */
import { SAMPLING_DEFAULTS } from '../../../core/infer/sampling-options.ts';

export const knobs = $state({
  prompt: '',
  maxTokens: String(SAMPLING_DEFAULTS.maxTokens),
  temperature: String(SAMPLING_DEFAULTS.temperature),
  topK: String(SAMPLING_DEFAULTS.topK),
  seed: '',
});
