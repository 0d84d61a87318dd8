/** Finds which of an external trunk's checkpoints exist, on the machine that has them. */
import fs from 'node:fs';
import path from 'node:path';
import type { Attempt } from '../../jobs/attempt.ts';
import { attemptFiles } from '../../jobs/store/folder.ts';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { resolveTask, type CommandTask, type ResolvedTask } from './task.ts';

const POLL_MS = 1000;
/** Few trainers write a checkpoint under another name first, so it counts once it has not changed for this long. */
const QUIET_MS = 5000;

export type CheckpointStatus = Pick<ResolvedTask, 'absent' | 'hasEmpty' | 'missing'>;

export interface CheckpointQuery {
  /** Where relative paths start. The user's code is yet to be copied there if `synced`. */
  cwd: string;
  synced: boolean;
  trunks: { folder: string; task: CommandTask }[];
}

export function findCheckpointStatus({ cwd, synced, trunks }: CheckpointQuery): CheckpointStatus[] {
  return trunks.map(({ folder, task }) => {
    const { absent, hasEmpty, missing, cwd: dir } = resolveTask(folder, task, cwd);
    if (synced || statIfPresent(dir)?.isDirectory()) return { absent, hasEmpty, missing };
    const hint =
      "Name the command's folder on the server with {setting:dir}, or upload it with {setting:sync}.";
    throw refusal('no-such-path', `The command's folder, ${dir}, is not there.`, hint);
  });
}

/** A file in a trunk's attempt, which lets the branches from that point start while the trunk goes on. */
export const savedMarker = (point: number): string => `saved-${point}`;

/** Sizes and times, which change while a checkpoint is written. It may be a folder. */
function fingerprint(target: string): string {
  const stats = statIfPresent(target);
  if (!stats?.isDirectory()) return stats?.size ? `${stats.size} ${stats.mtimeMs}` : '';
  return fs
    .readdirSync(target)
    .map((name) => fingerprint(path.join(target, name)))
    .join('');
}

/** Marks the trunk's points as their checkpoints appear, until the function that it returns is called. */
export function markSavedPoints({ folder, number }: Attempt, task: CommandTask): () => void {
  const seen = new Map<number, { stamp: string; since: number }>();
  const open = new Set(task.points);
  function poll(): void {
    const { saved } = resolveTask(folder, task);
    for (const point of open) {
      const stamp = saved.has(point) ? fingerprint(saved.get(point) as string) : '';
      const last = seen.get(point);
      if (last?.stamp !== stamp) seen.set(point, { stamp, since: Date.now() });
      else if (stamp && Date.now() - last.since >= QUIET_MS && open.delete(point))
        fs.writeFileSync(path.join(attemptFiles(folder, number).root, savedMarker(point)), '');
    }
  }
  const timer = setInterval(() => {
    try {
      poll();
    } catch {
      // The trainer moved a file just then. At worst, its branches wait for the trunk's end.
    }
  }, POLL_MS);
  return () => clearInterval(timer);
}
