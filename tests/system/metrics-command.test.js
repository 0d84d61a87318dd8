import fs from 'node:fs';
import path from 'node:path';
import Papa from 'papaparse';
import { expect, test } from 'vitest';
import { attemptFiles } from '../../core/jobs/store/folder.ts';
import { workspace } from '../support/anneal.js';
import { makeJob, plant } from '../support/job-folders.js';
import { scratch } from '../support/scratch.js';

const anneal = workspace({ ANNEAL_HOME: process.env.ANNEAL_HOME });

async function jobWith(name, files) {
  const job = await makeJob(path.join(scratch(), 'job'), { kind: 'command', name, task: { argv: ['true'] } });
  for (const [kind, text] of Object.entries(files)) fs.writeFileSync(attemptFiles(job.folder, 1)[kind], text);
  return job;
}

test('metrics gives every point as JSON and as CSV, whatever the names and the values', async () => {
  const steps = Array.from({ length: 50_001 }, (_, step) => step);
  const odd = '{"step": 1, "__proto__": NaN, "=x/{setting:lr}": 1}\n{"step": 2, "__proto__": -Infinity}\n{\n';
  const series = odd + steps.map((step) => `{"step": ${step}, "loss": ${step / 7}}\n`).join('');
  const log = path.join((await jobWith('odd', { series })).folder, 'output', 'metrics.csv');
  plant('/', { [log]: 'step\n' });
  const printed = await anneal.json('metrics', 'odd');
  expect(printed.notes).toEqual([expect.stringContaining('line 3')]);
  expect(new Map(Object.entries(printed.series))).toEqual(
    new Map([
      ['__proto__', { steps: [1, 2], values: [null, null], not_finite: ['NaN', '-Infinity'] }],
      ['=x/{setting:lr}', { steps: [1], values: [1] }],
      ['loss', { steps, values: steps.map((step) => step / 7) }],
    ]),
  );
  await anneal.json('metrics', 'odd', '--series', '*/*', '--csv', 'some.csv');
  const { data } = Papa.parse(fs.readFileSync(anneal.at('some.csv'), 'utf8').trim(), { header: true });
  expect(data).toMatchObject([{ series: "'=x/{setting:lr}", step: '1', value: '1' }]);
  expect((await anneal.run('metrics', 'odd', '--csv', log)).stderr).toMatch(/is one of the inputs/);
  const refused = await anneal.run('metrics', 'odd', '--series', 'los');
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringMatching(/no series "los"[^]*"loss"/) });
});

test('metrics shows what a pattern matches and saves it, and a refused one changes nothing', async () => {
  const { folder } = await jobWith('printer', { log: 'step 1 | loss 3.5\nstep 2 | loss 2.5\n' });
  const saved = await anneal.run('metrics', folder, '--pattern', 'step {step} | loss {loss}');
  expect(saved.stderr).toMatch(/matches 2 lines[^]*step \[step=2\] \| loss \[loss=2\.5\]/);
  expect(saved.stdout).toMatch(/^loss +2 +2 +2\.5 +2\.5 +3\.5$/m);
  expect((await anneal.run('metrics', 'printer', '--pattern', '(?P<loss>')).status).toBe(2);
  expect((await anneal.json('metrics', 'printer')).series).toEqual({
    loss: { steps: [1, 2], values: [3.5, 2.5] },
  });
  const cleared = await anneal.run('metrics', 'printer', '--clear-patterns');
  expect(cleared.stdout).toMatch(/has no series[^]*--pattern 'step \{step\} \| loss \{loss\}'/);
});
