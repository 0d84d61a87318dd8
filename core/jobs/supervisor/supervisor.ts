/**
 * The one process per workspace that owns what waits: it starts queued jobs in order and enforces stops. It
 * keeps no state of its own, so it can be killed at any moment, and it exits when there is nothing to wait for.
 */
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { keepAwake } from '../../preferences/keep-awake.ts';
import type { Contract, Handlers } from '../../rpc/protocol.ts';
import { dispatcher, serve } from '../../rpc/server.ts';
import { streamChannel } from '../../rpc/stream-channel.ts';
import { replaceFile } from '../../system/files.ts';
import { acquireLock } from '../../system/lock.ts';
import { isActive } from '../store/job-state.ts';
import { listJobs } from '../store/registry.ts';
import { jobStatus, type JobStatus } from '../store/state.ts';
import { privateAddress, PROTOCOL, supervisorContract, supervisorFiles } from './client.ts';
import { advanceQueue, type Executor } from './queue.ts';

const TICK_MS = 500;
const IDLE_MS = 5000;

/** What a feature adds to the supervisor. */
export interface SupervisorFeature {
  /** Its calls, and a handler for each. A host reaches them through `withSupervisor`. */
  contract: Contract;
  handlers: object;
  /** Told on every tick of the active jobs that are on servers. */
  follow?(jobs: JobStatus[]): void;
  /** Told on every tick of all the active jobs. */
  observe?(jobs: JobStatus[]): void;
  /** Called on every tick. The supervisor stays while a feature is in use, or a host is connected. */
  isInUse?(): boolean;
  /** Called as the process exits. */
  close(): void;
}

export async function runSupervisor(executor: Executor, features: SupervisorFeature[] = []): Promise<void> {
  const files = supervisorFiles();
  if (!(await acquireLock(files.lock, 200))) return;
  const { address, cleanUp } = privateAddress();
  process.on('exit', () => [cleanUp(), ...features.map((feature) => feature.close())]);
  process.on('SIGTERM', () => process.exit());

  let active: JobStatus[] = [];
  let hosts = 0;
  let busyAt = Date.now();
  /** Only a wake can add to the active jobs, so between wakes the ended ones need not be read. */
  function tick(everyJob: boolean): void {
    const jobs = (everyJob ? listJobs() : active).map(jobStatus);
    const onServers = jobs.filter(({ remote, state }) => remote && isActive(state));
    const local = jobs.filter(({ remote }) => !remote);
    for (const feature of features) feature.follow?.(onServers);
    active = [...advanceQueue(local, executor, () => setImmediate(tick, false)), ...onServers];
    for (const feature of features) feature.observe?.(active);
    keepAwake(active.some(({ remote }) => !remote));
    // Once the workspace is deleted, no host can find what a feature keeps.
    const isKept = features.filter((feature) => feature.isInUse?.()).length > 0 && fs.existsSync(files.lock);
    if (active.length > 0 || hosts > 0 || isKept) busyAt = Date.now();
    else if (!everyJob && Date.now() - busyAt > IDLE_MS) process.exit();
  }

  const own: Handlers<typeof supervisorContract> = {
    hello: () => ({ protocol: PROTOCOL, pid: process.pid }),
    retire: () => void setImmediate(() => process.exit()),
    wake: () => tick(true),
  };
  const parts = [{ contract: supervisorContract, handlers: own }, ...features];
  const call = dispatcher(
    Object.assign({}, ...parts.map(({ contract }) => contract)) as Contract,
    Object.assign({}, ...parts.map(({ handlers }) => handlers)) as Handlers<Contract>,
  );
  const server = net.createServer((socket) => {
    hosts++;
    socket.once('close', () => {
      hosts--;
      busyAt = Date.now();
    });
    serve(streamChannel(socket), call);
  });
  await once(server.listen(address), 'listening');
  replaceFile(files.address, address);
  tick(true);
  setInterval(tick, TICK_MS, false);
}
