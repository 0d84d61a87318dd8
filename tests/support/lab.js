/** A lab for a test: servers with real OpenSSH and tmux and stand-in GPUs, and a user with a home folder of their own. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { runtimeRoot } from '../../core/system/paths.ts';
import { isAlive, ROOT, until, workspace } from './anneal.js';
import { gpuTools } from './gpu-tools.js';
import { missingServerPackages } from './programs.js';
import { onCleanUp, scratch } from './scratch.js';
import { startSshd } from './sshd.js';
import { supervisorPid } from './sweeps.js';

export const lacksServers = missingServerPackages().length > 0;

/** `cards` are as for `gpuTools().show`, or null for none. The other options are those of `startSshd`. */
export async function labServer(name, { cards = [{}], ...options } = {}) {
  const sshd = await startSshd(scratch(), options);
  const gpus = gpuTools(sshd.bin);
  if (cards) gpus.show(cards);
  /** Runs a program as if logged in there. */
  const run = (program, ...args) => spawnSync(program, args, { env: sshd.variables, encoding: 'utf8' });
  onCleanUp(async () => {
    run('tmux', 'kill-server');
    await sshd.stop();
  });
  return { ...sshd, name, gpus, run, entry: { name, ...sshd.address } };
}

/** A server that has the native runtime already. */
export const preparedServer = (name, options = {}) =>
  labServer(name, { ...options, environment: { ANNEAL_RUNTIME: runtimeRoot(), ...options.environment } });

/** Whether a job holds the reservation of that card. */
export function isReserved(server, index) {
  const folder = path.join(server.locks, `anneal-gpu-${server.gpus.uuids[index]}`);
  return fs.existsSync(folder) && spawnSync('flock', ['-n', '-s', folder, 'true']).status !== 0;
}

export const sessionsOf = (server) =>
  server.run('tmux', 'list-sessions', '-F', '#S').stdout.split('\n').filter(Boolean);

/** As when a laptop is switched off: the supervisor is the last of Anneal that runs on it. */
export async function killSupervisor(anneal) {
  const pid = await supervisorPid(anneal);
  process.kill(pid, 'SIGKILL');
  await until(() => !isAlive(pid));
}

/** Holds a card's reservation as a job would, until the function that it returns is called. */
export async function reserve(server, uuid) {
  const folder = path.join(server.locks, `anneal-gpu-${uuid}`);
  fs.mkdirSync(folder, { recursive: true });
  const holder = spawn('flock', [folder, 'sh', '-c', 'echo held; cat']);
  const ended = once(holder, 'exit');
  const release = () => (holder.stdin.end(), ended);
  onCleanUp(release);
  await once(holder.stdout, 'data');
  return release;
}

/** A port that accepts connections and never says a word. */
export async function silentPort() {
  const sockets = [];
  const server = net.createServer((socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onCleanUp(() => [server.close(), ...sockets.map((socket) => socket.destroy())]);
  return server.address().port;
}

/** The variables of a user who has no keys, agent or ssh configuration but `files`, which are named from ~/.ssh. */
export function userEnvironment(files = {}) {
  const HOME = scratch(
    Object.fromEntries(Object.entries(files).map(([name, text]) => [`.ssh/${name}`, text])),
  );
  fs.mkdirSync(path.join(HOME, '.ssh'), { recursive: true });
  return { PATH: process.env.PATH, HOME, SSH_AUTH_SOCK: '' };
}

export function writeServers(file, servers, threshold = { observe_sec: 0 }) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, JSON.stringify({ threshold, servers }));
  return file;
}

/** A workspace whose servers file has these entries. */
export function labWorkspace(servers, environment = userEnvironment(), threshold) {
  const anneal = workspace(environment);
  writeServers(path.join(anneal.home, 'servers.json'), servers, threshold);
  return anneal;
}

/** Runs the command on a real terminal, which is a pane of tmux. */
export function inTerminal(anneal, ...args) {
  const socket = path.join(scratch(), 'tmux');
  const tmux = (...words) =>
    spawnSync('tmux', ['-f', '/dev/null', '-S', socket, ...words], { env: anneal.env, encoding: 'utf8' })
      .stdout;
  const command = ['sh', '-c', '"$@"; echo "ended with $?"; cat', '-', process.execPath];
  tmux('new-session', '-d', '-x', '200', '-y', '60', ...command, path.join(ROOT, 'bin/anneal.js'), ...args);
  onCleanUp(() => tmux('kill-server'));
  const screen = () => tmux('capture-pane', '-p', '-J');
  return {
    screen,
    shows: (pattern) => until(() => pattern.test(screen()), `${pattern} on the terminal`),
    type: (text) => tmux('send-keys', '-l', `${text}\r`),
  };
}

/** Gives a server `module` and `conda` as sites do: in login files that print, and that serve only an interactive shell. */
export function withLoginFiles({ home }) {
  fs.writeFileSync(path.join(home, '.bash_profile'), 'echo Welcome\nmodule() { export LOADED=$2; }\n');
  const lines = ['echo Quota is fine', '[[ $- == *i* ]] || return', 'conda() { export ACTIVE=$2; }'];
  fs.writeFileSync(path.join(home, '.bashrc'), lines.join('\n'));
  return 'module load cuda && conda activate lab';
}

/** What `anneal launch --json` prints, with its exit status and its standard error. */
export async function launch(anneal, name, flags, command) {
  const { status, stdout, stderr } = await anneal.run(
    'launch',
    '--json',
    '--name',
    name,
    flags,
    '--',
    command,
  );
  return { status, stderr, ...JSON.parse(stdout) };
}
