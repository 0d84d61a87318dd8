/**
 * How many tokens a model has trained on, and which tokenizer made them. Runs and checkpoints of 0.1.0 record neither,
 * so for those it is worked out from what they do have.
 */
import path from 'node:path';
import { TOKENIZER_FILE } from '../../data/tokenizers/tokenizer-file.ts';
import { hasJob, readSpec } from '../../jobs/store/folder.ts';
import { readProgress } from '../../jobs/store/log.ts';
import { totalTokens, type TokenCount } from '../../metrics/series.ts';
import { unlessFailing } from '../../system/errors.ts';
import { pointedCheckpoint, readState } from './checkpoints.ts';
import { parseTask, progressSchema, RUN_NAMES, runFiles, type TrainTask } from './files.ts';

/**
 * The count at `step` of the run in whose folder the checkpoint lies, or lay until it was rotated out. A run that was
 * made there after `asOf` is another one.
 */
function tokensByRun(checkpoint: string, step: number, asOf: string): number | null {
  const parent = path.dirname(checkpoint);
  const run = path.basename(checkpoint) === RUN_NAMES.init ? parent : path.dirname(parent);
  const isOfRun = checkpoint === runFiles(run).init || parent === runFiles(run).checkpoints;
  if (!isOfRun || !hasJob(run)) return null;
  return unlessFailing(() =>
    readSpec(run).createdAt < asOf ? (totalTokens(tokenCountOf(run), step) ?? null) : null,
  );
}

/** Null if it is not known. Another trainer's model counts from 0, as its steps do. */
export function checkpointTokens(checkpoint: string): number | null {
  const state = readState(checkpoint);
  return state ? (state.tokens ?? tokensByRun(checkpoint, state.step, new Date().toISOString())) : 0;
}

function startTokensOf(folder: string, { initFrom, startStep, startTokens }: TrainTask): number | null {
  if (startTokens !== undefined) return startTokens;
  if (!initFrom || startStep === 0) return startStep === 0 ? 0 : null;
  const recorded = unlessFailing(() => readState(runFiles(folder).init))?.tokens;
  return recorded ?? tokensByRun(initFrom, startStep, readSpec(folder).createdAt);
}

export function tokenCountOf(folder: string, task: TrainTask = parseTask(folder)): TokenCount {
  const { startStep, settings } = task;
  const tokensPerStep = settings.batchSize * settings.blockSize;
  return { tokensPerStep, startStep, startTokens: startTokensOf(folder, task) };
}

export function tokenizerHashOf(folder: string): string | null {
  const reported = readProgress(folder, progressSchema)?.tokenizerHash;
  if (reported) return reported;
  const latest = pointedCheckpoint(folder, 'latest');
  return latest && (unlessFailing(() => readState(latest))?.sha256[TOKENIZER_FILE] ?? null);
}
