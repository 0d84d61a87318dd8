import fs from 'node:fs';
import { expect, test } from 'vitest';
import { workspace } from '../support/anneal.js';

/** Its loss is lowest at a rate of 1.2e-3 and a scale of 1.1. */
const DECAY = `BEGIN { printf "loss=%.12f\\n", 2 + log(lr / 0.0012) ^ 2 + log(scale / 1.1) ^ 2 }`;
const SWEEP = {
  ...{ budgets: [20], settings: '8-1-1', lrs: [3e-4, 1e-3], vary: { scale: [0.5, 1] } },
  trainer: {
    trunk: 'cp decay.awk {run}-18.ckpt',
    checkpoint: '{run}-{branch}.ckpt',
    decay: 'awk -v lr={lr} -v scale={scale} -f decay.awk',
    loss: { pattern: 'loss=(\\S+)' },
  },
};

test('a grid is extended until its optima lie inside it, and the results are exported', async () => {
  const anneal = workspace();
  const read = (name) => fs.readFileSync(anneal.at(name), 'utf8');
  fs.writeFileSync(anneal.at('decay.awk'), DECAY);
  fs.writeFileSync(anneal.at('sweep.json'), JSON.stringify(SWEEP));
  const { stdout } = await anneal.run('sweep', 'run', '--file', 'sweep.json', '--out', 'sweep');
  const [, command] = /To extend the grid by scale 2, lr 3e-3:\n +anneal (.*)/.exec(stdout);

  const { optima, branches } = await anneal.json(...command.split(' '));
  expect(branches).toHaveLength(9);
  expect(optima).toMatchObject([
    { key: 'scale', setting: '8-1-1', budget: 20, best: expect.closeTo(1.1, 6), at_edge: false },
    { key: 'lr', best: expect.closeTo(1.2e-3, 9), at_edge: false, values: { scale: 1 } },
  ]);
  expect(await anneal.run(...command.split(' '))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('No optimum lies at the edge'),
  });

  fs.symlinkSync(anneal.at('sweep.json'), anneal.at('linked.html'));
  const show = (...flags) =>
    anneal.run('sweep', 'show', 'sweep', '--latex', 'all.tex', '--export', 'paper', ...flags);
  expect(await show('--html', 'linked.html')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('is one of the inputs'),
  });
  expect([fs.existsSync(anneal.at('all.tex')), fs.existsSync(anneal.at('paper'))]).toEqual([false, false]);

  expect(await show()).toMatchObject({ status: 0 });
  expect(read('all.tex')).toContain(read('paper/tables/the-best-lr-at-each-size-and-budget.tex'));
  expect(read('paper/figures/final-loss-against-lr.pdf')).toMatch(/^%PDF/);
  expect(read('paper/report.html')).toMatch(
    /The best lr is about 1\.2e-3[^]*<svg[^]*anneal sweep run --file/,
  );

  const [, repeated] = /<code>(\{[^<]*)</.exec(read('paper/report.html'));
  fs.writeFileSync(anneal.at('again.json'), repeated.replaceAll('&#34;', '"'));
  const again = await anneal.json('sweep', 'run', '--file', 'again.json', '--out', 'again', '--dry-run');
  expect(again.branches.map(({ tag }) => tag).sort()).toEqual(branches.map(({ tag }) => tag).sort());
});
