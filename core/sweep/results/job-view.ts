/** One of a sweep's jobs, as its page and the terminal show it. */
import path from 'node:path';
import { z } from 'zod';
import { hasJob, type RemoteStatus } from '../../jobs/store/folder.ts';
import type { JobState } from '../../jobs/store/job-state.ts';
import { readProgress } from '../../jobs/store/log.ts';
import type { jobRegistry } from '../../jobs/store/registry.ts';
import { jobStatus } from '../../jobs/store/state.ts';
import type { Problem } from '../../system/errors.ts';
import { progressSchema } from '../../train/run/files.ts';

export interface JobView {
  /** Null for a job that this workspace does not list. */
  id: string | null;
  name: string;
  folder: string;
  state: JobState;
  stopping: boolean;
  problem: Problem | null;
  /** Null until Anneal's trainer has taken a step, and for external trainers. */
  fraction: number | null;
  seconds: number | null;
  /** What an external trainer printed last, while it runs. */
  line: string | null;
  remote: RemoteStatus | null;
}

export type Locator = ReturnType<typeof jobRegistry.locator>;

export function jobView(folder: string, entryAt: Locator): JobView | null {
  if (!hasJob(folder)) return null;
  const name = path.basename(folder);
  const id = entryAt(folder)?.id ?? null;
  const { state, stopping, problem, remote } = jobStatus({ id: name, folder });
  const progress = readProgress(folder, progressSchema);
  const trained = progress?.phase === 'training' ? progress : null;
  return {
    id,
    name,
    folder,
    // Nothing here would ever start a job that was queued elsewhere.
    state: state === 'queued' && id === null ? 'interrupted' : state,
    stopping,
    problem,
    remote,
    fraction: trained?.fraction ?? null,
    seconds: trained?.elapsedSeconds ?? null,
    line: state === 'running' ? (readProgress(folder, z.object({ line: z.string() }))?.line ?? null) : null,
  };
}
