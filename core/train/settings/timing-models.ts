/** The models that machines are timed on. */
import type { Settings } from './settings.ts';

export const TIMING_MODEL_NAMES = ['default', 'nano', 'large'] as const;
export type TimingModelName = (typeof TIMING_MODEL_NAMES)[number];

/** The table that timings are added to, unless another is named. */
export const TIMINGS_TABLE = 'Machines';

type Size = Pick<Settings, 'nLayer' | 'nHead' | 'nEmbd' | 'blockSize' | 'batchSize' | 'dropout'>;

/** `steps` take a few seconds on two cores. */
// prettier-ignore
export const TIMING_MODELS: Record<TimingModelName, Size & Pick<Settings, 'steps'>> = {
  default: { nLayer: 4, nHead: 4, nEmbd: 128, blockSize: 128, batchSize: 32, dropout: 0.1, steps: 25 },
  // nanoGPT's configuration for a CPU.
  nano: { nLayer: 4, nHead: 4, nEmbd: 128, blockSize: 64, batchSize: 12, dropout: 0, steps: 100 },
  large: { nLayer: 6, nHead: 6, nEmbd: 384, blockSize: 256, batchSize: 8, dropout: 0.1, steps: 9 },
};
