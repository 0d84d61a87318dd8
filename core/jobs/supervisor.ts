/**
 * The one process per workspace that owns what waits: it starts queued jobs in order and enforces stops. It
 * keeps no state of its own, so it can be killed at any moment, and it exits when there is nothing to wait for.
 */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { dispatcher, serve } from '../rpc/server.ts';
import { streamChannel } from '../rpc/stream-channel.ts';
import { remove, replaceFile } from '../system/files.ts';
import { acquireLock } from '../system/lock.ts';
import type { Executor } from './executor.ts';
import { advanceQueue } from './queue.ts';
import { listJobs } from './registry.ts';
import { jobStatus, type JobStatus } from './state.ts';
import { PROTOCOL, supervisorContract, supervisorFiles } from './supervisor-contract.ts';

const TICK_MS = 500;
const IDLE_MS = 5000;

/** A socket in a new folder that only this user can enter. A workspace's own path may be too long for one. */
function privateAddress(): { address: string; cleanUp: () => void } {
  if (process.platform === 'win32') {
    return { address: `\\\\.\\pipe\\anneal-${randomBytes(16).toString('hex')}`, cleanUp: () => {} };
  }
  const folder = fs.mkdtempSync(path.join(os.tmpdir().length < 70 ? os.tmpdir() : '/tmp', 'anneal-'));
  return { address: path.join(folder, 'socket'), cleanUp: () => remove(folder) };
}

export async function runSupervisor(executor: Executor): Promise<void> {
  const files = supervisorFiles();
  if (!(await acquireLock(files.lock, 200))) return;
  const { address, cleanUp } = privateAddress();
  process.on('exit', cleanUp);
  process.on('SIGTERM', () => process.exit());

  let active: JobStatus[] = [];
  let busyAt = Date.now();
  /** Only a wake can add to the active jobs, so between wakes the ended ones need no looking at. */
  function tick(everyJob: boolean): void {
    const jobs = (everyJob ? listJobs() : active).map(jobStatus);
    active = advanceQueue(jobs, executor, () => setImmediate(tick, false));
    if (active.length > 0) busyAt = Date.now();
    else if (!everyJob && Date.now() - busyAt > IDLE_MS) process.exit();
  }

  const call = dispatcher(supervisorContract, {
    hello: () => ({ protocol: PROTOCOL, pid: process.pid }),
    retire: () => void setImmediate(() => process.exit()),
    wake: () => tick(true),
  });
  await once(net.createServer((socket) => serve(streamChannel(socket), call)).listen(address), 'listening');
  replaceFile(files.address, address);
  tick(true);
  setInterval(tick, TICK_MS, false);
}
