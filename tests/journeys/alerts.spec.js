import fs from 'node:fs';
import path from 'node:path';
import { labServer, lacksServers, userEnvironment, writeServers } from '../support/lab.js';
import { expect, test } from './workbench.js';

test.skip(lacksServers, 'OpenSSH and the other servers are not installed.');

test('a user who looks elsewhere is told once of an idle GPU, and of a loss that becomes NaN', async ({
  anneal,
  open,
}) => {
  const server = await labServer('atlas');
  Object.assign(anneal.env, userEnvironment());
  writeServers(path.join(anneal.home, 'servers.json'), [server.entry]);
  const app = await open();
  const { page } = app;
  await app.link('Settings').click();
  await app.field("Alert when a job's GPU is idle").selectOption('For 2 min');
  await expect.poll(() => fs.existsSync(path.join(anneal.home, 'preferences.json'))).toBe(true);
  await app.lookElsewhere();
  const shown = () => page.evaluate(() => window.shown.map(({ title, body }) => [title, body]));

  const { stdout } = await anneal.run('launch', '--name', 'mine', '--', 'sleep', 300);
  const attempt = path.join(server.home, 'anneal/jobs', stdout.trim(), 'attempts/1');
  // Two minutes of an idle card, without the wait.
  const idle = [1000, 1060, 1120].map((step) => `{"step": ${step}, "gpu/0/utilization_percent": 0}\n`);
  fs.appendFileSync(path.join(attempt, 'gpus.jsonl'), idle.join(''));
  const first = ['mine: Idle GPU', 'GPU 0 was idle for 2 min, from 17 min into the job.'];
  await expect.poll(shown).toEqual([first]);
  fs.appendFileSync(
    path.join(attempt, 'series.jsonl'),
    '{"step": 1, "<i>loss": 3}\n{"step": 2, "<i>loss": NaN}\n',
  );
  const second = ['mine: NaN loss', '"<i>loss" became NaN or infinite at step 2.'];
  await expect.poll(shown).toEqual([first, second]);
  await expect(app.link('mine: NaN loss')).toBeVisible();

  await page.evaluate(() => window.shown[1].onclick());
  await expect(page.getByTestId('alert')).toContainText([first[1], second[1]]);
  await app.checkScreen();
  await app.link('Runs').first().click();
  await expect(page.getByTestId('alert')).toHaveText(['Idle GPU', 'NaN loss']);
  expect(await shown()).toHaveLength(2);
});
