/** Downloads from a server, and what deleting leaves there. The server is this machine's bash. */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { beforeEach, expect, test } from 'vitest';
import { deleteJob } from '../../core/jobs/deletion.ts';
import { pullSummary, pullWarnings } from '../../core/launch/spec/fetched.ts';
import { fetchFiles } from '../../core/launch/transfer/download.ts';
import { sortLeftovers } from '../../core/launch/transfer/leftovers.ts';
import { remoteShell } from '../../core/launch/transfer/remote-shell.ts';
import { removeOnServer } from '../../core/launch/transfer/server-files.ts';
import { localShell } from '../../core/servers/transport/local.ts';
import { jobOutputs } from '../../core/sweep/deletion.ts';
import { bytesOfName, nameFromBytes } from '../../core/system/file-names.ts';
import { filesIn, makeJob, plant } from '../support/job-folders.js';
import { scratch } from '../support/scratch.js';

const shell = remoteShell({ shell: async () => localShell('a', process.env) }, { name: 'a' }, {});
const ARTIFACTS = { results: ['result.json'] };

let job, remote, here, there;
beforeEach(async () => {
  const work = scratch({ 'jobs/a/job.json': '{}', 'jobs/a/attempts/1/ended': 'done' });
  remote = { work, folder: path.join(work, 'jobs/a') };
  job = await makeJob(path.join(scratch(), 'job'), { kind: 'command' });
  [here, there] = [job.folder, remote.folder].map((folder) => path.join(folder, 'output'));
});
const pull = (what = 'all') => fetchFiles(shell, { local: job.folder, remote, artifacts: ARTIFACTS, what });
const summaryOf = (fetched) => pullSummary({ ...fetched, warnings: pullWarnings(fetched) }, 'It');

test('any name comes back as the same bytes', () => {
  fc.assert(
    fc.property(fc.uint8Array(), fc.string({ unit: 'binary' }), (bytes, text) => {
      const name = Buffer.concat([bytes, Buffer.from(`/${text}`)]);
      expect(bytesOfName(JSON.parse(JSON.stringify(nameFromBytes(name))))).toEqual(name);
    }),
  );
});

test("a pull updates what it brought before, and keeps the user's edits and files", async () => {
  plant(there, { log: '1', table: '1' });
  expect((await pull()).files).toBe(2);
  expect(summaryOf(await pull())).toBe('It is up to date.');
  plant(here, { table: 'edited', plot: 'mine', folder: 'mine' });
  plant(there, { log: '2', table: '2', plot: '2', 'folder/a': '2' });
  const fetched = await pull();
  expect([fetched.files, fetched.kept.sort()]).toEqual([
    1,
    ['output/folder/a', 'output/plot', 'output/table'],
  ]);
  expect(filesIn(here)).toEqual({ log: '2', table: 'edited', plot: 'mine', folder: 'mine' });
  expect(summaryOf(await pull())).toBe('Nothing was downloaded.');
});

test("a job's end brings its results, and an edited one is set aside", async () => {
  plant(remote.folder, { 'result.json': '1' });
  await pull('results');
  plant(job.folder, { 'result.json': 'edited' });
  plant(remote.folder, { 'result.json': '2' });
  await pull('results');
  const results = Object.entries(filesIn(job.folder)).filter(([name]) => name.startsWith('result'));
  expect(results.map(([, content]) => content)).toEqual(['2', 'edited']);
});

test('links and Latin-1 names are pulled, a pipe is passed over, and all are deleted with the job', async () => {
  const latin = (folder, name) => Buffer.concat([Buffer.from(folder), Buffer.from(`/${name}`, 'latin1')]);
  const long = `résumé/${'é'.repeat(120)}\n.txt`;
  plant(there, { 'step-5/weights': 'w' });
  fs.mkdirSync(latin(there, 'résumé'));
  fs.writeFileSync(latin(there, long), 'text');
  fs.symlinkSync('step-5', path.join(there, 'latest'));
  fs.symlinkSync('../../data', path.join(there, 'data'));
  execFileSync('mkfifo', [path.join(there, 'pipe')]);
  expect(await pull()).toMatchObject({ files: 4, unverified: [], outside: ['output/data'] });
  expect([fs.readFileSync(latin(here, long), 'utf8'), fs.readlinkSync(path.join(here, 'latest'))]).toEqual([
    'text',
    'step-5',
  ]);
  expect((await pull()).files).toBe(0);

  const { own, pulled } = await sortLeftovers(shell, { local: job.folder, remote, sync: null }, []);
  await removeOnServer(shell, remote.folder, [...own, ...pulled]);
  expect(await deleteJob(job, jobOutputs('command'))).toEqual([]);
  expect([job.folder, remote.folder].filter(fs.existsSync)).toEqual([]);
});

test('nothing is written through a link that was pulled, or that the user made', async () => {
  const outside = scratch({ file: 'mine' });
  fs.mkdirSync(there);
  fs.symlinkSync(outside, path.join(there, 'folder'));
  fs.symlinkSync(path.join(outside, 'file'), path.join(there, 'file'));
  await pull();
  fs.symlinkSync(outside, path.join(here, 'users'));
  fs.rmSync(there, { recursive: true });
  plant(there, { 'folder/file': 'new', file: 'new', 'users/other': 'new' });
  expect((await pull()).kept).toEqual(['output/users/other']);
  expect(filesIn(outside)).toEqual({ file: 'mine' });
  expect(filesIn(here)).toEqual({ 'folder/file': 'new', file: 'new', users: `-> ${outside}` });
});

test('a folder without output, an empty one, a missing one and an unmounted disk are not up to date', async () => {
  expect(summaryOf(await pull())).toBe('The server has no output to download.');
  fs.rmSync(remote.folder, { recursive: true });
  expect((await pull()).missing).toEqual([`a:${remote.folder}`]);
  fs.mkdirSync(remote.folder);
  expect((await pull()).missing).toEqual([`a:${remote.folder}`]);
  fs.rmSync(remote.work, { recursive: true });
  await expect(pull()).rejects.toMatchObject({ code: 'no-work-folder' });
});

test('on the server, output counts as pulled only as it was then, or as the code that was sent', async () => {
  plant(there, { pulled: '1', grown: '1', discarded: '1' });
  await pull();
  fs.rmSync(path.join(here, 'discarded'));
  // An older Anneal pulled without a list.
  plant(here, { earlier: '1' });
  plant(there, { grown: '12', never: '1', earlier: '1', 'run.sh': 'sent', config: 'new!' });
  plant(remote.folder, { 'notes.txt': 'mine', 'attempts/1/plot.png': 'mine', 'result.json': '' });
  const sync = scratch({ 'run.sh': 'sent', config: 'sent' });
  const sorted = await sortLeftovers(shell, { local: job.folder, remote, sync }, [ARTIFACTS]);
  await removeOnServer(shell, remote.folder, [...sorted.own, ...sorted.pulled]);
  expect(sorted.others.map(({ name }) => name).sort()).toEqual(['attempts/1/plot.png', 'notes.txt']);
  expect(Object.keys(filesIn(remote.folder))).toEqual([
    ...['attempts/1/plot.png', 'notes.txt', 'output/config', 'output/grown', 'output/never'],
  ]);
  expect(await deleteJob(job, jobOutputs('command'))).toEqual([]);
});
