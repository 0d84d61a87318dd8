/** What the benchmarks share: a scratch workspace and the built command. */
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { attemptFiles } from '../core/jobs/store/folder.ts';
import { readTextIfPresent, remove } from '../core/system/files.ts';
import { appPath } from '../core/system/paths.ts';
import type { RunProgress } from '../core/train/run/files.ts';

export const run = promisify(execFile);

export const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'anneal-bench-'));
process.on('exit', () => remove(scratch));

export function startAnnealIn(workspace: string, ...args: (string | number)[]) {
  const env = { ...process.env, ANNEAL_HOME: workspace };
  const words = [appPath('bin', 'anneal.js'), ...args.map(String), '--json'];
  return run(process.execPath, words, { env, maxBuffer: 1 << 28 });
}

export const startAnneal = (...args: (string | number)[]) =>
  startAnnealIn(path.join(scratch, 'workspace'), ...args);

export async function anneal<Result>(...args: (string | number)[]): Promise<Result> {
  return JSON.parse((await startAnneal(...args)).stdout) as Result;
}

export const progressOf = (out: string, attempt = 1) =>
  JSON.parse(readTextIfPresent(attemptFiles(out, attempt).progress) ?? 'null') as RunProgress | null;

export const stepOf = (out: string): number => progressOf(out)?.step ?? 0;

/** Of a run of two steps, from its command on. */
export async function secondsToFirstStep(workspace: string, out: string, flags: string[]): Promise<number> {
  const began = performance.now();
  const training = startAnnealIn(workspace, 'train', ...flags, '--out', out, '--steps', 2);
  while (stepOf(out) < 1 && !(await Promise.race([training, sleep(10)])));
  const seconds = (performance.now() - began) / 1000;
  await training;
  return seconds;
}

/** To three digits, for a table. */
export const rounded = (value: number): number => Number(value.toPrecision(3));
