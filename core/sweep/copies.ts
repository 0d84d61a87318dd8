/** A copy of a sweep's folder owns nothing of the original's. When it is started, it gets a place of its own. */
import fs from 'node:fs';
import { detachCopy } from '../jobs/control.ts';
import { isActive } from '../jobs/store/job-state.ts';
import { hasOwnerRecord, markOwner, ownership, type Ownership } from '../jobs/store/owner.ts';
import { newId } from '../jobs/store/registry.ts';
import { jobStatus } from '../jobs/store/state.ts';
import { refusal } from '../system/errors.ts';
import { environmentFile, readSweep, storageId, sweepJobFolders, writeSweep } from './record.ts';

/** Without a record of its own, a sweep is what its jobs are. */
export function sweepOwnership(folder: string): Ownership {
  if (hasOwnerRecord(folder)) return ownership(folder);
  const ofJobs = sweepJobFolders(folder).map((job) => ownership(job));
  return (['own', 'copy'] as const).find((each) => ofJobs.includes(each)) ?? 'unknown';
}

/** Before jobs are added to a sweep that exists. The caller holds the sweep's lock. */
export function claimSweep(folder: string): void {
  if (sweepOwnership(folder) === 'own') return hasOwnerRecord(folder) ? undefined : markOwner(folder);
  const record = readSweep(folder);
  const jobs = sweepJobFolders(folder).map((job) => jobStatus({ id: record.id, folder: job }));
  if (jobs.some(({ remote, state }) => remote && isActive(state))) {
    const message = `The sweep in ${folder} may be a copy, and its jobs on servers may be another folder's.`;
    throw refusal('job-active', message, 'Run it again once they have ended, or stop it first.');
  }
  const copyId = newId();
  const environment = environmentFile(storageId(record));
  if (fs.existsSync(environment)) fs.copyFileSync(environment, environmentFile(copyId));
  writeSweep(folder, { ...record, copyId });
  for (const job of jobs) if (!isActive(job.state)) detachCopy(job.folder);
  markOwner(folder);
}
