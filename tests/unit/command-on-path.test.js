import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, expect, test } from 'vitest';
import { addCommand, removeCommand } from '../../core/system/command-on-path.ts';
import { cleanUp, scratch, thrownBy } from '../support/scratch.js';

afterEach(cleanUp);

function userWith({ folders = ['.local/bin'], platform = 'linux', files, ...variables } = {}) {
  const home = scratch(files);
  const PATH = folders.map((folder) => path.join(home, folder)).join(platform === 'win32' ? ';' : ':');
  return { platform, home, environment: { PATH, ...variables } };
}

/** It prints its arguments, a line each. */
function appAt(name) {
  const file = path.join(scratch(), name);
  fs.writeFileSync(file, '#!/bin/sh\nprintf "%s\\n" "$@"\nexit 2\n', { mode: 0o755 });
  return file;
}

const inShell = ({ home, environment }, line) =>
  spawnSync('/bin/sh', ['-c', line], { env: { ...environment, HOME: home }, encoding: 'utf8' });

test('the command reaches an app at any path, with its arguments and its status, until it is removed', () => {
  const [user, app] = [userWith(), appAt('Zoë\'s "$HOME" `x` 100%s\\n.AppImage')];
  expect(addCommand([app], user).message).toBe('The anneal command is on your PATH.');
  expect(inShell(user, 'anneal "a b" "" \\*')).toMatchObject({ status: 2, stdout: 'a b\n\n*\n' });

  fs.rmSync(app);
  expect(inShell(user, 'anneal')).toMatchObject({ status: 1, stderr: expect.stringContaining(`at ${app}.`) });
  addCommand([appAt('moved')], user);
  expect(inShell(user, 'anneal x').stdout).toBe('x\n');

  expect(removeCommand(user).message).toBe('The anneal command is removed.');
  expect(inShell(user, 'anneal').status).toBe(127);
});

test.each([
  ['a file', (file) => fs.writeFileSync(file, 'mine')],
  ['a link to nothing', (file) => fs.symlinkSync('gone', file)],
  ['a folder', (file) => fs.mkdirSync(file)],
])("%s of someone else's is neither replaced nor removed", (_, make) => {
  const user = userWith({ files: { '.local/bin/other': '' } });
  const file = path.join(user.home, '.local/bin/anneal');
  make(file);
  const { ino, ctimeMs } = fs.lstatSync(file);
  expect(thrownBy(() => addCommand([appAt('app')], user)).code).toBe('command-exists');
  expect(removeCommand(user).message).toBe('This menu has put no command on your PATH.');
  expect(fs.lstatSync(file)).toMatchObject({ ino, ctimeMs });
});

test('takes a folder that is on the PATH, and else gives a line that puts it there', () => {
  const app = appAt('app');
  expect(addCommand([app], userWith({ folders: ['bin/'] })).detail).toMatch(/test-\w+\/bin\/anneal\./);

  const user = userWith({ folders: [], platform: 'darwin', SHELL: '/bin/zsh' });
  const { message, detail, toCopy } = addCommand([app], user);
  expect([message, detail]).toEqual([
    expect.stringMatching(/not on your PATH/),
    expect.stringMatching(/\.zshrc/),
  ]);
  expect(inShell(user, `${toCopy}; anneal found`).stdout).toBe('found\n');
});

test('names another anneal that comes first', () => {
  const user = userWith({ folders: ['npm', '.local/bin'], files: { 'npm/anneal': '' } });
  expect(addCommand([appAt('app')], user).detail).toContain(path.join(user.home, 'npm/anneal'));
});

test.each(['/private/var/folders/x/T/AppTranslocation/1/d', '/Volumes/Anneal 0.1.0-arm64'])(
  'on a Mac, an app in %s must be moved first',
  (folder) => {
    const user = userWith({ platform: 'darwin' });
    const command = [`${folder}/Anneal.app/Contents/Resources/anneal/bin/anneal`];
    expect(thrownBy(() => addCommand(command, user)).hint).toContain('Applications');
    expect(fs.readdirSync(user.home)).toEqual([]);
  },
);

test("on Windows, the script is ASCII whatever the user's name, and in a folder that is on the PATH", () => {
  const user = userWith({ platform: 'win32', folders: ['Zoë/Microsoft/WindowsApps'] });
  const local = (user.environment.LOCALAPPDATA = path.join(user.home, 'Zoë'));
  expect(addCommand([path.join(local, '100% mine', 'anneal.cmd')], user).message).toContain(
    'is on your PATH',
  );
  const script = fs.readFileSync(path.join(local, 'Microsoft/WindowsApps/anneal.cmd'), 'utf8');
  expect(script).toMatch(/^([ -~]+\r\n)+$/);
  expect(script).toContain('\r\n"%LOCALAPPDATA%/100%% mine/anneal.cmd" %*\r\n');
  expect(thrownBy(() => addCommand(['/Zoë/anneal.cmd'], user)).code).toBe('unreadable-path');
  expect(removeCommand(user).message).toBe('The anneal command is removed.');
});
