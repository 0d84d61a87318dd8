import path from 'node:path';
import { labServer, lacksServers, userEnvironment, writeServers } from '../support/lab.js';
import { isSoak } from '../support/quick.js';
import { startSlurm } from '../support/slurm.js';
import { expect, test } from './workbench.js';

test.skip(lacksServers || !isSoak, 'It needs OpenSSH and the other servers, and belongs to the soak.');

test('a command is launched on two GPUs, shown on both, and cloned', async ({ anneal, open }) => {
  const atlas = await labServer('atlas', { cards: [{}, { memory: 9000 }, {}] });
  const cluster = await labServer('cluster', { cards: null, environment: (await startSlurm()).environment });
  writeServers(path.join(anneal.home, 'servers.json'), [atlas.entry, { ...cluster.entry, slurm: {} }]);
  Object.assign(anneal.env, userEnvironment());
  const app = await open();
  const { page } = app;
  const field = (label) => page.getByLabel(label, { exact: true });

  await app.link('Servers').click();
  await app.button('Launch a command').click();
  await expect(field('Nodes')).toBeVisible();
  await app.checkScreen();
  await field('Run on').selectOption('server atlas');
  await expect(field('Nodes')).toBeHidden();
  await app.fill({ Command: 'sleep 300', 'Log folder': 'runs', GPU: '1', 'Number of GPUs': '0' });
  await expect(field('Number of GPUs')).toHaveAccessibleDescription(/from 1 to 64/);
  await expect(app.button('Launch')).toBeDisabled();
  await app.fill({ 'Number of GPUs': '4' });
  await app.button('Launch').click();
  await expect(page.getByRole('alert')).toContainText('No server has 4 GPUs: atlas has 3.');
  await app.checkScreen();

  await app.fill({ 'Number of GPUs': '2' });
  await page.getByText('Show the command').click();
  await expect(page.getByTestId('command')).toHaveText(
    'anneal launch --name sleep --gpus 2 --logs runs --on atlas --wait -- sleep 300',
  );
  await app.button('Launch').click();
  await expect(page.getByTestId('location')).toContainText('atlas, GPUs 0,2');

  await app.link('Servers').click();
  await expect(page.getByTestId('job')).toHaveText([/sleep\s+1 of 2/, /sleep\s+2 of 2/]);
  await app.checkScreen();
  await page.getByTestId('job').getByRole('link').first().click();
  await app.button('Clone').click();
  await expect(field('Number of GPUs')).toHaveValue('2');
  await expect(field('Log folder')).toHaveValue('runs');
});
