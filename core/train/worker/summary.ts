/** What a finished run reports: `summary.json`, and the output of `anneal train --json`. */
import { z } from 'zod';
import { readIfIntact, requireRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import type { MetricsRow } from '../../metrics/log.ts';
import { parameterCount } from '../../models/registry.ts';
import { cpuModel } from '../../system/processes.ts';
import { median } from '../../system/statistics.ts';
import { inTerminalWords } from '../../system/wording.ts';
import { checkpointFolder, type TrainingState } from '../run/checkpoints.ts';
import { runFiles, type MethodRecord } from '../run/files.ts';
import { tokensDrawn } from '../run/mixture.ts';
import { snakeCased } from '../settings/settings.ts';
import type { PreparedRun } from './prepare.ts';
import { modelFlopsUtilization } from './speed.ts';

const rounded = (value: number, digits: number) => Number(value.toFixed(digits));

function summarize(
  { task, sources, corpus, setup, span, eos, notes: prepared }: PreparedRun,
  state: TrainingState,
  rows: MetricsRow[],
  methodRecord: MethodRecord,
) {
  const notes = [...prepared, ...methodRecord.notes].map(inTerminalWords);
  const { settings, engine } = task;
  const { config, workload } = setup;
  const { compiler, precision, attention, subgroups } = methodRecord.method;
  const stepMs = rows.length > 0 ? median(rows.map((row) => row.step_ms)) : null;
  const share = stepMs && modelFlopsUtilization(workload, methodRecord, stepMs);
  const { train, val } = corpus.facts;
  const { best, last } = state;
  const ratio = corpus.tokenizer.kind === 'bpe' ? (train.bytes + val.bytes) / (train.tokens + val.tokens) : 1;
  const worsened =
    'The validation loss ended far above its best: the model overfit, or the rate was too high. Use the best checkpoint.';
  const { vocabSize, blockSize, nLayer, nHead, nEmbd, nInner, architecture: arch } = config;
  const nKvHead = workload.network.cache.heads;
  return {
    device: engine.gpu ? 'gpu(1)' : 'cpu',
    gpu: engine.gpu?.name ?? null,
    cpu: cpuModel(),
    cores: task.layout.lanes * task.layout.threads,
    backend: 'tensorflow',
    engine: engine.name,
    compiler,
    precision,
    attention,
    ...(engine.adapter && { adapter: engine.adapter, subgroups }),
    micro_batch: methodRecord.microBatch,
    gpu_memory_bytes: methodRecord.card?.memoryBytes ?? null,
    tokenizer: corpus.tokenizer.kind,
    vocab_size: vocabSize,
    compression_ratio: rounded(ratio, 4),
    tokens_train: train.tokens,
    tokens_val: val.tokens,
    tokens_by_source: tokensDrawn(train.sources, task.mix, workload, {
      // What the trunk drew is in the trunk's summary.
      first: task.part?.changes ? span.first : task.startStep,
      last: span.last,
    }),
    tokens_train_by_source: Object.fromEntries(train.sources.map(({ name, tokens }) => [name, tokens])),
    files_train: sources.train.length,
    files_val: sources.val.length,
    files_skipped: sources.skipped.map(({ path, reason }) => ({ path, reason })),
    steps_trained: span.last - span.first,
    total_steps: span.last,
    best_val: best?.loss ?? null,
    best_step: best?.step ?? null,
    last_val: last?.loss ?? null,
    val_by_source: last ? (rows.at(-1)?.val_by_source ?? { [val.sources[0].name]: last.loss }) : {},
    nats_per_char_best: best && rounded(best.loss / ratio, 4),
    bits_per_byte: best && (best.loss * val.tokens) / val.bytes / Math.LN2,
    params: parameterCount(config),
    params_million: rounded(parameterCount(config) / 1e6, 4),
    config: {
      ...snakeCased({ vocabSize, blockSize, nLayer, nHead, nEmbd, dropout: settings.dropout }),
      bias: workload.network.parameters.some(({ name }) => name.endsWith('.bias')),
      ...snakeCased({ arch, nKvHead, nInner }),
    },
    args: {
      ...snakeCased({ ...settings, nKvHead }),
      // f16 is no value of the setting.
      ...(settings.precision === 'auto' && precision !== 'f16' && { precision }),
      eos: eos ? 'on' : 'off',
      val_data: task.valData ?? null,
      mix: task.mix ?? null,
      init_from: task.initFrom ?? null,
    },
    step_ms: stepMs && rounded(stepMs, 2),
    tokens_per_second: stepMs && Math.round((1000 * workload.sequences * workload.length) / stepMs),
    mfu: share && Number(share.toPrecision(3)),
    elapsed_sec: rounded(state.elapsedSeconds, 1),
    notes: best && last && last.loss > 1.25 * best.loss ? [...notes, worsened] : notes,
  };
}

type Figures = ReturnType<typeof summarize>;
export type Summary = ReturnType<typeof withPaths>;

const SUMMARY_FORMAT: RecordFormat<Figures> = {
  version: 1,
  schema: z.looseObject({
    total_steps: z.int(),
    best_step: z.int().nullable(),
  }) as unknown as z.ZodType<Figures>,
};

/** Paths are set afresh on reading, so they are right for a run that was moved. */
function withPaths(figures: Figures, folder: string) {
  return {
    ...figures,
    out: folder,
    checkpoint: checkpointFolder(folder, figures.total_steps),
    best_checkpoint: figures.best_step === null ? null : checkpointFolder(folder, figures.best_step),
    args: { ...figures.args, out: folder },
  };
}

export function writeSummary(
  folder: string,
  run: PreparedRun,
  state: TrainingState,
  rows: MetricsRow[],
  methodRecord: MethodRecord,
): void {
  writeRecord(
    runFiles(folder).summary,
    SUMMARY_FORMAT,
    withPaths(summarize(run, state, rows, methodRecord), folder),
  );
}

export function readSummary(folder: string): Summary {
  return withPaths(requireRecord(runFiles(folder).summary, SUMMARY_FORMAT), folder);
}

export function readSummaryIfIntact(folder: string, onDamage: (damage: string) => void): Summary | null {
  const figures = readIfIntact(runFiles(folder).summary, SUMMARY_FORMAT, onDamage);
  return figures && withPaths(figures, folder);
}
