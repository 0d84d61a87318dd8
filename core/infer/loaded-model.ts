/** Opens models for inference. The last checkpoint that was used stays loaded, so that the playground answers at once. */
import os from 'node:os';
import path from 'node:path';
import { cachedResult, PASSED_SELF_CHECK } from '../engines/checks.ts';
import { chooseLayout, hardwareFor } from '../engines/choose-layout.ts';
import { deviceOf, type EngineChoice } from '../engines/interface/choice.ts';
import type { BatchShape, Engine } from '../engines/interface/engine.ts';
import { SHADERS, type Method } from '../engines/interface/method.ts';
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
import { networkOf, withContext, type ModelConfig } from '../models/registry.ts';
import { firstNonFinite } from '../nn/network.ts';
import { AnnealError, refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { usableMemory } from '../system/processes.ts';
import { TOKENS_PER_BATCH } from './windows.ts';

export interface LoadedEngine {
  choice: EngineChoice;
  engine: Engine;
}

export async function loadForInference(choice: EngineChoice): Promise<LoadedEngine> {
  // Without subgroups, a thread of WebGPU's attention must hold a whole head, which is slow.
  const subgroups = (cachedResult<Method>(choice, PASSED_SELF_CHECK) ?? choice.adapter)?.subgroups;
  const method = choice.adapter && { ...SHADERS, subgroups };
  return { choice, engine: await loadEngine(choice, method, { programFolders: [programCache()] }) };
}

/**
 * For batches of `sequences` × `length` tokens, and samples of up to `context`. It has no weights until they are
 * written.
 */
export function openForInference(
  { choice, engine }: LoadedEngine,
  config: ModelConfig,
  sequences: number,
  length = config.blockSize,
  context = length,
) {
  const workload = { network: networkOf(withContext(config, context)), sequences, length };
  const hardware = hardwareFor(choice.name, deviceOf(choice), os.availableParallelism(), usableMemory());
  const shape = { sequences, length, dropout: 0, layout: chooseLayout(workload, hardware) };
  return { model: engine.open({ network: workload.network, shape }), shape };
}

export interface LoadedModel {
  checkpoint: Checkpoint;
  model: Model;
  shape: BatchShape;
  /** The most tokens that it looks at. It is no more than the checkpoint allows. */
  context: number;
}

/** What a caller needs of a model: a context, and the length of a batch's sequences if that is less. */
type Needs = (checkpoint: Checkpoint) => number | { context: number; length: number };

let loaded: (LoadedModel & { key: string }) | undefined;
let turn: Promise<unknown> = Promise.resolve();

async function unload(): Promise<void> {
  const model = loaded?.model;
  loaded = undefined;
  await model?.dispose();
}

async function load(engine: LoadedEngine, given: string, needs: Needs): Promise<LoadedModel> {
  const folder = locateCheckpoint(given);
  const changeTimes = modelFiles(folder).map((name) => statIfPresent(path.join(folder, name))?.ctimeMs);
  const key = [folder, ...changeTimes].join();
  if (loaded?.key !== key) {
    await unload();
    requireUnchanged(folder, [WEIGHTS_FILE]);
  }
  const checkpoint = loaded?.checkpoint ?? openCheckpoint(folder);
  const needed = needs(checkpoint);
  const { context, length } = typeof needed === 'number' ? { context: needed, length: needed } : needed;
  if (loaded?.context === context && loaded.shape.length === length) return loaded;
  await unload();

  const weights = readWeights(checkpoint);
  const broken = firstNonFinite(weights);
  const hint = 'Use an earlier checkpoint.';
  if (broken) throw refusal('nan-weights', `${broken} in ${folder} holds NaN or infinite values.`, hint);
  const sequences = Math.min(256, Math.ceil(TOKENS_PER_BATCH / length));
  loaded = {
    key,
    checkpoint,
    context,
    ...openForInference(engine, checkpoint.config, sequences, length, context),
  };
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
  needs: Needs = ({ config }) => config.blockSize,
): Promise<T> {
  const result = turn.then(async () => use(await load(engine, checkpoint, needs)));
  // After a failure of the device, the model is of no more use.
  turn = result.catch((error: unknown) => (isHarmless(error) ? undefined : unload())).catch(() => {});
  return result;
}
