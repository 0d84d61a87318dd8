/** The supervisor's connections: one per server and per jump host, opened on demand and again after a loss. */
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode } from '../../system/errors.ts';
import type { Server } from '../config/server.ts';
import { localShell, type Environment } from '../transport/local.ts';
import { runScript } from '../transport/run.ts';
import type { Link, Pipe, Shell } from '../transport/shell.ts';
import { homeOf } from './config-file.ts';
import type { LoginPrompter } from './questions.ts';
import { SharedLogin } from './shared-login.ts';
import { connectSsh2, type Ssh2Link } from './ssh2-link.ts';
import { connectSystemSsh, needsSystemSsh } from './system-link.ts';
import { addressOf, resolveTarget, type Target } from './target.ts';

/** On whose behalf a server is reached. */
export interface LoginSession {
  environment: Environment;
  /** Without it, a login that has a question fails with the code `login-needed`. */
  ask?: LoginPrompter;
  /** The user has asked for this, so a login that failed before may be tried again. */
  retry?: boolean;
  signal?: AbortSignal;
}

interface Connection {
  link: Link;
  open: ReturnType<typeof limitChannels>;
  /** The commands that run on it, and the connections that go through it. */
  users: number;
  usedAt: number;
  /** The user typed a password or a code for it. */
  typed: boolean;
}

type Dial = (ask: LoginPrompter, signal: AbortSignal) => Promise<Link>;

const IDLE_MS = 30 * 60_000;

/** sshd allows ten by default, and frees one a moment after its command has ended. */
const MAX_CHANNELS = 8;
const RETRY_MS = 100;
const RETRIES = 20;

/** Failures that another attempt would only repeat, and that may count towards a ban. */
const NOT_RETRIED = /^(login-|host-key-)/;

/** Servers with the same key share a connection. */
export function connectionKey(server: Server, environment: Environment): string {
  if (server.local) return JSON.stringify(environment);
  return JSON.stringify([addressOf(server), server.system_ssh, homeOf(environment)]);
}

const hopKey = (hop: Target): string =>
  JSON.stringify([hop.user, hop.hostname, hop.port, hop.userKnownHosts, hop.jump && hopKey(hop.jump)]);

/** Keeps the commands on a connection within what its server allows. Each holds a channel until `over` is aborted. */
function limitChannels(link: Link): (over: AbortSignal) => Promise<Pipe> {
  const freed = new EventEmitter().setMaxListeners(0);
  let taken = 0;
  let running = 0;

  return async (over) => {
    while (taken >= MAX_CHANNELS) await once(freed, 'freed', { signal: over });
    over.throwIfAborted();
    taken++;
    let pipe: Pipe | undefined;
    over.addEventListener('abort', () => {
      taken--;
      if (pipe) running--;
      freed.emit('freed');
    });
    for (let refusals = 0; !pipe;) {
      try {
        pipe = await link.open();
      } catch (error) {
        // A server with a lower limit takes the next command once an earlier one has ended.
        if (errorCode(error) !== 'no-channel' || ++refusals > RETRIES) throw error;
        if (running > 0) await once(freed, 'freed', { signal: over }).then(() => (refusals = 0));
        await sleep(RETRY_MS, null, { signal: over });
      }
    }
    if (!over.aborted) running++;
    return pipe;
  };
}

function use(connection: Connection, until: Promise<unknown>): void {
  const release = () => {
    connection.users--;
    connection.usedAt = Date.now();
  };
  connection.users++;
  until.then(release, release);
}

export class Connections {
  private readonly open = new Map<string, Connection>();
  private readonly logins = new Map<string, SharedLogin<Connection>>();
  private readonly failures = new Map<string, Error>();

  /** Logs in if need be. The shell lasts as long as its connection: after `connection-lost`, ask for another. */
  async shell(server: Server, access: LoginSession): Promise<Shell> {
    const { environment, retry } = access;
    if (server.local) return localShell(server.name, environment);
    const connection = await this.connect(connectionKey(server, environment), access, async (ask, signal) => {
      const address = addressOf(server);
      const target = await resolveTarget(address, environment);
      return server.system_ssh || (await needsSystemSsh(target, environment))
        ? connectSystemSsh(address, target, environment, ask, signal)
        : this.dial(target, { environment, retry, ask, signal }, access.ask !== undefined);
    });
    return {
      run(script, options) {
        const running = runScript(server.name, connection.open, script, options);
        use(connection, running);
        return running;
      },
    };
  }

  isOpen(server: Server, environment: Environment): boolean {
    return this.open.has(connectionKey(server, environment));
  }

  /** Closes what has long been idle, and says whether anything is left that the user would have to type for again. */
  closeIdle(): boolean {
    const connections = [...this.open.values()];
    for (const { link, users, usedAt } of connections) {
      if (users === 0 && Date.now() - usedAt > IDLE_MS) link.close();
    }
    return connections.some(({ typed }) => typed);
  }

  close(): void {
    for (const { link } of this.open.values()) link.close();
  }

  private async dial(
    target: Target,
    access: LoginSession & { ask: LoginPrompter; signal: AbortSignal },
    attended: boolean,
  ): Promise<Link> {
    const { jump } = target;
    const { environment } = access;
    const dialHop: Dial = (ask, signal) => this.dial(jump as Target, { ...access, ask, signal }, attended);
    const hop = jump && (await this.connect(hopKey(jump), access, dialHop, attended));
    const via = (hop?.link ?? null) as Ssh2Link | null;
    const link = await connectSsh2(target, via, environment, access.ask, access.signal);
    if (hop) use(hop, link.closed);
    return link;
  }

  /** `attended` says that someone is there to answer, which is all that a `login-needed` was waiting for. */
  private async connect(
    key: string,
    { ask, retry, signal }: LoginSession,
    dial: Dial,
    attended = ask !== undefined,
  ): Promise<Connection> {
    const known = this.open.get(key);
    if (known) {
      if (retry) known.link.verify?.();
      known.usedAt = Date.now();
      return known;
    }
    const underWay = this.logins.get(key);
    if (underWay && !underWay.isAbandoned) return underWay.join(ask, signal);
    const failed = this.failures.get(key);
    if (failed && !retry && !(attended && errorCode(failed) === 'login-needed')) throw failed;

    this.failures.delete(key);
    const login: SharedLogin<Connection> = new SharedLogin(async (askAll, abandoned) => {
      try {
        const link = await dial(askAll, abandoned);
        const { typed } = login;
        const connection = { link, open: limitChannels(link), users: 0, usedAt: Date.now(), typed };
        this.open.set(key, connection);
        void link.closed.then(() => this.open.get(key) === connection && this.open.delete(key));
        return connection;
      } catch (error) {
        const isLatest = this.logins.get(key) === login;
        if (isLatest && NOT_RETRIED.test(errorCode(error) ?? '')) this.failures.set(key, error as Error);
        throw error;
      } finally {
        if (this.logins.get(key) === login) this.logins.delete(key);
      }
    });
    this.logins.set(key, login);
    return login.join(ask, signal);
  }
}
