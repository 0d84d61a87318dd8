/** What a sweep keeps to when it is given more to do: its texts, its split and its servers. */
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { splitWords } from '../../core/sweep/external/shell-words.ts';
import { TEXT, TINY, workspace } from '../support/anneal.js';
import { labWorkspace, lacksServers, preparedServer } from '../support/lab.js';
import { isSoak } from '../support/quick.js';
import { readJson, scratch } from '../support/scratch.js';
import { startSlurm } from '../support/slurm.js';

const ofJob = ({ checkpoint }, file) => readJson(checkpoint, '../..', file);

test('decays off a checkpoint hold out what its run did, and longer ones read the text that the first read', async () => {
  const anneal = workspace();
  const parts = Array.from({ length: 20 }, (_, at) => [`${at}.txt`, TEXT.slice(0, 400 + 13 * at)]);
  const data = scratch(Object.fromEntries(parts));
  const schedule = ['--schedule', 'wsd', '--warmup', 1, '--decay-ratio', 0.5, '--save-interval', 3];
  const run = await anneal.json('train', '--data', data, TINY, '--steps', 6, schedule);
  const checkpoint = path.join(run.out, 'checkpoints/step-3');
  const decays = [{ name: 'other', data: 'text.txt' }];
  fs.writeFileSync(anneal.at('sweep.json'), JSON.stringify({ branch_from: checkpoint, budgets: 3, decays }));
  const sweep = ['sweep', 'run', '--file', 'sweep.json'];

  const [first] = (await anneal.json(sweep, '--seeds', 1)).branches;
  fs.appendFileSync(anneal.at('text.txt'), TEXT);
  const [longer] = (await anneal.json(sweep, '--seeds', 1, '--budgets', 4)).branches;
  expect([first.budget, longer.budget]).toEqual([3, 4]);
  for (const branch of [first, longer])
    expect(ofJob(branch, 'summary.json')).toMatchObject({
      tokens_train: TEXT.length,
      tokens_val: run.tokens_val,
    });
  expect((await anneal.run(sweep, '--seeds', 2, '--dry-run')).stderr).toMatch(
    /this text has changed: .*text\.txt/,
  );
});

/** Its loss is lowest at a rate of 1.2e-3, and falls with the budget by a power law. */
const DECAY = 'BEGIN { printf "loss=%.12f\\n", 2 + 9 / sqrt(budget) + log(lr / 0.0012) ^ 2 }';
const TRAINER = {
  trunk: ['sh', '-c', 'for at; do cp decay.awk {run}-$at.ckpt; done', '-', '{branches...}'],
  checkpoint: '{run}-{branch}.ckpt',
  decay: 'awk -v lr={lr} -v budget={budget} -f decay.awk',
  loss: { pattern: 'loss=(\\S+)' },
  params: 8000,
  tokens: { per_unit: '1M' },
};

describe.runIf(isSoak && !lacksServers).each(['tmux', 'Slurm'])('on a server, through %s', (through) => {
  test('the grid is extended, and the next run is made, where the sweep ran', async () => {
    const slurm = through === 'Slurm' && (await startSlurm());
    const server = await preparedServer('a', slurm ? { cards: null, environment: slurm.environment } : {});
    const anneal = labWorkspace([{ ...server.entry, ...(slurm && { slurm: { partition: 'gpu' } }) }]);
    fs.writeFileSync(path.join(server.home, 'decay.awk'), DECAY);
    const file = { budgets: [10, 20, 30, 40], settings: '8-1-1', lrs: [3e-4, 1e-3], trainer: TRAINER };
    fs.writeFileSync(anneal.at('sweep.json'), JSON.stringify(file));
    const { out } = await anneal.json('sweep', 'run', '--file', 'sweep.json', '--on', 'a', '--dir', '~');

    const { optima, branches } = await anneal.json('sweep', 'extend', out);
    expect(branches.map((branch) => branch.server)).toEqual(Array(4).fill('a'));
    expect(optima.at(-1)).toMatchObject({ key: 'lr', best: expect.closeTo(1.2e-3, 9), at_edge: false });

    const next = await anneal.json('sweep', 'next', out);
    const grown = await anneal.json(splitWords(next.command).slice(1));
    const loss = 2 + 9 / Math.sqrt(160) + Math.log(next.lr / 0.0012) ** 2;
    expect(grown.branches).toMatchObject([{ server: 'a', budget: 160, val_loss: expect.closeTo(loss, 9) }]);
    expect(grown.predictions).toMatchObject([{ measured: grown.branches[0].val_loss }]);
  });
});
