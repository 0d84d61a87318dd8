import fs from 'node:fs';
import path from 'node:path';
import { scratch, scratchFile } from '../support/scratch.js';
import { gpt2Folder, PROSE, safetensors } from '../support/weights.js';
import { expect, test } from './workbench.js';

test('from a dropped model through the study to a pack that writes text', async ({ open, anneal }) => {
  const model = gpt2Folder();
  const app = await open();
  const { page } = app;
  await app.link('Weights').click();
  await app.checkScreen();
  await app.drop(model);
  await expect(page.getByTestId('summary')).toContainText('tensors');
  await expect(page.locator('canvas')).toHaveAttribute('aria-busy', 'false');
  await expect(page.getByTestId('Zeros')).toHaveText('0');
  await app.checkScreen();

  await app.link('Study').click();
  await app.drop(scratchFile('prose.txt', PROSE));
  await expect(page.getByText('prose.txt', { exact: true })).toBeVisible();
  await app.checkScreen();
  await app.button('Start the study').click();
  const rows = page.getByRole('table', { name: 'Conditions' }).locator('tbody tr');
  await expect(rows.filter({ hasText: 'GGUF Q4_0' })).toBeVisible({ timeout: 120_000 });
  await expect(rows.filter({ hasText: /JPEG|PNG/ })).toHaveCount(18);
  await expect(page.getByRole('figure', { name: 'Loss' })).toHaveAttribute('data-lines', '6');
  await app.checkScreen();
  const report = JSON.parse(await app.saved(() => app.button('JSON').click()));
  await expect(rows.first()).toContainText(report.conditions[0].loss.toFixed(4));
  expect(
    (await app.saved(() => app.button('Table as CSV').click())).trim().split('\n').length,
  ).toBeGreaterThan(21);

  await app.button('JPEG, median').click();
  await expect(page.getByTestId('sample')).not.toBeEmpty();
  await app.button('Save as a checkpoint').click();
  await app.button('Save').click();
  await expect(app.link('Compare with the original')).toBeVisible();
  await app.checkScreen();
  await app.link('Compare with the original').click();
  await expect(page.getByTestId('Difference')).toContainText('Relative error');
  await expect(page.locator('canvas[aria-busy=false]')).toHaveCount(3);
  await app.checkScreen();

  await app.link('Pack').click();
  await page.getByLabel('Quantised').check();
  await app.fill({ 'Bits/weight': '0,1' });
  await app.button('Write the pack').click();
  await expect(page.getByRole('alert')).toContainText('No pack of it fits');
  await app.fill({ 'Bits/weight': '8' });
  await app.button('Write the pack').click();
  expect(await app.number('Bits/weight')).toBeLessThanOrEqual(8);
  await app.checkScreen();
  const pack = await page.getByRole('heading', { name: 'small gpt-8bit.anneal.zip' }).getAttribute('title');
  const { weights } = await anneal.json('weights', 'inspect', pack);
  expect(fs.statSync(pack).size).toBeLessThanOrEqual(weights);

  await app.link('Sample from it').click();
  await app.fill({ Temperature: 'warm' });
  await expect(page.getByText('Type a number, such as')).toBeVisible();
  await expect(app.button('Generate')).toBeDisabled();
  await app.checkScreen();
  await app.fill({ Temperature: '0,8', 'Max tokens': '1,000' });
  await app.button('Generate').click();
  await expect(page.getByTestId('output')).not.toBeEmpty();
  await app.link('Its weights').click();
  await expect(page.getByTestId('summary')).toContainText('in a lossy pack');
  await app.button('Unpack').click();
  await app.button('Restore').click();
  await expect(page.getByRole('heading', { level: 1 })).toContainText('-unpacked');
});

test('any file can be searched, pointed at and exported, and a damaged one is named', async ({ open }) => {
  const markup = '<img src=x onerror=alert(1)>';
  const many = Array.from({ length: 3000 }, (_, i) => [`block.${i}.bias`, { dtype: 'F32', values: [i] }]);
  const ramp = Array.from({ length: 12 }, (_, i) => (i === 11 ? NaN : i + 0.5));
  const file = safetensors([[markup, { dtype: 'F32', shape: [3, 4], values: ramp }], ...many]);
  const app = await open();
  const { page } = app;
  await app.drop(file);
  await expect(page.getByRole('heading', { level: 2 })).toHaveText(markup);
  const tree = page.getByRole('region', { name: 'Tensors' });
  await expect(tree).toContainText('1 NaN');
  expect(await tree.getByRole('listitem').count()).toBeLessThan(60);

  const canvas = page.locator('canvas');
  const { width, height } = await canvas.boundingBox();
  await canvas.hover({ position: { x: 0.6 * width, y: 0.5 * height } });
  await expect(page.getByTestId('pointed')).toHaveText('[1, 2] 6.5, as fp16 0x4680');
  const lastPixel = (drawn) => [
    ...drawn.getContext('2d').getImageData(drawn.width - 2, drawn.height - 2, 1, 1).data,
  ];
  await expect.poll(() => canvas.evaluate(lastPixel)).toEqual([0, 0, 0, 255]);
  await app.button('High byte').click();
  await expect.poll(() => canvas.evaluate(lastPixel)).toEqual([0x7e, 0x7e, 0x7e, 255]);
  expect(await app.saved(() => app.button('.npy').click())).toContain("'shape': (3, 4");
  await app.checkScreen();

  await page.getByLabel('Search the tensors').fill('2999');
  await tree.getByRole('button', { name: 'block.2999.bias' }).click();
  await expect(page.getByTestId('Mean')).toHaveText('2999');

  const cut = path.join(scratch(), 'cut.safetensors');
  fs.writeFileSync(cut, fs.readFileSync(file).subarray(0, -10));
  await app.drop(cut);
  await expect(page.getByRole('alert')).toContainText('cut.safetensors');
  await app.checkScreen();
});
