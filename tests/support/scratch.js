import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

const cleanUps = [];

/** They run in reverse, so processes end before their folders go. */
export const onCleanUp = (work) => cleanUps.push(work);

export async function cleanUp() {
  for (const work of cleanUps.splice(0).reverse()) await work();
}

/** There, a folder stays until the idle supervisor that works in it has ended. */
const ON_WINDOWS = process.platform === 'win32' && { maxRetries: 10, retryDelay: 250 };

/** Node's own retries do not list the folder again, so they never get a file that has appeared meanwhile. */
export function removeInUse(folder, tries = 5) {
  try {
    fs.rmSync(folder, { recursive: true, force: true, ...ON_WINDOWS });
  } catch (error) {
    if (error.code !== 'ENOTEMPTY' || tries === 1) throw error;
    removeInUse(folder, tries - 1);
  }
}

/** A temporary folder with the given files. Its name has a space, as users' folders do. */
export function scratch(files = {}) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'anneal test-')));
  onCleanUp(() => removeInUse(folder));
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
  return folder;
}

export const scratchFile = (name, content) => path.join(scratch({ [name]: content }), name);
export const readJson = (...parts) => JSON.parse(fs.readFileSync(path.join(...parts), 'utf8'));
export const fixture = (name) => path.join(import.meta.dirname, '../fixtures', name);

/** The error that `work` throws. */
export function thrownBy(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
  throw new Error('Nothing was thrown.');
}
