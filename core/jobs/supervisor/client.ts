/** Reaches the workspace's supervisor, starting one if there is none. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../rpc/client.ts';
import type { Caller, Contract } from '../../rpc/protocol.ts';
import { streamChannel } from '../../rpc/stream-channel.ts';
import { errorCode, failure } from '../../system/errors.ts';
import { readTextIfPresent, statIfPresent } from '../../system/files.ts';
import { isLocked } from '../../system/lock.ts';
import { appPath, childEnvironment, nodeExecutable } from '../../system/paths.ts';
import { lastWords } from '../../system/processes.ts';
import { PROTOCOL, supervisorFiles, type supervisorContract } from './contract.ts';

const TIMEOUT_MS = 20_000;
const RESTART_MS = 2000;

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
    `The process that starts jobs and reaches servers does not answer. ${lastWords(readTextIfPresent(files.log) ?? '')}`.trim(),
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

export async function wakeSupervisor(): Promise<void> {
  const wake = () => withSupervisor<typeof supervisorContract, void>((call) => call('wake', {}));
  // One that is killed between the greeting and the call is replaced.
  await wake().catch((error: unknown) => {
    if (errorCode(error) !== 'disconnected') throw error;
    return wake();
  });
}

/** For hosts that watch active jobs: brings back a supervisor that was killed. */
export async function keepSupervisor(): Promise<void> {
  const { lock, watched } = supervisorFiles();
  if (!isLocked(lock)) await wakeSupervisor();
  if (Date.now() - (statIfPresent(watched)?.mtimeMs ?? 0) > 1000)
    await fs.promises.writeFile(watched, '').catch(() => {});
}
