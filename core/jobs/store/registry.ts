/** The workspace's list of jobs. */
import { refusal } from '../../system/errors.ts';
import { hasJob, readSpec } from './folder.ts';
import { folderRegistry, type Entry } from './folder-registry.ts';

export type JobEntry = Entry;

export const jobRegistry = folderRegistry('jobs', { holds: hasJob, idIn: (folder) => readSpec(folder).id });

export const listJobs = jobRegistry.list;

export function noSuchJob(name: string): Error {
  return refusal('no-such-job', `There is no job "${name}" in this workspace.`, '`anneal jobs` lists them.');
}

export function requireJob(id: string): JobEntry {
  const entry = jobRegistry.byId(id);
  if (!entry) throw noSuchJob(id);
  return entry;
}
