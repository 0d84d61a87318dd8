/** Starting points for the sweep form. Pure. */
import type { Settings } from '../../train/settings/settings.ts';

export interface SweepPreset {
  name: string;
  description: string;
  budgets: number[];
  sizes: string[];
  rates: number[];
  settings: Partial<Settings>;
}

const SMALL: Partial<Settings> = { decayRatio: 0.2, batchSize: 16, blockSize: 64, dropout: 0, beta2: 0.99 };

export const SWEEP_PRESETS: SweepPreset[] = [
  {
    name: 'Quick',
    description: 'Three tiny models by four budgets, in about two minutes on two cores.',
    budgets: [200, 400, 800, 1600],
    sizes: ['16-1-2', '32-2-2', '64-2-4'],
    rates: [3e-3],
    settings: { ...SMALL, warmup: 50, evalInterval: 100 },
  },
  {
    name: 'Scaling law',
    description: 'Three sizes up to 4M tokens. It suits a text of 1 MB or more.',
    budgets: [5e5, 1e6, 2e6, 4e6],
    sizes: ['32-2-2', '64-3-4', '128-4-4'],
    rates: [3e-3],
    settings: { ...SMALL, unit: 'tokens', evalInterval: 250, evalIters: 200 },
  },
  {
    name: 'Learning rates',
    description: 'One model at three rates, to see which suits each budget.',
    budgets: [250, 500, 1000, 2000],
    sizes: ['64-3-4'],
    rates: [1e-3, 3e-3, 1e-2],
    settings: { ...SMALL, evalInterval: 100 },
  },
  {
    name: 'Scaling law, GPU',
    description: 'Four sizes up to 400M tokens, for a text of 400 MB or more.',
    budgets: [5e7, 1e8, 2e8, 4e8],
    sizes: ['128-4-2', '256-4-4', '384-6-6', '512-8-8'],
    rates: [1e-3],
    settings: { ...SMALL, unit: 'tokens', batchSize: 64, blockSize: 256, evalInterval: 1000, evalIters: 50 },
  },
];
