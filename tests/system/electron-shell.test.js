/** The built main process and preload, against a strict stand-in. It does not prove that the app launches. */
import fs from 'node:fs';
import path from 'node:path';
import { stringify } from 'devalue';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { connect } from '../../core/rpc/client.ts';
import { TEXT, until } from '../support/anneal.js';
import { onPlatform } from '../support/platform.js';
import { startProxy } from '../support/proxy.js';
import { scratch, scratchFile } from '../support/scratch.js';
import { becomeReady, electron, seen, startDownload } from '../support/strict-electron.js';

vi.mock('electron', async () => (await import('../support/strict-electron.js')).electron);

let window, call, gate;
const pageClient = () => connect({ ...window.page.anneal, onClose() {} });

beforeAll(async () => {
  // As under Electron, the process's own executable is of no use for children.
  process.env.ANNEAL_NODE = process.execPath;
  process.versions.electron = 'stand-in';
  process.execPath = '/not/node';
  // As if started from an icon, for a user whose profile does not end until the test lets it.
  gate = path.join(scratch(), 'gate');
  const profile = `until [ -e '${gate}' ]; do sleep 0.02; done\nexport HF_ENDPOINT=http://hub.invalid http_proxy=ftp://gate`;
  process.env.SHELL = scratchFile('shell', `#!/bin/sh\n${profile}\nexec /bin/sh -c "$4"\n`);
  fs.chmodSync(process.env.SHELL, 0o755);
  delete process.env.TERM;
  electron.app.isPackaged = true;
  // This would never return if the module awaited `ready`.
  await import('../../dist/main/index.js');
  await becomeReady();
  [window] = seen.windows;
  call = pageClient();
});
afterAll(() => electron.app.emit('window-all-closed'));

test("shows the window before the login shell has answered, and then works with that shell's variables", async () => {
  expect([window.shown, seen.identity]).toEqual([true, 'dev.anneal.Anneal.desktop']);
  let hasListed = false;
  const listed = call('jobs.list', {}).then(() => (hasListed = true));
  expect(await call('workspace.settings', {})).toMatchObject({ notify: true });
  expect(hasListed).toBe(false);
  fs.writeFileSync(gate, '');
  await listed;
  await until(() => process.env.HF_ENDPOINT === 'http://hub.invalid');
  await expect(call('models.fetch', { name: 'a/b' })).rejects.toMatchObject({ code: 'bad-proxy' });
});

test("downloads through the system's proxy, where no variable names one", async () => {
  const proxy = await startProxy((response) => response.writeHead(401).end());
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name];
  seen.proxy = `PROXY ${proxy.address}; DIRECT`;
  await expect(call('models.fetch', { name: 'a/b' })).rejects.toMatchObject({ code: 'no-such-model' });
  expect(proxy.asked[0].url).toMatch('http://hub.invalid/');
});

test('asks for attention only from the background, until the window is turned to', async () => {
  await call('desktop.attention', {});
  expect(window.flashing).toBe(true);
  window.focus();
  await call('desktop.attention', {});
  expect(window.flashing).toBe(false);
  window.focused = false;
});

test('dialogs start at the field, or where the last one ended', async () => {
  const folder = scratch({ 'texts/a.txt': '', 'code/b.py': '' });
  const startOf = async (request, answer = []) => {
    seen.dialogAnswer = answer;
    await call('files.pick', { kind: 'files', ...request });
    return path.relative(folder, seen.dialog.defaultPath);
  };
  await startOf({}, [path.join(folder, 'texts/a.txt')]);
  expect(await startOf({ near: path.join(folder, 'code/gone/c.py') })).toBe('code');
  for (const near of [undefined, '', 'hf:gpt2', '/no such disk/a'])
    expect(await startOf({ near })).toBe('texts');
  fs.rmSync(path.join(folder, 'texts'), { recursive: true });
  expect(await startOf({})).toBe('');
  fs.writeFileSync(path.join(electron.app.getPath('userData'), 'last-folders.json'), '{');
  expect(path.resolve(folder, await startOf({}))).toBe(electron.app.getPath('home'));

  for (const platform of ['linux', 'darwin']) {
    await onPlatform(platform, () => startOf({ orFolders: true }));
    expect(seen.dialog.properties.includes('openDirectory')).toBe(platform === 'darwin');
  }
});

test('an export is offered the folder of the last one, and its failure is told', () => {
  const folder = scratch();
  const end = (name, state) =>
    Object.assign(startDownload(name), { savePath: path.join(folder, name) }).emit('done', {}, state);
  end('a.csv', 'cancelled');
  expect(startDownload('b.svg').options.defaultPath).toMatch(/Downloads.b\.svg$/);
  end('a.csv', 'completed');
  expect(startDownload('b.svg').options.defaultPath).toBe(path.join(folder, 'b.svg'));
  end('c.png', 'interrupted');
  expect(seen.errors).toEqual([expect.stringContaining('c.png could not be saved')]);
});

test('opens one sandboxed window', () => {
  expect(window.options.webPreferences).toMatchObject({
    sandbox: true,
    contextIsolation: true,
    nodeIntegration: false,
  });
  electron.app.emit('second-instance');
  expect([seen.windows.length, window.focused]).toEqual([1, true]);
});

test('serves the renderer with its policy, and nothing else', async () => {
  const get = (url) => seen.protocols['anneal:']({ url });
  const page = await get('anneal://app/');
  expect(page.headers.get('content-security-policy')).toContain("connect-src 'none'");
  const script = await get(new URL(/src="([^"]+)"/.exec(await page.text())[1], 'anneal://app/').href);
  expect(script.headers.get('content-type')).toContain('javascript');
  for (const url of ['anneal://app/..%2fmain/index.js', 'anneal://other/'])
    expect((await get(url)).status).toBe(404);
});

test('denies navigation, new windows and permissions', () => {
  const [preventDefault, decide] = [vi.fn(), vi.fn()];
  window.webContents.emit('will-navigate', { preventDefault });
  expect(preventDefault).toHaveBeenCalled();
  for (const url of ['https://example.org/', 'file:///tmp'])
    expect(window.webContents.openHandler({ url })).toEqual({ action: 'deny' });
  expect(seen.opened).toEqual(['https://example.org/']);
  seen.requestPermission(window.webContents, 'media', decide);
  expect([decide.mock.calls, seen.checkPermission(null, 'geolocation')]).toEqual([[[false]], false]);
});

test('has a menu that leads the page, and shows on the taskbar what the page says', async () => {
  const choose = (label) => seen.menu.items.find((item) => item.label === label).click();
  const routes = [];
  window.page.anneal.onMenu((route) => routes.push(route));
  ['New sweep', 'Settings', 'Show the manual'].forEach(choose);
  await until(() => routes.length === 2);
  expect([routes, seen.opened.at(-1)]).toEqual([
    ['#/sweeps/new', '#/settings'],
    expect.stringMatching(/docs$/),
  ]);
  for (const [fraction, shown] of [
    [0.25, 0.25],
    [null, -1],
  ]) {
    await call('desktop.progress', { fraction });
    expect(window.progress).toBe(shown);
  }
  expect(seen.checkPermission(null, 'notifications')).toBe(true);
});

test('answers no frame but its own', async () => {
  const replies = [];
  window.page.anneal.onMessage((message) => replies.push(message));
  for (const frame of [null, { url: 'anneal://app/' }])
    window.webContents.sendFrom(frame, 'anneal', stringify({ id: 999, name: 'jobs.list', input: {} }));
  expect(await call('jobs.list', {})).toEqual([]);
  expect(replies).toHaveLength(1);
});

test('carries a real run from a drop to a sample, and errors with their hints', async () => {
  const data = [window.page.anneal.pathOf({ pathOnDisk: scratchFile('a.txt', TEXT) })];
  seen.dialogAnswer = data;
  expect(await call('files.pick', { kind: 'files' })).toEqual(data);
  await expect(call('runs.start', { data, settings: { nHead: 3 } })).rejects.toMatchObject({
    code: 'bad-setting',
    hint: expect.stringContaining('126'),
  });

  const { id, folder } = await call('runs.start', {
    data,
    settings: { steps: 20, nEmbd: 16, blockSize: 16, warmup: 0, lr: 0.01 },
  });
  expect(await call('jobs.log', { id, follow: true })).toMatchObject({ state: 'done' });
  const { loss } = await call('runs.series', { id, points: 100 });
  expect(loss.value).toBeInstanceOf(Float64Array);
  expect(loss.value.at(-1)).toBeLessThan(loss.value[0]);
  const pieces = [];
  const request = { checkpoint: folder, prompt: 'S', maxTokens: 9, temperature: 1, topK: 0, seed: 1 };
  expect((await call('models.sample', request, { emit: (piece) => pieces.push(piece) })).text).toBe(
    'S' + pieces.join(''),
  );
  // The first token is sent at once, and later ones may be joined.
  expect(pieces[0]).toHaveLength(1);
  expect(pieces.join('')).toHaveLength(9);
});

test("ends a page's subscriptions when it reloads, and serves the next page", async () => {
  const [id] = (await call('jobs.list', {})).map((job) => job.id);
  const watch = (client, events) => void client('runs.watch', {}, { emit: (event) => events.push(event) });
  const [before, after, messages] = [[], [], []];
  watch(call, before);
  await until(() => before.length === 1);
  await window.loadURL('anneal://app/');
  window.page.anneal.onMessage((message) => messages.push(message));
  call = pageClient();
  watch(call, after);
  await call('jobs.rename', { id, name: 'renamed' });
  await until(() => after.some(({ changed }) => changed[0]?.name === 'renamed'));
  // Long enough for a watch that had survived to report as well.
  await new Promise((resolve) => setTimeout(resolve, 1000));
  expect(messages.filter((message) => message.includes('renamed'))).toHaveLength(1);
  window.webContents.destroyed = true;
  window.webContents.emit('destroyed');
});
