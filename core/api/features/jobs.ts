/** Calls on jobs of any kind. */
import { ascending } from 'd3-array';
import { z } from 'zod';
import { stopJobs } from '../../jobs/control.ts';
import { annotated, annotateJobs, type AnnotatedJob } from '../../jobs/store/annotations.ts';
import { jobIdSchema, writeName, byId } from '../../jobs/store/folder.ts';
import { isActive } from '../../jobs/store/job-state.ts';
import { readLog, type LogCursor } from '../../jobs/store/log.ts';
import { listJobs, requireJob } from '../../jobs/store/registry.ts';
import { jobStatus } from '../../jobs/store/state.ts';
import type { Annotations } from '../../jobs/store/tags.ts';
import { keepSupervisorAlive } from '../../jobs/supervisor/client.ts';
import { noInput, typed, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { requireValidName, pause } from './common.ts';

const FOLLOW_MS = 100;

export const jobsContract = {
  /** Oldest first. */
  'jobs.list': { input: noInput, output: typed<AnnotatedJob[]>() },
  /** Sends the log in pages. With `follow` it goes on until the job has ended, or `untilLost`. */
  'jobs.log': {
    input: byId.extend({
      follow: z.boolean(),
      lastAttemptOnly: z.boolean().default(false),
      untilLost: z.boolean().default(false),
    }),
    output: typed<AnnotatedJob>(),
    event: z.string(),
  },
  'jobs.stop': { input: byId.extend({ force: z.boolean().default(false) }), output: z.void() },
  'jobs.rename': { input: byId.extend({ name: z.string() }), output: z.void() },
  /** Changes the tags and notes of all the jobs, or of none. It returns them as they then are, in the order of `ids`. */
  'jobs.annotate': {
    input: z.object({
      ids: z.array(jobIdSchema),
      add: z.array(z.string()).optional(),
      remove: z.array(z.string()).optional(),
      note: z.string().optional(),
    }),
    output: typed<{ annotations: Annotations }[]>(),
  },
} satisfies Contract;

export const jobsHandlers: Handlers<typeof jobsContract> = {
  async 'jobs.list'() {
    const jobs = listJobs().map(jobStatus).map(annotated);
    if (jobs.some(({ state }) => isActive(state))) await keepSupervisorAlive();
    return jobs.sort((a, b) => ascending(a.createdAt, b.createdAt));
  },

  async 'jobs.log'({ id, follow, lastAttemptOnly, untilLost }, { signal, emit }) {
    const entry = requireJob(id);
    let cursor: LogCursor = { attempt: lastAttemptOnly ? jobStatus(entry).attempt : 0, offset: 0 };
    for (;;) {
      // The state first: once it says that the job has ended, the log that is read next is complete.
      const status = jobStatus(entry);
      for (let page; (page = readLog(entry.folder, cursor)).text; cursor = page.cursor) emit(page.text);
      if (!follow || !isActive(status.state) || (untilLost && status.state === 'unreachable'))
        return annotated(status);
      await keepSupervisorAlive();
      if (!(await pause(FOLLOW_MS, signal))) return annotated(status);
    }
  },

  'jobs.stop': ({ id, force }) => stopJobs([requireJob(id).folder], force),

  'jobs.rename': ({ id, name }) => writeName(requireJob(id).folder, requireValidName(name)),

  'jobs.annotate': async ({ ids, ...change }) =>
    (await annotateJobs(ids.map(requireJob), change)).map((annotations) => ({ annotations })),
};
