import fs from 'node:fs';
import path from 'node:path';
import { lacksServers, preparedServer, userEnvironment, writeServers } from '../support/lab.js';
import { isSoak, repeats } from '../support/quick.js';
import { grid, LENGTHS, pointsCsv, SIZES } from '../support/scaling.js';
import { OTHER_TRAINER } from '../support/sweeps.js';
import { expect, test } from './workbench.js';

const LONG = { timeout: 150_000 };

test('from the form to the fitted curve', async ({ anneal, open }) => {
  const { page, button, link, fill, drop, saved, checkScreen } = await open();
  await link('Sweeps').click();
  await expect(page.getByText('A finished model for every budget')).toBeVisible();
  await checkScreen();

  await drop(anneal.at('text.txt'));
  await fill({ Budgets: '1,500' });
  await expect(page.getByLabel('Budgets', { exact: true })).toHaveAccessibleDescription(/Type 1500 for one/);
  await checkScreen();
  await fill({ Budgets: '1,000, 2,000' });
  await expect(page.getByTestId('Separate runs')).toHaveText('3,000');
  await fill({ Budgets: '20, 40, 80, 100, 1', 'Decay share': 0.1 });
  await expect(page.getByTestId('branch points')).toHaveText(/18 · 36 · 72 · 90/);
  await expect(page.getByTestId('This sweep')).toHaveText('114');
  await expect(page.getByTestId('Separate runs')).toHaveText('240');
  await expect(page.getByRole('figure', { name: 'Trunk and branches' })).toHaveAttribute('data-lines', '5');
  await expect(page.getByText('Budget 1 is skipped')).toBeVisible();
  await expect(page.getByRole('alert')).toContainText('inside the warmup');
  await expect(button('Start')).toBeDisabled();
  await fill({ Warmup: 5 });
  await expect(page.getByText(/Budget 100 repeats the data 7\.\d+ times/)).toBeVisible();
  await checkScreen();

  const sizes = repeats(['16-1-2'], ['4-1-1', '8-1-2', '16-1-2']);
  const count = sizes.length;
  await fill({
    Budgets: '30, 60, 120',
    'Model sizes': sizes.join(', '),
    'Learning rates': 0.01,
    'Batch size': 8,
    Context: 16,
    Name: '<b>mine</b>',
  });
  await expect(page.getByRole('note')).toHaveCount(0);
  await button('Start').click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('<b>mine</b>');
  await expect(page.getByText('too few points')).toBeVisible();
  await expect(page.getByTestId('loss').first()).toBeVisible(LONG);
  await button('Stop').click();
  await button('Resume').click();
  await expect(page.getByTestId('progress')).toHaveText(`${3 * count} of ${3 * count} done`, LONG);

  await button('Add budgets').click();
  await fill({ Budgets: 90 });
  await expect(page.getByText(`${2 * count} jobs to run`)).toBeVisible();
  await button('Add').click();
  await expect(page.getByText(`From ${4 * count} points`)).toBeVisible(LONG);

  // The terminal sees the same sweep, and the same law.
  const { branches, fit } = await anneal.json('sweep', 'show', '<b>mine</b>');
  await expect(page.getByTestId('loss')).toHaveText(branches.map(({ val_loss: loss }) => loss.toFixed(4)));
  await expect(page.getByTestId('law')).toContainText(`D${Number(fit.beta.toPrecision(3))}`);
  const lines = (name) => page.getByRole('figure', { name });
  await expect(lines(/loss of trunks and branches/)).toHaveAttribute('data-lines', String(5 * count));
  await expect(lines('Final loss against tokens')).toHaveAttribute('data-lines', String(2 * count));
  await checkScreen();

  expect((await saved(() => button('Export CSV').click())).trim().split('\r\n')).toHaveLength(1 + 4 * count);
  const svg = await saved(() => button('Export SVG').click());
  const titles = await page.evaluate(
    (text) =>
      [
        ...new DOMParser()
          .parseFromString(text, 'image/svg+xml')
          .querySelectorAll('svg > g > text:first-child'),
      ].map((title) => title.textContent),
    svg,
  );
  expect(titles).toEqual([
    expect.stringMatching(/^Training/),
    expect.stringMatching(/^Validation/),
    'Final loss against tokens',
    'Final loss against FLOPs',
  ]);

  await page.getByTestId('loss').first().click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(branches[0].tag);
  await link('a sweep').click();
  await button('Delete').click();
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await expect(page.getByText('A finished model for every budget')).toBeVisible();
  expect(await anneal.json('jobs')).toEqual([]);
});

test('a dropped table is fitted, once the user has said what it is for', async ({ anneal, open }) => {
  fs.writeFileSync(anneal.at('runs.csv'), pointsCsv(grid(SIZES, LENGTHS)));
  const { page, button, link, fill, drop, checkScreen } = await open();
  await drop(anneal.at('runs.csv'));
  await expect(page.getByRole('radio', { name: 'Train on its text' })).toBeVisible();
  await checkScreen();
  await button('Open').click();
  await expect(page.getByTestId('law')).toHaveText('L = 1.69 + 406.4 / N0.34 + 410.7 / D0.28');
  await fill({ 'Compute budget': '5.76e23' });
  await expect(page.getByTestId('Best size')).toHaveText('32.2B');
  await checkScreen();

  await page.getByLabel('Only rows where').selectOption('params');
  await fill({ 'Has the value': '1e7' });
  await expect(page.getByText('only the data term is fitted')).toBeVisible();
  await expect(page.getByTestId('command')).toContainText('--where params=1e7');

  await link('Sweeps').click();
  await link('Fit a table').click();
  await button('Try the example').click();
  await expect(page.getByText('From 24 points')).toBeVisible();
});

const FILE = { budgets: [20, 40], unit: 'epochs', settings: '8-1-1', trainer: OTHER_TRAINER };

test('a sweep file opens in the form, and drives an external trainer', async ({ anneal, open }, {
  project,
}) => {
  const at = (...names) => anneal.at('project', ...names);
  fs.mkdirSync(at());
  fs.writeFileSync(at('sweep.json'), JSON.stringify({ ...FILE, seeds: [1, 2] }));
  fs.writeFileSync(at('fail-40'), '');
  writeServers(path.join(anneal.home, 'servers.json'), [{ name: 'box', local: true }]);
  const { page, button, link, field, fill, drop, checkScreen } = await open();

  await drop(at());
  await expect(page.getByRole('radio', { name: 'Open the sweep file sweep.json' })).toBeChecked();
  await button('Open').click();
  await expect(field('Folder')).toHaveValue(/project$/);
  await expect(button('Start')).toBeEnabled();
  if (project.name === 'browser') {
    await expect(page.getByText(/run in the copy of its folder.*goes into the workspace/s)).toBeVisible();
    await expect(field('Output folder')).toHaveValue('');
    await drop(at('sweep.json'));
    await expect(page.getByText('which the drop did not include')).toBeVisible();
    await expect(button('Start')).toBeDisabled();
    await checkScreen();
    await button('Choose its folder').click();
    const typed = page.getByRole('dialog').getByLabel('Folder', { exact: true });
    await expect(typed).not.toHaveValue('');
    await typed.fill(at());
    await typed.press('Enter');
    await expect(page.getByRole('dialog')).toContainText('fail-40');
    await button('Use this folder').click();
    await expect(page.getByRole('dialog')).toHaveCount(0);
  }
  await expect(field('Folder')).toHaveValue(at());
  await expect(field('Output folder')).toHaveValue(at('sweep.out'));
  await page.getByText('Dry run: 6 commands').click();
  await expect(page.getByTestId('dry-run')).toContainText('trunk h8_d1_n1_s1 18 36');
  await checkScreen();

  await button('Start').click();
  await expect(page.getByRole('alert')).toHaveText(Array(2).fill(/CUDA out of memory/), LONG);
  await checkScreen();

  // New sweep has nothing of Edit, and going back finds the edit as it was left.
  await button('Edit').click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Edit “sweep”');
  await fill({ Budgets: 20, 'Tokens: number': '2M' });
  await link('Sweeps').click();
  await link('New sweep').click();
  await expect(button('Anneal’s trainer')).toHaveAttribute('aria-pressed', 'true');
  await expect(field('Output folder')).toHaveValue('');
  await field('Run on').selectOption('server box');
  await page.evaluate(() => history.go(-2));
  await expect(field('Budgets')).toHaveValue('20');
  await button('Start').click();
  await expect(page.getByText('not part of the last request')).toBeVisible();
  await expect(page.getByTestId('state').first()).toHaveText('done');
  await expect(page.getByRole('alert')).toHaveCount(0);
  await expect(page.getByText('sweep has failed')).toHaveCount(0);
  await checkScreen();

  fs.rmSync(at('fail-40'));
  await button('Resume').click();
  await expect(page.getByTestId('progress')).toHaveText('4 of 4 done', LONG);
  await expect(page.getByRole('table', { name: 'Final loss over seeds' })).toContainText('5.3697 ± 0.0000');
  await page.getByTestId('loss').first().click();
  await expect(page.getByTestId('log')).toContainText('Trainable params');
  await page.goBack();

  await button('Clone').click();
  await expect(field('Run on')).toHaveValue('');
  await expect(field('Output folder')).toHaveValue('');
  await fill({ 'Learning rates': '1e-3', Seeds: '1, 2' });
  await page.getByText('Dry run: 6 commands').click();
  await expect(page.getByTestId('dry-run')).toContainText('trunk h8_d1_n1_s1_lr1e-3 18 36');
  await checkScreen();
});

test('a sweep on a server is edited and cloned after the server was renamed', async ({ anneal, open }) => {
  test.skip(!isSoak, '`npm test` finds a renamed server in remote-sweep.test.js.');
  test.skip(lacksServers, 'OpenSSH and the other servers are not installed.');
  const { entry, home } = await preparedServer('atlas');
  Object.assign(anneal.env, userEnvironment());
  const servers = writeServers(path.join(anneal.home, 'servers.json'), [entry]);
  fs.writeFileSync(anneal.at('sweep.json'), JSON.stringify({ ...FILE, budgets: [20] }));
  await anneal.json('sweep', 'run', '--file', 'sweep.json', '--on', 'atlas', '--dir', home);
  writeServers(servers, [{ ...entry, name: 'titan' }]);

  const { page, button, link, field, fill } = await open();
  await link('Sweeps').click();
  await link('sweep').click();
  await button('Clone').click();
  await expect(field('Run on')).toHaveValue('server titan');
  await page.goBack();
  await button('Edit').click();
  await expect(field('Run on')).toHaveValue('server titan');
  await fill({ 'Tokens: number': '2M' });
  await button('Launch').click();
  await expect(page.getByTestId('progress')).toHaveText('1 of 1 done');
  expect((await anneal.json('sweep', 'show', 'sweep')).branches).toMatchObject([{ tokens: 40e6 }]);
});
