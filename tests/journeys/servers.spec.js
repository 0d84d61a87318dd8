import fs from 'node:fs';
import path from 'node:path';
import { labServer, lacksServers, silentPort, userEnvironment, writeServers } from '../support/lab.js';
import { readJson } from '../support/scratch.js';
import { USER } from '../support/sshd.js';
import { expect, test } from './workbench.js';

const MARKUP = '<img src=x onerror=alert(1)>';

test.skip(lacksServers, 'OpenSSH and the other servers are not installed.');

test('from an empty Servers screen to a live board', async ({ anneal, open }) => {
  const working = { memory: 61240, utilization: 97, processes: [{ pid: process.pid, command: MARKUP }] };
  const alpha = await labServer('alpha', {
    cards: [working, { memory: 500, processes: [{ pid: process.pid }] }],
  });
  const beta = await labServer('beta', { config: ['PubkeyAuthentication no'], answers: ['hunter 2'] });
  const config = `Host alpha\n HostName 127.0.0.1\n Port ${alpha.port}\n IdentityFile "${alpha.address.identity_file}"
Host hung\n HostName 127.0.0.1\n Port ${await silentPort()}\n ConnectTimeout 600\nHost *.example\n User other\n`;
  Object.assign(anneal.env, userEnvironment({ config }));
  const app = await open();
  const { page } = app;
  const server = (name) => page.getByRole('region', { name, exact: true });
  const dialog = page.getByRole('dialog');
  const best = page.getByTestId('pick');

  await app.link('Servers').click();
  await expect(page.getByRole('heading', { name: 'See every GPU in your lab' })).toBeVisible();
  await app.checkScreen();
  await app.button('From ssh configuration').click();
  await expect(dialog.getByRole('checkbox')).toHaveCount(2);
  for (const alias of ['hung', 'alpha']) await dialog.getByLabel(alias).check();
  await app.checkScreen();
  await app.button('Add 2 servers').click();

  await expect(page.getByRole('dialog', { name: 'Trust alpha?' })).toContainText(/ssh-ed25519 SHA256:/);
  await app.button('Trust').click();
  await expect(server('alpha').getByTestId('state')).toHaveText(['busy', 'shared']);
  await expect(server('alpha').getByRole('listitem').first()).toContainText(`you ${MARKUP}`);
  await expect(server('alpha').getByRole('img', { name: /Utilization from 97 to 97 %/ })).toBeVisible();
  await expect(best).toContainText('GPU 1 of alpha');
  await expect(server('hung').getByRole('progressbar')).toBeVisible();
  await expect(page.locator('main img')).toHaveCount(0);

  await app.button('Thresholds').click();
  await app.fill({ 'Observation (s)': 'soon' });
  await expect(dialog).toContainText('Type a number, such as 0.8.');
  await app.fill({ 'Observation (s)': '60,5', 'Memory (MiB)': '1,000' });
  await expect(dialog).toContainText('It must be a number from 0 to 60.');
  await expect(dialog).toContainText('1,000 may mean 1000 or 1.');
  await app.checkScreen();
  await app.fill({ 'Observation (s)': 0, 'Memory (MiB)': 400 });
  await app.button('Save').click();
  await expect(server('alpha').getByTestId('state')).toHaveText(['busy', 'busy']);
  await expect(best).toContainText('alpha has none free');

  await app.button('Add a server').click();
  await app.fill({ Name: 'ALPHA' });
  await expect(dialog).toContainText('Another server has this name.');
  await page.getByText('More about the connection').click();
  await app.fill({ Port: '22,5' });
  await expect(dialog).toContainText('Type a whole number.');
  await app.fill({ Port: '70,000' });
  await expect(dialog).toContainText('It must be a whole number from 1 to 65535.');
  const { host, port, known_hosts } = beta.address;
  await app.fill({
    Name: 'beta',
    Host: host,
    User: USER,
    Port: port,
    'Known hosts file': known_hosts,
    Priority: 2,
  });
  await page.getByLabel("The lab's data is on this server").uncheck();
  await expect(app.button('Add')).toBeEnabled();
  await app.checkScreen();
  await app.button('Add').click();

  await app.fill({ Password: 'wrong' });
  await app.checkScreen();
  await app.button('Continue').click();
  await expect(server('beta').getByRole('alert')).toContainText('refused the login');
  await app.checkScreen();
  await app.button('Log in').click();
  await app.fill({ Password: 'hunter 2' });
  await page.keyboard.press('Enter');
  await expect(server('beta').getByTestId('state')).toHaveText(['unused']);
  await expect(best).toContainText("beta lacks the lab's data");
  await page.getByLabel("For a job without the lab's data").check();
  await expect(server('beta').getByRole('listitem')).toContainText('Best pick');

  // The window's login serves the terminal, which could not have asked for a password.
  expect((await anneal.json('gpus', '--server', 'beta', '--no-data')).pick).toMatchObject({
    server: 'beta',
    gpu: 0,
  });
  expect([beta.count(/Connection from/), beta.logins()]).toEqual([2, 1]);

  alpha.gpus.show([working, {}]);
  await expect(best).toContainText('GPU 1 of alpha');
  await app.button('Edit alpha').click();
  await app.fill({ Priority: 3 });
  await app.button('Save').click();
  await expect(server('alpha')).toContainText('priority 3');
  await expect(server('alpha').getByTestId('state')).toHaveText(['busy', 'unused']);
  await expect(best).toContainText('GPU 0 of beta');
  await app.button('Remove hung').click();
  await app.button('Remove').click();
  await expect(server('hung')).toHaveCount(0);
  await app.checkScreen();

  const file = path.join(anneal.home, 'servers.json');
  expect(readJson(file)).toEqual({
    version: 1,
    threshold: { max_memory_used_mib: 400, max_utilization_percent: 10, observe_sec: 0 },
    servers: [
      { name: 'alpha', priority: 3, data_ready: true },
      { name: 'beta', host, port, user: USER, known_hosts, priority: 2, data_ready: false },
    ],
  });
  fs.writeFileSync(file, '{\n"servers": [\n{"name": "a",}]}');
  await expect(page.getByRole('alert')).toContainText('not valid JSON at line 3');
  writeServers(file, []);
  await app.button('This machine').click();
  await expect(server('local')).toContainText('this machine');
});
