/** Deletes a job: its own files go, and whatever else the user keeps in its folder stays. */
import { refusal } from '../system/errors.ts';
import { remove } from '../system/files.ts';
import { isLocked, withLock } from '../system/lock.ts';
import type { OwnFiles } from '../system/own-files.ts';
import { killLeftoverProcesses } from './program.ts';
import { jobFiles, seriesCache } from './store/folder.ts';
import { isActive, type JobState } from './store/job-state.ts';
import { clearJob, removeEmptied } from './store/own-files.ts';
import { jobRegistry, type JobEntry } from './store/registry.ts';
import { jobStatus } from './store/state.ts';

export interface DeletionOptions {
  /** What cannot be reached goes too. */
  forget?: boolean;
  /** It is awaited once the deletion is sure, while the folder is still whole. */
  first?: () => void | Promise<void>;
}

export function stillActiveError(what: string, state: JobState): Error {
  if (state !== 'unreachable') return refusal('job-active', `${what} is still under way.`, 'Stop it first.');
  const hint = 'Stop it once its server answers.{terminal: If that is gone for good, add {setting:forget}.}';
  return refusal('job-unreachable', `${what} cannot be reached, and may still be running.`, hint);
}

/** Returns the paths that stay. */
export async function deleteJob(
  entry: JobEntry,
  outputs: OwnFiles,
  { forget = false, first }: DeletionOptions = {},
): Promise<string[]> {
  const { folder } = entry;
  const { controlLock, workerLock } = jobFiles(folder);
  const kept = await withLock(controlLock, async () => {
    const { state, name, endedAt } = jobStatus(entry);
    const mayRun = isActive(state) && !(forget && state === 'unreachable');
    if (mayRun || (endedAt === null && isLocked(workerLock))) throw stillActiveError(`"${name}"`, state);
    killLeftoverProcesses(folder);
    await first?.();
    return clearJob(folder, outputs);
  });
  removeEmptied(folder);
  remove(seriesCache(entry.id));
  jobRegistry.unregister(entry.id);
  return kept;
}
