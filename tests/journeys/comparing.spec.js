import fs from 'node:fs';
import Papa from 'papaparse';
import { scalarRecord, versionRecord } from '../support/scalar-events.ts';
import { plant } from '../support/job-folders.js';
import { expect, test } from './workbench.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const parse = (csv) => Papa.parse(csv, { header: true, skipEmptyLines: true }).data;

/** Its validation loss ends at `floor`, a quarter higher for each seed. */
function logs(lr, seed, floor) {
  const scalars = Array.from({ length: 40 }, (_, at) => {
    const [step, value] = [10 * (at + 1), floor + seed / 4 + 3 * (1 - (at + 1) / 40) ** 3];
    const series = { 'val/loss': value, 'train/loss': value - Math.abs(Math.sin(at + seed)) / 4 };
    if (seed > 0) series['val/accuracy'] = 1 / value;
    return Object.entries(series).map(([tag, value]) => scalarRecord({ tag, step, value, time: 1e9 + step }));
  });
  const name = `lr${lr}-s${seed}`;
  return {
    [`${name}/events.out.tfevents.1.host`]: Buffer.concat([versionRecord(1e9), ...scalars.flat()]),
    [`${name}/hparams.yaml`]: `lr: ${lr}\nseed: ${seed}\noutput_dir: out/${name}\nmodel:\n  depth: 4\n`,
  };
}

test('add columns to imported runs, group them over seeds, tag them and save the view', async ({
  anneal,
  open,
}) => {
  for (const seed of [0, 1, 2])
    plant(anneal.at('logs'), { ...logs(0.001, seed, 2), ...logs(0.003, seed, 1) });
  await anneal.json('import', 'logs');
  let app = await open();
  const { page } = app;
  const table = page.getByRole('table', { name: 'Runs' });
  const names = table.getByRole('link');
  await expect(table.getByRole('row', { name: 'lr0.003-s1' })).toContainText(/400\s*1\.2500\s*imported/);

  await app.button('Columns').click();
  await page.getByRole('group', { name: 'Settings that differ' }).getByLabel('lr', { exact: true }).check();
  await page.getByLabel('val/accuracy (highest)', { exact: true }).check();
  await app.checkScreen();
  await app.button('Close').click();
  await app.button('val/accuracy (highest)').click();
  await app.fill({ 'Filter runs': 'lr > 2e-3' });
  await expect(names).toHaveText(['lr0.003-s2', 'lr0.003-s1', 'lr0.003-s0']);
  const exported = parse(await app.saved(() => app.button('Export CSV').click()));
  expect(exported[1]).toMatchObject({
    lr: '0.003',
    step: '400',
    'val/accuracy (highest)': String(Math.fround(0.8)),
  });
  await app.fill({ 'Filter runs': '' });

  await app.button('Group').click();
  await page.getByLabel('All settings but the seed').check();
  await expect(page.getByRole('dialog').getByRole('status')).toHaveText('6 runs in 2 groups');
  await app.button('Close').click();
  await expect(table.getByRole('row', { name: 'lr 0.003' })).toContainText(/3 runs.*1\.2500\s*± 0\.25/s);
  await page.getByLabel('Compare lr 0.003').check();
  await app.button('Tag').click();
  await app.fill({ 'Add tags': `best, ${MARKUP}` });
  await app.button('Save').click();
  await page.getByLabel('Tick all that are shown').check();
  await expect(page.getByTestId('legend')).toHaveText(/lr 0.003\s*lr 0.001/);
  const points = parse(await app.saved(() => app.button('CSV').click()));
  expect(points.at(-1)).toMatchObject({
    line: 'lr 0.001',
    Steps: '400',
    'val/loss': '2.25',
    low: '2',
    high: '2.5',
  });

  expect(parse(await app.saved(() => app.button('Export metrics').click()))).toHaveLength(40 * (6 + 6 + 4));

  await app.fill({ 'Add a chart': 'acc' });
  await page.keyboard.press('Enter');
  await expect(page.getByText('Without this series: lr0.003-s0, lr0.001-s0.')).toBeVisible();
  await table.getByRole('button', { name: 'lr 0.003' }).click();
  await app.button('Save as…').click();
  await app.fill({ Name: 'Rates' });
  await app.button('Save').click();
  await expect(app.button('Rename the view')).toBeVisible();
  await page.reload();
  await expect(page.getByRole('figure')).toHaveCount(2);
  await expect(names).toHaveCount(3);
  await expect(page.locator('main img')).toHaveCount(0);
  await app.checkScreen();

  // The terminal's note and a longer log reach the open window.
  await app.field('View').selectOption('Default view');
  await anneal.json('note', 'lr0.001-s0', 'Forgot the warmup');
  const later = scalarRecord({ tag: 'val/loss', step: 500, value: 0.5, time: 2e9 });
  fs.appendFileSync(anneal.at('logs/lr0.001-s0/events.out.tfevents.1.host'), later);
  await anneal.json('import', 'logs');
  await app.fill({ 'Filter runs': 'warmup' });
  await expect(table.getByRole('row').last()).toContainText(/500\s*0\.5000\s*Forgot the warmup/);
  await app.fill({ 'Filter runs': '' });
  await app.field('Filter by tag').selectOption(MARKUP);
  await expect(names).toHaveCount(3);

  await expect
    .poll(() => fs.readFileSync(anneal.at('home/run-views/present.json'), 'utf8'))
    .toContain(MARKUP);
  await app.close();
  app = await open();
  await expect(app.field('Filter by tag')).toHaveValue(MARKUP);
  await app.field('View').selectOption('Rates');
  await app.button('Remove the chart of val/loss').click();
  await expect(app.page.getByRole('figure')).toHaveAccessibleName('val/accuracy');
  await app.button('Update').click();
  await app.button('Rename the view').click();
  await app.fill({ Name: 'Accuracy' });
  await app.button('Rename').click();
  const options = app.field('View').getByRole('option');
  await expect(options).toHaveText(['Default view', 'Accuracy']);
  await app.button('Delete the view').click();
  await app.button('Delete').click();
  await expect(options).toHaveText(['Unsaved view', 'Default view']);
});
