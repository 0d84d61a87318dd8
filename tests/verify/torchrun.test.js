/** Real torchrun jobs on the CPU, over real OpenSSH, tmux and Slurm. bench/verify/torchrun.ts runs this. */
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { until } from '../support/anneal.js';
import { isReserved, labServer, labWorkspace, launch as launchCommand } from '../support/lab.js';
import { cleanUp, scratch } from '../support/scratch.js';
import { startSlurm } from '../support/slurm.js';

afterEach(cleanUp);

const PYTHON = process.env.ANNEAL_VERIFY_TORCHRUN;
const TORCHRUN = ['torchrun', '--nproc-per-node', 'gpu'];

/** The real torchrun. With no GPU here, it is told to count the visible devices as CUDA would. */
const COUNTING = `import os, torch, torch.distributed.run
torch.cuda.is_available = lambda: True
torch.cuda.device_count = lambda: len(os.environ["CUDA_VISIBLE_DEVICES"].split(","))
torch.distributed.run.main()`;

async function lab({ cards = null, slurm }) {
  const environment = { ...slurm?.environment, GLOO_SOCKET_IFNAME: 'lo' };
  const server = await labServer('a', { cards, environment });
  const programs = { python: `"${PYTHON}"`, torchrun: `"${PYTHON}" -c '${COUNTING}'` };
  for (const [name, start] of Object.entries(programs))
    fs.writeFileSync(path.join(server.bin, name), `#!/bin/sh\nexec ${start} "$@"\n`, { mode: 0o755 });
  const anneal = labWorkspace([{ ...server.entry, ...(slurm && { slurm: {} }) }]);

  /** Each job has a copy of the script, by whose path its processes are found on whatever node. */
  async function launch(name, flags, starter, ...words) {
    const script = path.join(scratch(), 'all_reduce.py');
    fs.copyFileSync(path.join(import.meta.dirname, 'all_reduce.py'), script);
    const { status, stderr, ...job } = await launchCommand(
      anneal,
      name,
      flags,
      [starter, script, words].flat(),
    );
    expect(status, stderr).toBe(0);
    return {
      ...job,
      processes: () => fs.readdirSync('/proc').filter((pid) => commandLineOf(pid).includes(script)),
      /** Waits until that many ranks have said so. */
      said: (word, count) =>
        until(async () => {
          const { log, state } = await anneal.json('logs', job.id);
          const lines = log.match(new RegExp(`^rank \\d of \\d ${word}.*`, 'gm')) ?? [];
          if (lines.length < count && !['queued', 'running'].includes(state))
            throw new Error(`${state}: ${log}`);
          return lines.length >= count && lines.sort();
        }),
    };
  }
  return { server, anneal, launch };
}

function commandLineOf(pid) {
  try {
    return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    return '';
  }
}

const sums = (place, cards) => [0, 1].map((rank) => `rank ${rank} of 2 sum 3 on ${place} sees ${cards}`);

describe.runIf(PYTHON)('torchrun', () => {
  test('through tmux: two jobs run side by side, and a stop ends every rank before it frees the cards', async () => {
    const { server, anneal, launch } = await lab({ cards: [{}, {}, {}, {}] });
    const reserved = () => [0, 1, 2, 3].filter((index) => isReserved(server, index));
    const held = await launch('held', ['--gpus', 2], TORCHRUN, 'hold', 'stubborn');
    expect([held.gpus, await held.said('sum', 2)]).toEqual([[0, 1], sums('server', '0,1')]);
    const short = await launch('short', ['--gpus', 2], TORCHRUN);
    expect([short.gpus, await short.said('sum', 2)]).toEqual([[2, 3], sums('server', '2,3')]);
    await anneal.reaches(short.id, 'done');

    const stopping = anneal.json('stop', held.id);
    expect(await held.said('saved', 1)).toEqual(['rank 0 of 2 saved']);
    expect([reserved(), held.processes().length > 0]).toEqual([[0, 1], true]);
    await until(() => reserved().length < 2);
    expect(held.processes()).toEqual([]);
    expect([(await stopping).state, reserved()]).toEqual(['stopped', []]);
  });

  test('through Slurm, on one node: it runs to its end, and a stop lets every rank save', async () => {
    const slurm = await startSlurm();
    const { anneal, launch } = await lab({ slurm });
    const short = await launch('short', ['--gpus', 2], TORCHRUN);
    expect(await short.said('sum', 2)).toEqual(sums('node1', '0,1'));
    await anneal.reaches(short.id, 'done');

    const held = await launch('held', ['--gpus', 2], TORCHRUN, 'hold');
    await held.said('sum', 2);
    expect(held.processes()).toHaveLength(3);
    expect([(await anneal.json('stop', held.id)).state, held.processes()]).toEqual(['stopped', []]);
    await held.said('saved', 2);
    await until(() => slurm.run('squeue', '-h') === '');
  });

  test.each([
    ['torchrun', TORCHRUN],
    ['srun python', ['srun', 'python']],
  ])(
    'through Slurm, on two nodes: `%s` has a rank for each GPU, and a stop reaches them all',
    async (_, starter) => {
      const slurm = await startSlurm([], { nodes: 2 });
      const { anneal, launch } = await lab({ slurm });
      const held = await launch('held', ['--gpus', 2, '--nodes', 2], starter, 'hold', 'stubborn');
      const lines = await held.said('sum', 4);
      expect(lines.map((line) => line.replace(/^rank \d /, '')).sort()).toEqual(
        [1, 1, 2, 2].map((node) => `of 4 sum 10 on node${node} sees 0,1`),
      );
      expect([(await anneal.json('stop', held.id)).state, held.processes()]).toEqual(['stopped', []]);
      expect(await held.said('saved', 3)).toEqual([0, 1, 2].map((rank) => `rank ${rank} of 4 saved`));
      await until(() => slurm.run('squeue', '-h') === '');
    },
  );
});
