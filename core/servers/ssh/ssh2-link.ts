/** A connection over ssh2: direct, through a jump host's connection, or through a ProxyCommand. */
import { once } from 'node:events';
import net from 'node:net';
import { Duplex } from 'node:stream';
import ssh2, { type AuthHandlerMiddleware, type ClientChannel, type ServerHostKeyAlgorithm } from 'ssh2';
import { failure } from '../../system/errors.ts';
import { outputTail, windowsProgram } from '../../system/processes.ts';
import { processPipe, type Environment } from '../transport/local.ts';
import { REMOTE_COMMAND, type Link, type Pipe } from '../transport/shell.ts';
import { loginRefused, loginSteps } from './authenticate.ts';
import { handshake, unreachable, type Handshake } from './handshake.ts';
import { isTrusted, keysKnownFor, verifyHostKey } from './known-hosts.ts';
import type { LoginPrompter } from './questions.ts';
import type { Target } from './target.ts';

export const KEEPALIVE = { intervalSec: 10, misses: 3 };

export interface Ssh2Link extends Link {
  /** A TCP connection from this server onwards. */
  forward(to: Target): Promise<Duplex>;
}

const HOST_KEY_ALGORITHMS: ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
];

/** The known types come first, or a server would show a key that only seems to have changed. */
function hostKeyAlgorithms(target: Target): ServerHostKeyAlgorithm[] {
  const known = keysKnownFor(target).flatMap(({ marker, type }) => (marker ? [] : type));
  const isKnown = (algorithm: string) => Number(known.includes(algorithm.replace(/^rsa-.*/, 'ssh-rsa')));
  return HOST_KEY_ALGORITHMS.toSorted((a, b) => isKnown(b) - isKnown(a));
}

async function throughCommand(target: Target, command: string, environment: Environment, steps: Handshake) {
  const pipe = await (process.platform === 'win32'
    ? processPipe(windowsProgram('cmd.exe'), ['/d', '/s', '/c', `"${command}"`], environment)
    : processPipe('/bin/sh', ['-c', `exec ${command}`], environment));
  let said = '';
  pipe.stdin.on('error', () => {});
  pipe.stderr.on('data', (chunk: Buffer) => (said = (said + chunk.toString()).slice(-2000)));
  const socket = new Duplex({
    read: () => void pipe.stdout.resume(),
    write: (chunk: Buffer, _, done) => void pipe.stdin.write(chunk, () => done()),
    final: (done) => void pipe.stdin.end(done),
    destroy: (error, done) => (pipe.close(), done(error)),
  });
  pipe.stdout.on('data', (chunk) => socket.push(chunk) || pipe.stdout.pause());
  const closings = [pipe.stdout, pipe.stderr].map((each) => new Promise((done) => each.once('close', done)));
  void Promise.all(closings).then(() => {
    steps.fail(unreachable(target, `its ProxyCommand ended (${outputTail(said, 2) || 'it said nothing'})`));
    socket.destroy();
  });
  return socket;
}

function toPipe(channel: ClientChannel): Pipe {
  channel.on('error', () => {});
  return {
    stdin: channel,
    stdout: channel,
    stderr: channel.stderr,
    close() {
      channel.eof();
      channel.close();
      channel.resume().stderr.resume();
    },
  };
}

export async function connectSsh2(
  target: Target,
  via: Ssh2Link | null,
  environment: Environment,
  ask: LoginPrompter,
  signal: AbortSignal,
): Promise<Ssh2Link> {
  const client = new ssh2.Client();
  let socket: Duplex | undefined;
  let hostKey: Buffer | undefined;
  const ended = new AbortController();
  const closed = once(ended.signal, 'abort');
  function close(): void {
    ended.abort();
    socket?.destroy();
    // A forwarded channel closes only when the jump host agrees, and ssh2 ends its own channels on this event.
    if (via) socket?.emit('close');
  }

  async function begin(steps: Handshake): Promise<void> {
    const { inquire, succeed, fail } = steps;
    if (via) socket = await via.forward(target);
    else if (target.proxyCommand)
      socket = await throughCommand(target, target.proxyCommand, environment, steps);
    else socket = net.connect({ host: target.hostname, port: target.port, noDelay: true });
    socket.on('error', fail);
    if (ended.signal.aborted) return close();

    const login = loginSteps(target, steps);
    const authHandler: AuthHandlerMiddleware = (methods, partial, next) =>
      void login
        .next({ methods, partial })
        .then(({ value }) => next(value))
        .catch(fail);
    const name = `${target.user}@${target.alias}`;
    client
      .on('ready', succeed)
      .on('change password', () => fail(loginRefused(name, ': the password has expired')))
      .on('error', (error) => {
        // ssh2 goes on to the next key by itself.
        if (error.level === 'agent') return;
        fail(/too many auth/i.test(error.message) ? loginRefused(name, ' after too many keys') : error);
        close();
      })
      .once('close', () => {
        fail(unreachable(target, 'it closed the connection'));
        close();
      })
      .connect({
        sock: socket,
        username: target.user,
        readyTimeout: 0,
        keepaliveInterval: 1000 * KEEPALIVE.intervalSec,
        keepaliveCountMax: KEEPALIVE.misses,
        algorithms: { serverHostKey: hostKeyAlgorithms(target) },
        authHandler,
        hostVerifier(key: Buffer, done: (trusted: boolean) => void) {
          if (hostKey) return done(hostKey.equals(key));
          hostKey = key;
          verifyHostKey(target, key, inquire)
            .then(() => done(true))
            .catch(fail);
        },
      });
  }

  await handshake(target, ask, signal, begin, close);
  const lost = () =>
    failure('connection-lost', `The connection to ${target.alias} was lost.`, 'Check the network.');
  return {
    closed,
    close,
    verify: () => void isTrusted(target, hostKey as Buffer),
    open: () =>
      new Promise((resolve, reject) => {
        if (ended.signal.aborted || !socket?.writable) return reject(lost());
        client.exec(REMOTE_COMMAND, (error, channel) => {
          if (!error) return resolve(toPipe(channel));
          const message = `${target.alias} does not allow another command (${error.message}).`;
          reject(ended.signal.aborted ? lost() : failure('no-channel', message, 'Try again later.'));
        });
      }),
    forward: (to) =>
      new Promise((resolve, reject) => {
        client.forwardOut('127.0.0.1', 0, to.hostname, to.port, (error, channel) => {
          if (!error) return resolve(channel);
          const cause = error.message.replace(/^.*failure: /, '');
          reject(unreachable(to, `the jump host ${target.alias} says "${cause}"`));
        });
      }),
  };
}
