/** Reaches the workspace's supervisor, starting one if there is none. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../rpc/client.ts';
import { streamChannel } from '../rpc/stream-channel.ts';
import { failure } from '../system/errors.ts';
import { readTextIfPresent } from '../system/files.ts';
import { isLocked } from '../system/lock.ts';
import { appPath, childEnvironment, nodeExecutable } from '../system/paths.ts';
import { lastWords } from '../system/processes.ts';
import { PROTOCOL, supervisorFiles, type supervisorContract } from './supervisor-contract.ts';

const PATIENCE_MS = 20_000;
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

async function tryWaking(): Promise<'woken' | 'absent' | 'newer'> {
  const address = readTextIfPresent(supervisorFiles().address);
  if (!address) return 'absent';
  const socket = net.connect(address).setTimeout(PATIENCE_MS, () => socket.destroy());
  try {
    await once(socket, 'connect');
    const call = connect<typeof supervisorContract>(streamChannel(socket));
    const { protocol } = await call('hello', {});
    if (protocol > PROTOCOL) return 'newer';
    // Workers are detached, so an older supervisor can make way at any time.
    await call(protocol === PROTOCOL ? 'wake' : 'retire', {});
    return protocol === PROTOCOL ? 'woken' : 'absent';
  } catch {
    return 'absent';
  } finally {
    socket.destroy();
  }
}

export async function wakeSupervisor(): Promise<void> {
  const files = supervisorFiles();
  let startedAt = 0;
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(20)) {
    if (isLocked(files.lock)) {
      const outcome = await tryWaking();
      if (outcome === 'woken') return;
      if (outcome === 'newer')
        throw failure('newer-supervisor', 'A newer Anneal is running this workspace.', 'Use that version.');
    } else if (Date.now() - startedAt > RESTART_MS) {
      startedAt = Date.now();
      startSupervisor();
    }
  }
  throw failure(
    'no-supervisor',
    `The process that starts jobs does not answer. ${lastWords(readTextIfPresent(files.log) ?? '')}`.trim(),
    `The job is saved, and starts once it does. See ${files.log}.`,
  );
}

/** For hosts that watch active jobs: brings back a supervisor that was killed. */
export async function keepSupervisor(): Promise<void> {
  if (!isLocked(supervisorFiles().lock)) await wakeSupervisor();
}
