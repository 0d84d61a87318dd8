/** Finds the job or sweep that a command names by its id, its folder, or a name that only it has. */
import fs from 'node:fs';
import path from 'node:path';
import type { Call } from '../core/api/api.ts';
import { HUB_PREFIX } from '../core/hub/names.ts';
import { noSuchJob, type Entry } from '../core/jobs/store/registry.ts';
import { hasSweep, noSuchSweep } from '../core/sweep/record.ts';
import { refusal } from '../core/system/errors.ts';
import { formatList } from '../core/system/units.ts';
import { stepReporter } from './terminal.ts';

function pick(entries: (Entry & { name: string })[], given: string, kind: string): Entry | undefined {
  const exact = entries.find(
    ({ id, folder }) => id === given || (given !== '' && folder === path.resolve(given)),
  );
  const named = exact ? [exact] : entries.filter(({ name }) => name === given);
  if (named.length <= 1) return named.at(0);
  const ids = formatList(named.map(({ id }) => id));
  throw refusal('ambiguous-name', `Several ${kind} are called "${given}".`, `Give an id: ${ids}.`);
}

const findJob = async (call: Call, given: string) => pick(await call('jobs.list', {}), given, 'jobs');

async function lookForSweep(call: Call, given: string): Promise<Entry | undefined> {
  if (given !== '' && hasSweep(given)) return call('sweeps.open', { folder: given });
  return pick(await call('sweeps.list', {}), given, 'sweeps');
}

export async function findSweep(call: Call, given: string): Promise<Entry> {
  const sweep = await lookForSweep(call, given);
  if (sweep) return sweep;
  throw noSuchSweep(given);
}

export async function jobOrSweep(call: Call, given: string): Promise<{ id: string; isSweep: boolean }> {
  const job = await findJob(call, given);
  const found = job ?? (await lookForSweep(call, given));
  if (found) return { id: found.id, isSweep: !job };
  throw noSuchJob(given);
}

export async function idOf(call: Call, given: string): Promise<string> {
  const { id, isSweep } = await jobOrSweep(call, given);
  if (!isSweep) return id;
  const hint = '`anneal jobs` lists its jobs, and `anneal sweep` has the commands for it as a whole.';
  throw refusal('no-such-job', `"${given}" is a sweep, not a job.`, hint);
}

/** A path that exists is meant as a path. `hf:NAME` is fetched, and from then on also goes by its name alone. */
export async function pathOrJobFolder(call: Call, given: string): Promise<string> {
  if (fs.existsSync(given)) return given;
  if (given.startsWith(HUB_PREFIX))
    return (await call('models.fetch', { name: given }, { emit: stepReporter() })).folder;
  const found =
    (await findJob(call, given)) ?? (await call('models.fetched', {})).find(({ name }) => name === given);
  return found?.folder ?? given;
}
