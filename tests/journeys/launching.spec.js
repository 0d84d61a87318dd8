import fs from 'node:fs';
import path from 'node:path';
import { runtimeRoot } from '../../core/system/paths.ts';
import {
  lacksServers,
  preparedServer,
  userEnvironment,
  withLoginFiles,
  writeServers,
} from '../support/lab.js';
import { scratch } from '../support/scratch.js';
import { expect, test } from './workbench.js';

test.skip(lacksServers, 'OpenSSH and the other servers are not installed.');

test("from an empty Servers screen to a remote run's live loss", async ({ anneal, open }) => {
  const atlas = await preparedServer('atlas');
  const config = `Host atlas\n HostName 127.0.0.1\n Port ${atlas.port}\n IdentityFile "${atlas.address.identity_file}"\n`;
  Object.assign(anneal.env, userEnvironment({ config }), { ANNEAL_RUNTIME: runtimeRoot() });
  const app = await open();
  const { page } = app;
  const state = page.getByTestId('state');

  await app.link('Servers').click();
  await app.button('From ssh configuration').click();
  await page.getByRole('dialog').getByLabel('atlas').check();
  await app.button('Add 1 server').click();
  await app.button('Trust').click();
  await expect(page.getByTestId('pick')).toContainText('GPU 0 of atlas');
  await app.checkScreen();

  await app.button('Train').click();
  await app.drop(anneal.at('text.txt'));
  await expect(page.getByLabel('Run on')).toHaveValue('auto');
  await app.fill({ Length: 100_000, Layers: 1, Width: 16, Context: 16 });
  await page.getByText('More settings').click();
  // The server's GPU is a stand-in, on which nothing can train.
  await page.getByLabel('Device').selectOption('cpu');
  await page.getByLabel('Run on').selectOption('server atlas');
  await app.fill({ GPU: '0,1' });
  await expect(page.getByRole('alert')).toContainText('must be the index of one GPU');
  await expect(app.button('Launch')).toBeDisabled();
  await app.checkScreen();
  await page.getByLabel('Run on').selectOption('auto');
  await expect(page.getByText('Launching copies the text to atlas.')).toBeVisible();
  await app.checkScreen();
  await app.button('Copy and launch').click();

  await expect(page.getByTestId('location')).toContainText('tmux session anneal-text-');
  await expect(page.getByTestId('Training loss')).toHaveText(/^\d\.\d+$/);
  const first = await app.number('Step');
  await expect.poll(() => app.number('Step')).toBeGreaterThan(first);
  await app.checkScreen();

  await atlas.stop();
  await expect(state).toHaveText('unreachable');
  await app.checkScreen();
  const lost = await app.number('Step');
  await atlas.start();
  await expect(state).toHaveText('running');
  await expect.poll(() => app.number('Step')).toBeGreaterThan(lost);
  await app.button('Stop').click();
  await expect(state).toHaveText('stopped');
  await expect(app.link('Sample').first()).toBeVisible();
});

test('a command is launched with its code, and its output is pulled', async ({ anneal, open }) => {
  const atlas = await preparedServer('atlas', { cards: [{ memory: 9000 }, {}] });
  writeServers(path.join(anneal.home, 'servers.json'), [atlas.entry]);
  Object.assign(anneal.env, userEnvironment());
  const code = scratch({ 'fit.sh': 'echo "$1 on $CUDA_VISIBLE_DEVICES" | tee result.txt' });
  const app = await open();
  const { page } = app;

  await app.link('Servers').click();
  await app.button('Launch a command').click();
  await app.fill({ Command: 'sh fit.sh "log' });
  await expect(page.getByText('never closed')).toBeVisible();
  await app.fill({ Command: "sh fit.sh '<b>bold</b>'", 'Code to upload': code });
  await page.getByLabel('Run on').selectOption('server atlas');
  for (const typed of ['0,1', 'abc', '-1']) {
    await app.fill({ GPU: typed });
    await expect(page.getByLabel('GPU', { exact: true })).toHaveAccessibleDescription(/index of one GPU/);
    await expect(app.button('Launch')).toBeDisabled();
  }
  await app.checkScreen();
  await page.getByLabel('Run on').selectOption('auto');
  await page.getByText('Show the command').click();
  await expect(page.getByTestId('command')).toHaveText(
    `anneal launch --name fit --sync '${code}' --wait -- sh fit.sh '<b>bold</b>'`,
  );
  await app.checkScreen();
  await app.button('Launch').click();

  await expect(page.getByTestId('state')).toHaveText('done');
  await expect(page.getByTestId('log')).toHaveText('<b>bold</b> on 1');
  await app.button('Pull').click();
  await expect(page.getByText('2 files downloaded')).toBeVisible();
  const [{ folder }] = await anneal.json('jobs');
  expect(fs.readFileSync(path.join(folder, 'output/result.txt'), 'utf8')).toBe('<b>bold</b> on 1\n');

  fs.writeFileSync(path.join(folder, 'output/result.txt'), 'edited');
  await app.button('Pull').click();
  await expect(page.getByRole('note')).toContainText('differs: output/result.txt');
  await app.checkScreen();
  const pulledJob = page.url();

  withLoginFiles(atlas);
  const line =
    'conda activate lab && WORD=$ACTIVE printenv WORD | tr a-z A-Z > "$ANNEAL_OUT"/word; cat word; exit 3';
  await app.button('Clone').click();
  await app.fill({ Command: line });
  await app.button('Launch').click();
  await expect(page.getByTestId('state')).toHaveText('failed');
  await expect(page.getByText('ended with status 3: LAB')).toBeVisible();
  await expect(page.getByTestId('command')).toHaveText(line);
  await app.checkScreen();

  // The program saves for longer than what a job leaves behind may live.
  const saver = `sh -c 'trap "sleep 2; echo saved; exit" TERM; echo ready; sleep 300 & wait' && echo next`;
  await app.button('Clone').click();
  await expect(page.getByLabel('Command', { exact: true })).toHaveValue(line);
  await app.fill({ Command: saver });
  await app.button('Launch').click();
  await expect(page.getByTestId('log')).toHaveText('ready');
  await app.button('Stop').click();
  await expect(page.getByTestId('state')).toHaveText('stopped');
  await expect(page.getByTestId('log')).toHaveText(/^ready\s*saved\s*$/);

  await page.goto(pulledJob);
  const there = path.join(atlas.home, 'anneal/jobs', path.basename(folder));
  fs.writeFileSync(path.join(there, 'output/late.txt'), 'late');
  await app.button('Delete').click();
  const stays = page.getByRole('region', { name: 'Stays' });
  await expect(stays).toContainText(/changed: output.result.txt.*never pulled stays.*output.late.txt/s);
  await app.checkScreen();
  await page.getByLabel('Also delete the output that was never pulled').check();
  await expect(stays).not.toContainText('late.txt');
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await expect(page.getByRole('note')).toContainText('did not write it: output/result.txt');
  expect(fs.existsSync(there)).toBe(false);
});
