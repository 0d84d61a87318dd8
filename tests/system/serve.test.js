import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import WebSocket from 'ws';
import { until, workspace } from '../support/anneal.js';

const anneal = workspace();
let port, token;
beforeAll(async () => {
  const url = new URL((await anneal.serve()).url);
  [port, token] = [url.port, url.searchParams.get('token')];
});

function request(route, { body, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const answer = async (response) =>
      resolve({
        status: response.statusCode,
        headers: response.headers,
        text: (await response.toArray()).join(''),
      });
    http
      .request({ host: '127.0.0.1', port, path: route, ...options }, answer)
      .on('error', reject)
      .end(body);
  });
}

function socketStatus(route, headers) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}${route}`, { headers });
  return new Promise((resolve) => {
    socket.on('open', () => resolve(101, socket.close()));
    socket.on('unexpected-response', (_, response) => resolve(response.statusCode));
  });
}

test('serves the page and its scripts with the token, and nothing without', async () => {
  const page = await request(`/?token=${token}`);
  expect(page.headers['content-security-policy']).toContain("script-src 'self'");
  const script = /src="([^"]+\.js)"/.exec(page.text)[1];
  expect((await request(script)).status).toBe(200);
  for (const route of [
    '/',
    '/?token=',
    `/?token=${'0'.repeat(token.length)}`,
    script.replace(`/${token}`, ''),
    '/upload',
  ]) {
    expect((await request(route)).status, route).toBe(401);
  }
  const refused = await request('/?token=stale', { headers: { accept: 'text/html' } });
  expect([refused.status, refused.headers['content-type']]).toEqual([401, 'text/html; charset=utf-8']);
  expect([refused.text.includes('<code>anneal serve</code>'), refused.text.includes(token)]).toEqual([
    true,
    false,
  ]);
  expect((await request(`/${token}/..%2f..%2fpackage.json`)).status).toBe(404);
});

test('refuses a foreign Host or Origin, over HTTP and the WebSocket', async () => {
  expect(await socketStatus(`/${token}/socket`, { origin: `http://127.0.0.1:${port}` })).toBe(101);
  expect(await socketStatus('/socket', {})).toBe(401);
  for (const headers of [
    { host: `elsewhere.example:${port}` },
    { origin: 'http://elsewhere.example' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
  ]) {
    expect((await request(`/?token=${token}`, { headers })).status).toBe(403);
    expect(await socketStatus(`/${token}/socket`, headers)).toBe(403);
  }
});

test('keeps an upload inside the workspace', async () => {
  const upload = (query) =>
    request(`/${token}/upload?${new URLSearchParams(query)}`, { method: 'PUT', body: 'some text' });
  const { text } = await upload({ drop: 'd', path: 'folder/ä b.txt' });
  expect(fs.readFileSync(path.join(JSON.parse(text).path, 'ä b.txt'), 'utf8')).toBe('some text');
  for (const query of [
    { drop: 'd', path: '../out' },
    { drop: 'd', path: '/out' },
    { drop: '..', path: 'out' },
  ])
    expect((await upload(query)).status).toBe(400);
});

test('says so when its port is taken', async () => {
  expect(await anneal.run('serve', '--port', port)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`Port ${port} is in use`),
  });
});

test.runIf(process.platform === 'linux')(
  'stands in for the desktop window where there is no display, and says why',
  async () => {
    const { output } = workspace({ DISPLAY: '', WAYLAND_DISPLAY: '' }).start();
    await until(() => output.stdout.includes('\n') && output.stderr);
    expect(output.stderr).toContain('there is no display');
    expect((await fetch(output.stdout.trim())).status).toBe(200);
  },
);
