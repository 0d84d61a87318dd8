/** Where the programs are that the journeys drive. */
import fs from 'node:fs';
import path from 'node:path';

/** @param {string} name */
function findOnPath(name) {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  return folders.map((folder) => path.join(folder, name)).find((file) => fs.existsSync(file));
}

export function findChromium() {
  return (
    process.env.ANNEAL_CHROMIUM ??
    ['google-chrome', 'chromium', 'chromium-browser'].map(findOnPath).find(Boolean)
  );
}

/** Without importing `electron`, which would start its download. */
export function findElectron() {
  const folder = path.join(import.meta.dirname, '../../node_modules/electron');
  const pointer = path.join(folder, 'path.txt');
  return fs.existsSync(pointer)
    ? path.join(folder, 'dist', fs.readFileSync(pointer, 'utf8').trim())
    : undefined;
}
