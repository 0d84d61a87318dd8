/** Opens models for inference. The last checkpoint that was used stays loaded, so that the playground answers at once. */
import os from 'node:os';
import path from 'node:path';
import { chooseLayout, hardwareFor } from '../engines/choose-layout.ts';
import { deviceOf, type EngineChoice } from '../engines/interface/choice.ts';
import type { BatchShape, Engine } from '../engines/interface/engine.ts';
import type { Model } from '../engines/interface/model.ts';
import { loadEngine, programCache } from '../engines/registry.ts';
import { WEIGHTS_FILE } from '../formats/tensors/shards.ts';
import {
  locateCheckpoint,
  modelFiles,
  openCheckpoint,
  readWeights,
  type Checkpoint,
} from '../models/checkpoint.ts';
import { requireUnchanged } from '../models/checksums.ts';
import { networkOf, type ModelConfig } from '../models/registry.ts';
import { firstNonFinite } from '../nn/network.ts';
import { AnnealError, refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { usableMemory } from '../system/processes.ts';

export interface LoadedEngine {
  choice: EngineChoice;
  engine: Engine;
}

export async function loadForInference(choice: EngineChoice): Promise<LoadedEngine> {
  return { choice, engine: await loadEngine(choice, undefined, { programFolders: [programCache()] }) };
}

/** It has no weights until they are written. */
export function openForInference({ choice, engine }: LoadedEngine, config: ModelConfig, sequences: number) {
  const workload = { network: networkOf(config), sequences, length: config.blockSize };
  const hardware = hardwareFor(choice.name, deviceOf(choice), os.availableParallelism(), usableMemory());
  const shape = { sequences, length: workload.length, dropout: 0, layout: chooseLayout(workload, hardware) };
  return { model: engine.open({ network: workload.network, shape }), shape };
}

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
  const changeTimes = modelFiles(folder).map((name) => statIfPresent(path.join(folder, name))?.ctimeMs);
  const key = [folder, ...changeTimes].join();
  if (loaded?.key === key) return loaded;
  await unload();

  requireUnchanged(folder, [WEIGHTS_FILE]);
  const checkpoint = openCheckpoint(folder);
  const { config } = checkpoint;
  const weights = readWeights(checkpoint);
  const broken = firstNonFinite(weights);
  const hint = 'Use an earlier checkpoint.';
  if (broken) throw refusal('nan-weights', `${broken} in ${folder} holds NaN or infinite values.`, hint);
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
