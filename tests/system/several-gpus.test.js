/** Jobs for several GPUs: the server's real scripts against each other, and `anneal launch --gpus` over OpenSSH. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { commandFile } from '../../core/launch/transfer/command-file.ts';
import { serverSchema, thresholdSchema } from '../../core/servers/config/server.ts';
import { isAlive, ROOT, until } from '../support/anneal.js';
import { gpuTools } from '../support/gpu-tools.js';
import {
  isReserved,
  labServer,
  labWorkspace,
  lacksServers,
  reserve,
  launch as launchCommand,
} from '../support/lab.js';
import { isSoak, repeats } from '../support/quick.js';
import { cleanUp, fixture, onCleanUp, scratch } from '../support/scratch.js';
import { startSlurm } from '../support/slurm.js';

afterEach(cleanUp);

const BUSY = { memory: 40000, utilization: 90, processes: [{ pid: process.pid }] };
const SHARED = { memory: 300, processes: [{ pid: process.pid }] };
const HOLD = 'until [ -e go ]; do sleep 0.1; done';

/** A server on which each job has a queue of its own, as when several people launch. */
function serverWith(shown, vendor = 'nvidia') {
  const [bin, locks] = [scratch(), scratch()];
  const gpus = gpuTools(bin);
  if (vendor === 'nvidia') gpus.show(shown);
  const cards = shown.map(({ name = 'H100' }, index) => ({ index, uuid: gpus.uuids[index], name, vendor }));
  const env = { PATH: `${bin}:/usr/bin:/bin`, HOME: locks, ANNEAL_LOCK_DIR: locks };
  const threshold = thresholdSchema.parse({ observe_sec: 0 });

  /** `settings` is bash that overrides the attempt's own. */
  function start(count, line, { wait = false, settings = '' } = {}) {
    const attempt = scratch({ unclaimed: '' });
    const argv = ['sh', '-c', line];
    const spec = { threshold, payload: { argv }, needs: { count }, gpu: null, wait };
    const place = { server: serverSchema.parse({ name: 'a' }), work: locks, cwd: attempt };
    const command = commandFile({
      spec,
      ...place,
      argv,
      variables: { JOB: '1' },
      cards,
      needs: [],
      jobName: 'job',
    });
    fs.writeFileSync(path.join(attempt, 'command.sh'), command + settings);
    const batch = scratch({ attempts: `${attempt}\0` });
    const queue = spawn('bash', [path.join(ROOT, 'resources/server/queue.sh'), batch], {
      env,
      stdio: 'ignore',
    });
    const ended = once(queue, 'exit');
    const at = (name) => path.join(attempt, name);
    const read = (name) => (fs.existsSync(at(name)) ? fs.readFileSync(at(name), 'utf8').trim() : '');
    const touch = (...names) => names.forEach((name) => fs.writeFileSync(at(name), ''));
    onCleanUp(() => (touch('stop', 'kill'), ended));
    return {
      read,
      touch,
      ended,
      has: (name, text) => until(() => read(name).includes(text), `${text} in ${name}`),
    };
  }
  const server = { locks, gpus, start };
  return {
    ...server,
    reserved: () => cards.flatMap(({ index }) => (isReserved(server, index) ? index : [])),
  };
}

describe.runIf(process.platform === 'linux')("a server's queues", () => {
  test('two jobs that each want two of three cards never share one, and one of them always starts', async () => {
    const { start, reserved } = serverWith([{}, {}, {}]);
    for (let round = repeats(2, 100); round > 0; round--) {
      const jobs = [start(2, HOLD), start(2, HOLD)];
      await until(() => jobs.every(({ read }) => read('started') || read('ended')));
      const outcomes = jobs.map(({ read }) => read('ended') || read('started'));
      expect([outcomes.sort(), reserved()]).toEqual([
        ['0,1\tH100', 'failed - gpu-taken'],
        [0, 1],
      ]);
      for (const { touch } of jobs) touch('go');
      await Promise.all(jobs.map(({ ended }) => ended));
    }
  });

  test.runIf(isSoak)('waiting jobs of every size all get their turn, each alone on its cards', async () => {
    const { start } = serverWith([{}, {}, {}]);
    const ALONE =
      'cd && cards=$(echo $CUDA_VISIBLE_DEVICES | tr , " ") && mkdir $cards && sleep 0.3 && rmdir $cards';
    for (let round = 0; round < 10; round++) {
      const jobs = [2, 2, 3, 1, 2, 1].map((count) => start(count, ALONE, { wait: true }));
      await Promise.all(jobs.map(({ ended }) => ended));
      expect(jobs.map(({ read }) => read('ended'))).toEqual(jobs.map(() => 'done 0 exit'));
    }
  });

  test('a job that waits holds no card, and after a long wait goes before smaller ones that wait', async () => {
    const server = serverWith([{}, {}]);
    const release = await reserve(server, server.gpus.uuids[0]);
    const large = server.start(2, HOLD, { wait: true, settings: 'patience=0' });
    await large.has('note', 'gpu 2');
    const precedence = path.join(server.locks, 'anneal-precedence');
    await until(() => fs.existsSync(precedence) && spawnSync('flock', ['-ns', precedence, 'true']).status);
    const small = server.start(1, 'true', { wait: true, settings: 'RETRY_SEC=0' });
    await small.has('note', 'behind');
    expect(server.reserved()).toEqual([0]);
    await release();
    await large.has('started', '0,1');
    expect(small.read('started')).toBe('');
    large.touch('go');
    await small.has('ended', 'done');
  });

  test('but it holds up nobody for a card that is busy without a reservation', async () => {
    const { start, gpus } = serverWith([BUSY, {}]);
    await start(2, 'true', { wait: true, settings: 'patience=0 RETRY_SEC=0' }).has('note', 'gpu 2');
    await until(() => gpus.calls('cards') > 1);
    await start(1, 'true', { wait: true }).has('ended', 'done');
  });

  const L4 = { name: 'L4' };
  test.each([
    ['of one model', [L4, {}, BUSY, {}], '1,3\tH100', ''],
    ['unused before shared', [SHARED, {}, L4, L4], '2,3\tL4', ''],
    ['shared before mixed', [L4, SHARED, {}], '1,2\tH100', ''],
    [
      'mixed at last',
      [L4, BUSY, {}],
      '0,2\tL4, H100',
      "warning: the job's GPUs are of different models: L4, H100.",
    ],
  ])('the cards are %s', async (_, cards, started, log) => {
    const { read, ended } = serverWith(cards).start(2, 'true');
    await ended;
    expect([read('started'), read('log.txt')]).toEqual([started, log]);
  });

  test('a card that turns busy at the last look is replaced, and none stays reserved for it', async () => {
    const { start, gpus, reserved } = serverWith([{}, {}, {}]);
    const row = (index, memory) => `echo ${index}, ${gpus.uuids[index]}, H100, ${memory}, 81559, 0`;
    const later = '$(($(grep -c cards "$answers/calls") > 1 ? 9000 : 0))';
    gpus.behave('cards', [row(0, 0), row(1, later), row(2, 0)].join('\n'));
    await start(2, HOLD).has('started', '0,2');
    expect(reserved()).toEqual([0, 2]);
  });

  test("an AMD job gets HIP's number for each card", async () => {
    const { start, gpus } = serverWith([{}, {}], 'amd');
    gpus.replay(fixture('gpus/19-amd-smi-rocm6.txt'));
    gpus.answer(
      'metric',
      JSON.stringify([0, 1].map((gpu) => ({ gpu, gfx_activity: 0, total_vram: 9999, used_vram: 0 }))),
    );
    gpus.answer('amd-enumeration', JSON.stringify([2, 0, 1].map((hip_id, gpu) => ({ gpu, hip_id }))));
    const { read, ended } = start(2, 'echo $HIP_VISIBLE_DEVICES $ANNEAL_GPU_INDICES');
    await ended;
    expect(read('log.txt')).toBe('2,0 0,1');
  });

  test('jobs have different ports, and a stop ends a rank that hides and ignores it before the cards are free', async () => {
    const { start, reserved } = serverWith([{}, {}, {}]);
    const rank = `env -i setsid sh -c 'trap "" TERM; echo $$ >rank; exec sleep 300' & wait`;
    const report = 'echo $MASTER_PORT $PET_MASTER_PORT $ANNEAL_GPU_COUNT >port';
    const jobs = [start(2, `${report}; ${rank}`, { settings: 'grace=2' }), start(1, `${report}; ${HOLD}`)];
    await until(() => jobs[0].read('rank') && jobs[1].read('port'));
    const [first, second] = jobs.map(({ read }) => read('port'));
    expect(`${first} ${second}`).toMatch(/^(\d+) \1 2 (?!\1)(\d+) \2 1$/);
    jobs[0].touch('stop');
    await until(() => reserved().length < 3);
    expect(isAlive(jobs[0].read('rank'))).toBe(false);
    await jobs[0].has('ended', 'stopped');
  });
});

describe.skipIf(lacksServers)('anneal launch', () => {
  const launcher = (anneal) => (name, flags, line) => launchCommand(anneal, name, flags, ['sh', '-c', line]);

  test('--gpus takes its cards all or none, and waits for them', async () => {
    const server = await labServer('a', { cards: [{}, BUSY, {}] });
    const anneal = labWorkspace([server.entry]);
    const launch = launcher(anneal);
    expect(await launch('first', ['--gpus', 2], HOLD)).toMatchObject({ status: 0, gpu: 0, gpus: [0, 2] });
    const second = await launch('second', ['--gpus', 2, '--wait'], 'echo $CUDA_VISIBLE_DEVICES');
    expect(second).toMatchObject({ status: 0, state: 'queued', gpus: [] });
    expect(await anneal.job(second.id)).toMatchObject({ note: 'Waiting for 2 free GPUs on a' });
    fs.writeFileSync(path.join(server.home, 'go'), '');
    expect(await anneal.json('logs', '-f', second.id)).toMatchObject({ gpus: [0, 2], log: '0,2\n' });
  });

  test.runIf(isSoak)(
    'launches that race from two workspaces share no card, and the loser goes elsewhere',
    async () => {
      const [a, b] = [
        await labServer('a', { cards: [{}, {}, {}] }),
        await labServer('b', { cards: [BUSY, {}, {}] }),
      ];
      const workspaces = [0, 1].map(() => labWorkspace([a.entry, { ...b.entry, priority: 2 }]));
      for (let round = 0; round < 5; round++) {
        const jobs = await Promise.all(
          workspaces.map((anneal, at) => launcher(anneal)(`job${round}${at}`, ['--gpus', 2], HOLD)),
        );
        expect(jobs.map(({ server, gpus }) => `${server} ${gpus}`).sort()).toEqual(['a 0,1', 'b 1,2']);
        await Promise.all(workspaces.map((anneal, at) => anneal.json('stop', jobs[at].id)));
      }
    },
  );

  test.runIf(isSoak)('--gpus and --nodes become the allocation of Slurm', async () => {
    const slurm = await startSlurm();
    const login = await labServer('login', { cards: null, environment: slurm.environment });
    const anneal = labWorkspace([{ ...login.entry, slurm: { options: ['--gres=gpu:a100:1'] } }]);
    const launch = launcher(anneal);
    const { id } = await launch(
      'both',
      ['--gpus', 2],
      'echo $CUDA_VISIBLE_DEVICES $SLURM_CPUS_ON_NODE $MASTER_PORT',
    );
    expect((await anneal.json('logs', '-f', id)).log).toMatch(/^0,1 2 \d+\n$/);
    expect(await launch('wide', ['--nodes', 2], 'true')).toMatchObject({
      status: 2,
      error: { code: 'too-few-gpus' },
    });
  });
});
