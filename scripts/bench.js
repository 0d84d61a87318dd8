/** `npm run bench` and `npm run verify`: installs what they need, and runs that program of `bench/`. */
import path from 'node:path';
import { ensureBuild, ensurePackages, ensureRuntime, isBuilt, run } from './steps.js';

const [program, ...args] = process.argv.slice(2);
const [name, next = '--'] = args;
// `webgpu` may also be named among other benchmarks, and then takes no options.
const onGpu = program === 'main' && (name === 'gpu' || (name === 'webgpu' && next.startsWith('-')));
// A GPU's benchmark installs nothing where there is a build: its machine may have no network, or no native runtime.
if (!onGpu || !isBuilt()) {
  ensurePackages();
  ensureBuild();
}
if (onGpu) run(process.execPath, [`dist/bench/${name}.mjs`, ...args.slice(1)]);
// The runtime's Node runs TypeScript as it is.
else run(ensureRuntime(), [path.join('bench', `${program}.ts`), ...args]);
