import fs from 'node:fs';
import { until } from '../support/anneal.js';
import { expect, test } from './workbench.js';

test('the keyboard reaches every screen, and keeps out of what is typed', async ({ open }) => {
  const app = await open();
  const { keyboard } = app.page;
  const heading = app.page.getByRole('heading', { level: 1 });
  await heading.waitFor();
  await keyboard.press('?');
  await app.checkScreen();
  await keyboard.press('Escape');
  for (const [key, title] of Object.entries({
    s: 'Sweeps',
    v: 'Servers',
    l: 'Launch',
    b: 'Benchmarks',
    d: 'New sweep',
    n: 'New run',
  })) {
    await keyboard.type(`g${key}`);
    await expect(heading).toContainText(title);
  }
  await app.page.getByLabel('Name', { exact: true }).pressSequentially('gr?');
  await expect(app.page.getByLabel('Name', { exact: true })).toHaveValue('gr?');
});

test('the settings choose the engine, and free the disk', async ({ anneal, open }) => {
  await anneal.train('--steps', 30, '--save-interval', 10);
  const app = await open();
  await app.link('Settings').click();
  await app.page.getByLabel('Engine', { exact: true }).selectOption('portable');
  await expect(app.page.getByRole('contentinfo')).toContainText('Portable engine');
  await app.page.getByLabel('Keep this machine awake').uncheck();
  await expect.poll(() => anneal.json('settings')).toMatchObject({ compute: 'portable', keep_awake: false });
  await expect(app.button('Delete: Older checkpoints')).toBeEnabled();
  await app.checkScreen();
  await app.button('Delete: Older checkpoints').click();
  await app.button('Delete').click();
  await expect(app.page.getByRole('status')).toContainText(/Freed \d/);
  await expect(app.button('Delete: Older checkpoints')).toBeDisabled();

  const { out } = await anneal.train('--steps', 1, '--out', 'on-a-drive');
  fs.renameSync(out, `${out}-unmounted`);
  await app.page.reload();
  await expect(app.page.getByRole('note')).toContainText(/stay.*on-a-drive, which cannot be found/);
  await app.checkScreen();
  await app.button('Forget missing runs').click();
  await app.button('Forget').click();
  await expect(app.page.getByRole('note')).toHaveCount(0);
  expect((await anneal.json('disk')).missing).toEqual([]);
});

test('a user who looks elsewhere is told how far a job is, and when it ends', async ({ anneal, open }) => {
  const app = await open();
  const { page } = app;
  await page.getByText('Drop some text').waitFor();
  await app.lookElsewhere();
  const stopped = await anneal.train('--steps', 1e7, '--detach');
  await expect(page).toHaveTitle('0 % · Anneal');
  await anneal.json('stop', stopped.id);
  await expect(page).toHaveTitle('Anneal');

  const { best_val } = await anneal.train('--steps', 500, '--name', '<i>mine</i>');
  await expect(app.link('<i>mine</i> is done')).toBeVisible();
  await expect
    .poll(() => page.evaluate(() => window.shown.map(({ title, body }) => [title, body])))
    .toEqual([['<i>mine</i> is done', `Its best validation loss is ${best_val.toFixed(4)}.`]]);
  await page.evaluate(() => window.shown[0].onclick());
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('<i>mine</i>');
});

test('every screen passes the common checks when it is empty, and says so when its host is gone', async ({
  anneal,
  open,
}, { project }) => {
  test.skip(project.name === 'electron', 'There the page does not outlive its host.');
  const app = await open();
  for (const route of [
    'engine',
    'servers/launch',
    'sweeps/fit',
    'sweeps/new',
    'runs/new',
    'runs/gone',
    'sweeps/gone',
    'playground',
  ]) {
    await app.page.evaluate((hash) => (location.hash = `#/${hash}`), route);
    await expect(app.page.getByRole('heading', { level: 1 })).toBeVisible();
    await expect(app.page.getByRole('progressbar')).toHaveCount(0);
    await app.checkScreen();
  }
  await app.endHost();
  await expect(app.button('Reconnect')).toBeVisible();
  for (const screen of [
    'Runs',
    'Sweeps',
    'Servers',
    'Weights',
    'Benchmarks',
    'Playground',
    'Engine',
    'Settings',
  ]) {
    await app.link(screen).click();
    await expect(app.page.getByRole('heading', { level: 1 })).toHaveText(screen);
    await expect(app.page.getByRole('alert')).toHaveCount(1);
  }
  await app.button('Reconnect').click();
  await expect(app.page.getByRole('alert')).toContainText('Anneal does not answer at this address.');
  await app.checkScreen();

  const restarted = anneal.start('serve', '--port', new URL(app.page.url()).port);
  await until(() => restarted.output.stdout.includes('\n'));
  await app.button('Reconnect').click();
  await expect(app.page.getByRole('alert')).toContainText('Open the new address that');
  expect((await app.page.reload()).status()).toBe(401);
  await expect(app.page.getByRole('main')).toContainText('open the whole address that it printed last');
  await app.checkScreen();
});

test('a drag goes on when the screen changes under it', async ({ anneal, open }) => {
  const { page, drag } = await open();
  const overlay = page.getByText('Drop text, a model, a task');
  async function dragAcrossChange(screen) {
    const send = await drag(anneal.at('text.txt'));
    await send('dragOver');
    await expect(overlay).toBeVisible();
    await page.evaluate((hash) => (location.hash = hash), `#/${screen.toLowerCase()}`);
    await expect(page.getByRole('heading', { level: 1 })).toHaveText(screen);
    return send;
  }
  const leaving = await dragAcrossChange('Weights');
  await leaving('dragOver');
  await leaving('dragOver', -50);
  await expect(overlay).toBeHidden();

  const dropping = await dragAcrossChange('Sweeps');
  await dropping('drop');
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('New sweep');
  await expect(overlay).toBeHidden();
});

test('a drop waits for the one before it', async ({ anneal, open }) => {
  fs.writeFileSync(anneal.at('more.txt'), 'More text.\n'.repeat(200));
  const { page, link, button, drop } = await open();
  await link('Sweeps').click();
  await link('New sweep').click();
  let release;
  const held = new Promise((resolve) => (release = resolve));
  await page.route(/\/upload\?/, (route) => held.then(() => route.continue()));
  await drop(anneal.at('text.txt'));
  await drop(anneal.at('more.txt'));
  release();
  await expect(button('Remove more.txt')).toBeVisible();
  expect(await button('Remove text.txt').isVisible()).toBe(true);
});
