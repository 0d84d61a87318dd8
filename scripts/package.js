/** `npm run package`: builds this platform's installers. docs/installing.md has its flags. */
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { assemble, PackagingError } from './package/assemble.js';
import { ensureBuild, ensurePackages, root } from './steps.js';

const USAGE = 'Usage: npm run package -- [--out FOLDER] [--electron ZIP_OR_FOLDER] [--dir | --resources]';

function readFlags() {
  try {
    const [text, flag] = /** @type {const} */ ([{ type: 'string' }, { type: 'boolean' }]);
    return parseArgs({ options: { out: text, electron: text, dir: flag, resources: flag } }).values;
  } catch (error) {
    console.error(`error: ${/** @type {Error} */ (error).message}\n${USAGE}`);
    process.exit(2);
  }
}

const flags = readFlags();
// npm runs a script in the project's folder, wherever it was called.
const given = (/** @type {string} */ file) => path.resolve(process.env.INIT_CWD ?? '', file);
const output = flags.out ? given(flags.out) : path.join(root, 'release');
const project = path.join(output, 'anneal-staging');

ensurePackages();
ensureBuild();
// These need the packages.
const { resourcesIn } = await import('./package/config.js');
const { buildInstallers } = await import('./package/installers.js');

try {
  fs.rmSync(project, { recursive: true, force: true });
  const { files, bytes } = assemble(resourcesIn(project));
  console.log(`Assembled ${files} files, ${Math.round(bytes / 1e6)} MB, in ${resourcesIn(project)}`);
  if (!flags.resources) {
    const electronDist = flags.electron && given(flags.electron);
    for (const file of await buildInstallers(project, output, { electronDist, dir: flags.dir }))
      console.log(`Built ${file}`);
  }
} catch (error) {
  if (!(error instanceof PackagingError)) throw error;
  console.error(`error: ${error.message}`);
  // electron-builder may have left work running.
  process.exit(1);
}
