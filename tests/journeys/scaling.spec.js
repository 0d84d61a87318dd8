import fs from 'node:fs';
import { isSoak } from '../support/quick.js';
import { grid, LENGTHS, lossAt, TRUTH } from '../support/scaling.js';
import { OTHER_TRAINER } from '../support/sweeps.js';
import { expect, test } from './workbench.js';

const LONG = { timeout: 150_000 };

test('a table is filtered, predicted from and compared by recipe', async ({ anneal, open }) => {
  const rows = (labels, law) =>
    grid([1e8], LENGTHS, { law }).map(({ params, tokens, loss }) => [labels, params, tokens, loss]);
  const faster = { ...TRUTH, B: TRUTH.B * 0.75 ** TRUTH.beta };
  const table = [
    'text,optimizer,params,tokens,loss',
    ...rows('web,adamw', TRUTH),
    ...rows('web,muon', faster),
    ...rows('code,adamw', { ...TRUTH, E: 1 }),
  ];
  fs.writeFileSync(anneal.at('runs.csv'), table.join('\n'));
  const { page, button, fill, drop, checkScreen } = await open();
  await drop(anneal.at('runs.csv'));
  await button('Open').click();
  await page.getByLabel('Only rows where').selectOption('text');
  await fill({ 'Has the value': 'web' });
  await button('Add a filter').click();
  await page.getByLabel('And where').selectOption('optimizer');
  await page.getByLabel('Has the value').last().fill('adamw');
  await fill({ 'Predict for a size of': '100M', 'Trained for': '10T' });
  await expect(page.getByTestId('Loss by the law')).toHaveText(lossAt(1e8, 1e13).toFixed(4));
  await expect(page.getByText('far outside the data')).toBeVisible();
  await checkScreen();

  await page.reload();
  await expect(page.getByTestId('command')).toContainText('--where text=web --where optimizer=adamw');
  await button('Remove filter 2').click();
  await page.getByLabel('Compare by').selectOption('optimizer');
  await expect(page.getByText('muon takes 25 % less compute than adamw')).toBeVisible();
  await checkScreen();
});

test('the next run is proposed, started, and shown against its prediction', async ({ anneal, open }) => {
  test.skip(!isSoak, '`npm test` does this with the command, in sweep-command.test.js.');
  const file = { budgets: [10, 20, 30, 40], unit: 'epochs', settings: '8-1-1', trainer: OTHER_TRAINER };
  fs.writeFileSync(anneal.at('sweep.json'), JSON.stringify(file));
  await anneal.json('sweep', 'run', '--file', 'sweep.json', '--name', 'mine');
  const { page, button, link, checkScreen } = await open();
  await link('Sweeps').click();
  await link('mine').click();
  await button('Propose the next run').click();
  await expect(page.getByTestId('Budget, in epochs')).toHaveText('160');
  const predicted = await page.getByTestId('Its predicted loss').textContent();
  await checkScreen();

  await button('Start this run').click();
  const row = page
    .getByRole('table', { name: 'Proposed runs against their predictions' })
    .getByRole('row')
    .last();
  await expect(row.getByRole('cell', { name: predicted, exact: true })).toHaveCount(2, LONG);
  await checkScreen();
});
