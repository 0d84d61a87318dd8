/** Where and how to log in: a server's own keys over the user's ssh configuration, as `ssh -G` resolves it. */
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { errorCode, refusal } from '../../system/errors.ts';
import { expandHome } from '../../system/paths.ts';
import { outputTail } from '../../system/processes.ts';
import type { Server } from '../config/server.ts';
import type { Environment } from '../transport/local.ts';
import { homeOf, settingsFromFile, type SshSettings } from './config-file.ts';

export interface Target {
  alias: string;
  hostname: string;
  port: number;
  user: string;
  /** Only those that exist. */
  identityFiles: string[];
  identitiesOnly: boolean;
  agent: string | undefined;
  /** The ways to log in, in the order to try them. */
  methods: string[];
  /** The name that known_hosts has for it. */
  hostKeyName: string;
  /** A new key is added to the first. */
  userKnownHosts: string[];
  globalKnownHosts: string[];
  hashKnownHosts: boolean;
  newHostKeys: 'ask' | 'accept' | 'refuse';
  connectTimeoutSec: number;
  jump: Target | null;
  proxyCommand: string | null;
  settings: SshSettings;
}

export type Address = Pick<Server, 'port' | 'user' | 'identity_file' | 'known_hosts'> & { host: string };

const DEFAULT_KEYS = ['id_rsa', 'id_ecdsa', 'id_ed25519'].map((name) => `~/.ssh/${name}`);
/** OpenSSH's agent on Windows listens here, and sets no variable. */
const WINDOWS_AGENT = String.raw`\\.\pipe\openssh-ssh-agent`;
const CONNECT_TIMEOUT_SEC = 10;
const MAX_HOPS = 8;

export function addressOf({ name, host = name, port, user, identity_file, known_hosts }: Server): Address {
  return { host, port, user, identity_file, known_hosts };
}

/** ssh goes by the account's home folder. Anneal goes by HOME, like the user's other programs. */
function accountHome(): string | undefined {
  try {
    return os.userInfo().homedir;
  } catch {
    return undefined;
  }
}

/** The flags that tell the system's ssh about an address. */
export function addressFlags({ port, user }: Address, environment: Environment): string[] {
  const home = homeOf(environment);
  const config = path.join(home, '.ssh', 'config');
  return [
    ...(home === accountHome() ? [] : ['-F', fs.existsSync(config) ? config : os.devNull]),
    ...(port === undefined ? [] : ['-p', String(port)]),
    ...(user === undefined ? [] : ['-l', user]),
  ];
}

async function readSettings(address: Address, environment: Environment): Promise<SshSettings> {
  const args = ['-G', ...addressFlags(address, environment), '--', address.host];
  try {
    const options = { env: environment, timeout: 1000 * CONNECT_TIMEOUT_SEC, windowsHide: true };
    const { stdout } = await promisify(execFile)('ssh', args, options);
    const settings: SshSettings = {};
    for (const [, key, value] of stdout.matchAll(/^(\w+) (.*?)\r?$/gm)) (settings[key] ??= []).push(value);
    return settings;
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return settingsFromFile(address.host, homeOf(environment));
    const words = outputTail((error as { stderr?: string }).stderr ?? '', 2) || 'it did not finish';
    const message = `ssh cannot read its configuration for ${address.host}: ${words}`;
    throw refusal('bad-ssh-config', message, `Correct it{terminal: until \`ssh -G ${address.host}\` works}.`);
  }
}

/** One hop of a ProxyJump: [ssh://][user@]host[:port]. */
function parseHop(hop: string): Address {
  const [, user, bracketed, host, port] =
    /^(?:ssh:\/\/)?(?:(.+)@)?(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(hop.trim()) ?? [];
  return { host: bracketed ?? host ?? hop, user, port: port ? Number(port) : undefined };
}

/** `through` are the hops before this one. Without any, its own configuration says how it is reached. */
export async function resolveTarget(
  address: Address,
  environment: Environment,
  through: string[] = [],
  depth = 0,
): Promise<Target> {
  if (depth > MAX_HOPS) {
    const message = `The jump hosts of ${address.host} lead in a circle.`;
    throw refusal('bad-ssh-config', message, 'Give the first of them "ProxyJump none".');
  }
  const settings = await readSettings(address, environment);
  const one = (key: string) => settings[key]?.find((value) => value !== 'none');
  const isOn = (key: string, fallback = false) => /^(yes|true)$/.test(one(key) ?? String(fallback));
  const home = homeOf(environment);
  const hostname = (one('hostname') ?? address.host).replaceAll('%h', address.host);
  const port = address.port ?? Number(one('port') ?? 22);
  const localUser = environment.USER ?? environment.USERNAME ?? '';
  const user = address.user ?? one('user') ?? localUser;

  const tokens = { '%': '%', d: home, h: hostname, n: address.host, p: String(port), r: user, u: localUser };
  const expand = (text: string) =>
    text.replace(/%([%dhnpru])/g, (_, token: keyof typeof tokens) => tokens[token]);
  const toPath = (text: string) =>
    expandHome(expand(text), home).replace(/\$\{(\w+)\}/g, (_, name: string) => environment[name] ?? '');
  // ssh prints these on one line, spaces and all, with `~` as the account's home.
  const fileList = (key: string, fallback: string) =>
    (settings[key]?.join(' ') ?? fallback)
      .replaceAll('__PROGRAMDATA__', environment.ProgramData ?? 'C:\\ProgramData')
      .split(/ (?=[/~]|[A-Z]:)/)
      .filter((file) => file !== 'none')
      .map((file) => toPath(file.replace(`${accountHome()}/.ssh/`, '~/.ssh/')));

  const agent = (settings.identityagent?.[0] ?? 'SSH_AUTH_SOCK').replace(/^(?=SSH_AUTH_SOCK$)/, '$');
  const agentNamed = (variable: string) =>
    environment[variable] ||
    (variable === 'SSH_AUTH_SOCK' && process.platform === 'win32' ? WINDOWS_AGENT : undefined);
  const hops = through.length ? through : (one('proxyjump')?.split(',').map(expand) ?? []);
  const lastHop = hops.at(-1);
  const proxyCommand = one('proxycommand');
  const strictness = one('stricthostkeychecking') ?? 'ask';
  const allowed: Record<string, boolean> = {
    publickey: one('pubkeyauthentication') !== 'false' && one('pubkeyauthentication') !== 'no',
    'keyboard-interactive': isOn('kbdinteractiveauthentication', true),
    password: isOn('passwordauthentication', true),
  };
  if (address.identity_file && !fs.existsSync(address.identity_file)) {
    const message = `There is no key at ${address.identity_file}.`;
    throw refusal('no-such-path', message, 'Correct the server\'s "identity_file".');
  }
  return {
    alias: address.host,
    hostname,
    port,
    user,
    identityFiles: address.identity_file
      ? [address.identity_file]
      : (settings.identityfile ?? DEFAULT_KEYS).map(toPath).filter((file) => fs.existsSync(file)),
    identitiesOnly: isOn('identitiesonly'),
    agent: agent === 'none' ? undefined : /^\$\w+$/.test(agent) ? agentNamed(agent.slice(1)) : toPath(agent),
    methods: (one('preferredauthentications')?.split(',') ?? Object.keys(allowed)).filter(
      (method) => allowed[method],
    ),
    hostKeyName: (one('hostkeyalias') ?? (port === 22 ? hostname : `[${hostname}]:${port}`)).toLowerCase(),
    userKnownHosts: address.known_hosts
      ? [address.known_hosts]
      : fileList('userknownhostsfile', '~/.ssh/known_hosts'),
    globalKnownHosts: fileList('globalknownhostsfile', '/etc/ssh/ssh_known_hosts'),
    hashKnownHosts: isOn('hashknownhosts'),
    newHostKeys: strictness === 'ask' ? 'ask' : isOn('stricthostkeychecking') ? 'refuse' : 'accept',
    connectTimeoutSec: Number(one('connecttimeout')) || CONNECT_TIMEOUT_SEC,
    jump: lastHop ? await resolveTarget(parseHop(lastHop), environment, hops.slice(0, -1), depth + 1) : null,
    proxyCommand: !lastHop && proxyCommand ? expand(proxyCommand) : null,
    settings,
  };
}
