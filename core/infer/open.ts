/** Opens a model that takes no steps, for whole windows of its context. */
import os from 'node:os';
import { chooseLayout, hardwareFor } from '../engines/choose-layout.ts';
import { deviceOf, type EngineChoice } from '../engines/interface/choice.ts';
import type { BatchShape, Engine } from '../engines/interface/engine.ts';
import type { Model } from '../engines/interface/model.ts';
import { loadEngine, programCache } from '../engines/registry.ts';
import { networkOf, type ModelConfig } from '../models/registry.ts';
import { usableMemory } from '../system/processes.ts';

export interface LoadedEngine {
  choice: EngineChoice;
  engine: Engine;
}

export async function loadForInference(choice: EngineChoice): Promise<LoadedEngine> {
  return { choice, engine: await loadEngine(choice, undefined, { programFolders: [programCache()] }) };
}

/** It has no weights until they are written. */
export function openForInference(
  { choice, engine }: LoadedEngine,
  config: ModelConfig,
  sequences: number,
): { model: Model; shape: BatchShape } {
  const workload = { network: networkOf(config), sequences, length: config.blockSize };
  const hardware = hardwareFor(choice.name, deviceOf(choice), os.availableParallelism(), usableMemory());
  const shape = { sequences, length: workload.length, dropout: 0, layout: chooseLayout(workload, hardware) };
  return { model: engine.open({ network: workload.network, shape }), shape };
}
