/** `anneal launch` against real OpenSSH, tmux and Slurm. Only the GPU tools are stand-ins. */
import { spawn, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { attemptFile, isAlive, until, workspace } from '../support/anneal.js';
import {
  isReserved,
  killSupervisor,
  labServer,
  labWorkspace,
  lacksServers,
  sessionsOf,
  userEnvironment,
  withLoginFiles,
  launch,
} from '../support/lab.js';
import { cleanUp, onCleanUp, removeInUse, scratch } from '../support/scratch.js';
import { asFarCluster, startSlurm } from '../support/slurm.js';

afterEach(cleanUp);

const BUSY = { memory: 40000, utilization: 90, processes: [{ pid: process.pid }] };
/** Runs until the file `go` is in the server's home folder. */
const HOLD = ['sh', '-c', 'echo "on $CUDA_VISIBLE_DEVICES"; until [ -e ~/go ]; do sleep 0.1; done'];

const logOf = async (anneal, id, ...flags) => (await anneal.json('logs', id, flags)).log;
const folderOn = (server, { id }) => path.join(server.home, 'anneal', 'jobs', id);
const pidOf = (anneal, { id }) => until(async () => /^\d+/.exec(await logOf(anneal, id))?.[0]);
const SLEEP = ['sh', '-c', 'echo $$; exec sleep 300'];
const release = (server) => fs.writeFileSync(path.join(server.home, 'go'), '');

describe.skipIf(lacksServers)('launch', () => {
  test('hostile names, paths and arguments stay text, and the output is downloaded', async () => {
    const odd = `it's "$(touch pwned)" \`touch pwned\`;#{x} %j \\ é\nline`;
    const server = await labServer('a', { cards: [BUSY, {}] });
    const entry = {
      ...server.entry,
      work_dir: `~/work ${odd}`,
      setup: `${withLoginFiles(server)}; export GREETING=$LOADED-$ACTIVE`,
    };
    const anneal = labWorkspace([entry]);
    const code = scratch({
      [`${odd}.txt`]: 'odd',
      '.gitignore': 'data\n',
      'data/secret': 'stays here',
      'run.sh':
        'printf "[%s]" "$@"; echo " $GREETING $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER"; cat ./*.txt >"$ANNEAL_OUT/$1.out"',
    });
    spawnSync('git', ['init', '-q', code]);
    const job = await launch(anneal, odd, ['--sync', code], ['sh', 'run.sh', odd, '', '*', '--json']);
    expect(job).toMatchObject({ status: 0, server: 'a', gpu: 1 });
    expect(await logOf(anneal, job.id, '-f')).toBe(`[${odd}][][*][--json] cuda-lab 1 PCI_BUS_ID\n`);
    expect(await anneal.job(job.id)).toMatchObject({
      name: odd,
      state: 'done',
      exit_code: 0,
      server: 'a',
      gpu: 1,
    });

    const { out, files } = await anneal.json('pull', job.id);
    const pulled = ['.gitignore', `${odd}.out`, `${odd}.txt`, 'run.sh'];
    expect([files, fs.readdirSync(path.join(out, 'output')).sort()]).toEqual([4, pulled]);
    expect(fs.readFileSync(path.join(out, 'output', `${odd}.out`), 'utf8')).toBe('odd');
    expect((await anneal.json('pull', job.id)).files).toBe(0);
    expect(server.run('find', server.folder, anneal.cwd, '-name', 'pwned').stdout).toBe('');

    await anneal.json('delete', job.id, '--yes');
    expect(fs.readdirSync(path.join(server.home, `work ${odd}`, 'jobs'))).toEqual([]);
  });

  test('launches at the same moment take different GPUs, even from two workspaces', async () => {
    const [a, b] = [await labServer('a', { cards: [{}, {}] }), await labServer('b')];
    const entries = [a.entry, { ...b.entry, priority: 2 }];
    const [mine, theirs] = [labWorkspace(entries), labWorkspace(entries)];
    const jobs = await Promise.all(
      [mine, mine, theirs].map((anneal, at) => launch(anneal, `job${at}`, [], HOLD)),
    );
    expect(jobs.map(({ server, gpu }) => `${server} ${gpu}`).sort()).toEqual(['a 0', 'a 1', 'b 0']);
    expect([...sessionsOf(a), ...sessionsOf(b)].sort()).toEqual([
      'anneal-job0',
      'anneal-job1',
      'anneal-job2',
    ]);

    expect(await launch(mine, 'late', [], HOLD)).toMatchObject({ status: 1, error: { code: 'no-free-gpu' } });
    const waiting = await launch(mine, 'patient', ['--wait'], ['true']);
    expect(waiting).toMatchObject({ status: 0, state: 'queued', gpu: null });
    release(b);
    expect(await mine.reaches(waiting.id, 'done')).toMatchObject({ server: 'b', gpu: 0 });
    expect([isReserved(a, 0), isReserved(a, 1), isReserved(b, 0)]).toEqual([true, true, false]);
  });

  test('a job waits on its server for a GPU, with this machine off', async () => {
    const server = await labServer('a', { cards: [BUSY] });
    const anneal = labWorkspace([server.entry]);
    const { id } = await launch(anneal, 'night', ['--wait', '--server', 'a', '--gpu', 0], ['touch', 'ran']);
    expect(await anneal.job(id)).toMatchObject({ state: 'queued', note: 'Waiting for a free GPU on a' });
    await killSupervisor(anneal);
    expect(fs.existsSync(path.join(server.home, 'ran'))).toBe(false);
    server.gpus.show([{}]);
    await until(() => fs.existsSync(path.join(server.home, 'ran')));
    expect(await anneal.reaches(id, 'done')).toMatchObject({ gpu: 0 });
  });

  test('a lost server is unreachable, and a stop ends the whole tree, and only ours, once it is back', async () => {
    const [gate, server] = [await labServer('gate'), await labServer('a')];
    const block = ({ name, address }, more = '') =>
      `Host ${name}\nHostName ${address.host}\nPort ${address.port}\nIdentityFile "${address.identity_file}"\n` +
      `UserKnownHostsFile "${address.known_hosts}"\n${more}\n`;
    const anneal = labWorkspace(
      [{ name: 'a' }],
      userEnvironment({ config: block(server, 'ProxyJump gate') + block(gate) }),
    );
    server.run('tmux', 'new-session', '-d', '-s', 'anneal-tree2', 'sleep 300');
    const bystander = spawn('sleep', ['300']);
    onCleanUp(() => bystander.kill());
    const tree = '(setsid sleep 300 & echo $!); (trap "" TERM; exec sleep 300) & echo $!; echo $$; wait';
    const { id } = await launch(anneal, 'tree', [], ['bash', '-c', tree]);
    const pids = await until(async () => /^(\d+)\n(\d+)\n(\d+)/.exec(await logOf(anneal, id))?.slice(1));

    await gate.stop();
    expect(await anneal.job(id)).toMatchObject({ state: 'unreachable', exit_code: null });
    expect(await anneal.run('stop', id)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('has not stopped yet'),
    });
    expect((await anneal.run('delete', id, '--yes')).stderr).toContain('--forget');
    expect(pids.map(isAlive)).toEqual([true, true, true]);
    await gate.start();
    await anneal.reaches(id, 'stopped');
    expect([...pids, bystander.pid].map(isAlive)).toEqual([false, false, false, true]);
    expect(isReserved(server, 0)).toBe(false);
    await until(() => sessionsOf(server).join() === 'anneal-tree2');
  });

  test('what goes wrong is named, and leaves no reservation', async () => {
    const server = await labServer('a', { cards: [{}, {}] });
    const broken = { ...server.entry, name: 'broken', setup: 'activate-lab x', priority: 9 };
    const [anneal, other] = [labWorkspace([server.entry, broken]), labWorkspace([server.entry])];
    const endOf = async (flags, command) => {
      await launch(anneal, 'bad', flags, command);
      return anneal.reaches((await anneal.json('jobs')).at(-1).id, 'failed');
    };
    const cases = [
      [[], ['sh', '-c', 'echo "out of memory" >&2; exit 7'], /status 7: out of memory/, 7],
      [[], ['no-such-program'], /"no-such-program" was not found on a/, 127],
      [['--dir', 'no such'], ['true'], /a has no folder no such/, 1],
      [['--server', 'broken'], ['true'], /set-up line of broken.*activate-lab: command not found/, 127],
    ];
    for (const [flags, command, words, exit_code] of cases)
      expect(await endOf(flags, command)).toMatchObject({
        exit_code,
        error: { message: expect.stringMatching(words) },
      });

    const { id } = await launch(anneal, 'twin', ['--server', 'a'], HOLD);
    for (const each of [anneal, other])
      expect(await launch(each, 'twin', [], HOLD)).toMatchObject({
        status: 2,
        error: { code: 'duplicate-name' },
      });
    expect([isReserved(server, 0), isReserved(server, 1)]).toEqual([true, false]);

    server.run('tmux', 'kill-server');
    expect((await anneal.reaches(id, 'interrupted')).error.message).toMatch(/closed its session/);
    expect(isReserved(server, 0)).toBe(false);
  });

  test('a job ends with its folder, and outlasts one that is away for a moment', async () => {
    const server = await labServer('a', { cards: [{}, {}] });
    const anneal = labWorkspace([server.entry]);
    const [deleted, kept] = [
      await launch(anneal, 'deleted', [], SLEEP),
      await launch(anneal, 'kept', [], HOLD),
    ];
    const waiting = await launch(anneal, 'waiting', ['--wait', '--gpu', 1, '--server', 'a'], ['true']);
    const pid = await pidOf(anneal, deleted);
    const [away, back] = [(job) => `${folderOn(server, job)}-away`, (job) => folderOn(server, job)];
    for (const job of [kept, waiting]) fs.renameSync(back(job), away(job));
    removeInUse(back(deleted));
    // It even ends meanwhile.
    release(server);
    await until(() => !isAlive(pid) && !isReserved(server, 0) && !isReserved(server, 1));
    expect(await anneal.json('jobs')).toMatchObject([
      { state: 'interrupted', error: { message: expect.stringContaining('is gone from a') } },
      { state: 'unreachable' },
      { state: 'unreachable' },
    ]);
    for (const job of [kept, waiting]) fs.renameSync(away(job), back(job));
    for (const { id } of [kept, waiting]) await anneal.reaches(id, 'done');
    expect(fs.existsSync(back(deleted))).toBe(false);
  });

  test('a server whose glibc is too old is told so before a run copies anything, and still takes a command', async () => {
    const server = await labServer('a');
    fs.writeFileSync(path.join(server.bin, 'getconf'), '#!/bin/sh\necho glibc 2.17\n', { mode: 0o755 });
    const anneal = labWorkspace([server.entry]);
    const { status, stderr } = await anneal.run('train', '--data', 'text.txt', '--on', 'a', '--upload');
    expect([status, stderr]).toEqual([2, expect.stringMatching(/a has glibc 2.17, .* need 2.28 or newer/)]);
    expect(fs.existsSync(path.join(server.home, 'anneal'))).toBe(false);
    expect(await launch(anneal, 'old', [], ['true'])).toMatchObject({ status: 0 });
  });

  test('a disk that cannot take the code is named, and keeps none of it', async () => {
    const server = await labServer('a');
    fs.writeFileSync(path.join(server.home, '.bashrc'), 'trap "" XFSZ; ulimit -f 500\n');
    const code = scratch({ 'large.bin': Buffer.alloc(2e6) });
    const outcome = await launch(labWorkspace([server.entry]), 'large', ['--sync', code], ['true']);
    expect(outcome).toMatchObject({
      status: 1,
      error: { code: 'disk-full', message: expect.stringContaining('disk of a') },
    });
    expect(server.run('find', server.home, '-name', 'large.bin').stdout).toBe('');
    expect(isReserved(server, 0)).toBe(false);
  });

  test('with no servers and no tmux, it runs on this machine', async () => {
    const server = await labServer('unused');
    fs.writeFileSync(path.join(server.bin, 'tmux'), '#!/bin/sh\nexit 127\n', { mode: 0o755 });
    const anneal = workspace({ PATH: `${server.bin}:${process.env.PATH}`, ANNEAL_LOCK_DIR: server.locks });
    const job = await launch(anneal, 'here', ['--dir', anneal.cwd], ['head', '-n', 1, 'text.txt']);
    expect(job).toMatchObject({ server: 'local', gpu: 0, session: null });
    expect(await logOf(anneal, job.id, '-f')).toBe('Smith 0 lets the iron cool slowly.\n');

    const orphan = await launch(anneal, 'orphan', [], SLEEP);
    const pid = await pidOf(anneal, orphan);
    removeInUse(path.join(anneal.home, 'launches', 'jobs', orphan.id));
    await anneal.reaches(orphan.id, 'interrupted');
    expect(isAlive(pid)).toBe(false);
  });

  test('through Slurm, in a hidden partition of another cluster: it picks the GPU, can refuse, and is told of a stop', async () => {
    const slurm = await startSlurm(['PartitionName=secret Nodes=node1 Hidden=YES']);
    const server = await labServer('login', { cards: null, environment: slurm.environment });
    const far = asFarCluster(server);
    const settings = { partition: 'secret', time_limit: '10', options: ['--clusters=near,far'] };
    const entry = { ...server.entry, setup: withLoginFiles(server), slurm: settings };
    const anneal = labWorkspace([
      entry,
      { ...entry, name: 'wrong', priority: 2, slurm: { ...settings, partition: 'none' } },
    ]);
    const hold = ['sh', '-c', `printf '%s ' $LOADED $ACTIVE; ${HOLD[2]}`];
    const jobs = [];
    for (const [name, command] of Object.entries({ one: hold, two: SLEEP, three: SLEEP, four: SLEEP }))
      jobs.push(await launch(anneal, name, [], command));
    await anneal.reaches(jobs[1].id, 'running');
    const queue = () => slurm.run('squeue', '-h', '--all', '-S', 'i', '-o', '%j %P %l %T').split('\n');
    expect(queue()).toEqual([
      'anneal-one secret 10:00 RUNNING',
      'anneal-two secret 10:00 RUNNING',
      'anneal-three secret 10:00 PENDING',
      'anneal-four secret 10:00 PENDING',
    ]);
    expect(server.run('squeue', '-M', 'far', '-h').stdout).toBe('');
    const [view] = (await anneal.json('gpus', '--server', 'login')).servers;
    expect([view.notes, view.slurm.partitions.map(({ name }) => name)]).toEqual([
      [],
      ['gpu', 'long', 'secret'],
    ]);

    // Older versions did not record the cluster.
    fs.rmSync(attemptFile(folderOn(server, jobs[2]), 1, 'cluster'));
    expect(await anneal.json('stop', jobs[2].id)).toMatchObject({ state: 'stopped' });
    expect(far.calls()).toContain('scancel far');
    expect(queue()).toHaveLength(3);
    const pid = await pidOf(anneal, jobs[1]);
    removeInUse(folderOn(server, jobs[1]));
    await anneal.reaches(jobs[1].id, 'interrupted');
    expect(isAlive(pid)).toBe(false);
    await anneal.reaches(jobs[3].id, 'running');
    expect(await anneal.json('stop', jobs[3].id)).toMatchObject({ state: 'stopped' });
    release(server);
    expect(await anneal.json('logs', jobs[0].id, '-f')).toMatchObject({
      state: 'done',
      log: 'cuda lab on 0\n',
    });
    const { error } = await launch(anneal, 'lost', ['--server', 'wrong'], ['true']);
    expect(error.message).toMatch(/Slurm refused the job.*partition/);
  });
});
