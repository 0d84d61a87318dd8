/** Opens, stops and renames a sweep as a whole. */
import path from 'node:path';
import { stopJobs } from '../jobs/control.ts';
import { isActive } from '../jobs/store/job-state.ts';
import { ownership } from '../jobs/store/owner.ts';
import { jobRegistry, type Entry } from '../jobs/store/registry.ts';
import { jobStatus } from '../jobs/store/state.ts';
import { wakeSupervisor } from '../jobs/supervisor/client.ts';
import { refusal } from '../system/errors.ts';
import { withLock } from '../system/lock.ts';
import { hasSweep, readSweep, sweepFiles, sweepJobFolders, sweepRegistry, writeSweep } from './record.ts';

const statusOf = (folder: string) => jobStatus({ id: path.basename(folder), folder });

/** Lists a sweep that was moved, copied or made in another workspace. It starts nothing. */
export async function openSweep(folder: string): Promise<Entry> {
  const hint = 'Give the folder that holds anneal-sweep.json.';
  if (!hasSweep(folder)) throw refusal('no-such-sweep', `${folder} is not a sweep's folder.`, hint);
  const [entry] = await sweepRegistry.register([folder]);
  // A job that waits on its server is followed from the folder's new place. One that waits here would start.
  const jobs = sweepJobFolders(folder)
    .map(statusOf)
    .filter((job) => job.state !== 'queued' || (job.remote && ownership(job.folder) === 'own'));
  await jobRegistry.register(jobs.map((job) => job.folder));
  if (jobs.some(({ remote, state }) => remote && isActive(state))) await wakeSupervisor();
  return entry;
}

export function stopSweep({ folder }: Entry, force: boolean): Promise<void> {
  const activeJobs = () => sweepJobFolders(folder).filter((job) => isActive(statusOf(job).state));
  return withLock(sweepFiles(folder).lock, () => stopJobs(activeJobs(), force));
}

export function renameSweep({ folder }: Entry, name: string): Promise<void> {
  return withLock(sweepFiles(folder).lock, () => writeSweep(folder, { ...readSweep(folder), name }));
}
