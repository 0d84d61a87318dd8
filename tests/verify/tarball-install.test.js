import path from 'node:path';
import { afterEach, test } from 'vitest';
import { ROOT } from '../support/anneal.js';
import { expectInstallToWork, run } from '../support/package.js';
import { cleanUp, scratch } from '../support/scratch.js';

afterEach(cleanUp);

test('the tarball, installed outside the checkout, opens the workbench and trains', async () => {
  const folder = scratch();
  const name = await run(ROOT, 'npm', 'pack', '--silent', '--pack-destination', folder);
  await expectInstallToWork(path.join(folder, name.trim()));
});
