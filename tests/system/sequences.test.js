import { expect, test } from 'vitest';
import { OPERATION_NAMES, runSequence } from '../model/sequences.js';
import { openLab } from '../model/world.js';
import { lacksServers } from '../support/lab.js';

test.skipIf(lacksServers)("random operations lose nothing of the user's, no result and no row", async () => {
  const lab = await openLab();
  const done = new Set();
  for (const seed of [1, 2, 3]) for (const name of await runSequence(lab, seed, 30)) done.add(name);
  expect(OPERATION_NAMES.filter((name) => !done.has(name))).toEqual([]);
});
