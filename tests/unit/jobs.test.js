import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeRecord } from '../../core/formats/json-file.ts';
import {
  addAttempt,
  attemptFiles,
  jobFiles,
  PROCESS_FORMAT,
  writeExit,
  writeSpec,
} from '../../core/jobs/store/folder.ts';
import { attemptState, jobStatus } from '../../core/jobs/store/state.ts';
import { advanceQueue } from '../../core/jobs/supervisor/queue.ts';
import { acquireLock } from '../../core/system/lock.ts';
import { identifyProcess, isSameProcess } from '../../core/system/processes.ts';
import { scratch } from '../support/scratch.js';

const secondsAgo = (file, seconds) =>
  fs.utimesSync(file, Date.now() / 1000 - seconds, Date.now() / 1000 - seconds);

async function queuedJob(needs) {
  const folder = scratch();
  await addAttempt(folder, { node: 'node', script: 'worker.mjs', environment: {} });
  writeSpec(folder, { id: 'a', kind: 'train', createdAt: '', bundle: '0', task: {}, needs });
  const files = attemptFiles(folder, 1);
  return {
    folder,
    files,
    state: () => attemptState(folder).state,
    status: () => jobStatus({ id: 'a', folder }),
    async run(host = os.hostname()) {
      fs.writeFileSync(files.launched, '');
      const release = await acquireLock(jobFiles(folder).workerLock, 0);
      writeRecord(files.process, PROCESS_FORMAT, { ...identifyProcess(process.pid), host });
      return release;
    },
  };
}

describe("a job's state", () => {
  test('follows the lock, and then the exit record', async () => {
    const job = await queuedJob();
    expect(job.state()).toBe('queued');
    const release = await job.run();
    expect(job.state()).toBe('running');
    release();
    expect(job.state()).toBe('interrupted');
    writeExit(job.folder, 1, { state: 'done', exitCode: 0, problem: null });
    expect(job.state()).toBe('done');
  });

  test('is never taken for dead from another machine', async () => {
    const job = await queuedJob();
    (await job.run('elsewhere'))();
    expect(job.state()).toBe('unreachable');
  });

  test('is read from the status that the first release stored for a job on a server', async () => {
    const job = await queuedJob();
    const nothing = { gpu: null, device: null, lost: null, session: null, slurmId: null };
    const status = { ...nothing, phase: 'waiting', server: 'a', note: 'Waiting for a free GPU on a' };
    fs.writeFileSync(path.join(job.files.root, 'seen.json'), JSON.stringify({ version: 1, ...status }));
    expect(job.status()).toMatchObject({ state: 'queued', remote: status });
  });

  test('gives a launch time to show itself, but not for ever', async () => {
    const job = await queuedJob();
    fs.writeFileSync(job.files.launched, '');
    expect(job.state()).toBe('running');
    secondsAgo(job.files.launched, 60);
    expect(job.state()).toBe('interrupted');
  });

  test.each([
    ['{"vers', 'damaged-file'],
    ['{"version":2}', 'newer-format'],
  ])('with %s for a spec is a failure that says why', async (content, code) => {
    const job = await queuedJob();
    fs.writeFileSync(jobFiles(job.folder).spec, content);
    expect(job.status()).toMatchObject({ state: 'failed', problem: { code } });
  });
});

test('the queue starts the oldest job when a slot is free, and kills one that ignores a stop', async () => {
  const [newer, older] = [await queuedJob(), await queuedJob()];
  secondsAgo(older.files.request, 10);
  function tick() {
    const done = [];
    const executor = {
      capacity: 1,
      launch: (folder) => done.push(['launch', folder]),
      kill: (folder) => done.push(['kill', folder]),
    };
    advanceQueue([newer.status(), older.status()], executor, () => {});
    return done;
  }
  expect(tick()).toEqual([['launch', older.folder]]);
  const release = await older.run();
  fs.writeFileSync(older.files.stop, '');
  expect(tick()).toEqual([]);
  secondsAgo(older.files.stop, 600);
  expect(tick()).toEqual([['kill', older.folder]]);
  release();
  expect(tick()).toEqual([['launch', newer.folder]]);
});

test('an immediate job neither waits for a slot nor takes one', async () => {
  const [run, pack] = [await queuedJob(), await queuedJob()];
  function launched(capacity) {
    const folders = [];
    const jobs = [run.status(), { ...pack.status(), immediate: true }];
    advanceQueue(jobs, { capacity, launch: (folder) => folders.push(folder) }, () => {});
    return folders;
  }
  expect(launched(0)).toEqual([pack.folder]);
  const release = await pack.run();
  expect(launched(1)).toEqual([run.folder]);
  release();
});

describe('a job that needs another', () => {
  const after = ({ folder }, until = 'done') => queuedJob([{ folder, until }]);
  function launched(...jobs) {
    const folders = [];
    advanceQueue(
      jobs.map((job) => job.status()),
      { capacity: 9, launch: (folder) => folders.push(folder) },
      () => {},
    );
    return folders;
  }

  test('starts once that one is done', async () => {
    const first = await queuedJob();
    const second = await after(first);
    expect(launched(second, first)).toEqual([first.folder]);
    writeExit(first.folder, 1, { state: 'done', exitCode: 0, problem: null });
    expect(launched(second, first)).toEqual([second.folder]);
  });

  test('is given up, with all that come after it, when that one fails', async () => {
    const first = await queuedJob();
    const second = await after(first);
    const [third, hopeful] = [await after(second), await after(first, 'ended')];
    secondsAgo(second.files.request, 10);
    writeExit(first.folder, 1, { state: 'failed', exitCode: 1, problem: null });
    expect(launched(first, second, third, hopeful)).toEqual([hopeful.folder]);
    const message = expect.stringContaining(`${path.basename(first.folder)} failed`);
    for (const job of [second, third])
      expect(job.status()).toMatchObject({ state: 'stopped', problem: { code: 'blocked', message } });
  });
});

test('a process is not taken for a later one with its pid', () => {
  expect(isSameProcess(identifyProcess(process.pid))).toBe(true);
  expect(isSameProcess({ ...identifyProcess(process.pid), startTime: '1' })).toBe(false);
});
