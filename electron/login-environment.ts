/**
 * Asks the user's login shell for its variables. An app that is started from an icon lacks all that a profile sets,
 * such as PATH, SSH_AUTH_SOCK, HTTPS_PROXY and HF_TOKEN.
 */
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import os from 'node:os';
import path from 'node:path';
import { killTree } from '../core/system/processes.ts';

type Variables = Record<string, string>;

const PATIENCE_MS = 30_000;
const MAX_OUTPUT = 1 << 22;

/** Those of that one shell, those that have chosen the workspace which is open by now, and the app's own. */
const NOT_TAKEN =
  /^(_|PWD|OLDPWD|SHLVL|TERM|HOME|TMPDIR|NODE_OPTIONS|(XDG|ELECTRON)_\w+|ANNEAL_(HOME|NODE|APP_ROOT|READING_ENVIRONMENT))$/;

/** Windows gives every program the user's variables, and a terminal has run the profile already. */
export const lacksLoginEnvironment = ({ TERM } = process.env): boolean =>
  process.platform !== 'win32' && (!TERM || TERM === 'dumb');

function loginShell(): string {
  try {
    return process.env.SHELL || os.userInfo().shell || '/bin/sh';
  } catch {
    return '/bin/sh';
  }
}

function parseVariables(listing: string): Variables {
  const entries = listing.split('\0').map((entry) => /^([A-Za-z_]\w*)=(.*)$/s.exec(entry));
  return Object.fromEntries(
    entries.flatMap((found) => (found && !NOT_TAKEN.test(found[1]) ? [[found[1], found[2]]] : [])),
  );
}

/** It never fails: a shell that is missing, broken or too slow gives no variables. */
export function readLoginEnvironment(shell = loginShell(), patienceMs = PATIENCE_MS): Promise<Variables> {
  // A profile may print anything, before and after. This line means the same to sh, zsh, fish and csh.
  const mark = randomBytes(8).toString('hex');
  const command = `/bin/echo ${mark}; /usr/bin/env -0; /bin/echo ${mark}`;
  // Much is set only for an interactive shell. csh takes -l only alone.
  const flags = /^t?csh$/.test(path.basename(shell)) ? ['-i', '-c'] : ['-i', '-l', '-c'];
  return new Promise<Variables>((resolve) => {
    const child = spawn(shell, [...flags, command], {
      env: { ...process.env, ANNEAL_READING_ENVIRONMENT: '1' },
      stdio: ['ignore', 'pipe', 'ignore'],
      detached: true,
    });
    function finish(variables: Variables): void {
      clearTimeout(timer);
      child.stdout.destroy();
      resolve(variables);
    }
    const timer = setTimeout(() => {
      finish({});
      if (child.pid && child.exitCode === null && !child.signalCode) killTree(child.pid);
    }, patienceMs);
    let output = '';
    // The end of the output is not waited for: an agent that the profile has started may keep it open.
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(-MAX_OUTPUT);
      const parts = output.split(`${mark}\n`);
      if (parts.length > 2) finish(parseVariables(parts[1]));
    });
    child.stdout.once('end', () => finish({}));
    child.once('error', () => finish({})).unref();
  }).catch(() => ({}));
}
