import fs from 'node:fs';
import path from 'node:path';
import { until } from '../support/anneal.js';
import { isSoak, repeats } from '../support/quick.js';
import { fixture, scratch, scratchFile } from '../support/scratch.js';
import { gpt2Folder, gpt2Tensors, PROSE, safetensors, safetensorsBytes } from '../support/weights.js';
import { expect, test } from './workbench.js';

test('from a dropped model through the study to a pack that writes text', async ({ open, anneal }) => {
  const model = gpt2Folder();
  // JPEG turns the high byte of the tiniest negative weights from 0x80 into 0x7F, which makes them NaN.
  const tensors = gpt2Tensors();
  const [, positions] = tensors.find(([name]) => name.endsWith('wpe.weight'));
  for (let i = 0; i < 200; i += 3) positions.values[i] = -1e-6;
  fs.writeFileSync(path.join(model, 'model.safetensors'), safetensorsBytes(tensors));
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
  await app.drop(scratchFile('prose.txt', PROSE.slice(0, 4000)));
  await expect(page.getByText('prose.txt', { exact: true })).toBeVisible();
  await app.checkScreen();
  await app.button('Start the study').click();
  const rows = page.getByRole('table', { name: 'Conditions' }).locator('tbody tr');
  await expect(rows.filter({ hasText: 'GGUF Q4_0' })).toBeVisible({ timeout: 120_000 });
  await expect(rows.filter({ hasText: /JPEG|PNG/ })).toHaveCount(18);
  await expect(rows.filter({ hasText: 'JPEG, raw' })).toContainText(/NaN\s+\d+ weights? became NaN/);
  await expect(page.getByRole('figure', { name: 'Loss' })).toHaveAttribute('data-lines', '6');
  await app.checkScreen();
  const report = JSON.parse(await app.saved(() => app.button('JSON').click()));
  await expect(rows.first()).toContainText(report.conditions[0].loss.toFixed(4));
  expect(
    (await app.saved(() => app.button('Table as CSV').click())).trim().split('\n').length,
  ).toBeGreaterThan(21);

  const namesText = page.getByText(/loss is .* tokens of prose\.txt/);
  await page.reload();
  // `npm test` follows a study from a new host in weight-jobs.test.js.
  if (isSoak) {
    await app.button('Study again').click();
    await expect(app.button('Cancel')).toBeVisible();
    await until(async () => (await anneal.json('jobs')).length === 2);
    await page.reload();
    await anneal.reaches((await anneal.json('jobs'))[1].id, 'done');
  }
  await expect(app.button('Study again')).toBeVisible({ timeout: 120_000 });
  await expect(namesText).toBeVisible();
  await expect(page.getByRole('table', { name: 'Earlier studies' })).toBeHidden();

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
  await expect(app.button('Download')).toBeInViewport();
  await app.checkScreen();
  const pack = await page.getByRole('heading', { name: 'small gpt-8bit.anneal.zip' }).getAttribute('title');
  const { weights } = await anneal.json('weights', 'inspect', pack);
  expect(fs.statSync(pack).size).toBeLessThanOrEqual(weights);

  await page.reload();
  expect(await app.number('Bits/weight')).toBeLessThanOrEqual(8);
  await app.link('Runs').click();
  await expect(page.getByRole('table', { name: 'Runs' }).getByRole('link')).toHaveText([
    'Pack small gpt-8bit.anneal.zip',
    'Pack small gpt-0.1bit.anneal.zip',
    ...Array(repeats(1, 2)).fill('Study of small gpt'),
  ]);
  await app.link('Pack small gpt-8bit.anneal.zip').first().click();
  await expect(app.link('Open the pack')).toBeVisible();
  await app.checkScreen();
  await app.link('Open the model').click();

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

  await app.link('Weights').click();
  const listed = page.getByRole('table', { name: 'Studies' }).locator('tbody tr');
  await expect(listed).toHaveText([/small gpt\s*prose\.txt/]);
  await app.checkScreen();
  fs.rmSync(await listed.getByRole('link').getAttribute('title'), { recursive: true });
  await listed.getByRole('link').click();
  await expect(page.getByText(/The model is not at .* any more/)).toBeVisible();
  await expect(namesText).toBeVisible();
});

test('any file can be searched, pointed at and exported, and a damaged one is named', async ({ open }) => {
  const markup = '<img src=x onerror=alert(1)>';
  const many = Array.from({ length: 3000 }, (_, i) => [`block.${i}.bias`, { dtype: 'F32', values: [i] }]);
  const ramp = Array.from({ length: 12 }, (_, i) => (i === 11 ? NaN : i + 0.5));
  const ids = { dtype: 'I64', shape: [1], bytes: BigInt64Array.of(2n ** 53n + 1n).buffer };
  const file = safetensors([[markup, { dtype: 'F32', shape: [3, 4], values: ramp }], ['ids', ids], ...many]);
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
  await app.button('Both bytes').click();
  await expect.poll(() => canvas.evaluate(lastPixel)).toEqual([0x7e, 0, 0, 255]);
  await app.button('High byte').click();
  await expect.poll(() => canvas.evaluate(lastPixel)).toEqual([0x7e, 0x7e, 0x7e, 255]);
  expect(await app.saved(() => app.button('.npy').click())).toContain("'shape': (3, 4");
  await app.checkScreen();

  await page.getByLabel('Search the tensors').fill('2999');
  await tree.getByRole('button', { name: 'block.2999.bias' }).click();
  await expect(page.getByTestId('Mean')).toHaveText('2999');
  await page.getByLabel('Search the tensors').fill('ids');
  await tree.getByRole('button', { name: 'ids' }).click();
  await canvas.hover();
  await expect(page.getByTestId('pointed')).toContainText('[0] 9007199254740993,');

  await test.step('results go when their files change, and a pack asks before it replaces one', async () => {
    const filled = (value) =>
      safetensorsBytes([['w', { dtype: 'F32', shape: [2, 2], values: Array(4).fill(value) }]]);
    const folder = scratch({ 'a.safetensors': filled(1), 'b.safetensors': filled(2) });
    const [a, b, pack] = ['a.safetensors', 'b.safetensors', 'a.anneal.zip'].map((name) =>
      path.join(folder, name),
    );
    await page.evaluate((model) => (location.hash = `#/weights/${encodeURIComponent(model)}/look`), a);
    await expect(page.getByTestId('Mean')).toHaveText('1');
    fs.writeFileSync(a, filled(-4));
    await expect(page.getByTestId('Mean')).toHaveText('-4');
    await expect.poll(() => canvas.evaluate(lastPixel)).toEqual([33, 102, 172, 255]);

    await app.link('Compare').click();
    await app.drop(b);
    await expect(page.getByTestId('Difference')).toHaveText('Relative error 150 %');
    fs.writeFileSync(a, filled(4));
    await expect(page.getByTestId('Difference')).toHaveText('Relative error 50 %');

    await app.link('Study').click();
    await app.button('Start the study').click();
    await expect(app.button('Study again')).toBeVisible();
    fs.writeFileSync(a, filled(5));
    await expect(app.button('Start the study')).toBeVisible();
    await expect(page.getByRole('table', { name: 'Conditions' })).toBeHidden();
    await expect(page.getByRole('table', { name: 'Earlier studies' })).toContainText('a.safetensors');

    const earlier = fs.readFileSync(fixture('packs/format-1-lossy.anneal.zip'));
    fs.writeFileSync(pack, earlier);
    await app.link('Pack').click();
    await app.button('Write the pack').click();
    await page.getByRole('dialog', { name: 'Replace it?' }).getByRole('button', { name: 'Cancel' }).click();
    expect(fs.readFileSync(pack)).toEqual(earlier);
    await app.button('Write the pack').click();
    await app.button('Replace').click();
    expect(await app.saved(() => app.button('Download').click())).toBe(fs.readFileSync(pack, 'utf8'));
    await expect(app.link('Open')).toHaveAttribute('href', new RegExp('a.anneal.zip/look$'));
    await app.button('Unpack').click();
    await page.getByRole('dialog').getByLabel('Save as').fill(b);
    await app.button('Restore').click();
    await app.button('Replace').click();
    await expect(page.getByRole('heading', { level: 1 })).toHaveText('b.safetensors');
    await expect(page.getByTestId('Mean')).toHaveText('5');
  });

  const cut = path.join(scratch(), 'cut.safetensors');
  fs.writeFileSync(cut, fs.readFileSync(file).subarray(0, -10));
  await app.drop(cut);
  await expect(page.getByRole('alert')).toContainText('cut.safetensors');
  await app.checkScreen();
});
