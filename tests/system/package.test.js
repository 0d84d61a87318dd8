import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterEach, expect, test } from 'vitest';
import { hostAt, ROOT, until, workspace } from '../support/anneal.js';
import { CERTIFICATES } from '../support/quick.js';
import { cleanUp, fixture, onCleanUp, scratch } from '../support/scratch.js';

afterEach(cleanUp);

const env = { ...process.env, ...CERTIFICATES };
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout;

const SOURCES = {
  async 'the tarball'(folder) {
    return `./${(await run(ROOT, 'npm', 'pack', '--silent', '--pack-destination', folder)).trim()}`;
  },

  /** A repository of the files as they are now, committed or not. npm takes no space in its address. */
  async 'a git URL'() {
    const repository = fs.mkdtempSync(path.join(path.dirname(scratch()), 'anneal-git-'));
    const files = await run(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
    for (const file of files.split('\0').filter((name) => name && fs.existsSync(path.join(ROOT, name))))
      fs.cpSync(path.join(ROOT, file), path.join(repository, file));
    const git = (...args) =>
      run(repository, 'git', '-c', 'user.name=Test', '-c', 'user.email=test@example.org', ...args);
    for (const command of ['init -q', 'add -A', 'commit -qm All']) await git(...command.split(' '));
    onCleanUp(() => fs.rmSync(repository, { recursive: true }));
    return `git+${pathToFileURL(repository)}`;
  },
};

test.each(Object.keys(SOURCES))(
  '%s, installed outside the checkout, opens the workbench and trains',
  async (source) => {
    const folder = scratch({ 'package.json': '{}' });
    await run(
      folder,
      'npm',
      'install',
      '--prefer-offline',
      '--no-audit',
      '--no-fund',
      await SOURCES[source](folder),
    );

    const anneal = workspace({ DISPLAY: '', WAYLAND_DISPLAY: '' }, [
      path.join(folder, 'node_modules/.bin/anneal'),
    ]);
    for (const engine of ['native', 'portable']) {
      const summary = await anneal.train('--steps', 60, '--engine', engine);
      expect(summary.engine).toBe(engine);
      expect(summary.last_val).toBeLessThan(0.7 * Math.log(summary.vocab_size));
    }
    // These need the native packages, which are not bundled.
    expect(
      (await anneal.json('weights', 'pack', fixture('gpt2'), '--out', 'a.anneal.zip')).bytes,
    ).toBeGreaterThan(0);
    expect((await anneal.json('ingest', '--runs', '--table', 'runs')).rows).toBe(2);

    const { output } = anneal.start(process.platform === 'linux' ? [] : 'serve');
    await until(() => output.stdout.includes('\n'));
    expect(await (await fetch(output.stdout.trim())).text()).toContain('<title>Anneal</title>');
    expect(await (await hostAt(output.stdout.trim()))('jobs.list', {})).toHaveLength(2);
  },
);
