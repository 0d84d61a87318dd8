/** The calls that delete jobs and sweeps, here and on their servers, and that say beforehand what would go. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { deleteJob, type DeletionOptions } from '../../jobs/deletion.ts';
import { byId, readSpec } from '../../jobs/store/folder.ts';
import { ownJobFiles, surveyFolder } from '../../jobs/store/own-files.ts';
import { requireJob } from '../../jobs/store/registry.ts';
import { jobStatus, type JobStatus } from '../../jobs/store/state.ts';
import type { RemoteEvent } from '../../launch/client.ts';
import { deleteOnServers, placesOf, sweepPlaces, type ServerPlace } from '../../launch/deletion.ts';
import { IMPORT_OUTPUTS } from '../../metrics/import/job.ts';
import { importTaskSchema } from '../../metrics/import/task.ts';
import { IMPORT_KIND } from '../../metrics/job-series.ts';
import { typed, type CallContext, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { sweepOwnership } from '../../sweep/copies.ts';
import { deleteSweep, jobOutputs, surveySweep } from '../../sweep/deletion.ts';
import { requireSweep, sweepJobFolders } from '../../sweep/record.ts';
import { listFolder, statIfPresent } from '../../system/files.ts';
import { keptNotes, namesFrom, type Survey } from '../../system/own-files.ts';
import { formatList } from '../../system/units.ts';
import { removeUnfinished, WEIGHT_JOB_FILES } from '../../weights/job-files.ts';
import { isWeightJob } from '../../weights/job-kinds.ts';
import { interactiveInput } from './common.ts';
import { listWeightJobs } from './weight-jobs.ts';

/** In sentences for the user. */
export interface DeletionPreview {
  goes: string[];
  stays: string[];
  /** Whether a server has output that was never pulled. */
  hasUnpulled: boolean;
}

const event = typed<RemoteEvent>();
/** With `unpulled`, output that was never pulled is deleted on its server too. */
const choices = byId.extend({ unpulled: z.boolean().default(false), ...interactiveInput });

/** It returns notes on what stayed. */
const deletion = {
  input: choices.extend({ forget: z.boolean().default(false) }),
  output: typed<string[]>(),
  event,
};
/** Without `servers` it answers at once, about this machine alone. */
const preview = {
  input: choices.extend({ servers: z.boolean().default(true) }),
  output: typed<DeletionPreview>(),
  event,
};

/** The calls on runs take a job of any kind. */
export const deletionContract = {
  'runs.delete': deletion,
  'runs.previewDeletion': preview,
  'sweeps.delete': deletion,
  'sweeps.previewDeletion': preview,
} satisfies Contract;

interface Deletable {
  folder: string;
  /** `notes` is told of those that are not known. */
  places(notes: string[]): ServerPlace[];
  survey(): Survey;
  /** Sentences on what it has written elsewhere, which stays. */
  elsewhere?: string[];
  remove(options: DeletionOptions): Promise<string[]>;
}

function weightJob(status: JobStatus): Deletable {
  const { folder, kind, state } = status;
  const out = state === 'done' && listWeightJobs().find(({ id }) => id === status.id)?.out;
  return {
    folder,
    places: () => [],
    survey: () => surveyFolder(folder, ownJobFiles(WEIGHT_JOB_FILES)),
    elsewhere: out && statIfPresent(out) ? [`The ${kind} itself: ${out}.`] : [],
    remove: ({ forget }) =>
      deleteJob(status, WEIGHT_JOB_FILES, { forget, first: () => removeUnfinished(folder) }),
  };
}

function importedRun(status: JobStatus): Deletable {
  const { folder } = status;
  const from = importTaskSchema.safeParse(readSpec(folder).task).data?.path;
  return {
    folder,
    places: () => [],
    survey: () => surveyFolder(folder, ownJobFiles(IMPORT_OUTPUTS)),
    elsewhere: from && fs.existsSync(from) ? [`The logs that it was imported from: ${from}.`] : [],
    remove: () => deleteJob(status, IMPORT_OUTPUTS),
  };
}

function job(id: string): Deletable {
  const entry = requireJob(id);
  const { folder } = entry;
  const status = jobStatus(entry);
  if (isWeightJob(status)) return weightJob(status);
  if (status.kind === IMPORT_KIND) return importedRun(status);
  // A job whose spec is damaged may have been imported too.
  const outputs = [...jobOutputs(status.kind), ...(status.kind === 'unknown' ? IMPORT_OUTPUTS : [])];
  return {
    folder,
    places: (notes) => placesOf([folder], notes),
    survey: () => surveyFolder(folder, ownJobFiles(outputs)),
    remove: (options) => deleteJob(entry, outputs, options),
  };
}

function sweep(id: string): Deletable {
  const entry = requireSweep(id);
  const { folder } = entry;
  return {
    folder,
    places: (notes) => sweepPlaces(sweepJobFolders(folder), sweepOwnership(folder), notes),
    survey: () => surveySweep(folder),
    remove: (options) => deleteSweep(entry, options),
  };
}

async function remove(
  target: Deletable,
  { forget, unpulled, attended }: z.infer<typeof deletion.input>,
  context: CallContext<RemoteEvent>,
): Promise<string[]> {
  const { folder } = target;
  const notes: string[] = [];
  // The servers come first, since only the folder here tells what has been pulled.
  async function first(): Promise<void> {
    const places = target.places(notes);
    const there = await deleteOnServers(
      folder,
      places,
      { dryRun: false, unpulled },
      { attended, ...context },
    );
    notes.push(...there.notes);
  }
  const kept = await target.remove({ forget, first });
  return [...keptNotes(folder, kept), ...notes];
}

async function describe(
  target: Deletable,
  { servers, unpulled, attended }: z.infer<typeof preview.input>,
  context: CallContext<RemoteEvent>,
): Promise<DeletionPreview> {
  const { folder } = target;
  const unknown: string[] = [];
  const places = servers ? target.places(unknown) : [];
  const there = await deleteOnServers(folder, places, { dryRun: true, unpulled }, { attended, ...context });
  const { own, others } = target.survey();
  const tops =
    others.length > 0
      ? own.map((file) => path.relative(folder, file).split(path.sep)[0])
      : listFolder(folder);
  const names = [...new Set(tops)].filter((name) => !name.startsWith('.'));
  const what = unpulled ? "Anneal's files and all output" : "Anneal's files, and the output that was pulled";
  return {
    goes: [
      `In ${folder}: ${formatList(names, 12)}.`,
      ...there.cleared.map((place) => `In ${place}: ${what}.`),
    ],
    stays: [
      ...(others.length > 0 ? [`What you added or changed: ${namesFrom(folder, others)}.`] : []),
      ...(target.elsewhere ?? []),
      ...unknown,
      ...there.notes,
    ],
    hasUnpulled: there.hasUnpulled,
  };
}

export const deletionHandlers: Handlers<typeof deletionContract> = {
  'runs.delete': (input, context) => remove(job(input.id), input, context),
  'runs.previewDeletion': (input, context) => describe(job(input.id), input, context),
  'sweeps.delete': (input, context) => remove(sweep(input.id), input, context),
  'sweeps.previewDeletion': (input, context) => describe(sweep(input.id), input, context),
};
