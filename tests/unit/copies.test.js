/** A record of a process or of a server's folder belongs to one folder, and not to its copies. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { writeRecord } from '../../core/formats/json-file.ts';
import { detachCopy, stopJobs } from '../../core/jobs/control.ts';
import { deleteJob } from '../../core/jobs/deletion.ts';
import { attemptFiles, PROCESS_FORMAT } from '../../core/jobs/store/folder.ts';
import { markOwner, ownership } from '../../core/jobs/store/owner.ts';
import { jobRegistry } from '../../core/jobs/store/registry.ts';
import { attemptState } from '../../core/jobs/store/state.ts';
import { identifyProcess } from '../../core/system/processes.ts';
import { isAlive } from '../support/anneal.js';
import { makeJob } from '../support/job-folders.js';
import { onCleanUp, readJson, scratch } from '../support/scratch.js';

const elsewhere = () => path.join(scratch(), 'folder');
function copy(from, flags = '-a') {
  const to = elsewhere();
  execFileSync('cp', [flags, from, to]);
  return to;
}
function rename(from) {
  const to = elsewhere();
  fs.renameSync(from, to);
  return to;
}
function moveToOtherDisk(from) {
  const to = copy(from);
  fs.rmSync(from, { recursive: true });
  return to;
}
const edit = (file, changes) => fs.writeFileSync(file, JSON.stringify({ ...readJson(file), ...changes }));
const owners = (...folders) => folders.map((folder) => ownership(folder));

let original;
beforeEach(async () => {
  process.env.ANNEAL_HOME = scratch();
  original = (await makeJob(jobRegistry.home('a'), { exit: null })).folder;
});

test.each(['-r', '-a', '-al'])('a copy by cp %s owns nothing, in any workspace', (flags) => {
  const other = copy(original, flags);
  expect(owners(other, original)).toEqual(['copy', 'own']);
  process.env.ANNEAL_HOME = copy(process.env.ANNEAL_HOME, flags);
  expect(owners(other, jobRegistry.home('a'), original)).toEqual(['copy', 'copy', 'own']);
});

describe.each([
  ['on one disk', rename],
  ['to another disk', moveToOtherDisk],
])('after a move %s', (_, move) => {
  test('a folder is the owner, and an earlier copy is not', () => {
    const other = copy(original);
    const moved = move(original);
    expect(owners(moved, other, copy(moved))).toEqual(['own', 'copy', 'copy']);
  });

  test("a workspace's jobs are owners", () => {
    process.env.ANNEAL_HOME = move(process.env.ANNEAL_HOME);
    expect(owners(jobRegistry.home('a'), copy(jobRegistry.home('a')))).toEqual(['own', 'copy']);
  });
});

test('a copy does not take over from an original that Anneal has deleted', async () => {
  const { folder } = await makeJob(jobRegistry.home('b'));
  const other = copy(folder);
  await deleteJob({ id: 'b', folder }, []);
  expect(owners(other, copy(other))).toEqual(['copy', 'copy']);
});

test('a copy does not take over from an original that was renamed unseen, even at its old path', () => {
  const other = copy(original);
  const moved = rename(original);
  expect(ownership(other)).toBe('copy');
  fs.renameSync(other, original);
  expect(owners(original, moved, original)).toEqual(['copy', 'own', 'copy']);
});

test.each([{ device: 'not mounted' }, { host: 'another' }])(
  'nor from one that is out of sight: %o',
  (place) => {
    edit(path.join(original, '.owner.json'), place);
    expect(ownership(moveToOtherDisk(original))).toBe('copy');
  },
);

test('the copy of a sweep does not own a job that the original has deleted since', async () => {
  const sweep = scratch();
  markOwner(sweep);
  const job = await makeJob(path.join(sweep, 'branches/b'));
  const other = copy(sweep);
  await deleteJob(job, []);
  expect(ownership(path.join(other, 'branches/b'))).toBe('copy');
});

test('a job that was under way is not so in a copy, which owns only its later attempts', async () => {
  const other = copy(original);
  await stopJobs([other], true);
  expect(fs.existsSync(attemptFiles(other, 1).stop)).toBe(false);
  expect([other, original].map(attemptState)).toMatchObject([
    { state: 'interrupted', problem: { code: 'copied' } },
    { state: 'queued' },
  ]);
  detachCopy(other);
  fs.rmSync(original, { recursive: true });
  expect([ownership(other, 1), ownership(other, 2)]).toEqual(['copy', 'own']);
});

test('without a record, as the first release left it, only the folder that was written is sure to be the owner', async () => {
  const { folder } = await makeJob(elsewhere());
  fs.rmSync(path.join(folder, '.owner.json'));
  const other = copy(folder);
  // As if the copy had been made a minute later.
  edit(path.join(other, 'job.json'), { createdAt: new Date(Date.now() - 60_000).toISOString() });
  expect(owners(other, folder)).toEqual(['copy', 'own']);
  expect(owners(rename(folder), other)).toEqual(['own', 'unknown']);
});

test("deleting a copy leaves the original's trainer running, and deleting the moved original ends it", async () => {
  const trainer = spawn('sleep', ['300'], { detached: true });
  onCleanUp(() => trainer.kill());
  const { folder } = await makeJob(elsewhere());
  for (const record of ['process', 'program'])
    writeRecord(attemptFiles(folder, 1)[record], PROCESS_FORMAT, identifyProcess(trainer.pid));
  await deleteJob({ id: 'copy', folder: copy(folder) }, []);
  await new Promise((resolve) => setTimeout(resolve, 50));
  expect(isAlive(trainer.pid)).toBe(true);
  const ended = once(trainer, 'exit');
  await deleteJob({ id: 'moved', folder: moveToOtherDisk(folder) }, []);
  expect(await ended).toEqual([null, 'SIGKILL']);
});
