import { CPU_PLUGIN, standInCard } from '../support/stand-in-card.js';
import { expect, test } from './workbench.js';

test('with a card, Start trains on it, and the run shows how well it is used', async ({ anneal, open }) => {
  test.skip(!CPU_PLUGIN.isThere, "The stand-in card needs OpenXLA's CPU plugin.");
  Object.assign(anneal.env, standInCard().environment);
  const app = await open();
  await app.drop(anneal.at('text.txt'));
  await expect(app.page.getByRole('main')).toContainText('XLA engine · NVIDIA H100 80GB HBM3');
  await app.fill({ Layers: 1, Width: 32, Context: 16, 'Batch size': 4, Dropout: 0.1, Length: 1e7 });
  await expect(app.page.getByText('640M tokens seen')).toBeVisible();
  await app.checkScreen();
  await app.button('Start').click();

  const progress = app.page.getByRole('region', { name: 'Progress' });
  await expect(progress.getByRole('status')).toContainText('Checking the results of this device');
  await expect(app.page.getByTestId('GPU')).toHaveText('NVIDIA H100 80GB HBM3');
  await expect(progress).toContainText('XLA in bf16');
  await expect(progress).toContainText(/GPU memory\s*4\d\d MB\s*of 85.9 GB/);
  await expect(app.page.getByTestId('MFU')).toHaveText(/^0\.0\d+ %$/);
  await expect(app.page.getByTestId('Tokens/s')).toHaveText(/^\d/);
  await expect.poll(() => app.number('Validation loss')).toBeLessThan(2);
  await app.button('Stop').click();
  await expect(app.page.getByTestId('state')).toHaveText('stopped');
  await app.checkScreen();
});
