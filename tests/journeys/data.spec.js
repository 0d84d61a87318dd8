import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { TEXT } from '../support/anneal.js';
import { parquetOf } from '../support/corpus.js';
import { fixture, readJson, scratch } from '../support/scratch.js';
import { expect, test } from './workbench.js';

test('a mixture with validation text and a tokenizer of a model, from its plan to its curves', async ({
  anneal,
  open,
}) => {
  const folder = scratch({
    'smiths.parquet': parquetOf(TEXT.split('\n')),
    'loud.txt.gz': gzipSync(TEXT.toUpperCase()),
    'near.txt': TEXT.slice(0, 900),
    'far.txt': 'Quite another text. '.repeat(40),
  });
  const app = await open();
  await app.drop(
    ...['smiths.parquet', 'loud.txt.gz', 'near.txt', 'far.txt'].map((name) => path.join(folder, name)),
  );
  for (const name of ['near.txt', 'far.txt']) await app.button(`Validate on ${name}`).click();
  await app.fill({
    Layers: 1,
    Width: 32,
    Context: 16,
    'Batch size': 4,
    Length: 80,
    'Share of smiths.parquet': '75 %',
  });
  await expect(app.page.getByRole('alert')).toContainText('loud.txt.gz');
  await app.fill({ 'Share of loud.txt.gz': '0,25' });
  await app.page.getByLabel('Tokenizer', { exact: true }).selectOption('named');
  await expect(app.page.getByRole('alert')).toContainText('is not fetched yet');
  await app.fill({ Tokenizer: fixture('gpt2/tokenizer.json') });
  await expect(app.page.getByRole('table', { name: 'Sources' })).toContainText(
    /loud\.txt\.gz.*25 %\s*1\.28K/,
  );
  await app.checkScreen();

  await app.button('Start').click();
  await expect(app.page.getByTestId('state')).toHaveText('done');
  await expect(app.page.getByTestId('command')).toContainText(
    /--val-data .*near\.txt.*far\.txt.* --mix 0\.75,0\.25 .*--tokenizer /,
  );
  await expect(app.page.getByTestId('legend').first()).toContainText(/near\.txt.*far\.txt/);
  await app.checkScreen();
  const [{ folder: run }] = await anneal.json('jobs');
  expect(readJson(run, 'summary.json').tokens_by_source).toEqual({
    'smiths.parquet': 3840,
    'loud.txt.gz': 1280,
  });
});
