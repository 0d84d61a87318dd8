/** `npm run docs`: generates docs/reference.md from the built commands. */
import fs from 'node:fs';
import { REFERENCE_FILE, referencePage } from './reference.js';
import { ensureBuild } from './steps.js';

ensureBuild();
const { buildProgram } = await import(new URL('../dist/node/cli.mjs', import.meta.url).href);
fs.writeFileSync(REFERENCE_FILE, await referencePage(buildProgram()));
