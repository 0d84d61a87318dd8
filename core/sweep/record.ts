/**
 * A sweep's folder: one record of what the sweep is, and a job for every segment of a trunk and every branch.
 * Its trunks and branches only grow. The sweep's state is not in it, but follows from the jobs.
 */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { engineChoiceSchema } from '../engines/interface/choice.ts';
import { requireRecord, writeRecord, type RecordFormat } from '../formats/json-file.ts';
import { hasJob, jobIdSchema } from '../jobs/store/folder.ts';
import { folderRegistry, type Entry } from '../jobs/store/registry.ts';
import { jobStatus } from '../jobs/store/state.ts';
import { gpuNeedsSchema, launchOptionsSchema } from '../launch/spec/launch-spec.ts';
import { serverSchema } from '../servers/config/server.ts';
import { AnnealError, refusal } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { workspacePath } from '../system/paths.ts';
import { settingsSchema, trainingTextSchema } from '../train/settings/schema.ts';
import { slug } from './design/names.ts';
import { branchSchema, trunkSchema, variantsSchema, type Branch } from './design/schema.ts';
import { commandTrainerSchema } from './external/trainer.ts';

/** What a sweep stores when it runs Anneal's own trainer, and not an external command. */
const ownTrainerSchema = trainingTextSchema.extend({
  initFrom: z.string().optional(),
  startStep: z.int(),
  /** Those of its decays' text that a character-level tokenizer would not get from the trunks' own. */
  characters: z.string().optional(),
  engine: engineChoiceSchema,
  cpu: z.string(),
  notes: z.array(z.string()),
});
export type BuiltInTrainer = z.infer<typeof ownTrainerSchema>;

const recordSchema = z.object({
  id: jobIdSchema,
  /** Given to a copy of the folder when it is first started. See `storageId`. */
  copyId: jobIdSchema.optional(),
  name: z.string(),
  createdAt: z.string(),
  /** What the trunks share, and the decay rule that was last asked for. */
  settings: settingsSchema,
  trainer: z.union([z.object({ own: ownTrainerSchema }), z.object({ command: commandTrainerSchema })]),
  trunks: z.array(trunkSchema),
  branches: z.array(branchSchema),
  /** All that was ever asked for. Where `preset` is varied, `recipes` has what each preset set. */
  ...variantsSchema.shape,
  /** The files of the tasks that its branches are scored on. */
  tasks: z.array(z.string()).optional(),
  /** Of those tasks' questions, as they are stored among its inputs. */
  taskDigests: z.array(z.string()).optional(),
  /** Whether the checkpoint that it starts from is its trunk, so that each budget is all decay. */
  isAllDecay: z.boolean().optional(),
  /** What the jobs that are queued from now on take on a server, if more than one. */
  gpus: z.int().positive().optional(),
  nodes: z.int().positive().optional(),
  /** The sweep file that it was last run from. */
  file: z.string().optional(),
  /** The jobs that its state depends on, which are those of the last request. Without it, all are. */
  asked: z
    .object({ branches: z.array(z.string()), trunkJobs: z.array(z.string()), trunkOnly: z.boolean() })
    .optional(),
  /** For a sweep on servers. `needs` is null if its jobs take no GPU. */
  remote: z
    .object({ servers: z.array(serverSchema), terms: launchOptionsSchema, needs: gpuNeedsSchema.nullable() })
    .optional(),
});
export type SweepRecord = z.infer<typeof recordSchema>;
const RECORD_FORMAT: RecordFormat<SweepRecord> = { version: 1, schema: recordSchema };

export function sweepFiles(folder: string) {
  const at = (name: string) => path.join(folder, name);
  return {
    // Not "sweep.json", which is what users call their sweep files.
    record: at('anneal-sweep.json'),
    /** The lists of text files, the tasks, and the checkpoints that the trunks start from. */
    inputs: at('inputs'),
    trunks: at('trunks'),
    branches: at('branches'),
    /** What was predicted of each run that was proposed. */
    predictions: at('anneal-predictions'),
    /** Held while the sweep is changed. */
    lock: at('.sweep.lock'),
  };
}

/** What a sweep writes into its folder, with the record last. */
export function sweepOutputs(folder: string): string[] {
  const { inputs, trunks, branches, predictions, record } = sweepFiles(folder);
  return [inputs, trunks, branches, predictions, record];
}

export const inputPath = (folder: string, name: string): string => path.join(sweepFiles(folder).inputs, name);
export const branchFolder = (folder: string, { tag }: Pick<Branch, 'tag'>): string =>
  path.join(sweepFiles(folder).branches, tag);

/** Beside its branch's, as `h64_d2_n2_st90_d10+1-chat`. `index` counts from 0. */
export const stageFolder = (
  folder: string,
  branch: Pick<Branch, 'tag'>,
  index: number,
  name: string,
): string => `${branchFolder(folder, branch)}+${index + 1}-${slug(name)}`;

/** Of the job that scores a branch or a stage on the tasks that were added after it. */
export const scoringFolder = (scored: string): string => `${scored}+scores`;

/** Names what a sweep has outside its folder: its folders and sessions on servers, and its stored environment. */
export const storageId = ({ id, copyId }: SweepRecord): string => copyId ?? id;

/** The submitter's environment may hold keys, so it stays in the workspace, where only the user can read it. */
export const environmentFile = (id: string): string => workspacePath('environments', `${id}.json`);

/** Tells the folders of a sweep's own jobs from a run, or a backup of a job, that the user has put among them. */
export function jobFolderTest(folder: string): (job: string) => boolean {
  const record = readSweepIfIntact(folder);
  if (!record) return (job) => jobStatus({ id: 'job', folder: job }).sweep !== null;
  const branches = new Set(record.branches.map((branch) => branchFolder(folder, branch)));
  const trunks = new Set(record.trunks.map(({ name }) => path.join(sweepFiles(folder).trunks, name)));
  const branchOf = (job: string) => job.replace(/(\+\d-[a-z\d.-]+)?(\+scores)?$/i, '');
  return (job) =>
    branches.has(branchOf(job)) || trunks.has(/^(.*)_to_[a-z]+[\d.e+]+(_\d+)?$/s.exec(job)?.[1] ?? '');
}

export function sweepJobFolders(folder: string): string[] {
  const { trunks, branches } = sweepFiles(folder);
  return [trunks, branches]
    .flatMap((parent) => listFolder(parent).map((name) => path.join(parent, name)))
    .filter(hasJob)
    .filter(jobFolderTest(folder));
}

export const hasSweep = (folder: string): boolean => fs.existsSync(sweepFiles(folder).record);
export const readSweep = (folder: string): SweepRecord =>
  requireRecord(sweepFiles(folder).record, RECORD_FORMAT);

export function readSweepIfIntact(folder: string): SweepRecord | null {
  try {
    return readSweep(folder);
  } catch (error) {
    if (error instanceof AnnealError) return null;
    throw error;
  }
}

export const writeSweep = (folder: string, record: SweepRecord): void =>
  writeRecord(sweepFiles(folder).record, RECORD_FORMAT, record);

export const sweepRegistry = folderRegistry('sweeps', {
  holds: hasSweep,
  idIn: (folder) => readSweep(folder).id,
});

export function noSuchSweep(name: string): Error {
  return refusal(
    'no-such-sweep',
    `There is no sweep "${name}" in this workspace.`,
    '{terminal:`anneal sweep list` lists them.}{window:The Sweeps screen lists them.}',
  );
}

export function requireSweep(id: string): Entry {
  const entry = sweepRegistry.byId(id);
  if (!entry) throw noSuchSweep(id);
  return entry;
}
