/** Opens a run's model on the first of its methods that works here, and says why it passed over the others. */
import { isDeepStrictEqual } from 'node:util';
import { cachedProbe } from '../../engines/checks.ts';
import type { Gpu } from '../../engines/gpus.ts';
import type { EngineChoice } from '../../engines/interface/choice.ts';
import type { MemoryBudget, Reservation } from '../../engines/interface/engine.ts';
import { describeMethod, type Method } from '../../engines/interface/method.ts';
import { openTrainable, type TrainableModel } from '../../engines/interface/model.ts';
import { ENGINES, loadEngine, programCache } from '../../engines/registry.ts';
import { readRecord, writeRecord } from '../../formats/json-file.ts';
import type { Attempt } from '../../jobs/attempt.ts';
import { AnnealError, cancellation, failure } from '../../system/errors.ts';
import { formatBytes, plural } from '../../system/units.ts';
import { METHOD_FORMAT, runFiles, type MethodRecord } from '../run/files.ts';
import { findCard } from './device.ts';
import { parentFolder } from './parent.ts';
import { modelSpec, type PreparedRun } from './prepare.ts';
import type { Reporter } from './reporter.ts';
import { selfCheck } from './self-check.ts';

export interface OpenedModel {
  /** It has no weights yet. */
  model: TrainableModel;
  runsAhead: boolean;
  methodRecord: MethodRecord;
}

/** The run's own folder, and for a part of a sweep that of the part before it, unless it has a shape of its own. */
function ownAndParentFolders(folder: string, { task }: PreparedRun): string[] {
  const parent = parentFolder(folder, task);
  return parent === null || task.part?.phase === 'stage' ? [folder] : [folder, parent];
}

/** Sums round differently in other micro-batches, so only a first attempt on a GPU may choose their size. */
function microBatchRange({ task }: PreparedRun, earlier: MethodRecord | null): MemoryBudget['microBatch'] {
  const { engine, layout, settings } = task;
  const fixed = earlier?.microBatch ?? ((engine.gpu ?? engine.adapter) ? null : layout.microBatch);
  if (fixed) return { least: fixed, most: fixed };
  return { least: 1, most: Math.min(settings.batchSize, settings.microBatch || Infinity) };
}

/** Methods, cards and WebGPU's drivers round differently, which a run that had to change one should say. */
function changeNotes(
  earlier: MethodRecord | null,
  method: Method,
  card: Gpu | undefined,
  { adapter }: EngineChoice,
): string[] {
  if (!earlier) return [];
  const sameCard = !earlier.card || !card || earlier.card.name === card.name;
  const sameAdapter = earlier.adapter?.name === adapter?.name && earlier.adapter?.driver === adapter?.driver;
  if (sameCard && sameAdapter && isDeepStrictEqual(earlier.method, method)) return [];
  const device = earlier.adapter ? `${earlier.adapter.name} (${earlier.adapter.driver})` : earlier.card?.name;
  const where = device ? ` on the ${device}` : '';
  return [
    `The run began with ${describeMethod(earlier.method)}${where}, so its last bits may differ from an unbroken run's.`,
  ];
}

function failedCheckHint({ gpu, adapter }: EngineChoice): string {
  if (adapter)
    return 'Update its driver, and resume. Or start anew with {setting:engine=auto} and {setting:device=cpu}.';
  return gpu
    ? 'Check the NVIDIA driver and the free memory of the GPU, and resume. Or start anew with {setting:device=cpu}.'
    : 'Check XLA_FLAGS and ANNEAL_PJRT_PLUGIN, and resume. Or start anew without {setting:engine=xla}.';
}

export async function openModel(
  attempt: Attempt,
  run: PreparedRun,
  reporter: Reporter,
): Promise<OpenedModel> {
  const { engine: choice, settings, layout } = run.task;
  const { config, workload } = run.setup;
  const hardware = choice.gpu ?? choice.adapter ?? null;
  const device = hardware?.name ?? 'CPU';
  const folders = ownAndParentFolders(attempt.folder, run);
  const earlier =
    folders.map((each) => readRecord(runFiles(each).method, METHOD_FORMAT)).find(Boolean) ?? null;
  // Beside the cache, which a clean-up empties, a run keeps the very programs that it began with.
  const programFolders = [runFiles(attempt.folder).programs, programCache()];

  /** The model, or why it cannot be had. */
  async function tryOn(method: Method) {
    const announce = () =>
      reporter.waiting('checking', `checking ${describeMethod(method)} on the ${device}, once`);
    const isChecked = hardware !== null || method.compiler === 'xla';
    const fault =
      isChecked &&
      (await selfCheck(
        { choice, method, architecture: config.architecture, optimizer: settings.optimizer },
        announce,
      ));
    if (attempt.stopRequested()) throw cancellation();
    if (fault) return fault;

    const onCompile = () => reporter.waiting('compiling', `compiling the model for the ${device}, once`);
    const engine = await loadEngine(choice, method, { programFolders, onCompile });
    // Only now, when the driver has taken its own share of the card for this process.
    const card = await findCard(choice);
    const budget = { freeBytes: card?.freeBytes ?? null, microBatch: microBatchRange(run, earlier) };
    let model: TrainableModel | undefined;
    try {
      const reservation: Reservation | undefined = await engine.reserve?.(modelSpec(run, layout), budget);
      const microBatch = reservation?.microBatch ?? layout.microBatch;
      model = openTrainable(engine, modelSpec(run, { ...layout, microBatch }));
      await model.prepare?.();
      return {
        model,
        runsAhead: engine.runsAhead,
        card,
        microBatch,
        memoryBytes: reservation?.bytes ?? null,
      };
    } catch (error) {
      await model?.dispose();
      // Programs and shaders are compiled for each shape, so this model may fail although the small one passed.
      if (error instanceof AnnealError || !['xla', 'wgsl'].includes(method.compiler)) throw error;
      return (error as Error).message.split('\n')[0];
    }
  }

  const all = ENGINES[choice.name].methods(
    settings,
    workload.network,
    hardware && (await cachedProbe(choice)),
  );
  const start = all.findIndex((method) => isDeepStrictEqual(method, earlier?.method));
  const faults: string[] = [];
  for (const method of all.slice(Math.max(0, start))) {
    const outcome = await tryOn(method);
    if (typeof outcome === 'string') {
      faults.push(`On the ${device}, ${describeMethod(method)} failed: ${outcome.replace(/\.$/, '')}.`);
      continue;
    }
    const { model, runsAhead, card, microBatch, memoryBytes } = outcome;
    const fallback =
      faults.length > 0 ? [`${faults.join(' ')} The run goes on with ${describeMethod(method)}.`] : [];
    const methodRecord: MethodRecord = {
      method,
      notes: [...(earlier?.notes ?? []), ...fallback, ...changeNotes(earlier, method, card, choice)],
      microBatch,
      card: choice.gpu && { name: device, totalBytes: card?.totalBytes ?? null, memoryBytes },
      adapter: choice.adapter,
    };
    writeRecord(runFiles(attempt.folder).method, METHOD_FORMAT, methodRecord);
    for (const note of methodRecord.notes) attempt.log(`note: ${note}`);
    if (hardware) {
      const memory = memoryBytes ? `, in ${formatBytes(memoryBytes)} of its memory` : '';
      attempt.log(`gpu: ${describeMethod(method)}, ${plural(microBatch, 'sequence')} at a time${memory}`);
    }
    return { model, runsAhead, methodRecord };
  }
  throw failure(
    'gpu-check-failed',
    `The ${device} did not pass Anneal's check, so the run has not trained. ${faults.join(' ')}`,
    failedCheckHint(choice),
  );
}
