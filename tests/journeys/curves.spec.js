import fs from 'node:fs';
import path from 'node:path';
import Papa from 'papaparse';
import { lacksServers, preparedServer, userEnvironment, writeServers } from '../support/lab.js';
import { scratch } from '../support/scratch.js';
import { expect, test } from './workbench.js';

test.skip(lacksServers, 'OpenSSH and the other servers are not installed.');

const MARKUP = '<img src=x onerror=alert(1)>';
const STEPS = 3000;

test("a command's curves are live, and a pattern reads more from its log", async ({ anneal, open }) => {
  const atlas = await preparedServer('atlas');
  writeServers(path.join(anneal.home, 'servers.json'), [atlas.entry]);
  Object.assign(anneal.env, userEnvironment());
  // The job passes on what the test appends to these.
  const folder = scratch({ printed: 'iter 1: loss 3.5\niter 2: loss 2.5\n', logged: '' });
  const append = (name, text) => fs.appendFileSync(path.join(folder, name), text);
  const script = 'tail -n+1 -f "$0/logged" >>"$ANNEAL_METRICS" & exec tail -n+1 -f "$0/printed"';
  const launching = anneal.run(
    'launch',
    '--name',
    'fit',
    '--server',
    'atlas',
    '--',
    'sh',
    '-c',
    script,
    folder,
  );
  const app = await open();
  const { page } = app;
  expect((await launching).status).toBe(0);
  const chart = (name) => page.getByRole('figure', { name, exact: true });

  await app.link('fit').first().click();
  await page.getByRole('button', { name: 'iter {step}: loss {loss}' }).click();
  await expect(page.locator('mark')).toHaveText(['1', '3.5', '2', '2.5']);
  await app.fill({ Patterns: '(?P<loss>' });
  await expect(app.field('Patterns')).toHaveAccessibleDescription(/not a valid regular expression/);
  await expect(app.button('Save')).toBeDisabled();
  await app.fill({ Patterns: 'iter {step}: loss {loss}' });
  await app.button('Save').click();
  await expect(chart('loss')).toHaveAttribute('data-points', '2');
  append('printed', 'iter 3: loss nan\n');
  await expect(chart('loss')).toHaveAttribute('data-points', '3');
  await expect(page.getByText('not finite at step 3')).toBeVisible();

  const rows = Array.from({ length: STEPS }, (_, step) => ({
    step,
    'train/x': step === 1234 ? 99 : 1 + (step % 7) / 10,
  }));
  const layers = Object.fromEntries(Array.from({ length: 200 }, (_, layer) => [`layers/${layer}`, layer]));
  append(
    'logged',
    [...rows, { step: 1, [MARKUP]: 1, ...layers }].map((row) => `${JSON.stringify(row)}\n`).join('') +
      'oops\n',
  );
  await expect(page.getByRole('note')).toContainText(`line ${STEPS + 2}`);
  await expect(chart(MARKUP)).toHaveAttribute('data-points', '1');
  await expect(page.locator('main img')).toHaveCount(0);
  await app.button('Patterns').click();
  await expect(page.getByRole('status').filter({ hasText: 'it matches 3 lines' })).toBeVisible();
  await app.checkScreen();
  await app.button('Cancel').click();

  await app.fill({ 'Search the series': 'layers' });
  await expect(chart('layers/0')).toBeVisible();
  expect(await page.getByRole('figure').count()).toBeLessThan(20);
  await app.fill({ 'Search the series': 'train' });
  await app.button('Enlarge train/x').click();
  await page.getByLabel('Smoothing').fill('6');
  await expect(chart('train/x')).toHaveAttribute('data-lines', '2');
  const saved = async (button) =>
    Papa.parse((await app.saved(() => app.button(button).click())).trim(), { header: true }).data;
  const drawn = await saved('CSV');
  expect(drawn).toContainEqual(
    expect.objectContaining({
      line: 'train/x',
      Step: '1234',
      'each point is': expect.stringContaining('lowest'),
    }),
  );
  expect(await saved('All points')).toHaveLength(STEPS);

  // The middle half of the steps, and one more on each side.
  await chart('train/x').getByRole('application').press('+');
  await expect(chart('train/x')).toHaveAttribute('data-points', String(STEPS / 2 + 2));
  await page.reload();
  await expect(chart('train/x')).toHaveAttribute('data-points', String(STEPS / 2 + 2));
  await expect(chart('train/x')).toHaveAttribute('data-lines', '2');
  await expect(page.getByRole('figure')).toHaveCount(1);
});
