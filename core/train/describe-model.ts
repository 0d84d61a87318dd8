/** Describes a checkpoint's model from its headers, without loading its weights. */
import { openCheckpoint } from '../models/checkpoint.ts';
import { parameterCount, type ModelConfig } from '../models/registry.ts';
import { readState } from './run/checkpoints.ts';

export interface ModelInfo {
  folder: string;
  config: ModelConfig;
  parameters: number;
  tokenizer: 'char' | 'bpe';
  /** Null for a model that Anneal did not train. */
  step: number | null;
  notes: string[];
}

export function describeModel(checkpoint: string): ModelInfo {
  const { folder, config, tokenizer, notes } = openCheckpoint(checkpoint);
  const step = readState(folder)?.step ?? null;
  return { folder, config, parameters: parameterCount(config), tokenizer: tokenizer.kind, step, notes };
}
