import fs from 'node:fs';
import { fixture, scratchFile } from '../support/scratch.js';
import { gpt2Folder } from '../support/weights.js';
import { expect, test } from './workbench.js';

test('a model is exported as GGUF, and the lab opens that and a PyTorch file', async ({ open, anneal }) => {
  const model = gpt2Folder();
  const app = await open();
  const { page } = app;
  await app.drop(model);
  await app.button('Export GGUF').click();
  await app.field('Type').selectOption('q8_0');
  await expect(app.field('Save as')).toHaveValue(/small gpt-q8_0\.gguf$/);
  await app.fill({ 'Save as': `${model}-q8_0.gguf` });
  await app.checkScreen();
  await page.getByRole('dialog').getByRole('button', { name: 'Export', exact: true }).click();
  await expect(page.getByTestId('command')).toContainText('llama-completion');
  await app.link('Open it in the weight lab').click();
  await expect(page.getByRole('heading', { level: 1 })).toContainText('q8_0.gguf');
  await expect(page.locator('canvas')).toHaveAttribute('aria-busy', 'false');

  const { file, bytes } = await anneal.json('export', model, '--out', `${model}.gguf`, '--type', 'q8_0');
  expect(fs.readFileSync(file).equals(fs.readFileSync(`${model}-q8_0.gguf`))).toBe(true);
  expect(bytes).toBe(fs.statSync(file).size);

  const whole = fs.readFileSync(fixture('weights/nanogpt.pt'));
  await app.drop(scratchFile('ckpt.pt', whole));
  await expect(page.getByText('is the state of training')).toBeVisible();
  await app.drop(scratchFile('cut.pt', whole.subarray(0, 3000)));
  await expect(page.getByRole('alert')).toContainText('is not a whole PyTorch file: it is cut off');
});
