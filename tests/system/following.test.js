/** A script's numbers and alerts, here and from a server over real OpenSSH and tmux. Only the GPU tools are stand-ins. */
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { attemptFile, hostAt, until, workspace } from '../support/anneal.js';
import { gpuTools } from '../support/gpu-tools.js';
import { filesIn } from '../support/job-folders.js';
import { killSupervisor, labServer, labWorkspace, lacksServers } from '../support/lab.js';
import { isSoak } from '../support/quick.js';
import { cleanUp, fixture, scratch } from '../support/scratch.js';
import { startSlurm } from '../support/slurm.js';

afterEach(cleanUp);

/** It stops halfway through a line, and goes on when the file `go` is in the server's home folder. */
const SCRIPT = `points() { seq "$1" "$2" | sed 's/.*/{"step": &, "train\\/loss": &.5}/' >>"$ANNEAL_METRICS"; }
points 1 100
printf '{"step": 101, "train/l' >>"$ANNEAL_METRICS"
printf 'step,lr\\n1,0.5\\n' >metrics.csv
until [ -e ~/go ]; do sleep 0.1; done
echo 'oss": 101.5}' >>"$ANNEAL_METRICS"
points 102 70000
echo '{"step": 7, "val/loss": NaN}' >>"$ANNEAL_METRICS"
printf 'step,lr,accuracy\\n1,0.5,\\n2,0.25,0.75\\n' >metrics.csv
cp -R "$1" ~/tensorboard`;

async function followsScript(server, entry) {
  const anneal = labWorkspace([entry]);
  const flags = [
    '--name',
    'mine',
    '--sync',
    scratch({ 'run.sh': SCRIPT }),
    '--logs',
    '~/tensorboard',
    '--json',
  ];
  const launched = await anneal.run('launch', flags, '--', 'sh', 'run.sh', fixture('logs/keras'));
  const { id } = JSON.parse(launched.stdout);
  const there = path.join(server.home, 'anneal/jobs', id);
  const app = await anneal.serve();
  const call = await hostAt(app.url);
  call('runs.watch', {}, { emit() {} }).catch(() => {});
  const counts = async () =>
    Object.fromEntries((await call('series.list', { id })).series.map(({ name, count }) => [name, count]));
  await until(async () => Object.keys(await counts()).length >= 4);
  expect(await counts()).toMatchObject({ 'train/loss': 100, lr: 1 });

  await server.stop();
  app.child.kill('SIGKILL');
  await app.ended;
  await killSupervisor(anneal);
  fs.writeFileSync(path.join(server.home, 'go'), '');
  await until(() => fs.existsSync(path.join(there, 'attempts/1/ended')));
  await server.start();

  const job = await anneal.reaches(id, 'done');
  expect(job.alerts).toMatchObject([
    { kind: 'loss-not-finite', message: expect.stringContaining('"val/loss"') },
  ]);
  // With the server away, all must be here already.
  await server.stop();
  const { series } = await anneal.json('metrics', id);
  const steps = Array.from({ length: 70_000 }, (_, at) => at + 1);
  expect(JSON.stringify(series['train/loss'].steps) === JSON.stringify(steps)).toBe(true);
  expect(series['train/loss'].values.every((value, at) => value === at + 1.5)).toBe(true);
  expect(series).toMatchObject({ lr: { steps: [1, 2], values: [0.5, 0.25] }, accuracy: { values: [0.75] } });
  const copies = filesIn(path.join(anneal.home, 'jobs', id, 'copied-logs/tensorboard'));
  expect(copies).toEqual(filesIn(fixture('logs/keras')));
  await server.start();
  return { anneal, id, there, series };
}

describe.skipIf(lacksServers)("a script's curves", () => {
  test('are live, and whole after the connection was cut and the app closed', async () => {
    const server = await labServer('a', { cards: [{ memory: 40_000, utilization: 90 }, { memory: 3 }] });
    const { anneal, id, there, series } = await followsScript(server, server.entry);
    expect(
      Object.keys(series)
        .filter((name) => name.startsWith('gpu/'))
        .sort(),
    ).toEqual(['gpu/1/memory_mib', 'gpu/1/utilization_percent']);
    expect(series['gpu/1/memory_mib'].values[0]).toBe(3);

    await anneal.json('delete', id, '--yes');
    expect(Object.keys(filesIn(there))).toEqual(['output/metrics.csv']);
    expect(fs.existsSync(path.join(anneal.home, 'jobs', id))).toBe(false);
  });

  test.runIf(isSoak)('and so they are through Slurm', async () => {
    const slurm = await startSlurm();
    const server = await labServer('login', { cards: null, environment: slurm.environment });
    gpuTools(server.bin).show([{ memory: 5 }, { memory: 6 }]);
    const { series } = await followsScript(server, { ...server.entry, slurm: {} });
    expect(series['gpu/0/memory_mib'].values[0]).toBe(5);
    expect(series['gpu/1/memory_mib']).toBeUndefined();
  });
});

test.runIf(process.platform === 'linux')(
  "a sweep's own trainer here has its own file, its card recorded, and its alert",
  async () => {
    const bin = scratch();
    const tools = gpuTools(bin);
    tools.show([]);
    tools.answer('samples', '0, 1, 2, GPU-a\n1, 93, 4096, GPU-b\n');
    const script = `echo $$ >pid
until [ -s "$(dirname "$ANNEAL_METRICS")/gpus.jsonl" ]; do sleep 0.1; done
echo '{"step": 3, "loss": NaN}' >>"$ANNEAL_METRICS"`;
    const trainer = { decay: 'sh train.sh {checkpoint}', checkpoint: '{branch}.ckpt' };
    const code = scratch({
      'train.sh': script,
      '18.ckpt': 'x',
      'sweep.json': JSON.stringify({ budgets: 20, trainer }),
    });
    tools.behave(
      'processes',
      `until [ -s "${code}/pid" ]; do sleep 0.05; done; echo "GPU-b, $(cat "${code}/pid")"`,
    );
    const anneal = workspace({
      PATH: `${bin}:${process.env.PATH}`,
      ANNEAL_METRICS: path.join(code, 'inherited'),
    });
    await anneal.run('sweep', 'run', '--file', path.join(code, 'sweep.json'), '--out', 'sweep');

    const [{ folder, alerts }] = await anneal.json('jobs');
    expect(alerts).toMatchObject([{ message: '"loss" became NaN or infinite at step 3.' }]);
    expect(fs.readFileSync(attemptFile(folder, 1, 'gpus.jsonl'), 'utf8')).toMatch(
      /^{"step":\d+,"_timestamp":\d+,"gpu\/1\/utilization_percent":93,"gpu\/1\/memory_mib":4096}\n/,
    );
    expect(fs.existsSync(path.join(code, 'inherited'))).toBe(false);
  },
);
