/** Anneal as npm installs it, outside the checkout. */
import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { hostAt, until, workspace } from './anneal.js';
import { CERTIFICATES } from './quick.js';
import { fixture, scratch } from './scratch.js';

const env = { ...process.env, ...CERTIFICATES };
export const run = async (cwd, program, ...args) =>
  (await promisify(execFile)(program, args, { cwd, env })).stdout;

export async function expectInstallToWork(source) {
  const folder = scratch({ 'package.json': '{}' });
  await run(folder, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', source);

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
  expect(await (await hostAt(output.stdout.trim()))('jobs.list', {})).toHaveLength(3);
}
