/** What the WebGPU benchmark trains: a preset's model, from the same weights and on the same batches for every trainer. */
import type { Batch, DropoutSeed, ModelSpec, StepResult } from '../../core/engines/interface/engine.ts';
import { freshConfig, initialWeights, networkOf, type ModelConfig } from '../../core/models/registry.ts';
import type { Weights } from '../../core/nn/network.ts';
import { STREAM, uniformStream } from '../../core/nn/random.ts';
import type { Update } from '../../core/optim/optimizer.ts';
import { OPTIMIZERS } from '../../core/optim/registry.ts';
import { withDefaults, type Settings } from '../../core/train/settings/settings.ts';

/** Those of Shakespeare's plays. */
const CHARACTERS = 65;
const SEED = 1;
const UPDATE: Update = { learningRate: 3e-4, beta2: 0.95, weightDecay: 0.1, momentum: 0.95 };

export interface Workload {
  config: ModelConfig;
  /** With the whole batch as one micro-batch. */
  spec: Required<ModelSpec>;
}

export interface Trainer {
  load(weights: Weights): Promise<void>;
  step(batch: Batch, noise: DropoutSeed, update: Update): Promise<StepResult>;
  dispose(): Promise<void>;
}

export function workloadOf(given: Partial<Settings>): Workload {
  const settings = withDefaults(given);
  const { batchSize: sequences, blockSize: length, dropout, tokenizer, optimizer, arch } = settings;
  const vocabSize = tokenizer === 'bpe' ? settings.vocabSize : CHARACTERS;
  const config = freshConfig({ ...settings, vocabSize }, arch);
  const shape = { sequences, length, dropout, layout: { microBatch: sequences, lanes: 1, threads: 1 } };
  return { config, spec: { network: networkOf(config), optimizer: OPTIMIZERS[optimizer], shape } };
}

/** Loads the first weights, and gives a function that takes the next step, on random tokens. */
export async function startTraining(
  trainer: Trainer,
  { config, spec: { shape } }: Workload,
): Promise<() => Promise<StepResult>> {
  await trainer.load(initialWeights(config, SEED));
  const uniform = uniformStream([SEED, STREAM.batches]);
  const ids = () => new Int32Array(shape.sequences * shape.length).map(() => uniform() * config.vocabSize);
  // Drawn beforehand, so that no trainer's time includes the drawing.
  const batches = Array.from({ length: 8 }, () => ({ tokens: ids(), targets: ids() }));
  let step = 0;
  return () => trainer.step(batches[step % batches.length], { seed: SEED, step: ++step }, UPDATE);
}
