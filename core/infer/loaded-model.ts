/** Keeps the last checkpoint that was used loaded, so that the playground answers at once. */
import os from 'node:os';
import path from 'node:path';
import type { BatchShape, Engine, Model } from '../engine/engine.ts';
import { chooseLayout } from '../engine/layout.ts';
import {
  locateCheckpoint,
  modelFiles,
  openCheckpoint,
  readWeights,
  type Checkpoint,
} from '../model/checkpoint.ts';
import { firstBroken } from '../model/config.ts';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { usableMemory } from '../system/processes.ts';

const TOKENS_PER_BATCH = 4096;

export interface LoadedModel {
  checkpoint: Checkpoint;
  model: Model;
  shape: BatchShape;
}

let loaded: (LoadedModel & { key: string }) | undefined;
let turn: Promise<unknown> = Promise.resolve();

function load(engine: Engine, given: string): LoadedModel {
  const folder = locateCheckpoint(given);
  const key = [
    folder,
    ...modelFiles(folder).map((name) => statIfPresent(path.join(folder, name))?.ctimeMs),
  ].join();
  if (loaded?.key === key) return loaded;
  loaded?.model.dispose();
  loaded = undefined;

  const checkpoint = openCheckpoint(folder);
  const { config } = checkpoint;
  const weights = readWeights(checkpoint);
  const broken = firstBroken(weights);
  if (broken)
    throw refusal(
      'nan-weights',
      `${broken} in ${folder} holds NaN or infinite values.`,
      'Use an earlier checkpoint.',
    );
  const sequences = Math.min(256, Math.ceil(TOKENS_PER_BATCH / config.blockSize));
  const hardware = {
    engine: engine.name,
    device: engine.device,
    cores: os.availableParallelism(),
    memoryBytes: usableMemory(),
  };
  const layout = chooseLayout({ config, sequences, length: config.blockSize }, hardware);
  const shape = { sequences, length: config.blockSize, dropout: 0, layout };
  loaded = { key, checkpoint, shape, model: engine.open(config, weights, shape) };
  return loaded;
}

/** Callers take turns, since loading one model frees another. */
export function withModel<T>(
  engine: Engine,
  checkpoint: string,
  use: (loaded: LoadedModel) => Promise<T>,
): Promise<T> {
  const result = turn.then(() => use(load(engine, checkpoint)));
  turn = result.catch(() => {});
  return result;
}
