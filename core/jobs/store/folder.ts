/**
 * A job is a folder: a spec that never changes, a name that may, and numbered attempts. This module knows
 * the layout and the formats of the files in it.
 */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readIfIntact, requireRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { createFolderAtomically, listFolder, remove } from '../../system/files.ts';
import { workspacePath } from '../../system/paths.ts';
import { identitySchema } from '../../system/processes.ts';

export const jobIdSchema = z.string().regex(/^\w[\w.-]{0,99}$/, 'is not the id of a job');
export const byId = z.object({ id: jobIdSchema });

const needSchema = z.object({
  /** The other job's folder, relative to this one's, so that the two can move together. */
  folder: z.string(),
  /** With `ended`, this job starts even if the other did not succeed. */
  until: z.enum(['done', 'ended']),
  /** A file in the other job's attempt. Where jobs run side by side, this one may start as soon as it is there. */
  marker: z
    .string()
    .regex(/^[\w-]+$/)
    .optional(),
});
export type JobDependency = z.infer<typeof needSchema>;

const specSchema = z.object({
  id: jobIdSchema,
  kind: z.string(),
  createdAt: z.string(),
  /** The content hash of the worker's code. */
  bundle: z.string().regex(/^[0-9a-f]+$/),
  /** What to do, in the terms of the job's kind. */
  task: z.unknown(),
  /** The jobs that must come first. */
  needs: z.array(needSchema).optional(),
  /** The id of the sweep that it is part of. */
  sweep: z.string().optional(),
  /** It starts at once, beside whatever runs, and no queued job waits for it. */
  immediate: z.boolean().optional(),
});
export type JobSpec = z.infer<typeof specSchema>;

const launchSchema = z.object({
  node: z.string(),
  script: z.string(),
  environment: z.record(z.string(), z.string()),
});
/** How to start an attempt's worker on this machine. */
export type WorkerCommand = z.infer<typeof launchSchema>;

/** An attempt on a server has a launch spec instead, which only core/launch reads. */
const remoteSchema = z.object({ remote: z.unknown().refine((spec) => spec !== undefined) });
export type RemoteLaunch = z.infer<typeof remoteSchema>;

const problemSchema = z.object({ code: z.string(), message: z.string(), hint: z.string() });

const remoteStatusSchema = z.object({
  phase: z.enum(['sending', 'waiting', 'running']),
  /** Null until one is picked. */
  server: z.string().nullable().default(null),
  gpu: z.int().nullable().default(null),
  /** All of its GPUs, of which `gpu` is the first. Older versions wrote none, so read it with `gpusOf`. */
  gpus: z.array(z.int()).optional(),
  /** The GPUs' model, or the nodes that Slurm gave. */
  device: z.string().nullable().default(null),
  /** What it is doing or waiting for, in words for the user. */
  note: z.string().nullable().default(null),
  /** The same, for code. With `waiting`, it is in line for a GPU, the CPU or another job. */
  activity: z.enum(['picking', 'uploading', 'waiting', 'downloading']).nullable().default(null),
  /** Why the server cannot be reached, while it cannot. */
  lost: problemSchema.nullable().default(null),
  session: z.string().nullable().default(null),
  slurmId: z.string().nullable().default(null),
});
/** The last known status of an attempt on a server. */
export type RemoteStatus = z.infer<typeof remoteStatusSchema>;
const NOT_SENT = remoteStatusSchema.parse({ phase: 'sending' });

const exitSchema = z.object({
  state: z.enum(['done', 'failed', 'stopped', 'interrupted']),
  exitCode: z.number().nullable(),
  endedAt: z.string(),
  problem: problemSchema.extend({ setting: z.string().optional(), refused: z.boolean() }).nullable(),
});
/** How an attempt ended. */
export type ExitRecord = Omit<z.infer<typeof exitSchema>, 'endedAt'>;
export const STOPPED: ExitRecord = { state: 'stopped', exitCode: null, problem: null };

const firstVersion = <T>(schema: z.ZodType<T>): RecordFormat<T> => ({ version: 1, schema });
const SPEC_FORMAT = firstVersion(specSchema);
const LABEL_FORMAT = firstVersion(z.object({ name: z.string() }));
export const REQUEST_FORMAT = firstVersion(
  z.object({ queuedAt: z.string(), launch: z.union([launchSchema, remoteSchema]) }),
);
export const REMOTE_STATUS_FORMAT = firstVersion(remoteStatusSchema);
export const PROCESS_FORMAT = firstVersion(identitySchema);
export const EXIT_FORMAT = firstVersion(exitSchema);

/** As `path.join`, which for a thousand jobs takes nearly as long as reading them. */
function namesIn(folder: string): (name: string) => string {
  const prefix = path.join(folder, path.sep);
  return (name) => prefix + name;
}

export function jobFiles(folder: string) {
  const at = namesIn(folder);
  return {
    spec: at('job.json'),
    label: at('name.json'),
    /** The user's tags and note. */
    annotations: at('annotations.json'),
    /** How to read series from its log. */
    patterns: at('log-patterns.json'),
    /** A folder with copies of the logs that other tools write for it on its server. */
    copiedLogs: at('copied-logs'),
    /** One line: where its logs are, if that is not `output`. A relative path starts from the job's folder. */
    logFolder: at('log-folder'),
    /** A folder with the series of an imported run. */
    importedSeries: at('series'),
    attempts: at('attempts'),
    /** Held by the worker for as long as it lives. */
    workerLock: at('.worker.lock'),
    /** Held while the job is created, queued again or deleted. */
    controlLock: at('.control.lock'),
    /** There from the job's first file until its spec. */
    making: at('.making'),
  };
}

/** Where the series of a job are kept once they have been read. They can be read again from its logs. */
export const seriesCache = (id: string): string => workspacePath('cache', 'series', id);

export function attemptFiles(folder: string, attempt: number) {
  const root = path.join(jobFiles(folder).attempts, String(attempt));
  const at = namesIn(root);
  return {
    root,
    request: at('request.json'),
    /** Created, exclusively, before the worker is started: no attempt is launched twice. */
    launched: at('launched'),
    process: at('process.json'),
    /** The identity of another program that the worker runs. */
    program: at('program.json'),
    stop: at('stop'),
    /** Beside `stop`, for an attempt on a server that is to end at once. */
    kill: at('kill'),
    remoteStatus: at('seen.json'),
    /** The server that it was sent to. */
    placement: at('server.json'),
    /** Says that what its command wrote has been listed. */
    outputListed: at('output-listed'),
    progress: at('progress.json'),
    log: at('log.txt'),
    /** What the worker's libraries print. */
    stderr: at('stderr.txt'),
    metrics: at('metrics.jsonl'),
    /** What the job knows as $ANNEAL_METRICS. */
    series: at('series.jsonl'),
    /** Its GPUs' utilization and memory. */
    gpus: at('gpus.jsonl'),
    /** Space kept for the exit record, in case the disk fills up. */
    reserve: at('.reserve'),
    exit: at('exit.json'),
    /** Empty, so that it still tells when the exit record has been emptied. */
    succeeded: at('succeeded'),
  };
}

export function attemptsOf(folder: string): number[] {
  return listFolder(jobFiles(folder).attempts)
    .filter((name) => /^\d+$/.test(name))
    .map(Number)
    .sort((a, b) => a - b);
}

export const lastAttempt = (folder: string): number => attemptsOf(folder).at(-1) ?? 0;

export const hasJob = (folder: string): boolean => fs.existsSync(jobFiles(folder).spec);

export const readSpec = (folder: string): JobSpec => requireRecord(jobFiles(folder).spec, SPEC_FORMAT);
export const writeSpec = (folder: string, spec: JobSpec) =>
  writeRecord(jobFiles(folder).spec, SPEC_FORMAT, spec);

export const readName = (folder: string, onDamage?: (damage: string) => void) =>
  readIfIntact(jobFiles(folder).label, LABEL_FORMAT, onDamage)?.name;
export const writeName = (folder: string, name: string) =>
  writeRecord(jobFiles(folder).label, LABEL_FORMAT, { name });

/** Queues the next attempt. The caller holds the control lock. */
export async function addAttempt(folder: string, launch: WorkerCommand | RemoteLaunch): Promise<void> {
  const files = attemptFiles(folder, lastAttempt(folder) + 1);
  await createFolderAtomically(files.root, (staged) => {
    const request = { queuedAt: new Date().toISOString(), launch };
    const stagedAs = (file: string) => path.join(staged, path.basename(file));
    writeRecord(stagedAs(files.request), REQUEST_FORMAT, request);
    if ('remote' in launch) writeRecord(stagedAs(files.remoteStatus), REMOTE_STATUS_FORMAT, NOT_SENT);
  });
}

export function writeExit(folder: string, attempt: number, exit: ExitRecord): void {
  const files = attemptFiles(folder, attempt);
  remove(files.reserve);
  if (exit.state === 'done') fs.writeFileSync(files.succeeded, '');
  writeRecord(files.exit, EXIT_FORMAT, { ...exit, endedAt: new Date().toISOString() });
}
