/** Starting points for the run form. */
import type { Settings } from './settings.ts';

export interface Preset {
  id: string;
  name: string;
  description: string;
  settings: Partial<Settings>;
}

const NANOGPT = { lr: 1e-3, beta2: 0.99, evalInterval: 250 };

export const PRESETS: Preset[] = [
  {
    id: 'quick',
    name: 'Quick',
    description: 'Readable text in about two minutes on two cores.',
    settings: {
      steps: 2500,
      tokenizer: 'bpe',
      evalInterval: 100,
      evalIters: 10,
      batchSize: 16,
      blockSize: 64,
      nLayer: 3,
      dropout: 0,
      lr: 3e-3,
      beta2: 0.99,
    },
  },
  {
    id: 'defaults',
    name: 'Defaults',
    description: 'Every setting at its default.',
    settings: {},
  },
  {
    id: 'nanogpt-cpu',
    name: 'nanoGPT, CPU',
    description: 'Its small Shakespeare model, made for a laptop.',
    settings: { ...NANOGPT, batchSize: 12, blockSize: 64, dropout: 0 },
  },
  {
    id: 'nanogpt-gpu',
    name: 'nanoGPT, GPU',
    description: 'Its 10.7M Shakespeare model. Hours without a GPU.',
    settings: {
      ...NANOGPT,
      steps: 5000,
      batchSize: 64,
      blockSize: 256,
      nLayer: 6,
      nHead: 6,
      nEmbd: 384,
      dropout: 0.2,
      evalIters: 200,
    },
  },
  {
    id: 'gpt2',
    name: 'GPT-2, GPU',
    description: 'Its 124M model, for a text of 1 GB or more.',
    settings: {
      steps: 20_000,
      tokenizer: 'bpe',
      vocabSize: 50_257,
      batchSize: 16,
      blockSize: 1024,
      nLayer: 12,
      nHead: 12,
      nEmbd: 768,
      dropout: 0,
      lr: 6e-4,
      warmup: 700,
      evalInterval: 1000,
    },
  },
];
