/** Installs Anneal from a git URL, for which npm fetches every build tool again and builds from the source. */
import { spawnSync } from 'node:child_process';
import { binOf } from '../../scripts/steps.js';

export function verifyGit(): Promise<boolean> {
  const args = [binOf('vitest'), 'run', '--project', 'verify'];
  return Promise.resolve(spawnSync(process.execPath, args, { stdio: 'inherit' }).status === 0);
}
