/** On the command line, a job goes by its id, its folder, or a name that only it has. */
import fs from 'node:fs';
import path from 'node:path';
import type { Call } from '../core/api/api.ts';
import { noSuchJob } from '../core/jobs/registry.ts';
import type { JobStatus } from '../core/jobs/state.ts';
import { refusal } from '../core/system/errors.ts';
import { abridge } from '../core/system/units.ts';

async function findJob(call: Call, given: string): Promise<JobStatus | undefined> {
  const jobs = await call('jobs.list', {});
  const exact = jobs.find(
    ({ id, folder }) => id === given || (given !== '' && folder === path.resolve(given)),
  );
  const named = exact ? [exact] : jobs.filter(({ name }) => name === given);
  if (named.length <= 1) return named.at(0);
  const ids = abridge(named.map(({ id }) => id));
  throw refusal('ambiguous-name', `Several jobs are called "${given}".`, `Give an id: ${ids}.`);
}

export async function idOf(call: Call, given: string): Promise<string> {
  const job = await findJob(call, given);
  if (job) return job.id;
  throw noSuchJob(given);
}

/** A path that exists is meant as a path. */
export async function pathOrJobFolder(call: Call, given: string): Promise<string> {
  return fs.existsSync(given) ? given : ((await findJob(call, given))?.folder ?? given);
}
