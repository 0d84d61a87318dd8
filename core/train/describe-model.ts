/** Describes a checkpoint's model from its headers, without loading its weights. */
import { openCheckpoint } from '../models/checkpoint.ts';
import { parameterCount, type ModelConfig } from '../models/registry.ts';
import { inherit } from './resolve-settings.ts';
import { readState } from './run/checkpoints.ts';
import type { Settings } from './settings/settings.ts';

export interface ModelInfo {
  folder: string;
  config: ModelConfig;
  parameters: number;
  tokenizer: 'char' | 'bpe';
  /** Whether it has a chat template. */
  chats: boolean;
  /** Null for a model that Anneal did not train. */
  step: number | null;
  notes: string[];
  /** The settings of a run that starts from it, where none is given. */
  inherited: Partial<Settings>;
}

export function describeModel(checkpoint: string): ModelInfo {
  const opened = openCheckpoint(checkpoint);
  const { folder, config, tokenizer, notes } = opened;
  const saved = readState(folder);
  const [step, inherited] = [saved?.step ?? null, inherit({}, opened, saved)];
  return {
    folder,
    config,
    parameters: parameterCount(config),
    tokenizer: tokenizer.kind,
    chats: tokenizer.roles.chatTemplate !== null,
    step,
    notes,
    inherited,
  };
}
