import { expect, test } from 'vitest';
import { OPERATION_NAMES, runSequence } from '../model/sequences.js';
import { openLab } from '../model/world.js';
import { lacksServers } from '../support/lab.js';
import { repeats } from '../support/quick.js';

test.skipIf(lacksServers)("random operations lose nothing of the user's, no result and no row", async () => {
  const lab = await openLab();
  const untried = new Set(repeats(['plant', 'delete', 'clean'], OPERATION_NAMES));
  for (let seed = 1; seed <= repeats(1, 3) || (untried.size > 0 && seed <= 10); seed++)
    for (const name of await runSequence(lab, seed, 30)) untried.delete(name);
  expect([...untried]).toEqual([]);
});
