/** Saves a run's checkpoints. Where a GPU runs ahead, a thread checks, hashes and writes each while the steps go on. */
import { once } from 'node:events';
import fs from 'node:fs';
import { Worker } from 'node:worker_threads';
import { firstNonFinite } from '../../nn/network.ts';
import { AnnealError, type Problem } from '../../system/errors.ts';
import { saveCheckpoint, type Snapshot } from '../run/checkpoints.ts';

export interface SaveRequest {
  folder: string;
  snapshot: Snapshot;
  keep: number;
  /** The descriptor of the attempt's metrics. */
  metrics: number;
}
export type SaveReply = { saved: boolean } | { problem: Problem };

/** False, with nothing written, if a weight is NaN or infinite. */
export async function saveInProcess({ folder, snapshot, keep, metrics }: SaveRequest): Promise<boolean> {
  if (firstNonFinite(snapshot.weights)) return false;
  // A checkpoint vouches for the metrics up to its step.
  fs.fsyncSync(metrics);
  await saveCheckpoint(folder, snapshot, keep);
  return true;
}

/** The same. The snapshot's arrays move to the thread, and are empty here afterwards. */
export async function saveInThread(saving: SaveRequest): Promise<boolean> {
  const { weights, optimizer } = saving.snapshot;
  const transferList = [weights, optimizer.tensors].flatMap((arrays) =>
    Object.values(arrays).map(({ buffer }) => buffer as ArrayBuffer),
  );
  // A job keeps its own copy of the bundle, so the script is looked for beside this code.
  const thread = new Worker(new URL('checkpoint-writer.mjs', import.meta.url), {
    workerData: saving,
    transferList,
  });
  const [answer] = (await once(thread, 'message')) as [SaveReply];
  if ('problem' in answer) throw new AnnealError(answer.problem);
  return answer.saved;
}
