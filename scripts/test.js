/** `npm test`: installs what the tests need, then lints, type-checks and runs them all. */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { CPU_PLUGIN_PACKAGE, cpuPluginIn } from '../tests/support/pjrt-plugin.js';
import { findChromium, missingServerPackages } from '../tests/support/programs.js';
import { hasVulkanLoader } from '../tests/support/software-adapter.js';
import { binOf, ensureBuild, ensurePackages, ensureRuntime, npmScript, run, runBeside } from './steps.js';

/** @param {string} title */
const announce = (title) => console.log(`\n== ${title}`);

/**
 * Installs Debian's packages, as root only. Anyone else is told how.
 * @param {string[]} packages
 * @param {string} [otherwise] another way to provide them
 * @returns {boolean} whether they are there now
 */
function ensureInstalled(packages, otherwise = '') {
  if (packages.length === 0) return true;
  if (process.getuid?.() === 0 && fs.existsSync('/usr/bin/apt-get')) {
    const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
    run('apt-get', ['update', '-qq'], { env });
    run('apt-get', ['install', '-y', '-qq', '--no-install-recommends', ...packages], { env });
    return true;
  }
  console.log(`Some tests need more. Run \`sudo apt-get install ${packages.join(' ')}\`${otherwise}.`);
  if (process.env.CI) process.exit(1);
  return false;
}

/**
 * @param {string} runtimes the folder of the runtimes
 * @returns {boolean} whether OpenXLA's CPU plugin is there now
 */
function ensureCpuPlugin(runtimes) {
  const { root, isThere } = cpuPluginIn(runtimes);
  if (isThere) return true;
  const staged = `${root}.part`;
  const flags = ['--quiet', '--no-deps', '--only-binary=:all:', '--upgrade', '--target', staged];
  const { status } = spawnSync('python3', ['-m', 'pip', 'install', ...flags, CPU_PLUGIN_PACKAGE], {
    stdio: 'inherit',
  });
  if (status === 0) fs.renameSync(staged, root);
  return status === 0;
}

announce('Set-up');
ensurePackages();
ensureBuild();

// These keep one core busy each, so they go on beside the downloads and the tests. Their syntax trees are short-lived,
// and a larger young generation collects them in less time.
const NODE_OPTIONS = `--max-semi-space-size=64 ${process.env.NODE_OPTIONS ?? ''}`;
const lintAndTypes = Promise.all(
  ['lint', 'check'].map((name) => npmScript(name, { ...process.env, NODE_OPTIONS })),
);

const hasBrowser = ensureInstalled(
  findChromium() ? [] : ['chromium'],
  ', or set ANNEAL_CHROMIUM to its path',
);
if (!ensureInstalled(missingServerPackages()))
  console.log('Skipped: the tests against OpenSSH, tmux and Slurm.');
if (!ensureInstalled(hasVulkanLoader() ? [] : ['libvulkan1']))
  console.log('Skipped: the tests of the WebGPU engine.');
const runtimeNode = ensureRuntime();
if (!ensureCpuPlugin(path.resolve(runtimeNode, '../../../..')))
  console.log(
    `Skipped: the tests of the PJRT binding and the GPU's path, since pip cannot install ${CPU_PLUGIN_PACKAGE} here.`,
  );

announce('Engines, beside lint and types');
const engines = runBeside(runtimeNode, [binOf('vitest'), 'run', '--project', 'engine']);
await lintAndTypes;

// The last of the engines' files would leave a core idle.
announce('Units, and the commands as a user runs them');
await runBeside(process.execPath, [binOf('vitest'), 'run', '--project', 'unit', '--project', 'system']);
await engines;

announce('Journeys through the window');
if (hasBrowser) run(process.execPath, [binOf('@playwright/test', 'playwright'), 'test']);
else console.log('Skipped: all of tests/journeys, for want of Chromium.');
