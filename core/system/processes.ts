/** Identifies a process even when its pid is reused, kills it with its children, and reads the machine's size. */
import { spawnSync } from 'node:child_process';
import os from 'node:os';
import path from 'node:path';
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
    const options = { encoding: 'utf8', env: { LC_ALL: 'C', TZ: 'UTC' } } as const;
    return spawnSync('/bin/ps', ['-o', 'lstart=', '-p', String(pid)], options).stdout.trim() || null;
  }
  // The command's name comes in brackets and may hold anything. The start time is the 20th field after it.
  const stat = readTextIfPresent(`/proc/${pid}/stat`);
  return stat?.slice(stat.lastIndexOf(')') + 2).split(' ')[19] ?? null;
}

let macName: string | undefined;

/** A Mac takes its host name from each network that it joins. The name in its settings stays. */
export function machineName(): string {
  if (process.platform !== 'darwin') return os.hostname();
  if (macName === undefined) {
    const { status, stdout } = spawnSync('/usr/sbin/scutil', ['--get', 'LocalHostName'], {
      encoding: 'utf8',
    });
    macName = status === 0 ? `${stdout.trim()}.local` : os.hostname();
  }
  return macName;
}

/** Older records of a Mac have its host name. */
export const isThisMachine = (host: string): boolean => host === os.hostname() || host === machineName();

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) !== 'ESRCH';
  }
}

export function identifyProcess(pid: number): ProcessIdentity {
  const bootId = readTextIfPresent('/proc/sys/kernel/random/boot_id')?.trim() ?? null;
  return { host: machineName(), pid, bootId, startTime: startTimeOf(pid) };
}

export function isSameProcess(identity: ProcessIdentity): boolean {
  const { bootId, startTime } = identifyProcess(identity.pid);
  if (!isThisMachine(identity.host) || bootId !== identity.bootId) return false;
  return startTime === identity.startTime && (startTime !== null || exists(identity.pid));
}

/** By its full path: Windows looks for a bare name in the current folder first, and the PATH may lack its own. */
export const windowsProgram = (name: string): string =>
  path.win32.join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', name);

/** `pid` must have been started detached, which makes it the leader of its own process group. */
export function killTree(pid: number): void {
  if (process.platform === 'win32')
    return void spawnSync(windowsProgram('taskkill.exe'), ['/pid', String(pid), '/t', '/f'], {
      windowsHide: true,
    });
  try {
    process.kill(-pid, 'SIGKILL');
  } catch (error) {
    // That is what macOS says of a group whose processes have all ended, but are not yet collected.
    const hasEnded = process.platform === 'darwin' && errorCode(error) === 'EPERM';
    if (errorCode(error) !== 'ESRCH' && !hasEnded) throw error;
  }
}

export function cpuModel(): string {
  return os.cpus().at(0)?.model.trim() ?? os.arch();
}

/** The memory that a process here may use: the machine's, or less in a container or a Slurm job. */
export function usableMemory(): number {
  return Math.min(os.totalmem(), process.constrainedMemory() || Infinity);
}

const ROUTINE_LINES = [
  /^(I\d{4} |WARNING: All log messages before|\s*$)/,
  /^Warning: (max\w+ artificially reduced|vk\w+|loader_|terminator_|setup_loader|Couldn't load Vulkan|Vulkan )/,
  /^\s+at \w+ \(.*[\\/]dawn[\\/]/,
];

/** The last lines that a process wrote, without TensorFlow's and Dawn's routine notices. */
export function outputTail(output: string, lines = 4): string {
  return output
    .split('\n')
    .filter((line) => !ROUTINE_LINES.some((routine) => routine.test(line)))
    .slice(-lines)
    .map((line) => line.trim().slice(0, 300))
    .join(' | ');
}
