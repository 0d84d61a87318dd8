/** What an installed app learns from the user's login shell. */
import path from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { lacksLoginEnvironment, readLoginEnvironment } from '../../electron/login-environment.ts';
import { onPlatform } from '../support/platform.js';
import { scratch } from '../support/scratch.js';

afterEach(() => vi.unstubAllEnvs());

function withProfile(profile, patienceMs) {
  vi.stubEnv('HOME', scratch({ '.bash_profile': profile }));
  return readLoginEnvironment('/bin/bash', patienceMs);
}

test("takes a talkative profile's variables, but not those that would move the workspace", async () => {
  const variables = await withProfile(`echo WELCOME=1; trap 'echo BYE=1' EXIT; read -r answer
    export PATH=/conda/bin SSH_AUTH_SOCK='/a b/agent' LINES_OF=$'é=1\\nb=2'
    export ANNEAL_HOME=/other XDG_DATA_HOME=/other ELECTRON_RUN_AS_NODE=1`);
  expect(variables).toMatchObject({ PATH: '/conda/bin', SSH_AUTH_SOCK: '/a b/agent', LINES_OF: 'é=1\nb=2' });
  const unwanted = /^(WELCOME|BYE|b|PWD|ANNEAL_(HOME|READING.*)|XDG_.*|ELECTRON_.*)$/;
  expect(Object.keys(variables).filter((name) => unwanted.test(name))).toEqual([]);
});

test('does not wait for what a profile leaves running', async () => {
  const { AGENT } = await withProfile('sleep 600 & export AGENT=$!; disown');
  expect(process.kill(Number(AGENT))).toBe(true);
});

test('a shell that is missing, leaves or hangs gives nothing', async () => {
  expect(await readLoginEnvironment(path.join(scratch(), 'none'))).toEqual({});
  expect(await withProfile('exit 1')).toEqual({});
  expect(await withProfile('sleep 600', 100)).toEqual({});
});

test('is not asked in a terminal, or on Windows', async () => {
  expect([{}, { TERM: 'xterm' }].map((each) => lacksLoginEnvironment(each))).toEqual([true, false]);
  expect(await onPlatform('win32', () => lacksLoginEnvironment({}))).toBe(false);
});
