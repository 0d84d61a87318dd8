/** What a worker does before its first step: it gets the corpus, and the weights to start or resume from. */
import os from 'node:os';
import path from 'node:path';
import { ensureCorpus, openCorpus, type Corpus } from '../../data/corpus.ts';
import { skippedNotes } from '../../data/sources.ts';
import type { ModelSpec } from '../../engines/interface/engine.ts';
import type { Layout } from '../../engines/interface/layout.ts';
import type { TrainableModel } from '../../engines/interface/model.ts';
import { readRecord, requireRecord, writeRecord } from '../../formats/json-file.ts';
import type { TokenCount } from '../../metrics/series.ts';
import { openCheckpoint, readWeights, type Checkpoint } from '../../models/checkpoint.ts';
import { requireUnchanged } from '../../models/checksums.ts';
import { initialWeights, withGrownVocabulary } from '../../models/registry.ts';
import { OPTIMIZERS } from '../../optim/registry.ts';
import { AnnealError, refusal } from '../../system/errors.ts';
import { cpuModel, usableMemory } from '../../system/processes.ts';
import { formatList } from '../../system/units.ts';
import {
  checkpointFolder,
  readOptimizer,
  readState,
  TENSOR_FILES,
  verifiedState,
} from '../run/checkpoints.ts';
import { CORPUS_FORMAT } from '../../data/corpus-info.ts';
import { runFiles, SOURCES_FORMAT, type RunSources, type TrainTask } from '../run/files.ts';
import { deriveSetup, type RunSetup } from '../run/setup.ts';
import { tokenizerChoice, usesEndToken } from '../run/tokenizer-choice.ts';
import { tokenCountOf } from '../run/tokens.ts';
import { toSteps } from '../settings/schedule.ts';
import { textPaths } from '../settings/schema.ts';

export interface PreparedRun {
  task: TrainTask;
  sources: RunSources;
  init: Checkpoint | null;
  corpus: Corpus;
  setup: RunSetup;
  /** The steps that this job trains: the whole schedule, unless the job is a part of a sweep. */
  span: { first: number; last: number };
  tokens: TokenCount;
  eos: boolean;
  notes: string[];
}

function spanOf(
  { part, settings }: TrainTask,
  { schedule }: RunSetup,
  tokensTrain: number,
): PreparedRun['span'] {
  return {
    first: schedule.startStep + toSteps(part?.after?.at ?? 0, settings, tokensTrain),
    last: part?.phase === 'stable' ? schedule.decayStart : schedule.totalSteps,
  };
}

/** The checkpoint at which a part takes over from the job before it. Null for a job that has none before it. */
export function branchCheckpoint(folder: string, { task, span }: PreparedRun): string | null {
  if (!task.part?.after) return null;
  const earlier = path.resolve(folder, task.part.after.folder);
  const checkpoint = checkpointFolder(earlier, span.first);
  if (verifiedState(checkpoint)) return checkpoint;
  throw refusal(
    'no-branch-checkpoint',
    `The trunk's checkpoint ${checkpoint} is missing, or does not match its checksums.`,
    `Delete the run in ${earlier}{terminal: with \`anneal delete\`}, and start the sweep again: it trains that part of the trunk anew.`,
  );
}

/** With a large vocabulary, a thread's tokenizer and its cache of words take about this much. */
const BYTES_PER_THREAD = 500e6;

const tokenizingThreads = () =>
  Math.max(1, Math.min(os.availableParallelism(), Math.floor(usableMemory() / BYTES_PER_THREAD)));

export async function prepareRun(
  folder: string,
  task: TrainTask,
  onTokenizing: (fraction: number) => void,
): Promise<PreparedRun> {
  const files = runFiles(folder);
  const sources = requireRecord(files.sources, SOURCES_FORMAT);
  const init = task.initFrom ? openCheckpoint(files.init) : null;

  // While the cache has the tokens, the text itself may move or change.
  const own = readRecord(files.corpus, CORPUS_FORMAT);
  const before = task.part?.after && runFiles(path.resolve(folder, task.part.after.folder)).corpus;
  const pinned = own ?? (before ? readRecord(before, CORPUS_FORMAT) : null);
  const damage = new Set<string>();
  const onDamage = (note: string) => void damage.add(note);
  const tokenize = () =>
    ensureCorpus(sources, tokenizerChoice(task.settings, init, sources.tokenizer), {
      threads: tokenizingThreads(),
      onProgress: onTokenizing,
      onDamage,
    }).catch((error) => {
      if (!(error instanceof AnnealError) || !error.refused) throw error;
      throw new AnnealError({ ...error, message: [...damage, error.message].join(' ') });
    });
  const corpus = (pinned && openCorpus(pinned.key, onDamage)) ?? (await tokenize());
  const { facts } = corpus;
  if (pinned && pinned.digest !== facts.digest) {
    throw refusal(
      'corpus-changed',
      [
        ...damage,
        `The text in ${formatList(textPaths(task), 3)} has changed since this run began, or this version of Anneal reads it differently, so the run cannot be resumed exactly.`,
      ].join(' '),
      "Restore the text, or train on the new text from this run's checkpoint with {setting:initFrom}.",
    );
  }
  const counts = {
    vocabSize: facts.vocabSize,
    tokensTrain: facts.train.tokens,
    tokensVal: facts.val.tokens,
    sources: { train: facts.train.sources, val: facts.val.sources },
  };
  const setup = deriveSetup(task.settings, init, task.startStep, counts, { ...sources, mix: task.mix });
  if (!own) writeRecord(files.corpus, CORPUS_FORMAT, facts);

  const moved = ['', cpuModel()].includes(task.cpu)
    ? []
    : [`The run began on another CPU (${task.cpu}), so its last bits may differ from an unbroken run's.`];
  const left = skippedNotes(sources.skipped);
  return {
    task,
    sources,
    init,
    corpus,
    setup,
    span: spanOf(task, setup, counts.tokensTrain),
    tokens: tokenCountOf(folder, task),
    eos: usesEndToken(task.settings, init),
    notes: [...task.notes, ...moved, ...damage, ...sources.notes, ...left, ...facts.notes, ...setup.notes],
  };
}

export function modelSpec({ task, setup }: PreparedRun, layout: Layout): Required<ModelSpec> {
  const { network, sequences, length } = setup.workload;
  const { optimizer, dropout } = task.settings;
  return { network, optimizer: OPTIMIZERS[optimizer], shape: { sequences, length, dropout, layout } };
}

/** From `resumed` if there is one, else from the checkpoint that the run was given, else from its seed. */
export function loadRunState(
  model: TrainableModel,
  { task, init, setup }: PreparedRun,
  resumed: string | null,
): Promise<void> {
  const { config } = setup;
  const { seed } = task.settings;
  const checkpoint = resumed ? openCheckpoint(resumed) : init;
  if (!checkpoint) return model.load(initialWeights(config, seed));
  // A checkpoint of the run itself was checked when it was chosen.
  if (!resumed) requireUnchanged(checkpoint.folder, TENSOR_FILES);
  const stored = readWeights(checkpoint);
  const weights =
    checkpoint.config.vocabSize < config.vocabSize ? withGrownVocabulary(stored, config, seed) : stored;
  const keepsOptimizer = resumed || readState(checkpoint.folder)?.optimizer === task.settings.optimizer;
  return model.load(weights, keepsOptimizer ? readOptimizer(checkpoint.folder, model.slots) : null);
}
