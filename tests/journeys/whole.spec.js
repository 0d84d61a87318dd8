import path from 'node:path';
import Papa from 'papaparse';
import { runtimeRoot } from '../../core/system/paths.ts';
import { lacksServers, preparedServer, userEnvironment, writeServers } from '../support/lab.js';
import { isSoak } from '../support/quick.js';
import { expect, test } from './workbench.js';

test.skip(!isSoak, 'Each of its parts has a journey of its own, so it is left to the soak.');
test.skip(lacksServers, 'OpenSSH and the other servers are not installed.');

test('from text, through a sweep on a server and a pack of its best model, to an exported table', async ({
  anneal,
  open,
}) => {
  const atlas = await preparedServer('atlas');
  writeServers(path.join(anneal.home, 'servers.json'), [atlas.entry]);
  Object.assign(anneal.env, userEnvironment(), { ANNEAL_RUNTIME: runtimeRoot() });

  let app = await open();
  await app.drop(anneal.at('text.txt'));
  await app.button('Sweep budgets instead').click();
  await app.fill({
    Budgets: '40, 80, 160, 320',
    'Model sizes': '16-1-2',
    'Learning rates': 0.01,
    Warmup: 5,
    'Batch size': 8,
    Context: 16,
  });
  await app.page.getByLabel('Run on').selectOption('atlas');
  await app.page.getByText('More settings').click();
  // The server's GPU is a stand-in, on which nothing can train.
  await app.page.getByLabel('Device').selectOption('cpu');
  await app.button('Copy and launch').click();
  await expect(app.page.getByTestId('location')).toContainText('atlas');
  await expect(app.page.getByTestId('progress')).toHaveText(/^[0-3] of 4 done/);
  await app.close();

  app = await open();
  const { page } = app;
  await app.link('Sweeps').click();
  await page.getByRole('table').getByRole('link').click();
  await expect(page.getByTestId('progress')).toHaveText('4 of 4 done', { timeout: 150_000 });
  await expect(page.getByText('From 4 points')).toBeVisible();
  await expect(page.getByTestId('law')).toContainText(/^L = .* \/ D/);
  const losses = await page.getByTestId('loss').allTextContents();
  const best = page.getByRole('region', { name: 'The best branch' });
  await expect(best).toContainText(`at ${losses.toSorted()[0]}`);
  await best.scrollIntoViewIfNeeded();
  await app.checkScreen();

  await app.link('Open in the weight lab').click();
  await expect(page.getByRole('heading', { level: 1 })).toContainText('step-320');
  await app.link('Pack').click();
  await app.button('Write the pack').click();
  await app.link('Sample from it').click();
  await expect(page.getByLabel('Model', { exact: true })).toHaveValue(/\.anneal\.zip$/);
  await app.fill({ Prompt: 'Smith 3 lets', Temperature: 0, 'Max tokens': 30 });
  await app.button('Generate').click();
  await expect(page.getByTestId('output')).toContainText(/^Smith 3 lets the \w+ cool slowly/);

  await app.button('Compare runs').click();
  await expect(page.getByTestId('rows')).toHaveText('4 rows');
  await app.button('Export').click();
  const { data } = Papa.parse(await app.saved(() => app.button('Save').click()), {
    header: true,
    skipEmptyLines: true,
  });
  expect(data.map((row) => `${row.machine} ${Number(row.val_loss).toFixed(4)}`).sort()).toEqual(
    losses.map((loss) => `atlas ${loss}`).sort(),
  );
});
