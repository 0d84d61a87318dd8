/** The runs and sweeps that the workspace lists in other folders and cannot find: deleted by hand, moved, or on a drive that is not mounted. */
import path from 'node:path';
import { jobRegistry } from '../jobs/store/registry.ts';
import { sweepRegistry } from '../sweep/record.ts';
import { failure } from '../system/errors.ts';
import { formatList } from '../system/units.ts';

/** A sweep stands for its jobs. */
export function missingFolders(): string[] {
  const sweeps = sweepRegistry.missing().map(({ folder }) => folder);
  const jobs = jobRegistry.missing().map(({ folder }) => folder);
  return [...sweeps, ...jobs.filter((job) => !sweeps.some((sweep) => job.startsWith(sweep + path.sep)))];
}

export function requireNoneMissing(): void {
  const missing = missingFolders();
  if (missing.length === 0) return;
  throw failure(
    'missing-runs',
    `The workspace lists ${formatList(missing, 3)}, which cannot be found.`,
    'Mount the drive, or if that work is gone for good, {terminal:add {setting:forgetMissing}}{window:press {setting:forgetMissing}}.',
  );
}

/** Takes them off the workspace's lists. One that turns up again can be opened from its folder. */
export function forgetMissing(): void {
  for (const registry of [jobRegistry, sweepRegistry])
    for (const { id } of registry.missing()) registry.unregister(id);
}
