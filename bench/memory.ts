/** The time and the peak memory of a command, with the processes that it starts. It reads /proc, so it needs Linux. */
import type { PromiseWithChild } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readIfIntact } from '../core/formats/json-file.ts';
import { attemptFiles, hasJob, PROCESS_FORMAT } from '../core/jobs/store/folder.ts';
import { listFolder } from '../core/system/files.ts';
import { isSameProcess } from '../core/system/processes.ts';

/** Empty for a process that has ended. */
function procFile(pid: number, name: string): string {
  try {
    return fs.readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

const statusBytes =
  (key: string) =>
  (pid: number): number =>
    1024 * Number(new RegExp(`${key}:\\s*(\\d+)`).exec(procFile(pid, 'status'))?.[1] ?? 0);
export const peakBytesOf = statusBytes('VmHWM');
export const residentBytesOf = statusBytes('VmRSS');

/** Of all its threads. Linux counts in hundredths of a second. */
export function cpuSecondsOf(pid: number): number {
  const [user, system] = procFile(pid, 'stat').replace(/.*\) /, '').split(' ').slice(11);
  return (Number(user) + Number(system)) / 100 || 0;
}

const withDescendants = (pid: number): number[] => [
  pid,
  ...(procFile(pid, `task/${pid}/children`).match(/\d+/g) ?? []).map(Number).flatMap(withDescendants),
];

/** Of the processes that this one has started, and that still run. */
export const childrenPeakBytes = (): number =>
  withDescendants(process.pid)
    .slice(1)
    .reduce((sum, pid) => sum + peakBytesOf(pid), 0);

/** The processes of the workspace's workers, which are no children of the command that waits for them. */
function workersIn(workspace: string): number[] {
  const jobs = path.join(workspace, 'jobs');
  return listFolder(jobs)
    .map((id) => path.join(jobs, id))
    .filter(hasJob)
    .flatMap((job) => readIfIntact(attemptFiles(job, 1).process, PROCESS_FORMAT) ?? [])
    .filter(isSameProcess)
    .flatMap(({ pid }) => withDescendants(pid));
}

/** `peak` adds up the peak of each process, so it errs on the high side. With a `workspace`, its jobs count too. */
export async function measured(running: PromiseWithChild<{ stdout: string }>, workspace?: string) {
  const began = performance.now();
  const peaks = new Map<number, number>();
  const ended = running.then(({ stdout }) => ({ stdout, seconds: (performance.now() - began) / 1000 }));
  while (!(await Promise.race([ended, sleep(50)])))
    for (const pid of [
      ...withDescendants(running.child.pid as number),
      ...(workspace ? workersIn(workspace) : []),
    ])
      peaks.set(pid, Math.max(peaks.get(pid) ?? 0, peakBytesOf(pid)));
  return { ...(await ended), peak: [...peaks.values()].reduce((sum, bytes) => sum + bytes, 0) };
}
