/**
 * A run's checkpoints. Each is published whole by a rename, as `step-N`, and never changed; `best` and `latest`
 * are pointer files. Beside the model's files it holds what an exact resume needs.
 */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import type { ModelState } from '../../engines/interface/model.ts';
import { readIfIntact, readRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { encodeSafetensors, listTensors, readFloats } from '../../formats/tensors/safetensors.ts';
import { WEIGHTS_FILE } from '../../formats/tensors/shards.ts';
import { checkpointFiles, followPointer, modelFiles } from '../../models/checkpoint.ts';
import {
  changedFiles,
  damagedCheckpoint,
  isIntact,
  STATE_FILE,
  STEP_FOLDER,
} from '../../models/checksums.ts';
import type { ModelConfig } from '../../models/registry.ts';
import { byName, type TensorShape } from '../../nn/network.ts';
import type { OptimizerState } from '../../optim/optimizer.ts';
import { rename, unlessInUse } from '../../system/busy-files.ts';
import { refusal } from '../../system/errors.ts';
import {
  listFolder,
  createFolderAtomically,
  remove,
  removeStaging,
  replaceFile,
  sha256,
  writeFlushed,
} from '../../system/files.ts';
import { removeOwn } from '../../system/own-files.ts';
import { FIELDS } from '../settings/settings.ts';
import { CHECKPOINT_FILES, OPTIMIZER_FILE, runFiles } from './files.ts';
import { isHeld } from './hold.ts';

const evaluation = z.object({ step: z.int(), loss: z.number() }).nullable();
const stateSchema = z.object({
  /** Steps completed by these weights. */
  step: z.int(),
  updates: z.int(),
  /** The tokens that these weights have trained on, in all their runs. Absent where that is not known. */
  tokens: z.number().optional(),
  /** It decided which files validated, so a run that goes on from here starts with the same one. */
  seed: z.int(),
  /** Whether documents ended with the end-of-text token, which a run that goes on from here takes over too. */
  eos: z.boolean().optional(),
  /** Whose state lies beside the weights. Checkpoints that do not say are AdamW's. */
  optimizer: z.literal(FIELDS.optimizer.choices ?? []).default('adamw'),
  /** The run's latest and lowest validation loss up to this step, each with the step that it was measured at. */
  last: evaluation,
  best: evaluation,
  elapsedSeconds: z.number(),
  sha256: z.record(z.string(), z.string()),
});
export type SavedState = z.infer<typeof stateSchema>;
export type TrainingState = Omit<SavedState, 'sha256' | 'updates'>;
const STATE_FORMAT: RecordFormat<SavedState> = { version: 1, schema: stateSchema };

export interface Snapshot extends ModelState {
  config: ModelConfig;
  /** As `descriptionFiles` gives it. */
  description: Record<string, string>;
  /** Of the optimizer's state. */
  slots: TensorShape[];
  state: TrainingState;
}

export const checkpointFolder = (run: string, step: number): string =>
  path.join(runFiles(run).checkpoints, `step-${step}`);

/** The files without which a checkpoint's numbers are lost or wrong. */
export const TENSOR_FILES = [WEIGHTS_FILE, OPTIMIZER_FILE];

/** Newest first. A folder that is left with only the user's own files is no checkpoint. */
export function savedSteps(run: string): number[] {
  const isSaved = (step: number) =>
    [STATE_FILE, ...TENSOR_FILES].some((name) => fs.existsSync(path.join(checkpointFolder(run, step), name)));
  const steps = listFolder(runFiles(run).checkpoints).flatMap((name) => STEP_FOLDER.exec(name)?.[1] ?? []);
  return steps
    .map(Number)
    .filter(isSaved)
    .sort((a, b) => b - a);
}

export function pointedCheckpoint(run: string, pointer: 'best' | 'latest'): string | null {
  return followPointer(path.join(runFiles(run).checkpoints, pointer));
}

/** Null for a checkpoint that Anneal did not train. */
export function readState(checkpoint: string): SavedState | null {
  return readRecord(path.join(checkpoint, STATE_FILE), STATE_FORMAT);
}

/** Null where the checkpoint has none. Rows that the embedding has gained since start from zero. */
export function readOptimizer(checkpoint: string, slots: TensorShape[]): OptimizerState | null {
  const file = path.join(checkpoint, OPTIMIZER_FILE);
  const state = readState(checkpoint);
  if (!state || !fs.existsSync(file)) return null;
  const stored = new Map(listTensors(file).map((tensor) => [tensor.name, tensor]));
  const tensors = byName(slots, ({ name, size }) => {
    const tensor = stored.get(name);
    if (!tensor || tensor.bytes > 4 * size) {
      throw refusal(
        'checkpoint-mismatch',
        `${file} does not match the weights beside it.`,
        'Delete it, to start with a fresh optimizer.',
      );
    }
    const values = new Float32Array(size);
    values.set(readFloats(tensor));
    return values;
  });
  return { updates: state.updates, tensors };
}

/** Sets the pointers by the newest checkpoint's state, and drops all but the best and the newest `keep`. */
function updatePointersAndPrune(run: string, state: TrainingState, keep: number): void {
  const point = (name: string, step: number) =>
    replaceFile(path.join(runFiles(run).checkpoints, name), `step-${step}\n`);
  point('latest', state.step);
  const steps = savedSteps(run);
  if (state.best && steps.includes(state.best.step)) point('best', state.best.step);
  for (const step of steps.slice(keep)) {
    const folder = checkpointFolder(run, step);
    // One that is being read on Windows goes at a later save.
    if (step !== state.best?.step && !isHeld(folder)) unlessInUse(() => removeOwn(folder, CHECKPOINT_FILES));
  }
}

/** For checkpoints that have come from a server. */
export function registerFetchedCheckpoints(run: string, keep: number): void {
  const newest = savedSteps(run).at(0);
  const state = newest !== undefined && verifiedState(checkpointFolder(run, newest));
  if (!state) return;
  // While the new best is still on its way, the old one must stay.
  const hasBest = !state.best || savedSteps(run).includes(state.best.step);
  updatePointersAndPrune(run, state, hasBest ? keep : Infinity);
}

export async function saveCheckpoint(run: string, snapshot: Snapshot, keep: number): Promise<void> {
  const { config, description, weights, slots, optimizer, state } = snapshot;
  const stored = slots.map(({ name, shape }) => ({ name, shape, values: optimizer.tensors[name] }));
  const files = Object.entries({
    ...checkpointFiles(config, weights, description),
    [OPTIMIZER_FILE]: encodeSafetensors(stored, { format: 'pt' }),
  });
  const write = (folder: string) => {
    for (const [name, parts] of files) writeFlushed(path.join(folder, name), parts);
    const hashes = Object.fromEntries(files.map(([name, parts]) => [name, sha256(parts)]));
    writeRecord(path.join(folder, STATE_FILE), STATE_FORMAT, {
      ...state,
      updates: optimizer.updates,
      sha256: hashes,
    });
  };
  const folder = checkpointFolder(run, state.step);
  // When a step is replayed, its folder may remain for the user's files in it. The state, written last, marks it whole.
  if (fs.existsSync(folder)) write(folder);
  else await createFolderAtomically(folder, write);
  updatePointersAndPrune(run, state, keep);
}

/** Null if any of the checkpoint's files is missing or changed. */
export function verifiedState(checkpoint: string): SavedState | null {
  const state = readIfIntact(path.join(checkpoint, STATE_FILE), STATE_FORMAT);
  // No checksum covers the state itself, but the folder's name repeats its step.
  const named = STEP_FOLDER.exec(path.basename(checkpoint))?.[1];
  return state && Number(named ?? state.step) === state.step && isIntact(checkpoint) ? state : null;
}

/**
 * The state of the newest intact checkpoint, after finishing whatever a kill cut short. A damaged one is set
 * aside, since replaying from an earlier one gives the same weights.
 */
export function recoverCheckpoints(
  run: string,
  keep: number,
  log: (line: string) => void,
): SavedState | null {
  const { checkpoints } = runFiles(run);
  removeStaging(checkpoints);
  for (const step of savedSteps(run)) {
    const folder = checkpointFolder(run, step);
    const state = verifiedState(folder);
    if (state) {
      updatePointersAndPrune(run, state, keep);
      return state;
    }
    const aside = `${folder}.damaged-${Date.now()}`;
    rename(folder, aside);
    log(`note: The checkpoint of step ${step} does not match its checksums. It is now ${aside}.`);
  }
  for (const pointer of ['best', 'latest']) remove(path.join(checkpoints, pointer));
  return null;
}

/** It is the copy that is checked, since that is what a run will load. */
export async function copyCheckpoint(source: string, target: string): Promise<void> {
  await createFolderAtomically(target, async (staged) => {
    const ours = [OPTIMIZER_FILE, STATE_FILE].filter((name) => fs.existsSync(path.join(source, name)));
    for (const name of [...modelFiles(source), ...ours]) {
      await fs.promises.copyFile(
        path.join(source, name),
        path.join(staged, name),
        fs.constants.COPYFILE_FICLONE,
      );
    }
    const changed = changedFiles(staged, TENSOR_FILES);
    if (changed.length > 0) throw damagedCheckpoint(source, changed);
  });
}
