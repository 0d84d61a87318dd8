/**
 * Keeps a checkpoint from being rotated out while a form or a start needs it. The hold is a shared lock on one of its
 * files, so it writes nothing and ends with its holder.
 */
import path from 'node:path';
import { followRun } from '../../models/checkpoint.ts';
import { STATE_FILE } from '../../models/checksums.ts';
import { statIfPresent } from '../../system/files.ts';
import { isShared, shareLock } from '../../system/lock.ts';

/** A checkpoint that cannot be locked, as on a read-only disk, has no hold. */
function unlessUnlockable<T>(lock: () => T): T | null {
  try {
    return lock();
  } catch {
    return null;
  }
}

export const isHeld = (checkpoint: string): boolean =>
  unlessUnlockable(() => isShared(path.join(checkpoint, STATE_FILE))) === true;

/**
 * `use` gets the checkpoint that `given` leads to at this moment, such as a run's latest. A path that leads to no
 * checkpoint of Anneal's is passed on, for `use` to open or refuse.
 */
export async function withHeldCheckpoint<T>(
  given: string,
  use: (checkpoint: string) => Promise<T>,
): Promise<T> {
  const checkpoint = followRun(given);
  const state = path.join(checkpoint, STATE_FILE);
  const release = unlessUnlockable(() => shareLock(state));
  try {
    const wasRotatedOut = !statIfPresent(state) && followRun(given) !== checkpoint;
    return await (wasRotatedOut ? withHeldCheckpoint(given, use) : use(checkpoint));
  } finally {
    release?.();
  }
}
