import fs from 'node:fs';
import path from 'node:path';
import { withLock } from '../../core/system/lock.ts';
import { isSoak } from '../support/quick.js';
import { fixture, scratch } from '../support/scratch.js';
import { expect, test } from './workbench.js';

test('a nested folder is dropped, charted, explored and exported', async ({ open }) => {
  const parent = path.join(
    scratch({
      'lab/notes/broken.json': '{\n"a": }',
      'lab/notes/odd.csv': 'note,score\n<img src=x onerror=alert(1)>,1\n',
    }),
    'lab',
  );
  fs.cpSync(fixture('ingest/raw'), path.join(parent, 'raw'), { recursive: true });
  const app = await open();
  const { page } = app;
  await app.link('Benchmarks').click();
  await expect(page.getByText('Drop a folder of benchmark results')).toBeVisible();
  await app.checkScreen();
  await app.link('Runs').click();
  await app.drop(path.join(parent, 'raw'));
  await app.button('Open').click();
  await expect(page.getByLabel('estação-1, node-b, radeon-box, spark')).toBeChecked();
  await app.checkScreen();
  await app.button('Add').click();

  const bars = page.getByRole('figure', { name: 'Ranking' }).getByRole('listitem');
  await expect(bars).toHaveCount(4);
  await expect(page.getByRole('figure', { name: 'By concurrency' })).toHaveAttribute('data-lines', '4');
  await expect(page.getByRole('figure', { name: 'Throughput and latency' })).toHaveAttribute(
    'data-lines',
    '5',
  );
  await app.checkScreen();
  const save = (format) =>
    app.saved(() =>
      page.getByRole('figure', { name: 'Ranking' }).getByRole('button', { name: format }).click(),
    );
  expect(await save('SVG')).toContain('NVIDIA L40S × 4');
  expect(await save('PNG')).toContain('IHDR');

  await app.drop(parent);
  await expect(page.getByText('nothing is doubled')).toBeVisible();
  await app.button('Add').click();
  await expect(page.getByTestId('summary')).toContainText('111 rows from 1 source');
  await app.link('Files: 1 problem').click();
  await expect(page.getByRole('table', { name: 'Files' })).toContainText('Line 2: This is not valid JSON');
  await app.checkScreen();

  await app.link('Rows').click();
  const rows = page.getByRole('table', { name: 'Rows' }).locator('tbody tr');
  await expect(page.getByTestId('rows')).toHaveText('111 rows');
  expect(await rows.count()).toBeLessThan(30);
  await page.getByRole('region', { name: 'Rows, to scroll' }).evaluate((grid) => grid.scrollTo(0, 1e6));
  await expect(rows.last()).toContainText('spark/vision_GB10');
  await app.button('Filter').click();
  await page.getByLabel('Column', { exact: true }).selectOption('tok_s');
  await app.fill({ Value: '1,000' });
  await expect(page.getByText('1,000 may mean 1000 or 1.')).toBeVisible();
  await expect(app.button('Apply')).toBeDisabled();
  await page.getByLabel('Column', { exact: true }).selectOption('gpu_name');
  await app.fill({ Value: 'NVIDIA GB10' });
  await app.button('Apply').click();
  await page.getByLabel('Kind of rows').selectOption('Repetitions');
  await expect(page.getByTestId('rows')).toHaveText('18 rows');
  for (const order of ['ascending', 'descending']) {
    await app.button('common_tokens_per_s').click();
    await expect(
      page.getByRole('columnheader', { name: 'common_tokens_per_s', exact: true }),
    ).toHaveAttribute('aria-sort', order);
  }
  await app.checkScreen();
  await app.button('Export').click();
  const [header, ...lines] = (await app.saved(() => app.button('Save').click()))
    .trim()
    .split('\n')
    .map((line) => line.split(','));
  const rates = lines.map((line) => Number(line[header.indexOf('common_tokens_per_s')]));
  expect([rates.length, rates]).toEqual([18, rates.toSorted((a, b) => b - a)]);
  expect(header).not.toContain('doc_pages');
  await app.button('The file of row 1').click();
  await expect(page.getByLabel('The start of the file')).toHaveValue(new RegExp(String(rates[0])));
  await app.checkScreen();
  await app.button('Close').click();

  await app.link('Summary').click();
  await expect(page.getByRole('table', { name: 'Summary' }).locator('tbody tr')).toHaveCount(3);
  await app.checkScreen();
  await app.link('SQL').click();
  await app.fill({ SQL: 'SELECT note FROM results WHERE note IS NOT NULL' });
  await app.button('Run').click();
  await expect(page.getByRole('table', { name: 'Result' })).toContainText('<img src=x onerror=alert(1)>');
  await app.checkScreen();
  await page.reload();
  await expect(app.field('SQL')).toHaveValue(/^SELECT note/);
  await app.close();

  const again = await open();
  await again.link('Benchmarks').click();
  await expect(again.page.getByTestId('summary')).toContainText('111 rows');
  await again.link('Rows').click();
  await expect(again.button('Remove the filter gpu_name is NVIDIA GB10')).toBeVisible();
  await expect(again.page.getByTestId('rows')).toHaveText('18 rows');
});

test('drops are ranked, told apart, updated and removed', async ({ anneal, open }, { project }) => {
  test.skip(project.name === 'electron', 'Only a browser makes copies.');
  const header = 'dtype,seconds\n';
  const root = scratch({
    'A/night/a.csv': `${header}bf16,2\nfp32,5\n`,
    'A/night/same.csv': `${header}fp32,5\n`,
    'B/night/a.csv': `${header}bf16,1\n`,
    'C/c.csv': `${header}bf16,3\n`,
    'D/d.csv': `${header}bf16,4\n`,
    'other/A/night/a.csv': `${header}bf16,9\n`,
    'other/A/night/same.csv': `${header}fp32,5\n`,
  });
  const app = await open();
  const { page } = app;
  const drop = (...names) => app.drop(...names.map((name) => path.join(root, name)));
  const summary = page.getByTestId('summary');
  await app.link('Benchmarks').click();
  await drop('A', 'B');
  await expect(page.getByLabel('A, B', { exact: true })).toBeChecked();
  await app.button('Add').click();
  const bars = page.getByRole('figure', { name: 'Ranking' }).getByRole('listitem');
  await expect(bars).toContainText(['B, bf16', 'A, bf16', 'A, fp32']);
  await app.field('Best').selectOption('Highest');
  await expect(bars.first()).toContainText('A, fp32');

  fs.appendFileSync(path.join(root, 'B/night/a.csv'), 'fp32,4\n');
  await app.button('Update').click();
  await expect(page.getByText('To bring in later changes, drop it again.')).toBeVisible();
  await drop('B');
  await expect(page.getByLabel('Replace “B”')).toBeChecked();
  await app.button('Add').click();
  await expect(summary).toContainText('5 rows from 2 sources');
  // Another machine's folder has the same name, and one identical file.
  await drop('other/A');
  await expect(page.getByLabel('Replace “A” (2 files, 1 in common')).not.toBeChecked();
  await app.button('Add').click();
  await expect(summary).toContainText('7 rows from 3 sources');
  await drop('other/A');
  await page.getByLabel('Replace “A”').check();
  await expect(page.getByText('take the place of those from A')).toBeVisible();
  await app.checkScreen();
  await app.button('Add').click();
  await expect(summary).toContainText('4 rows from 2 sources');

  await app.link('Files').click();
  await app.button('Remove B').click();
  await expect(page.getByRole('dialog')).toContainText('The table loses its 2 rows.');
  await app.checkScreen();
  await app.button('Remove').click();
  await expect(summary).toContainText('2 rows from 1 source');

  // A drop that is added while another is being read does not cancel that one.
  const tables = path.join(anneal.home, 'benchmarks');
  const lock = fs.readdirSync(tables, { recursive: true }).find((name) => name.endsWith('.lock'));
  await withLock(path.join(tables, lock), async () => {
    for (const name of ['C', 'D']) {
      await drop(name);
      await app.button('Add').click();
    }
  });
  await expect(summary).toContainText('4 rows from 3 sources');
});

test('the runs lead to their table, and each of its rows back to its run', async ({ anneal, open }) => {
  test.skip(!isSoak, '`npm test` does this with the command, in benchmarks.test.js.');
  await anneal.train('--steps', 3, '--name', 'brief');
  const app = await open();
  await expect(app.button('Open in Benchmarks')).toBeVisible();
  await app.checkScreen();
  await app.button('Open in Benchmarks').click();
  await expect(app.page.getByRole('table', { name: 'Rows' })).toContainText('brief');
  await app.checkScreen();
  await app.button('The file of row 1').click();
  await app.link('Open the run').click();
  await expect(app.page.getByRole('heading', { level: 1 })).toContainText('brief');
});
