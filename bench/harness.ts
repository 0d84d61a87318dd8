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

export async function anneal<Result>(...args: (string | number)[]): Promise<Result> {
  const env = { ...process.env, ANNEAL_HOME: path.join(scratch, 'workspace') };
  const { stdout } = await run(
    process.execPath,
    [appPath('bin', 'anneal.js'), ...args.map(String), '--json'],
    { env },
  );
  return JSON.parse(stdout) as Result;
}
