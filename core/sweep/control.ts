/** Opens, stops, renames and deletes a sweep as a whole. */
import fs from 'node:fs';
import path from 'node:path';
import { stillActiveError, stopJobs } from '../jobs/control.ts';
import { killLeftoverProcesses } from '../jobs/program.ts';
import { isActive } from '../jobs/store/job-state.ts';
import { jobRegistry, type Entry } from '../jobs/store/registry.ts';
import { jobStatus } from '../jobs/store/state.ts';
import { refusal } from '../system/errors.ts';
import { listFolder, remove, removeStaging } from '../system/files.ts';
import { withLock } from '../system/lock.ts';
import {
  environmentFile,
  hasSweep,
  readSweep,
  sweepFiles,
  sweepJobFolders,
  sweepOutputs,
  sweepRegistry,
  writeSweep,
} from './record.ts';

const stateOf = (folder: string) => jobStatus({ id: path.basename(folder), folder }).state;

/** Lists a sweep that was moved, copied or made in another workspace. It starts nothing. */
export async function openSweep(folder: string): Promise<Entry> {
  const hint = 'Give the folder that holds anneal-sweep.json.';
  if (!hasSweep(folder)) throw refusal('no-such-sweep', `${folder} is not a sweep's folder.`, hint);
  const [entry] = await sweepRegistry.register([folder]);
  await jobRegistry.register(sweepJobFolders(folder).filter((job) => stateOf(job) !== 'queued'));
  return entry;
}

export function stopSweep({ folder }: Entry, force: boolean): Promise<void> {
  const activeJobs = () => sweepJobFolders(folder).filter((job) => isActive(stateOf(job)));
  return withLock(sweepFiles(folder).lock, () => stopJobs(activeJobs(), force));
}

export function renameSweep({ folder }: Entry, name: string): Promise<void> {
  return withLock(sweepFiles(folder).lock, () => writeSweep(folder, { ...readSweep(folder), name }));
}

/** Removes the sweep's jobs and its record. Whatever else the user keeps in its folder stays. */
export async function deleteSweep({ id, folder }: Entry, forget = false): Promise<void> {
  const { lock } = sweepFiles(folder);
  await withLock(lock, () => {
    const entryAt = jobRegistry.locator();
    const jobs = sweepJobFolders(folder).map((job) => ({ entry: entryAt(job), state: stateOf(job) }));
    const active = jobs.find(
      ({ entry, state }) =>
        state === 'running' || (entry && state === 'queued') || (state === 'unreachable' && !forget),
    );
    if (active) throw stillActiveError('The sweep', active.state);
    sweepJobFolders(folder).forEach(killLeftoverProcesses);
    // The record goes last, so that a deletion that is cut short can be repeated.
    sweepOutputs(folder).forEach(remove);
    removeStaging(folder);
    for (const { entry } of jobs) if (entry) jobRegistry.unregister(entry.id);
  });
  [lock, environmentFile(id)].forEach(remove);
  if (listFolder(folder).length === 0) fs.rmdirSync(folder);
  sweepRegistry.unregister(id);
}
