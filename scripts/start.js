/** `npm start`: installs and builds what is missing, then runs `anneal` with the given arguments. */
import { ensureBuild, ensurePackages } from './steps.js';

ensurePackages();
ensureBuild();
await import('../bin/anneal.js');
