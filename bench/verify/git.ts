/** Installs Anneal from a git URL, for which npm fetches every build tool again and builds from the source. */
import { spawnSync } from 'node:child_process';

export function verifyGit(): Promise<boolean> {
  const args = ['node_modules/vitest/vitest.mjs', 'run', '--project', 'verify'];
  return Promise.resolve(spawnSync(process.execPath, args, { stdio: 'inherit' }).status === 0);
}
