/** `anneal import`, and the commands that take a job, on what it lists. */
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { until, workspace } from '../support/anneal.js';
import { isSoak } from '../support/quick.js';
import { scalarRecord } from '../support/scalar-events.ts';
import { fixture, scratch } from '../support/scratch.js';

test('lists logs as finished runs, which outlive the logs and start no supervisor', async () => {
  const { at, home, json, run } = workspace();
  fs.cpSync(fixture('logs/torch-purge'), at('logs/purged'), { recursive: true });
  const { runs } = await json('import', 'logs');
  expect(runs).toMatchObject([{ name: 'purged', change: 'new', series: 1, points: 5 }]);
  const again = await run('import', 'logs/purged');
  expect(again.stdout).toMatch(
    new RegExp(`${runs[0].id} +purged +unchanged +1 +5 +logs/purged\n1 run: 1 unchanged`),
  );
  expect(again.stderr).toContain('goes back to step 3');

  fs.rmSync(at('logs'), { recursive: true });
  expect(await json('stop', 'purged')).toMatchObject({ id: runs[0].id, kind: 'import', state: 'done' });
  const resumed = await run('train', '--resume', 'purged');
  expect([resumed.status, resumed.stderr]).toEqual([2, expect.stringContaining('an imported run')]);
  expect((await json('metrics', 'purged')).series.loss.steps).toHaveLength(5);
  expect(fs.readdirSync(home)).toEqual(['jobs']);

  await json('ingest', '--runs', '--out', 'table');
  expect(fs.readFileSync(at('table/full_raw.csv'), 'utf8')).toMatch(/final_loss[^]*purged/);
});

test.runIf(isSoak)('imports that are killed or run at once leave each run once, and whole', async () => {
  const { home, json, start } = workspace();
  const log = Buffer.concat(
    Array.from({ length: 5000 }, (_, step) => scalarRecord({ tag: 'loss', step, value: step, time: 1.7e9 })),
  );
  const names = Array.from({ length: 150 }, (_, seed) => `seed${seed}`);
  const logs = scratch(Object.fromEntries(names.map((name) => [`${name}/events.out.tfevents.1.host`, log])));
  const jobs = path.join(home, 'jobs');
  for (const listed of [5, 30, 60]) {
    const { child, ended } = start('import', logs);
    await until(() => fs.existsSync(jobs) && fs.readdirSync(jobs).length > listed);
    // The command then kills its sidecar outright.
    child.kill('SIGINT');
    await ended;
  }
  const [one, two] = await Promise.all([json('import', logs), json('import', logs)]);
  expect(one.runs.map(({ name, points }) => [name, points])).toEqual(names.map((name) => [name, 5000]));
  expect(two.runs.map(({ id }) => id)).toEqual(one.runs.map(({ id }) => id));
  expect(fs.readdirSync(jobs).sort()).toEqual(['.import.lock', ...one.runs.map(({ id }) => id).sort()]);
});
