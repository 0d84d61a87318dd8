/** Calls on jobs that run on servers. */
import { z } from 'zod';
import { readSpec, byId } from '../../jobs/store/folder.ts';
import { isActive } from '../../jobs/store/job-state.ts';
import { jobRegistry, listJobs, noSuchJob, requireJob, type JobEntry } from '../../jobs/store/registry.ts';
import { attemptState, jobStatus, type JobStatus } from '../../jobs/store/state.ts';
import { waitUntilSent, pullJobs, refreshJobs, type RemoteEvent } from '../../launch/client.ts';
import { placesOf } from '../../launch/deletion.ts';
import { candidatesFor, eligibleServers } from '../../launch/placement/candidates.ts';
import { serversWithoutConsent } from '../../launch/placement/consent.ts';
import {
  launchCommand,
  launchRequestSchema,
  launchTaskSchema,
  resumeOnServer,
  type LaunchTask,
} from '../../launch/placement/submit.ts';
import { describeMissing, pullWarnings, type Fetched } from '../../launch/spec/fetched.ts';
import { whereSchema } from '../../launch/spec/where.ts';
import { noInput, typed, type Contract, type Handlers } from '../../rpc/protocol.ts';
import type { Server } from '../../servers/config/server.ts';
import { readServersFile } from '../../servers/config/servers-file.ts';
import { sweepJobFolders, sweepRegistry } from '../../sweep/record.ts';
import { failure, refusal } from '../../system/errors.ts';
import { userPath } from '../../system/paths.ts';
import { interactiveInput, requireValidName, pause } from './common.ts';

/** How long a list of jobs waits for servers that are slow to answer. */
const CATCH_UP_MS = 5000;

const event = typed<RemoteEvent>();
/** The id is a job's or a sweep's. */
const attendedById = byId.extend(interactiveInput);

export interface LaunchDetail {
  task: LaunchTask | null;
  /** The job's folder on its server. */
  remoteFolder: string | null;
}

export const launchesContract = {
  'launches.start': { input: launchRequestSchema.extend(interactiveInput), output: typed<JobEntry>(), event },
  'launches.again': { input: byId, output: typed<JobEntry>() },
  'launches.detail': { input: byId, output: typed<LaunchDetail>() },
  'launches.servers': { input: noInput, output: typed<Server[]>() },
  /** The servers that this text would be copied to, and that the user has yet to agree to. */
  'launches.unagreed': {
    input: z.object({ data: z.array(z.string()), where: whereSchema }),
    output: typed<string[]>(),
  },
  /** Returns once the jobs can do without this machine. */
  'launches.handOver': { input: attendedById, output: typed<JobStatus[]>(), event },
  /** Logs in if need be, and polls the jobs now. */
  'launches.reconnect': { input: attendedById, output: z.void(), event },
  /** Gives every active job's server a moment to answer. It asks nothing. */
  'launches.catchUp': { input: noInput, output: z.void() },
  'launches.pull': {
    input: attendedById,
    output: typed<Fetched & { folder: string; warnings: string[] }>(),
    event,
  },
} satisfies Contract;

function jobsOf(id: string): { folder: string; jobs: string[] } {
  const job = jobRegistry.byId(id);
  if (job) return { folder: job.folder, jobs: [job.folder] };
  const sweep = sweepRegistry.byId(id);
  if (!sweep) throw noSuchJob(id);
  return { folder: sweep.folder, jobs: sweepJobFolders(sweep.folder) };
}

const isOnServer = ({ remote, state }: Pick<JobStatus, 'remote' | 'state'>) =>
  remote !== null && isActive(state);

export const launchesHandlers: Handlers<typeof launchesContract> = {
  'launches.start': ({ attended, ...request }, context) =>
    launchCommand({ ...request, name: requireValidName(request.name) }, { attended, ...context }),

  'launches.again': ({ id }) => resumeOnServer(requireJob(id).folder),

  'launches.detail'({ id }) {
    const { folder } = requireJob(id);
    const task = launchTaskSchema.safeParse(readSpec(folder).task).data ?? null;
    return { task, remoteFolder: placesOf([folder]).at(0)?.folder ?? null };
  },

  'launches.servers': () => readServersFile().servers,

  'launches.unagreed': ({ data, where }) =>
    serversWithoutConsent(data.map(userPath), eligibleServers(candidatesFor(where, true))).map(
      ({ name }) => name,
    ),

  async 'launches.handOver'({ id, attended }, context) {
    const { jobs } = jobsOf(id);
    await waitUntilSent(jobs, { attended, ...context });
    const entryAt = jobRegistry.locator();
    return jobs.map((folder) => jobStatus(entryAt(folder) ?? { id, folder }));
  },

  'launches.reconnect': ({ id, attended }, context) =>
    refreshJobs(
      jobsOf(id).jobs.filter((folder) => isOnServer(attemptState(folder))),
      { attended, ...context },
    ),

  async 'launches.catchUp'(_, { signal }) {
    const folders = listJobs()
      .map(jobStatus)
      .filter(isOnServer)
      .map(({ folder }) => folder);
    const over = new AbortController();
    const context = {
      attended: false,
      retry: false,
      signal: AbortSignal.any([signal, over.signal]),
      emit() {},
    };
    await Promise.race([refreshJobs(folders, context).catch(() => {}), pause(CATCH_UP_MS, context.signal)]);
    over.abort();
  },

  async 'launches.pull'({ id, attended }, context) {
    const { folder, jobs } = jobsOf(id);
    if (!jobs.some((job) => attemptState(job).remote))
      throw refusal('not-remote', `${id} did not run on a server.`, `Its files are in ${folder}.`);
    const fetched = await pullJobs(jobs, folder, { attended, ...context });
    const places = placesOf(jobs);
    if (places.length > 0 && fetched.missing.length >= places.length) {
      const hint = `What was downloaded before is still in ${folder}.`;
      throw failure('gone-from-server', describeMissing(fetched.missing), hint);
    }
    const warnings = pullWarnings(fetched);
    if (places.some(({ owned }) => owned === 'copy'))
      warnings.push(
        "This is a copy, so it gets only a command's output from the original's folder on the server.",
      );
    return { ...fetched, folder, warnings };
  },
};
