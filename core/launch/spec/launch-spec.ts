/** The launch spec of an attempt on a server, which is all that the supervisor needs to send it, and where it went. */
import { z } from 'zod';
import { readRecord, requireRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { attemptFiles, attemptsOf, REQUEST_FORMAT, type RemoteLaunch } from '../../jobs/store/folder.ts';
import { sameName } from '../../servers/config/names.ts';
import { serverSchema, thresholdSchema, type Server } from '../../servers/config/server.ts';
import { readServersFile } from '../../servers/config/servers-file.ts';
import { SESSION_PREFIX } from '../../servers/probe/status.ts';
import { AnnealError, refusal } from '../../system/errors.ts';

/** The part of a launch spec that the jobs of a sweep share. */
export const launchOptionsSchema = z.object({
  /** Null for the workspace's. */
  serversFile: z.string().nullable(),
  threshold: thresholdSchema,
  /** The GPU that the user named. */
  gpu: z.int().nullable(),
  force: z.boolean(),
  wait: z.boolean(),
  /** Whether the job's text is on this machine, and is copied. */
  upload: z.boolean(),
  /** The working folder on the server. A relative one starts from the home folder. */
  dir: z.string().nullable(),
  sync: z.string().nullable(),
  downloadMicromamba: z.boolean(),
});
export type LaunchOptions = z.infer<typeof launchOptionsSchema>;

export const gpuNeedsSchema = z.object({
  vendor: z.enum(['nvidia', 'amd']).optional(),
  freeMemoryMib: z.number().optional(),
  driver: z.number().optional(),
  /** The cards on each machine. One if absent. */
  count: z.int().positive().optional(),
  /** The cards that the user named, if several. The launch spec's `gpu` is one of them. */
  indices: z.array(z.int()).optional(),
});
export type GpuNeeds = z.infer<typeof gpuNeedsSchema>;

const workerSchema = z.object({
  /** The native runtime's name. Without one, any Node will do. */
  runtime: z.string().nullable(),
  environment: z.record(z.string(), z.string()),
  /** What Slurm is asked for. Null leaves it to the server's entry. */
  cores: z.int().nullable(),
  /** The machine's memory that Slurm is asked for. Without it, the job gets the site's default. */
  memoryMib: z.int().positive().optional(),
  /** A file in the job's folder that changes with every save. With one, Slurm's time limit requeues the job. */
  milestone: z.string().nullable(),
});
export type RemoteWorker = z.infer<typeof workerSchema>;

const launchSpecSchema = launchOptionsSchema.extend({
  /** The servers that may take the job. */
  servers: z.array(serverSchema).min(1),
  /** Null for a job on the CPU. */
  needs: gpuNeedsSchema.nullable(),
  /** Under Slurm. One if absent. */
  nodes: z.int().positive().optional(),
  /** The job's folder, from the server's work folder. */
  path: z.string().regex(/^(jobs|sweeps)(\/\w[\w.+-]*)+$/),
  /** Names the tmux session or the Slurm job. Jobs that share it are sent together. */
  session: z.string(),
  /** Whether a session of that name is a reason to refuse. */
  unique: z.boolean(),
  payload: z.union([z.object({ worker: workerSchema }), z.object({ argv: z.array(z.string()).min(1) })]),
});
export type LaunchSpec = z.infer<typeof launchSpecSchema>;

export function readLaunchSpec(folder: string, attempt: number): LaunchSpec {
  const { request } = attemptFiles(folder, attempt);
  const { remote } = requireRecord(request, REQUEST_FORMAT).launch as RemoteLaunch;
  const parsed = launchSpecSchema.safeParse(remote);
  if (parsed.success) return parsed.data;
  throw refusal('damaged-file', `${request} is damaged.`, 'Restore it from a copy, or launch the job again.');
}

/** tmux would rewrite dots and colons, and expand `#`. */
export const sessionName = (name: string): string =>
  SESSION_PREFIX + name.replace(/[^\w-]+/g, '_').slice(0, 60);

const placementSchema = z.object({
  server: serverSchema,
  serversFile: z.string().nullable(),
  /** The server's work folder, and the job's folder there. Both are absolute. */
  work: z.string(),
  folder: z.string().regex(/^\/.*(jobs|sweeps)(\/\w[\w.+-]*)+$/s),
});
export type Placement = z.infer<typeof placementSchema>;
const PLACEMENT_FORMAT: RecordFormat<Placement> = { version: 1, schema: placementSchema };

export const readPlacement = (folder: string, attempt: number): Placement | null =>
  readRecord(attemptFiles(folder, attempt).placement, PLACEMENT_FORMAT);

export const writePlacement = (folder: string, attempt: number, placement: Placement): void =>
  writeRecord(attemptFiles(folder, attempt).placement, PLACEMENT_FORMAT, placement);

/** The last attempt that was sent anywhere, and where. */
export function lastPlaced(folder: string): { attempt: number; placement: Placement } | null {
  for (const attempt of attemptsOf(folder).reverse()) {
    const placement = readPlacement(folder, attempt);
    if (placement) return { attempt, placement };
  }
  return null;
}

const addressOf = ({ name, host = name, local, port, user, work_dir, slurm }: Server) =>
  JSON.stringify([local || host, port, user, work_dir, slurm?.partition]);

/** The server as the user describes it now, so that a corrected address or key reaches the jobs that are there. */
export function currentEntry(stored: Server, serversFile: string | null): Server {
  try {
    const { servers } = readServersFile(serversFile ?? undefined);
    // One that has been renamed is known by its address.
    const entry =
      servers.find(({ name }) => sameName(name, stored.name)) ??
      servers.find((each) => addressOf(each) === addressOf(stored));
    return stored.slurm && entry ? { ...entry, slurm: entry.slurm ?? {} } : (entry ?? stored);
  } catch (error) {
    if (error instanceof AnnealError) return stored;
    throw error;
  }
}
