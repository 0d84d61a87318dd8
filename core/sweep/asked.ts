/**
 * Names the jobs that a request asks for. They alone decide the sweep's state and the command's exit status, so that a
 * budget that failed and was then left out does not keep the sweep failed.
 */
import path from 'node:path';
import { isActive } from '../jobs/store/job-state.ts';
import { jobRegistry } from '../jobs/store/registry.ts';
import { jobStatus } from '../jobs/store/state.ts';
import type { GraphInput, SweepJob } from './graph.ts';
import { sweepJobFolders, type SweepRecord } from './record.ts';

/** Jobs that are under way count too, since the command waits for them. With `adds`, so does what was asked before. */
export function askedJobs(
  { folder, record, wanted, only }: GraphInput,
  queued: SweepJob[],
  diverged: string[],
  adds = false,
): SweepRecord['asked'] {
  if (adds && !record.asked) return undefined;
  const entryAt = jobRegistry.locator();
  const active = sweepJobFolders(folder).filter((job) => {
    const entry = entryAt(job);
    return entry && isActive(jobStatus(entry).state);
  });
  const before = adds && record.asked ? [...record.asked.branches, ...record.asked.trunkJobs] : [];
  const names = new Set([
    ...before,
    ...wanted.map(({ tag }) => tag),
    ...[...active, ...diverged, ...queued.map((job) => job.folder)].map((job) => path.basename(job)),
  ]);
  const branches = record.branches.map(({ tag }) => tag).filter((tag) => names.has(tag));
  const trunkJobs = [...names].filter((name) => !branches.includes(name));
  return { branches, trunkJobs, trunkOnly: only === 'trunk' };
}
