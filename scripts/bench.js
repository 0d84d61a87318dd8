/** `npm run bench [-- NAME…]`: installs what the benchmarks need, and runs those named, or all. */
import path from 'node:path';
import { ensureBuild, ensurePackages, ensureRuntime, run } from './steps.js';

ensurePackages();
ensureBuild();
// The runtime's Node runs TypeScript as it is.
run(ensureRuntime(), [path.join('bench', 'main.ts'), ...process.argv.slice(2)]);
