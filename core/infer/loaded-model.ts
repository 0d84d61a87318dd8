/** Keeps the last checkpoint that was used loaded, so that the playground answers at once. */
import path from 'node:path';
import type { BatchShape } from '../engines/interface/engine.ts';
import type { Model } from '../engines/interface/model.ts';
import {
  locateCheckpoint,
  modelFiles,
  openCheckpoint,
  readWeights,
  type Checkpoint,
} from '../models/checkpoint.ts';
import { firstBroken } from '../nn/network.ts';
import { AnnealError, refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { openForInference, type LoadedEngine } from './open.ts';

const TOKENS_PER_BATCH = 4096;

export interface LoadedModel {
  checkpoint: Checkpoint;
  model: Model;
  shape: BatchShape;
}

let loaded: (LoadedModel & { key: string }) | undefined;
let turn: Promise<unknown> = Promise.resolve();

async function unload(): Promise<void> {
  const model = loaded?.model;
  loaded = undefined;
  await model?.dispose();
}

async function load(engine: LoadedEngine, given: string): Promise<LoadedModel> {
  const folder = locateCheckpoint(given);
  const key = [
    folder,
    ...modelFiles(folder).map((name) => statIfPresent(path.join(folder, name))?.ctimeMs),
  ].join();
  if (loaded?.key === key) return loaded;
  await unload();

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
  loaded = { key, checkpoint, ...openForInference(engine, config, sequences) };
  await loaded.model.write(weights);
  return loaded;
}

const isHarmless = (error: unknown) =>
  error instanceof AnnealError && (error.refused || error.code === 'cancelled');

/** Callers take turns, since loading one model frees another. */
export function withModel<T>(
  engine: LoadedEngine,
  checkpoint: string,
  use: (loaded: LoadedModel) => Promise<T>,
): Promise<T> {
  const result = turn.then(async () => use(await load(engine, checkpoint)));
  // After a failure of the device, the model is of no more use.
  turn = result.catch((error: unknown) => (isHarmless(error) ? undefined : unload())).catch(() => {});
  return result;
}
