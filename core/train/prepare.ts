/** What a worker does before its first step: it gets the corpus, and the weights to start or resume from. */
import type { Engine, Model } from '../engine/engine.ts';
import { readRecord, requireRecord, writeRecord } from '../formats/json-file.ts';
import { openCheckpoint, readWeights, type Checkpoint } from '../model/checkpoint.ts';
import { grownEmbedding, initialWeights } from '../model/initialize.ts';
import { refusal } from '../system/errors.ts';
import { cpuModel } from '../system/processes.ts';
import { abridge, plural } from '../system/units.ts';
import { ensureCorpus, openCorpus, type Corpus } from '../text/corpus.ts';
import { describeSkipped } from '../text/sources.ts';
import { drawBlueprint, tokenizerChoice, type Blueprint } from './blueprint.ts';
import { readOptimizer } from './checkpoint-store.ts';
import {
  PINNED_CORPUS_FORMAT,
  runFiles,
  SOURCES_FORMAT,
  type RunSources,
  type TrainTask,
} from './run-files.ts';

export interface PreparedRun {
  task: TrainTask;
  sources: RunSources;
  init: Checkpoint | null;
  corpus: Corpus;
  blueprint: Blueprint;
  notes: string[];
}

export async function prepareRun(
  folder: string,
  task: TrainTask,
  onTokenizing: (fraction: number) => void,
): Promise<PreparedRun> {
  const files = runFiles(folder);
  const sources = requireRecord(files.sources, SOURCES_FORMAT);
  const init = task.initFrom ? openCheckpoint(files.init) : null;

  // While the cache has the tokens, the text itself may move or change.
  const pinned = readRecord(files.corpus, PINNED_CORPUS_FORMAT);
  const corpus =
    (pinned && openCorpus(pinned.key)) ??
    (await ensureCorpus(sources, tokenizerChoice(task.settings, init), onTokenizing));
  const { facts } = corpus;
  if (pinned && pinned.digest !== facts.digest) {
    throw refusal(
      'corpus-changed',
      `The text in ${abridge(task.data, 3)} has changed since this run began, so it cannot be resumed exactly.`,
      "Restore the text, or train on the new text from this run's checkpoint with --init-from.",
    );
  }
  const counts = { vocabSize: facts.vocabSize, tokensTrain: facts.train.tokens, tokensVal: facts.val.tokens };
  const blueprint = drawBlueprint(task.settings, init, task.startStep, counts);
  if (!pinned) writeRecord(files.corpus, PINNED_CORPUS_FORMAT, facts);

  const moved =
    task.cpu === cpuModel()
      ? []
      : [`The run began on another CPU (${task.cpu}), so its last bits may differ from an unbroken run's.`];
  const { skipped } = sources;
  const left = skipped.length
    ? [`Skipped ${plural(skipped.length, 'file')}: ${describeSkipped(skipped, 20)}.`]
    : [];
  return {
    task,
    sources,
    init,
    corpus,
    blueprint,
    notes: [...task.notes, ...moved, ...left, ...facts.notes, ...blueprint.notes],
  };
}

/** From the run's own checkpoint if there is one, else from the one it was given, else from its seed. */
export function openRunModel(
  engine: Engine,
  { task, init, blueprint }: PreparedRun,
  resumed: string | null,
): Model {
  const { config, workload } = blueprint;
  const { seed, dropout } = task.settings;
  const shape = { sequences: workload.sequences, length: workload.length, dropout, layout: task.layout };
  const checkpoint = resumed ? openCheckpoint(resumed) : init;
  if (!checkpoint) return engine.open(config, initialWeights(config, seed), shape);
  const weights = readWeights(checkpoint);
  if (checkpoint.config.vocabSize < config.vocabSize)
    weights['wte.weight'] = grownEmbedding(weights['wte.weight'], config, seed);
  return engine.open(config, weights, shape, readOptimizer(checkpoint.folder, config) ?? undefined);
}
