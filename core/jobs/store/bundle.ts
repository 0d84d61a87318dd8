/** The worker's code, stored by content hash: an update of Anneal changes no number in a job that exists. */
import fs from 'node:fs';
import path from 'node:path';
import { createFolderAtomically, sha256, writeFlushed } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { appPath, workspacePath } from '../../system/paths.ts';

const scriptOf = (bundle: string) => workspacePath('bundles', bundle, 'worker.mjs');

function workerFiles() {
  const source = appPath('dist', 'worker');
  return fs
    .readdirSync(source)
    .sort()
    .map((name) => [name, fs.readFileSync(path.join(source, name))] as const);
}

/** This version's. */
export const bundleHash = (files = workerFiles()): string => sha256(files.flat()).slice(0, 16);

/** Stores this version's worker if it is not there yet, and returns its hash. */
export function storeBundle(): Promise<string> {
  const files = workerFiles();
  const bundle = bundleHash(files);
  return withLock(workspacePath('bundles', '.lock'), async () => {
    if (fs.existsSync(scriptOf(bundle))) return bundle;
    await createFolderAtomically(path.dirname(scriptOf(bundle)), (staged) => {
      for (const [name, content] of files) writeFlushed(path.join(staged, name), [content]);
    });
    return bundle;
  });
}

/** The script of a job's own worker; this version's for a job that came from another workspace without it. */
export async function workerScript(bundle: string): Promise<string> {
  return scriptOf(fs.existsSync(scriptOf(bundle)) ? bundle : await storeBundle());
}
