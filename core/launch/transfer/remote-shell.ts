/** Runs scripts on one server, and tells a script that fails from a server that cannot be reached. */
import fs from 'node:fs';
import type { Server } from '../../servers/config/server.ts';
import type { LoginSession, Connections } from '../../servers/ssh/connections.ts';
import type { RunOptions, RunResult } from '../../servers/transport/shell.ts';
import { errorCode, failure, toProblem } from '../../system/errors.ts';
import { appPath } from '../../system/paths.ts';
import { outputTail } from '../../system/processes.ts';
import { Unreachable } from '../spec/status.ts';

const CUT_OFF = ['connection-lost', 'timed-out', 'no-shell', 'no-channel'];
const DISK_FULL = /No space left|quota exceeded|File too large|File size limit|Wrote only \d+ of/i;

export const serverScript = (...names: string[]): string =>
  names.map((name) => fs.readFileSync(appPath('resources', 'server', `${name}.sh`), 'utf8')).join('\n');

/** A NUL after each, for scripts that read names. */
export const nulList = (names: string[]): string => names.map((name) => `${name}\0`).join('');

/** Null unless that is what the output complains of. */
export function diskFull({ name, work_dir }: Server, output: string): Error | null {
  const message = `The disk of ${name} is full, or over its quota, at ${work_dir}.`;
  const hint = 'Free some space there, or give the server another work folder. Then try again.';
  return DISK_FULL.test(output) ? failure('disk-full', message, hint) : null;
}

export function remoteShell(connections: Connections, server: Server, access: LoginSession) {
  /** Resolves with any exit status. */
  async function tryRun(script: string, options: RunOptions = {}): Promise<RunResult> {
    const shell = await connections.shell(server, access).catch((error: unknown) => {
      throw errorCode(error) === 'cancelled' ? error : new Unreachable(toProblem(error));
    });
    return shell.run(script, { signal: access.signal, ...options }).catch((error: unknown) => {
      throw CUT_OFF.includes(errorCode(error) ?? '') ? new Unreachable(toProblem(error)) : error;
    });
  }

  /** Returns what the script printed. `doing` completes "Anneal could not …" should it fail. */
  async function run(doing: string, script: string, options: RunOptions = {}): Promise<string> {
    const { status, stdout, stderr } = await tryRun(script, options);
    if (status === 0) return stdout;
    const message = `Anneal could not ${doing} on ${server.name}: ${outputTail(stderr, 2) || `status ${status}`}`;
    const hint = `Check that you may write to ${server.work_dir} there, or give the server another work folder.`;
    throw diskFull(server, stderr) ?? failure('server-failed', message, hint);
  }

  const remove = (folder: string) =>
    run('delete its files', 'rm -rf -- "$folder"', { variables: { folder } });
  return { server, signal: access.signal, tryRun, run, remove };
}
export type RemoteShell = ReturnType<typeof remoteShell>;
