/** The checks that are tests, and take too long for `npm test`. */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { binOf } from '../../scripts/steps.js';

export const VITEST = [binOf('vitest'), 'run'];
const PLAYWRIGHT = [binOf('@playwright/test', 'playwright'), 'test'];

export const passes = (args: string[], env = process.env): boolean =>
  spawnSync(process.execPath, args, { stdio: 'inherit', env }).status === 0;

/** From the tarball, and from a git URL, for which npm fetches every build tool again and builds from the source. */
export const verifyInstall = (): Promise<boolean> =>
  Promise.resolve(passes([...VITEST, '--project', 'verify', '--no-file-parallelism']));

/** The tests and journeys that repeat themselves, at their full counts, and those that `npm test` leaves out. */
export function verifySoak(): Promise<boolean> {
  const filesEnding = (ending: string) =>
    fs
      .readdirSync('tests', { recursive: true, encoding: 'utf8' })
      .map((name) => `tests/${name}`)
      .filter((file) => file.endsWith(ending) && /repeats\(|isSoak/.test(fs.readFileSync(file, 'utf8')));
  const runs = [
    [...VITEST, ...filesEnding('.test.js')],
    [...PLAYWRIGHT, ...filesEnding('.spec.js')],
  ];
  return Promise.resolve(
    runs.map((args) => passes(args, { ...process.env, ANNEAL_SOAK: '1' })).every(Boolean),
  );
}
