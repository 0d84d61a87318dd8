/** A real sshd on loopback, with throw-away keys and a home folder of its own. It logs in the user who runs it. */
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findPamWrapper, findProgram } from './programs.js';

export const USER = os.userInfo().username;

export async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = /** @type {net.AddressInfo} */ (server.address());
  await once(server.close(), 'close');
  return port;
}

/**
 * Writes `file` and `file.pub`, and returns the public key as known_hosts and authorized_keys have it.
 * @param {string} file
 * @param {{type?: string, passphrase?: string, format?: string}} [options]
 */
export function makeKey(file, { type = 'ed25519', passphrase = '', format } = {}) {
  const flags = [...(type === 'rsa' ? ['-b', '2048'] : []), ...(format ? ['-m', format] : [])];
  execFileSync('ssh-keygen', ['-q', '-t', type, '-N', passphrase, '-C', '', '-a', '1', ...flags, '-f', file]);
  return fs.readFileSync(`${file}.pub`, 'utf8').trim();
}

/** @type {(pid: number) => number[]} */
function descendants(pid) {
  const children = spawnSync('pgrep', ['-P', String(pid)], { encoding: 'utf8' }).stdout.match(/\d+/g) ?? [];
  return children.map(Number).flatMap((child) => [child, ...descendants(child)]);
}

/**
 * PAM rules that take `answers` in turn, such as a password and then a code.
 * @param {string} folder
 * @param {string[]} answers
 */
function pamEnvironment(folder, answers) {
  const rules = path.join(folder, 'pam');
  const check = path.join(folder, 'check-answer');
  fs.mkdirSync(rules);
  fs.writeFileSync(`${check}.expected`, answers.join('\n'));
  const script = `mapfile -t expected <"$0.expected"; read -r turn <"$0.turn"; IFS= read -r -d '' given
[[ $given == "\${expected[turn]}" ]] && echo $(((turn + 1) % \${#expected[@]})) >"$0.turn"`;
  fs.writeFileSync(check, `#!/bin/bash\n${script}\n`, { mode: 0o755 });
  const stack = `auth requisite pam_exec.so expose_authtok quiet [${check}]
auth required pam_permit.so\naccount required pam_permit.so\nsession required pam_permit.so\n`;
  fs.writeFileSync(path.join(rules, 'sshd'), stack);
  fs.writeFileSync(path.join(rules, 'other'), 'auth required pam_deny.so\n');
  return { LD_PRELOAD: findPamWrapper(), PAM_WRAPPER: '1', PAM_WRAPPER_SERVICE_DIR: rules };
}

/**
 * The PAM wrapper copies the rules to /tmp for each process, and one that is killed leaves its copy.
 * @param {string} folder
 */
function removePamCopies(folder) {
  for (const name of fs.readdirSync('/tmp').filter((each) => /^pam\..$/.test(each))) {
    const isOurs = spawnSync('grep', ['-qF', folder, `/tmp/${name}/sshd`]).status === 0;
    if (isOurs) fs.rmSync(`/tmp/${name}`, { recursive: true, force: true });
  }
}

/**
 * @typedef {object} SshdOptions
 * @property {string[]} [config] lines of sshd_config, which win over the defaults
 * @property {Record<string, string>} [environment] for every command on the server
 * @property {string} [shell] the login shell
 * @property {string[]} [answers] what password and keyboard-interactive logins must give, in turn
 * @property {string[]} [hostKeyTypes]
 */

/**
 * @param {string} folder an empty one, which becomes the server's
 * @param {SshdOptions} [options]
 */
export async function startSshd(folder, options = {}) {
  const { config = [], environment = {}, shell = 'bash', answers, hostKeyTypes = ['ed25519'] } = options;
  const at = (/** @type {string} */ name) => path.join(folder, name);
  const [home, bin, locks] = ['home', 'bin', 'locks'].map(at);
  for (const each of [home, bin, locks]) fs.mkdirSync(each, { recursive: true });
  const port = await freePort();
  const hostKeys = hostKeyTypes.map((type) => makeKey(at(`host_${type}`), { type }));
  fs.writeFileSync(at('authorized_keys'), `${makeKey(at('key'))}\n`);
  fs.writeFileSync(at('known_hosts'), `[127.0.0.1]:${port} ${hostKeys[0]}\n`);

  /** What a command on this server sees. Its tmux and its reservations are apart from every other's. */
  const variables = {
    HOME: home,
    PATH: `${bin}:/usr/bin:/bin`,
    TMUX_TMPDIR: folder,
    ANNEAL_LOCK_DIR: locks,
    ...environment,
  };
  const lines = [
    ...config,
    `ListenAddress 127.0.0.1:${port}`,
    ...hostKeyTypes.map((type) => `HostKey "${at(`host_${type}`)}"`),
    `AuthorizedKeysFile "${at('authorized_keys')}"`,
    `SetEnv ${Object.entries(variables)
      .map(([name, value]) => `"${name}=${value}"`)
      .join(' ')}`,
    // sshd starts in the account's real home folder, and with its real shell. At level 1 bash reads ~/.bashrc.
    `ForceCommand cd && exec env -u SHLVL ${shell} -c "$SSH_ORIGINAL_COMMAND"`,
    ...['UsePAM', 'PasswordAuthentication', 'KbdInteractiveAuthentication'].map(
      (key) => `${key} ${answers ? 'yes' : 'no'}`,
    ),
    ...['PermitRootLogin yes', 'PermitUserRC no', 'StrictModes no', 'PidFile none', 'LogLevel VERBOSE'],
  ];
  fs.writeFileSync(at('sshd_config'), lines.join('\n'));
  // As root, sshd needs the empty folder that its service would make.
  if (process.getuid?.() === 0) fs.mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });

  const env = { ...(answers && pamEnvironment(folder, answers)) };
  const log = () => fs.readFileSync(at('log'), 'utf8');
  const count = (/** @type {RegExp} */ pattern) =>
    log()
      .split('\n')
      .filter((line) => pattern.test(line)).length;
  fs.writeFileSync(at('log'), '');
  /** @type {import('node:child_process').ChildProcess} */
  let daemon;

  async function start() {
    const before = count(/Server listening/);
    const args = ['-D', '-f', at('sshd_config'), '-E', at('log')];
    daemon = spawn(findProgram('sshd') ?? 'sshd', args, { env, stdio: 'ignore' });
    while (count(/Server listening/) === before) {
      if (daemon.exitCode !== null) throw new Error(`sshd did not start:\n${log()}`);
      await sleep(10);
    }
  }

  /** Cuts every connection, as a dropped network would. What runs in tmux goes on. */
  function disconnect() {
    for (const pid of descendants(daemon.pid ?? NaN)) {
      try {
        if (fs.readFileSync(`/proc/${pid}/comm`, 'utf8').startsWith('sshd')) process.kill(pid, 'SIGKILL');
      } catch {
        // It has ended meanwhile.
      }
    }
  }

  await start();
  return {
    folder,
    home,
    bin,
    locks,
    port,
    hostKeys,
    variables,
    log,
    /** How many lines of the log match. */
    count,
    logins: () => count(/^Accepted \S+ for/),
    disconnect,
    /** After `stop`, on the same port. */
    start,
    async stop() {
      if (daemon.exitCode !== null || daemon.signalCode !== null) return;
      disconnect();
      daemon.kill();
      await once(daemon, 'exit');
      if (answers) removePamCopies(folder);
    },
    authorize: (/** @type {string} */ key) => fs.appendFileSync(at('authorized_keys'), `${key}\n`),
    /** The keys of a servers file that lead here. */
    address: {
      host: '127.0.0.1',
      port,
      user: USER,
      identity_file: at('key'),
      known_hosts: at('known_hosts'),
    },
  };
}
