/** Starting points for a run: the form's buttons, and `--preset`. */
import { decayLength } from './schedule.ts';
import { ARCHITECTURE_SETTINGS, withDefaults, type SettingName, type Settings } from './settings.ts';

export interface Preset {
  id: string;
  name: string;
  description: string;
  settings: Partial<Settings>;
  /** For a preset whose warmup follows the length. */
  warmupFor?: (settings: Partial<Settings>) => number;
}

const NANOGPT = { lr: 1e-3, beta2: 0.99, evalInterval: 250 };

const MODERN_WARMUP = 20;
const MODERN: Partial<Settings> = {
  ...{ arch: 'qwen3', eos: 'on', dropout: 0, optimizer: 'muon', lr: 7e-3, beta2: 0.99, momentum: 0.8 },
  ...{ schedule: 'wsd', warmup: MODERN_WARMUP, decayType: 'linear', decayRatio: 0.7 },
};

/** The warmup of `modern`, which in a very short run ends where the decay starts. */
export function modernWarmup(settings: Partial<Settings>): number {
  const { schedule, unit, steps, decayRatio, minDecay } = withDefaults(settings);
  const stable = steps - decayLength(steps, decayRatio, minDecay);
  return schedule === 'wsd' && unit === 'steps' && stable > 0
    ? Math.min(MODERN_WARMUP, stable)
    : MODERN_WARMUP;
}

export const PRESETS: Preset[] = [
  {
    id: 'quick',
    name: 'Quick',
    description: 'Readable text in about a minute on two cores.',
    settings: {
      ...MODERN,
      steps: 1500,
      tokenizer: 'bpe',
      evalInterval: 100,
      evalIters: 10,
      batchSize: 16,
      blockSize: 64,
      nLayer: 3,
    },
    warmupFor: modernWarmup,
  },
  {
    id: 'modern',
    name: 'Modern',
    description: 'Qwen3 with Muon, for any size and length.',
    settings: MODERN,
    warmupFor: modernWarmup,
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

export const PRESET_IDS = PRESETS.map(({ id }) => id);

const presetOf = (id: string | undefined) => PRESETS.find((preset) => preset.id === id);

/** A preset's settings, but for `decided`, and for the model's shape if a checkpoint gives that. */
export function presetSettings(
  id: string | undefined,
  fromCheckpoint = false,
  decided: SettingName[] = [],
): Partial<Settings> {
  const left: string[] = [...decided, ...(fromCheckpoint ? ARCHITECTURE_SETTINGS : [])];
  const settings = presetOf(id)?.settings ?? {};
  return Object.fromEntries(Object.entries(settings).filter(([name]) => !left.includes(name)));
}

/** The given settings over a preset's. */
export function overPreset(
  given: Partial<Settings>,
  id: string | undefined,
  fromCheckpoint: boolean,
): Partial<Settings> {
  const preset = presetSettings(id, fromCheckpoint);
  const warmup = presetOf(id)?.warmupFor?.({ ...preset, ...given });
  return { ...preset, ...(warmup !== undefined && { warmup }), ...given };
}
