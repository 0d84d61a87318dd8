/** Which proxy a download takes, and that it takes it. */
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { download } from '../../core/system/download.ts';
import { proxyFor, request, useSystemProxy } from '../../core/system/network.ts';
import { startProxy } from '../support/proxy.js';
import { scratch } from '../support/scratch.js';

afterEach(() => vi.unstubAllEnvs());

const chosen = async (url, environment) =>
  (await proxyFor(new URL(url), environment))?.href.replace(/\/$/, '');

test.each([
  ['https://a.test', { HTTPS_PROXY: 'http://p:1', HTTP_PROXY: 'http://q:1' }, 'http://p:1'],
  ['https://a.test', { https_proxy: 'p:1', HTTPS_PROXY: 'q:1' }, 'http://p:1'],
  ['https://a.test', { https_proxy: '', ALL_PROXY: 'socks5h://p:1' }, 'socks5://p:1'],
  ['https://a.test', { http_proxy: 'p:1' }, undefined],
  ['http://127.0.0.1:8', { http_proxy: 'p:1' }, undefined],
  ['https://x.a.test', { https_proxy: 'p:1', no_proxy: 'b.test, .A.test' }, undefined],
  ['https://a.test', { https_proxy: 'p:1', NO_PROXY: 'a.test:443' }, undefined],
  ['https://a.test', { https_proxy: 'p:1', NO_PROXY: '*' }, undefined],
  ['https://data.test', { https_proxy: 'p:1', no_proxy: 'a.test,data.test:80' }, 'http://p:1'],
  ['https://10.1.2.3', { https_proxy: 'p:1', no_proxy: '10.0.0.0/8' }, undefined],
  ['https://11.1.2.3', { https_proxy: 'p:1', no_proxy: '10.0.0.0/8,11.0.0.0/99,11.0.0.0/x' }, 'http://p:1'],
  ['https://[fd00::1]', { https_proxy: 'p:1', no_proxy: 'fd00::1' }, undefined],
  ['https://a.test', { all_proxy: 'socks://p:1/' }, 'socks5://p:1'],
  ['https://a.test', { all_proxy: 'socks4://p:1' }, undefined],
])('%s with %j goes through %s', async (url, environment, proxy) => {
  expect(await chosen(url, environment)).toBe(proxy);
});

test("the system's setting counts where no variable does", async () => {
  let answer = 'PROXY p:1;DIRECT';
  useSystemProxy(async () => answer);
  expect(await chosen('https://a.test', {})).toBe('http://p:1');
  expect(await chosen('https://a.test', { https_proxy: 'q:1' })).toBe('http://q:1');
  answer = 'DIRECT';
  expect(await chosen('https://a.test', {})).toBeUndefined();
});

test.each(['ftp://me:secret@p', 'http://me:secret%@p'])(
  '%s is refused by its variable, without its password',
  async (HTTPS_PROXY) => {
    const error = await chosen('https://a.test', { HTTPS_PROXY }).catch((each) => each);
    expect(error).toMatchObject({ code: 'bad-proxy', message: expect.stringMatching(/^HTTPS_PROXY/) });
    expect(error.message + error.hint).not.toContain('secret');
  },
);

test('a download logs in to the proxy, and a refused tunnel names the proxy', async () => {
  const { address, asked } = await startProxy((response) => response.end('text'));
  vi.stubEnv('no_proxy', 'none.invalid');
  for (const name of ['http_proxy', 'https_proxy']) vi.stubEnv(name, `me:a%40b@${address}`);
  const target = path.join(scratch(), 'file');
  await download({ url: 'http://files.invalid/a' }, target, () => {});
  expect(fs.readFileSync(target, 'utf8')).toBe('text');
  const { cause } = await request('https://files.invalid/a', {}).catch((error) => error);
  expect(cause.message).toMatch(new RegExp(`403.*through the proxy ${address}`));
  const login = `Basic ${btoa('me:a@b')}`;
  expect(asked).toEqual([
    { method: 'GET', url: 'http://files.invalid/a', login },
    { method: 'CONNECT', url: 'files.invalid:443', login },
  ]);
  expect(await (await request(`http://${address}/direct`, {})).text()).toBe('text');
  expect(asked[2]).toMatchObject({ url: '/direct', login: undefined });
});
