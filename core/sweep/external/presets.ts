/** Trainers that need only their paths filled in. Pure. */
import type { Settings } from '../../train/settings/settings.ts';
import type { CommandTrainer } from './trainer.ts';

export interface TrainerPreset {
  settings: Partial<Settings>;
  trainer: Omit<CommandTrainer, 'dir'>;
}

/** A LightningCLI script whose trunk has saved `interval_epoch_018.ckpt` and so on, and that decays from one. */
const lightning: TrainerPreset = {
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
