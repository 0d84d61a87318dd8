/** Identifies a process even when its pid is reused, kills it with its children, and reads the machine's size. */
import { spawnSync } from 'node:child_process';
import os from 'node:os';
import { z } from 'zod';
import { errorCode } from './errors.ts';
import { readTextIfPresent } from './files.ts';

export const identitySchema = z.object({
  host: z.string(),
  pid: z.int().min(2),
  /** Null where the system does not tell. There, a lock that the process holds is the only proof of life. */
  bootId: z.string().nullable(),
  startTime: z.string().nullable(),
});
export type ProcessIdentity = z.infer<typeof identitySchema>;

function startTimeOf(pid: number): string | null {
  if (process.platform === 'win32') return null;
  if (process.platform !== 'linux') {
    const options = { encoding: 'utf8', env: { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' } } as const;
    return spawnSync('ps', ['-o', 'lstart=', '-p', String(pid)], options).stdout.trim() || null;
  }
  // The command's name comes in brackets and may hold anything. The start time is the 20th field after it.
  const stat = readTextIfPresent(`/proc/${pid}/stat`);
  return stat?.slice(stat.lastIndexOf(')') + 2).split(' ')[19] ?? null;
}

export function identifyProcess(pid: number): ProcessIdentity {
  const bootId = readTextIfPresent('/proc/sys/kernel/random/boot_id')?.trim() ?? null;
  return { host: os.hostname(), pid, bootId, startTime: startTimeOf(pid) };
}

export function isSameProcess(identity: ProcessIdentity): boolean {
  const now = identifyProcess(identity.pid);
  return now.host === identity.host && now.bootId === identity.bootId && now.startTime === identity.startTime;
}

/** `pid` must have been started detached, which makes it the leader of its own process group. */
export function killTree(pid: number): void {
  if (process.platform === 'win32') return void spawnSync('taskkill', ['/pid', String(pid), '/t', '/f']);
  try {
    process.kill(-pid, 'SIGKILL');
  } catch (error) {
    if (errorCode(error) !== 'ESRCH') throw error;
  }
}

export function cpuModel(): string {
  return os.cpus().at(0)?.model.trim() ?? os.arch();
}

/** The memory that a process here may use: the machine's, or less in a container or a Slurm job. */
export function usableMemory(): number {
  return Math.min(os.totalmem(), process.constrainedMemory() || Infinity);
}

/** The last lines that a process wrote, without TensorFlow's routine notices. */
export function outputTail(output: string, lines = 4): string {
  const routine = /^(I\d{4} |WARNING: All log messages before|\s*$)/;
  return output
    .split('\n')
    .filter((line) => !routine.test(line))
    .slice(-lines)
    .map((line) => line.trim().slice(0, 300))
    .join(' | ');
}
