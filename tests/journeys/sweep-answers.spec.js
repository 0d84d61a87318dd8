import fs from 'node:fs';
import { expect, test } from './workbench.js';

/** Its loss is a parabola in the logarithm of the rate, with its lowest point at 0.005. */
const TRAINER = {
  trunk: 'cp loss.awk {run}-90.ckpt',
  decay: 'awk -v lr={lr} -f {checkpoint}',
  checkpoint: '{run}-{branch}.ckpt',
  loss: { pattern: 'loss=(\\S+)' },
};

test('an optimum at the edge is found by extending the grid, and goes into a paper', async ({
  anneal,
  open,
}) => {
  fs.writeFileSync(anneal.at('loss.awk'), 'BEGIN { print "loss=" (2 + log(lr / 0.005) ^ 2 / 10) }');
  const sweep = {
    budgets: [100],
    decay_ratio: 0.1,
    settings: '8-1-1',
    lrs: [0.002, 0.004],
    trainer: TRAINER,
  };
  fs.writeFileSync(anneal.at('sweep.json'), JSON.stringify(sweep));
  const [{ page, button, link, saved, checkScreen }] = await Promise.all([
    open(),
    anneal.json('sweep', 'run', '--file', 'sweep.json'),
  ]);
  await link('Sweeps').click();
  await link('sweep').click();
  await expect(page.getByTestId('answer')).toContainText('upper edge');
  await expect(button('Extend the grid')).toHaveAccessibleDescription(/lr 8e-3/);
  await button('Extend the grid').click();
  await expect(page.getByTestId('answer')).toContainText(/best lr is about 5e-3/, { timeout: 60_000 });
  await expect(page.getByTestId('progress')).toHaveText('3 of 3 done');
  await expect(button('Extend the grid')).toHaveCount(0);

  await page.getByRole('heading', { name: 'Each lr against the control' }).click();
  const chart = page.getByRole('figure', { name: 'Loss by lr, against the control' });
  expect(await saved(() => chart.getByRole('button', { name: 'PDF' }).click())).toMatch(/^%PDF[^]*%%EOF/);
  expect(await saved(() => chart.getByRole('button', { name: 'CSV' }).click())).toMatch(/,(lr )?8e-3,-0\.06/);
  await checkScreen();

  await page.getByRole('button', { name: 'Export table: The best lr' }).click();
  await expect(page.getByTestId('table-text')).toContainText('\\toprule');
  await button('Markdown').click();
  expect(await saved(() => button('Save').click())).toMatch(/\| 8-1-1 +\| +100 \| +5e-3 \|/);
});
