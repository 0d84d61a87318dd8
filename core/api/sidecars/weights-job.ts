/**
 * The worker of a study or a pack. The work itself is a sidecar's, which has sharp and the engine. This process stays
 * free to see a request to stop, and then ends that one at once, since there is nothing to save.
 */
import type { Attempt } from '../../jobs/attempt.ts';
import { withStaging } from '../../system/outputs.ts';
import type { Progress } from '../../system/progress.ts';
import { withHeldCheckpoint } from '../../train/run/hold.ts';
import { readWeightTask, recordStaging, writeResult } from '../../weights/job-files.ts';
import type { WeightJobKind } from '../../weights/job-kinds.ts';
import { Sidecars } from './pool.ts';

const STOP_POLL_MS = 100;

export async function runWeightJob(attempt: Attempt): Promise<'done'> {
  const { folder, spec } = attempt;
  const { input, choice, umask } = readWeightTask(folder);
  process.umask(umask);
  const stopping = new AbortController();
  const { signal } = stopping;
  setInterval(() => attempt.stopRequested() && stopping.abort(), STOP_POLL_MS).unref();

  let step = '';
  function emit(progress: Progress): void {
    const isNew = progress.text !== step;
    if (isNew) attempt.log((step = progress.text));
    attempt.report(progress, isNew);
  }

  // The run that the model belongs to may be training meanwhile, and rotating its checkpoints.
  const result = await withHeldCheckpoint(input.path, (path) =>
    withStaging(input.out, (staging) => {
      recordStaging(folder, staging);
      const whole = { ...input, path, staging, streamed: false, choice };
      return new Sidecars().once(choice, signal, (call) =>
        call(spec.kind as WeightJobKind, whole, { signal, emit }),
      );
    }),
  );
  writeResult(folder, result);
  for (const note of result.notes) attempt.log(`note: ${note}`);
  attempt.log(`The ${spec.kind} is at ${input.out}.`);
  return 'done';
}
