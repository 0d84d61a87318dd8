/** Starting points: sweeps for the form, and external trainers that need only their paths filled in. */
import type { Settings } from '../../train/settings/settings.ts';
import type { CommandTrainer } from '../external/trainer.ts';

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

/** A LightningCLI script whose trunk has saved `interval_epoch_018.ckpt` and so on, and that decays from one. */
const lightning: { settings: Partial<Settings>; trainer: Omit<CommandTrainer, 'dir'> } = {
  settings: { unit: 'epochs', lr: 5e-4 },
  trainer: {
    variables: {
      python: 'python',
      script: 'train.py',
      config: 'configs/decay_finetune.yaml',
      data_root: 'data',
      trunk_root: 'results/pretrain',
      decay_root: 'results/decay',
      patch_size: '4',
      batch_size: '1',
    },
    checkpoint: '{trunk_root}/{run}/pretrain_one_step_{run}/checkpoints/interval_epoch_{branch:03}.ckpt',
    finalCheckpoint: '{decay_root}/decay_{tag}/decay_{tag}/checkpoints/last.ckpt',
    decay: [
      ['{python}', '{script}'],
      ['--config', '{config}'],
      ['--trainer.max_epochs', '{decay}'],
      ['--trainer.default_root_dir', '{decay_root}/decay_{tag}'],
      ['--trainer.logger.init_args.name', 'decay_{tag}'],
      ['--model.max_epochs', '{decay}'],
      ['--model.lr', '{lr}'],
      ['--model.eta_min', '{min_lr}'],
      ['--model.decay_type', '{decay_type}'],
      ['--model.pretrained_path', '{checkpoint}'],
      ['--model.net.init_args.hidden_size', '{hidden}'],
      ['--model.net.init_args.depth', '{depth}'],
      ['--model.net.init_args.num_heads', '{heads}'],
      ['--model.net.patch_size', '{patch_size}'],
      ['--data.root_dir', '{data_root}'],
      ['--data.steps', '1'],
      ['--data.batch_size', '{batch_size}'],
    ].flat(),
  },
};

export const TRAINER_PRESETS = { lightning };
