import fc from 'fast-check';
import { afterAll } from 'vitest';
import './quick.js';
import { cleanUp, scratch } from './scratch.js';

// Seeded, so that a failure repeats.
fc.configureGlobal({ seed: 20_240_229, numRuns: 150 });
process.env.ANNEAL_HOME = scratch();
afterAll(cleanUp);
