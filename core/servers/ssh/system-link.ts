/**
 * A connection through the system's ssh, for what ssh2 cannot do. One master process logs in, with its questions
 * relayed through SSH_ASKPASS, and every command shares its connection.
 */
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { once } from 'node:events';
import net from 'node:net';
import { privateAddress } from '../../jobs/supervisor/client.ts';
import { refusal } from '../../system/errors.ts';
import { appPath, nodeExecutable } from '../../system/paths.ts';
import { outputTail } from '../../system/processes.ts';
import { processPipe, type Environment } from '../transport/local.ts';
import { REMOTE_COMMAND, type Link, type Pipe } from '../transport/shell.ts';
import { loginRefused } from './authenticate.ts';
import { handshake, unreachable, type Handshake } from './handshake.ts';
import { isUsableKey } from './keys.ts';
import { changedKey, keysKnownFor } from './known-hosts.ts';
import { newQuestion, type LoginPrompter } from './questions.ts';
import { KEEPALIVE } from './ssh2-link.ts';
import { addressFlags, type Address, type Target } from './target.ts';

const BEYOND_SSH2 = ['certificatefile', 'pkcs11provider', 'knownhostscommand', 'revokedhostkeys'];

function hasKerberosTicket(environment: Environment): Promise<boolean> {
  const options = { env: environment, timeout: 2000, windowsHide: true };
  return new Promise((resolve) => execFile('klist', ['-s'], options, (error) => resolve(!error)));
}

/** Certificates, FIDO keys, smart cards and Kerberos, on any hop. */
export async function needsSystemSsh(target: Target, environment: Environment): Promise<boolean> {
  // There it cannot be used, and another key or a password may still serve.
  if (process.platform === 'win32') return false;
  const { settings, identityFiles, jump } = target;
  return (
    BEYOND_SSH2.some((key) => settings[key]?.some((value) => value !== 'none')) ||
    identityFiles.some((file) => fs.existsSync(`${file}-cert.pub`) || !isUsableKey(file)) ||
    keysKnownFor(target).some(({ marker }) => marker === '@cert-authority') ||
    (settings.gssapiauthentication?.[0] === 'yes' && (await hasKerberosTicket(environment))) ||
    (jump !== null && needsSystemSsh(jump, environment))
  );
}

const options = (values: Record<string, string | number>) =>
  Object.entries(values).flatMap(([key, value]) => ['-o', `${key}=${value}`]);
const quoted = (file: string) => `"${file.replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;

/** `request` is the kind that ssh names, a colon, and its prompt. */
async function answer(
  target: Target,
  request: string,
  { inquire, expectPerson }: Handshake,
): Promise<string> {
  const [, kind, prompt] = /^(\w*):(.*)$/s.exec(request) ?? [];
  // Such as "Confirm user presence": ssh waits for a touch, and for no answer.
  if (kind === 'none') {
    expectPerson();
    return '';
  }
  if (kind === 'confirm' || prompt.includes('(yes/no')) {
    await inquire(newQuestion(`Trust ${target.alias}?`, prompt.replace(/\s*Are you sure.*/s, '')));
    return 'yes';
  }
  const fields = [{ label: prompt.replace(/:?\s*$/, ''), secret: true }];
  const answers = await inquire(newQuestion(`Log in to ${target.user}@${target.alias}`, '', fields));
  return answers?.[0] ?? '';
}

function explainExit(target: Target, stderr: string): Error {
  if (/IDENTIFICATION HAS CHANGED/.test(stderr)) {
    const name = /Host key for (\S+) has changed/.exec(stderr)?.[1] ?? target.hostKeyName;
    return changedKey(name, '', /Offending .* in (.*):\d+/.exec(stderr)?.[1] ?? target.userKnownHosts[0]);
  }
  const words = outputTail(stderr, 2) || 'ssh ended without a word';
  return /Permission denied|Too many auth|Host key verification failed/.test(stderr)
    ? loginRefused(`${target.user}@${target.alias}`, ` (${words})`)
    : unreachable(target, words);
}

export async function connectSystemSsh(
  address: Address,
  target: Target,
  environment: Environment,
  ask: LoginPrompter,
  signal: AbortSignal,
): Promise<Link> {
  if (process.platform === 'win32')
    throw refusal(
      'bad-ssh-config',
      `${target.alias} is set to use the system's ssh, which cannot share a login on Windows.`,
      'Turn off the server\'s "system_ssh", or run Anneal in WSL.',
    );
  const { address: control, cleanUp } = privateAddress();
  const askpass = net.createServer({ allowHalfOpen: true }).listen(`${control}-ask`);
  const ssh = (flags: string[], command: string, extra: Environment = {}) => {
    const always = options({
      ControlPath: quoted(control),
      RemoteCommand: 'none',
      ClearAllForwardings: 'yes',
    });
    const args = [...addressFlags(address, environment), '-T', '-a', '-x', ...always, ...flags];
    return processPipe('ssh', [...args, '--', address.host, command], { ...environment, ...extra });
  };
  let master: Pipe | undefined;
  const ended = new AbortController();
  const closed = once(ended.signal, 'abort');
  function close(): void {
    ended.abort();
    master?.close();
    cleanUp();
  }

  async function begin(steps: Handshake): Promise<void> {
    askpass.on('error', steps.fail).on('connection', (socket) => {
      let request = '';
      socket.setEncoding('utf8').on('error', () => {});
      socket.on('data', (text: string) => (request += text));
      socket.on('end', () => {
        // ssh sends an empty password when its question goes unanswered, so it is ended first.
        const abandon = (error: unknown) => (steps.fail(error), close(), socket.destroy());
        answer(target, request, steps).then((text) => socket.end(`${text}\n`), abandon);
      });
    });
    const flags = options({
      ControlMaster: 'yes',
      ControlPersist: 'no',
      NumberOfPasswordPrompts: 1,
      ServerAliveInterval: KEEPALIVE.intervalSec,
      ServerAliveCountMax: KEEPALIVE.misses,
      StrictHostKeyChecking: { ask: 'ask', accept: 'accept-new', refuse: 'yes' }[target.newHostKeys],
      UserKnownHostsFile: target.userKnownHosts.map(quoted).join(' ') || 'none',
    });
    const keys = target.identityFiles.flatMap((file) => options({ IdentityFile: quoted(file) }));
    // `cat` echoes a token to show that the login is done, and ends when this process does.
    master = await ssh([...flags, ...keys], 'cat', {
      SSH_ASKPASS: appPath('resources', 'askpass.sh'),
      SSH_ASKPASS_REQUIRE: 'force',
      DISPLAY: environment.DISPLAY || 'none',
      ANNEAL_ASKPASS: `${control}-ask`,
      ANNEAL_NODE: nodeExecutable(),
    });
    if (ended.signal.aborted) return close();
    const token = randomUUID();
    const printed = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      master[name].on('data', (chunk: Buffer) => {
        printed[name] = (printed[name] + chunk.toString()).slice(-4000);
        if (printed.stdout.includes(token)) steps.succeed();
      });
    }
    master.stdin.on('error', () => {}).write(`${token}\n`);
    master.stderr.once('close', () => {
      steps.fail(explainExit(target, printed.stderr));
      close();
    });
  }

  await handshake(target, ask, signal, begin, close).finally(() => askpass.close());
  // Should the master be gone, ssh would log in afresh. A proxy that fails prevents that.
  const sharing = options({ ControlMaster: 'no', ProxyCommand: 'false', LogLevel: 'QUIET' });
  return { closed, close, open: () => ssh(sharing, REMOTE_COMMAND) };
}
