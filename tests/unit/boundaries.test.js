import { EventEmitter } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { ESLint } from 'eslint';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { saveDataset } from '../../core/data/examples.ts';
import { connect } from '../../core/rpc/client.ts';
import { dispatcher, serve } from '../../core/rpc/server.ts';
import { refusal } from '../../core/system/errors.ts';
import { sha256 } from '../../core/system/files.ts';
import { workspacePath } from '../../core/system/paths.ts';
import { assetPath } from '../../core/system/window/web-assets.ts';
import { isAppUrl, isTrustedSender, mayOpenExternally } from '../../electron/trust.ts';
import { localServer, ROOT, until } from '../support/anneal.js';

describe('a call', () => {
  function connected(handler) {
    const bus = new EventEmitter();
    const end = (mine, theirs) => ({
      send: (message) => queueMicrotask(() => bus.emit(theirs, message)),
      onMessage: (listener) => bus.on(mine, listener),
      onClose: (listener) => bus.on('close', listener),
    });
    serve(
      end('server', 'client'),
      dispatcher({ act: { input: z.object({ value: z.unknown() }) } }, { act: handler }),
    );
    return { call: connect(end('client', 'server')), bus };
  }

  test('carries NaN, infinities and typed arrays, in results and events', async () => {
    const value = {
      odd: [NaN, Infinity, -Infinity, -0, undefined],
      view: Float64Array.of(1, NaN, 3).subarray(1),
    };
    const events = [];
    const { call } = connected((input, { emit }) => (emit(input.value), input.value));
    expect(await call('act', { value }, { emit: (event) => events.push(event) })).toEqual(value);
    expect(events).toEqual([value]);
  });

  test('fails with its code, message and hint', async () => {
    const { call, bus } = connected(() => Promise.reject(refusal('no', 'It cannot be.', 'Try another.')));
    bus.emit('server', 'not a message');
    await expect(call('act', { value: 1 })).rejects.toMatchObject({
      code: 'no',
      message: 'It cannot be.',
      hint: 'Try another.',
      refused: true,
    });
    await expect(call('act', 7)).rejects.toMatchObject({ code: 'bad-arguments' });
    await expect(call('constructor', {})).rejects.toMatchObject({ code: 'unknown-call' });
  });

  test.each([
    [{ gpu: NaN }, 'gpu', 'It must be a number.'],
    [{ gpu: -1 }, 'gpu', 'It must be at least 0.'],
    [{ gpu: 0, run: { name: 'long' } }, 'name', 'It must have at most 3 characters.'],
    [{ gpu: 0, device: 'tpu' }, 'device', 'It must be cpu or gpu.'],
    [{}, 'gpu', 'It is missing.'],
  ])('refuses %j in plain words, with the key', async (given, setting, hint) => {
    const input = z.object({
      gpu: z.number().min(0),
      device: z.enum(['cpu', 'gpu']).optional(),
      run: z.object({ name: z.string().max(3) }).optional(),
    });
    const message = `{setting:${setting}} is not valid.`;
    await expect(dispatcher({ act: { input } }, {})('act', given)).rejects.toMatchObject({
      message,
      hint,
      setting,
    });
  });

  test.each(['cancelled', 'disconnected'])('ends on both sides when it is %s', async (code) => {
    let signal;
    const { call, bus } = connected((_, context) => new Promise(() => (signal = context.signal)));
    const controller = new AbortController();
    const result = call('act', { value: 1 }, { signal: controller.signal });
    await until(() => signal);
    if (code === 'cancelled') controller.abort();
    else bus.emit('close');
    await expect(result).rejects.toMatchObject({ code });
    expect(signal.aborted).toBe(true);
  });
});

describe('the shell', () => {
  const root = path.resolve('/app/renderer');

  test('maps a URL into its folder or nowhere', () => {
    expect(['/', '/assets/a%20b.js'].map((url) => assetPath(root, url))).toEqual([
      path.join(root, 'index.html'),
      path.join(root, 'assets/a b.js'),
    ]);
    for (const url of ['/..%2fsecret', '/../renderer-other/a', '/%', '/a%00', '/..%5csecret'])
      expect(assetPath(root, url), url).toBeNull();
    const urls = fc.string({ unit: fc.constantFrom('/', '..', '%2e', '%2f', 'a', 'renderer') });
    fc.assert(
      fc.property(
        urls,
        (url) => !path.relative(root, assetPath(root, `/${url}`) ?? root).startsWith(`..${path.sep}`),
      ),
    );
  });

  test('trusts its own main frame, and opens only https outside', () => {
    const [main, foreign] = [{ url: 'anneal://app/#/runs' }, { url: 'https://app/' }];
    expect([main, { ...main }, null].map((sender) => isTrustedSender(sender, main))).toEqual([
      true,
      false,
      false,
    ]);
    expect(isTrustedSender(foreign, foreign)).toBe(false);
    expect(['anneal://app.example/', 'other://app/', 'nonsense'].some(isAppUrl)).toBe(false);
    expect(['https://example.org', 'http://example.org', 'file:///etc', 'x'].map(mayOpenExternally)).toEqual([
      true,
      false,
      false,
      false,
    ]);
  });
});

test('a dataset is kept only if its hash matches, and is fetched once', async () => {
  const { url, requests } = await localServer({ '/good': 'the text', '/bad': 'a login page' });
  const save = (route) =>
    saveDataset({ name: 'a.txt', url: url + route, sha256: sha256(['the text']) }, () => {});
  await expect(save('/bad')).rejects.toMatchObject({ code: 'hash-mismatch' });
  await expect(save('/absent')).rejects.toMatchObject({
    code: 'download-failed',
    message: expect.stringContaining('404'),
  });
  expect(fs.readdirSync(workspacePath('examples'))).toEqual([]);
  expect(fs.readFileSync(await save('/good'), 'utf8')).toBe('the text');
  await save('/good');
  expect(requests).toEqual(['/bad', '/absent', '/good']);
});

const RESTRICTED = '@typescript-eslint/no-restricted-imports';

test.each([
  ['core/jobs/control.ts', '../train/plan.ts', RESTRICTED],
  ['core/train/plan.ts', 'electron', RESTRICTED],
  ['electron/main.ts', '../core/engines/registry.ts', RESTRICTED],
  ['core/models/gpt2.ts', '../engines/xla/ops.ts', RESTRICTED],
  ['core/engines/registry.ts', '../optim/adamw.ts', RESTRICTED],
  ['renderer/lib/api.ts', '../../core/train/catalog.ts', 'anneal/no-node-in-window'],
  ['core/jobs/store/folder.ts', '../control.ts', 'anneal/no-folder-cycle'],
  ['core/engines/xla/ops.ts', '../entries/xla.ts', 'anneal/no-folder-cycle'],
])('the linter keeps %s from importing %s', async (filePath, source, rule) => {
  const eslint = new ESLint({ cwd: ROOT });
  const [{ messages }] = await eslint.lintText(`export { a } from '${source}';\n`, { filePath });
  expect(messages.map(({ ruleId }) => ruleId)).toContain(rule);
});
