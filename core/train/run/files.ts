/** The files that a training run keeps in its job's folder, and their formats. */
import path from 'node:path';
import { z } from 'zod';
import { sourceSchema } from '../../data/source.ts';
import { WRITTEN_TOKENIZER_FILES } from '../../data/tokenizers/tokenizer-file.ts';
import { adapterSchema } from '../../engines/interface/adapter.ts';
import { engineChoiceSchema } from '../../engines/interface/choice.ts';
import { layoutSchema } from '../../engines/interface/layout.ts';
import { methodSchema } from '../../engines/interface/method.ts';
import type { RecordFormat } from '../../formats/json-file.ts';
import { INDEX_FILE, WEIGHTS_FILE } from '../../formats/tensors/shards.ts';
import { readSpec } from '../../jobs/store/folder.ts';
import { whereSchema } from '../../launch/spec/where.ts';
import { DESCRIPTION_FILES, modelFiles } from '../../models/checkpoint.ts';
import { STATE_FILE } from '../../models/checksums.ts';
import { CONFIG_FILE } from '../../models/config-file.ts';
import { refusal } from '../../system/errors.ts';
import type { OwnFiles } from '../../system/own-files.ts';
import { settingsSchema, trainingTextSchema } from '../settings/schema.ts';

export const TRAIN_KIND = 'train';

export const RUN_NAMES = {
  sources: 'sources.json',
  /** A copy of the checkpoint that the run started from, so that it never depends on another folder. */
  init: 'init',
  /** Written once, by the first attempt that has tokenized the text. */
  corpus: 'corpus.json',
  method: 'method.json',
  /** The compiled programs that the run began with. */
  programs: 'xla-programs',
  checkpoints: 'checkpoints',
  metrics: 'metrics.jsonl',
  summary: 'summary.json',
  tasks: 'anneal-tasks.json',
  scores: 'task-scores.json',
};

export const OPTIMIZER_FILE = 'optimizer.safetensors';

/** What Anneal writes into `checkpoints/step-N`. */
export const CHECKPOINT_FILES: OwnFiles = [
  ...[WEIGHTS_FILE, CONFIG_FILE, ...WRITTEN_TOKENIZER_FILES],
  ...[OPTIMIZER_FILE, STATE_FILE],
];

/** What `copyCheckpoint` has put into `folder`. Another program's model may come in shards of any name. */
export function copiedCheckpointFiles(folder: string): OwnFiles {
  const fixed = [...CHECKPOINT_FILES, ...DESCRIPTION_FILES, INDEX_FILE];
  try {
    return [...fixed, ...modelFiles(folder)];
  } catch {
    return fixed;
  }
}

export const RUN_OUTPUTS: OwnFiles = [
  ...[RUN_NAMES.sources, RUN_NAMES.corpus, RUN_NAMES.method, RUN_NAMES.metrics, RUN_NAMES.summary],
  ...[RUN_NAMES.tasks, RUN_NAMES.scores],
  { folder: RUN_NAMES.init, holds: copiedCheckpointFiles },
  { folder: RUN_NAMES.programs, holds: [/^[0-9a-f]{32}$/] },
  {
    folder: RUN_NAMES.checkpoints,
    holds: ['best', 'latest', { folder: /^step-\d+(\.damaged-\d+)?$/, holds: CHECKPOINT_FILES }],
  },
];

export function runFiles(folder: string): typeof RUN_NAMES {
  return Object.fromEntries(
    Object.entries(RUN_NAMES).map(([key, name]) => [key, path.join(folder, name)]),
  ) as typeof RUN_NAMES;
}

/**
 * A job of a sweep. `stable` and `decay` train a stretch of the wsd run that the settings describe: up to the run's
 * branch point, or from there to its end. A `stage` is a run of its own from the end of the job before it, and `score`
 * only scores that job's last checkpoint.
 */
const partSchema = z.object({
  phase: z.enum(['stable', 'decay', 'stage', 'score']),
  /** For a decay that has other shares or other files than its trunk. */
  changes: z.enum(['mix', 'text']).optional(),
  /** The job that trained up to here: its folder, relative to this one's, and its end in the run's unit. */
  after: z.object({ folder: z.string(), at: z.number() }).nullable(),
});
export type SweepPhase = z.infer<typeof partSchema>;

const taskSchema = trainingTextSchema.extend({
  settings: settingsSchema,
  initFrom: z.string().optional(),
  startStep: z.int(),
  /** The tokens that the checkpoint had trained on, if that was known at the start. */
  startTokens: z.number().optional(),
  engine: engineChoiceSchema,
  layout: layoutSchema,
  /** The processor's model; empty on a server. Another may have other vector instructions, and round differently. */
  cpu: z.string(),
  /** What the user should know about how the run was set up. */
  notes: z.array(z.string()),
  part: partSchema.optional(),
  /** The digests of the tasks in its folder. */
  tasks: z.array(z.string()).optional(),
  /** As the user asked, for a run on a server. */
  where: whereSchema.optional(),
});
/** Everything that a run's numbers depend on, apart from its text. */
export type TrainTask = z.infer<typeof taskSchema>;

export const startsAnew = ({ part }: TrainTask): boolean =>
  part?.phase === 'stage' || part?.phase === 'score';

export function parseTask(folder: string, task: unknown = readSpec(folder).task): TrainTask {
  const parsed = taskSchema.safeParse(task);
  if (parsed.success) return parsed.data;
  throw refusal(
    'damaged-file',
    `The job in ${folder} is not a training run, or its job.json is damaged.`,
    'Restore it from a copy.',
  );
}

const sourcesSchema = z.object({
  train: z.array(sourceSchema),
  val: z.array(sourceSchema),
  skipped: z.array(z.object({ path: z.string(), reason: z.string(), hasNote: z.boolean().optional() })),
  isMixed: z.boolean().default(false),
  isValidationGiven: z.boolean().default(false),
  isSplitBySeed: z.boolean().default(true),
  notes: z.array(z.string()).default([]),
  /** As JSON, the tokenizer that was named by its path, so that the run never depends on that file. */
  tokenizer: z.string().optional(),
  /** For a trunk with a character-level tokenizer: those that only its decays' text has. */
  characters: z.string().optional(),
});
export type RunSources = z.infer<typeof sourcesSchema>;
export const SOURCES_FORMAT: RecordFormat<RunSources> = { version: 1, schema: sourcesSchema };

const numberOrNull = z.number().nullable();

/** `memoryBytes` is what the run has taken of it, where the compiler tells. */
const cardSchema = z.object({ name: z.string(), totalBytes: numberOrNull, memoryBytes: numberOrNull });

/** How the run is computed, and why otherwise than was asked. */
const methodRecordSchema = z.object({
  method: methodSchema,
  notes: z.array(z.string()),
  /** On a GPU it may differ from the task's, which is only an estimate. */
  microBatch: z.int().positive().optional(),
  card: cardSchema.nullable().default(null),
  adapter: adapterSchema.optional(),
});
export type MethodRecord = z.infer<typeof methodRecordSchema>;
export const METHOD_FORMAT: RecordFormat<MethodRecord> = { version: 1, schema: methodRecordSchema };

export const progressSchema = z.object({
  phase: z.enum(['tokenizing', 'starting', 'training']),
  /** What takes the time while it is starting. */
  waitingFor: z.enum(['checking', 'compiling']).optional(),
  /** Of the phase. */
  fraction: z.number(),
  step: z.number(),
  totalSteps: numberOrNull,
  parameters: numberOrNull,
  /** The SHA-256 of the run's `tokenizer.json`. */
  tokenizerHash: z.string().optional(),
  loss: numberOrNull,
  lastVal: numberOrNull,
  bestVal: numberOrNull,
  tokensPerSecond: numberOrNull,
  secondsLeft: numberOrNull,
  /** `peakShare` is how much of the card's peak rate the steps reach. */
  gpu: cardSchema.extend({ method: z.string(), microBatch: z.int(), peakShare: numberOrNull }).optional(),
  elapsedSeconds: z.number(),
});
export type RunProgress = z.infer<typeof progressSchema>;
