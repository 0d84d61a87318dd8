/** Pipes to processes on this machine, and this machine as a server. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { failure } from '../../system/errors.ts';
import { runScript } from './run.ts';
import { REMOTE_COMMAND, type Pipe, type Shell } from './shell.ts';

/** The variables of the host that asked. The supervisor's own are those of whoever happened to start it. */
export type Environment = Record<string, string | undefined>;

/** In a process group of its own, as under sshd, so that a script that signals its group hits nothing else. */
export async function processPipe(command: string, args: string[], environment: Environment): Promise<Pipe> {
  // Windows has no such groups. There a detached process has no console, and whatever it starts opens one.
  const child = spawn(command, args, {
    env: environment,
    detached: process.platform !== 'win32',
    windowsHide: true,
    // cmd.exe does not read the quoting of other programs.
    windowsVerbatimArguments: command.endsWith('cmd.exe'),
  });
  try {
    await once(child, 'spawn');
  } catch (error) {
    const message = `${command} could not be started on this machine: ${(error as Error).message}.`;
    throw failure('no-program', message, 'Install it, or put it on the PATH.');
  }
  const { stdin, stdout, stderr } = child;
  return {
    stdin,
    stdout,
    stderr,
    close() {
      for (const stream of [stdin, stdout, stderr]) stream.destroy();
      child.kill();
    },
  };
}

export function localShell(name: string, environment: Environment): Shell {
  const [bash, ...args] = REMOTE_COMMAND.split(' ');
  const open = () => processPipe(bash, args, environment);
  // A script starts in the home folder, as it does over ssh.
  return { run: (script, options) => runScript(name, open, `cd 2>/dev/null; ${script}`, options) };
}
