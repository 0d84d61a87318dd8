import fs from 'node:fs';
import path from 'node:path';
import Papa from 'papaparse';
import { readRows, stepReached, TEXT, until, workerPid } from '../support/anneal.js';
import { fixture, readJson, scratch } from '../support/scratch.js';
import { expect, test } from './workbench.js';

const SMALL = { Layers: 1, Width: 32, Context: 16, 'Batch size': 4 };
const ENGINE = process.platform === 'linux' ? 'native' : 'portable';

test('drop, train, stop, resume, close and reopen, and sample', async ({ anneal, open }) => {
  let app = await open();
  await expect(app.page.getByText('Drop some text to train a GPT on it')).toBeVisible();
  await app.checkScreen();
  await app.drop(anneal.at('text.txt'));
  await expect(app.page.getByTestId('excerpt')).toContainText('Smith 0 lets the iron');

  await app.fill({ Heads: 3 });
  await expect(app.page.getByRole('alert')).toContainText('3 heads do not divide the width 128');
  await expect(app.button('Start')).toBeDisabled();
  await app.checkScreen();
  await app.fill({ ...SMALL, Heads: 2, Length: 10_000_000 });
  await expect(app.page.getByText('640M tokens seen')).toBeVisible();
  await app.checkScreen();
  await app.button('Start').click();

  const state = () => app.page.getByTestId('state');
  await expect(state()).toHaveText('running');
  await expect(app.page.getByText(`${ENGINE}, CPU`)).toBeVisible();
  await expect.poll(() => app.number('Validation loss')).toBeLessThan(0.8);
  await expect(app.page.getByTestId('sample')).toContainText('lets the');
  await expect(app.page.getByTestId('log')).toContainText('(best)');
  expect(
    Number(await app.page.getByRole('figure', { name: 'Loss' }).getAttribute('data-points')),
  ).toBeGreaterThan(50);

  // A paused worker is still stopping at the second Enter and at the second click, as one with a long save is.
  const [{ folder }] = await anneal.json('jobs');
  const { mouse, keyboard } = app.page;
  // Windows cannot pause a process.
  if (process.platform === 'win32') await app.button('Stop').click();
  else {
    process.kill(workerPid(folder, 1), 'SIGSTOP');
    await app.button('Stop').hover();
    await app.button('Stop').press('Enter');
    await expect(app.button('Kill')).toBeVisible();
    await keyboard.press('Enter');
    await mouse.down();
    await mouse.up();
    await app.checkScreen();
    process.kill(workerPid(folder, 1), 'SIGCONT');
  }
  await expect(app.page.getByTestId('log')).toContainText('stopped at step');
  await expect(state()).toHaveText('stopped');
  const stoppedAt = await app.number('Step');
  expect(readJson(folder, 'checkpoints', `step-${stoppedAt}`, 'training.json').step).toBe(stoppedAt);
  await app.checkScreen();
  await app.button('Resume').click();
  await expect(app.page.getByTestId('log')).toContainText(`resuming from step ${stoppedAt}`);

  await app.close();
  const closedAt = stepReached(folder, 2);
  await until(() => stepReached(folder, 2) > Math.max(closedAt, stoppedAt) + 200);
  app = await open();
  await app.page.getByRole('table').getByRole('link', { name: 'text' }).click();
  await expect(state()).toHaveText('running');
  expect(await app.number('Step')).toBeGreaterThan(closedAt);
  await app.button('Stop').click();
  await expect(state()).toHaveText('stopped');

  await app.link('Sample').click();
  await app.fill({ Prompt: 'Smith 3 lets', Temperature: 0, 'Max tokens': 30 });
  await app.button('Generate').click();
  await expect(app.page.getByText(/^\s*30 tokens/)).toBeVisible();
  await expect(app.page.getByTestId('output')).toContainText(/^Smith 3 lets the \w+ cool slowly/);
  await app.checkScreen();
});

test('the window and the terminal share a workspace, and no job starts twice', async ({ anneal, open }) => {
  const app = await open();
  await app.button('Try the example').click();
  await app.fill({ ...SMALL, Length: 30, Name: 'from the window' });
  await expect(app.page.getByText('1.92K tokens seen')).toBeVisible();
  const [endless] = await Promise.all([
    anneal.train('--steps', 1e8, '--name', 'from the terminal', '--detach'),
    app.button('Start').click(),
  ]);
  const behind = await anneal.train('--steps', 5, '--name', 'behind', '--detach');
  await app.link('Runs').click();
  await expect(app.page.getByRole('row', { name: 'behind' })).toContainText('queued');

  // A queued run stops at once, so the second half of a double click finds Resume in the place of Stop.
  await app.link('behind').click();
  await app.button('Stop').click();
  await app.button('Resume').hover();
  await app.page.mouse.down({ clickCount: 2 });
  await app.page.mouse.up({ clickCount: 2 });
  await app.link('Runs').click();
  expect(await anneal.job(behind.id)).toMatchObject({ state: 'stopped', attempts: 1 });
  await anneal.json('train', '--resume', behind.out, '--detach');

  await app.page.getByRole('table').getByRole('link', { name: 'from the terminal' }).click();
  await expect.poll(() => app.number('Step')).toBeGreaterThan(0);
  await anneal.json('stop', endless.id);
  await expect(app.page.getByTestId('state')).toHaveText('stopped');
  await until(async () => (await anneal.json('jobs')).filter(({ state }) => state === 'done').length === 2);

  // The click is timed to land while the terminal's request is on its way.
  const resuming = anneal.json('train', '--resume', endless.out, '--detach');
  await app.button('Resume').evaluate((button) => setTimeout(() => button.click(), 150));
  await resuming;
  await until(() => stepReached(endless.out, 2) > 0);
  await app.button('Stop').click();
  await expect(app.page.getByTestId('state')).toHaveText('stopped');

  const jobs = await anneal.json('jobs');
  expect(Object.fromEntries(jobs.map(({ name, attempts }) => [name, attempts]))).toEqual({
    'from the window': 1,
    'from the terminal': 2,
    behind: 2,
  });
  for (const { id, attempts } of jobs)
    expect((await anneal.run('logs', id)).stdout.match(/^model:/gm)).toHaveLength(
      id === behind.id ? 1 : attempts,
    );
  expect(await anneal.stateOf(behind.id)).toBe('done');
});

test('a running run is fine-tuned as the form shows, and compared by its true tokens', async ({
  anneal,
  open,
}) => {
  const flags = ['--dropout', 0.25, '--seed', 7, '--save-interval', 20, '--keep', 1, '--eval-interval', 1e8];
  const [base, app] = await Promise.all([
    anneal.train('--steps', 1e8, '--name', 'base', flags, '--detach'),
    open(),
  ]);
  const { page, field } = app;
  await until(() => stepReached(base.out, 1) > 1020);
  await app.link('Playground').click();
  await app.button('Fine-tune').click();
  await expect(field('New schedule')).toBeChecked();
  for (const [label, value] of Object.entries({ Dropout: '0.25', Seed: '7', Layers: '1', Context: '16' }))
    await expect(field(label)).toHaveValue(value);
  const startsFrom = await page.getByText(/Starts from step [\d,]+ of base/).textContent();
  const step = Number(startsFrom.replace(/\D/g, ''));

  await app.drop(anneal.at('text.txt'));
  await app.fill({ Length: 10, Name: 'tuned' });
  await field('New schedule').uncheck();
  await expect(page.getByText(/The schedule goes on from step/)).toBeVisible();
  await app.checkScreen();
  await field('New schedule').check();
  const reached = stepReached(base.out, 1);
  await until(() => stepReached(base.out, 1) > reached + 60);
  await app.button('Start').click();
  await expect(page.getByTestId('state')).toHaveText('queued');
  await until(() => !fs.existsSync(path.join(base.out, 'checkpoints', `step-${step}`)), 'the hold to end');
  // Here the run saves several times between the plan and the copy.
  await anneal.train('--init-from', 'base', '--steps', 1, '--detach');
  await anneal.json('stop', base.id);
  await expect(page.getByTestId('state')).toHaveText('done');
  const { folder } = (await anneal.json('jobs')).find(({ name }) => name === 'tuned');
  expect(readJson(folder, 'summary.json').args).toMatchObject({ dropout: 0.25, seed: 7, new_schedule: true });
  expect(readRows(path.join(folder, 'metrics.jsonl'))[0]).toMatchObject({ step: step + 1, lr: 3e-4 / 100 });

  const saved = async (button) =>
    Papa.parse(await app.saved(() => app.button(button).click()), { header: true, skipEmptyLines: true })
      .data;
  const tokens = String(step * 4 * 16 + 10 * 16 * 16);
  expect((await saved('Export metrics')).at(-1)).toMatchObject({ tokens, run_tokens: '2560' });
  await app.link('Runs').click();
  for (const name of ['base', 'tuned']) await page.getByLabel(`Compare ${name}`).check();
  await app.fill({ Metric: 'loss' });
  await page.keyboard.press('Enter');
  await page.getByLabel('Against').selectOption('Tokens');
  await expect(page.locator('[aria-busy=true]')).toHaveCount(0);
  await expect(page.getByRole('figure')).toHaveAttribute('data-lines', '2');
  const points = await saved('CSV');
  expect(points[0]['each point is']).toMatch(/^the lowest or the highest of up to \d+ points$/);
  expect(points.at(-1)).toMatchObject({ line: 'tuned', Tokens: tokens, 'each point is': 'one value' });
  await expect(page.getByText('different tokenizers')).toBeHidden();

  await page.evaluate(
    (hash) => (location.hash = hash),
    `#/playground/${encodeURIComponent(fixture('gpt2'))}`,
  );
  await app.fill({ 'Max tokens': 1_000_000 });
  await app.button('Generate').click();
  await expect(page.getByTestId('output')).not.toBeEmpty();
  await field('Model').selectOption('tuned');
  await expect(app.button('Stop')).toBeHidden();
  await expect(page.getByTestId('output')).toBeEmpty();
  await app.fill({ 'Max tokens': 5 });
  await app.button('Generate').click();
  await expect(page.getByText(`from step-${step + 10}`)).toBeVisible();
  await app.checkScreen();
});

test('a dropped folder of records asks for its field, and the form shows a command that does the same', async ({
  anneal,
  open,
}) => {
  const records = (name) =>
    TEXT.split('\n')
      .map((body) => JSON.stringify({ title: name, body }))
      .join('\n');
  const corpus = path.join(
    scratch({
      'corpus/a.jsonl': records('a'),
      'corpus/more/b.jsonl': records('b'),
      'corpus/c.bin': Buffer.alloc(64),
    }),
    'corpus',
  );
  const app = await open();
  await app.drop(corpus);
  await expect(app.page.getByRole('alert')).toContainText('with “Field”: title, body');
  await app.page.getByLabel('Field', { exact: true }).selectOption('body');
  await app.page.getByText('1 file skipped').click();
  await expect(app.page.getByText('c.bin: binary')).toBeVisible();

  await app.page.getByRole('button', { name: /^nanoGPT, CPU/ }).click();
  await app.fill({ Length: 2 });
  await app.page.getByText('Show the command').click();
  await expect(app.page.getByTestId('command')).toContainText(
    '--field body --steps 2 --batch-size 12 --block-size 64 --dropout 0 --lr 0.001 --beta2 0.99',
  );
  const words = (await app.page.getByTestId('command').textContent())
    .match(/'[^']*'|\S+/g)
    .map((word) => word.replaceAll("'", ''));
  const fromTerminal = await anneal.json(words.slice(1));
  await app.button('Start').click();
  await expect(app.page.getByTestId('state')).toHaveText('done');
  const weights = (await anneal.json('jobs')).map(({ folder }) =>
    fs.readFileSync(path.join(folder, 'checkpoints/step-2/model.safetensors')),
  );
  expect([fromTerminal.files_val, weights.length, weights[0].equals(weights[1])]).toEqual([1, 2, true]);
});

test('numbers are read as people type them, and a problem shows at its field', async ({ anneal, open }) => {
  const app = await open();
  const { field } = app;
  await app.drop(anneal.at('text.txt'));
  await app.fill({ ...SMALL, Length: '1,000', Dropout: '0,8', 'Learning rate': '1,5e-3' });
  await app.page.getByText('Show the command').click();
  await expect(app.page.getByTestId('command')).toContainText(/--steps 1000 .*--dropout 0\.8 .*--lr 0\.0015/);

  await app.fill({ 'Learning rate': '1,000', Layers: '0,1', Heads: 'four' });
  await expect(field('Learning rate')).toHaveAccessibleDescription(
    '1,000 may mean 1000 or 1. Type one of those.',
  );
  await expect(field('Layers')).toHaveAccessibleDescription('Type a whole number.');
  await expect(field('Heads')).toHaveAccessibleDescription('Type a number, such as 1000.');
  await expect(app.button('Start')).toBeDisabled();
  await app.checkScreen();

  // These two problems come from the host.
  await app.fill({ 'Learning rate': '3e-3', Layers: 1, Heads: 2, Name: 'n'.repeat(201) });
  await expect(app.page.getByRole('alert')).toContainText('“Name” is not valid.');
  await expect(field('Name')).toHaveAccessibleDescription('It must have at most 200 characters.');
  await app.fill({ Name: '' });
  await app.page.getByText('More settings').click();
  await app.fill({ 'Output folder': anneal.at('text.txt') });
  await expect(field('Output folder')).toHaveAccessibleDescription(/“Output folder”/);
  await app.checkScreen();

  await app.fill({ 'Output folder': '', 'Final rate': '2e-3' });
  await expect(app.button('Start')).toBeEnabled();
  await app.page.getByText('More settings').click();
  await expect(field('Final rate')).toBeHidden();
  await app.fill({ 'Learning rate': '1e-3' });
  await expect(field('Final rate')).toBeVisible();
});

test("a run's stored notes are in the window's words, and its name stays as it was typed", async ({
  anneal,
  open,
}) => {
  const { notes } = await anneal.train(
    '--steps',
    2,
    '--block-size',
    2000,
    '--batch-size',
    1,
    '--name',
    '{window:a}',
  );
  expect(notes.join()).toContain('--block-size');
  const app = await open();
  await app.page.getByRole('table').getByRole('link', { name: '{window:a}' }).click();
  await expect(app.page.getByRole('note')).toContainText('“Context”');
  await expect(app.page.getByTestId('log')).toContainText(/note: .*“Context”/);
});
