import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ROOT, workspace } from '../support/anneal.js';
import { scratch } from '../support/scratch.js';

const npm = async (cwd, ...args) => (await promisify(execFile)('npm', args, { cwd })).stdout;

test('the tarball, installed outside the checkout, trains on both engines and serves the window', async () => {
  const folder = scratch({ 'package.json': '{}' });
  const tarball = (await npm(ROOT, 'pack', '--silent', '--pack-destination', folder)).trim();
  await npm(folder, 'install', '--prefer-offline', '--no-audit', '--no-fund', `./${tarball}`);

  const anneal = workspace({}, [path.join(folder, 'node_modules/.bin/anneal')]);
  for (const engine of ['native', 'portable']) {
    const summary = await anneal.train('--steps', 60, '--engine', engine);
    expect(summary.engine).toBe(engine);
    expect(summary.last_val).toBeLessThan(0.7 * Math.log(summary.vocab_size));
  }
  expect(await (await fetch((await anneal.serve()).url)).text()).toContain('<title>Anneal</title>');
});
