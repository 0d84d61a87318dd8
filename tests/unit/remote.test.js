import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { candidatesFor, refuseServerSettings } from '../../core/launch/placement/candidates.ts';
import { requireConsent, serversWithoutConsent } from '../../core/launch/placement/consent.ts';
import { codeUploads } from '../../core/launch/transfer/code.ts';
import { slurmSeconds } from '../../core/launch/transfer/command-file.ts';
import { fetchFiles } from '../../core/launch/transfer/download.ts';
import { remoteShell } from '../../core/launch/transfer/remote-shell.ts';
import { missingOnServer, upload } from '../../core/launch/transfer/upload.ts';
import { THIS_MACHINE } from '../../core/servers/config/server.ts';
import { Connections } from '../../core/servers/ssh/connections.ts';
import { planForHardware } from '../../core/train/plan-hardware.ts';
import { planRun } from '../../core/train/plan.ts';
import { writeServers } from '../support/lab.js';
import { scratch, scratchFile, thrownBy } from '../support/scratch.js';

const shell = remoteShell(new Connections(), THIS_MACHINE, { environment: process.env });

describe.runIf(process.platform === 'linux')('copying', () => {
  const name = fc
    .string({ unit: fc.constantFrom(...'ab -*\\\n\r\t\'"$é語'), minLength: 1, maxLength: 60 })
    .map((text) => `output/${text}`);

  test('files of any name go to a server and come back the same', async () => {
    const files = fc.dictionary(name, fc.uint8Array({ maxLength: 2000 }), { minKeys: 1, maxKeys: 6 });
    const property = fc.asyncProperty(files, async (contents) => {
      const [source, remote, local] = [scratch(contents), scratch(), scratch({ 'job.json': '' })];
      const names = Object.keys(contents);
      await upload(
        shell,
        remote,
        names.map((to) => ({ to, file: path.join(source, to) })),
      );
      expect(
        await fetchFiles(shell, { local, remote: { work: remote, folder: remote }, what: 'all' }),
      ).toMatchObject({
        files: names.length,
        unverified: [],
      });
      for (const each of names)
        expect([...fs.readFileSync(path.join(local, each))]).toEqual([...contents[each]]);
    });
    await fc.assert(property, { numRuns: 15 });
  });

  test('a file that no longer has its hash is not sent, nor any beside it', async () => {
    const remote = scratch();
    const files = [
      { to: 'first', text: 'whole' },
      { to: 'data', file: scratchFile('a', 'changed'), sha256: '0' },
    ];
    await expect(upload(shell, remote, files)).rejects.toMatchObject({ code: 'file-changed' });
    expect(await missingOnServer(shell, remote, files)).toEqual(files);
  });

  test('that is output also if the server is slow to start reading', async () => {
    const slow = { run: (...request) => sleep(100).then(() => shell.run(...request)) };
    const files = [{ to: 'data', file: scratchFile('a', 'changed'), sha256: '0' }];
    await expect(upload(slow, scratch(), files)).rejects.toMatchObject({ code: 'file-changed' });
  });
});

test('code is what git would track, or else all but its caches, and a link stays a link', () => {
  const folder = scratch({
    'a.py': '',
    '.env': '',
    '.gitignore': '.env\n',
    '__pycache__/a.pyc': '',
    'lib/b.py': '',
  });
  fs.symlinkSync('/data', path.join(folder, 'data'));
  const names = () =>
    codeUploads(folder, '.')
      .map(({ to, link }) => to.slice(2) + (link ? ` -> ${link}` : ''))
      .sort();
  expect(names()).toEqual(['.env', '.gitignore', 'a.py', 'data -> /data', 'lib/b.py']);
  spawnSync('git', ['init', '-q', folder]);
  expect(names()).not.toContain('.env');
  fs.truncateSync(path.join(folder, 'a.py'), 2e9);
  expect(thrownBy(names).code).toBe('code-too-large');
});

test.each([
  ['30', 1800],
  ['1:30', 90],
  ['4:00:00', 14_400],
  ['2-12', 216_000],
  ['1-0:30', 88_200],
  ['0-1:00:05', 3605],
])("Slurm's time limit %s is %i s", (limit, seconds) => expect(slurmSeconds(limit)).toBe(seconds));

test('a plan that is fitted to other hardware equals one that was made for it', () => {
  const request = {
    data: [scratchFile('a.txt', 'The iron cools. '.repeat(500))],
    settings: { precision: 'bf16' },
  };
  const anyGpu = { engine: 'native', device: 'gpu', cores: 4, memoryBytes: 1e12 };
  const { plan } = planRun(request, anyGpu);
  for (const hardware of [
    { ...anyGpu, memoryBytes: 4e9 },
    { ...anyGpu, engine: 'portable', device: 'cpu', cores: 2 },
  ])
    expect(planForHardware(plan, hardware)).toEqual(planRun(request, hardware).plan);
  expect(thrownBy(() => planForHardware(plan, { ...anyGpu, memoryBytes: 1e6 })).code).toBe('model-too-large');
});

describe('the choice of servers', () => {
  const entries = [
    { name: 'a' },
    { name: 'b' },
    { name: 'a,b', host: 'c' },
    { name: 'bare', data_ready: false },
  ];
  const servers = writeServers(path.join(scratch(), 'servers.json'), entries);
  const named = (where, many) => candidatesFor({ servers, ...where }, many).servers.map(({ name }) => name);

  test('takes a name before a list', () => {
    expect([named({ on: 'A' }), named({ on: 'a,b' }, true), named({ on: 'b, 8-1-1=a' }, true)]).toEqual([
      ['a'],
      ['a,b'],
      ['b', 'a'],
    ]);
  });

  test.each([
    [{ on: 'b,a' }, 'no-such-server'],
    [{ on: 'a', server: 'b' }, 'bad-gpu-choice'],
    [{ on: 'auto', gpu: 1 }, 'bad-gpu-choice'],
    [{ on: 'bare' }, 'data-not-ready'],
    [{ on: 'a', sync: '/no/such/folder' }, 'no-such-path'],
  ])('refuses %j', (where, code) => expect(thrownBy(() => named(where)).code).toBe(code));

  test("refuses a server's settings for this machine", () => {
    expect(refuseServerSettings({ on: 'local', force: false, remoteData: [] })).toBeNull();
    expect(thrownBy(() => refuseServerSettings({ gpu: 0 })).setting).toBe('gpu');
    expect(thrownBy(() => refuseServerSettings({ on: 'local', wait: true })).message).toBe(
      '{setting:wait} applies only on a server.',
    );
  });

  test('consent holds for one text and one address', () => {
    const [a, b] = candidatesFor({ servers }).servers;
    requireConsent(['/text'], [a], true);
    expect(serversWithoutConsent(['/text'], [a, b, { ...a, host: 'other' }, THIS_MACHINE])).toEqual([
      b,
      { ...a, host: 'other' },
    ]);
    expect(thrownBy(() => requireConsent(['/text', '/more'], [a], false)).code).toBe('upload-not-agreed');
  });
});
