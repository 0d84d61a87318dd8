import fs from 'node:fs';
import { isSoak } from '../support/quick.js';
import { expect, test } from './workbench.js';

const LONG = { timeout: 150_000 };

test('from “Is this data worth it?” to the report', async ({ anneal, open }) => {
  const { page, button, link, field, fill, saved, checkScreen } = await open();
  await link('Sweeps').click();
  await button('Example: Is this data worth it?').click();
  await expect(field('Candidate')).toHaveValue(/sums\.txt$/);
  await expect(field('Share of sums.txt')).toHaveValue('0');
  await expect(field('Share of sums.txt in decay 2')).toHaveValue('0.3');

  await fill({ Budgets: 100, 'Model sizes': '16-1-2', Seeds: '1, 2', 'Batch size': 8 });
  await expect(page.getByTestId('planned branch')).toHaveText([/control\s+\+50/, /with candidate\s+\+50/]);
  await expect(page.getByTestId('This sweep')).toHaveText('150');
  await expect(page.getByTestId('Separate runs')).toHaveText('200');
  await expect(button('Start')).toBeEnabled();
  await checkScreen();
  await button('Start').click();
  await expect(page.getByTestId('progress')).toHaveText('4 of 4 done', LONG);

  // Both decays leave one trunk, and each wins on the text that it is richer in.
  const { branches } = await anneal.json('sweep', 'show', 'Is this data worth it?');
  const [control, candidate] = ['control', 'with candidate'].map((name) =>
    branches.filter(({ variant }) => variant === name),
  );
  const losses = (rows, source) => rows.map((row) => row.val_by_source[source]);
  expect(candidate.map((row) => row.stable_val_loss)).toEqual(control.map((row) => row.stable_val_loss));
  expect(Math.max(...losses(candidate, 'sums.txt'))).toBeLessThan(
    Math.min(...losses(control, 'sums.txt')) - 1,
  );
  for (const [seed, loss] of losses(control, 'fables.txt').entries())
    expect(loss).toBeLessThan(losses(candidate, 'fables.txt')[seed]);

  const meanOnSums = (rows) => ((losses(rows, 'sums.txt')[0] + losses(rows, 'sums.txt')[1]) / 2).toFixed(4);
  const onSums = new RegExp(`sums\\.txt\\s*${meanOnSums(candidate)} ±.*${meanOnSums(control)} ±.*better`);
  await expect(page.getByRole('row').filter({ hasText: onSums })).toBeVisible();
  await expect(page.getByTestId('answer')).toContainText('sums.txt');

  const html = await saved(() => button('Save report').click());
  const report = await page.evaluate((text) => {
    const parsed = new DOMParser().parseFromString(text, 'text/html');
    const all = (selector) => [...parsed.querySelectorAll(selector)].map(({ textContent }) => textContent);
    return { title: all('h1'), rows: all('tr'), code: all('pre').join(), charts: all('svg').length };
  }, html);
  expect(report.title).toEqual(['Is this data worth it?']);
  expect(report.rows).toContainEqual(expect.stringMatching(onSums));
  expect(report.rows).toContainEqual(expect.stringMatching(/^acc on addition/));
  expect(report.code).toMatch(/"with candidate",\s*"mix": \[\s*0\.7,\s*0\.3/);
  expect(report.charts).toBeGreaterThan(0);

  await button('Clone').click();
  await expect(field('Share of sums.txt in decay 2')).toHaveValue('0.3');
  await expect(button('Remove addition.jsonl from the tasks')).toBeVisible();
});

test('the form takes a candidate and variants, and keeps them in a file and over a reload', async ({
  anneal,
  open,
}) => {
  fs.writeFileSync(anneal.at('new.txt'), '1 + 1 = 2\n'.repeat(2000));
  const { page, button, link, field, fill, drop, saved, checkScreen } = await open();
  const within = (group, label) =>
    page.getByRole('group', { name: group, exact: true }).getByLabel(label, { exact: true });
  const sweepFile = async () => {
    await expect(button('Start')).toBeEnabled();
    await page.getByText('Show the command').click();
    return saved(() => button('Save as a sweep file').click());
  };
  await link('Sweeps').click();
  await link('New sweep').click();
  await page.getByRole('button', { name: /^Is this data worth it\?/ }).click();
  await drop(anneal.at('text.txt'));
  await expect(page.getByRole('region', { name: 'Plan' })).toContainText('Add the candidate');
  await drop(anneal.at('new.txt'));
  await expect(field('Share of new.txt in decay 2')).toHaveValue('0.3');

  await button('Vary a setting').click();
  await expect(field('Setting')).toBeFocused();
  await expect(field('Setting')).toHaveAccessibleDescription('Each value has trunks of its own.');
  await field('Setting').selectOption('Decay shape');
  await expect(field('Setting')).toHaveAccessibleDescription('Its values share the trunk.');
  await fill({ 'Decay shape: values': 'linear, round' });
  await expect(field('Decay shape: values')).toHaveAccessibleDescription(/one of cosine, linear, sqrt/);
  await button('Add a recipe').click();
  await page
    .getByRole('group', { name: 'Recipe 2' })
    .getByRole('button', { name: 'Change a setting' })
    .click();
  await fill({ 'Learning rate of recipe 2': -1 });
  await expect(field('Learning rate of recipe 2')).toHaveAccessibleDescription(/above 0/);
  await button('Add a stage').click();
  await expect(button('Start')).toBeDisabled();
  await checkScreen();
  await fill({ 'Decay shape: values': 'linear, sqrt', 'Learning rate of recipe 2': 0.02, Seeds: 1 });
  await within('Stage 1', 'Length in steps').fill('40');
  await expect(page.getByText('2 trunks, 8 branches')).toBeVisible();

  const file = await sweepFile();
  expect(JSON.parse(file)).toMatchObject({
    ...{ mix: [1, 0], lr: 0.01, vary: { decay_type: ['linear', 'sqrt'] } },
    recipes: [{ name: 'control' }, { name: 'recipe 2', lr: 0.02 }],
    decays: [{ name: 'control' }, { name: 'with candidate', mix: [0.7, 0.3] }],
    stages: [{ name: 'fine-tune', steps: 40 }],
  });
  await page.reload();
  expect(await sweepFile()).toBe(file);

  fs.writeFileSync(anneal.at('saved.json'), file);
  await drop(anneal.at('saved.json'));
  await expect(field('Name')).toHaveValue('saved');
  expect({ ...JSON.parse(await sweepFile()), name: undefined, out: undefined }).toEqual(JSON.parse(file));
});

test('decays branch off a checkpoint of a finished run', async ({ anneal, open }) => {
  test.skip(!isSoak, '`npm test` does this with the command, in sweep-variants.test.js.');
  await anneal.train(
    '--name',
    'base',
    '--steps',
    40,
    '--save-interval',
    20,
    '--schedule',
    'wsd',
    '--warmup',
    2,
    '--lr',
    0.004,
  );
  const { page, button, link, field, fill } = await open();
  await link('base').click();
  await button('Branch decays off step 40').click();
  await expect(field('Learning rates')).toHaveAccessibleDescription(/to decay from, or choose an earlier/);
  await page.goBack();
  await button('Branch decays off step 20').click();
  await expect(field('Budgets')).toHaveValue('1, 2, 4');
  await fill({ Budgets: 4 });
  await expect(page.getByText('1 trunk, 1 branch')).toBeVisible();
  await button('Start').click();
  await expect(page.getByTestId('progress')).toHaveText('1 of 1 done', LONG);
  expect((await anneal.json('sweep', 'show', 'base decays')).branches).toMatchObject([
    { lr: 0.004, branch: 0, decay: 4 },
  ]);
});
