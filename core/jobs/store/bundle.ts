/** The worker's code, stored by content hash: an update of Anneal changes no number in a job that exists. */
import fs from 'node:fs';
import path from 'node:path';
import { listFolder, remove, createFolderAtomically, sha256, writeFlushed } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { appPath, workspacePath } from '../../system/paths.ts';

const folderOf = (bundle: string) => workspacePath('bundles', bundle);

export const BUNDLE_FILE = /^\w.*\.(mjs|cjs|wasm)$/;

function workerFiles(folder = appPath('dist', 'worker')) {
  return listFolder(folder)
    .filter((name) => BUNDLE_FILE.test(name))
    .sort()
    .map((name) => [name, fs.readFileSync(path.join(folder, name))] as const);
}

/** This version's. */
export const bundleHash = (files = workerFiles()): string => sha256(files.flat()).slice(0, 16);

const isIntact = (bundle: string) => bundleHash(workerFiles(folderOf(bundle))) === bundle;

/** Stores this version's worker unless it is there and intact, and returns its hash. */
export function storeBundle(): Promise<string> {
  const files = workerFiles();
  const bundle = bundleHash(files);
  return withLock(workspacePath('bundles', '.lock'), async () => {
    if (isIntact(bundle)) return bundle;
    remove(folderOf(bundle));
    await createFolderAtomically(folderOf(bundle), (staged) => {
      for (const [name, content] of files) writeFlushed(path.join(staged, name), [content]);
    });
    return bundle;
  });
}

/** The script of a job's own worker; this version's if that is damaged, or the job came from another workspace without it. */
export async function workerScript(bundle: string): Promise<string> {
  return path.join(folderOf(isIntact(bundle) ? bundle : await storeBundle()), 'worker.mjs');
}
