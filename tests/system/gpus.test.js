/** `anneal gpus` as a user runs it, against real OpenSSH, tmux and Slurm. */
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { until, workspace } from '../support/anneal.js';
import { gpuTools } from '../support/gpu-tools.js';
import {
  inTerminal,
  labServer,
  labWorkspace,
  lacksServers,
  reserve,
  userEnvironment,
  writeServers,
} from '../support/lab.js';
import { cleanUp, onCleanUp, scratch } from '../support/scratch.js';
import { startSlurm } from '../support/slurm.js';
import { freePort, makeKey, USER } from '../support/sshd.js';

afterEach(cleanUp);

const BUSY = { memory: 40000, utilization: 90, processes: [{ pid: process.pid }] };
const SHARED = { memory: 500, processes: [{ pid: process.pid }] };
const states = ({ gpus }) => gpus.map(({ state }) => state);

describe.skipIf(lacksServers)('anneal gpus', () => {
  test('shows every server, and picks an unused GPU before a better server', async () => {
    const a = await labServer('a', { cards: [BUSY, SHARED] });
    const b = await labServer('b $(x)', { cards: [BUSY, {}, {}], shell: 'tcsh' });
    const c = await labServer('c');
    fs.writeFileSync(`${a.home}/.bashrc`, 'echo "0, GPU-0, Fake, 0, 100, 0"; echo noise >&2');
    for (const name of ['anneal-1', 'my work']) a.run('tmux', 'new-session', '-d', '-s', name, 'sleep 600');
    const entries = [a.entry, { ...b.entry, priority: 2 }, { ...c.entry, priority: 0, data_ready: false }];
    const anneal = labWorkspace(entries, userEnvironment(), { observe_sec: 1 });

    const { servers, pick } = await anneal.json('gpus');
    expect(servers.map(states)).toEqual([['busy', 'shared'], ['busy', 'unused', 'unused'], ['unused']]);
    expect(pick).toEqual({ server: b.name, gpu: 1, state: 'unused', uuid: b.gpus.uuids[1], forced: false });
    expect(servers[0]).toMatchObject({
      name: 'a',
      reachable: true,
      error: null,
      nvidia_driver: '570.133.20',
      sessions: { ours: ['anneal-1'], others: ['my work'] },
    });
    expect(servers[0].gpus[0].processes).toMatchObject([
      { pid: process.pid, user: USER, yours: true, age_sec: expect.any(Number), peak_sm_percent: 90 },
    ]);
    expect(a.count(/Starting session/)).toBe(1);
    expect(fs.readdirSync(a.home)).toEqual(['.bashrc']);

    const release = await reserve(b, b.gpus.uuids[1]);
    const { stdout } = await anneal.run('gpus');
    expect(stdout).toMatch(/^ {2}1 +NVIDIA H100 80GB HBM3 +busy +0 MiB \/ 79.6 GiB +0 % idle +– +Reserved/m);
    expect(stdout).toMatch(/90 % steady +you \(/);
    expect(stdout).toContain('Pick: GPU 2 of b $(x), unused.');
    await release();
    expect((await anneal.json('gpus', '--server', 'B $(X)')).pick.gpu).toBe(1);
    expect((await anneal.json('gpus', '--no-data')).pick.server).toBe('c');
    const forced = await anneal.run('gpus', '--server', 'a', '--gpu', 0, '--force', '--json');
    expect(JSON.parse(forced.stdout).pick).toMatchObject({ gpu: 0, state: 'busy', forced: true });
    expect(forced.stderr).toMatch(/warning: this GPU is busy/);

    for (const [flags, code] of [
      ['--gpu 0', 'bad-gpu-choice'],
      ['--server c', 'data-not-ready'],
      ['--server a --gpu 0', 'gpu-not-free'],
      ['--servers absent.json', 'no-such-path'],
    ]) {
      const { status, stdout: printed } = await anneal.run('gpus', flags.split(' '), '--json');
      expect([status, JSON.parse(printed).error.code]).toEqual([2, code]);
    }
  });

  test('each server that fails says why, and the rest are still picked from', async () => {
    const names = ['changed', 'refused', 'unknown', 'cut', 'killed', 'hung', 'stuck', 'bare', 'fine'];
    const lab = {};
    for (const name of names) lab[name] = await labServer(name, name === 'bare' ? { cards: null } : {});
    const stranger = `${scratch()}/key`;
    fs.writeFileSync(
      lab.changed.address.known_hosts,
      `[127.0.0.1]:${lab.changed.port} ${makeKey(stranger)}\n`,
    );
    lab.refused.entry.identity_file = stranger;
    fs.writeFileSync(lab.unknown.address.known_hosts, '');
    lab.cut.gpus.behave('processes', 'sleep 60');
    lab.killed.gpus.behave('processes', 'kill -KILL 0');
    lab.hung.gpus.behave('cards', 'exec sleep 600');
    // One that no probe can kill, as with a broken driver.
    lab.stuck.gpus.behave('cards', 'read -r || exec sleep 600');
    const query = [
      '--query-gpu=index,uuid,name,memory.used,memory.total,utilization.gpu',
      '--format=csv,noheader,nounits',
    ];
    const stuck = spawn(path.join(lab.stuck.bin, 'nvidia-smi'), query);
    onCleanUp(() => stuck.kill());
    const down = { name: 'down', host: '127.0.0.1', port: await freePort() };
    const anneal = labWorkspace([down, ...names.map((name) => lab[name].entry)]);

    const surveys = [anneal.json('gpus'), anneal.json('gpus', '--server', 'hung')];
    await until(() => lab.cut.gpus.calls('processes') > 0);
    lab.cut.disconnect();
    const [{ servers, pick }] = await Promise.all(surveys);
    expect(servers.map(({ name, reachable, error_code }) => [name, reachable, error_code])).toEqual([
      ['down', false, 'unreachable'],
      ['changed', false, 'host-key-changed'],
      ['refused', false, 'login-refused'],
      ['unknown', false, 'login-needed'],
      ['cut', false, 'connection-lost'],
      ['killed', false, 'connection-lost'],
      ['hung', true, 'tool-hung'],
      ['stuck', true, 'tool-hung'],
      ['bare', true, 'no-gpu-tool'],
      ['fine', true, null],
    ]);
    expect(servers[3].error).toMatch(/host key .* is not known yet. It is ssh-ed25519 SHA256:/);
    expect(pick).toMatchObject({ server: 'fine', gpu: 0 });
    expect(fs.readFileSync(lab.unknown.address.known_hosts, 'utf8')).toBe('');

    // Probes do not pile up: two callers shared one, and none joins a tool that is still stuck.
    expect(lab.hung.gpus.calls('cards')).toBe(1);
    const calls = lab.stuck.gpus.calls('cards');
    expect((await anneal.json('gpus', '--server', 'stuck')).servers[0].error).toBe(
      'nvidia-smi does not answer.',
    );
    expect(lab.stuck.gpus.calls('cards')).toBe(calls);
    const refused = await anneal.run('gpus', '--server', 'changed');
    expect(refused).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/has changed[^]*ssh-keygen -R/),
    });
  });

  test("asks at a terminal, shows and stores no password, and goes by each caller's own files", async () => {
    const server = await labServer('a', { config: ['PubkeyAuthentication no'], answers: ['correct horse'] });
    const anneal = labWorkspace([{ ...server.entry, known_hosts: undefined }]);
    const terminal = inTerminal(anneal, 'gpus');
    await terminal.shows(/Trust 127.0.0.1\? \[y\/N\]/);
    terminal.type('y');
    await terminal.shows(/Password:/);
    terminal.type('correct horse');
    await terminal.shows(/Pick: GPU 0 of a[^]*ended with 0/);
    expect(terminal.screen()).not.toContain('horse');
    expect((await anneal.json('gpus')).pick.server).toBe('a');
    expect(server.logins()).toBe(1);
    for (const entry of fs.readdirSync(anneal.home, { recursive: true, withFileTypes: true }))
      if (entry.isFile())
        expect(fs.readFileSync(path.join(entry.parentPath, entry.name), 'utf8')).not.toContain('horse');

    // That login keeps its supervisor running, and another caller has another HOME, PATH and folder.
    const b = await labServer('b');
    const bin = scratch();
    gpuTools(bin).show([BUSY]);
    const config = `Host b\n HostName 127.0.0.1\n Port ${b.port}\n IdentityFile "${b.address.identity_file}"\n`;
    const other = workspace({
      ...userEnvironment({ config, known_hosts: fs.readFileSync(b.address.known_hosts) }),
      ANNEAL_HOME: anneal.home,
      PATH: `${bin}:/usr/bin:/bin`,
    });
    writeServers(other.at('lab.json'), [{ name: 'here', local: true }, { name: 'b' }]);
    expect((await other.json('gpus', '--servers', 'lab.json')).servers.map(states)).toEqual([
      ['busy'],
      ['unused'],
    ]);
  });

  test('with no servers it probes this machine', async () => {
    const bin = scratch();
    gpuTools(bin).show([{}]);
    const { stdout, stderr } = await workspace({ PATH: `${bin}:/usr/bin:/bin` }).run('gpus', '--json');
    expect(JSON.parse(stdout).pick).toMatchObject({ server: 'local', gpu: 0 });
    expect(stderr).toMatch(/Only this machine is shown/);
  });

  test("shows a login node's partitions and free GPUs", async () => {
    const slurm = await startSlurm();
    const sockets = fs.readFileSync('/proc/net/tcp', 'utf8');
    for (const port of slurm.ports)
      expect(sockets).toContain(
        `0100007F:${port.toString(16).toUpperCase().padStart(4, '0')} 00000000:0000 0A`,
      );
    const login = await labServer('login', { cards: null, environment: slurm.environment });
    const anneal = labWorkspace([
      { ...login.entry, slurm: { partition: 'gpu' } },
      { ...login.entry, name: 'unmarked' },
    ]);
    const free = async () => (await anneal.json('gpus')).servers.map((server) => server.slurm.gpus_free);
    expect(await free()).toEqual([2, 2]);

    slurm.run('sbatch', '--gres=gpu:1', '--wrap', 'sleep 600');
    await until(() => slurm.run('squeue', '-h', '-o', '%T') === 'RUNNING');
    const { stdout } = await anneal.run('gpus', '--server', 'login');
    expect(stdout).toMatch(/gpu +1 of 2 +a100 +localhost\n +long +1 of 2/);
    expect(stdout).toContain('login leaves the choice to Slurm');
    slurm.run('scontrol', 'update', 'NodeName=node1', 'State=DRAIN', 'Reason=test');
    expect(await free()).toEqual([0, 0]);
  });
});
