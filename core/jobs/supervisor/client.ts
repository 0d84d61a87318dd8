/** How a host finds and calls the workspace's supervisor. It starts one if there is none. */
import { randomBytes } from 'node:crypto';
import os from 'node:os';
import path from 'node:path';
import { z } from 'zod';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../rpc/client.ts';
import { noInput, type Contract, type Caller } from '../../rpc/protocol.ts';
import { streamChannel } from '../../rpc/stream-channel.ts';
import { errorCode, failure } from '../../system/errors.ts';
import { remove, readTextIfPresent, statIfPresent } from '../../system/files.ts';
import { isLocked } from '../../system/lock.ts';
import { workspacePath, appPath, childEnvironment, nodeExecutable } from '../../system/paths.ts';
import { outputTail } from '../../system/processes.ts';

const TIMEOUT_MS = 20_000;
const RESTART_MS = 2000;

/** Raise it whenever an older supervisor could not serve this version's jobs and calls. */
export const PROTOCOL = 9;

export function supervisorFiles() {
  const at = (name: string) => workspacePath('supervisor', name);
  return {
    root: at(''),
    lock: at('lock'),
    address: at('address'),
    log: at('log.txt'),
    /** Touched by hosts that show active jobs. Servers are polled less often while nobody watches. */
    watched: at('watched'),
  };
}

/** A socket in a new folder that only this user can enter. A workspace's own path may be too long for one. */
export function privateAddress(): { address: string; cleanUp: () => void } {
  if (process.platform === 'win32') {
    return { address: `\\\\.\\pipe\\anneal-${randomBytes(16).toString('hex')}`, cleanUp: () => {} };
  }
  const folder = fs.mkdtempSync(path.join(os.tmpdir().length < 70 ? os.tmpdir() : '/tmp', 'anneal-'));
  return { address: path.join(folder, 'socket'), cleanUp: () => remove(folder) };
}

export const supervisorContract = {
  // These two never change, so that any version can replace any other.
  hello: { input: noInput, output: z.object({ protocol: z.number(), pid: z.number() }) },
  retire: { input: noInput, output: z.void() },
  /** Reads the job folders now. */
  wake: { input: noInput, output: z.void() },
} satisfies Contract;

function startSupervisor(): void {
  const files = supervisorFiles();
  fs.mkdirSync(files.root, { recursive: true, mode: 0o700 });
  const log = fs.openSync(files.log, 'a');
  spawn(nodeExecutable(), [appPath('dist', 'node', 'supervisor.mjs')], {
    cwd: files.root,
    env: childEnvironment(),
    stdio: ['ignore', log, log],
    detached: true,
    windowsHide: true,
  })
    .on('error', (error) => fs.appendFileSync(files.log, `${error.message}\n`))
    .unref();
  fs.closeSync(log);
}

interface Connection {
  call: Caller<Contract>;
  close: () => void;
}

async function tryConnecting(): Promise<Connection | 'absent' | 'newer'> {
  const address = readTextIfPresent(supervisorFiles().address);
  if (!address) return 'absent';
  const socket = net.connect(address).setTimeout(TIMEOUT_MS, () => socket.destroy());
  let protocol = 0;
  try {
    await once(socket, 'connect');
    const call = connect<Contract & typeof supervisorContract>(streamChannel(socket));
    ({ protocol } = await call('hello', {}));
    if (protocol === PROTOCOL) {
      socket.setTimeout(0);
      return { call, close: () => socket.destroy() };
    }
    // Workers are detached, so an older supervisor can make way at any time.
    if (protocol < PROTOCOL) await call('retire', {});
  } catch {
    // It is still starting, or has just left.
  }
  socket.destroy();
  return protocol > PROTOCOL ? 'newer' : 'absent';
}

/** By workspace, so that calls which come together start one supervisor. */
const startedAt = new Map<string, number>();

async function reachSupervisor(): Promise<Connection> {
  const files = supervisorFiles();
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline; await sleep(20)) {
    if (isLocked(files.lock)) {
      const outcome = await tryConnecting();
      if (outcome === 'newer')
        throw failure('newer-supervisor', 'A newer Anneal is running this workspace.', 'Use that version.');
      if (outcome === 'absent') continue;
      startedAt.delete(files.root);
      return outcome;
    }
    if (Date.now() - (startedAt.get(files.root) ?? 0) > RESTART_MS) {
      startedAt.set(files.root, Date.now());
      startSupervisor();
    }
  }
  throw failure(
    'no-supervisor',
    `The process that starts jobs and reaches servers does not answer. ${outputTail(readTextIfPresent(files.log) ?? '')}`.trim(),
    `Jobs are saved, and start once it does. See ${files.log}.`,
  );
}

/** Makes calls that a feature has added to the supervisor, which stays until `work` is done. */
export async function withSupervisor<Calls extends Contract, Result>(
  work: (call: Caller<Calls>) => Promise<Result>,
): Promise<Result> {
  const { call, close } = await reachSupervisor();
  try {
    return await work(call);
  } finally {
    close();
  }
}

/** Repeats work that has failed with this code, once. */
export const retryOnce = <Result>(code: string, work: () => Promise<Result>): Promise<Result> =>
  work().catch((error: Error) => (errorCode(error) === code ? work() : Promise.reject(error)));

export async function wakeSupervisor(): Promise<void> {
  // One that is killed between the greeting and the call is replaced.
  await retryOnce('disconnected', () =>
    withSupervisor<typeof supervisorContract, void>((call) => call('wake', {})),
  );
}

/** For hosts that watch active jobs: brings back a supervisor that was killed. */
export async function keepSupervisorAlive(): Promise<void> {
  const { lock, watched } = supervisorFiles();
  if (!isLocked(lock)) await wakeSupervisor();
  if (Date.now() - (statIfPresent(watched)?.mtimeMs ?? 0) > 1000)
    await fs.promises.writeFile(watched, '').catch(() => {});
}
