/** Moves this process, and all that it starts, to the copy of the app (core/system/app-copy.ts). */
import path from 'node:path';
import { pathToFileURL } from 'node:url';

/**
 * @param {string} entry the file of the copy that then runs
 * @param {(message: string) => void} warn
 */
export async function runInAppCopy(entry, warn) {
  // Whatever another Anneal has passed on, this is the app. The import below reads the variable.
  process.env.ANNEAL_APP_ROOT = process.env.ANNEAL_INSTALL = path.dirname(import.meta.dirname);
  const { chooseAppRoot } = await import('../dist/node/installed.mjs');
  const root = (process.env.ANNEAL_APP_ROOT = await chooseAppRoot(warn));
  await import(pathToFileURL(path.join(root, entry)).href);
}
