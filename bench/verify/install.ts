/** Installs Anneal from its tarball, and from a git URL, for which npm fetches every build tool again and builds from the source. */
import { spawnSync } from 'node:child_process';
import { binOf } from '../../scripts/steps.js';

export function verifyInstall(): Promise<boolean> {
  const args = [binOf('vitest'), 'run', '--project', 'verify', '--no-file-parallelism'];
  return Promise.resolve(spawnSync(process.execPath, args, { stdio: 'inherit' }).status === 0);
}
