/** `npm test`: installs what the tests need, then lints, type-checks and runs them all. */
import fs from 'node:fs';
import { findChromium } from '../tests/support/programs.js';
import { binOf, ensureBuild, ensurePackages, ensureRuntime, npm, run } from './steps.js';

/** @param {string} title */
const announce = (title) => console.log(`\n== ${title}`);

/** @returns {boolean} whether there is a browser for the journeys */
function ensureChromium() {
  if (findChromium()) return true;
  if (process.getuid?.() === 0 && fs.existsSync('/usr/bin/apt-get')) {
    const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
    run('apt-get', ['update', '-qq'], { env });
    run('apt-get', ['install', '-y', '-qq', '--no-install-recommends', 'chromium'], { env });
    return true;
  }
  console.log(
    'Chromium is missing. Install it with `sudo apt-get install chromium`, or set ANNEAL_CHROMIUM to its path.',
  );
  if (process.env.CI) process.exit(1);
  return false;
}

announce('Set-up');
ensurePackages();
ensureBuild();
const hasBrowser = ensureChromium();
const runtimeNode = ensureRuntime();

announce('Lint and types');
npm(['run', '--silent', 'lint']);
npm(['run', '--silent', 'check']);

announce('Engines');
run(runtimeNode, [binOf('vitest'), 'run', '--project', 'engine']);

announce('Units, and the commands as a user runs them');
run(process.execPath, [binOf('vitest'), 'run', '--project', 'unit', '--project', 'system']);

announce('Journeys through the window');
if (hasBrowser) run(process.execPath, [binOf('@playwright/test', 'playwright'), 'test']);
else console.log('Skipped: all of tests/journeys, for want of Chromium.');
