/** `npm run bench` and `npm run verify`: installs what they need, and runs that program of `bench/`. */
import path from 'node:path';
import { ensureBuild, ensurePackages, ensureRuntime, run } from './steps.js';

const [program, ...args] = process.argv.slice(2);
ensurePackages();
ensureBuild();
// The runtime's Node runs TypeScript as it is.
run(ensureRuntime(), [path.join('bench', `${program}.ts`), ...args]);
