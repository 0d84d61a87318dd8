import { isSoak } from '../support/quick.js';
import { SOFTWARE_ADAPTER } from '../support/software-adapter.js';
import { RADEON, standInAdapter } from '../support/stand-in-adapter.js';
import { expect, test } from './workbench.js';

test("a GPU that only WebGPU reaches is on the board, the Engine screen, the form and the run's page, and samples after it was lost", async ({
  anneal,
  open,
}) => {
  test.skip(!SOFTWARE_ADAPTER.isThere || !isSoak, "The soak runs it, on Chromium's software adapter.");
  const adapter = standInAdapter();
  Object.assign(anneal.env, adapter.environment);
  const app = await open();
  const main = app.page.getByRole('main');
  const go = (name) => app.page.getByRole('navigation').getByRole('link', { name }).first().click();

  await go('Servers');
  await expect(app.page.getByRole('region', { name: 'This machine' })).toContainText(RADEON.name);
  await app.checkScreen();
  await app.button('This machine').click();
  await expect(app.page.getByRole('region', { name: 'local' })).toContainText(RADEON.name);
  await expect(app.page.getByRole('list', { name: 'WebGPU adapters' })).toHaveCount(1);
  await expect(main).not.toContainText('No GPU');
  await app.checkScreen();

  await go(/^Engine/);
  await expect(app.page.getByTestId('GPU')).toContainText(`${RADEON.name}, through WebGPU`);
  await app.checkScreen();

  await app.drop(anneal.at('text.txt'));
  await expect(main).toContainText(`WebGPU engine · ${RADEON.name}`);
  await app.fill({ Layers: 1, Width: 16, Context: 16, 'Batch size': 4, Length: 1e7 });
  await expect(app.page.getByText('640M tokens seen')).toBeVisible();
  await app.checkScreen();
  await app.button('Start').click();
  const progress = app.page.getByRole('region', { name: 'Progress' });
  await expect(progress).toContainText('WebGPU with subgroups', { timeout: 240_000 });
  await expect(app.page.getByTestId('Tokens/s')).toHaveText(/^\d/, { timeout: 120_000 });
  await app.button('Stop').click();
  await expect(app.page.getByTestId('state')).toHaveText('stopped');
  await app.checkScreen();

  await app.link('Sample').click();
  async function generate(tokens) {
    await app.fill({ 'Max tokens': tokens });
    await app.button('Generate').click();
  }
  await generate(3);
  await expect(app.page.getByText(/^\s*3 tokens/)).toBeVisible();
  adapter.set({ fault: 'lost' });
  await generate(4);
  await expect(app.page.getByRole('alert')).toContainText('The GPU was lost');
  await app.checkScreen();
  adapter.set({ fault: null });
  await generate(5);
  await expect(app.page.getByText(/^\s*5 tokens/)).toBeVisible();
});
