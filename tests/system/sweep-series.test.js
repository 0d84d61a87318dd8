/** A sweep of a shell script that logs series, on a server with three cards and under Slurm. */
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, expect, test } from 'vitest';
import { runtimeRoot } from '../../core/system/paths.ts';
import { plant } from '../support/job-folders.js';
import { labWorkspace, lacksServers, preparedServer, userEnvironment } from '../support/lab.js';
import { isSoak } from '../support/quick.js';
import { cleanUp, scratch } from '../support/scratch.js';
import { startSlurm } from '../support/slurm.js';

afterEach(cleanUp);

/** The trunk logs as Lightning does. The decay copies all that, and logs its own steps from 0. */
const SCRIPT = `echo "$CUDA_VISIBLE_DEVICES" >>cards
if [ "$1" = trunk ]; then
  printf 'step,val\\n9,7\\n18,6\\n' >"$2/metrics.csv" && echo x >"$2/18.ckpt"
else
  cp "$(dirname "$3")/metrics.csv" "$2"
  printf '{"step": 1, "own": 4}\\n{"step": 2, "own": 5}\\n' >>"$ANNEAL_METRICS"
fi`;

test.skipIf(lacksServers)(
  'takes two cards for each job, reads a series there, and draws it here',
  async () => {
    const server = await preparedServer('a', { cards: [{}, {}, {}] });
    const anneal = labWorkspace([server.entry], { ...userEnvironment(), ANNEAL_RUNTIME: runtimeRoot() });
    plant(server.home, { 'project/train.sh': SCRIPT });
    function run(loss, ...flags) {
      const trainer = {
        trunk: 'sh train.sh trunk {out}',
        decay: 'sh train.sh decay {out} {checkpoint}',
        checkpoint: '{out}/{branch}.ckpt',
        loss,
      };
      const file = path.join(
        scratch({ 'sweep.json': JSON.stringify({ budgets: 20, gpus: 2, trainer }) }),
        'sweep.json',
      );
      return ['sweep', 'run', '--file', file, '--out', 'sweep', '--on', 'a', '--dir', '~/project', ...flags];
    }

    const first = await anneal.run(run({ series: 'val' }));
    expect(first.stdout + first.stderr).toContain('has logged no "val" of its own');
    const [trunk] = (await anneal.json('jobs')).filter(({ name }) => name.includes('_to_'));
    expect((await anneal.json('metrics', trunk.id)).series.val).toEqual({ steps: [9, 18], values: [7, 6] });
    await anneal.json('sweep', 'show', 'sweep', '--svg', 'curves.svg');
    expect(fs.readFileSync(anneal.at('curves.svg'), 'utf8')).toContain('Trunks and branches: val');

    const edited = { series: 'own', take: 'lowest' };
    expect(await anneal.run(run(edited, '--gpus', 4))).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('No server has 4 GPUs'),
    });
    expect((await anneal.json(run(edited, '--gpus', 1))).branches).toMatchObject([{ val_loss: 4 }]);
    const cards = fs.readFileSync(path.join(server.home, 'project/cards'), 'utf8').trim().split('\n');
    expect(cards.map((line) => line.split(',').length)).toEqual([2, 2]);

    await anneal.json('sweep', 'delete', 'sweep', '--yes', '--unpulled');
    const left = [anneal.at('sweep'), path.join(anneal.home, 'cache/series', trunk.id)];
    expect(left.filter((folder) => fs.existsSync(folder))).toEqual([]);
  },
);

test.skipIf(lacksServers || !isSoak)('asks Slurm for the cards and the nodes of each job', async () => {
  const slurm = await startSlurm([], { nodes: 2 });
  const server = await preparedServer('login', { cards: null, environment: slurm.environment });
  const entry = { ...server.entry, slurm: { partition: 'gpu', cpus: 2 } };
  const anneal = labWorkspace([entry], { ...userEnvironment(), ANNEAL_RUNTIME: runtimeRoot() });
  plant(server.home, {
    'project/task.sh': 'echo "$SLURMD_NODENAME $ANNEAL_GPU_COUNT" >>tasks && exec sh train.sh "$@"',
    'project/train.sh': SCRIPT,
  });
  const trainer = {
    trunk: 'srun sh task.sh trunk {out}',
    decay: 'sh train.sh decay {out} {checkpoint}',
    checkpoint: '{out}/{branch}.ckpt',
    loss: { series: 'own' },
  };
  plant(anneal.at(), { 'sweep.json': JSON.stringify({ budgets: 20, trainer }) });
  const flags = ['--on', 'login', '--dir', '~/project', '--gpus', 2, '--nodes', 2];
  expect((await anneal.json('sweep', 'run', '--file', 'sweep.json', flags)).branches).toMatchObject([
    { val_loss: 5 },
  ]);
  const tasks = fs.readFileSync(path.join(server.home, 'project/tasks'), 'utf8');
  expect(tasks.trim().split('\n').sort()).toEqual(['node1 2', 'node2 2']);
});
