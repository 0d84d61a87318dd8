/** Opens a run's model on the first of its methods that works here, and says why it passed over the others. */
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Engine, Model } from '../engine/engine.ts';
import { loadEngine } from '../engine/load.ts';
import { describeMethod, type Method } from '../engine/method.ts';
import { selfCheck } from '../engine/self-check.ts';
import { readRecord, writeRecord } from '../formats/json-file.ts';
import type { Attempt } from '../jobs/attempt.ts';
import { cancellation, failure } from '../system/errors.ts';
import { trainingBatch } from './batches.ts';
import { methodsFor } from './methods.ts';
import type { PreparedRun } from './prepare.ts';
import { METHOD_FORMAT, runFiles, type Settled } from './run-files.ts';

/** XLA compiles for each shape, so it may fail on this model although it passed on the small one. */
function compileFault(model: Model, { corpus, blueprint }: PreparedRun): string | null {
  const batch = trainingBatch(corpus.train, blueprint.workload, 0, 0);
  try {
    model.gradients(batch, { seed: 0, step: 0 });
    model.losses(batch);
    return null;
  } catch (error) {
    model.dispose();
    return (error as Error).message.split('\n')[0];
  }
}

/** Methods round differently, so a run keeps its own, and a part of a sweep takes that of the part before it. */
function settledEarlier(folder: string, { task: { part } }: PreparedRun): Settled | null {
  const folders = part?.after ? [folder, path.resolve(folder, part.after.folder)] : [folder];
  return folders.map((each) => readRecord(runFiles(each).method, METHOD_FORMAT)).find(Boolean) ?? null;
}

export async function openChecked(
  attempt: Attempt,
  run: PreparedRun,
  open: (engine: Engine) => Model,
): Promise<{ model: Model; settled: Settled | null }> {
  const { engine: choice, settings } = run.task;
  if (!choice.runtime) return { model: open(await loadEngine(choice)), settled: null };
  const device = choice.gpu?.name ?? 'CPU';

  /** The model, or why it cannot be had. */
  async function tryOn(method: Method): Promise<Model | string> {
    const announce = () => attempt.log(`checking ${describeMethod(method)} on the ${device}, once`);
    const fault = method.compiler === 'kernels' ? null : await selfCheck({ choice, method }, announce);
    if (attempt.stopRequested()) throw cancellation();
    if (fault) return fault;
    const model = open(await loadEngine(choice, method));
    return (method.compiler === 'xla' && compileFault(model, run)) || model;
  }

  const earlier = settledEarlier(attempt.folder, run);
  const all = methodsFor(settings, choice.gpu !== null);
  const start = all.findIndex((method) => isDeepStrictEqual(method, earlier?.method));
  const faults: string[] = [];
  for (const method of all.slice(Math.max(0, start))) {
    const outcome = await tryOn(method);
    if (typeof outcome === 'string') {
      faults.push(`On the ${device}, ${describeMethod(method)} failed: ${outcome.replace(/\.$/, '')}.`);
      continue;
    }
    const fresh =
      faults.length > 0 ? [`${faults.join(' ')} The run goes on with ${describeMethod(method)}.`] : [];
    const settled = { method, notes: [...(earlier?.notes ?? []), ...fresh] };
    writeRecord(runFiles(attempt.folder).method, METHOD_FORMAT, settled);
    for (const note of settled.notes) attempt.log(`note: ${note}`);
    return { model: outcome, settled };
  }
  throw failure(
    'gpu-check-failed',
    `The ${device} did not pass Anneal's check, so the run has not trained. ${faults.join(' ')}`,
    'Check the NVIDIA driver and the free memory of the card, and resume. Or start anew with --device cpu.',
  );
}
