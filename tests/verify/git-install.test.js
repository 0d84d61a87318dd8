import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterEach, test } from 'vitest';
import { ROOT } from '../support/anneal.js';
import { expectInstallToWork, run } from '../support/package.js';
import { cleanUp, onCleanUp, scratch } from '../support/scratch.js';

afterEach(cleanUp);

test('a git URL, installed outside the checkout, opens the workbench and trains', async () => {
  // A repository of the files as they are now, committed or not. npm takes no space in its address.
  const repository = fs.mkdtempSync(path.join(path.dirname(scratch()), 'anneal-git-'));
  const files = await run(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\0').filter((name) => name && fs.existsSync(path.join(ROOT, name))))
    fs.cpSync(path.join(ROOT, file), path.join(repository, file));
  const git = (...args) =>
    run(repository, 'git', '-c', 'user.name=Test', '-c', 'user.email=test@example.org', ...args);
  for (const command of ['init -q', 'add -A', 'commit -qm All']) await git(...command.split(' '));
  onCleanUp(() => fs.rmSync(repository, { recursive: true }));
  await expectInstallToWork(`git+${pathToFileURL(repository)}`);
});
