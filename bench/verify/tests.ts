/** The checks that are tests, and take too long for `npm test`. */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { binOf } from '../../scripts/steps.js';

function passes(args: string[], env = process.env): Promise<boolean> {
  const { status } = spawnSync(process.execPath, [binOf('vitest'), 'run', ...args], {
    stdio: 'inherit',
    env,
  });
  return Promise.resolve(status === 0);
}

/** From the tarball, and from a git URL, for which npm fetches every build tool again and builds from the source. */
export const verifyInstall = (): Promise<boolean> => passes(['--project', 'verify', '--no-file-parallelism']);

/** The tests that repeat themselves, at their full counts. */
export function verifySoak(): Promise<boolean> {
  const files = fs
    .readdirSync('tests', { recursive: true, encoding: 'utf8' })
    .map((name) => `tests/${name}`)
    .filter((file) => file.endsWith('.test.js'))
    .filter((file) => fs.readFileSync(file, 'utf8').includes('repeats('));
  return passes(files, { ...process.env, ANNEAL_SOAK: '1' });
}
