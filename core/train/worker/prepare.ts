/** What a worker does before its first step: it gets the corpus, and the weights to start or resume from. */
import os from 'node:os';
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
import { readOptimizer, readState, TENSOR_FILES } from '../run/checkpoints.ts';
import { CORPUS_FORMAT } from '../../data/corpus-info.ts';
import { runFiles, startsAnew, SOURCES_FORMAT, type RunSources, type TrainTask } from '../run/files.ts';
import { deriveSetup, type RunSetup } from '../run/setup.ts';
import { tokenizerChoice, usesEndToken } from '../run/tokenizer-choice.ts';
import { tokenCountOf } from '../run/tokens.ts';
import { toSteps } from '../settings/schedule.ts';
import { textPaths } from '../settings/schema.ts';
import { finalCheckpoint, parentCheckpoint, parentCorpus, parentFolder } from './parent.ts';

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
  epochTokens: number,
): PreparedRun['span'] {
  const first = schedule.startStep + toSteps(part?.after?.at ?? 0, settings, epochTokens);
  if (part?.phase === 'score') return { first, last: first };
  return { first, last: part?.phase === 'stable' ? schedule.decayStart : schedule.totalSteps };
}

/** The checkpoint at which a part takes over from the job before it. Null for a job that has none before it. */
export function branchCheckpoint(folder: string, { task, span }: PreparedRun): string | null {
  const parent = parentFolder(folder, task);
  return parent === null || startsAnew(task) ? null : parentCheckpoint(parent, span.first).checkpoint;
}

/** The checkpoint that gives the model and the tokenizer. A stage learns from it at which step it starts. */
function startOf(folder: string, task: TrainTask): { task: TrainTask; init: Checkpoint | null } {
  const parent = parentFolder(folder, task);
  if (parent === null || !(startsAnew(task) || task.part?.changes === 'text'))
    return { task, init: task.initFrom ? openCheckpoint(runFiles(folder).init) : null };
  const { checkpoint, state } = finalCheckpoint(parent);
  const start = startsAnew(task) && {
    initFrom: checkpoint,
    startStep: state.step,
    startTokens: state.tokens,
  };
  return { task: { ...task, ...start }, init: openCheckpoint(checkpoint) };
}

/** With a large vocabulary, a thread's tokenizer and its cache of words take about this much. */
const BYTES_PER_THREAD = 500e6;

const tokenizingThreads = () =>
  Math.max(1, Math.min(os.availableParallelism(), Math.floor(usableMemory() / BYTES_PER_THREAD)));

export async function prepareRun(
  folder: string,
  stored: TrainTask,
  onTokenizing: (fraction: number) => void,
): Promise<PreparedRun> {
  const files = runFiles(folder);
  const sources = requireRecord(files.sources, SOURCES_FORMAT);
  const { task, init } = startOf(folder, stored);

  // While the cache has the tokens, the text itself may move or change.
  const own = readRecord(files.corpus, CORPUS_FORMAT);
  const before = task.part?.phase === 'stage' ? null : parentCorpus(parentFolder(folder, task));
  const pinned = own ?? (task.part?.changes === 'text' ? null : before);
  const damage = new Set<string>();
  const onDamage = (note: string) => void damage.add(note);
  const tokenize = () =>
    ensureCorpus(sources, tokenizerChoice(task.settings, init, sources.tokenizer, sources.characters), {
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
  // A decay's epochs are those of its trunk's text.
  const epochTokens = before?.train.tokens ?? counts.tokensTrain;
  const setup = deriveSetup(
    task.settings,
    init,
    task.startStep,
    counts,
    { ...sources, mix: task.mix },
    epochTokens,
  );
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
    span: spanOf(task, setup, epochTokens),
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
