/** What differs on Windows and macOS, with the platform's name and its errors injected. */
import children from 'node:child_process';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { pullWarnings } from '../../core/launch/spec/fetched.ts';
import { codeUploads } from '../../core/launch/transfer/code.ts';
import { fetchFiles } from '../../core/launch/transfer/download.ts';
import { sortLeftovers } from '../../core/launch/transfer/leftovers.ts';
import { remoteShell } from '../../core/launch/transfer/remote-shell.ts';
import { upload } from '../../core/launch/transfer/upload.ts';
import { resolveTarget } from '../../core/servers/ssh/target.ts';
import { localShell } from '../../core/servers/transport/local.ts';
import { splitWords } from '../../core/sweep/external/shell-words.ts';
import { rename } from '../../core/system/busy-files.ts';
import { withAllowedCharacters } from '../../core/system/file-names.ts';
import { identifyProcess, isSameProcess } from '../../core/system/processes.ts';
import { filesIn, makeJob } from '../support/job-folders.js';
import { onPlatform } from '../support/platform.js';
import { scratch, thrownBy } from '../support/scratch.js';

afterEach(() => (vi.restoreAllMocks(), syncBuiltinESMExports()));

const onWindows = (work) => onPlatform('win32', work);
const refuse = () => {
  throw Object.assign(new Error('operation not permitted'), { code: 'EPERM' });
};

test('a rename waits for a file in use on Windows alone, and then names it', async () => {
  const folder = scratch({ a: 'new', b: 'old' });
  const [from, to] = ['a', 'b'].map((name) => path.join(folder, name));
  const renames = vi.spyOn(fs, 'renameSync').mockImplementationOnce(refuse);
  expect(thrownBy(() => rename(from, to)).code).toBe('EPERM');
  renames.mockImplementationOnce(refuse).mockImplementationOnce(refuse);
  await onWindows(() => rename(from, to));
  expect(filesIn(folder)).toEqual({ b: 'new' });
  renames.mockImplementation(refuse);
  await expect(onWindows(() => rename(from, to, 5))).rejects.toThrow(`${to} is in use by another program`);
});

test('no rename goes round that', () => {
  const holding = (text) =>
    fs
      .readdirSync(path.join(import.meta.dirname, '../../core'), { recursive: true })
      .filter((name) => name.endsWith('.ts'))
      .filter((name) =>
        text.test(fs.readFileSync(path.join(import.meta.dirname, '../../core', name), 'utf8')),
      )
      .map((name) => path.basename(name));
  // Two caches, which do without what they cannot write.
  expect(holding(/\.rename(Sync)?\(/).sort()).toEqual(['busy-files.ts', 'load.ts', 'program-cache.ts']);
});

test("a name from a server keeps its drive, and has Windows' forbidden characters moved", async () => {
  const [plain, moved] = await onWindows(() => [
    ['C:\\a b\\é', '\\\\?\\D:\\a', '\\\\host\\share\\a'].filter(
      (each) => withAllowedCharacters(each) !== each,
    ),
    withAllowedCharacters('C:\\logs\\12:30?\n'),
  ]);
  expect([plain, moved]).toEqual([[], 'C:\\logs\\12\uf03a30\uf03f\uf00a']);
});

test("a command keeps the backslashes of Windows' paths", () => {
  const words = [String.raw`C:\env\python.exe`, String.raw`--config=.\a\b.yaml`];
  expect(splitWords(`${words.join(' ')} "D:\\my code\\x.py" a\\ b`)).toEqual([
    ...words,
    'D:\\my code\\x.py',
    'a b',
  ]);
});

/** The server is this machine's bash, which must be started as on Linux. */
const linux = localShell('a', process.env);
const realSpawn = children.ChildProcess.prototype.spawn;
const shell = remoteShell({ shell: async () => linux }, { name: 'a' }, {});
async function jobOnServer(files) {
  vi.spyOn(children.ChildProcess.prototype, 'spawn').mockImplementation(function (options) {
    return realSpawn.call(this, { ...options, detached: true });
  });
  const work = scratch({ 'jobs/a/job.json': '{}', ...files });
  const { folder } = await makeJob(path.join(scratch(), 'job'), { kind: 'command' });
  return { local: folder, remote: { work, folder: path.join(work, 'jobs/a') } };
}

test('a pull to Windows brings names with colons once, and goes on past a link', async () => {
  const job = await jobOnServer({ 'jobs/a/output/12:30/log': '1' });
  fs.symlinkSync('12:30', path.join(job.remote.folder, 'output/latest'));
  vi.spyOn(fs, 'symlinkSync').mockImplementation(refuse);
  const pull = () => onWindows(() => fetchFiles(shell, { ...job, what: 'all' }));
  const fetched = await pull();
  expect([fetched.files, pullWarnings(fetched)]).toEqual([1, [expect.stringContaining('output/latest')]]);
  expect(filesIn(path.join(job.local, 'output'))).toEqual({ '12\uf03a30/log': '1' });
  expect(await pull()).toMatchObject({ files: 0, kept: [], unverified: [] });
});

test('a script from Windows runs on the server, and is known there as the code that was sent', async () => {
  const job = await jobOnServer({});
  const sync = scratch({ run: '#!/bin/sh\r\necho ran\r\n', 'a.csv': 'a\r\n' });
  const there = path.join(job.remote.folder, 'output');
  await onWindows(() => upload(shell, job.remote.folder, codeUploads(sync, 'output')));
  expect(children.execFileSync(path.join(there, 'run'), { encoding: 'utf8' })).toBe('ran\n');
  expect(filesIn(there)['a.csv']).toBe('a\r\n');
  const { pulled } = await onWindows(() => sortLeftovers(shell, { ...job, sync }, []));
  expect(pulled.map(({ name }) => name).sort()).toEqual(['output/a.csv', 'output/run']);
});

test("Windows' ssh agent is at its pipe, unless another is named", async () => {
  const agentOf = async (variables) =>
    (await resolveTarget({ host: 'a' }, { HOME: scratch(), PATH: scratch(), ...variables })).agent;
  expect(await agentOf({})).toBeUndefined();
  expect(await onWindows(() => agentOf({}))).toBe('\\\\.\\pipe\\openssh-ssh-agent');
  expect(await onWindows(() => agentOf({ SSH_AUTH_SOCK: 'pageant' }))).toBe('pageant');
});

test("a Mac's worker stays its own on another network", async () => {
  vi.spyOn(children, 'spawnSync').mockImplementation((program) => {
    return { status: 0, stdout: { '/usr/sbin/scutil': 'Studio\n', '/bin/ps': 'Mon 12:00\n' }[program] };
  });
  syncBuiltinESMExports();
  const hostname = vi.spyOn(os, 'hostname').mockReturnValue('dhcp-7.campus.test');
  await onPlatform('darwin', () => {
    const worker = identifyProcess(process.pid);
    hostname.mockReturnValue('studio.home.test');
    expect([worker, { ...worker, host: 'other' }].map(isSameProcess)).toEqual([true, false]);
  });
});

test('a process on Windows, which has no start time, is not the same once it has ended', async () => {
  const { pid } = children.spawnSync('true');
  const alive = await onWindows(() => [process.pid, pid].map((each) => isSameProcess(identifyProcess(each))));
  expect(alive).toEqual([true, false]);
});
