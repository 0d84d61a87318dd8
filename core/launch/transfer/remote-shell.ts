/** Runs scripts on one server, and tells a script that fails from a server that cannot be reached. */
import fs from 'node:fs';
import type { Server } from '../../servers/config/server.ts';
import type { Access, Connections } from '../../servers/ssh/connections.ts';
import type { RunOptions, RunResult } from '../../servers/transport/shell.ts';
import { AnnealError, errorCode, failure, toProblem } from '../../system/errors.ts';
import { appPath } from '../../system/paths.ts';
import { lastWords } from '../../system/processes.ts';
import { Unreachable } from '../spec/status.ts';

const CUT_OFF = ['connection-lost', 'timed-out', 'no-shell', 'no-channel'];
const DISK_FULL = /No space left|quota exceeded|File too large|File size limit|Wrote only \d+ of/i;

export const serverScript = (...names: string[]): string =>
  names.map((name) => fs.readFileSync(appPath('resources', 'server', `${name}.sh`), 'utf8')).join('\n');

/** A NUL after each, for scripts that read names. */
export const nulList = (names: string[]): string => names.map((name) => `${name}\0`).join('');

export class RemoteShell {
  readonly server: Server;
  readonly signal: AbortSignal | undefined;
  private readonly connections: Connections;
  private readonly access: Access;

  constructor(connections: Connections, server: Server, access: Access) {
    this.connections = connections;
    this.server = server;
    this.access = access;
    this.signal = access.signal;
  }

  /** Resolves with any exit status. */
  async tryRun(script: string, options: RunOptions = {}): Promise<RunResult> {
    const shell = await this.connections.shell(this.server, this.access).catch((error: unknown) => {
      throw errorCode(error) === 'cancelled' ? error : new Unreachable(toProblem(error));
    });
    return shell.run(script, { signal: this.signal, ...options }).catch((error: unknown) => {
      throw CUT_OFF.includes(errorCode(error) ?? '') ? new Unreachable(toProblem(error)) : error;
    });
  }

  /** Returns what the script printed. `doing` completes "Anneal could not …" should it fail. */
  async run(doing: string, script: string, options: RunOptions = {}): Promise<string> {
    const { status, stdout, stderr } = await this.tryRun(script, options);
    if (status === 0) return stdout;
    const { name, work_dir } = this.server;
    const message = `Anneal could not ${doing} on ${name}: ${lastWords(stderr, 2) || `status ${status}`}`;
    const hint = `Check that you may write to ${work_dir} there, or give the server another work folder.`;
    throw this.diskFull(stderr) ?? failure('server-failed', message, hint);
  }

  async remove(folder: string): Promise<void> {
    await this.run('delete its files', 'rm -rf -- "$folder"', { variables: { folder } });
  }

  /** Null unless that is what the output complains of. */
  diskFull(output: string): AnnealError | null {
    const message = `The disk of ${this.server.name} is full, or over its quota, at ${this.server.work_dir}.`;
    const hint = 'Free some space there, or give the server another work folder. Then try again.';
    return DISK_FULL.test(output) ? failure('disk-full', message, hint) : null;
  }
}
