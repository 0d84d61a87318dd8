/** What the benchmarks share: a scratch workspace and the built command. */
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { remove } from '../core/system/files.ts';
import { appPath } from '../core/system/paths.ts';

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

/** To three digits, for a table. */
export const rounded = (value: number): number => Number(value.toPrecision(3));
