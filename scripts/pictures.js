/**
 * Makes the screenshots in docs/images again, from real runs: `node scripts/pictures.js TEXT [FOLDER]`.
 *
 * TEXT is a copy of tiny Shakespeare. The script runs the tutorial and prints its output, trains the run that the README
 * shows, and photographs the window in Chromium. That takes about eight minutes of CPU time; given the same FOLDER
 * again, it reuses what was trained there. Read the generated text in run.png before you commit it.
 *
 * With `--question` in place of TEXT, it takes only the picture of docs/questions.md, whose text is generated.
 */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { chromium } from '@playwright/test';
import { findChromium } from '../tests/support/programs.js';
import { tutorialSteps } from '../tests/support/tutorial.js';
import { ensureBuild, root } from './steps.js';

const RUN = 'anneal train --data text.txt --out run --name tinyshakespeare --preset quick --seed 1';
const QUESTION = 'anneal sweep example data; anneal sweep run --file example-data/sweep.json';
const ANNEAL = path.join(root, 'bin/anneal.js');

const [text, folder] = process.argv.slice(2);
if (!text) {
  console.error('Usage: node scripts/pictures.js TEXT|--question [FOLDER]');
  process.exit(2);
}
const isQuestionOnly = text === '--question';
const cwd = path.resolve(folder ?? fs.mkdtempSync(path.join(os.tmpdir(), 'anneal-pictures-')));
const env = { ...process.env, ANNEAL_HOME: path.join(cwd, 'home') };

/** @param {string} command */
function shell(command) {
  console.log(`\n$ ${command}`);
  const script = `anneal() { "$0" "$entry" "$@"; }; entry=$1; ${command}`;
  const { status } = spawnSync('bash', ['-ec', script, process.execPath, ANNEAL], {
    cwd,
    env,
    stdio: 'inherit',
  });
  if (status !== 0) process.exit(1);
}

/** @param {string} address */
async function takePictures(address) {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: ['--disable-background-networking'],
  });
  const page = await browser.newPage({ colorScheme: 'light' });
  page.setDefaultTimeout(120_000);

  /** @type {(route: string, name: string, height: number) => Promise<void>} */
  const open = async (route, name, height) => {
    await page.setViewportSize({ width: 1360, height });
    await page.goto(`${address}#/${route}`);
    await page.getByRole('link', { name, exact: true }).click();
    await page.mouse.move(0, 0);
  };
  /** @type {(name: string, part?: import('@playwright/test').Locator) => Promise<void>} */
  const save = async (name, part) => {
    // Charts are drawn a moment after their data arrives.
    await page.waitForTimeout(3000);
    await (part ?? page).screenshot({ path: path.join(root, 'docs/images', name) });
  };

  // These heights leave out the panels that show paths.
  await open('sweeps', 'Is this data worth it?', 834);
  await page.getByTestId('answer').waitFor();
  await save('data-question.png');
  if (isQuestionOnly) return browser.close();
  await open('runs', 'tinyshakespeare', 770);
  await page.getByRole('figure', { name: 'Loss', exact: true }).waitFor();
  await save('run.png');
  await open('sweeps', 'sweep', 826);
  await page.getByTestId('law').waitFor();
  await save('tutorial-sweep.png');
  const finalLosses = page.getByRole('figure', { name: 'Final loss against tokens' });
  await save('tutorial-law.png', page.locator('.pair', { has: finalLosses }));
  await browser.close();
}

ensureBuild();
fs.mkdirSync(cwd, { recursive: true });
if (!isQuestionOnly) {
  if (!fs.existsSync(path.join(cwd, 'text.txt'))) fs.copyFileSync(text, path.join(cwd, 'text.txt'));
  for (const { command } of tutorialSteps()) if (command.startsWith('anneal ')) shell(command);
  if (!fs.existsSync(path.join(cwd, 'run/summary.json'))) shell(RUN);
}
shell(QUESTION);

const server = spawn(process.execPath, [ANNEAL, 'serve'], { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
const [address] = await once(createInterface(server.stdout), 'line');
await takePictures(address).finally(() => server.kill());
console.log(`\nThe pictures are in docs/images, and the runs in ${cwd}.`);
